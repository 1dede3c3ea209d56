"""Tab-separated columns under a header line."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import OptionError
from pyswgpu.formats import aligned, escaping, joining, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.text import Field
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring


def counted_from_1(starts: Array, ends: Array) -> Array:
    """An interval without letters stays at 0."""
    firsts: Array = starts + (ends > starts)
    return firsts


def feature_sides(scoring: Scoring) -> tuple[str, str]:
    """The side on which a hit lies as a feature, and the other. A strand is that of the DNA."""
    return ("query", "target") if scoring.steps[0] > 1 else ("target", "query")


@dataclass(frozen=True)
class Column:
    """Calling it gives the text. `values` are unrounded, with Python's coordinates."""

    values: Callable[[Results], Any]
    show: Callable[[Results], Field]

    def __call__(self, results: Results) -> Field:
        return self.show(results)


def words(values: Callable[[Results], Ragged]) -> Column:
    return Column(values, values)


def integers(values: Callable[[Results], Array]) -> Column:
    return Column(values, lambda r: text.integers(values(r)))


def _share(values: Callable[[Results], Array]) -> Column:
    return Column(values, lambda r: text.rounded(values(r), 4))


def _start(starts: Callable[[Results], Array], ends: Callable[[Results], Array]) -> Column:
    return Column(starts, lambda r: text.integers(counted_from_1(starts(r), ends(r))))


def _statistic(values: Callable[[Results], Array], show: Callable[[Array], Field]) -> Column:
    return Column(values, lambda r: show(values(r)) if r.statistics else b"NA")


def _of_entry(values: Callable[[Results], Array], show: Callable[[Array], Field]) -> Column:
    def shown(results: Results) -> Field:
        return text.replaced(results.first_round == 0, show(np.nan_to_num(values(results))), b"NA")

    return Column(values, shown)


def description(descriptions: Ragged) -> Ragged:
    packed = descriptions.compacted()
    return Ragged.packed(np.maximum(packed.data, ord(" ")), packed.lengths)  # no tab survives


def _counted(*operations: int) -> Column:
    return integers(lambda r: cigars.columns(r.runs, *operations))


_FROM_SCORES = {
    "query": words(lambda r: r.queries.ids[r.hits.query]),
    "target": words(lambda r: r.targets.ids[r.hits.target]),
    "strand": Column(
        lambda r: np.where(r.hits.reverse, "-", "+"),
        lambda r: text.choose(r.hits.reverse, [b"+", b"-"]),
    ),
    "frame": integers(lambda r: r.frame),
    "score": Column(lambda r: r.score, lambda r: text.decimals(r.hits.score, r.scoring.decimals)),
    "evalue": _statistic(lambda r: r.evalue, partial(text.scientific, places=2)),
    "bitscore": _statistic(lambda r: r.bitscore, partial(text.rounded, places=1)),
    "first_round": _of_entry(lambda r: r.first_round, text.integers),
    "first_evalue": _of_entry(lambda r: r.first_evalue, partial(text.scientific, places=2)),
    "query_length": integers(lambda r: r.query_lengths),
    "target_length": integers(lambda r: r.target_lengths),
    "query_description": words(lambda r: description(r.queries.descriptions[r.hits.query])),
    "target_description": words(lambda r: description(r.targets.descriptions[r.hits.target])),
}
_FROM_PATHS = {
    "query_start": _start(lambda r: r.hits.traced.query_start, lambda r: r.hits.traced.query_end),
    "query_end": integers(lambda r: r.hits.traced.query_end),
    "target_start": _start(
        lambda r: r.hits.traced.target_start, lambda r: r.hits.traced.target_end
    ),
    "target_end": integers(lambda r: r.hits.traced.target_end),
    "identity": _share(lambda r: r.identity),
    "cigar": Column(lambda r: joining.cigars(r.runs), lambda r: text.Cigars(r.hits.traced.runs)),
    "length": integers(lambda r: r.hits.traced.length),
    "matches": integers(lambda r: r.hits.traced.matches),
    "edits": integers(lambda r: r.hits.traced.edits),
    "mismatches": _counted(cigars.MISMATCH),
    "gaps": _counted(cigars.DELETION, cigars.INSERTION),
    "gap_opens": integers(lambda r: r.runs.sums(r.runs.data & 3 >= cigars.DELETION)),
    "query_coverage": _share(lambda r: r.hits.traced.query_span / r.query_lengths.clip(1)),
    "target_coverage": _share(lambda r: r.hits.traced.target_span / r.target_lengths.clip(1)),
    "query_aligned": words(lambda r: text.or_else(aligned.query_rows(r), b"*")),
    "target_aligned": words(lambda r: text.or_else(aligned.target_rows(r), b"*")),
}
COLUMNS = _FROM_SCORES | _FROM_PATHS
DEFAULT_COLUMNS = (
    *("query", "target", "strand", "score", "query_start", "query_end", "target_start"),
    *("target_end", "identity", "evalue", "bitscore", "cigar"),
)
ROUND_COLUMNS = ("first_round", "first_evalue")
SITE_COLUMNS = tuple(
    "edits" if name == "score" else name
    for name in DEFAULT_COLUMNS
    if name not in ("evalue", "bitscore")
)


def listed(columns: str | Sequence[str]) -> list[str]:
    given = columns.split(",") if isinstance(columns, str) else list(columns) or [""]
    return [name.strip().lower() for name in given]


def column_names(
    columns: str | Sequence[str], traced: bool, also: Collection[str] = ()
) -> list[str]:
    """Checked, from a list or a string with commas."""
    available = [*(COLUMNS if traced else _FROM_SCORES), *also]
    names = listed(columns)
    for name in names:
        if name not in available and name in COLUMNS:
            raise OptionError(f"the column {name} needs the traceback that score-only skips")
        if name not in available:
            raise OptionError(f"there is no column '{name}'; choose from {','.join(available)}")
    return names


class Tsv(Writer):
    name = "tsv"

    def __init__(self, columns: str | Sequence[str] | None, traced: bool, iterated: bool) -> None:
        usual = [name for name in DEFAULT_COLUMNS if traced or name in _FROM_SCORES]
        last = ROUND_COLUMNS * iterated
        self._columns = [*usual, *last] if columns is None else column_names(columns, traced)
        self._if_translated = [*usual, "frame", *last] if columns is None else self._columns
        self.shows_evalues = "evalue" in self._columns

    def check(self, scoring: Scoring) -> None:
        if scoring.translation:
            self._columns = self._if_translated

    def header(self) -> Iterable[bytes]:
        return ["\t".join(self._columns).encode() + b"\n"]

    def rows(self, results: Results) -> Iterable[bytes]:
        fields = [COLUMNS[name](results) for name in self._columns]
        return map(escaping.quoted, self.lines(text.tab_separated(fields), len(results)))
