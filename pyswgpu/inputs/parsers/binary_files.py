"""Sanger traces and 2bit genomes. Whatever is wrong raises ValueError."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from pyswgpu.base.streams import Stream
from pyswgpu.inputs.parsers import biopython
from pyswgpu.inputs.records.packing import Record


def trace(stream: Stream, default_id: str) -> Iterator[Record]:
    """The base calls with their qualities, under the sample's name."""
    with _seekable(stream) as file:
        for title, letters, *qualities in biopython.binary(file, "abi"):
            if not letters:
                raise ValueError("the trace holds no base calls")
            yield "_".join(title.split()) or default_id, letters, *qualities


def two_bit(stream: Stream) -> Iterator[Record]:
    with _seekable(stream) as file:
        yield from biopython.binary(file, "twobit")


class _Complete(io.BufferedReader):
    """A file that refuses a read past its end. Biopython takes the numbers that a cut file lacks
    for zeros, and so gives empty records."""

    name = ""  # it would take a file descriptor for a path

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0):
            raise ValueError("the file ends inside the record; it is truncated")
        return data


@contextmanager
def _seekable(stream: Stream) -> Iterator[IO[bytes]]:
    """Gives the stream as a file that can seek. Both formats have an index, so a pipe or a
    compressed file is first copied."""
    with ExitStack() as stack:
        file: IO[bytes] | None = stream.mappable
        if file is None:
            file = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream.binary(), file)
        file.seek(0)
        yield stack.enter_context(_Complete(io.FileIO(file.fileno(), closefd=False)))
