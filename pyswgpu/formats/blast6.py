"""BLAST's tabular format, with its fields and its way of printing numbers."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, escaping, joining, text, tsv
from pyswgpu.formats.base import Writer
from pyswgpu.formats.text import Field
from pyswgpu.formats.tsv import COLUMNS, counted_from_1
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import pair_keys

_USUAL = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore"
_NO_HIT = {  # as in vsearch's --output_no_hits
    **dict.fromkeys(("sseqid", "sacc", "saccver", "sallseqid", "qseq", "sseq"), b"*"),
    **{"pident": b"0.0", "evalue": b"-1", "bitscore": b"0"},
}


class Blast6(Writer):
    name = "blast6"

    def __init__(self, columns: str | Sequence[str] | None) -> None:
        given = (
            "std" if columns is None else columns if isinstance(columns, str) else ",".join(columns)
        )
        words = given.lower().replace(",", " ").split() or [""]
        words = words[1:] or ["std"] if words[0] == "6" else words
        self._names = [
            name for word in words for name in (_USUAL.split() if word == "std" else [word])
        ]
        if unknown := [name for name in self._names if name not in FIELDS]:
            raise OptionError(
                f"blast6 has no column '{unknown[0]}'; choose from std,{','.join(FIELDS)}"
            )
        self.shows_evalues = "evalue" in self._names

    def rows(self, results: Results) -> Iterable[bytes]:
        if results.hits.log_evalue is not None:  # as in BLAST, and as its parsers expect
            results = results[np.argsort(_first_of_pairs(results), kind="stable")]
        unaligned = results.hits.traced.runs.lengths == 0
        parts: list[Field] = []
        for name in self._names:
            field = FIELDS[name](results)
            if not parts and isinstance(field, Ragged):
                field = escaping.at_line_start(field)
            no_hit = _NO_HIT.get(name)
            parts += [b"\t", text.replaced(unaligned, field, no_hit) if no_hit else field]
        return self.lines([*parts[1:], b"\n"], len(results))


def _first_of_pairs(results: Results) -> Array:
    """For each hit, the row of its pair's first."""
    pairs = pair_keys(results.hits.query, results.hits.target)
    _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
    return np.asarray(firsts[inverse])


def _turned(results: Results, of_query: bool) -> Array:
    """BLAST keeps a DNA query as it is, and turns the target round."""
    translated_query = results.scoring.steps[0] > 1
    return np.asarray(results.hits.reverse & (of_query == translated_query))


def _coordinate(of_query: bool, is_start: bool, results: Results) -> Field:
    paths = results.hits.traced
    start, last = (
        (paths.query_start, paths.query_end) if of_query else (paths.target_start, paths.target_end)
    )
    first = counted_from_1(start, last)
    return text.integers(np.where(_turned(results, of_query) == is_start, last, first))


def _frame(of_query: bool, results: Results) -> Field:
    if results.scoring.translation:
        return text.integers(results.frame * (results.scoring.translation.of_queries == of_query))
    return text.integers(1 - 2 * _turned(results, of_query))


def _strand(results: Results) -> Field:
    if results.scoring.alphabet != "dna":
        return b"N/A"
    return text.choose(results.hits.reverse, [b"plus", b"minus"])


def _title(side: Sequences, rows: Array) -> Ragged:
    ids, rest = side.ids[rows], tsv.description(side.descriptions[rows])
    lengths = ids.lengths + (rest.lengths > 0) + rest.lengths
    titles = Ragged.packed(np.full(lengths.sum(), ord(" "), np.uint8), lengths)
    ids.copy_into(titles.data, titles.starts)
    rest.copy_into(titles.data, titles.starts + lengths - rest.lengths)
    return titles


def _positives(results: Results) -> Array:
    columns = aligned.positives(results)
    return columns.sums(columns.data)


def _percent(letters: Array, lengths: Array) -> Field:
    """Rounded, but never up to 100."""
    share = 100 * letters.astype(np.int64) / lengths.clip(1)
    return text.integers((share + 0.5 * (share < 99)).astype(np.int64))


