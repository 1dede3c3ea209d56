"""What the `Aligner` returns."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar, cast, overload

import numpy as np

from pyswgpu import formats
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.output import spare_inputs
from pyswgpu.formats import aligned, joining, pairwise, products, pssm, tsv
from pyswgpu.formats.base import QueryWriter
from pyswgpu.formats.query_files import QueryFiles
from pyswgpu.model import cigars, circles
from pyswgpu.model.results import Results
from pyswgpu.model.scoring import matrices
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.gathering import gathered

if TYPE_CHECKING:
    from Bio.Align import Alignment
    from pandas import DataFrame


_T = TypeVar("_T")


class _OfProduct(Generic[_T]):
    """A field that only a product of primers has. It is the column of the same name."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, hit: "Hit | None", _: type) -> _T:
        return cast(_T, self if hit is None else getattr(hit._alone(), self._name).item())


@dataclass(frozen=True)
class Hit:
    """One alignment. Printing it gives the pairwise view.

    Coordinates are 0-based, end excluded, on each sequence as given. On strand "-" the CIGAR
    aligns the query's reverse complement. What needs a traceback is None under `score_only`, and
    `evalue` and `bitscore` are None where statistics do not apply. A product of two primers
    is no alignment, and prints as FASTA.
    """

    query_id: str
    target_id: str
    strand: str
    score: int | float
    query_start: int | None
    query_end: int | None
    target_start: int | None
    target_end: int | None
    cigar: str | None
    identity: float | None
    evalue: float | None = field(init=False)
    bitscore: float | None
    _results: Results = field(repr=False, compare=False)
    _row: int = field(repr=False, compare=False)

    def __str__(self) -> str:
        if self._results.are_products:
            record = b"".join(products.ProductFasta().rows(self._alone()._results))
            return record.decode(errors="surrogateescape").rstrip()
        return pairwise.view(self._results, self._row)

    @property
    def edits(self) -> int | None:
        """The columns that are not identical."""
        paths = self._results.hits.paths
        return None if paths is None else int(paths.length[self._row] - paths.matches[self._row])

    @property
    def frame(self) -> int:
        """Of the side that was translated, else 0."""
        return int(self._results[self._row : self._row + 1].frame[0])

    @property
    def query_description(self) -> str:
        return str(self._alone().query_description[0])

    @property
    def target_description(self) -> str:
        return str(self._alone().target_description[0])

    @property
    def query_length(self) -> int:
        return int(self._alone().query_length[0])

    @property
    def target_length(self) -> int:
        return int(self._alone().target_length[0])

    @property
    def query_coverage(self) -> float | None:
        """The share of the query's letters that the alignment spans."""
        return None if self.cigar is None else float(self._alone().query_coverage[0])

    @property
    def target_coverage(self) -> float | None:
        """The share of the target's letters that the alignment spans."""
        return None if self.cigar is None else float(self._alone().target_coverage[0])

    @property
    def first_round(self) -> int | None:
        """The round of an iterated search in which it first entered the profile, if it did."""
        return int(self._alone().first_round[0]) or None

    @property
    def first_evalue(self) -> float | None:
        """Its E-value in that round, before it could score against itself."""
        return self.first_round and float(self._alone().first_evalue[0])

    def _alone(self) -> "Hits":
        return Hits(self._results[self._row : self._row + 1])

    forward_primer = _OfProduct[str]()
    reverse_primer = _OfProduct[str]()
    size = _OfProduct[int]()
    forward_edits = _OfProduct[int]()
    reverse_edits = _OfProduct[int]()
    product = _OfProduct[str]()

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_results": self._results.alone(self._row), "_row": 0}

    def to_alignment(self) -> "Alignment":
        """As Biopython holds it: the target, then the query, both whole and as given. Of a
        translated hit it holds only the aligned residues."""
        from Bio.Align import Alignment
        from Bio.Seq import Seq
        from Bio.SeqRecord import SeqRecord

        one = _alignments(self._results[self._row : self._row + 1])
        sides = (one.targets, one.hits.target), (one.queries, one.hits.query)
        letters, corners = [side.letters[rows] for side, rows in sides], one.corners(0)
        # A site across a circle's origin needs its target to go on that far.
        ends = np.maximum(one.hits.traced.target_end, one.target_lengths)
        letters[0] = circles.intervals(letters[0], 0 * ends, ends)
        if one.scoring.translation:
            letters = [aligned.target_letters(one), aligned.query_letters(one)]
            corners = abs(corners - corners[:, :1]) // np.array(one.scoring.steps)[::-1, None]
        records = [
            SeqRecord(Seq(own.text(0)), side.ids.text(row), description=side.descriptions.text(row))
            for own, (side, (row,)) in zip(letters, sides, strict=True)
        ]
        alignment = Alignment(records, corners)
        alignment.score = self.score  # type: ignore[attr-defined]
        return alignment


