"""BLAST's tabular format, with its twelve default columns and its way of printing numbers."""

from collections.abc import Iterable

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.formats import text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS, counted_from_1
from pyswgpu.model.results import Results

_NO_HIT = b"*\t0.0\t0\t0\t0\t0\t0\t0\t0\t-1\t0\n"  # as in vsearch's --output_no_hits


class Blast6(Writer):
    name = "blast6"

    def rows(self, results: Results) -> Iterable[bytes]:
        last = results.hits.traced.target_end
        first = counted_from_1(results.hits.traced.target_start, last)
        counts = ("length", "mismatches", "gap_opens", "query_start", "query_end")
        fields = [
            COLUMNS["target"](results),
            text.rounded(100 * results.identity, 3),
            *(COLUMNS[name](results) for name in counts),
            text.integers(np.where(results.hits.reverse, last, first)),
            text.integers(np.where(results.hits.reverse, first, last)),
            _evalues(results.evalue) if results.statistics else b"-1",
            _bit_scores(results.bitscore) if results.statistics else b"0",
        ]
        rest = text.replaced(results.runs.lengths == 0, text.tab_separated(fields), [_NO_HIT])
        return text.lines([COLUMNS["query"](results), b"\t", *rest], len(results))


def _evalues(evalues: Array) -> Array:
    band = np.searchsorted([1e-180, 0.0009, 0.1, 1, 10], evalues, "right")
    forms = [
        text.rounded(0 * evalues, 1),
        text.scientific(evalues, 2),
        *(text.rounded(evalues.clip(max=1e15), places) for places in (3, 2, 1, 0)),
    ]
    return text.one_of(band, forms)


def _bit_scores(bits: Array) -> Array:
    forms = [
        text.rounded(bits, 1),
        text.integers(bits.astype(np.int64)),
        text.scientific(bits.clip(0), 3),
    ]
    return text.one_of(np.searchsorted([99.9, 99999], bits), forms)
