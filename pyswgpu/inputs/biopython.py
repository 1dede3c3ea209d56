"""Biopython's parsers, fed with our text, and their failures in our words."""

import io
import threading
from collections.abc import Iterator
from typing import Any

from pyswgpu.inputs.packing import Record

_IMPORTING = threading.Lock()  # its modules import each other, and two readers would deadlock
_FASTQ_CAUSES = {
    "End of file without": "the file ends before the record's qualities; it is truncated",
    "Unexpected end of file": "the file ends inside the record; it is truncated",
    "Sequence and quality captions": "the '+' line names another record than the '@' line",
    "Whitespace is not allowed": "white space in the sequence, or a missing '+' line",
}


def fasta(lines: Iterator[str]) -> Iterator[Record]:
    with _IMPORTING:
        from Bio.SeqIO.FastaIO import SimpleFastaParser
    yield from SimpleFastaParser(lines)


def alignment(text: str, file_format: str) -> Any:
    with _IMPORTING:
        from Bio import AlignIO
    try:
        return AlignIO.read(io.StringIO(text), file_format)
    except (AssertionError, IndexError) as error:
        raise ValueError(f"its lines are not laid out as in the {file_format} format") from error


def fastq(lines: Iterator[str]) -> Iterator[Record]:
    with _IMPORTING:
        from Bio.SeqIO.QualityIO import FastqGeneralIterator
    handle: Any = _Handle(lines)
    try:
        yield from FastqGeneralIterator(handle)
    except ValueError as error:
        message = str(error)
        if message.startswith("Lengths of sequence and quality"):
            letters, _, qualities = message.rpartition("(")[2].strip(").").split()
            raise ValueError(f"{letters} letters but {qualities} qualities") from error
        for beginning, cause in _FASTQ_CAUSES.items():
            if message.startswith(beginning):
                raise ValueError(cause) from error
        raise


class _Handle:
    """As much of a text file as the FASTQ parser uses."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def __next__(self) -> str:
        return next(self._lines)

    def readline(self) -> str:
        return next(self._lines, "")

    def read(self, _size: int) -> str:
        """It reads nothing, to tell text from bytes."""
        return ""
