"""Tells by their names which neighbours are mates, in a file that may also hold single reads."""

import logging
from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.inputs.blocks import Blocks
from pyswgpu.inputs.mates import are_equal, are_mates, ends_in
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

SINGLE, FIRST, SECOND = 0, 1, 2  # what a read's `mate` number means
Numbered = Generator[tuple[Sequences, Array], None, None]  # blocks, with each read's number
_REACH = 2  # the names of so many records on either side bear on a read's number


@dataclass(frozen=True)
class _Names(Table):
    """`stated` is the 1 or 2 of a description like Illumina's 1:N:0:ACGT, else 0."""

    ids: Ragged
    stated: Array

    @classmethod
    def of(cls, reads: Sequences) -> "_Names":
        words, stated = reads.descriptions, np.zeros(len(reads), np.int8)
        rows = np.flatnonzero(words.lengths >= len("1:N:"))
        digit, colon, flag, last = (words.data[words.starts[rows] + at] for at in range(4))
        fits = (colon == ord(":")) & (last == ord(":")) & np.isin(flag, list(b"NY"))
        for number in FIRST, SECOND:
            stated[rows[fits & (digit == ord(str(number)))]] = number
        return cls(reads.ids, stated)

    def compacted(self) -> "_Names":
        return _Names(self.ids.compacted(), self.stated)


def in_pairs(blocks: Blocks) -> Numbered:
    """Numbers the reads of blocks that are known to hold whole pairs."""
    with closing(blocks):
        for block in blocks:
            yield block, np.tile(np.array([FIRST, SECOND], np.int8), len(block) // 2)


def by_name(blocks: Blocks, warn: bool) -> Numbered:
    """Numbers the reads by their names, whatever the blocks' borders. A pair may span two blocks.
    With `warn`, the first run of names that leaves the pairs unclear gets a warning."""
    waiting: deque[Sequences] = deque()
    before: list[_Names] = []
    with closing(blocks):
        while True:
            while not waiting or waiting[-1].stop < waiting[0].stop + _REACH:
                if (block := next(blocks, None)) is None:
                    break
                waiting.append(block)
            if not waiting:
                return
            block = waiting.popleft()
            after = [_Names.of(each[:_REACH]).compacted() for each in waiting]
            names = _Names.concatenate([*before, _Names.of(block), *after])
            start = sum(map(len, before))
            stop = start + len(block)
            mate, unclear = (column[start:stop] for column in _numbers(names))
            if warn and unclear.any():
                warn = False
                log.warning(
                    "%s: more than two reads in a row have this name, so they are taken for single "
                    "reads; if the file holds only pairs, say that it is interleaved",
                    block.place(int(unclear.argmax())),
                )
            before = [names[max(stop - _REACH, 0) : stop].compacted()]
            yield block, mate


def _numbers(names: _Names) -> tuple[Array, Array]:
    """Returns each read's number, and whether it is single only as three or more share a name."""
    ids, mate = names.ids, np.zeros(len(names), np.int8)
    if len(names) < 2:
        return mate, mate > 0
    slashed = FIRST * ends_in(ids, "1", b"/") + SECOND * ends_in(ids, "2", b"/")
    stated = np.where(slashed, slashed, names.stated)
    bare = ids.part(0, ids.lengths - 2 * (slashed > 0))

    # Each of these has a row for every read but the last, which compares it with the next.
    same = are_equal(bare[:-1], bare[1:])
    in_order = (stated[:-1] == FIRST) & (stated[1:] == SECOND)
    repeated = (stated[:-1] == stated[1:]) & (stated[1:] > 0)
    crowded = np.append(False, same[:-1]) | np.append(same[1:], False)
    leads = same & (in_order | ~(crowded | repeated))

    rows = np.flatnonzero(ends_in(ids[:-1], "1") & ends_in(ids[1:], "2"))
    rows = rows[are_mates(ids[rows], ids[rows + 1])]
    # A file's only two reads may well be a series, unless a slash marks them.
    leads[rows] = ~_in_series(ids, slashed, rows) & (same[rows] | (len(ids) > 2))

    mate[:-1][leads], mate[1:][leads] = FIRST, SECOND
    return mate, np.append(same & ~repeated, False) & (mate == SINGLE)


def _in_series(ids: Ragged, slashed: Array, rows: Array) -> Array:
    """Tells for these ids, each like x.1 and followed by x.2, whether the numbers count single
    reads. Then a neighbour is x.0, x.3 or the like, and not part of the same pair over again."""
    in_series = np.zeros(len(rows), bool)
    stems = ids.part(0, ids.lengths - 1)
    for neighbours, over_again in (rows - 1, rows + 1), (rows + 2, rows):
        at = np.flatnonzero((neighbours >= 0) & (neighbours < len(ids)))
        at = at[slashed[neighbours[at]] * slashed[rows[at]] == 0]  # another x/1 is only a repeat
        stem, other = stems[rows[at]], ids[neighbours[at]]
        at = at[are_equal(stem, other.part(0, np.minimum(stem.lengths, other.lengths)))]
        in_series[at] |= ~are_equal(ids[neighbours[at]], ids[over_again[at]])
    return in_series
