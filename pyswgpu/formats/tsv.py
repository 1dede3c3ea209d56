"""Tab-separated columns under a header line."""

from collections.abc import Callable, Iterable

from pyswgpu import cigars
from pyswgpu.arrays import Array
from pyswgpu.formats import text
from pyswgpu.formats.text import Field
from pyswgpu.results import Results


def score(results: Results) -> Array:
    return text.decimals(results.scored.score, len(str(results.scoring.scale)) - 1)


def _first(results: Results, starts: Array) -> Array:
    return text.integers(starts + (results.runs.lengths > 0))


_COLUMNS: dict[str, Callable[[Results], Field]] = {
    "query": lambda r: r.queries.ids[r.query],
    "target": lambda r: r.targets.ids[r.target],
    "strand": lambda r: text.choose(r.reverse, [b"+", b"-"]),
    "score": score,
    "query_start": lambda r: _first(r, r.traced.query_start),
    "query_end": lambda r: text.integers(r.traced.query_end),
    "target_start": lambda r: _first(r, r.traced.target_start),
    "target_end": lambda r: text.integers(r.traced.target_end),
    "identity": lambda r: text.ratios(
        cigars.columns(r.runs, cigars.IDENTICAL), cigars.columns(r.runs), 4
    ),
    "evalue": lambda r: b"NA",
    "bitscore": lambda r: b"NA",
    "cigar": lambda r: text.cigars(r.runs),
}
_WITHOUT_TRACEBACK = ("query", "target", "strand", "score", "evalue", "bitscore")


class Tsv:
    name = "tsv"

    def __init__(self, traced: bool) -> None:
        self._columns = list(_COLUMNS if traced else _WITHOUT_TRACEBACK)

    def header(self, first: Results) -> Iterable[bytes]:
        return ["\t".join(self._columns).encode() + b"\n"]

    def rows(self, results: Results) -> Iterable[bytes]:
        fields = [_COLUMNS[name](results) for name in self._columns]
        return text.lines(text.tab_separated(fields), len(results))
