"""Prepares what all launches of the pair kernels share: flags, scoring and compile-time constants.
See kernels/pairs.h."""

import struct
from enum import IntEnum
from functools import lru_cache
from itertools import compress

import numpy as np

from pyswgpu.device.device import Device
from pyswgpu.device.programs import Kernel
from pyswgpu.model.scoring.scheme import Mode, Scoring, Ties
from pyswgpu.plan.pairs import scoring_bytes
from pyswgpu.plan.shapes import PairShape, pair_shapes

# These are a pair's flags, as the kernels define them. The query runs down the matrix and the
# target across it, so a free top lets the target's start stay unaligned, and a free left the
# query's. The ENDS flags say where an alignment may end, and the last two name the strands to try.
FREE_TOP, FREE_LEFT, ENDS_IN_LAST_ROW, ENDS_IN_LAST_COLUMN, ENDS_IN_CORNER = 1, 2, 4, 8, 16
FORWARD, REVERSE = 32, 64
NO_SCORE = -(2**31)  # below every score, so as a threshold it lets everything pass
# Smaller scores leave five bits of a 32-bit cell spare, which a GPU's kernels use for two
# shortcuts. Where scores may be larger, the kernels are compiled without those.
_HUGE_SCORE = 1 << 26


class Blocking(IntEnum):
    """Says how the kernel is told of the cells at which two letters may not be aligned: there are
    none, or they are a sorted list of keys, or a band of diagonals. The kernel that blocks cells
    by itself turns its keys into bits."""

    NONE, BY_KEYS, BY_BAND, BY_BITS = range(4)


def flags_of(mode: Mode) -> int:
    """Returns the flags that say where an alignment may start and end in this mode."""
    of_ends = FREE_LEFT, ENDS_IN_LAST_COLUMN, FREE_TOP, ENDS_IN_LAST_ROW
    return ENDS_IN_CORNER | sum(compress(of_ends, mode.free))


def strand_flags(strands: tuple[bool, ...]) -> int:
    """Returns the flags that name these strands, of which True is the reverse one."""
    return sum(REVERSE if reverse else FORWARD for reverse in strands)


@lru_cache
def _packed(scoring: Scoring, floor: int, size: int) -> bytes:
    """Returns the kernels' Scoring struct, which has this `size` in bytes.

    Pruning counts each query letter at its *value*: its best score, raised to `least_value`. That
    is the lower quartile of the letters' best scores, so that a rare letter with a low one does not
    weaken the upper bound.
    """
    values = scoring.matrix[:, 1:].max(axis=1).clip(0)
    least_value = min(int(np.sort(values[1:])[len(values) // 4]), scoring.best_pair)
    numbers = (
        scoring.open,
        scoring.extend,
        floor,
        -1 if scoring.counts_edits else scoring.definite,
        least_value,
        scoring.best_pair,
        *(*scoring.long_costs, scoring.open.bit_length()) * scoring.has_long_gaps,
    )
    tables = values.clip(least_value).astype(np.int32), scoring.matrix
    parts = struct.pack(f"{len(numbers)}i", *numbers), scoring.tables.tobytes(), bytes(range(256))
    packed = b"".join([*parts, *(table.tobytes() for table in tables)])
    return packed.ljust(size, b"\0")


def pair_constants(
    shape: PairShape, local: bool, ties: Ties, blocking: Blocking, huge: bool
) -> dict[str, int]:
    """Returns the constants with which a pair kernel is compiled. `huge` says that scores may need
    all 32 bits."""
    first, second = (1 + "MDI".index(move) for move in ties.moves[:2])
    return {
        "ROWS": shape.rows,
        "LANES": shape.lanes,
        "THREADS": shape.threads,
        "RESIDENT_BLOCKS": shape.resident_blocks,
        "LETTERS": shape.letters,
        "VECTORS": shape.vectors,
        "LEAST_GUESSED_CELLS": shape.least_guessed_cells,
        "LOCAL": local,
        "POSITIONAL": shape.positional,
        "LONG_GAPS": shape.long_gaps,
        "FIRST_MOVE": first,
        "SECOND_MOVE": second,
        "LAST_END": ties.last_end,
        "BLOCKING": int(blocking),
        "HUGE_SCORES": huge and not shape.vectors,
    }


class PairKernels:
    """Gives the pair kernels for one device and scoring, and for pairs of at most so many `rows`
    and `columns`.

    `shapes` are the variants that the device has, and `packed` is the kernels' Scoring struct.
    `floor` is the score of a pruned cell, which no true score is below.
    """

    def __init__(
        self, device: Device, scoring: Scoring, rows: int, columns: int, blocking: Blocking
    ) -> None:
        self.device, self.scoring, self.blocking = device, scoring, blocking
        kind = scoring.positional, scoring.has_long_gaps
        self.shapes = pair_shapes(device.info, scoring.letters, *kind)
        opening, extending = scoring.long_costs
        lowest = 0 if scoring.mode.local else 2 * opening + (rows + columns) * extending
        highest = min(rows, columns) * scoring.best_pair
        self._huge = max(highest, lowest // 8, scoring.margin) >= _HUGE_SCORE
        self.floor = scoring.margin - (2**31 - 1) if self._huge else -8 * _HUGE_SCORE
        self.floor *= not scoring.mode.local
        self.packed = _packed(scoring, self.floor, scoring_bytes(self.shapes[-1]))

    def kernel(self, file: str, name: str, shape: PairShape) -> Kernel:
        """Returns the kernel of this `name` and shape, which is compiled when it is first
        needed."""
        mode, ties = self.scoring.mode, self.scoring.ties
        constants = pair_constants(shape, mode.local, ties, self.blocking, self._huge)
        return self.device.kernel(file, name, constants)
