"""Reads adapters, with the marks and the options that are written among their letters."""

import logging
import os
from collections.abc import Iterator
from typing import IO, Any

from pyswgpu.base import streams
from pyswgpu.errors import InputError
from pyswgpu.inputs import objects
from pyswgpu.inputs.files import source_name
from pyswgpu.inputs.oligos import patterns
from pyswgpu.inputs.parsers import unreadable
from pyswgpu.inputs.parsers.parsing import parse
from pyswgpu.inputs.parsers.sniffing import sniff
from pyswgpu.inputs.reading import Source, is_open_file, path_of, refuse_if_sequence
from pyswgpu.inputs.records.packing import Record, pack
from pyswgpu.jobs.trim import edits, headers, notation
from pyswgpu.jobs.trim.adapters import Adapter, Tolerance
from pyswgpu.model.sequences import place

log = logging.getLogger(__name__)


def read(given: Source, tolerance: Tolerance) -> list[Adapter]:
    """Reads the adapters from a file or a collection. `tolerance` is for those that do not state
    their own."""
    source, adapters = "the adapters", []
    if isinstance(given, str):
        refuse_if_sequence(source, given)
    if isinstance(given, str | os.PathLike) or is_open_file(given):
        source = source_name(path_of(given) or source)
        records = _records_as_written(source, given)
    else:
        records = objects.records(source, objects.collection(source, given))
    for number, record in enumerate(records):
        try:
            adapters.append(_adapter(source, number, record, tolerance))
        except ValueError as error:
            raise InputError(f"{place(source, number, record[0])}: {error}") from error
    if not adapters:
        raise InputError(f"{source}: there is no adapter in it")
    return adapters


def _records_as_written(source: str, file: str | os.PathLike[str] | IO[Any]) -> Iterator[Record]:
    """Yields the records unchanged, with a tab after each id. The usual readers would take a link's
    dots for gaps, and refuse the other marks."""
    try:
        with streams.opened(file) as stream:
            if records := patterns.as_written(source, stream):
                yield from records
            elif found := sniff(source, stream):
                for title, *rest in parse(source, 0, stream, found):
                    yield "\t".join(title.split(maxsplit=1)), *rest
            stream.report(source)
    except FileNotFoundError as error:
        raise InputError(unreadable.missing(source)) from error
    except streams.READ_ERRORS as error:
        raise InputError(f"{source}: {streams.describe(error)}") from error


def _adapter(source: str, number: int, record: Record, tolerance: Tolerance) -> Adapter:
    title, text, *qualities = record

    def cleaned(letters: str) -> str:
        return pack(source, number, [(title, letters)], spaces_in_ids=False).letters.text(0)

    if qualities:  # each has its letter, so in FASTQ a dot is a base that was not called
        text = text.replace(".", "N")
    end = headers.named_end(title)
    parts = notation.parts(text, end, tolerance, cleaned)
    for part in parts:
        edits.check_size(len(part.letters), part.most_errors)
    if end is None and not parts[0].five_prime and headers.hints_at_five_prime(title):
        where = place(source, number, title)
        log.warning("%s: taken for a 3' adapter, as its header does not say end=5", where)
    return Adapter(title.partition("\t")[0], parts)
