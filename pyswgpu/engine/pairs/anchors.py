"""Finds a cheap alignment of a large pair, whose score is a lower bound on the best one.

It passes through *anchors*, which are k-mers that both sequences share, with global alignments
between them. Only its score is used, as the threshold by which the exact alignment prunes its
matrix.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.model.scoring.scheme import Scoring

# No result depends on these, since a poor bound only costs time. They are estimates: no benchmark
# of them is on record.
_SAMPLES = 1 << 15  # about so many sampled k-mers are shared if the sequences are identical
_INDEX_BITS = 24  # the low bits of a hash, which number its k-mer; the next bit marks the target's
_MOST_ANCHORS = 1 << 12  # about so many are chained at most
_LEAST_APART = 512  # no more than one anchor is taken from so many rows
_MOST_SHARE = 1 / 4096  # of the matrix for one region, so that all of them fill a 64th at most
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # odd factors for hashing


@dataclass(frozen=True)
class Route:
    """Lists the cells that the cheap alignment passes through, with `rows` counted along the
    query's strand. The region between each cell and the next is aligned globally."""

    reverse: bool
    rows: Array
    columns: Array

    def pieces(self, queries: Ragged, targets: Ragged) -> tuple[Ragged, Ragged]:
        """Returns the intervals of the query and of the target for each region. `queries` and
        `targets` each hold the one sequence, as given and not reverse complemented."""
        every, rows = np.zeros(len(self.rows) - 1, np.int64), self.rows
        if self.reverse:
            rows = queries.longest - rows
        first, last = (rows[1:], rows[:-1]) if self.reverse else (rows[:-1], rows[1:])
        on_target = targets[every].part(self.columns[:-1], self.columns[1:])
        return queries[every].part(first, last), on_target


def route(query: Array, target: Array, flags: int, scoring: Scoring) -> Route:
    """Returns a route through the longest chain of anchors. Of the strands that `flags` allow, it
    takes the one with the longer chain."""
    # The two sequences are sampled at strides with no common factor, which meet on every diagonal.
    stride = max(math.isqrt(max(len(query), len(target)) // _SAMPLES), 1)
    words = 2 if scoring.alphabet == "dna" else 1
    of_target = _hashes(scoring.encode(target), stride + 1, words) | 1 << _INDEX_BITS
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
    """Returns the score of a route from those of its regions: their sum, or if `local` the best sum
    of consecutive ones."""
    totals = np.append(0, np.cumsum(piece_scores))
    return int((totals - np.minimum.accumulate(totals)).max() if local else totals[-1])


def _hashes(codes: Array, stride: int, words: int) -> Array:
    """Hashes the k-mer at every `stride`th position, where k is eight letters for each of the
    `words`. The low bits of each hash number its k-mer."""
    count = max((len(codes) - 8 * words) // stride + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for word in range(words if count else 0):
        hashes += np.ndarray(count, np.uint64, codes, 8 * word, (stride,))
        hashes *= _MIXERS[word]
        hashes ^= hashes >> 29
    return hashes >> _INDEX_BITS + 1 << _INDEX_BITS + 1 | np.arange(count, dtype=np.uint64)


def _shared(of_query: Array, of_target: Array) -> tuple[Array, Array]:
    """Returns the numbers, in the query and in the target, of the k-mers that each has just
    once."""
    keys = np.sort(np.concatenate([of_query, of_target]))
    firsts = np.flatnonzero(begins_group(keys >> _INDEX_BITS + 1))
    firsts = firsts[np.diff(firsts, append=len(keys)) == 2]
    firsts = firsts[keys[firsts] >> _INDEX_BITS != keys[firsts + 1] >> _INDEX_BITS]
    indices = (keys & (1 << _INDEX_BITS) - 1).view(np.int64)
    return indices[firsts], indices[firsts + 1]


def _chain(rows: Array, columns: Array, length: int) -> Array:
    """Returns the longest chain of these cells that one path can pass, after thinning out those in
    nearby rows."""
    apart = max(length // _MOST_ANCHORS, min(_LEAST_APART, math.isqrt(LIMITS.anchored_cells)))
    cells = np.column_stack([rows, columns])[np.unique(rows // apart, return_index=True)[1]]
    least_ends: list[int] = []  # for each length of chain, the lowest column at which one ends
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
    """Extends a chain at both ends. It follows the outer cells' diagonals to the matrix's borders,
    and goes on to the corners where an end is not free."""
    cells = cells if len(cells) else np.zeros((1, 2), np.int64)
    free_start = [bool(flags & pair.FREE_LEFT), bool(flags & pair.FREE_TOP)]
    free_end = [bool(flags & pair.ENDS_IN_LAST_COLUMN), bool(flags & pair.ENDS_IN_LAST_ROW)]
    first = np.where(free_start, cells[0] - cells[0].min(), 0)
    last = np.where(free_end, cells[-1] + (corner - cells[-1]).min(), corner)
    return np.vstack([first, cells, last])


def _divided(cells: Array, most_cells: float) -> Array:
    """Adds evenly spaced cells to a chain, so that no region between two has much more than
    `most_cells`."""
    sides = np.diff(cells, axis=0)
    counts = np.ceil(np.sqrt(sides.prod(axis=1) / most_cells)).astype(np.int64).clip(1)
    piece = np.repeat(np.arange(len(sides)), counts)
    steps = sides[piece] * ranks_within(counts)[:, None] // counts[piece, None]
    return np.vstack([cells[piece] + steps, cells[-1]])
