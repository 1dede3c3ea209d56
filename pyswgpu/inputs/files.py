"""Blocks of sequences from a path, standard input or an open file."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from pyswgpu.base import streams
from pyswgpu.errors import InputError
from pyswgpu.inputs import objects
from pyswgpu.inputs.parsers import bulk, unreadable
from pyswgpu.inputs.parsers.flat_files import FIRST_LINE
from pyswgpu.inputs.parsers.parsing import parse
from pyswgpu.inputs.parsers.sniffing import Sniffed, profile_format, sam_format, sniff
from pyswgpu.inputs.prepared.file import PreparedFile, in_stream
from pyswgpu.inputs.records.packing import in_blocks
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

Special = Callable[[str, streams.Stream], Iterator[Sequences] | None]
FromPrepared = Callable[[PreparedFile], Iterable[Sequences]]
_BARE_SEQUENCES = re.compile(rf"\s*(?!{FIRST_LINE})[A-Za-z*.~-][A-Za-z*.~?\s-]*")


@dataclass(frozen=True)
class Manner:
    """Says how a file is read.

    `may_be_empty` holds for what an earlier step wrote to its end: a pipe or a compressed file. An
    empty plain file is as likely to be left by a step that failed. `special` reads first, if it
    knows the content. `large_chunks` give fewer blocks, for more memory.
    """

    from_prepared: FromPrepared
    may_be_empty: bool = False
    special: Special | None = None
    large_chunks: bool = False


def source_name(path: str) -> str:
    return "standard input" if path == streams.STANDARD_INPUT else path


def read_file(source: str, file: str | IO[Any], manner: Manner) -> Iterator[Sequences]:
    """Yields a file's records in blocks."""
    done, letters = 0, 0
    try:
        with streams.opened(file) as stream:
            if manner.special and (blocks := manner.special(source, stream)):
                yield from blocks
                return
            if prepared := in_stream(source, stream):
                yield from manner.from_prepared(prepared)
                stream.report(source)
                return
            if not isinstance(file, str) and _is_bare_sequences(stream.head):
                # To Python, an open file is also an iterable of lines.
                yield from in_blocks(source, 0, objects.records(source, stream.text()), True)
                return
            for block, share_read in _blocks(source, stream, manner):
                done, letters = done + len(block), letters + len(block.letters.data)
                after = letters * (1 / share_read - 1) if share_read else math.inf
                first = done - len(block)
                yield replace(block, source=source, first=first, letters_after=after)
            stream.report(source)
    except FileNotFoundError as error:
        raise InputError(unreadable.missing(source)) from error
    except streams.READ_ERRORS as error:
        where = f"{source}, after record {done}" if done else source
        raise InputError(f"{where}: {streams.describe(error)}") from error


def _is_bare_sequences(head: str) -> bool:
    return bool(_BARE_SEQUENCES.fullmatch(head)) and not profile_format(head)


def _blocks(
    source: str, stream: streams.Stream, manner: Manner
) -> Iterator[tuple[Sequences, float]]:
    """Yields each block with the share of the file that has been used so far, or 0 if that is
    unknown."""
    if not (kind := sam_format(stream)):
        yield from _parsed(source, stream, sniff(source, stream), manner)
        return
    from pyswgpu.inputs.parsers.sam_files import SamFile  # the usual formats need not wait for it

    file = SamFile(source, stream, kind)
    with file.as_fastq() as text:
        found = Sniffed("fastq") if text.head else None
        for block, share_read in _parsed(source, text, found, manner):
            qualities = block.qualities if file.has_qualities else None
            yield replace(block, qualities=qualities, read_groups=file.read_groups), share_read


def _parsed(
    source: str, stream: streams.Stream, found: Sniffed | None, manner: Manner
) -> Iterator[tuple[Sequences, float]]:
    if found is None:
        if not manner.may_be_empty or stream.is_plain_file:
            raise InputError(f"{source}: the file is empty")
        log.warning("%s: holds no records", source)
        yield next(in_blocks(source, 0, [], False)), 1
        return
    done = 0
    if found.format in bulk.FORMATS and not found.lines_before and stream.is_utf8:
        splitter = bulk.Splitter(stream.read_into, found.format, manner.large_chunks)
        for block in splitter:
            done += len(block)
            yield block, 1 if splitter.is_done else stream.share_read() * splitter.share_used()
        if splitter.is_done:
            return
        stream.put_back(splitter.take_unused())
    for block in in_blocks(source, done, parse(source, done, stream, found), False):
        yield block, stream.share_read() if block.letters_after else 1
