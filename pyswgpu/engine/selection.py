"""Says which hits are wanted, and turns that into thresholds on scores."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, inf, log

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine import identity
from pyswgpu.engine.clues import Leads
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.tables import HitTable

_SCORE_LIMIT = 2**31  # no score of 32 bits lies beyond it


@dataclass(frozen=True)
class Selection:
    """A selection holds the user's filters, and says what work they call for.

    `top` counts targets, after every other filter. For it and `hits_per_pair`, 0 keeps all. With
    `evalue_optional`, `max_evalue` is dropped rather than refused where there are no statistics.
    `graded` asks for mapping qualities, which cost a search for rivals. If `corrected`, E-values
    allow for composition. `with_ties` lets a protein keep every homologue that ties for its best.
    """

    top: int = 0
    hits_per_pair: int = 1
    min_score: Fraction | None = None
    max_evalue: float | None = None
    min_identity: float = 0
    min_coverage: float = 0
    min_target_coverage: float = 0
    min_length: int = 0
    skip_self: bool = False
    score_only: bool = False
    evalue_optional: bool = False
    graded: bool = False
    corrected: bool = False
    with_ties: bool = False

    @property
    def demands_length(self) -> bool:
        return self.min_coverage > 0 or self.min_target_coverage > 0 or self.min_length > 0

    @property
    def filters_paths(self) -> bool:
        """Tells whether a filter needs a hit's traceback to judge it."""
        return self.min_identity > 0 or self.demands_length

    @property
    def needs_paths(self) -> bool:
        """Tells whether hits must be traced; a further hit has to avoid the earlier ones' paths."""
        return not self.score_only or self.hits_per_pair != 1

    @property
    def wanted(self) -> int:
        """Returns how many targets to find. One beyond `top` shows that the list was cut short."""
        return self.top and self.top + 1

    @property
    def witness_suffices(self) -> bool:
        """Tells whether the target beyond `top` may be any that passes, which is quicker to find.
        For the MAPQ of a lone hit it must be the second best, since that is a likely rival."""
        return self.top > self.graded

    @property
    def log_evalue(self) -> float:
        """Returns the logarithm of the largest E-value that a hit may have."""
        return log(self.max_evalue or inf)

    def least_score(self, scoring: Scoring) -> int:
        """Returns `min_score` in the kernels' whole units."""
        if self.min_score is None:
            return -_SCORE_LIMIT
        return min(max(ceil(self.min_score * scoring.scale), -_SCORE_LIMIT), _SCORE_LIMIT)

    def min_scores(self, task: Task) -> Array:
        """Returns each query's threshold: no hit that scores less can pass all the filters."""
        scores = np.full(len(task.queries), self.least_score(task.scoring))
        if self.max_evalue is not None and (statistics := task.setup.statistics):
            spaces = statistics.spaces(task.queries.lengths, task.targets.lengths)
            scores = scores.clip(statistics.parameters.least_scores(self.max_evalue, spaces))
        if self.min_identity > 0 and task.targets:
            columns = self.least_columns(task.scoring, task.queries.lengths, task.targets.lengths)
            scores = scores.clip(identity.least_scores(task, self.min_identity, columns))
        return scores

    def coverages(self, scoring: Scoring) -> tuple[float, float]:
        """Returns the shares of its query and of its target that a passing alignment must cover."""
        return (
            self.min_coverage if scoring.mode.free_query_ends else 1,
            self.min_target_coverage if scoring.mode.free_target_ends else 1,
        )

    def target_lengths(self, scoring: Scoring, query_lengths: Array) -> tuple[Array, Array]:
        """Returns the fewest and the most letters of a target that can pass with each query. The
        shorter of the two must hold enough identical letters for the covered part of the longer."""
        of_query, of_target = (self.min_identity * share for share in self.coverages(scoring))
        longest = np.ceil(query_lengths / of_target) if of_target else query_lengths + inf
        return np.floor(of_query * query_lengths), longest

    def least_columns(self, scoring: Scoring, query_lengths: Array, target_lengths: Array) -> Array:
        """Returns the fewest columns that a passing alignment of each query can have."""
        of_query, of_target = self.coverages(scoring)
        least = max(of_target * float(target_lengths.min()), min(self.min_length, 2.0**32))
        return np.asarray(np.maximum(of_query * query_lengths, least))

    def allows(self, task: Task, pairs: Pairs | HitTable | Leads) -> Array:
        """Marks the pairs that `skip_self` leaves in."""
        allowed = np.ones(len(pairs), bool)
        if self.skip_self:
            queries, targets = task.queries.ids[pairs.query], task.targets.ids[pairs.target]
            alike = np.flatnonzero(queries.lengths == targets.lengths)
            differences = queries[alike].flat() != targets[alike].flat()
            allowed[alike] = (
                Ragged.packed(differences, queries.lengths[alike]).sums(differences) > 0
            )
        return allowed

    def by_lengths(self, task: Task, pairs: Pairs) -> Array:
        """Marks the pairs whose lengths leave room for the identity and the coverages."""
        shortest, longest = self.target_lengths(task.scoring, task.queries.lengths)
        lengths = task.targets.lengths[pairs.target]
        return np.asarray((lengths >= shortest[pairs.query]) & (lengths <= longest[pairs.query]))

    def within_evalue(self, task: Task, found: HitTable) -> HitTable:
        """Keeps the hits that reach `max_evalue` after their discounts for composition."""
        if self.max_evalue is None or found.discount is None or not task.setup.statistics:
            return found
        counted, known = found.score - found.discount, task.setup.statistics.parameters
        return found[known.evalues(counted, task.spaces(found)) <= self.max_evalue]

    def passing(self, task: Task, found: HitTable) -> HitTable:
        """Keeps the traced hits that pass the filters on identity, coverage and length."""
        if not self.filters_paths:
            return found
        paths = found.traced
        lengths = task.queries.lengths[found.query], task.targets.lengths[found.target]
        return found[
            (paths.identity >= self.min_identity)
            & (paths.query_span / lengths[0].clip(1) >= self.min_coverage)
            & (paths.target_span / lengths[1].clip(1) >= self.min_target_coverage)
            & (paths.length >= self.min_length)
        ].compacted()
