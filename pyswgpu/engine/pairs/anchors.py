"""A cheap alignment of a large pair. Its score bounds the best one from below, and nothing else of
it is used. It passes through words that both sequences share, with global alignments between."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.model.scoring.scheme import Scoring

_SAMPLES = 1 << 15  # of identical sequences, about so many words are found in both
_PLACE_BITS = 24
_MOST_ANCHORS = 1 << 12
_LEAST_APART = 512
_MOST_SHARE = 1 / 4096  # of the matrix for one piece, so that all of them fill a 64th at most
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


@dataclass(frozen=True)
class Route:
    """The cells between its pieces, with rows counted along the strand."""

    reverse: bool
    rows: Array
    columns: Array

    def pieces(self, queries: Ragged, targets: Ragged) -> tuple[Ragged, Ragged]:
        """Of the one query and target, as given."""
        every, rows = np.zeros(len(self.rows) - 1, np.int64), self.rows
        if self.reverse:
            rows = queries.longest - rows
        first, last = (rows[1:], rows[:-1]) if self.reverse else (rows[:-1], rows[1:])
        on_target = targets[every].part(self.columns[:-1], self.columns[1:])
        return queries[every].part(first, last), on_target


def route(query: Array, target: Array, flags: int, scoring: Scoring) -> Route:
    """On the strand that shares most."""
    # Strides without a common factor meet on every diagonal.
    stride = max(math.isqrt(max(len(query), len(target)) // _SAMPLES), 1)
    words = 2 if scoring.alphabet == "dna" else 1
    of_target = _hashes(scoring.encode(target), stride + 1, words) | 1 << _PLACE_BITS
    chains = {}
    for flag, encode in (
        (pair.FORWARD, scoring.encode),
        (pair.REVERSE, scoring.encode_reverse_complement),
    ):
        if flags & flag:
            rows, columns = _shared(_hashes(encode(query), stride, words), of_target)
            chains[flag] = _chain(rows * stride, columns * (stride + 1), len(query))
    flag = max(chains, key=lambda each: len(chains[each]))
    cells = _to_the_borders(chains[flag], np.array([len(query), len(target)]), flags)
    most_cells = max(len(query) * len(target) * _MOST_SHARE, LIMITS.anchored_cells / 4)
    return Route(flag == pair.REVERSE, *_divided(cells, most_cells).T)


def score_of(piece_scores: Array, local: bool) -> int:
    totals = np.append(0, np.cumsum(piece_scores))
    return int((totals - np.minimum.accumulate(totals)).max() if local else totals[-1])


def _hashes(codes: Array, stride: int, words: int) -> Array:
    """Of so many words of eight letters, at every `stride`th place, which is in the low bits."""
    count = max((len(codes) - 8 * words) // stride + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for word in range(words if count else 0):
        hashes += np.ndarray(count, np.uint64, codes, 8 * word, (stride,))
        hashes *= _MIXERS[word]
        hashes ^= hashes >> 29
    return hashes >> _PLACE_BITS + 1 << _PLACE_BITS + 1 | np.arange(count, dtype=np.uint64)


def _shared(of_query: Array, of_target: Array) -> tuple[Array, Array]:
    """The places of the hashes that each side has once."""
    keys = np.sort(np.concatenate([of_query, of_target]))
    firsts = np.flatnonzero(begins_group(keys >> _PLACE_BITS + 1))
    firsts = firsts[np.diff(firsts, append=len(keys)) == 2]
    firsts = firsts[keys[firsts] >> _PLACE_BITS != keys[firsts + 1] >> _PLACE_BITS]
    places = (keys & (1 << _PLACE_BITS) - 1).view(np.int64)
    return places[firsts], places[firsts + 1]


def _chain(rows: Array, columns: Array, length: int) -> Array:
    """The most cells, not too close, that one path can pass."""
    apart = max(length // _MOST_ANCHORS, min(_LEAST_APART, math.isqrt(LIMITS.anchored_cells)))
    cells = np.column_stack([rows, columns])[np.unique(rows // apart, return_index=True)[1]]
    least_ends: list[int] = []  # of the chains of each length
    lengths = []
    for column in cells[:, 1].tolist():
        lengths.append(at := bisect_left(least_ends, column))
        least_ends[at : at + 1] = [column]
    chosen, wanted = np.zeros(len(cells), bool), len(least_ends) - 1
    for number in reversed(range(len(cells))):
        if lengths[number] == wanted:
            chosen[number], wanted = True, wanted - 1
    chain: Array = cells[chosen]
    return chain


def _to_the_borders(cells: Array, corner: Array, flags: int) -> Array:
    """Along the outer cells' diagonals, and on to the corners where an end is not free."""
    cells = cells if len(cells) else np.zeros((1, 2), np.int64)
    free_start = [bool(flags & pair.FREE_LEFT), bool(flags & pair.FREE_TOP)]
    free_end = [bool(flags & pair.ENDS_IN_LAST_COLUMN), bool(flags & pair.ENDS_IN_LAST_ROW)]
    first = np.where(free_start, cells[0] - cells[0].min(), 0)
    last = np.where(free_end, cells[-1] + (corner - cells[-1]).min(), corner)
    return np.vstack([first, cells, last])


def _divided(cells: Array, most_cells: float) -> Array:
    sides = np.diff(cells, axis=0)
    counts = np.ceil(np.sqrt(sides.prod(axis=1) / most_cells)).astype(np.int64).clip(1)
    piece = np.repeat(np.arange(len(sides)), counts)
    steps = sides[piece] * ranks_within(counts)[:, None] // counts[piece, None]
    return np.vstack([cells[piece] + steps, cells[-1]])
