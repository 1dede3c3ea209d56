"""Records from text in any format, with each failure placed at its record."""

from collections.abc import Iterator
from typing import TextIO

from pyswgpu.base import streams
from pyswgpu.errors import InputError
from pyswgpu.inputs import fasta, fastq, flat_files
from pyswgpu.inputs.packing import Record

_PARSERS = {"fasta": fasta.records, "fastq": fastq.records, "flat": flat_files.records}


def parse(source: str, first: int, text: TextIO, file_format: str) -> Iterator[Record]:
    """`first` is the number of the text's first record in its source."""
    done = first
    try:
        for record in _PARSERS[file_format](text):
            yield record
            done += 1
    except (*streams.READ_ERRORS, ValueError) as error:
        cause = streams.describe(error) if isinstance(error, streams.READ_ERRORS) else error
        raise InputError(f"{source}, record {done + 1}: {cause}") from error
