"""Cuts the adapters off, writes the reads, and keeps count."""

import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.formats import text
from pyswgpu.model.sequences import Sequences
from pyswgpu.trimming.adapters import Adapter
from pyswgpu.trimming.finding import Cuts


class Cutter:
    """Any thread may cut."""

    def __init__(self, adapters: list[Adapter], min_length: int, discard_untrimmed: bool) -> None:
        self._adapters = adapters
        self._min_length, self._discard_untrimmed = min_length, discard_untrimmed
        self._trimmed, self._complete, self._bases = np.zeros((3, len(adapters)), np.int64)
        self._reads = self._too_short = self._written = 0
        self._counting = threading.Lock()

    def cut(self, reads: Sequences, cuts: Cuts) -> Iterator[bytes]:
        """The text of the reads that stay: FASTQ if they have qualities, else FASTA."""
        trimmed = cuts.found
        rest = reads.letters.part(cuts.front, reads.lengths - cuts.back)
        too_short = rest.lengths < self._min_length
        kept = ~too_short & (trimmed | (not self._discard_untrimmed))

        adapter = cuts.adapter[trimmed]
        with self._counting:
            np.add.at(self._trimmed, adapter, 1)
            np.add.at(self._complete, adapter, cuts.complete[trimmed])
            np.add.at(self._bases, adapter, (reads.lengths - rest.lengths)[trimmed])
            self._reads += len(reads)
            self._too_short += int(too_short.sum())
            self._written += int(kept.sum())

        # A description follows its id in the same array, after the header's own blank.
        title_ends = reads.descriptions.starts + reads.descriptions.lengths
        titles, rest = reads.ids.part(0, title_ends - reads.ids.starts)[kept], rest[kept]
        if reads.qualities is None:
            return text.lines([b">", titles, b"\n", rest, b"\n"], len(rest))
        qualities = replace(rest, data=reads.qualities)
        return text.lines([b"@", titles, b"\n", rest, b"\n+\n", qualities, b"\n"], len(rest))

    def summary(self) -> Iterator[str]:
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
        untrimmed = self._reads - self._too_short - self._written
        yield (
            f"{self._reads:,} reads: {self._trimmed.sum():,} trimmed, {self._written:,} written; "
            f"discarded {self._too_short:,} too short and {untrimmed:,} untrimmed"
        )
