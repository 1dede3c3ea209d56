"""Counts how a run's reads were placed, for its closing line."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.mapping.placed import PROOFS


class Summary:
    def __init__(self) -> None:
        self.reads = self._mapped = self._proper = 0
        self._proofs = np.zeros(len(PROOFS), np.int64)

    def add(self, placed: Array) -> None:
        self.reads += len(placed)
        self._mapped += int(np.count_nonzero(placed["record"] >= 0))
        self._proper += int(np.count_nonzero(placed["proper"]))
        self._proofs += np.bincount(placed["proof"], minlength=len(PROOFS))

    def line(self, are_pairs: bool, floor: float) -> str:
        """Returns the shares of all the reads, of which those after the semicolon add up to 1."""
        reads = f"{self.reads:,} {'read' if self.reads == 1 else 'reads'}"
        if not self.reads:
            return reads
        placed = [(self._mapped, "mapped"), *[(self._proper, "in proper pairs")] * are_pairs]
        weak = f"weak (below the floor of {floor:.0%})"
        meanings = "proven optimal", "moved to their mates", weak, "unproven"
        proofs = list(zip(self._proofs.tolist(), meanings, strict=True))
        del proofs[1 : 1 if are_pairs else 2]
        shares = (
            ", ".join(f"{self._share(count)} {what}" for count, what in part)
            for part in (placed, proofs)
        )
        return f"{reads}: {'; '.join(shares)}"

    def _share(self, count: int) -> str:
        """Never rounds a few reads away, to 0% or to 100%."""
        if count in (0, self.reads):
            return f"{count / self.reads:.0%}"
        return f"{min(max(count / self.reads, 0.0001), 0.9999):.2%}"
