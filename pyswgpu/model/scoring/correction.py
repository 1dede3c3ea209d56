"""Turns queries into score rows (a PSSM), lowered where a query's own biased letters would match
unrelated targets."""

from dataclasses import replace
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.base.background import THREADS, Pool
from pyswgpu.errors import InputError
from pyswgpu.model import profiles
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics import background

# Scores of proteins depend on these two. SCOP40 and reversed proteins (benchmarks/homologs.py)
# chose them.
_SIDE = 50  # this many neighbours on each side of a position show the bias there
_ROUNDING = 0.2  # this is added to the points by which a score is lowered, before rounding down
# DUST is not run on fewer bases than this, and shorter intervals that it marks are ignored. Scores
# of DNA depend on it, and it is not tuned.
_SHORTEST_DUST = 4
_ROWS_AT_ONCE = 1 << 13  # so many rows stay in the processor's cache; no result depends on it


def rows(
    letters: Ragged, scoring: Scoring, corrected: bool, given: Ragged | None = None
) -> tuple[Ragged, Scoring]:
    """Returns the queries' score rows, and the scoring to use with them. The rows are lowered only
    if `corrected`. `given` has a profile or nothing for each of these queries."""
    extent, protein = letters.extent, scoring.alphabet == "protein"
    letters = Ragged(
        letters.data[extent.start : extent.stop + 1], letters.starts - extent.start, letters.lengths
    )
    codes = scoring.encode(letters.data)
    table, chosen = _uncorrected(letters, codes, scoring, given)
    dusty = _low_complexity(letters) if corrected and not protein else None
    packed = np.empty(len(codes), f"V{positions.position_bytes(scoring.letters)}")

    def fill(start: int) -> tuple[int, int]:
        own, first = slice(start, start + _ROWS_AT_ONCE), max(start - _SIDE, 0)
        around = table.take(chosen[first : own.stop + _SIDE], axis=0)
        scores = around[start - first :][:_ROWS_AT_ONCE]
        if corrected and protein:
            places = np.arange(start, start + len(scores))
            scores = scores - _surplus(around, first, places, letters, scoring)
        if dusty is not None:
            scores[dusty[own]] = scores[dusty[own]].clip(max=0)
        packed[own] = positions.packed(codes[own], scores)
        return int(scores.min()), int(scores.max())

    with Pool(THREADS) as pool:
        filling = [pool.submit(fill, start) for start in range(0, len(codes), _ROWS_AT_ONCE)]
        lowest, highest = zip((0, 0), *(each.result() for each in filling), strict=True)
    row_range = positions.row_range(min(lowest), max(highest))
    return replace(letters, data=packed), replace(scoring, row_range=row_range, translation=None)


def own_positions(letters: Array, given: Array, scoring: Scoring) -> Array:
    """Returns for each position whether a profile's row differs from the matrix's for its
    letter."""
    return np.asarray((profiles.scores_of(given) != profiles.of_letters(letters, scoring)).any(1))


def _uncorrected(
    letters: Ragged, codes: Array, scoring: Scoring, given: Ragged | None
) -> tuple[Array, Array]:
    """Returns a table of score rows, and the index of the row for each position of the letters."""
    matrix = scoring.matrix[:, 1:].astype(np.int16)
    if given is None or not given.total:
        return matrix, codes
    places, flat = (
        np.repeat(letters.starts, given.lengths) + ranks_within(given.lengths),
        given.flat(),
    )
    own = own_positions(letters.data[places], flat, scoring)
    scores, chosen = profiles.scores_of(flat[own]), codes.astype(np.int64)
    if int(np.abs(scores).max(initial=0)) * scoring.scale > positions.LARGEST_SCORE:
        raise InputError("a profile's scores are too large for a scoring with so many decimals")
    chosen[places[own]] = len(matrix) + np.arange(len(scores))
    return np.concatenate([matrix, profiles.for_every_code(scores, scoring)]), chosen


def _low_complexity(letters: Ragged) -> Array:
    """For each base, whether DUST marks it."""
    from pydustmasker import DustMasker

    mask, long = np.zeros(len(letters.data), bool), letters[letters.lengths >= _SHORTEST_DUST]
    text = letters.data.tobytes().decode().replace("U", "T")
    for start, length in zip(long.starts.tolist(), long.lengths.tolist(), strict=True):
        for first, stop in DustMasker(text[start : start + length]).intervals:
            mask[start + first : start + stop] = stop - first >= _SHORTEST_DUST
    return mask


def _surplus(around: Array, first: int, own: Array, letters: Ragged, scoring: Scoring) -> Array:
    """Returns by how much the neighbours of the `own` positions, on average, favour each letter
    more than the background does. `around` has the scores from position `first` on. The background
    makes up for a short sequence's missing neighbours."""
    record = np.searchsorted(letters.starts, own, "right") - 1
    start = letters.starts[record]
    low = np.maximum(own - _SIDE, start) - first
    high = np.maximum(np.minimum(own + _SIDE + 1, start + letters.lengths[record]), own + 1) - first
    neighbours = high - low - 1
    totals = np.zeros((len(around) + 1, around.shape[1] + around.shape[1] % 2), np.int32)
    np.add(around, positions.LARGEST_SCORE, out=totals[1:, : around.shape[1]], dtype=np.int32)
    np.cumsum(pairs := totals.view(np.int64), axis=0, out=pairs)  # two at once, as none is negative
    sums = (totals.take(high, axis=0) - totals.take(low, axis=0))[:, : around.shape[1]]
    sums -= around[own[0] - first :][: len(own)]
    excess = sums.astype(np.float32)
    added, usual, shares = _background_sums(scoring)
    excess -= added.take(neighbours)[:, None]
    excess -= usual.take(neighbours, axis=0)
    excess *= shares.take(neighbours)[:, None]
    excess += _ROUNDING
    return np.asarray(np.maximum(excess, 0, out=excess).astype(np.int16) * np.int16(scoring.scale))


@cache
def _background_sums(scoring: Scoring) -> list[Array]:
    """For each number of neighbours: what was added to their scores, what the background would give
    for each letter, and each one's share in a mean."""
    codes, weights = background.codes_and_weights(scoring)
    usual = weights @ scoring.matrix[codes, 1:].astype(np.int64) / weights.sum()
    counts = np.arange(2 * _SIDE + 1)
    tables = (
        (counts + 1) * positions.LARGEST_SCORE,
        np.outer(counts, usual),
        1 / (counts.clip(_SIDE) * scoring.scale),
    )
    return [table.astype(np.float32) for table in tables]
