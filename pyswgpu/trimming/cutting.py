"""Cuts the adapters off, writes the reads, and keeps count."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, starts_of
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

    def cut(self, reads: Sequences, cuts: Cuts) -> list[bytes]:
        """The text of the reads that stay."""
        rows, rest = self._kept(reads, cuts)
        return list(text.lines(_fields(reads, rows, rest), len(rows)))

    def cut_apart(self, files: Array, reads: Sequences, cuts: Cuts) -> dict[int, bytes]:
        """The same text for each file that gets any. `files` has the number of each adapter's
        file, and last that of the file for reads without one."""
        rows, rest = self._kept(reads, cuts)
        own = files[np.where(cuts.found, cuts.adapter, -1)[rows]]
        order = np.argsort(own, kind="stable")
        fields = _fields(reads, rows[order], rest[order])
        whole = b"".join(text.lines(fields, len(rows)))
        sizes = sum(each.lengths if isinstance(each, Ragged) else len(each) for each in fields)
        numbers, firsts = np.unique(own[order], return_index=True)
        borders = pairwise([*starts_of(np.asarray(sizes))[firsts].tolist(), len(whole)])
        return {n: whole[a:b] for n, (a, b) in zip(numbers.tolist(), borders, strict=True)}

    def _kept(self, reads: Sequences, cuts: Cuts) -> tuple[Array, Ragged]:
        """The rows of the reads that stay, and what is left of their letters."""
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
        return np.flatnonzero(kept), rest[kept]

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


def _fields(reads: Sequences, rows: Array, letters: Ragged) -> list[bytes | Ragged]:
    """These reads as FASTQ if they have qualities, else as FASTA."""
    # A description follows its id in the same array, after the header's own blank.
    title_ends = reads.descriptions.starts + reads.descriptions.lengths
    titles = reads.ids.part(0, title_ends - reads.ids.starts)[rows]
    if reads.qualities is None:
        return [b">", titles, b"\n", letters, b"\n"]
    return [b"@", titles, b"\n", letters, b"\n+\n", replace(letters, data=reads.qualities), b"\n"]
