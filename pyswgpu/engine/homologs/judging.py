"""The E-values of some readings' hits."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.homologs import calibration, composition
from pyswgpu.engine.homologs.calibration import Scales
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search.listing import Places
from pyswgpu.engine.task import Task
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.model.tables import HitTable


@dataclass(frozen=True)
class Judge:
    """The lengths are those that count for each of the task's queries and targets."""

    task: Task
    chance: Chance
    scales: Scales
    query_lengths: Array
    target_lengths: Array
    by_composition: bool

    def least_scores(self, log_evalue: float) -> Array:
        """For each query. No hit that reaches the E-value scores less."""
        counted = self.chance.least_scores(log_evalue, self.query_lengths, self.target_lengths)
        return self.scales.least_scores(counted)

    def least_in_pairs(self, log_evalue: float, places: Places, least: Array) -> Array:
        """For each place's own target, from these `least` scores for any."""
        pairs, too_low = places.pairs, least - 1
        for bit in reversed(range(int(least.max(initial=0)).bit_length())):
            tried = too_low + 2**bit
            missed = self.at_best(pairs.query, pairs.target, tried) > log_evalue
            too_low = np.where(missed, tried, too_low)
        return np.asarray(too_low + 1)

    def at_best(self, queries: Array, targets: Array, scores: Array) -> Array:
        """No hit that scores no more has a lower logarithm of its E-value."""
        lengths = self.query_lengths[queries], self.target_lengths[targets]
        return self.chance.log_evalues(self.scales[queries].counted(scores), *lengths)

    def log_evalues(self, hits: HitTable) -> Array:
        scores = hits.score.astype(np.float64)
        oversize = self.scales.oversize[hits.query]
        for times in np.unique(oversize[oversize > 1]).tolist():
            scores[oversize == times] = self._with_dearer_gaps(hits[oversize == times], times)
        if self.by_composition and len(hits):
            scores -= composition.explained(self.task, hits, self.scales.per_point)
        return self.at_best(hits.query, hits.target, scores)

    def _with_dearer_gaps(self, hits: HitTable, times: float) -> Array:
        """The best scores within their stretches."""
        task, paths = calibration.with_dearer_gaps(self.task, times), hits.traced
        pairs = Pairs(hits.query, hits.target, hits.reverse, paths.target_start, paths.target_end)
        rows = paths.query_start, paths.query_end
        ends = task.device.replanning(partial(solve, task, pairs, rows=rows))
        return np.asarray(np.minimum(ends.score, hits.score))
