"""Which hits are wanted."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model import cigars
from pyswgpu.model.tables import HitTable

_SCORE_LIMIT = 2**31


@dataclass(frozen=True)
class Selection:
    """`top` counts targets, and 0 keeps all. Every filter comes before it. With `evalue_optional`,
    `max_evalue` is dropped rather than refused where there are no statistics. `ties` asks which
    hits are tied, which costs a second target and some aligning."""

    top: int = 0
    hits_per_pair: int = 1
    min_score: Fraction | None = None
    max_evalue: float | None = None
    min_identity: float = 0
    min_coverage: float = 0
    skip_self: bool = False
    score_only: bool = False
    evalue_optional: bool = False
    ties: bool = False

    @property
    def filters_paths(self) -> bool:
        return self.min_identity > 0 or self.min_coverage > 0

    @property
    def needs_paths(self) -> bool:
        return not self.score_only or self.hits_per_pair > 1

    def min_scores(self, task: Task) -> Array:
        """For each query."""
        least = -_SCORE_LIMIT
        if self.min_score is not None:
            least = min(max(ceil(self.min_score * task.scoring.scale), least), _SCORE_LIMIT)
        scores = np.full(len(task.queries), least)
        if self.max_evalue is not None and (statistics := task.setup.statistics):
            spaces = statistics.spaces(task.queries.lengths, task.targets.lengths)
            scores = scores.clip(statistics.parameters.least_scores(self.max_evalue, spaces))
        return scores

    def allows(self, task: Task, pairs: Pairs) -> Array:
        allowed = np.ones(len(pairs), bool)
        if self.skip_self:
            queries, targets = task.queries.ids[pairs.query], task.targets.ids[pairs.target]
            alike = np.flatnonzero(queries.lengths == targets.lengths)
            differences = queries[alike].flat() != targets[alike].flat()
            allowed[alike] = (
                Ragged.packed(differences, queries.lengths[alike]).sums(differences) > 0
            )
        return allowed

    def passing(self, task: Task, found: HitTable) -> HitTable:
        if not self.filters_paths:
            return found
        paths, lengths = found.traced, task.queries.lengths[found.query]
        coverage = paths.query_span / np.maximum(lengths, 1)
        kept = found[
            (cigars.identity(paths.runs) >= self.min_identity) & (coverage >= self.min_coverage)
        ]
        return kept.compacted()
