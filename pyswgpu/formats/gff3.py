"""GFF3: hits as features of a translated query, or else of the targets."""

from collections.abc import Iterable

from pyswgpu.formats import escaping, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS, feature_sides
from pyswgpu.model.results import Results

SEQID_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:^*$@!+_?-|"
# The specification demands that these bytes be escaped, and forbids escaping any others.
_ESCAPED_IN_SEQID = bytes(range(256)).translate(None, SEQID_BYTES)
_ESCAPED_IN_NAME = bytes(range(0x20)) + b"\x7f%;=&,"
_ESCAPED_IN_TARGET = _ESCAPED_IN_NAME + b" "


class Gff3(Writer):
    name = "gff3"
    shows_evalues = True

    def header(self) -> Iterable[bytes]:
        return [b"##gff-version 3\n"]

    def rows(self, results: Results) -> Iterable[bytes]:
        found, scoring = results[results.mapped], results.scoring
        own, other = feature_sides(scoring)
        name = COLUMNS[other].values(found)
        is_dna = scoring.alphabet == "dna"
        fields = [
            escaping.anywhere(COLUMNS[own].values(found), _ESCAPED_IN_SEQID),
            b"pyswgpu\t" + (b"nucleotide_match" if is_dna else b"protein_match"),
            *(COLUMNS[f"{own}_{end}"](found) for end in ("start", "end")),
            COLUMNS["evalue" if found.statistics else "edits" if scoring.counts_edits else "score"](
                found
            ),
            COLUMNS["strand"](found) if is_dna or scoring.translation else b".",
            b".",
        ]
        attributes = [
            *(b"\tName=", escaping.anywhere(name, _ESCAPED_IN_NAME)),
            *(b";Target=", escaping.anywhere(name, _ESCAPED_IN_TARGET)),
            *(b" ", COLUMNS[f"{other}_start"](found), b" ", COLUMNS[f"{other}_end"](found)),
            *(b";identity=", COLUMNS["identity"](found)),
            *((b";bitscore=", COLUMNS["bitscore"](found)) if found.statistics else ()),
            *((b";frame=", COLUMNS["frame"](found)) if scoring.translation else ()),
        ]
        return text.lines([*text.tab_separated(fields)[:-1], *attributes, b"\n"], len(found))
