"""Patterns as pairs of primers: a forward one, and then its reverse."""

import re
from collections.abc import Iterator

import numpy as np

from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.blocks import Range
from pyswgpu.model.sequences import Sequences

_PAIRS = "products takes the patterns in pairs, each forward primer followed by its reverse"
_FORWARD_NAME = re.compile(r"(.+[-_. ])F")


def check_range(records: Range) -> None:
    if any(border and border % 2 for border in records):
        raise OptionError(f"{_PAIRS}, so query-range needs even numbers")


def in_whole_pairs(blocks: Iterator[Sequences]) -> Iterator[Sequences]:
    """The same records, an even number in each block. Looking a block ahead refuses most files with
    an odd number before any work."""
    block = next(blocks)
    for following in blocks:
        if len(block) % 2:
            block, following = block[:-1], Sequences.concatenate([block[-1:], following])
        if block:
            yield _checked(block)
        block = following
    _checked(block)
    if len(block) % 2:
        raise InputError(f"{block.place(len(block) - 1)}: it has no partner; {_PAIRS}")
    yield block


def _checked(block: Sequences) -> Sequences:
    """A probe among the primers shifts all the later pairs. Names such as a_F and a_R show that."""
    seconds = block.ids[1 : len(block) - 1 : 2].compacted()
    named = np.flatnonzero(seconds.lengths)
    for pair in named[seconds.data[(seconds.starts + seconds.lengths - 1)[named]] == ord("F")]:
        row, forward = 2 * int(pair) + 1, _FORWARD_NAME.fullmatch(seconds.text(pair))
        if forward and block.ids.text(row + 1) == f"{forward[1]}R":
            raise InputError(
                f"{block.place(row)}: it would be the reverse primer of the record before it; "
                f"{_PAIRS}, so leave any probes out"
            )
    return block
