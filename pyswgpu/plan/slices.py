"""Chooses the *slice* of each query: the fewest consecutive rows that every good alignment must
match.

A row adds at most its *value*, and gaps only cost. So an alignment that falls short of the sum of
all values by some *loss* falls short by no more within any slice. If the slice is worth that loss
and a *margin*, the alignment scores at least the margin there, which chance seldom does.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, cut_by_cost
from pyswgpu.base.limits import LIMITS

_LENGTH_LEVELS = 12  # each leaves out as many more of the targets' letters; no result depends on it


@dataclass(frozen=True)
class Slices(Table):
    """Holds `height` rows of each `query`, from row `start` on, which must score `least`. If
    one `is_wide`, it needs cells of more than a byte."""

    query: Array
    start: Array
    height: Array
    least: Array
    is_wide: Array


def lowest_heights(values: Ragged, worths: Array) -> Array:
    """Returns for each query the fewest consecutive rows whose values add up to its entry in
    `worths`, or one more than it has. The values must lie end to end, and no query be empty."""
    if value := _common_value(values):
        return np.asarray(np.minimum(-(-worths // value), values.lengths + 1))
    sums, owners = _sums(values), np.repeat(np.arange(len(values)), values.lengths)
    stops = np.searchsorted(sums, sums[:-1] + worths[owners])
    fits = stops <= (values.starts + values.lengths)[owners]
    heights = np.where(fits, stops - np.arange(len(owners)), values.lengths[owners] + 1)
    return np.asarray(np.minimum.reduceat(heights, values.starts))


def best_of_height(queries: Array, values: Ragged, heights: Array, losses: Array) -> Slices:
    """Returns each query's slice of that height that is worth the most. Of equal ones it takes
    that nearest to the middle, since the ends of reads are their worst parts."""
    is_wide = np.zeros(len(queries), bool)
    if value := _common_value(values):
        return Slices(
            queries, (values.lengths - heights) // 2, heights, value * heights - losses, is_wide
        )
    sums, owners = _sums(values), np.repeat(np.arange(len(values)), values.lengths)
    rows, room = np.arange(len(owners)), (values.lengths - heights)[owners]
    starts = rows - values.starts[owners]
    worths = np.where(
        starts <= room, sums.take(rows + heights[owners], mode="clip") - sums[:-1], -1
    )
    best = np.maximum.reduceat(worths, values.starts)
    keys = np.where(worths == best[owners], abs(starts - room // 2) << 32 | starts, 2**62)
    start = np.minimum.reduceat(keys, values.starts) & 0xFFFFFFFF
    return Slices(queries, start, heights, best - losses, is_wide)


def by_shortest_target(
    rows: Array, shortest: Array, targets: Ragged
) -> Iterator[tuple[Array, int]]:
    """Sorts slices of so many `rows` into classes, given the `shortest` target in which each can
    reach its cut-off. Yields each class's members, and a length below which they all need no
    target. The lengths are few, so that the plans for them can be used again."""
    levels = targets.remembered("levels", lambda: _length_levels(targets.lengths))
    order = np.argsort(-shortest, kind="stable")
    level = levels[np.searchsorted(levels, shortest[order], "right") - 1]
    for some in cut_by_cost((rows[order], LIMITS.rows_in_a_class)):
        level[some] = level[some.stop - 1]
    for length in np.unique(level).tolist():
        yield np.sort(order[level == length]), length


def _length_levels(lengths: Array) -> Array:
    rising = np.sort(lengths)
    letters = np.cumsum(rising)
    shares = np.arange(1, _LENGTH_LEVELS) / _LENGTH_LEVELS
    levels = rising[np.searchsorted(letters, shares * letters[-1])]
    # Where most targets are about equally long, a level would leave out too few.
    left_out = np.searchsorted(rising, levels) / len(rising)
    return np.unique(np.append(0, levels[left_out >= 1 / _LENGTH_LEVELS]))


def _common_value(values: Ragged) -> int:
    """Returns the value that every row has, as is usual for DNA, or else 0."""
    highest = int(values.data.max(initial=0))
    return highest * (highest == int(values.data.min(initial=highest)))


def _sums(values: Ragged) -> Array:
    return np.append(0, np.cumsum(values.data, dtype=np.int64))
