"""GFF3: hits as features of a translated query, or else of the targets."""

from collections.abc import Iterable

import numpy as np

from pyswgpu.base.arrays import Ragged
from pyswgpu.formats import text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.sam_names import percent_escaped
from pyswgpu.formats.tsv import COLUMNS
from pyswgpu.model.results import Results

_UNESCAPED = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:^*$@!+_?-|"


class Gff3(Writer):
    name = "gff3"
    shows_evalues = True

    def header(self) -> Iterable[bytes]:
        return [b"##gff-version 3\n"]

    def rows(self, results: Results) -> Iterable[bytes]:
        found, scoring = results[results.mapped], results.scoring
        own, other = ("query", "target") if scoring.steps[0] > 1 else ("target", "query")
        name = _escaped(COLUMNS[other].values(found))
        is_dna = scoring.alphabet == "dna"
        fields = [
            _escaped(COLUMNS[own].values(found)),
            b"pyswgpu\t" + (b"nucleotide_match" if is_dna else b"protein_match"),
            *(COLUMNS[f"{own}_{end}"](found) for end in ("start", "end")),
            COLUMNS["evalue" if found.statistics else "edits" if scoring.counts_edits else "score"](
                found
            ),
            COLUMNS["strand"](found) if is_dna or scoring.translation else b".",
            b".",
        ]
        attributes = [
            *(b"\tName=", name, b";Target=", name),
            *(b" ", COLUMNS[f"{other}_start"](found), b" ", COLUMNS[f"{other}_end"](found)),
            *(b";identity=", COLUMNS["identity"](found)),
            *((b";bitscore=", COLUMNS["bitscore"](found)) if found.statistics else ()),
            *((b";frame=", COLUMNS["frame"](found)) if scoring.translation else ()),
        ]
        return text.lines([*text.tab_separated(fields)[:-1], *attributes, b"\n"], len(found))


def _escaped(ids: Ragged) -> Ragged:
    ids = ids.compacted()
    return percent_escaped(ids, ~np.isin(ids.data, list(_UNESCAPED)))
