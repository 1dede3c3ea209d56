"""Puts a profile's scores on the scale of the matrix's, by its scores against random sequences."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.engine.search import listing
from pyswgpu.engine.task import BoundsTally, Task
from pyswgpu.model import profiles
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import background
from pyswgpu.model.statistics.finite_size import Chance

_DECOYS, _LENGTH = 1024, 200
_NOISE = 0.03  # of a deviation from so many scores; only what is beyond it counts
_AS_IF_REAL = 0.85  # against real, unrelated proteins a profile's scores spread further


@dataclass(frozen=True)
class Scales(Table):
    """For each query, a score counts as `shift` + `factor` * score. Without gaps, a point is worth
    `per_point` nats. Beside scores that are `oversize` times too large, gaps are so cheap that
    chance alignments grow with the sequences. The score that counts is one `with_dearer_gaps`."""

    shift: Array
    factor: Array
    per_point: Array
    oversize: Array

    def counted(self, scores: Array) -> Array:
        return np.asarray(self.shift + self.factor * scores)

    def least_scores(self, counted: Array) -> Array:
        """What is below these counts as no more than one below `counted`, unless that is 1."""
        least = ((counted - 1 - self.shift) // self.factor).astype(np.int64) + 1
        return np.asarray((least * (counted > 1)).clip(1))


def of_profiles(task: Task, chance: Chance, rows: Array) -> Scales:
    """For all the task's queries, of which these `rows` are profiles."""
    plain, count = replace(task.scoring, row_range=None), len(task.queries)
    codes, weights = background.codes_and_weights(plain)
    usual = profiles.nats_per_point(plain.matrix[np.ix_(codes, codes)], np.outer(weights, weights))
    scales = Scales(np.zeros(count), np.ones(count), np.full(count, usual), np.ones(count))
    for row in rows.tolist():
        table = positions.scores_of(task.queries.letters.item(row), plain.letters)[:, codes - 1]
        scales.per_point[row] = profiles.nats_per_point(table, np.tile(weights, len(table)))
        scales.oversize[row] = profiles.oversize(scales.per_point[row], usual)
    for times in np.unique(scales.oversize[rows]).tolist():
        alike = rows[scales.oversize[rows] == times]
        _fit(with_dearer_gaps(task, times), _decoys(plain), chance, alike, scales)
    return scales


def with_dearer_gaps(task: Task, times: float) -> Task:
    scoring = task.scoring
    times = min(times, max(positions.LARGEST_SCORE // (scoring.open + scoring.extend + 1), 1))
    dearer = replace(
        scoring, open=round(times * scoring.open), extend=round(times * scoring.extend)
    )
    return replace(task, setup=replace(task.setup, scoring=dearer))


def _fit(task: Task, decoys: Sequences, chance: Chance, rows: Array, scales: Scales) -> None:
    queries = Sequences.nameless("the profiles", task.queries.letters[rows])
    own = Task(task.device, replace(task.setup, bounds=BoundsTally()), queries, decoys)
    scores = task.device.replanning(partial(listing.all_scores, own))
    mean, deviation = chance.moments(queries.lengths, _LENGTH)
    ratio = np.log(deviation / scores.std(axis=1).clip(1e-3))
    factor = _AS_IF_REAL * np.exp(ratio - ratio.clip(-_NOISE, _NOISE))
    scales.factor[rows] = factor.clip(max=4).round(4)
    scales.shift[rows] = (mean - scales.factor[rows] * scores.mean(axis=1)).round(3)


@cache
def _decoys(scoring: Scoring) -> Sequences:
    return background.random_sequences(scoring, _DECOYS, _LENGTH)
