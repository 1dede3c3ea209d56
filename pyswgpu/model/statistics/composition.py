"""How much of an alignment's score the composition of its two intervals explains.

If a letter from one interval is paired with a letter from the other at random, e^(lambda * score)
has some mean, the *mean odds*. That is 1 for ordinary letters and more for letters that are biased
alike. Its logarithm is what each column of the alignment gains from composition alone.

Odds are added up as whole numbers, so that the sums are the same in any batch and on any machine.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.background import THREADS, Pool
from pyswgpu.model import profiles
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import background
from pyswgpu.model.statistics.karlin_altschul import Parameters
from pyswgpu.model.tables import HitTable

# E-values depend on the next four. benchmarks/homologs.py chose the first three, and no benchmark
# for _DOUBLING_GAIN is on record.

# Relatives share some composition too, so a hit may gain this many nats from it at no cost.
_ALLOWED_NATS = {"protein": 9.5, "dna": 5.0}
# A discount is waived if it is under this share of what a hit has beyond so many nats.
_WAIVED_SHARE, _SURE_NATS = 0.4, 30
_DOUBLING_GAIN = 0.3  # nats for each column, at which chance alignments of DNA are twice as long

# The periods at which DNA is tested for tandem repeats, here and in kernels/ordinary.h. Any repeat
# of up to ten bases has one of these too; a longer unit is seldom chance. E-values depend on them.
_PERIODS = np.arange(6, 11)[:, None]
# The table of odds has this many steps to a nat, reaches so many nats each way, and holds odds of 1
# as _UNIT. They set only the rounding of discounts, and are not tuned.
_STEPS, _MOST_NATS, _UNIT = 256, 8, 1 << 12
_LETTERS_AT_ONCE = 1 << 21  # this keeps arrays small; no result depends on it


@cache
def usual_per_point(scoring: Scoring) -> float:
    """The nats that a point of the matrix is worth without gaps."""
    codes, weights = background.codes_and_weights(scoring)
    return profiles.nats_per_point(scoring.matrix[np.ix_(codes, codes)], np.outer(weights, weights))


def beyond_allowance(scoring: Scoring, nats: Array, per_point: Array | float) -> Array:
    """The whole points that do not count, of scores that gain so many `nats` from composition."""
    return np.asarray(((nats - _ALLOWED_NATS[scoring.alphabet]) / per_point).clip(0), np.int64)


def unless_waived(points: Array, scores: Array, per_point: Array | float) -> Array:
    """The discounts of these scores. A small one would change nothing that matters about a strong
    hit, which therefore keeps the E-value that other programs give it."""
    waived = points < _WAIVED_SHARE * (scores - _SURE_NATS / per_point)
    return np.where(waived, 0, np.minimum(points, scores))


def columns_at_risk(scoring: Scoring, known: Parameters, hits: HitTable, gains: Array) -> Array:
    """How many columns of each hit count as having these `gains` from composition. Chance
    alignments of biased proteins can be long and thin. Those of DNA stay about as short as their
    scores imply, until the skew is extreme."""
    if scoring.alphabet != "dna":
        return hits.traced.length
    by_chance = known.alpha * hits.score * (1 + (gains / _DOUBLING_GAIN) ** 2)
    return np.asarray(np.minimum(hits.traced.length, by_chance))


def of_proteins(scoring: Scoring, queries: Ragged, across: Array) -> Array:
    """The logarithm of the mean odds of each interval of a query, against an interval of a target
    with these `usual_counts`."""
    down = usual_counts(scoring, queries)
    odds = (down @ _matrix_odds(scoring) * across).sum(axis=1)
    return _log_mean(odds, down.sum(axis=1) * across.sum(axis=1))


def of_rows(scoring: Scoring, queries: Ragged, counts: Array, per_point: Array) -> Array:
    """Returns what `of_proteins` does, for intervals of queries that are score rows (a PSSM).
    `per_point` has the nats that a point is worth, and runs parallel to the queries' data."""
    codes, _ = background.codes_and_weights(scoring)
    size = len(queries.data) + 1
    start, stop = queries.starts, queries.starts + queries.lengths
    covered = np.flatnonzero(
        np.cumsum(np.bincount(start, None, size) - np.bincount(stop, None, size))
    )
    start, stop = np.searchsorted(covered, start), np.searchsorted(covered, stop)
    scores = positions.scores_of(queries.data[covered], scoring.letters).T[codes - 1]
    per_point = per_point[covered]
    odds, totals = np.zeros(len(queries)), np.zeros(len(covered) + 1, np.int64)
    for own, count in zip(scores, counts.T, strict=True):
        np.cumsum(_odds(own, per_point), out=totals[1:])
        odds += (totals[stop] - totals[start]) * count.astype(float)
    return _log_mean(odds, queries.lengths * counts.sum(axis=1))


