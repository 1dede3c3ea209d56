"""What the launches of the pair kernels share. See kernels/pairs.h."""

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

FREE_TOP, FREE_LEFT, ENDS_IN_LAST_ROW, ENDS_IN_LAST_COLUMN, ENDS_IN_CORNER = 1, 2, 4, 8, 16
FORWARD, REVERSE = 32, 64
NO_SCORE = -(2**31)
_HUGE_SCORE = 1 << 26


class Blocking(IntEnum):
    """How the cells are given at which two letters may not be aligned."""

    NONE, BY_KEYS, BY_BAND = range(3)


def flags_of(mode: Mode) -> int:
    of_ends = FREE_LEFT, ENDS_IN_LAST_COLUMN, FREE_TOP, ENDS_IN_LAST_ROW
    return ENDS_IN_CORNER | sum(compress(of_ends, mode.free))


def strand_flags(strands: tuple[bool, ...]) -> int:
    return sum(REVERSE if reverse else FORWARD for reverse in strands)


@lru_cache
def _packed(scoring: Scoring, floor: int) -> bytes:
    """`least_value` is that of the usual letters, so that a rare one does not weaken the bound."""
    values = scoring.matrix[:, 1:].max(axis=1).clip(0)
    least = min(int(np.sort(values[1:])[len(values) // 4]), scoring.best_pair)
    numbers = (
        scoring.open,
        scoring.extend,
        floor,
        -1 if scoring.counts_edits else scoring.definite,
        least,
        scoring.best_pair,
    )
    tables = values.clip(least).astype(np.int32), scoring.matrix
    parts = struct.pack("6i", *numbers), scoring.tables.tobytes(), bytes(range(256))
    packed = b"".join([*parts, *(table.tobytes() for table in tables)])
    return packed.ljust(scoring_bytes(scoring.letters), b"\0")


def pair_constants(
    shape: PairShape, local: bool, ties: Ties, blocking: Blocking, huge: bool
) -> dict[str, int]:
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
        "FIRST_MOVE": first,
        "SECOND_MOVE": second,
        "LAST_END": ties.last_end,
        "BLOCKING": int(blocking),
        "HUGE_SCORES": huge and not shape.vectors,
    }


class PairKernels:
    """For pairs of at most so many rows and columns. `packed` is the kernels' Scoring."""

    def __init__(
        self, device: Device, scoring: Scoring, rows: int, columns: int, blocking: Blocking
    ) -> None:
        self.device, self.scoring, self.blocking = device, scoring, blocking
        self.shapes = pair_shapes(device.info, scoring.letters, scoring.positional)
        lowest = 0 if scoring.mode.local else 2 * scoring.open + (rows + columns) * scoring.extend
        highest = min(rows, columns) * scoring.best_pair
        self._huge = max(highest, lowest // 8, scoring.margin) >= _HUGE_SCORE
        self.floor = scoring.margin - (2**31 - 1) if self._huge else -8 * _HUGE_SCORE
        self.floor *= not scoring.mode.local
        self.packed = _packed(scoring, self.floor)

    def kernel(self, file: str, name: str, shape: PairShape) -> Kernel:
        mode, ties = self.scoring.mode, self.scoring.ties
        constants = pair_constants(shape, mode.local, ties, self.blocking, self._huge)
        return self.device.kernel(file, name, constants)