def _covered_by_pair(results: Results) -> Field:
    paths, pairs = results.hits.traced, _first_of_pairs(results)
    starts, ends = (pairs << 32) + paths.query_start, (pairs << 32) + paths.query_end
    order = np.argsort(starts)
    reached = np.maximum.accumulate(np.append(0, ends[order]))
    new = reached[1:] - np.minimum(np.maximum(reached[:-1], starts[order]), reached[1:])
    return _percent(np.bincount(pairs[order], new, len(pairs))[pairs], results.query_lengths)


def _operations(results: Results) -> Ragged:
    """A number for each run of identical letters, and both letters for any other column."""
    query = aligned.query_rows_along_query(results)
    target = aligned.target_rows_along_query(results)
    same = cigars.operations(aligned.runs_along_query(results)).data == cigars.IDENTICAL
    begins = begins_group(same) | ~same
    begins[query.starts[query.lengths > 0]] = True
    firsts = np.flatnonzero(begins)
    counts = text.Where(same[firsts], text.integers(np.diff(firsts, append=len(same))))
    pairs = text.Where(~same[firsts], np.column_stack([query.data[firsts], target.data[firsts]]))
    return joining.grouped((counts, pairs), query.sums(begins))


def _evalues(evalues: Array) -> Field:
    band = np.searchsorted([1e-180, 0.0009, 0.1, 1, 10], evalues, "right")
    forms = [
        text.rounded(0 * evalues, 1),
        text.scientific(evalues, 2),
        *(text.rounded(evalues.clip(max=1e15), places) for places in (3, 2, 1, 0)),
    ]
    return text.one_of(band, forms)


def _bit_scores(bits: Array) -> Field:
    forms = [
        text.rounded(bits, 1),
        text.integers(bits.astype(np.int64)),
        text.scientific(bits.clip(0), 3),
    ]
    return text.one_of(np.searchsorted([99.9, 99999], bits), forms)


FIELDS: dict[str, Callable[[Results], Field]] = {
    **dict.fromkeys(("qseqid", "qacc", "qaccver"), COLUMNS["query"]),
    **dict.fromkeys(("sseqid", "sacc", "saccver", "sallseqid"), COLUMNS["target"]),
    "qtitle": lambda r: _title(r.queries, r.hits.query),
    **dict.fromkeys(("stitle", "salltitles"), lambda r: _title(r.targets, r.hits.target)),
    **{"qlen": COLUMNS["query_length"], "slen": COLUMNS["target_length"]},
    **{"qstart": partial(_coordinate, True, True), "qend": partial(_coordinate, True, False)},
    **{"sstart": partial(_coordinate, False, True), "send": partial(_coordinate, False, False)},
    **{"qframe": partial(_frame, True), "sframe": partial(_frame, False), "sstrand": _strand},
    "frames": lambda r: (_frame(True, r), b"/", _frame(False, r)),
    "evalue": lambda r: _evalues(r.evalue) if r.statistics else b"-1",
    "bitscore": lambda r: _bit_scores(r.bitscore) if r.statistics else b"0",
    **{"score": COLUMNS["score"], "length": COLUMNS["length"], "nident": COLUMNS["matches"]},
    **{"mismatch": COLUMNS["mismatches"], "gapopen": COLUMNS["gap_opens"], "gaps": COLUMNS["gaps"]},
    "pident": lambda r: text.rounded(100 * r.identity, 3),
    "positive": lambda r: text.integers(_positives(r)),
    "ppos": lambda r: text.rounded(100 * _positives(r) / r.hits.traced.length.clip(1), 2),
    "qcovhsp": lambda r: _percent(r.hits.traced.query_span, r.query_lengths),
    "scovhsp": lambda r: _percent(r.hits.traced.target_span, r.target_lengths),
    "qcovs": _covered_by_pair,
    **{"qseq": aligned.query_rows_along_query, "sseq": aligned.target_rows_along_query},
    "btop": _operations,
}
