"""The patterns of `find` and the adapters of `trim`, in which marks and dots have a meaning."""

import re
from collections.abc import Iterable, Iterator

from pyswgpu.base.streams import Stream
from pyswgpu.errors import InputError
from pyswgpu.inputs.oligos import marks, tables
from pyswgpu.inputs.parsers import sniffing
from pyswgpu.inputs.parsers.parsing import parse
from pyswgpu.inputs.prepared import layout
from pyswgpu.inputs.records.packing import Record, in_blocks
from pyswgpu.model.sequences import Sequences, place

_FIRST_BLANK = re.compile(r"\s")


def as_written(source: str, stream: Stream, only_primers: bool = False) -> Iterator[Record] | None:
    """Returns the records of FASTA, a list or a table, with a tab after each id. Any other file has
    no room for marks, and gives None."""
    if sniffing.is_bare_text(source, stream) and (
        listed := tables.records(source, stream, only_primers)
    ):
        return listed
    found = sniffing.sniff(source, stream)
    if not found or found.format != "fasta":
        return None
    records = parse(source, 0, stream, found, blank="\t")  # which sets a label apart
    return ((_FIRST_BLANK.sub("\t", title.strip(), 1), text) for title, text in records)


def in_file(only_primers: bool, source: str, stream: Stream) -> Iterator[Sequences] | None:
    if stream.begins_with(layout.SIGNATURE):
        return None
    if (records := as_written(source, stream, only_primers)) is None:
        return None
    return _reported(source, stream, in_records(source, records))


def in_records(source: str, records: Iterable[Record]) -> Iterator[Sequences]:
    plain = (_plain(source, number, record) for number, record in enumerate(records))
    return in_blocks(source, 0, plain, spaces_in_ids=True)


def _reported(source: str, stream: Stream, blocks: Iterator[Sequences]) -> Iterator[Sequences]:
    yield from blocks
    stream.report(source)


def _plain(source: str, number: int, record: Record) -> Record:
    if len(record) > 2:  # each letter has its quality, so none may go
        return record
    try:
        # Whether it is DNA or protein is not yet known, and X is any letter in both.
        return record[0], marks.bases(record[1]).replace(".", "X")
    except ValueError as error:
        raise InputError(f"{place(source, number, record[0])}: {error}") from error
