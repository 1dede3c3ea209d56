"""Takes patterns as pairs of primers: a forward one, and then its reverse."""

import re

from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.blocks import Blocks, Range
from pyswgpu.model.sequences import Sequences

_PAIRS = "products takes the patterns in pairs, each forward primer followed by its reverse"
_REVERSE_OF = {"f": "r", "fw": "rv", "fwd": "rev", "forward": "reverse", "left": "right"}
_FORWARD_NAME = re.compile(rf"(?i)(.+[-_. ])({'|'.join(_REVERSE_OF)})")


def check_range(records: Range) -> None:
    if any(border and border % 2 for border in records):
        raise OptionError(f"{_PAIRS}, so query-range needs even numbers")


def in_whole_pairs(blocks: Blocks) -> Blocks:
    """Yields the same records, with an even number in each block. Looking a block ahead refuses
    most files with an odd number before any work."""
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
    """Refuses a block in which names such as a_F and a_R would not be paired. That happens when a
    probe among the primers shifts all the later pairs."""
    names = [block.ids.text(row) for row in range(len(block))]
    for row, name in enumerate(names):
        if not (forward := _FORWARD_NAME.fullmatch(name)):
            continue
        reverse = (forward[1] + _REVERSE_OF[forward[2].lower()]).lower()
        following = [each.lower() for each in names[row + 1 : row + 3]]
        if reverse in following and (row % 2 or following[0] != reverse):
            raise InputError(
                f"{block.place(row)}: it would not be paired with the reverse primer of its name; "
                f"{_PAIRS}, so leave any probes out"
            )
    return block
