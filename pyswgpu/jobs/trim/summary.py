"""Counts what a run has trimmed and discarded, for its closing lines."""

from collections.abc import Iterator

import numpy as np

from pyswgpu.jobs.trim.adapters import Adapter
from pyswgpu.jobs.trim.cutting import Trimmed


class Summary:
    def __init__(self, adapters: list[Adapter]) -> None:
        self._adapters = adapters
        self._trimmed, self._complete, self._bases = np.zeros((3, len(adapters)), np.int64)
        self.reads = self._too_short = self._written = 0

    def add(self, batch: Trimmed) -> None:
        cuts = batch.cuts[batch.cuts.found]
        np.add.at(self._trimmed, cuts.adapter, 1)
        np.add.at(self._complete, cuts.adapter, cuts.complete)
        np.add.at(self._bases, cuts.adapter, cuts.front + cuts.back)
        self.reads += len(batch.reads)
        self._too_short += int(batch.too_short.sum())
        self._written += len(batch.kept)

    def lines(self) -> Iterator[str]:
        """Yields a line for each adapter, and then one of totals."""
        for adapter, reads, complete, bases in zip(
            self._adapters, self._trimmed, self._complete, self._bases, strict=True
        ):
            if adapter.linked:
                kind, shares = "linked", f"{complete:,} at both ends, {reads - complete:,} at one"
            else:
                kind = "5'" if adapter.parts[0].five_prime else "3'"
                shares = f"{complete:,} whole, {reads - complete:,} partial"
            yield (
                f"{adapter.name} ({kind}): {reads:,} reads trimmed ({shares}), "
                f"{bases:,} bases removed"
            )
        untrimmed = self.reads - self._too_short - self._written
        yield (
            f"{self.reads:,} reads: {self._trimmed.sum():,} trimmed, {self._written:,} written; "
            f"discarded {self._too_short:,} too short and {untrimmed:,} untrimmed"
        )
