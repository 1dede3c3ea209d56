"""BED6: where on the targets the hits lie."""

from collections.abc import Iterable

from pyswgpu.formats import text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS
from pyswgpu.model.results import Results

_HIGHEST_SCORE = 1000


class Bed(Writer):
    name = "bed"

    def rows(self, results: Results) -> Iterable[bytes]:
        found = results[results.mapped]
        paths = found.hits.traced
        scores = paths.edits if found.scoring.counts_edits else found.score
        fields = [
            COLUMNS["target"](found),
            *map(text.integers, (paths.target_start, paths.target_end)),
            COLUMNS["query"](found),
            text.rounded(scores.clip(0, _HIGHEST_SCORE), 0),
            COLUMNS["strand"](found),
        ]
        return text.lines(text.tab_separated(fields), len(found))
