"""Puts a profile's scores on the scale of the matrix's, by its scores against random sequences.

That needs chance alignments to stay short. They grow with the sequences if a profile scores about 0
or more against a random letter, or if gaps are cheap beside its scores. So hits of such a profile
are judged under a *fair* scoring, in which its rows are lowered and gaps are dearer.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.engine.search import listing
from pyswgpu.engine.task import Task
from pyswgpu.model import profiles
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import background, composition
from pyswgpu.model.statistics.finite_size import Chance

_DECOYS, _LENGTH = 1024, 200
_NOISE = 0.03  # of a deviation from so many scores; only what is beyond it counts
_AS_IF_REAL = 0.85  # against real, unrelated proteins a profile's scores spread further
_SIDE = 25  # rows on each side of one, whose mean score decides whether it is lowered
_HIGHEST_MEAN, _USUAL_MEAN = -0.1, -0.4  # in standard deviations; BLOSUM62's is about -0.5


@dataclass(frozen=True)
class Scales(Table):
    """For each query, a score under the fair scoring counts as `shift` + `factor` * score, and
    without gaps a point of it is worth `per_point` nats. That scoring's gaps cost `oversize` times
    as much as the search's, and it has `lowered` some of the query's rows or none."""

    shift: Array
    factor: Array
    per_point: Array
    oversize: Array
    lowered: Array

    def counted(self, scores: Array) -> Array:
        return np.asarray(self.shift + self.factor * scores)

    def least_scores(self, counted: Array) -> Array:
        """What is below these counts as no more than one below `counted`, unless that is 1."""
        least = ((counted - 1 - self.shift) // self.factor).astype(np.int64) + 1
        return np.asarray((least * (counted > 1)).clip(1))


def of_profiles(task: Task, chance: Chance, rows: Array) -> tuple[Scales, Task]:
    """The scales of all the task's queries, of which these `rows` are profiles, and the task with
    their fair rows."""
    plain, count = replace(task.scoring, row_range=None), len(task.queries)
    (codes, weights), usual = (
        background.codes_and_weights(plain),
        composition.usual_per_point(plain),
    )
    zeros = np.zeros(count)
    scales = Scales(zeros, zeros + 1, zeros + usual, zeros + 1, zeros > 0)
    fair = {}
    for row in rows.tolist():
        table = positions.scores_of(task.queries.letters.item(row), plain.letters)
        if (excess := _excess(table[:, codes - 1], weights)).any():
            table = fair[row] = (table - excess[:, None]).clip(-positions.LARGEST_SCORE)
        per_point = profiles.nats_per_point(table[:, codes - 1], np.tile(weights, len(table)))
        scales.oversize[row] = profiles.oversize(per_point, usual)
        # Rows that always lose, as in a corrected coiled coil, make the others seem worth more.
        scales.per_point[row], scales.lowered[row] = min(per_point, usual), row in fair
    task = _with_rows(task, fair) if fair else task
    for times in np.unique(scales.oversize[rows]).tolist():
        alike = rows[scales.oversize[rows] == times]
        _fit(with_dearer_gaps(task, times), _decoys(plain), chance, alike, scales)
    return scales, task


def with_dearer_gaps(task: Task, times: float) -> Task:
    scoring = task.scoring
    times = min(times, max(positions.LARGEST_SCORE // (scoring.open + scoring.extend + 1), 1))
    dearer = replace(
        scoring, open=round(times * scoring.open), extend=round(times * scoring.extend)
    )
    return task.derived(scoring=dearer)


def _excess(table: Array, weights: Array) -> Array:
    """By how many points to lower each row, so that the rows around it lose against random
    letters."""
    places, scores = np.arange(len(table)), table.astype(np.int64)
    low, high = (places - _SIDE).clip(0), (places + _SIDE + 1).clip(max=len(table))

    def mean_around(values: Array) -> Array:
        totals = np.append(0, np.cumsum(values @ weights))
        return np.asarray((totals[high] - totals[low]) / ((high - low) * weights.sum()))

    mean = mean_around(scores)
    deviation = np.sqrt((mean_around(scores**2) - mean**2).clip(0))
    excess = np.ceil(mean - _USUAL_MEAN * deviation) * (mean > _HIGHEST_MEAN * deviation)
    return np.asarray(excess.astype(np.int64))


def _with_rows(task: Task, tables: dict[int, Array]) -> Task:
    """The same task, in which some queries have these lower scores."""
    letters = replace(task.queries.letters, data=task.queries.letters.data.copy())
    for row, table in tables.items():
        letters.item(row)[:] = positions.packed(positions.codes_of(letters.item(row)), table)
    lowest = min(task.scoring.worst_pair, *(int(table.min()) for table in tables.values()))
    scoring = replace(task.scoring, row_range=positions.row_range(lowest, task.scoring.best_pair))
    queries = replace(task.queries, letters=letters)
    return task.derived(scoring=scoring, queries=queries)


def _fit(task: Task, decoys: Sequences, chance: Chance, rows: Array, scales: Scales) -> None:
    queries = Sequences.nameless("the profiles", task.queries.letters[rows])
    own = task.derived(queries=queries, targets=decoys)
    scores = task.device.replanning(partial(listing.all_scores, own))
    mean, deviation = chance.moments(queries.lengths, _LENGTH)
    ratio = np.log(deviation / scores.std(axis=1).clip(1e-3))
    factor = _AS_IF_REAL * np.exp(ratio - ratio.clip(-_NOISE, _NOISE))
    scales.factor[rows] = factor.clip(max=4).round(4)
    scales.shift[rows] = (mean - scales.factor[rows] * scores.mean(axis=1)).round(3)


@cache
def _decoys(scoring: Scoring) -> Sequences:
    return background.random_sequences(scoring, _DECOYS, _LENGTH)
