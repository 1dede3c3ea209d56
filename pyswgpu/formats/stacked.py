"""Each query's hits laid on the query: A3M and Stockholm."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, joining, spelling, text, tsv
from pyswgpu.formats.base import QueryWriter, of_each_query
from pyswgpu.model.cigars import DELETION, INSERTION, Stretches, operations
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

_GAP = ord("-")
_LOWER_CASE = 0x20


class _Stacked(QueryWriter):
    def check(self, scoring: Scoring) -> None:
        if scoring.steps[0] > 1:
            raise OptionError(f"{self.name} cannot lay proteins on a DNA query; use gff3 or tsv")


class A3m(_Stacked):
    name = extension = "a3m"

    def rows(self, results: Results) -> Iterable[bytes]:
        for part in results.in_parts():
            yield from self._of_queries(part)

    def _of_queries(self, results: Results) -> Iterator[bytes]:
        """Spells the hits of all the queries together, since each may have only a few."""
        found, queries = results[results.mapped], results.queries
        headers, stretches = _headers(found), Stretches.of(aligned.runs_along_query(found))
        paths, letters = found.hits.traced, _target_letters(found)
        widths = found.query_lengths - paths.query_span + paths.length
        sizes = headers.lengths + widths + 2
        bounds = np.append(0, np.cumsum(sizes))
        whole, row_starts = np.full(bounds[-1], _GAP, np.uint8), bounds[1:] - widths - 1
        headers.copy_into(whole, bounds[:-1])
        whole[row_starts - 1] = whole[bounds[1:] - 1] = ord("\n")
        places = (row_starts + paths.query_start)[stretches.row] + stretches.columns_before
        stretches.of_targets(letters).copy_into(whole, places)
        whole[_inserted(stretches, places)] |= _LOWER_CASE

        ends = bounds[np.searchsorted(found.hits.query, np.arange(len(queries) + 1))].tolist()
        abouts, own = tsv.description(queries.descriptions), _readable(queries.letters)
        for row in range(len(queries)):
            title = b" ".join(filter(None, (queries.ids.item(row).data, abouts.item(row).data)))
            hits = whole[ends[row] : ends[row + 1]].data
            yield b"".join([b">", title, b"\n", own.item(row).data, b"\n", hits])


class Stockholm(_Stacked):
    name, extension = "stockholm", "sto"

    def rows(self, results: Results) -> Iterable[bytes]:
        return map(self._of_query, of_each_query(results))

    def _of_query(self, one: Results) -> bytes:
        found, query = one[one.mapped], _readable(one.queries.letters).data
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


def _readable(letters: Ragged) -> Ragged:
    """Returns a packed copy with X for * and O, which the readers take for something else."""
    packed = letters.compacted()
    packed.data[(packed.data == ord("*")) | (packed.data == ord("O"))] = ord("X")
    return packed


def _target_letters(found: Results) -> Ragged:
    """Returns the aligned letters of the targets, with the query's U or T."""
    letters = aligned.target_letters_along_query(found)
    if found.scoring.alphabet == "dna":
        rna = spelling.is_rna(found.queries, found.hits.query)
        letters = spelling.with_t(spelling.with_u(letters, rna), ~rna)
    return _readable(letters)


def _inserted(stretches: Stretches, places: Array) -> Array:
    """Returns where the letters lie that the query lacks, given where each stretch begins."""
    lengths = stretches.length * (stretches.operation == DELETION)
    return np.asarray(np.repeat(places, lengths) + ranks_within(lengths))


def _headers(found: Results) -> Ragged:
    first, last = map(text.integers, _ends(found))
    is_described = found.targets.descriptions.lengths[found.hits.target] > 0
    fields = [
        *(b">", tsv.COLUMNS["target"](found), b" ", first, b"-", last),
        *(text.choose(is_described, [b"", b" "]), tsv.COLUMNS["target_description"](found), b"\n"),
    ]
    return joining.split(b"".join(joining.lines(fields, len(found))))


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
    runs = aligned.runs_along_query(found)
    target = aligned.gapped(_target_letters(found), runs, INSERTION)
    inserted = operations(runs).data == DELETION
    passed = np.cumsum(~inserted) - 1
    origins = passed[target.starts] + inserted[target.starts] - found.hits.traced.query_start
    target.data[inserted] |= _LOWER_CASE
    return target, passed - np.repeat(origins, target.lengths), inserted


def _unique(names: list[bytes]) -> list[bytes]:
    """Readers join rows of one name, and take some beginnings for markup."""
    seen: Counter[bytes] = Counter()
    unique = []
    for given in names:
        name = b"_" * given.startswith((b"#", b"//")) + b"_".join(given.split())
        seen[name] += 1
        unique.append(name if seen[name] == 1 else b"%d|%s" % (seen[name], name))
    return unique
