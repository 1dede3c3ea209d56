"""From the rows of a multiple alignment to a profile. Whatever is wrong raises ValueError."""

import re
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model import alphabets, profiles
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import printable
from pyswgpu.model.statistics.background import AMINO_ACIDS

# A profile with a score beyond this is refused. It is an estimate, far above any matrix's scores.
_LARGEST_SCORE = 1000
_GAPS = b"-.~"
_ANNOTATIONS = ("ss_dssp", "sa_dssp", "ss_pred", "ss_conf", "aa_dssp", "aa_pred")  # HH-suite's
# An alignment is refused as DNA only on the evidence of so many letters. It is an estimate, not
# tuned.
_SURELY_DNA = 30


@dataclass(frozen=True)
class Columns:
    """A profile as read. A tab ends the id in its `title`."""

    title: str
    letters: str
    scores: Array

    @classmethod
    def checked(cls, title: str, letters: str | None, scores: Array) -> "Columns":
        bad = (scores != np.rint(scores)) | (np.abs(scores) > _LARGEST_SCORE)
        if bad.any():
            raise ValueError(
                f"position {bad.any(axis=1).argmax() + 1} has the score {scores[bad][0]:g}; "
                f"scores must be whole numbers between -{_LARGEST_SCORE} and {_LARGEST_SCORE}"
            )
        best = (AMINO_ACIDS[at] for at in scores.argmax(axis=1).tolist())
        letters = "".join(best) if letters is None else str(letters).upper()
        if len(letters) != len(scores) or not re.fullmatch(r"[A-Z*]*", letters):
            raise ValueError(f"its sequence must be {len(scores)} letters, one for each position")
        return cls(title, letters, scores.astype(np.int16))


def columns_of(records: list[Record], name: str | None, marks: str | None = None) -> Columns:
    """Makes a profile of the columns that `marks` has no gap in, or else those of the first row's
    letters. Where rows are not equally long, lower case letters are insertions, as in A3M."""
    records = [record for record in records if not record[0].startswith(_ANNOTATIONS)]
    if not records:
        raise ValueError("it has no rows")
    rows = ["".join(record[1].split()).encode(errors="replace") for record in records]
    if len(set(map(len, rows))) > 1 and not rows[0].islower():
        rows = [row.translate(None, b".abcdefghijklmnopqrstuvwxyz") for row in rows]
    for number, (record, row) in enumerate(zip(records, rows, strict=True), 1):
        stray = re.search(rb"[^A-Za-z*?.~-]", row)
        if stray or len(row) != len(rows[0]):
            cause = f"{len(row)} columns, but the first has {len(rows[0])}"
            cause = f"the character {stray[0].decode()!r}" if stray else cause
            raise ValueError(
                f"row {number} ({printable(''.join(record[0].split()[:1]))}) has {cause}"
            )

    text = b"".join(rows).upper().replace(b"?", b"X")
    sample = text[: 1 << 20].translate(None, _GAPS)
    if len(sample) >= _SURELY_DNA and alphabets.guess(sample) == "dna":
        raise ValueError("it holds nucleotides, and profiles are for proteins")
    table = np.frombuffer(text, np.uint8).reshape(len(rows), -1)
    deciding = (
        table[0] if marks is None else np.frombuffer(marks.encode("ascii", "replace"), np.uint8)
    )
    table = table[:, ~np.isin(deciding, list(_GAPS))]
    if not table.size:
        raise ValueError("its first row has no letters" if marks is None else "RF marks no column")

    gapped = np.isin(table[0], list(_GAPS))
    letters = np.where(gapped, np.uint8(ord("X")), table[0])
    counts = profiles.weighted_counts(profiles.residues(table))
    scores = profiles.built(letters, counts, ScoringOptions().scoring("protein"))
    title = name or re.sub(r"\s+", "\t", records[0][0].strip(), count=1) or "alignment"
    letters[gapped] = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)[scores[gapped].argmax(axis=1)]
    return Columns.checked(title, letters.tobytes().decode(), scores)
