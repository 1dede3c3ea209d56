"""The E-values of some readings' hits."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine import composition
from pyswgpu.engine.homologs import calibration
from pyswgpu.engine.homologs.calibration import Scales
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.task import Task
from pyswgpu.model import drops
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.model.tables import HitTable


@dataclass(frozen=True)
class Judge:
    """The `fair` task has the rows of calibration.py. The lengths are those that count for each of
    the task's queries and targets."""

    task: Task
    fair: Task
    chance: Chance
    scales: Scales
    query_lengths: Array
    target_lengths: Array
    by_composition: bool

    @cached_property
    def deepest_drops(self) -> Array:
        """For each query, the most points that an interval of a hit may lose."""
        usual = drops.deepest_allowed(self.task.scoring, self.task.setup.statistics)
        return np.asarray(usual * self.scales.oversize).astype(np.int64)

    def least_scores(self, log_evalue: float) -> Array:
        """For each query. No hit that reaches the E-value scores less."""
        counted = self.chance.least_scores(log_evalue, self.query_lengths, self.target_lengths)
        return self.scales.least_scores(counted)

    def least_in_pairs(self, log_evalue: float, candidates: Candidates, least: Array) -> Array:
        """For each place's own target, from these `least` scores for any."""
        pairs, too_low = candidates.pairs, least - 1
        for bit in reversed(range(int(least.max(initial=0)).bit_length())):
            tried = too_low + 2**bit
            missed = self.at_best(pairs.query, pairs.target, tried) > log_evalue
            too_low = np.where(missed, tried, too_low)
        return np.asarray(too_low + 1)

    def at_best(self, queries: Array, targets: Array, scores: Array) -> Array:
        """No hit that scores no more has a lower logarithm of its E-value."""
        lengths = self.query_lengths[queries], self.target_lengths[targets]
        return self.chance.log_evalues(self.scales[queries].counted(scores), *lengths)

    def judged(self, hits: HitTable) -> tuple[HitTable, Array]:
        """The hits with their E-values, and whether composition explains most of each one's
        score."""
        scores, discounts = hits.score.astype(np.int64), np.zeros(len(hits), np.int64)
        oversize = self.scales.oversize[hits.query]
        for times in np.unique(oversize).tolist():
            task, rows = calibration.with_dearer_gaps(self.fair, times), oversize == times
            unfair = rows & (self.scales.lowered[hits.query] | (times > 1))
            scores[unfair] = _best_within(task, hits[unfair])
            if self.by_composition:
                fair = replace(hits, score=scores)[rows]
                discounts[rows] = composition.discounts(task, fair, self.scales.per_point)
        log_evalues = self.at_best(hits.query, hits.target, (scores - discounts).astype(float))
        return replace(hits, log_evalue=log_evalues), 2 * discounts > scores


def _best_within(task: Task, hits: HitTable) -> Array:
    """The best scores within the hits' intervals, as far as those are no higher than their own."""
    paths = hits.traced
    pairs = Pairs(hits.query, hits.target, hits.reverse, paths.target_start, paths.target_end)
    rows = paths.query_start, paths.query_end
    ends = task.device.replanning(partial(solve, task, pairs, rows=rows))
    return np.asarray(np.minimum(ends.score, hits.score))