# It is worked out only when read, since that can take as long as aligning a small pair.
Hit.evalue = property(lambda hit: _optional(hit._results.evalue[hit._row]))  # type: ignore[assignment]


class _Column(property):
    def __init__(self, make: Callable[[Results], Array]) -> None:
        super().__init__(lambda hits: make(hits._results))


def _product_column(name: str, results: Results) -> Array:
    if not results.are_products:
        raise AttributeError(f"these hits are not products of primers, so they have no {name}")
    return _tsv_column(results, name)


class Hits(Sequence[Hit]):
    """Hits in output order: a sequence of `Hit`, and a NumPy column for each of its fields.

    `query_index` and `target_index` count records in their sources, from 0. A slice, a Boolean
    mask or an array of rows gives another `Hits`. Missing statistics are NaN.
    """

    def __init__(self, results: Results) -> None:
        self._results = results

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<Hits: {len(self):,}>"

    def __iter__(self) -> Iterator[Hit]:
        return (_hit(self._results, row) for row in range(len(self)))

    @overload
    def __getitem__(self, rows: int) -> Hit: ...

    @overload
    def __getitem__(self, rows: slice | Array) -> "Hits": ...

    def __getitem__(self, rows: int | slice | Array) -> "Hit | Hits":
        if isinstance(rows, int | np.integer):
            return _hit(self._results, range(len(self))[rows])
        return Hits(self._results[rows])

    query_index = _Column(lambda results: results.hits.query + results.queries.first)
    target_index = _Column(lambda results: results.hits.target + results.targets.first)
    query_id = _Column(lambda results: _strings(results.queries.ids[results.hits.query]))
    target_id = _Column(lambda results: _strings(results.targets.ids[results.hits.target]))
    strand = _Column(lambda results: np.where(results.hits.reverse, "-", "+"))
    frame = _Column(lambda results: results.frame)
    score = _Column(lambda results: _read_only(results.score))
    query_start = _Column(lambda results: _wide(_alignments(results).hits.traced.query_start))
    query_end = _Column(lambda results: _wide(_alignments(results).hits.traced.query_end))
    target_start = _Column(lambda results: _wide(results.hits.traced.target_start))
    target_end = _Column(lambda results: _wide(results.hits.traced.target_end))
    cigar = _Column(lambda results: _tsv_column(_alignments(results), "cigar"))
    identity = _Column(lambda results: _read_only(_alignments(results).identity))
    edits = _Column(lambda results: _wide(results.hits.traced.edits))
    evalue = _Column(lambda results: _read_only(results.evalue))
    bitscore = _Column(lambda results: _read_only(results.bitscore))
    query_description = _Column(lambda results: _tsv_column(results, "query_description"))
    target_description = _Column(lambda results: _tsv_column(results, "target_description"))
    query_length = _Column(lambda results: _wide(results.query_lengths))
    target_length = _Column(lambda results: _wide(results.target_lengths))
    query_coverage = _Column(lambda results: _tsv_column(results, "query_coverage"))
    target_coverage = _Column(lambda results: _tsv_column(results, "target_coverage"))
    first_round = _Column(lambda results: _read_only(results.first_round))
    first_evalue = _Column(lambda results: results.first_evalue)
    forward_primer = _Column(partial(_product_column, "forward_primer"))
    reverse_primer = _Column(partial(_product_column, "reverse_primer"))
    size = _Column(partial(_product_column, "size"))
    forward_edits = _Column(partial(_product_column, "forward_edits"))
    reverse_edits = _Column(partial(_product_column, "reverse_edits"))
    product = _Column(partial(_product_column, "product"))

    def write(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        columns: str | Sequence[str] | None = None,
    ) -> None:
        """Write these hits as the command line would. The format defaults as it does there."""
        results = self._results
        inputs = [results.queries.source, results.targets.source]
        inputs += filter(matrices.is_file, [results.scoring.name])
        spare_inputs(os.fspath(path), inputs)  # which matters more than the name's extension
        traced, iterated = results.hits.paths is not None, results.hits.first_round is not None
        writer = formats.writer(
            format, os.fspath(path), columns, traced, results.site_rule, iterated
        )
        writer.check(results.scoring)
        writer.prepare(results.targets)
        if isinstance(writer, QueryWriter):
            with QueryFiles(os.fspath(path), writer, inputs) as files:
                files.output.start()
                files.write(results[np.argsort(results.hits.query, kind="stable")])
                files.finish()
            return
        with writer.opened(os.fspath(path), inputs) as output:
            output.start()
            output.write(writer.header())
            output.write(writer.rows(results))
            output.finish()

    def to_pandas(self, columns: str | Sequence[str] | None = None) -> "DataFrame":
        """A row for each hit, with Python's coordinates. By default there is a column for each
        field; `columns` may also name any of the tsv format's."""
        from pandas import DataFrame

        are_products = self._results.are_products
        if columns is None and not are_products:
            names = [field.name for field in fields(Hit) if not field.name.startswith("_")]
            if self._results.scoring.counts_edits:
                names = ["edits" if name == "score" else name for name in names[:-2]]
            names += ["frame"] * bool(self._results.scoring.translation)
            names += tsv.ROUND_COLUMNS * (self._results.hits.first_round is not None)
            made = {name: getattr(self, name, None) for name in names}
            return DataFrame({name: column for name, column in made.items() if column is not None})
        own = ("query_id", "target_id", "query_index", "target_index")
        if are_products or columns is None:
            names = products.column_names(columns, own)
        else:
            names = tsv.column_names(columns, self._results.hits.paths is not None, own)
        return DataFrame(
            {
                name: getattr(self, name) if name in own else _tsv_column(self._results, name)
                for name in names
            }
        )


