"""minimap2's pairwise mapping format."""

from collections.abc import Iterable

from pyswgpu.formats import sam, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS
from pyswgpu.model import cigars
from pyswgpu.model.results import Results


class Paf(Writer):
    name = "paf"
    shows_ties = True

    def rows(self, results: Results) -> Iterable[bytes]:
        paths = results.hits.traced
        fields = [
            *(COLUMNS[name](results) for name in ("query", "query_length")),
            *map(text.integers, (paths.query_start, paths.query_end)),
            *(COLUMNS[name](results) for name in ("strand", "target", "target_length")),
            *map(text.integers, (paths.target_start, paths.target_end)),
            *(COLUMNS[name](results) for name in ("matches", "length")),
            text.integers(results.mapping_quality),
        ]
        edits = cigars.columns(results.runs, cigars.MISMATCH, cigars.DELETION, cigars.INSERTION)
        tags: list[text.Field] = [
            *(b"\tNM:i:", text.integers(edits), b"\tAS:i:", sam.whole_scores(results)),
            *(b"\ttp:A:", text.choose(results.primary, [b"S", b"P"])),
            *(b"\tcg:Z:", text.cigars(results.runs), b"\n"),
        ]
        return text.lines([*text.tab_separated(fields)[:-1], *tags], len(results))
