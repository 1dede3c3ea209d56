"""BED6: where the hits lie on a translated query, or else on the targets."""

from collections.abc import Iterable

from pyswgpu.formats import escaping, origins, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS, feature_sides
from pyswgpu.model.results import Results

_HIGHEST_SCORE = 1000  # fixed by BED's specification
# bedtools skips a line that begins so, even if the word goes on, as in track1.
HEADER_MARKS = b"#", b"track", b"browser"


class Bed(Writer):
    name = "bed"
    omits_unaligned = True

    def names(self, found: Results) -> text.Field:
        return COLUMNS[feature_sides(found.scoring)[1]](found)

    def rows(self, results: Results) -> Iterable[bytes]:
        _, found = origins.as_arcs(results[results.mapped])
        own, _ = feature_sides(found.scoring)
        scores = found.hits.traced.edits if found.scoring.counts_edits else found.score
        fields = [
            escaping.at_line_start(COLUMNS[own].values(found), HEADER_MARKS),
            *(text.integers(COLUMNS[f"{own}_{end}"].values(found)) for end in ("start", "end")),
            self.names(found),
            text.rounded(scores.clip(0, _HIGHEST_SCORE), 0),
            COLUMNS["strand"](found),
        ]
        return self.lines(text.tab_separated(fields), len(found))
