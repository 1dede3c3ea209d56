"""Records from text, through Biopython's streaming parsers."""

import threading
import warnings
from collections.abc import Iterator
from itertools import filterfalse
from operator import methodcaller
from typing import TextIO

from pyswgpu.errors import InputError
from pyswgpu.inputs import streams
from pyswgpu.inputs.packing import Record

_IMPORTING = threading.Lock()  # its modules import each other, and two readers would deadlock
_FASTQ_CAUSES = {
    "End of file without": "the file ends before the record's qualities; it is truncated",
    "Unexpected end of file": "the file ends inside the record; it is truncated",
    "Sequence and quality captions": "the '+' line names another record than the '@' line",
    "Whitespace is not allowed": "white space in the sequence, or a missing '+' line",
}


def parse(source: str, first: int, text: TextIO, file_format: str) -> Iterator[Record]:
    """`first` is the number of the text's first record in its source."""
    done = first
    try:
        for record in _records(text, file_format):
            yield record
            done += 1
    except (*streams.READ_ERRORS, ValueError) as error:
        cause = streams.describe(error) if isinstance(error, streams.READ_ERRORS) else _cause(error)
        raise InputError(f"{source}, record {done + 1}: {cause}") from error


def _records(text: TextIO, file_format: str) -> Iterator[Record]:
    with _IMPORTING:
        from Bio.SeqIO.FastaIO import SimpleFastaParser
        from Bio.SeqIO.QualityIO import FastqGeneralIterator
    if file_format == "fasta":
        yield from SimpleFastaParser(filterfalse(methodcaller("startswith", ";"), text))
    elif file_format == "fastq":
        yield from FastqGeneralIterator(text)
    else:
        yield from _annotated_records(text, file_format)


def _annotated_records(text: TextIO, file_format: str) -> Iterator[Record]:
    """GenBank, EMBL and UniProt entries, parsed one at a time so that none can be passed over."""
    entry: list[str] = []
    first_word = "LOCUS " if file_format == "genbank" else "ID   "
    for line in text:
        if not entry and not line.strip():
            continue
        if line.startswith(first_word) == bool(entry):
            raise ValueError(
                "the entry has no closing '//' line"
                if entry
                else f"expected a line that starts with {first_word.strip()}"
            )
        entry.append(line)
        if line.startswith("//"):
            yield _annotated_record("".join(entry), file_format)
            entry = []
    if entry:
        raise ValueError("the entry has no closing '//' line; the file is truncated")


def _annotated_record(entry: str, file_format: str) -> Record:
    from io import StringIO

    from Bio import SeqIO

    # Most of Biopython's warnings are about annotations, which we do not use.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            record = SeqIO.read(StringIO(entry), file_format)
        except Exception as error:  # its scanners also fail by assertion and by index
            raise ValueError(f"not a valid {file_format} entry: {error}") from error
    for warning in caught:
        if "sequence length" in str(warning.message).lower():
            raise ValueError(str(warning.message))
    if not record.seq.defined:
        raise ValueError(f"the entry {record.id} holds no sequence")
    return f"{record.id} {record.description}", str(record.seq)


def _cause(error: Exception) -> str:
    message = " ".join(str(error).split())
    for beginning, cause in _FASTQ_CAUSES.items():
        if message.startswith(beginning):
            return cause
    if message.startswith("Lengths of sequence and quality"):
        letters, _, qualities = message.rpartition("(")[2].strip(").").split()
        return f"{letters} letters but {qualities} qualities"
    return message if message.isprintable() and len(message) < 200 else ascii(message[:200])
