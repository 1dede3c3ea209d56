"""Keeps lists of *blocked* cells, at which two letters may not be aligned because an earlier hit
aligned them.

A cell is held as row * 2^32 + column, both 0-based, with rows counted along the query's strand.
"""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within, starts_of
from pyswgpu.model import cigars


def aligned_cells(runs: Ragged, first_rows: Array, first_columns: Array) -> Ragged:
    """Returns, for each alignment, the cells of its matches and mismatches. `runs` has its CIGAR,
    which begins at its first row and column."""
    flat = runs.flat().astype(np.int64)
    lengths, operations = flat >> 2, flat & 3
    steps = lengths * (((operations != cigars.DELETION) << 32) + (operations != cigars.INSERTION))
    before = np.append(starts_of(steps), 0)  # may wrap, but the differences below come out right
    origins = (first_rows.astype(np.int64) << 32) + first_columns - before[starts_of(runs.lengths)]
    run_cells = before[:-1] + np.repeat(origins, runs.lengths)
    paired = lengths * (operations <= cigars.MISMATCH)
    cells = np.repeat(run_cells, paired) + ranks_within(paired) * ((1 << 32) + 1)
    return Ragged.packed(cells, Ragged.packed(flat, runs.lengths).sums(paired))


def added(blocked: Ragged, at: Array, cells: Ragged) -> Ragged:
    """Returns the lists of `blocked` cells, with each list of `cells` appended to the one that `at`
    numbers."""
    order = np.argsort(at, kind="stable")
    more = np.bincount(at, cells.lengths, len(blocked)).astype(np.int64)
    joined = Ragged.packed(np.empty(blocked.total + cells.total, np.int64), blocked.lengths + more)
    blocked.copy_into(joined.data, joined.starts)
    Ragged.packed(cells[order].flat(), more).copy_into(joined.data, joined.starts + blocked.lengths)
    return joined


def by_strand(blocked: Ragged, reverse: Array) -> tuple[Ragged, Ragged]:
    """Returns the lists for the forward and for the reverse strand. Each list goes to the one that
    `reverse` names, and is empty on the other."""
    return blocked.part(0, blocked.lengths * ~reverse), blocked.part(0, blocked.lengths * reverse)


def cropped(
    blocked: Ragged, first_rows: Array, rows: Array, first_columns: Array, columns: Array
) -> Ragged:
    """Returns the cells of each list that lie in its region, counted from that region's corner. A
    region has so many `rows` and `columns` from its first ones on."""
    if not len(blocked.data):
        return blocked
    corners = (first_rows.astype(np.int64) << 32) + first_columns
    # A cell above or to the left of the corner wraps round, to beyond any region.
    if len(blocked) == 1:  # a large pair's list is cropped for each band, so few passes matter
        cells, top = blocked.item(0), int(first_rows[0]) << 32
        cells = cells[(cells >= top) & (cells <= top + (int(rows[0]) << 32) - 1)]
        cells -= corners[0]
        if not (inside := cells.astype(np.uint32) < int(columns[0])).all():
            cells = cells[inside]
        return Ragged.packed(cells, np.array([len(cells)]))
    cells = blocked.flat() - _for_each_cell(blocked, corners)
    inside = cells.view(np.uint64) >> 32 < _for_each_cell(blocked, rows.astype(np.uint64))
    inside &= cells & 0xFFFFFFFF < _for_each_cell(blocked, columns)
    return Ragged.packed(cells[inside], Ragged.packed(inside, blocked.lengths).sums(inside))


def kernel_keys(blocked: Ragged, columns: Array, lane_rows: int) -> Array:
    """Returns the cells as the keys of kernels/pairs.h: list after list, each sorted in the order
    that the kernel meets its cells. `columns` has the width of each list's matrix, and `lane_rows`
    must be a power of two."""
    cells, owners = blocked.flat(), _for_each_cell(blocked, np.arange(len(blocked)))
    keys = cells >> 32  # the rest is done in place, since a repeat has millions of cells
    row = keys & lane_rows - 1
    keys -= row
    keys *= columns[owners]
    keys += row
    cells &= 0xFFFFFFFF
    cells *= lane_rows
    keys += cells
    if (span := int(keys.max(initial=0)) + 1) * len(blocked) >= 2**63:
        return np.asarray(keys[np.lexsort((keys, owners))])
    if span * len(blocked) < 2**31:  # narrow numbers sort twice as fast
        keys, owners = keys.astype(np.int32), owners.astype(np.int32)
    origins = owners * span
    keys += origins
    keys.sort()  # many times faster than lexsort
    keys -= origins
    return np.asarray(keys, np.int64)


def _for_each_cell(blocked: Ragged, of_items: Array) -> Array:
    """Repeats each list's value for each of its cells. A lone value is left to be broadcast."""
    return of_items if len(blocked) == 1 else np.repeat(of_items, blocked.lengths)
