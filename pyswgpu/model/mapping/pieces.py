"""What mapping finds for some long reads."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group
from pyswgpu.model.mapping.placed import OPTIMAL, PLACED, PLACED_PIECE, REGIONAL, UNPROVEN, Mapped
from pyswgpu.model.tables import HitTable

_WIDELY_PLACED = np.dtype([(name, "i4") for name in PLACED.names or ()])


@dataclass(frozen=True)
class PieceTable(Table):
    """Lists pieces by read, and each read's best first. Each has the score of its best `rival`, and
    may be proven to be `optimal`. So many letters are `inserted` and `deleted` in its long gaps."""

    hits: HitTable
    rival: Array
    optimal: Array
    inserted: Array
    deleted: Array


@dataclass(frozen=True)
class MappedPieces:
    """Holds some reads' `pieces`. The other fields are as for short reads, in `Mapped`."""

    pieces: PieceTable
    lines: list[Array]
    line_lengths: Array
    renamed: Array

    def by_read(self) -> Mapped:
        """Returns the same in the form that short reads have."""
        is_primary = begins_group(self.pieces.hits.query)
        primary, others = self.pieces[is_primary], self.pieces.hits[~is_primary]
        placed, hits = np.zeros(len(self.renamed), _WIDELY_PLACED), primary.hits
        placed["record"], placed["proof"] = -1, UNPROVEN
        for name, values in (
            *(
                ("record", hits.target),
                ("start", hits.traced.target_start),
                ("stop", hits.traced.target_end),
            ),
            *(("score", hits.score), ("rival", primary.rival), ("edits", hits.traced.edits)),
            *(("reverse", hits.reverse), ("quality", hits.quality)),
            ("proof", np.where(primary.optimal, OPTIMAL, REGIONAL)),
        ):
            placed[name][hits.query] = values
        paths = others.traced
        columns = (
            *(others.query, others.target, paths.target_start, paths.target_end, others.reverse),
            *(paths.query_start, paths.query_end, others.score, others.quality),
        )
        further = np.zeros(len(others), PLACED_PIECE)
        for name, values in zip(PLACED_PIECE.names or (), columns, strict=True):
            further[name] = values
        return Mapped(placed, self.lines, self.line_lengths, self.renamed, further)
