"""pyPaSWAS's output formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, translate
from pyswgpu.formats import aligned, joining, sam, sam_names, sam_pieces, text
from pyswgpu.model import cigars
from pyswgpu.model.cigars import DELETION, IDENTICAL, INSERTION, MISMATCH
from pyswgpu.model.tables import HitTable
from pyswgpu.pypaswas.hits import columns
from pyswgpu.pypaswas.records import Records
from pyswgpu.pypaswas.schemes import Scheme

_MARKERS = bytes.maketrans(bytes([IDENTICAL, MISMATCH, DELETION, INSERTION]), b"|.  ")


class Writer(ABC):
    def __init__(self, records: Records, scheme: Scheme) -> None:
        self._records, self._scheme = records, scheme

    def header(self) -> Iterable[bytes]:
        return []

    @abstractmethod
    def rows(self, queries: slice, found: HitTable) -> Iterable[bytes]:
        """`found` holds all the hits of these queries."""


class Txt(Writer):
    def rows(self, queries: slice, found: HitTable) -> Iterable[bytes]:
        query, target = self._records.queries, self._records.searched
        lengths = query.lengths[found.query], target.lengths[found.target]
        score, operations = found.score / self._scheme.units, cigars.operations(found.traced.runs)
        paths = found.traced
        places = paths.query_start, paths.query_end - 1, paths.target_start, paths.target_end - 1
        kinds = (IDENTICAL,), (MISMATCH,), (DELETION, INSERTION), ()
        facts: list[text.Field] = [
            query.ids[found.query],
            target.ids[found.target],
            *map(text.integers, places),
            _floats(score),
            *(text.integers(columns(found, *kind)) for kind in kinds),
            _floats(score / operations.lengths),
            *map(text.integers, lengths),
            *(_floats(score / length) for length in lengths),
        ]
        query_row = query.letters[found.query].part(paths.query_start, paths.query_end)
        target_row = target.letters[found.target].part(paths.target_start, paths.target_end)
        fields = [
            *(part for fact in facts for part in (fact, b", ")),
            *(b"None\n", aligned.gapped(query_row, paths.runs, DELETION)),
            *(b"\n", replace(operations, data=translate(operations.data, _MARKERS))),
            *(b"\n", aligned.gapped(target_row, paths.runs, INSERTION), b"\n"),
        ]
        return joining.lines(fields, len(found))


class Fasta(Writer):
    def rows(self, queries: slice, found: HitTable) -> Iterable[bytes]:
        ids, letters = self._records.queries.ids, self._records.queries.letters
        return joining.lines(
            [b">", ids[found.query], b"\n", letters[found.query], b"\n"], len(found)
        )


class TrimmedFasta(Writer):
    def rows(self, queries: slice, found: HitTable) -> Iterable[bytes]:
        records, read = self._records, self._records.queries.letters[found.query]
        paths = found.traced
        fields: list[text.Field] = [
            *(b">", records.queries.ids[found.query]),
            *(b" ", records.targets.ids[records.original(found.target)], b"\n"),
            *(read.part(0, paths.query_start), read.part(paths.query_end, read.lengths), b"\n"),
        ]
        return joining.lines(fields, len(found))


class Sam(Writer):
    def __init__(self, records: Records, scheme: Scheme) -> None:
        super().__init__(records, scheme)
        self._references = sam_names.reference_names(records.targets)
        self._reads = sam_names.ReadNames().of(records.queries)

    def header(self) -> Iterator[bytes]:
        return sam.header(
            b"SO:unknown", self._references, self._records.targets.lengths, b"pypaswas"
        )

    def rows(self, queries: slice, found: HitTable) -> Iterable[bytes]:
        unmapped = np.setdiff1d(np.arange(queries.start, queries.stop), found.query)
        without_hit = [
            *(self._reads[unmapped], b"\t%d\t*\t0\t0\t*\t*\t0\t0\t" % sam.UNMAPPED),
            *(*self._letters_and_qualities(unmapped, np.zeros(len(unmapped), bool)), b"\n"),
        ]
        chunks = (
            *joining.lines(self._mapped(found), len(found)),
            *joining.lines(without_hit, len(unmapped)),
        )
        lines = np.array(b"".join(chunks).splitlines(keepends=True), object)
        ranks = self._records.query_ranks[np.append(found.query, unmapped)]
        return [b"".join(lines[np.argsort(ranks, kind="stable")])]

    def _mapped(self, found: HitTable) -> list[text.Field]:
        records, reverse = self._records, self._records.is_reverse(found.target)
        query_length = records.queries.lengths[found.query]
        target_length = records.searched.lengths[found.target]
        best_first = np.lexsort((reverse, -found.score, found.query))
        flags = sam.REVERSE * reverse + sam.SECONDARY
        flags[best_first[begins_group(found.query[best_first])]] -= sam.SECONDARY
        start = np.where(
            reverse, target_length - found.traced.target_end, found.traced.target_start
        )
        clips = np.array([found.traced.query_start, query_length - found.traced.query_end])
        ends = np.where(reverse, clips[::-1], clips)
        before, after = (sam_pieces.operation(lengths, b"S") for lengths in ends)
        cigar = text.Cigars(aligned.on_strand(found.traced.runs, reverse, None))
        score = found.score / self._scheme.units
        return [
            *(self._reads[found.query], b"\t", text.integers(flags)),
            *(b"\t", self._references[records.original(found.target)]),
            *(b"\t", text.integers(start + 1), b"\t255\t", before, cigar, after, b"\t*\t0\t0\t"),
            *self._letters_and_qualities(found.query, reverse),
            *(b"\tAS:i:", text.integers(found.score // self._scheme.units)),
            *(b"\tRS:f:", _floats(score / np.minimum(query_length, target_length))),
            *(b"\tBS:f:", _floats(score / columns(found))),
            *(b"\tQC:f:", _floats(found.traced.query_span / query_length)),
            *(b"\tQI:f:", _floats(columns(found, IDENTICAL) / found.traced.query_span)),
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

    def _edits(self, found: HitTable) -> Array:
        """In SAM an ambiguous base differs even from itself."""
        paths, operations = found.traced, cigars.operations(found.traced.runs)
        differs = operations.data != IDENTICAL
        if self._scheme.scoring.name == "DNA-RNA":
            letters = self._records.queries.letters[found.query]
            row = aligned.gapped(
                letters.part(paths.query_start, paths.query_end), paths.runs, DELETION
            )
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
