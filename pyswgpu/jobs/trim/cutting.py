"""Cuts the adapters off a batch of reads, and spells what is left."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, starts_of
from pyswgpu.formats import text
from pyswgpu.jobs.trim.finding import Cuts
from pyswgpu.model.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Trimmed:
    """Holds some reads as they came, with their `cuts` and the rules for discarding them."""

    reads: Sequences
    cuts: Cuts
    min_length: int
    discard_untrimmed: bool

    @cached_property
    def rest(self) -> Ragged:
        """What is left of each read's letters."""
        return self.reads.letters.part(self.cuts.front, self.reads.lengths - self.cuts.back)

    @cached_property
    def too_short(self) -> Array:
        return self.rest.lengths < self.min_length

    @cached_property
    def kept(self) -> Array:
        """The rows of the reads that stay."""
        return np.flatnonzero(~self.too_short & (self.cuts.found | (not self.discard_untrimmed)))

    def text(self, rows: Array, with_qualities: bool) -> list[bytes]:
        """Returns these reads as FASTQ, or as FASTA if they lack or are to lose their qualities."""
        return list(text.lines(self._fields(rows, with_qualities), len(rows)))

    def text_apart(self, files: Array, with_qualities: bool) -> dict[int, bytes]:
        """Returns the text of the reads that stay, for each file that gets any. `files` has the
        number of each adapter's file, and last that of the file for reads without one."""
        own = files[np.where(self.cuts.found, self.cuts.adapter, -1)[self.kept]]
        order = np.argsort(own, kind="stable")
        fields = self._fields(self.kept[order], with_qualities)
        whole = b"".join(text.lines(fields, len(order)))
        sizes = sum(each.lengths if isinstance(each, Ragged) else len(each) for each in fields)
        numbers, firsts = np.unique(own[order], return_index=True)
        borders = pairwise([*starts_of(np.asarray(sizes))[firsts].tolist(), len(whole)])
        return {n: whole[a:b] for n, (a, b) in zip(numbers.tolist(), borders, strict=True)}

    def _fields(self, rows: Array, with_qualities: bool) -> list[bytes | Ragged]:
        reads, titles, letters = self.reads, self.reads.titles[rows], self.rest[rows]
        if reads.qualities is None or not with_qualities:
            return [b">", titles, b"\n", letters, b"\n"]
        qualities = replace(letters, data=reads.qualities)
        return [b"@", titles, b"\n", letters, b"\n+\n", qualities, b"\n"]
