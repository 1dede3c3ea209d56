"""Puts a profile's scores on the scale of the substitution matrix, so that the matrix's statistics
give its E-values. The scale comes from the profile's scores against random sequences.

That works only while chance alignments stay short. They grow with the sequences if a profile scores
about 0 or more against a random letter, or if gaps are cheap beside its scores. So hits of such a
profile are judged under a *fair* scoring, in which its score rows (the PSSM) are lowered and gaps
cost more.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, cut_by_cost, distinct
from pyswgpu.engine.search import listing
from pyswgpu.engine.task import Task
from pyswgpu.model import profiles
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import background, composition
from pyswgpu.model.statistics.finite_size import Chance

# The E-values of profiles depend on all of these. SCOP40 (benchmarks/homologs.py) chose
# _AS_IF_REAL, and no benchmark for the others is on record.
_DECOYS, _LENGTH = 1024, 200  # how many random sequences are scored, and how long each is
# The relative error of a standard deviation from that many scores. Only a difference beyond it
# changes a profile's scale.
_NOISE = 0.03
# Scales every profile's scores down, since they spread further against real, unrelated proteins
# than against random ones.
_AS_IF_REAL = 0.85
_SIDE = 25  # the mean score of this many rows on each side decides whether a row is lowered
# If that mean is above the first, the row is lowered by what would bring it to the second. Both are
# in standard deviations, in which BLOSUM62's mean is about -0.5.
_HIGHEST_MEAN, _USUAL_MEAN = -0.1, -0.4
_SCORES_AT_ONCE = 1 << 19  # this keeps arrays small; no result depends on it


@dataclass(frozen=True)
class Scales(Table):
    """Holds, for each query, how its scores convert to the matrix's scale.

    A score under the fair scoring counts as `shift` + `factor` * score, and without gaps a point of
    it is worth `per_point` nats. That scoring's gaps cost `oversize` times as much as the search's.
    `lowered` tells whether it has lowered any of the query's rows.
    """

    shift: Array
    factor: Array
    per_point: Array
    oversize: Array
    lowered: Array

    def counted(self, scores: Array) -> Array:
        """Converts scores under the fair scoring to the matrix's scale."""
        return np.asarray(self.shift + self.factor * scores)

    def least_scores(self, counted: Array) -> Array:
        """Converts thresholds on the matrix's scale to thresholds on the queries' own scores. A
        score below the result counts as at most `counted` - 1. Where `counted` is 1, so is the
        result."""
        thresholds = ((counted - 1 - self.shift) // self.factor).astype(np.int64) + 1
        return np.asarray((thresholds * (counted > 1)).clip(1))


def of_profiles(task: Task, chance: Chance, rows: Array) -> tuple[Scales, Task]:
    """Calibrates the queries in `rows`, which are profiles. Returns the scales of all the task's
    queries, and the task with the fair score rows. The other queries' scores count as they are."""
    plain, count = replace(task.scoring, row_range=None), len(task.queries)
    (codes, weights), usual = (
        background.codes_and_weights(plain),
        composition.usual_per_point(plain),
    )
    zeros = np.zeros(count)
    scales = Scales(zeros, zeros + 1, zeros + usual, zeros + 1, zeros > 0)
    fair, lengths = {}, task.queries.lengths[rows]
    span = task.scoring.best_pair - task.scoring.worst_pair + 1
    for some in cut_by_cost((lengths * len(codes) + span, _SCORES_AT_ONCE)):
        own, packed = rows[some], task.queries.letters[rows[some]].compacted()
        table = positions.scores_of(packed.data, plain.letters)
        excess = _excess(table[:, codes - 1], weights, packed)
        scales.lowered[own] = packed.sums(excess != 0) > 0
        for at in np.flatnonzero(scales.lowered[own]).tolist():
            its = slice(packed.starts[at], packed.starts[at] + packed.lengths[at])
            table[its] = (table[its] - excess[its, None]).clip(-positions.LARGEST_SCORE)
            fair[int(own[at])] = table[its]
        per_point = _nats_per_point(table[:, codes - 1], weights, packed.lengths)
        scales.oversize[own] = [profiles.oversize(each, usual) for each in per_point]
        # Rows that always lose, as in a corrected coiled coil, make the others seem worth more.
        scales.per_point[own] = np.minimum(per_point, usual)
    task = _with_rows(task, fair) if fair else task
    for times in distinct(scales.oversize[rows]).tolist():
        alike = rows[scales.oversize[rows] == times]
        _fit(with_dearer_gaps(task, times), _decoys(plain), chance, alike, scales)
    return scales, task


def with_dearer_gaps(task: Task, times: float) -> Task:
    """Returns the task with its gap costs multiplied by `times`, as far as the kernels allow."""
    scoring = task.scoring
    times = min(times, max(positions.LARGEST_SCORE // (scoring.open + scoring.extend + 1), 1))
    dearer = replace(
        scoring, open=round(times * scoring.open), extend=round(times * scoring.extend)
    )
    return task.derived(scoring=dearer)


def _nats_per_point(table: Array, weights: Array, lengths: Array) -> list[float]:
    """Returns what a point is worth in each of the profiles, which have so many rows of the table,
    against random letters with these `weights`."""
    values = np.arange(int(table.min()), int(table.max()) + 1)
    origins = np.repeat(np.arange(len(lengths)) * len(values) - values[0], lengths)
    cells, size = (table + origins[:, None]).ravel(), len(lengths) * len(values)
    counts = np.bincount(cells, np.tile(weights.astype(float), len(table)), size)
    return profiles.nats_per_point_of_each(values, counts.reshape(len(lengths), -1))


def _excess(table: Array, weights: Array, queries: Ragged) -> Array:
    """Returns by how many points to lower each row of the packed `queries`, so that the rows around
    it score below 0 against random letters with these `weights`."""
    rows, scores = np.arange(len(table)), table.astype(np.int64)
    first = np.repeat(queries.starts, queries.lengths)
    stop = first + np.repeat(queries.lengths, queries.lengths)
    low, high = np.maximum(rows - _SIDE, first), np.minimum(rows + _SIDE + 1, stop)

    def mean_around(values: Array) -> Array:
        totals = np.append(0, np.cumsum(values @ weights))
        return np.asarray((totals[high] - totals[low]) / ((high - low) * weights.sum()))

    mean = mean_around(scores)
    deviation = np.sqrt((mean_around(scores**2) - mean**2).clip(0))
    excess = np.ceil(mean - _USUAL_MEAN * deviation) * (mean > _HIGHEST_MEAN * deviation)
    return np.asarray(excess.astype(np.int64))


def _with_rows(task: Task, tables: dict[int, Array]) -> Task:
    """Returns the task with some queries' score rows replaced by these lower `tables`."""
    letters = replace(task.queries.letters, data=task.queries.letters.data.copy())
    for row, table in tables.items():
        letters.item(row)[:] = positions.packed(positions.codes_of(letters.item(row)), table)
    lowest = min(task.scoring.worst_pair, *(int(table.min()) for table in tables.values()))
    scoring = replace(task.scoring, row_range=positions.row_range(lowest, task.scoring.best_pair))
    queries = replace(task.queries, letters=letters)
    return task.derived(scoring=scoring, queries=queries)


def _fit(task: Task, decoys: Sequences, chance: Chance, rows: Array, scales: Scales) -> None:
    """Sets the shift and factor of the profiles in `rows`. They compare the mean and the standard
    deviation of each profile's scores against the `decoys` with what `chance` expects."""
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
