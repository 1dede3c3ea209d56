"""pyPaSWAS's output formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.arrays import Array, Ragged, begins_group, translate
from pyswgpu.cigars import DELETION, IDENTICAL, INSERTION, MISMATCH
from pyswgpu.formats import aligned, sam_names, text
from pyswgpu.pypaswas.hits import Found
from pyswgpu.pypaswas.records import Records
from pyswgpu.pypaswas.schemes import Scheme

_UNMAPPED, _REVERSE, _SECONDARY = 4, 16, 256
_MARKERS = bytes.maketrans(bytes([IDENTICAL, MISMATCH, DELETION, INSERTION]), b"|.  ")


class Writer(ABC):
    def __init__(self, records: Records, scheme: Scheme) -> None:
        self._records, self._scheme = records, scheme

    def header(self) -> Iterable[bytes]:
        return []

    @abstractmethod
    def rows(self, queries: slice, found: Found) -> Iterable[bytes]:
        """`found` holds all the hits of these queries."""


class Txt(Writer):
    def rows(self, queries: slice, found: Found) -> Iterable[bytes]:
        query, target = self._records.queries, self._records.searched
        lengths = query.lengths[found.query], target.lengths[found.target]
        score, operations = found.score / self._scheme.units, found.operations()
        places = found.query_start, found.query_end - 1, found.target_start, found.target_end - 1
        kinds = (IDENTICAL,), (MISMATCH,), (DELETION, INSERTION), ()
        facts: list[text.Field] = [
            query.ids[found.query],
            target.ids[found.target],
            *map(text.integers, places),
            _floats(score),
            *(text.integers(found.columns(*kind)) for kind in kinds),
            _floats(score / operations.lengths),
            *map(text.integers, lengths),
            *(_floats(score / length) for length in lengths),
        ]
        query_row = query.letters[found.query].part(found.query_start, found.query_end)
        target_row = target.letters[found.target].part(found.target_start, found.target_end)
        fields = [
            *(part for fact in facts for part in (fact, b", ")),
            *(b"None\n", _gapped(query_row, operations, DELETION)),
            *(b"\n", replace(operations, data=translate(operations.data, _MARKERS))),
            *(b"\n", _gapped(target_row, operations, INSERTION), b"\n"),
        ]
        return text.lines(fields, len(found))


class Fasta(Writer):
    def rows(self, queries: slice, found: Found) -> Iterable[bytes]:
        ids, letters = self._records.queries.ids, self._records.queries.letters
        return text.lines([b">", ids[found.query], b"\n", letters[found.query], b"\n"], len(found))


class TrimmedFasta(Writer):
    def rows(self, queries: slice, found: Found) -> Iterable[bytes]:
        records, read = self._records, self._records.queries.letters[found.query]
        fields: list[text.Field] = [
            *(b">", records.queries.ids[found.query]),
            *(b" ", records.targets.ids[records.original(found.target)], b"\n"),
            *(read.part(0, found.query_start), read.part(found.query_end, read.lengths), b"\n"),
        ]
        return text.lines(fields, len(found))


class Sam(Writer):
    def __init__(self, records: Records, scheme: Scheme) -> None:
        super().__init__(records, scheme)
        self._references = sam_names.reference_names(records.targets)
        self._reads = sam_names.ReadNames().of(records.queries)

    def header(self) -> Iterator[bytes]:
        lengths = text.integers(self._records.targets.lengths)
        yield b"@HD\tVN:1.6\tSO:unknown\n"
        yield from text.lines(
            [b"@SQ\tSN:", self._references, b"\tLN:", lengths, b"\n"], len(lengths)
        )
        yield b"@PG\tID:pypaswas\tPN:pypaswas\n"

    def rows(self, queries: slice, found: Found) -> Iterable[bytes]:
        unmapped = np.setdiff1d(np.arange(queries.start, queries.stop), found.query)
        without_hit = [
            *(self._reads[unmapped], b"\t%d\t*\t0\t0\t*\t*\t0\t0\t" % _UNMAPPED),
            *(*self._letters_and_qualities(unmapped, np.zeros(len(unmapped), bool)), b"\n"),
        ]
        chunks = (
            *text.lines(self._mapped(found), len(found)),
            *text.lines(without_hit, len(unmapped)),
        )
        lines = np.array(b"".join(chunks).splitlines(keepends=True), object)
        ranks = self._records.query_ranks[np.append(found.query, unmapped)]
        return [b"".join(lines[np.argsort(ranks, kind="stable")])]

    def _mapped(self, found: Found) -> list[text.Field]:
        records, reverse = self._records, self._records.is_reverse(found.target)
        query_length = records.queries.lengths[found.query]
        target_length = records.searched.lengths[found.target]
        best_first = np.lexsort((reverse, -found.score, found.query))
        flags = _REVERSE * reverse + _SECONDARY
        flags[best_first[begins_group(found.query[best_first])]] -= _SECONDARY
        start = np.where(reverse, target_length - found.target_end, found.target_start)
        clips = np.array([found.query_start, query_length - found.query_end])
        before, after = (
            np.column_stack(
                [text.where(clip > 0, text.integers(clip)), text.choose(clip > 0, [b"", b"S"])]
            )
            for clip in np.where(reverse, clips[::-1], clips)
        )
        cigars = text.cigars(aligned.on_strand(found.runs, reverse, None).compacted())
        score = found.score / self._scheme.units
        return [
            *(self._reads[found.query], b"\t", text.integers(flags)),
            *(b"\t", self._references[records.original(found.target)]),
            *(b"\t", text.integers(start + 1), b"\t255\t", before, cigars, after, b"\t*\t0\t0\t"),
            *self._letters_and_qualities(found.query, reverse),
            *(b"\tAS:i:", text.integers(found.score // self._scheme.units)),
            *(b"\tRS:f:", _floats(score / np.minimum(query_length, target_length))),
            *(b"\tBS:f:", _floats(score / found.columns())),
            *(b"\tQC:f:", _floats(found.span / query_length)),
            *(b"\tQI:f:", _floats(found.columns(IDENTICAL) / found.span)),
            *(b"\tNM:i:", text.integers(self._edits(found)), b"\n"),
        ]

    def _letters_and_qualities(self, query: Array, reverse: Array) -> list[text.Field]:
        letters, qualities = self._records.queries.letters[query], self._records.queries.qualities
        return [
            aligned.on_strand(letters, reverse, self._scheme.other_strand),
            b"\t",
            b"*"
            if qualities is None
            else aligned.on_strand(replace(letters, data=qualities), reverse, None),
        ]

    def _edits(self, found: Found) -> Array:
        """In SAM an ambiguous base differs even from itself."""
        operations = found.operations()
        differs = operations.data != IDENTICAL
        if self._scheme.scoring.name == "DNA-RNA":
            letters = self._records.queries.letters[found.query]
            row = _gapped(letters.part(found.query_start, found.query_end), operations, DELETION)
            differs |= ~np.isin(row.data, list(b"ACGTU"))
        return operations.sums(differs)


WRITERS: dict[str, type[Writer]] = {
    "TXT": Txt,
    "SAM": Sam,
    "FASTA": Fasta,
    "trimmedFasta": TrimmedFasta,
}


def _floats(values: Array) -> Array:
    """As Python prints them."""
    distinct, index = np.unique(values, return_inverse=True)
    return text.choose(index, [repr(value).encode() for value in distinct.tolist()] or [b"0"])


def _gapped(letters: Ragged, operations: Ragged, gap: int) -> Ragged:
    row = np.full(len(operations.data), aligned.GAP, np.uint8)
    row[operations.data != gap] = letters.flat()
    return replace(operations, data=row)
