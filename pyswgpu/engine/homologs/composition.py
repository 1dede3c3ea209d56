"""How much of a hit's score the compositions of its two stretches explain.

Corrected rows know only the query. Coiled coils, or proteins rich in cysteine, still give long and
thin alignments with each other. So each hit is also held against pairing its letters at random,
much as HMMER's second null model does. That can only raise an E-value.
"""

import math
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions
from pyswgpu.model.statistics import background
from pyswgpu.model.tables import HitTable

_ALLOWED_NATS, _WEIGHT = 9.5, 1.5  # homologues share some composition too
_STEPS, _MOST_NATS, _UNIT = 256, 8, 1 << 12  # whole numbers add up alike in any batch
_LETTERS_AT_ONCE = 1 << 20


def explained(task: Task, hits: HitTable, per_point: Array) -> Array:
    """In points. `per_point` has the nats that a point is worth for each query."""
    paths, queries = hits.traced, task.queries.letters
    codes, _ = background.codes_and_weights(task.scoring)
    counts = _target_counts(task, hits)[codes]

    start, stop = (queries.starts[hits.query] + end for end in (paths.query_start, paths.query_end))
    size = len(queries.data) + 1
    covered = np.flatnonzero(
        np.cumsum(np.bincount(start, None, size) - np.bincount(stop, None, size))
    )
    start, stop = np.searchsorted(covered, start), np.searchsorted(covered, stop)
    scores = positions.scores_of(queries.data[covered], task.scoring.letters).T[codes - 1]
    steps = (per_point * _STEPS).astype(np.float32)[
        np.searchsorted(queries.starts, covered, "right") - 1
    ]
    odds, totals = np.zeros(len(hits)), np.zeros(len(covered) + 1, np.int64)
    for own, count in zip(scores, counts, strict=True):
        places = (own * steps + (_MOST_NATS * _STEPS + 0.5)).astype(np.int32)
        np.cumsum(_odds().take(places, mode="clip"), out=totals[1:])
        odds += (totals[stop] - totals[start]) * count.astype(float)
    mean_odds = odds / (_UNIT * (stop - start) * counts.sum(axis=0).clip(1).astype(float))
    nats = paths.length * np.log(mean_odds.clip(1e-9))
    return np.asarray(_WEIGHT * (nats - _ALLOWED_NATS).clip(0) / per_point[hits.query])


def _target_counts(task: Task, hits: HitTable) -> Array:
    """Codes by hits."""
    paths, letters = hits.traced, task.scoring.letters
    stretches = task.targets.letters[hits.target].part(paths.target_start, paths.target_end)
    counts = np.empty((len(hits), letters), np.int32)
    for rows in cut_by_cost((stretches.lengths, _LETTERS_AT_ONCE)):
        some = stretches[rows]
        places = np.repeat(np.arange(len(some)) * letters, some.lengths)
        places += task.scoring.encode(some.flat())
        counts[rows] = np.bincount(places, None, len(some) * letters).reshape(-1, letters)
    return counts.T


@cache
def _odds() -> Array:
    steps = range(-_MOST_NATS * _STEPS, _MOST_NATS * _STEPS + 1)
    return np.array([round(_UNIT * math.exp(step / _STEPS)) for step in steps])
