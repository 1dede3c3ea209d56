"""Alignments as runs. A run is length * 4 + operation, as kernels/walk.h writes it."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, begins_group, starts_of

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


@dataclass(frozen=True)
class Stretches(Table):
    """Holds the gaps of some alignments, and the stretches of paired letters between them, in
    order. They are far fewer than the runs, so letters can be copied a stretch at a time.

    A stretch belongs to the alignment in `row`, which has so many `columns_before` it. Those use
    `down` letters of the query and `across` of the target. Its `operation` is a gap's, or else
    IDENTICAL, whether or not the letters are.
    """

    row: Array
    operation: Array
    length: Array
    columns_before: Array
    down: Array
    across: Array

    @classmethod
    def of(cls, runs: Ragged) -> "Stretches":
        flat, rows = runs.flat(), np.flatnonzero(runs.lengths)
        first_runs, is_gap = starts_of(runs.lengths)[rows], flat & 2 > 0
        begins = is_gap.copy()
        begins[1:] |= is_gap[:-1]
        begins[first_runs] = True
        at = np.flatnonzero(begins)
        length = np.add.reduceat(flat >> 2, at, dtype=flat.dtype).astype(np.int64)
        operation, firsts = (flat[at] & 3) * is_gap[at], np.searchsorted(at, first_runs)
        counts = np.diff(firsts, append=len(at))
        used = length, length * (operation != DELETION), length * (operation != INSERTION)
        before = (each - np.repeat(each[firsts], counts) for each in map(starts_of, used))
        return cls(np.repeat(rows, counts), operation, length, *before)

    def of_targets(self, letters: Ragged) -> Ragged:
        """Returns each stretch's part of the `letters` that its alignment covers in the target."""
        lengths = self.length * (self.operation != INSERTION)
        return Ragged(letters.data, letters.starts[self.row] + self.across, lengths)
