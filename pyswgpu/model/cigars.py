"""Alignments as runs. A run is length * 4 + operation, as kernels/walk.h writes it."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group

IDENTICAL, MISMATCH, DELETION, INSERTION = range(4)
SYMBOLS = b"=XDI"
NO_ALIGNMENT = "*"


def run(length: int, operation: int) -> int:
    return length * 4 + operation


def merged(runs: Array) -> Array:
    """One alignment's runs, with neighbours of one operation joined."""
    if not len(runs):
        return runs
    firsts = np.flatnonzero(begins_group(runs & 3))
    joined: Array = np.add.reduceat(runs >> 2, firsts) * 4 + (runs[firsts] & 3)
    return joined


def text(runs: Array) -> str:
    return "".join(f"{run >> 2}{chr(SYMBOLS[run & 3])}" for run in runs.tolist()) or NO_ALIGNMENT


def columns(runs: Ragged, *operations: int) -> Array:
    """For each alignment, how many columns it has: in all, or with these operations."""
    lengths = runs.data >> 2
    if operations:
        lengths = lengths * (sum(1 << operation for operation in operations) >> (runs.data & 3) & 1)
    return runs.sums(lengths)


def letters_before(runs: Array, places: Array, gap: int) -> Array:
    """How many letters of one side the first so many columns of an alignment use. `gap` is the
    operation that uses none of them."""
    lengths = runs >> 2
    ends, used = (np.append(0, np.cumsum(each)) for each in (lengths, lengths * (runs & 3 != gap)))
    return np.asarray(np.rint(np.interp(places, ends, used)), np.int64)


def between(runs: Array, starts: Array, stops: Array) -> Ragged:
    """The runs of each interval of columns, none of which may be empty."""
    ends = np.cumsum(runs >> 2)
    first, last = np.searchsorted(ends, starts, "right"), np.searchsorted(ends, stops)
    own = Ragged(runs, first, last + 1 - first).compacted()
    own.data[own.starts] -= 4 * (starts - ends[first] + (runs[first] >> 2))
    own.data[own.starts + own.lengths - 1] -= 4 * (ends[last] - stops)
    return own


def operations(runs: Ragged) -> Ragged:
    """Returns the operation of each column of each alignment. `runs` must be packed."""
    return Ragged.packed(np.repeat((runs.data & 3).astype(np.uint8), runs.data >> 2), columns(runs))
