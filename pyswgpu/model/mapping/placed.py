"""What mapping finds for some reads."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array

PROOFS = "optimal", "paired", "weak", "unproven"  # in the order of their numbers in PLACED
OPTIMAL, PAIRED, WEAK, UNPROVEN = range(len(PROOFS))
# This is the layout of Placed in kernels/mapping/records.h, which explains its fields.
PLACED = np.dtype(
    [
        *((name, "i4") for name in ("record", "start", "stop")),
        *((name, "i2") for name in ("score", "rival", "bound", "first", "last", "runs", "edits")),
        *((name, "u1") for name in ("reverse", "quality", "proof", "proper")),
    ],
    align=True,
)


@dataclass(frozen=True)
class Mapped:
    """Holds a PLACED for each read. If SAM was asked for, `lines` has its text in some parts, and
    `line_lengths` the bytes for each read. `renamed` marks the reads whose names SAM forbids."""

    placed: Array
    lines: list[Array]
    line_lengths: Array
    renamed: Array