def joined(batches: list[Hits]) -> Hits:
    """All those of one stream."""
    parts = [batch._results for batch in batches]
    queries = Sequences.concatenate([part.queries for part in parts])
    return Hits(gathered(iter(parts), queries, parts[0].targets))


def saving_profiles(batches: Iterator[Hits], path: str, inputs: list[str]) -> Iterator[Hits]:
    spare_inputs(path, inputs)
    pssm.check_name(path)
    with QueryFiles(path, pssm.Pssm(), inputs) as files:
        files.output.start()
        for batch in batches:
            files.write(batch._results)
            yield batch
        files.finish()


def _alignments(results: Results) -> Results:
    if results.are_products:
        raise AttributeError("a product is no alignment; find its primers' sites without products")
    return results


def _tsv_column(results: Results, name: str) -> Array:
    values = (products.OWN_COLUMNS.get(name) or tsv.COLUMNS[name]).values(results)
    return _strings(values) if isinstance(values, Ragged) else np.asarray(values)


def _read_only(column: Array) -> Array:
    view = column.view()
    view.flags.writeable = False
    return view


def _wide(column: Array) -> Array:
    return _read_only(column.astype(np.int64, copy=False))


def _strings(items: Ragged) -> Array:
    lines = b"".join(joining.lines([items, b"\n"], len(items)))
    return np.array(lines.decode(errors="surrogateescape").split("\n")[:-1], object)


def _optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _hit(results: Results, row: int) -> Hit:
    paths = results.hits.paths
    columns = None if results.are_products else paths
    score = int(results.hits.score[row])
    return Hit(
        query_id=results.queries.ids.text(results.hits.query[row]),
        target_id=results.targets.ids.text(results.hits.target[row]),
        strand="-" if results.hits.reverse[row] else "+",
        score=score / results.scoring.scale if results.scoring.scale > 1 else score,
        query_start=None if columns is None else int(columns.query_start[row]),
        query_end=None if columns is None else int(columns.query_end[row]),
        target_start=None if paths is None else int(paths.target_start[row]),
        target_end=None if paths is None else int(paths.target_end[row]),
        cigar=None if columns is None else cigars.text(columns.runs.item(row)),
        identity=None if columns is None else float(results.identity[row]),
        bitscore=_optional(results.bitscore[row]),
        _results=results,
        _row=row,
    )
