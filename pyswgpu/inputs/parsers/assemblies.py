"""The sequences in a GFF3 file or an assembly graph. Whatever is wrong raises ValueError."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from pyswgpu.inputs.parsers import biopython, fasta
from pyswgpu.inputs.records.lines import TOO_LONG, chunks
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model.sequences import MAX_HEADER, MAX_LENGTH, printable


def gff3(text: TextIO) -> Iterator[Record]:
    """Yields the sequences, which follow the features, as a rule under the line ##FASTA."""
    return fasta.records(_without_features(text))


def _without_features(text: TextIO) -> Iterator[str]:
    """Yields the FASTA parts of the text. Several files may have been joined."""
    in_features = True
    for chunk in chunks(text):
        for part in re.split(r"(?m)^(?=>|##gff-version)", chunk):
            if part.startswith((">", "##gff-version")):
                in_features = part[0] != ">"
            if not in_features:
                yield part
    if in_features:
        raise ValueError(
            "this GFF3 file has no sequences under a ##FASTA line; give its FASTA file"
        )


def gfa(text: TextIO) -> Iterator[Record]:
    """Yields the segments, and not the paths through them."""
    segments = (line.rstrip().split("\t") for line in _lines(text) if line.startswith("S\t"))
    if (first := next(segments, None)) is None:
        raise ValueError("this GFA file has no segments")
    version = 2 if re.fullmatch(r"\d+", "".join(first[2:3])) else 1  # which has a length there
    return biopython.gfa(
        (_untagged(each, version + 1) for each in chain([first], segments)), version
    )


def _untagged(fields: list[str], letters_at: int) -> str:
    """Returns a segment's line without its tags, once they are checked. Biopython would print a
    warning for each odd tag, but go on after a wrong length."""
    name, letters = printable("".join(fields[1:2])), "".join(fields[letters_at : letters_at + 1])
    if letters in ("", "*"):
        raise ValueError(f"the segment {name} holds no sequence; give the assembly's FASTA file")
    for tag in fields[letters_at + 1 :]:
        if tag.startswith("LN:i:") and tag != f"LN:i:{len(letters)}":
            raise ValueError(
                f"the segment {name} says {printable(tag)}, but has {len(letters)} letters"
            )
    return "\t".join(fields[: letters_at + 1])


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(MAX_LENGTH + MAX_HEADER):
        if len(line) == MAX_LENGTH + MAX_HEADER:
            raise ValueError(TOO_LONG)
        yield line
