"""Which hits are wanted."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Ragged
from pyswgpu.engine.alignments import Alignments
from pyswgpu.engine.tables import Pairs
from pyswgpu.engine.task import Task

_SCORE_LIMIT = 2**31


@dataclass(frozen=True)
class Selection:
    """`top` counts targets, and 0 keeps all. Every filter comes before it. With `evalue_optional`,
    `max_evalue` is dropped rather than refused where there are no statistics."""

    top: int = 0
    hits_per_pair: int = 1
    min_score: Fraction | None = None
    max_evalue: float | None = None
    min_identity: float = 0
    min_coverage: float = 0
    skip_self: bool = False
    score_only: bool = False
    evalue_optional: bool = False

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
        if self.max_evalue is not None and task.statistics:
            spaces = task.statistics.spaces(task.queries.lengths, task.targets.lengths)
            scores = scores.clip(task.statistics.parameters.least_scores(self.max_evalue, spaces))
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

    def passing(self, task: Task, found: Alignments) -> Alignments:
        if not self.filters_paths:
            return found
        paths, lengths = found.paths, task.queries.lengths[found.scored.pairs.query]
        coverage = (paths.query_end - paths.query_start) / np.maximum(lengths, 1)
        kept = found[
            (cigars.identity(paths.runs) >= self.min_identity) & (coverage >= self.min_coverage)
        ]
        return kept.compacted()
