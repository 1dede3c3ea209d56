"""minimap2's pairwise mapping format."""

from collections.abc import Iterable

from pyswgpu.errors import OptionError
from pyswgpu.formats import escaping, origins, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

_NO_HIT = b"0\t0\t*\t*\t0\t0\t0\t0\t0\t0\n"  # as in minimap2's --paf-no-hit


class Paf(Writer):
    name = "paf"
    shows_quality = True

    def check(self, scoring: Scoring) -> None:
        if scoring.translation:
            raise OptionError("PAF cannot hold translated hits; use tsv, blast6 or gff3")

    def rows(self, results: Results) -> Iterable[bytes]:
        is_piece, qualities = results.pieces, results.mapping_quality
        rows, results = origins.as_alignments(results)
        paths = results.hits.traced
        fields = [
            *map(text.integers, (paths.query_start, paths.query_end)),
            *(COLUMNS[name](results) for name in ("strand", "target", "target_length")),
            *map(text.integers, (paths.target_start, paths.target_end)),
            *(COLUMNS[name](results) for name in ("matches", "length")),
            text.integers(qualities[rows]),
        ]
        tags: list[text.Field] = [
            *(b"\tNM:i:", text.integers(paths.edits), b"\tAS:i:", text.rounded(results.score, 0)),
            *(b"\ttp:A:", text.choose(is_piece[rows], [b"S", b"P"])),
            *(b"\tcg:Z:", text.Cigars(paths.runs), b"\n"),
        ]
        hit = *text.tab_separated(fields)[:-1], *tags
        ids = escaping.at_line_start(COLUMNS["query"].values(results))
        query: list[text.Field] = [ids, b"\t", COLUMNS["query_length"](results), b"\t"]
        rest = text.replaced(paths.runs.lengths == 0, hit, _NO_HIT)
        return self.lines([*query, rest], len(results))
