"""Each query's hits laid on the query: A3M and Stockholm."""

from collections import Counter

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, joining, spelling, text, tsv
from pyswgpu.formats.base import QueryWriter
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

_GAP = ord("-")
_LOWER_CASE = 0x20
_READABLE = bytes.maketrans(b"*O", b"XX")  # the readers take these for something else


class _Stacked(QueryWriter):
    def check(self, scoring: Scoring) -> None:
        if scoring.steps[0] > 1:
            raise OptionError(f"{self.name} cannot lay proteins on a DNA query; use gff3 or tsv")


class A3m(_Stacked):
    name = extension = "a3m"

    def of_query(self, one: Results) -> bytes:
        found = one[one.mapped]
        paths, (letters, _, _) = found.hits.traced, _on_query(found)
        gaps = np.full(one.queries.lengths[0], _GAP, np.uint8)
        zeros = np.zeros(len(found), np.int64)
        before, after = (
            Ragged(gaps, zeros, each.astype(np.int64))
            for each in (paths.query_start, len(gaps) - paths.query_end)
        )
        first, last = _ends(found)
        fields = [
            *(
                b">",
                tsv.COLUMNS["target"](found),
                b" ",
                text.integers(first),
                b"-",
                text.integers(last),
            ),
            *(
                text.choose(found.targets.descriptions[found.hits.target].lengths > 0, [b"", b" "]),
                tsv.COLUMNS["target_description"](found),
            ),
            *(b"\n", before, letters, after, b"\n"),
        ]
        title = b" ".join(filter(None, _names(one)))
        return b"".join(
            [b">%s\n%s\n" % (title, _query(one).tobytes()), *joining.lines(fields, len(found))]
        )


class Stockholm(_Stacked):
    name, extension = "stockholm", "sto"

    def of_query(self, one: Results) -> bytes:
        found, query = one[one.mapped], _query(one)
        if not len(query):  # readers stop at an alignment without columns
            return b""
        letters, places, inserted = _on_query(found)
        # An insertion comes after its place, and the longest there sets the width.
        run_starts = np.maximum.accumulate(np.arange(len(places)) * ~inserted)
        depths = np.arange(len(places)) - run_starts
        widths = np.zeros(len(query), np.int64)
        np.maximum.at(widths, places[inserted], depths[inserted])
        columns = np.arange(len(query)) + np.cumsum(widths) - widths
        table = np.full((len(found) + 2, len(query) + widths.sum()), _GAP, np.uint8)
        table[-1] = ord(".")
        table[0, columns], table[-1, columns] = query, ord("x")
        table[np.repeat(np.arange(len(found)), letters.lengths) + 1, columns[places] + depths] = (
            letters.data
        )

        (name, about), described = _names(one), tsv.COLUMNS["target_description"].values(found)
        ids, (first, last) = found.targets.ids[found.hits.target], _ends(found)
        names = _unique(
            [
                name,
                *(
                    b"%s/%d-%d" % (ids.item(at).tobytes(), first[at], last[at])
                    for at in range(len(found))
                ),
            ]
        )
        abouts = [about, *(described.item(at).tobytes() for at in range(len(found)))]
        width = max(len(b"#=GC RF"), *map(len, names))
        lines = [b"# STOCKHOLM 1.0", b"#=GF ID " + names[0], b""]
        lines += [
            b"#=GS %s DE %s" % (a.ljust(width), b)
            for a, b in zip(names, abouts, strict=True)
            if b.strip()
        ]
        lines += [
            b"",
            *(
                a.ljust(width + 1) + b.tobytes()
                for a, b in zip([*names, b"#=GC RF"], table, strict=True)
            ),
        ]
        return b"\n".join([*lines, b"//\n"])


def _query(one: Results) -> Array:
    return translate(one.queries.letters.item(0), _READABLE)


def _names(one: Results) -> tuple[bytes, bytes]:
    return one.queries.ids.item(0).tobytes(), tsv.description(
        one.queries.descriptions
    ).data.tobytes()


def _ends(found: Results) -> tuple[Array, Array]:
    """On the target, from 1, and falling on its other strand."""
    first, last = found.hits.traced.target_start + 1, found.hits.traced.target_end
    return np.where(found.hits.reverse, last, first), np.where(found.hits.reverse, first, last)


def _on_query(found: Results) -> tuple[Ragged, Array, Array]:
    """The targets' rows, with the query's U or T and with insertions in lower case; and for each
    of their columns, the last query position up to it, and whether it is an insertion."""
    query, target = aligned.query_rows_along_query(found), aligned.target_rows_along_query(found)
    if found.scoring.alphabet == "dna":
        rna = spelling.is_rna(found.queries, found.hits.query)
        target = spelling.with_t(spelling.with_u(target, rna), ~rna)
    inserted = query.data == _GAP
    passed = np.cumsum(~inserted) - 1
    origins = passed[query.starts] + inserted[query.starts] - found.hits.traced.query_start
    letters = translate(target.data, _READABLE) | inserted * np.uint8(_LOWER_CASE)
    return (
        Ragged.packed(letters, target.lengths),
        passed - np.repeat(origins, query.lengths),
        inserted,
    )


def _unique(names: list[bytes]) -> list[bytes]:
    """Readers join rows of one name, and take some beginnings for markup."""
    seen: Counter[bytes] = Counter()
    unique = []
    for given in names:
        name = b"_" * given.startswith((b"#", b"//")) + b"_".join(given.split())
        seen[name] += 1
        unique.append(name if seen[name] == 1 else b"%d|%s" % (seen[name], name))
    return unique
