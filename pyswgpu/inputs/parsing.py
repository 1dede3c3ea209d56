"""Records from text in any format, with each failure placed at its record."""

import logging
from collections.abc import Iterator

from pyswgpu.base import streams
from pyswgpu.errors import InputError
from pyswgpu.inputs import fasta, fastq, flat_files
from pyswgpu.inputs.packing import Record
from pyswgpu.inputs.sniffing import Sniffed

log = logging.getLogger(__name__)

_PARSERS = {"fasta": fasta.records, "fastq": fastq.records, "flat": flat_files.records}


def parse(source: str, first: int, stream: streams.Stream, found: Sniffed) -> Iterator[Record]:
    """`first` is the number of the stream's next record in its source."""
    if found.title_lines:
        log.warning(
            "%s: skipped %d line(s) of text above the first record", source, found.title_lines
        )
    text = stream.text()
    for _ in range(found.lines_before):
        text.readline()
    done = first
    try:
        for record in _PARSERS[found.format](text):
            yield record
            done += 1
    except (*streams.READ_ERRORS, ValueError) as error:
        cause = streams.describe(error) if isinstance(error, streams.READ_ERRORS) else error
        raise InputError(f"{source}, record {done + 1}: {cause}") from error
