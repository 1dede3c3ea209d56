"""Blocks of sequences from a file, a pipe or standard input."""

import logging
import math
from collections.abc import Generator, Iterator
from dataclasses import replace

from pyswgpu.errors import InputError
from pyswgpu.inputs import bulk, streams
from pyswgpu.inputs.packing import in_blocks
from pyswgpu.inputs.parsing import parse
from pyswgpu.inputs.sniffing import sniff
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)


def source_name(path: str) -> str:
    return "standard input" if path == streams.STANDARD_INPUT else path


def read_file(path: str) -> Iterator[Sequences]:
    source, done, letters = source_name(path), 0, 0
    try:
        with streams.opened(path) as stream:
            for block, share_read in _blocks(source, stream):
                done, letters = done + len(block), letters + len(block.letters.data)
                after = letters * (1 / share_read - 1) if share_read else math.inf
                first = done - len(block)
                yield replace(block, source=source, first=first, letters_after=after)
    except streams.READ_ERRORS as error:
        where = f"{source}, after record {done}" if done else source
        raise InputError(f"{where}: {streams.describe(error)}") from error


def _blocks(source: str, stream: streams.Stream) -> Iterator[tuple[Sequences, float]]:
    """Each with the share of the file that has been used so far, or 0 if that is unknown."""
    found = sniff(source, stream.head)
    if found.title_lines:
        log.warning(
            "%s: skipped %d line(s) of text above the first record", source, found.title_lines
        )
    done, unread = 0, b""
    if found.format in bulk.FORMATS and not found.lines_before and stream.is_utf8:
        done, unread = yield from _in_bulk(stream, found.format)
    text = stream.text(unread.lstrip(b"\r\n") if done else unread)
    for _ in range(found.lines_before):
        text.readline()
    for block in in_blocks(source, done, parse(source, done, text, found.format), False):
        yield block, stream.share_read() if block.letters_after else 1


def _in_bulk(
    stream: streams.Stream, file_format: str
) -> Generator[tuple[Sequences, float], None, tuple[int, bytes]]:
    splitter, done = bulk.Splitter(stream.read_into, file_format), 0
    for block in splitter:
        done += len(block)
        yield block, stream.share_read() * splitter.share_used()
    return done, splitter.unused()
