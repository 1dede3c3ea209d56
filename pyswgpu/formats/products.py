"""The products of pairs of primers, as tsv, FASTA, BED and GFF3."""

from collections.abc import Iterable, Iterator, Sequence

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, bed, escaping, gff3, joining, text, tsv
from pyswgpu.formats.base import Writer
from pyswgpu.formats.text import Field
from pyswgpu.model.results import Results


def _forward_edits(results: Results) -> Array:
    assert results.hits.forward_edits is not None
    return results.hits.forward_edits


OWN_COLUMNS = {
    "forward_primer": tsv.COLUMNS["query"],
    "reverse_primer": tsv.words(lambda r: r.queries.ids[r.hits.query + 1]),
    "size": tsv.integers(lambda r: r.hits.traced.target_span),
    "forward_edits": tsv.integers(_forward_edits),
    "reverse_edits": tsv.integers(lambda r: r.hits.traced.edits - _forward_edits(r)),
    "product": tsv.words(aligned.target_letters_along_query),
}
_AS_FOR_SITES = "query query_description target target_description target_length strand"
_AS_FOR_SITES += " target_start target_end edits"
COLUMNS = OWN_COLUMNS | {name: tsv.COLUMNS[name] for name in _AS_FOR_SITES.split()}
DEFAULT_COLUMNS = (
    *("forward_primer", "reverse_primer", "target", "strand", "target_start", "target_end"),
    *("size", "forward_edits", "reverse_edits"),
)
NAMES = "tsv", "fasta", "bed", "gff3"
_FACTS = "size", "forward_edits", "reverse_edits"


def column_names(columns: str | Sequence[str] | None, also: Sequence[str] = ()) -> list[str]:
    """Checked, from a list or a string with commas."""
    names = list(DEFAULT_COLUMNS) if columns is None else tsv.listed(columns)
    available = [*COLUMNS, *also]
    if unknown := [name for name in names if name not in available]:
        raise OptionError(
            f"products have no column '{unknown[0]}'; choose from {','.join(available)}"
        )
    return names


def _in_pieces(results: Results) -> Iterator[Results]:
    """Each has few enough letters to spell its products at once."""
    sizes = results.hits.traced.target_span
    return (results[rows] for rows in cut_by_cost((sizes, LIMITS.formatted_letters)))


def _pair_names(results: Results) -> Ragged:
    """As in 27F/1492R."""
    forward, reverse = (COLUMNS[name].values(results) for name in DEFAULT_COLUMNS[:2])
    return joining.joined(forward, b"/", reverse)


def _facts(results: Results, separator: bytes) -> Iterator[Field]:
    for name in _FACTS:
        yield from (b"%s%s=" % (separator, name.encode()), COLUMNS[name](results))


class ProductTsv(Writer):
    name = "tsv"

    def __init__(self, columns: str | Sequence[str] | None) -> None:
        self._columns = column_names(columns)

    def header(self) -> Iterable[bytes]:
        return ["\t".join(self._columns).encode() + b"\n"]

    def rows(self, results: Results) -> Iterator[bytes]:
        for some in _in_pieces(results) if "product" in self._columns else [results]:
            fields = [COLUMNS[name](some) for name in self._columns]
            yield from map(escaping.quoted, self.lines(text.tab_separated(fields), len(some)))


class ProductFasta(Writer):
    name = "fasta"

    def rows(self, results: Results) -> Iterator[bytes]:
        for some in _in_pieces(results):
            target, start, end, strand, letters = (
                COLUMNS[name](some)
                for name in ("target", "target_start", "target_end", "strand", "product")
            )
            title = [target, b":", start, b"-", end, b"/", _pair_names(some), b" strand=", strand]
            fields = [b">", *title, *_facts(some, b" "), b"\n", letters, b"\n"]
            yield from self.lines(fields, len(some))


class ProductBed(bed.Bed):
    def names(self, found: Results) -> Ragged:
        return _pair_names(found)


class ProductGff3(gff3.Gff3):
    def rows(self, results: Results) -> Iterable[bytes]:
        fields = [
            gff3.seqids(COLUMNS["target"].values(results)),
            b"pyswgpu\tPCR_product",
            *(COLUMNS[name](results) for name in ("target_start", "target_end", "edits", "strand")),
            b".\tName=",
        ]
        attributes = [gff3.names(_pair_names(results)), *_facts(results, b";"), b"\n"]
        return self.lines([*text.tab_separated(fields)[:-1], *attributes], len(results))


def writer(name: str, columns: str | Sequence[str] | None, circular: bool) -> Writer:
    if name == ProductTsv.name:
        return ProductTsv(columns)
    others = ProductFasta(), ProductBed(), ProductGff3(circular)
    if not (found := next((each for each in others if each.name == name), None)):
        raise OptionError(
            f"{name} holds alignments, and a product is none; give --format {'|'.join(NAMES)}"
        )
    if columns is not None:
        raise OptionError(f"the columns of products are for the tsv format, not {name}")
    return found
