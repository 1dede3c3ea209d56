"""Tells which of a query's hits are its *pieces*: the first, and each that covers another part of
the query than all earlier pieces. SAM calls them primary and supplementary.

Two hits cover the same part if they share over half of the shorter one's letters. That is so just
if the middle of either lies inside the other.
"""

from bisect import bisect_left
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.model.tables import HitTable

# So many pieces of every query are picked at once, before the few queries that have more are gone
# through hit by hit. No result depends on it, and it is not tuned.
_PICKED_AT_ONCE = 32


def among(ranked: HitTable, eligible: Array | bool = True) -> Array:
    """Marks the pieces of the `eligible` hits. Each query's must lie together, the best first."""
    start, end = _on_one_line(ranked)
    chosen, rows = np.zeros(len(ranked), bool), np.flatnonzero(ranked.traced.mapped & eligible)
    for _ in range(_PICKED_AT_ONCE):
        if not len(rows):
            return chosen
        is_first = begins_group(ranked.query[rows])
        chosen[rows[is_first]] = True
        first = rows[is_first][np.cumsum(is_first) - 1]
        alike = _are_alike(start[rows], end[rows], start[first], end[first])
        rows = rows[~alike & ~is_first & (end[rows] > start[rows])]
    # No piece lies within another, so only a hit's two neighbours can be in its way.
    starts: list[int] = []
    ends: list[int] = []
    columns = rows, start[rows], end[rows], begins_group(ranked.query[rows])
    for row, low, high, is_new in zip(*(column.tolist() for column in columns), strict=True):
        if is_new:
            starts, ends = [], []
        at = bisect_left(starts, low)
        near = range(max(at - 1, 0), min(at + 1, len(starts)))
        if not any(_are_alike(low, high, starts[each], ends[each]) for each in near):
            starts.insert(at, low)
            ends.insert(at, high)
            chosen[row] = True
    return chosen


def best_alike(ranked: HitTable, is_piece: Array, counted: Array, otherwise: int) -> Array:
    """Returns for each piece the best score of a `counted` hit that covers the same part."""
    start, end = _on_one_line(ranked)
    along = np.argsort(start[is_piece])
    low, high = start[is_piece][along], end[is_piece][along]
    start, end, scores = start[counted], end[counted], ranked.score[counted]
    # The pieces that are alike to a hit follow one another along the query.
    first = np.minimum(
        np.searchsorted(low + high, 2 * start, "right"),
        np.searchsorted(2 * high, start + end, "right"),
    )
    stop = np.maximum(np.searchsorted(low + high, 2 * end), np.searchsorted(2 * low, start + end))
    # Two spans of a power of two cover each such range, and every span hands on to its halves.
    best = np.full(len(along), otherwise, np.int64)
    for level in reversed(range(int((stop - first).max(initial=0)).bit_length())):
        size = 1 << level
        best[size:] = np.maximum(best[size:], best[:-size])
        own = (stop - first) >> level == 1
        np.maximum.at(best, np.append(first[own], stop[own] - size), np.tile(scores[own], 2))
    return best[np.argsort(along)]


def _on_one_line(ranked: HitTable) -> tuple[Array, Array]:
    """Returns where the hits start and end if their queries are laid one after the other."""
    paths = ranked.traced
    origins = np.cumsum(begins_group(ranked.query)) * (int(paths.query_end.max(initial=0)) + 1)
    return origins + paths.query_start, origins + paths.query_end


def _are_alike(start: Any, end: Any, low: Any, high: Any) -> Any:
    """Tells whether two intervals cover the same part. It takes numbers, or arrays of them."""
    own, other = start + end, low + high
    return ((2 * low < own) & (own < 2 * high)) | ((2 * start < other) & (other < 2 * end))
