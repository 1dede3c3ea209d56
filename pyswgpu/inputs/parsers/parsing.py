"""Records from a file in any format, with each failure placed at its record."""

import logging
from collections.abc import Iterator
from pathlib import Path

from pyswgpu.base import compression, streams
from pyswgpu.errors import InputError
from pyswgpu.inputs.parsers import fasta, fastq, flat_files
from pyswgpu.inputs.parsers.sniffing import Sniffed
from pyswgpu.inputs.records.lines import chunks
from pyswgpu.inputs.records.packing import Record

log = logging.getLogger(__name__)


def parse(
    source: str, first: int, stream: streams.Stream, found: Sniffed, blank: str = ""
) -> Iterator[Record]:
    """Yields a stream's records. `first` is the number of the stream's next record in its source. A
    space among the letters of FASTA becomes `blank`."""
    if found.title_lines:
        warn_of_title(source, found.title_lines)
    done = first
    try:
        for record in _records(source, stream, found, blank):
            yield record
            done += 1
    except (*streams.READ_ERRORS, ValueError) as error:
        cause = streams.describe(error) if isinstance(error, streams.READ_ERRORS) else error
        raise InputError(f"{source}, record {done + 1}: {cause}") from error


def warn_of_title(source: str, lines: int) -> None:
    log.warning("%s: skipped %d line(s) of text above the first record", source, lines)


def default_id(source: str) -> str:
    """Returns the id for a record that has no name but its file's."""
    return "_".join(Path(compression.split_name(source)[0]).stem.split())


def _records(source: str, stream: streams.Stream, found: Sniffed, blank: str) -> Iterator[Record]:
    text = stream.text()
    for _ in range(found.lines_before):
        text.readline()
    match found.format:
        case "fasta":
            return fasta.records(chunks(text), blank)
        case "fastq":
            return fastq.records(text)
        case "flat":
            return flat_files.records(text)
    # The usual formats should not wait for these imports.
    from pyswgpu.inputs.parsers import alignment_files, assemblies, binary_files

    match found.format:
        case "GFF3":
            return assemblies.gff3(text)
        case "GFA":
            return assemblies.gfa(text)
        case "ABI":
            return binary_files.trace(stream, default_id(source))
        case "2bit":
            return binary_files.two_bit(stream)
    return alignment_files.sequences(text, found.format)
