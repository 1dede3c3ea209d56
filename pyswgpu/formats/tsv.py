"""Tab-separated columns under a header line."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.text import Field
from pyswgpu.model import cigars
from pyswgpu.model.results import Results


def counted_from_1(starts: Array, ends: Array) -> Array:
    """A stretch without letters stays at 0."""
    firsts: Array = starts + (ends > starts)
    return firsts


def _first(starts: Array, ends: Array) -> Array:
    return text.integers(counted_from_1(starts, ends))


def _description(descriptions: Ragged) -> Ragged:
    packed = descriptions.compacted()
    return Ragged.packed(np.maximum(packed.data, ord(" ")), packed.lengths)  # no tab survives


def _counted(results: Results, *operations: int) -> Array:
    return text.integers(cigars.columns(results.runs, *operations))


def _bits(results: Results) -> Field:
    return text.rounded(results.bitscore, 1) if results.statistics else b"NA"


_FROM_SCORES: dict[str, Callable[[Results], Field]] = {
    "query": lambda r: r.queries.ids[r.hits.query],
    "target": lambda r: r.targets.ids[r.hits.target],
    "strand": lambda r: text.choose(r.hits.reverse, [b"+", b"-"]),
    "score": lambda r: text.decimals(r.hits.score, r.scoring.decimals),
    "evalue": lambda r: text.scientific(r.evalue, 2) if r.statistics else b"NA",
    "bitscore": _bits,
    "query_length": lambda r: text.integers(r.query_lengths),
    "target_length": lambda r: text.integers(r.target_lengths),
    "query_description": lambda r: _description(r.queries.descriptions[r.hits.query]),
    "target_description": lambda r: _description(r.targets.descriptions[r.hits.target]),
}
_FROM_PATHS: dict[str, Callable[[Results], Field]] = {
    "query_start": lambda r: _first(r.hits.traced.query_start, r.hits.traced.query_end),
    "query_end": lambda r: text.integers(r.hits.traced.query_end),
    "target_start": lambda r: _first(r.hits.traced.target_start, r.hits.traced.target_end),
    "target_end": lambda r: text.integers(r.hits.traced.target_end),
    "identity": lambda r: text.rounded(r.identity, 4),
    "cigar": lambda r: text.cigars(r.runs),
    "length": _counted,
    "matches": lambda r: _counted(r, cigars.IDENTICAL),
    "mismatches": lambda r: _counted(r, cigars.MISMATCH),
    "gaps": lambda r: _counted(r, cigars.DELETION, cigars.INSERTION),
    "gap_opens": lambda r: text.integers(r.runs.sums(r.runs.data & 3 >= cigars.DELETION)),
    "query_coverage": lambda r: text.rounded(r.hits.traced.query_span / r.query_lengths.clip(1), 4),
    "target_coverage": lambda r: text.rounded(
        r.hits.traced.target_span / r.target_lengths.clip(1), 4
    ),
    "query_aligned": lambda r: text.or_else(aligned.query_rows(r), b"*"),
    "target_aligned": lambda r: text.or_else(aligned.target_rows(r), b"*"),
}
COLUMNS = _FROM_SCORES | _FROM_PATHS
DEFAULT_COLUMNS = (
    *("query", "target", "strand", "score", "query_start", "query_end", "target_start"),
    *("target_end", "identity", "evalue", "bitscore", "cigar"),
)


class Tsv(Writer):
    name = "tsv"

    def __init__(self, columns: str | Sequence[str] | None, traced: bool) -> None:
        available = COLUMNS if traced else _FROM_SCORES
        if columns is None:
            columns = [name for name in DEFAULT_COLUMNS if name in available]
        names = columns.split(",") if isinstance(columns, str) else columns or [""]
        self._columns = [name.strip().lower() for name in names]
        for name in self._columns:
            if name not in COLUMNS:
                raise OptionError(f"there is no column '{name}'; choose from {','.join(available)}")
            if name not in available:
                raise OptionError(f"the column {name} needs the traceback that score-only skips")

    def header(self) -> Iterable[bytes]:
        return ["\t".join(self._columns).encode() + b"\n"]

    def rows(self, results: Results) -> Iterable[bytes]:
        fields = [COLUMNS[name](results) for name in self._columns]
        return text.lines(text.tab_separated(fields), len(results))
