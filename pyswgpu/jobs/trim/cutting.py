"""Cuts the poor ends and the adapters off a batch of reads, and spells what is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, starts_of
from pyswgpu.formats import joining
from pyswgpu.jobs.trim.finding import Cuts
from pyswgpu.jobs.trim.neighbours import FIRST, SECOND
from pyswgpu.model.sequences import Sequences


@dataclass(frozen=True)
class Rules:
    """Which reads stay. If they are written `by_adapter`, a pair goes where its first read does."""

    min_length: int
    discard_untrimmed: bool
    by_adapter: bool

    @property
    def separate_reads(self) -> bool:
        """Whether two neighbours may fare differently, unless they are known to be mates."""
        return self.min_length > 0 or self.discard_untrimmed or self.by_adapter


@dataclass(frozen=True)
class Marks(Table):
    """What is known of each read before adapters are sought: its `mate` number, as in
    neighbours.py, and the part from `start` to `stop` that is of good quality."""

    mate: Array
    start: Array
    stop: Array


@dataclass(frozen=True, eq=False)
class Trimmed:
    """Holds some reads as they came, with the `cuts` in their good parts. Which of them stay is
    known only if no pair is divided."""

    reads: Sequences
    marks: Marks
    cuts: Cuts
    rules: Rules

    @classmethod
    def concatenate(cls, parts: Sequence["Trimmed"], reads: Sequences | None = None) -> "Trimmed":
        """Joins consecutive batches. A caller that has their `reads` in one piece saves a copy."""
        if reads is None:
            reads = Sequences.concatenate([part.reads.compacted() for part in parts])
        marks = Marks.concatenate([part.marks for part in parts])
        return cls(reads, marks, Cuts.concatenate([part.cuts for part in parts]), parts[0].rules)

    def __getitem__(self, rows: slice) -> "Trimmed":
        return Trimmed(self.reads[rows], self.marks[rows], self.cuts[rows], self.rules)

    @cached_property
    def start(self) -> Array:
        """Where the part that is left begins in each read."""
        return np.asarray(self.marks.start + self.cuts.front)

    @cached_property
    def rest(self) -> Ragged:
        """What is left of each read's letters."""
        return self.reads.letters.part(self.start, self.marks.stop - self.cuts.back)

    @cached_property
    def too_short(self) -> Array:
        """Whether each read, or its mate, ends up too short."""
        return self._in_either(self.rest.lengths < self.rules.min_length)

    @cached_property
    def kept(self) -> Array:
        """The rows of the reads that stay."""
        if not self.rules.discard_untrimmed:
            return np.flatnonzero(~self.too_short)
        untrimmed = self._owners < 0 if self.rules.by_adapter else self._in_either(~self.cuts.found)
        return np.flatnonzero(~(self.too_short | untrimmed))

    def text(self, rows: Array, with_qualities: bool) -> list[bytes]:
        """Returns these reads as FASTQ, or as FASTA if they lack or are to lose their qualities."""
        return list(joining.lines(self._fields(rows, with_qualities), len(rows)))

    def sides(self, rows: Array, count: int) -> list[Array]:
        """Divides these rows among one output, or among two: the first reads and their mates."""
        is_second = self.marks.mate[rows] == SECOND
        return [rows] if count == 1 else [rows[~is_second], rows[is_second]]

    def text_apart(self, rows: Array, files: Array, with_qualities: bool) -> dict[int, bytes]:
        """Returns the text of these reads, for each file that gets any. `files` has the number of
        each adapter's file, and last that of the file for reads without one."""
        own = files[self._owners[rows]]
        order = np.argsort(own, kind="stable")
        fields = self._fields(rows[order], with_qualities)
        whole = b"".join(joining.lines(fields, len(order)))
        sizes = sum(each.lengths if isinstance(each, Ragged) else len(each) for each in fields)
        numbers, firsts = np.unique(own[order], return_index=True)
        borders = pairwise([*starts_of(np.asarray(sizes))[firsts].tolist(), len(whole)])
        return {n: whole[a:b] for n, (a, b) in zip(numbers.tolist(), borders, strict=True)}

    @cached_property
    def _firsts(self) -> Array:
        """The row of each pair's first read. Its mate has the next."""
        return np.flatnonzero(self.marks.mate == FIRST)

    @cached_property
    def _owners(self) -> Array:
        """Each read's adapter, or -1 for none. Both reads of a pair have the first one's."""
        owners = np.where(self.cuts.found, self.cuts.adapter, -1)
        owners[self._firsts + 1] = owners[self._firsts]
        return owners

    def _in_either(self, flags: Array) -> Array:
        """Sets the flag of each read whose mate has it, and returns the flags."""
        firsts, seconds = self._firsts, self._firsts + 1
        flags[firsts] = flags[seconds] = flags[firsts] | flags[seconds]
        return flags

    def _fields(self, rows: Array, with_qualities: bool) -> list[bytes | Ragged]:
        reads, titles, letters = self.reads, self.reads.titles[rows], self.rest[rows]
        if reads.qualities is None or not with_qualities:
            return [b">", titles, b"\n", letters, b"\n"]
        qualities = replace(letters, data=reads.qualities)
        return [b"@", titles, b"\n", letters, b"\n+\n", qualities, b"\n"]