def discounts_of_dna(
    scoring: Scoring, known: Parameters, queries: Sequences, hits: HitTable
) -> Array:
    """The points that traced hits owe to their composition, or to being tandem repeats. Only the
    query's interval is looked at, since a significant partner is much like it."""
    points, doubtful = np.zeros(len(hits), np.int64), np.flatnonzero(~hits.traced.ordinary)
    if not len(doubtful):
        return points
    hits = hits[doubtful]
    intervals = queries.letters[hits.query].part(hits.traced.query_start, hits.traced.query_end)
    per_point = usual_per_point(scoring)
    scored = [base in background.weights(scoring) for base in "ACGT"]

    def judge(rows: slice) -> Array:
        (bases, echoes), lengths = _bases_and_echoes(intervals[rows]), intervals.lengths[rows]
        bases = bases[scored].astype(float)
        odds = (_matrix_odds(scoring) @ bases * bases).sum(axis=0)
        pairs = bases.sum(axis=0) ** 2
        is_skewed = 25 * (bases**2).sum(axis=0) > 7 * pairs  # G and C are under 33% or over 67%
        gains = is_skewed * _log_mean(odds, pairs)
        biased = gains * columns_at_risk(scoring, known, hits[rows], gains)
        # By chance a quarter of the bases equal the one a period before, and hardly ever near half.
        compared = (lengths - _PERIODS).clip(1)
        share = (echoes / compared * (20 * echoes >= 9 * compared + 80)).max(axis=0)
        repeated = (4 * share - 1) / 3 * lengths * scoring.best_pair * per_point
        return np.asarray(np.maximum(biased, repeated))

    nats = _in_parts(judge, intervals)
    points[doubtful] = unless_waived(
        beyond_allowance(scoring, nats, per_point), hits.score, per_point
    )
    return points


def _bases_and_echoes(intervals: Ragged) -> tuple[Array, Array]:
    """How often each interval has A, C, G and T; and for each period, how many of its bases equal
    the one that far before them. Each base is two bits, so that 64 are counted at once."""
    words = (intervals.lengths + _PERIODS.max()) // 64 + 1  # zeros keep the intervals apart
    stops = np.cumsum(words)
    letters = np.zeros(64 * (words.sum() + 1), np.uint8)
    intervals.copy_into(letters, 64 * (stops - words + 1))
    # In ASCII these two bits are 00 for A, 01 for C, 11 for G, and 10 for T and U. N is no base.
    planes = letters & 2, letters & 4, letters & 0x48 == 0x40
    bits = np.array([np.packbits(plane, bitorder="little") for plane in planes]).view("<u8")
    (low, high, is_base), shifts = bits[:, 1:], _PERIODS.astype(np.uint64)
    earlier = bits[:, None, 1:] << shifts | bits[:, None, :-1] >> 64 - shifts
    echoes = ~(low ^ earlier[0] | high ^ earlier[1]) & earlier[2]
    masks = np.vstack([~low & ~high, low & ~high, low & high, ~low & high, echoes]) & is_base
    totals = np.cumsum(np.bitwise_count(masks), axis=1, dtype=np.int64).take(stops - 1, axis=1)
    counts = np.diff(totals, prepend=0)
    return counts[:4], counts[4:]


def usual_counts(scoring: Scoring, intervals: Ragged) -> Array:
    """How often each interval has each of the background's letters."""
    usual = [ord(letter) & 31 for letter in background.weights(scoring)]

    def count(rows: slice) -> Array:
        some = intervals[rows]
        places = np.repeat(np.arange(len(some)) << 5, some.lengths)
        places += some.flat() & 31
        return np.bincount(places, None, len(some) << 5).reshape(-1, 32)[:, usual]

    return _in_parts(count, intervals)


def _in_parts(work: Callable[[slice], Array], intervals: Ragged) -> Array:
    """Does the work for some rows at a time, so that its arrays stay small."""
    if intervals.total + 64 * len(intervals) <= _LETTERS_AT_ONCE:
        return work(slice(None))
    with Pool(THREADS) as pool:
        parts = cut_by_cost((intervals.lengths + 64, _LETTERS_AT_ONCE))
        return np.concatenate(
            [each.result() for each in [pool.submit(work, rows) for rows in parts]]
        )


def _log_mean(odds: Array, pairs: Array) -> Array:
    return np.asarray(np.log(np.maximum(odds / (_UNIT * np.maximum(pairs, 1.0)), 1e-9)))


@cache
def _matrix_odds(scoring: Scoring) -> Array:
    """Returns the odds of each two standard letters. They are whole numbers held as floats, in
    which they are multiplied exactly and many times faster."""
    codes, _ = background.codes_and_weights(scoring)
    per_point = np.float32(usual_per_point(scoring))
    return _odds(scoring.matrix[np.ix_(codes, codes)], per_point).astype(float)


def _odds(scores: Array, per_point: Array | np.float32) -> Array:
    places = scores * (per_point * _STEPS) + (_MOST_NATS * _STEPS + 0.5)
    return np.asarray(_table().take(places.astype(np.int32), mode="clip"))


@cache
def _table() -> Array:
    steps = range(-_MOST_NATS * _STEPS, _MOST_NATS * _STEPS + 1)
    return np.array([round(_UNIT * math.exp(step / _STEPS)) for step in steps])
