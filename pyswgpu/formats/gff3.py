"""GFF3: hits as features of a translated query, or else of the targets."""

from collections.abc import Iterable, Iterator

from pyswgpu.base.arrays import Ragged
from pyswgpu.formats import escaping, joining, text
from pyswgpu.formats.base import Writer
from pyswgpu.formats.tsv import COLUMNS, feature_sides
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences

SEQID_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:^*$@!+_?-|"
# The specification demands that these bytes be escaped, and forbids escaping any others.
_ESCAPED_IN_SEQID = bytes(range(256)).translate(None, SEQID_BYTES)
_ESCAPED_IN_NAME = bytes(range(0x20)) + b"\x7f%;=&,"
_ESCAPED_IN_TARGET = _ESCAPED_IN_NAME + b" "


def seqids(ids: Ragged) -> Ragged:
    return escaping.anywhere(ids, _ESCAPED_IN_SEQID)


def names(ids: Ragged) -> Ragged:
    return escaping.anywhere(ids, _ESCAPED_IN_NAME)


class Gff3(Writer):
    name = "gff3"
    shows_evalues = True

    def __init__(self, circular: bool = False) -> None:
        self.lists_targets = circular

    def prepare(self, targets: Sequences) -> None:
        self._targets = targets

    def header(self) -> Iterator[bytes]:
        """A feature may end beyond its target's length only if that is marked as circular."""
        yield b"##gff-version 3\n"
        if self.lists_targets:
            listed = self._targets.lengths > 0
            ids, lengths = self._targets.ids[listed], text.integers(self._targets.lengths[listed])
            place: list[text.Field] = [
                seqids(ids),
                b"\tpyswgpu\tregion\t1\t",
                lengths,
                b"\t.\t.\t.",
            ]
            yield from joining.lines(
                [*place, b"\tID=", names(ids), b";Is_circular=true\n"], len(ids)
            )

    def rows(self, results: Results) -> Iterable[bytes]:
        found, scoring = results[results.mapped], results.scoring
        own, other = feature_sides(scoring)
        name = COLUMNS[other].values(found)
        is_dna = scoring.alphabet == "dna"
        fields = [
            seqids(COLUMNS[own].values(found)),
            b"pyswgpu\t" + (b"nucleotide_match" if is_dna else b"protein_match"),
            *(COLUMNS[f"{own}_{end}"](found) for end in ("start", "end")),
            COLUMNS["evalue" if found.statistics else "edits" if scoring.counts_edits else "score"](
                found
            ),
            COLUMNS["strand"](found) if is_dna or scoring.translation else b".",
            b".",
        ]
        attributes = [
            *(b"\tName=", names(name)),
            *(b";Target=", escaping.anywhere(name, _ESCAPED_IN_TARGET)),
            *(b" ", COLUMNS[f"{other}_start"](found), b" ", COLUMNS[f"{other}_end"](found)),
            *(b";identity=", COLUMNS["identity"](found)),
            *((b";bitscore=", COLUMNS["bitscore"](found)) if found.statistics else ()),
            *((b";frame=", COLUMNS["frame"](found)) if scoring.translation else ()),
        ]
        return self.lines([*text.tab_separated(fields)[:-1], *attributes, b"\n"], len(found))
