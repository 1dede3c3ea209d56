"""Converts between scores and E-values, for the hits of some readings (strands or frames)."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array, Index, distinct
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
    """Gives hits their E-values, and turns a largest E-value into thresholds on scores.

    The queries of `task` are readings, as score rows (a PSSM). The `fair` task has the rows that
    calibration.py has lowered. The lengths are those that count for an E-value, for each of the
    task's queries and targets. If `by_composition`, scores are discounted for biased composition.
    """

    task: Task
    fair: Task
    chance: Chance
    scales: Scales
    query_lengths: Array
    target_lengths: Array
    by_composition: bool

    @cached_property
    def deepest_drops(self) -> Array:
        """Returns, for each query, the most points that an interval of a hit may lose before the
        hit is split there."""
        usual = drops.deepest_allowed(self.task.scoring, self.task.setup.statistics)
        return np.asarray(usual * self.scales.oversize).astype(np.int64)

    def least_scores(self, log_evalue: float) -> Array:
        """Returns a threshold for each query. No hit in any target reaches the E-value with a lower
        score."""
        counted = self.chance.least_scores(log_evalue, self.query_lengths, self.target_lengths)
        return self.scales.least_scores(counted)

    def least_in_pairs(self, log_evalue: float, candidates: Candidates, thresholds: Array) -> Array:
        """Returns a threshold for each candidate, from the length of its own target. It starts from
        the candidates' `thresholds` for any target, and can only raise them."""
        pairs, too_low = candidates.pairs, thresholds - 1
        for bit in reversed(range(int(thresholds.max(initial=0)).bit_length())):
            tried = too_low + 2**bit
            missed = self.at_best(pairs.query, pairs.target, tried) > log_evalue
            too_low = np.where(missed, tried, too_low)
        return np.asarray(too_low + 1)

    def at_best(self, queries: Array, targets: Array, scores: Array) -> Array:
        """Returns the logarithm of the E-value of each score, before any discount. No hit of that
        pair that scores as much or less can have a lower one."""
        lengths = self.query_lengths[queries], self.target_lengths[targets]
        return self.chance.log_evalues(self.scales[queries].counted(scores), *lengths)

    def judged(self, hits: HitTable) -> tuple[HitTable, Array]:
        """Returns the hits with their E-values, and for each hit whether composition explains over
        half of its score. Where the fair scoring differs, a hit is first scored again under it."""
        scores, discounts = hits.score.astype(np.int64), np.zeros(len(hits), np.int64)
        oversize = self.scales.oversize[hits.query]
        sizes = distinct(oversize).tolist()
        for times in sizes:
            task, alike = calibration.with_dearer_gaps(self.fair, times), oversize == times
            unfair = np.flatnonzero(alike & (self.scales.lowered[hits.query] | (times > 1)))
            if len(unfair):
                scores[unfair] = _best_within(task, hits[unfair])
            if self.by_composition:
                rows: Index = np.flatnonzero(alike) if len(sizes) > 1 else slice(None)
                fair = replace(hits, score=scores)[rows]
                discounts[rows] = composition.discounts(task, fair, self.scales.per_point)
        log_evalues = self.at_best(hits.query, hits.target, (scores - discounts).astype(float))
        return replace(hits, log_evalue=log_evalues), 2 * discounts > scores


def _best_within(task: Task, hits: HitTable) -> Array:
    """Returns the best score under the task's scoring within each hit's two intervals, or the hit's
    own score if that is lower."""
    paths = hits.traced
    pairs = Pairs(hits.query, hits.target, hits.reverse, paths.target_start, paths.target_end)
    rows = paths.query_start, paths.query_end
    ends = task.device.replanning(partial(solve, task, pairs, rows=rows))
    return np.asarray(np.minimum(ends.score, hits.score))
