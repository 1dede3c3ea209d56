"""Finds the poor bases at the ends of reads, by BWA's algorithm as cutadapt has it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pyswgpu.base import options
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.sequences import Sequences

PHRED_OFFSET = 33  # FASTQ spells a quality of 0 as "!"
_HIGHEST_QUALITY = 93  # which FASTQ spells as "~"
# No result depends on these. They are estimates, not tuned.
_FIRST_WINDOW = (
    4  # the qualities of each read in the first step; each later one takes twice as many
)
_QUALITIES_AT_ONCE = 1 << 20  # the most in one step, unless there are more reads than that
_MANY_COLUMNS = 256  # from so many on, a table is accumulated row by row


@dataclass(frozen=True)
class Cutoffs:
    """The Phred scores below which bases count as poor, at a read's 5' and at its 3' end."""

    front: int
    back: int

    @classmethod
    def of(cls, given: object) -> "Cutoffs":
        """Checks the user's cutoff for the 3' end, or pair of them for both ends."""
        both = given if isinstance(given, tuple | list) else (0, given)
        if len(both) != 2:
            raise OptionError(f"quality-cutoff must be one number or two, not {given!r}")
        front, back = (options.count("quality-cutoff", cutoff) for cutoff in both)
        if (higher := max(front, back)) > _HIGHEST_QUALITY:
            raise OptionError(f"quality-cutoff must be at most {_HIGHEST_QUALITY}, not {higher}")
        return cls(front, back)

    def good_parts(self, reads: Sequences) -> tuple[Array, Array]:
        """Returns where each read's good part starts and stops; both are 0 if it has none."""
        if not len(reads):
            return reads.lengths, reads.lengths
        if reads.qualities is None:
            raise InputError(
                f"{reads.place(0)}: qualities are missing from here on, but quality-cutoff needs "
                "them; give FASTQ"
            )
        qualities = replace(reads.letters, data=reads.qualities)
        start = _poor_bases(qualities, self.front, step=1)
        stop = reads.lengths - _poor_bases(qualities, self.back, step=-1)
        return start * (start < stop), stop * (start < stop)


def _poor_bases(qualities: Ragged, cutoff: int, step: int) -> Array:
    """Returns how many bases each read loses at its start, or with a `step` of -1 at its end.

    Going inwards, each base adds the cutoff less its quality to a sum, until that falls below 0.
    The read is cut where the sum was first at its highest. Most reads are settled by a few bases,
    so all take a window of steps together, and only the unsettled ones take the next.
    """
    lengths, limit = qualities.lengths, cutoff + PHRED_OFFSET
    outermost = qualities.starts if step > 0 else qualities.starts + lengths - 1
    kind = np.int32 if qualities.longest * _HIGHEST_QUALITY < 2**31 else np.int64
    lost, sums, highest = np.zeros((3, len(qualities)), kind)
    rows = np.flatnonzero((lengths > 0) & (qualities.data[outermost] <= limit))
    done, width = 0, _FIRST_WINDOW
    while len(rows):
        width = max(min(width, _QUALITIES_AT_ONCE // len(rows)), 1)
        depths = np.arange(done, done + width)[:, None]
        window = qualities.data.take(outermost[rows] + step * depths, mode="clip")
        running = np.subtract(limit, window, dtype=kind)
        running[0] += sums[rows]
        goes_on = _accumulate(np.add, running) >= 0
        if done + width > lengths[rows].min():
            goes_on &= depths < lengths[rows]
        running *= _accumulate(np.logical_and, goes_on)
        sums[rows] = running[-1]
        peaks = _accumulate(np.maximum, running)[-1]
        higher = peaks > highest[rows]
        lost[rows[higher]] = done + 1 + (running < peaks).sum(axis=0, dtype=kind)[higher]
        highest[rows[higher]] = peaks[higher]
        rows, done, width = rows[goes_on[-1]], done + width, 2 * width
    return lost


def _accumulate(operation: np.ufunc, table: Array) -> Array:
    """Accumulates down each column, in place. NumPy's own way is slow for many short columns."""
    if table.shape[1] < _MANY_COLUMNS:
        return np.asarray(operation.accumulate(table, axis=0, dtype=table.dtype, out=table))
    for above, row in pairwise(table):
        operation(above, row, out=row)
    return table
