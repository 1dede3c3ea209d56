"""Counts how a run's reads were placed, for its closing line."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.mapping.pieces import PieceTable
from pyswgpu.model.mapping.placed import PROOFS, REGIONAL
from pyswgpu.model.sequences import Sequences


class Summary:
    """Counts short reads."""

    def __init__(self) -> None:
        self.reads = self._mapped = self._proper = 0
        self._proofs = np.zeros(len(PROOFS[:REGIONAL]), np.int64)

    def add(self, placed: Array) -> None:
        self.reads += len(placed)
        self._mapped += int(np.count_nonzero(placed["record"] >= 0))
        self._proper += int(np.count_nonzero(placed["proper"]))
        self._proofs += np.bincount(placed["proof"], minlength=len(self._proofs))

    def line(self, are_pairs: bool, floor: float) -> str:
        """Returns the shares of all the reads, of which those after the semicolon add up to 1."""
        reads = _counted(self.reads, "read")
        if not self.reads:
            return reads
        placed = [(self._mapped, "mapped"), *[(self._proper, "in proper pairs")] * are_pairs]
        weak = f"weak (below the floor of {floor:.0%})"
        meanings = "proven optimal", "moved to their mates", weak, "unproven"
        proofs = list(zip(self._proofs.tolist(), meanings, strict=True))
        del proofs[1 : 1 if are_pairs else 2]
        shares = (
            ", ".join(f"{_share(count, self.reads)} {what}" for count, what in part)
            for part in (placed, proofs)
        )
        return f"{reads}: {'; '.join(shares)}"


class LongSummary:
    """Counts long reads and their pieces. The letters of long gaps do not count as aligned."""

    def __init__(self) -> None:
        self.reads = self._letters = self._mapped = self._pieces = self._optimal = 0
        self._aligned = self._columns = self._identical = 0

    def add(self, reads: Sequences, pieces: PieceTable) -> None:
        paths = pieces.hits.traced
        self.reads += len(reads)
        self._letters += reads.letters.total
        self._mapped += len(np.unique(pieces.hits.query))
        self._pieces += len(pieces)
        self._optimal += int(pieces.optimal.sum())
        self._aligned += int((paths.query_span - pieces.inserted).sum())
        self._columns += int((paths.length - pieces.inserted - pieces.deleted).sum())
        self._identical += int(paths.matches.sum())

    def line(self, noun: str) -> str:
        reads = f"{_counted(self.reads, noun)} of {_counted(self._letters, 'letter')}"
        if not self._pieces:
            return f"{reads}: none mapped"
        return (
            f"{reads}: {_share(self._mapped, self.reads)} mapped; "
            f"{_share(self._aligned, self._letters)} of the letters aligned, at "
            f"{_share(self._identical, self._columns)} identity; "
            f"{_counted(self._pieces, 'piece')}, "
            f"{_share(self._optimal, self._pieces)} proven optimal"
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _share(count: int, total: int) -> str:
    """Never rounds a few away, to 0% or to 100%."""
    if count in (0, total):
        return f"{count / total:.0%}"
    return f"{min(max(count / total, 0.0001), 0.9999):.2%}"
