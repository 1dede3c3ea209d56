"""What mapping finds for some reads."""

from dataclasses import dataclass, field

import numpy as np

from pyswgpu.base.arrays import Array

# These are in the order of their numbers in PLACED. Only a long read can have the last.
PROOFS = "optimal", "paired", "weak", "unproven", "regional"
OPTIMAL, PAIRED, WEAK, UNPROVEN, REGIONAL = range(len(PROOFS))
# This is the layout of Placed in kernels/mapping/records.h, which explains its fields.
PLACED = np.dtype(
    [
        *((name, "i4") for name in ("record", "start", "stop")),
        *((name, "i2") for name in ("score", "rival", "bound", "first", "last", "runs", "edits")),
        *((name, "u1") for name in ("reverse", "quality", "proof", "proper")),
    ],
    align=True,
)
# A supplementary record, as `MappedReads` shows it.
PLACED_PIECE = np.dtype(
    [
        ("read", "i8"),
        *((name, "i4") for name in ("target_index", "start", "end")),
        ("reverse", "?"),
        *((name, "i4") for name in ("query_start", "query_end", "score", "mapq")),
    ]
)


@dataclass(frozen=True)
class Mapped:
    """Holds a PLACED for each read. If SAM was asked for, `lines` has its text in some parts, and
    `line_lengths` the bytes for each read. `renamed` marks the reads whose names SAM forbids.
    `supplementary` has a PLACED_PIECE for each further piece, in the order of the reads."""

    placed: Array
    lines: list[Array]
    line_lengths: Array
    renamed: Array
    supplementary: Array = field(default_factory=lambda: np.zeros(0, PLACED_PIECE))

    @classmethod
    def concatenate(cls, parts: list["Mapped"]) -> "Mapped":
        """Joins those of consecutive reads, each of which numbers its own from 0."""
        pieces, first = [np.zeros(0, PLACED_PIECE)], 0
        for part in parts:
            pieces.append(part.supplementary.copy())
            pieces[-1]["read"] += first
            first += len(part.placed)
        return cls(
            np.concatenate([np.zeros(0, PLACED), *(part.placed for part in parts)]),
            [text for part in parts for text in part.lines],
            np.concatenate([np.arange(0), *(part.line_lengths for part in parts)]),
            np.concatenate([np.zeros(0, bool), *(part.renamed for part in parts)]),
            np.concatenate(pieces),
        )
