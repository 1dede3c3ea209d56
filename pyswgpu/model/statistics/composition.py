"""How much of an alignment's score the composition of its two stretches explains.

If a letter from one stretch is paired with a letter from the other at random, e^(lambda * score)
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

# Results depend on these; benchmarks/homologs.py chose them. Relatives share some composition too,
# so a hit may gain this many nats from it unpunished.
_ALLOWED_NATS = {"protein": 9.5, "dna": 5.0}
# A discount is waived if it is under this share of what a hit has beyond so many nats.
_WAIVED_SHARE, _SURE_NATS = 0.4, 30
_PERIODS = (6, 7, 8, 9, 10)  # any tandem repeat of up to ten bases has one of these too
_STEPS, _MOST_NATS, _UNIT = 256, 8, 1 << 12  # of the table of odds
_LETTERS_AT_ONCE = 1 << 19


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


def columns_at_risk(scoring: Scoring, known: Parameters, hits: HitTable) -> Array:
    """How many columns of each hit count as gaining from composition. Chance alignments of biased
    proteins can be long and thin, but those of DNA stay about as short as their scores imply."""
    columns = hits.traced.length
    return np.minimum(columns, known.alpha * hits.score) if scoring.alphabet == "dna" else columns


def of_proteins(scoring: Scoring, queries: Ragged, targets: Ragged) -> Array:
    """The logarithm of the mean odds of each two stretches."""
    down, across = _usual_counts(scoring, queries), _usual_counts(scoring, targets)
    return _log_mean(((down @ _matrix_odds(scoring)) * across).sum(axis=1), down.sum(1), across)


def of_rows(scoring: Scoring, queries: Ragged, targets: Ragged, per_point: Array) -> Array:
    """The same for stretches of queries that hold score rows. `per_point` runs parallel to their
    data."""
    codes, _ = background.codes_and_weights(scoring)
    counts, size = _usual_counts(scoring, targets), len(queries.data) + 1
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
    return _log_mean(odds, queries.lengths, counts)


def discounts_of_dna(
    scoring: Scoring, known: Parameters, queries: Sequences, hits: HitTable
) -> Array:
    """The points that traced hits owe to their composition, or to being tandem repeats. Only the
    query's stretch is looked at, since a significant partner is much like it."""
    stretches = queries.letters[hits.query].part(hits.traced.query_start, hits.traced.query_end)
    counts, lengths = _in_parts(_bases_and_echoes, stretches), stretches.lengths
    scored = [base in background.weights(scoring) for base in "ACGT"]
    bases, echoes = counts[:, :4][:, scored], counts[:, 4:]
    odds = ((bases @ _matrix_odds(scoring)) * bases).sum(axis=1)
    biased = columns_at_risk(scoring, known, hits) * _log_mean(odds, bases.sum(axis=1), bases)

    # By chance a quarter of the bases equal the one a period before, and hardly ever near a half.
    compared = (lengths[:, None] - _PERIODS).clip(1)
    repeated = np.where(echoes >= 0.45 * compared + 4, (4 * echoes / compared - 1) / 3, 0)
    per_point = usual_per_point(scoring)
    nats = np.maximum(biased, repeated.max(axis=1) * lengths * scoring.best_pair * per_point)
    return unless_waived(beyond_allowance(scoring, nats, per_point), hits.score, per_point)


def _bases_and_echoes(stretches: Ragged) -> Array:
    """For each stretch, how often it has A, C, G and T, and how many of its letters equal the one
    that is each of the periods before them. Counting bits is far quicker than adding bytes."""
    packed, longest = stretches.compacted(), max(_PERIODS)
    size = len(packed.data) // 64 * 64 + 64
    letters = np.zeros(longest + size, np.uint8)
    letters[longest:][: len(packed.data)] = packed.data
    letters[letters == ord("U")] = ord("T")
    others = [*b"ACGT", *(letters[longest - period :][:size] for period in _PERIODS)]
    bits = [np.packbits(letters[longest:] == other, bitorder="little") for other in others]
    words = np.array(bits).view("<u8")
    through = np.cumsum(np.bitwise_count(words), axis=1, dtype=np.int64)

    stops = packed.starts + packed.lengths
    starts = np.minimum(packed.starts + np.array([0, 0, 0, 0, *_PERIODS])[:, None], stops)
    places = np.stack([starts, np.broadcast_to(stops, starts.shape)])
    word = (places >> 6) + np.arange(len(words))[:, None] * words.shape[1]
    before = through.take(word) - np.bitwise_count(words.take(word) >> (places & 63).view("u8"))
    return np.asarray((before[1] - before[0]).T)


def _usual_counts(scoring: Scoring, stretches: Ragged) -> Array:
    """How often each stretch has each of the background's letters."""
    usual = "".join(background.weights(scoring)).encode()

    def count(some: Ragged) -> Array:
        places = np.repeat(np.arange(len(some)) << 7, some.lengths)
        places += some.flat()
        return np.bincount(places, None, len(some) << 7).reshape(-1, 128)[:, list(usual)]

    return _in_parts(count, stretches)


def _in_parts(count: Callable[[Ragged], Array], stretches: Ragged) -> Array:
    if stretches.total + 128 * len(stretches) <= _LETTERS_AT_ONCE:
        return count(stretches)
    with Pool(THREADS) as pool:
        parts = cut_by_cost((stretches.lengths + 128, _LETTERS_AT_ONCE))
        counting = [pool.submit(count, stretches[rows]) for rows in parts]
        return np.concatenate([each.result() for each in counting])


def _log_mean(odds: Array, query_letters: Array, target_counts: Array) -> Array:
    pairs = query_letters.astype(float) * target_counts.sum(axis=1)
    return np.asarray(np.log((odds / (_UNIT * pairs.clip(1))).clip(1e-9)))


@cache
def _matrix_odds(scoring: Scoring) -> Array:
    """As floats, in which these whole numbers are multiplied exactly and many times faster."""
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
