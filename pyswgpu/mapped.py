"""What `Aligner.map` returns."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.formats import extensions, mapped_output
from pyswgpu.jobs.map.job import MappedBatch
from pyswgpu.jobs.map.long_job import LongBatch
from pyswgpu.model.mapping.placed import PROOFS, Mapped


@dataclass(frozen=True)
class MappedRead:
    """One read's alignment. `start` and `end` count from 0 in the target, and the end is excluded.
    `target`, `start`, `end`, `cigar` and `edits` are None for an unmapped read. `sam` is its
    line, followed by those of any supplementary records, without the last newline."""

    name: str
    target: str | None
    start: int | None
    end: int | None
    reverse: bool
    cigar: str | None
    score: int
    rival_score: int
    edits: int | None
    mapq: int
    proof: str
    proper: bool
    sam: str


class MappedReads(Sequence[MappedRead]):
    """Every read in its order, mapped or not. Mates are rows 2i and 2i + 1.

    The properties are NumPy columns. A slice, a Boolean mask or an array of rows gives another
    `MappedReads`. `inputs` are the files that `write` must not overwrite.
    """

    def __init__(
        self, header: bytes, placed: Array, lines: Ragged, pieces: Ragged, inputs: list[str]
    ) -> None:
        self._header, self._placed, self._lines, self._inputs = header, placed, lines, inputs
        self._pieces = pieces

    def __len__(self) -> int:
        return len(self._placed)

    def __repr__(self) -> str:
        return f"<MappedReads: {len(self):,}, of which {np.count_nonzero(self.mapped):,} mapped>"

    @overload
    def __getitem__(self, rows: int) -> MappedRead: ...

    @overload
    def __getitem__(self, rows: slice | Array) -> "MappedReads": ...

    def __getitem__(self, rows: int | slice | Array) -> "MappedRead | MappedReads":
        if isinstance(rows, int | np.integer):
            return _read(self._placed[rows], self._lines.text(int(rows)).removesuffix("\n"))
        columns = self._placed[rows], self._lines[rows], self._pieces[rows]
        return MappedReads(self._header, *columns, self._inputs)

    @property
    def header(self) -> str:
        """SAM's header."""
        return self._header.decode(errors="surrogateescape")

    @property
    def mapped(self) -> Array:
        return np.asarray(self.target_index >= 0)

    @property
    def target_index(self) -> Array:
        """The number of each read's target, from 0, or -1 if it is unmapped."""
        return self._placed["record"]

    @property
    def start(self) -> Array:
        return self._placed["start"]

    @property
    def end(self) -> Array:
        return self._placed["stop"]

    @property
    def reverse(self) -> Array:
        return self._placed["reverse"].astype(bool)

    @property
    def score(self) -> Array:
        return self._placed["score"].astype(np.int64)

    @property
    def rival_score(self) -> Array:
        """The best score found for each read at another place, or 0."""
        return self._placed["rival"].astype(np.int64)

    @property
    def edits(self) -> Array:
        return self._placed["edits"].astype(np.int64)

    @property
    def mapq(self) -> Array:
        return self._placed["quality"].astype(np.int64)

    @property
    def proof(self) -> Array:
        """For each read one of "optimal", "paired", "weak", "unproven" and "regional"."""
        return np.asarray(np.array(PROOFS)[self._placed["proof"]])

    @property
    def proper(self) -> Array:
        return self._placed["proper"].astype(bool)

    @property
    def supplementary(self) -> Array:
        """The further pieces of the reads that break, as a structured array. `read` is a row here,
        and `query_start` and `query_end` count from 0 in the read as given."""
        counts = self._pieces.lengths
        table = self._pieces.data[np.repeat(self._pieces.starts, counts) + ranks_within(counts)]
        table["read"] = np.repeat(np.arange(len(self)), counts)
        return np.asarray(table)

    def write(self, path: str | os.PathLike[str], *, sort: bool = False) -> None:
        """Write these reads as SAM or BAM, by the file's name, as the command line would."""
        if not os.fspath(path).lower().endswith(".bam"):
            extensions.require(
                os.fspath(path), ("sam",), "mapped reads are written as .sam or .bam"
            )
        with mapped_output.opened(os.fspath(path), self._inputs, sort) as output:
            output.start()
            output.write([self._header])
            output.write(self._text())
            output.finish()

    def _text(self) -> Iterator[bytes]:
        for rows in cut_by_cost((self._lines.lengths, LIMITS.spelled_bytes)):
            yield self._lines[rows].flat().tobytes()


def _read(placed: np.void, line: str) -> MappedRead:
    name, _, target, _, _, cigar, _ = line.split("\t", 6)
    read = MappedRead(
        name=name,
        target=target,
        start=int(placed["start"]),
        end=int(placed["stop"]),
        reverse=bool(placed["reverse"]),
        cigar=cigar,
        score=int(placed["score"]),
        rival_score=int(placed["rival"]),
        edits=int(placed["edits"]),
        mapq=int(placed["quality"]),
        proof=PROOFS[placed["proof"]],
        proper=bool(placed["proper"]),
        sam=line,
    )
    if placed["record"] < 0:
        return replace(read, target=None, start=None, end=None, cigar=None, edits=None)
    return read


def of_batch(header: bytes, inputs: list[str], batch: MappedBatch | LongBatch) -> MappedReads:
    found = batch[1] if isinstance(batch[1], Mapped) else batch[1].by_read()
    text = np.concatenate([np.zeros(0, np.uint8), *found.lines])
    counts = np.bincount(found.supplementary["read"], minlength=len(found.placed))
    lines, pieces = (
        Ragged.packed(text, found.line_lengths),
        Ragged.packed(found.supplementary, counts),
    )
    return MappedReads(header, found.placed, lines, pieces, inputs)


def joined(parts: list[MappedReads]) -> MappedReads:
    placed = np.concatenate([part._placed for part in parts])
    lines = Ragged.concatenate([part._lines for part in parts])
    pieces = Ragged.concatenate([part._pieces for part in parts])
    return MappedReads(parts[0]._header, placed, lines, pieces, parts[0]._inputs)
