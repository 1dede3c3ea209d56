"""Opens a file, pipe or standard input, whatever its compression and encoding."""

import bz2
import errno
import gzip
import io
import json
import lzma
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyswgpu.base import bgzf

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"
# What reading a `Stream` can raise.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, UnicodeError)

_HEAD_BYTES = 1 << 16


class _Reader(io.RawIOBase):
    """Fills every read that it can, so that one peek at a pipe sees a whole head."""

    def __init__(self, read_into: Callable[[memoryview], int]) -> None:
        self._read_into = read_into

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled, view = 0, memoryview(buffer)
        while filled < len(view) and (count := self._read_into(view[filled:])):
            filled += count
        return filled


def _peekable(read: Callable[[int], bytes]) -> io.BufferedReader:
    def read_into(buffer: memoryview) -> int:
        data = read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    return io.BufferedReader(_Reader(read_into), _HEAD_BYTES)


class _Members:
    """Joined bzip2 or xz streams. The standard readers drop a damaged later one in silence."""

    def __init__(self, source: io.BufferedReader, decompressor: Callable[[], Any]) -> None:
        self._source, self._new_decompressor = source, decompressor
        self._decompressor = decompressor()

    def read(self, size: int) -> bytes:
        while True:
            compressed = b""
            if self._decompressor.eof:
                compressed = self._decompressor.unused_data
                while not (compressed := compressed.lstrip(b"\0")):  # padding between streams
                    if not (compressed := self._source.read(_HEAD_BYTES)):
                        return b""
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (
                compressed := self._source.read(_HEAD_BYTES)
            ):
                raise EOFError
            if data := self._decompressor.decompress(compressed, size):
                return bytes(data)


class _Bgzf:
    """Insists on bgzip's end marker: a file cut between two blocks is still valid gzip. Ordinary
    gzip may follow the marker."""

    def __init__(self, source: io.BufferedReader) -> None:
        self._source, self._tail, self._ended = source, b"", False

    def read(self, size: int) -> bytes:
        data = self._source.read(size)
        recent = self._tail + data
        self._tail = recent[-len(bgzf.END) :]
        last_block = recent.rfind(bgzf.END[:16])
        if 0 <= last_block <= len(recent) - len(bgzf.END):
            self._ended = recent.startswith(bgzf.END, last_block)
        if not data and not self._ended:
            raise EOFError
        return data


def _decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    for _ in range(3):  # downloads do come compressed twice
        head = stream.peek()
        if head.startswith(b"\x1f\x8b"):
            if head[10:16] == bgzf.END[10:16]:
                stream = _peekable(_Bgzf(stream).read)
            stream = _peekable(gzip.GzipFile(fileobj=stream).read)
        elif head.startswith(b"BZh"):
            stream = _peekable(_Members(stream, bz2.BZ2Decompressor).read)
        elif head.startswith(b"\xfd7zXZ\0"):
            stream = _peekable(_Members(stream, lzma.LZMADecompressor).read)
        elif head.startswith(b"\x28\xb5\x2f\xfd") or head[1:4] == b"*M\x18":  # or a skippable frame
            stream = _peekable(zstd.ZstdFile(stream).read)
    return stream


class Stream:
    """A file's decompressed bytes. `head` is a copy of their beginning, as text."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._size, self._bytes_read = os.fstat(file.fileno()).st_size, 0
        self._content = _decompressed(io.BufferedReader(_Reader(self._read_file), _HEAD_BYTES))
        head = self._content.peek()
        self._encoding = json.detect_encoding(head)
        self.is_utf8 = self._encoding in ("utf-8", "utf-8-sig")
        self.head = head.decode(self._encoding, "replace")

    def read_into(self, buffer: memoryview) -> int:
        """Fills it, unless the file ends. A plain file's bytes are not copied on the way."""
        return self._content.readinto(buffer)

    def text(self, unread: bytes) -> io.TextIOWrapper:
        """The rest, after these bytes. What is not UTF-8 survives as surrogates."""
        before = io.BytesIO(unread)
        rest = _peekable(lambda size: before.read(size) or self._content.read(size))
        return io.TextIOWrapper(
            rest, self._encoding, "surrogateescape" if self.is_utf8 else "strict"
        )

    def share_read(self) -> float:
        """0 for a pipe."""
        return self._bytes_read / self._size if self._size >= self._bytes_read else 0

    def _read_file(self, buffer: memoryview) -> int:
        while (count := self._file.readinto(buffer)) is None:  # a pipe that was left non-blocking
            select.select([self._file], [], [])
        self._bytes_read += count
        return count


@contextmanager
def opened(path: str) -> Iterator[Stream]:
    if path == STANDARD_INPUT and sys.stdin is None:
        raise OSError(errno.EBADF, "it is closed")
    # Unbuffered, so a thread waiting on a pipe holds no lock that the interpreter's exit needs.
    with io.FileIO(0, closefd=False) if path == STANDARD_INPUT else io.FileIO(path) as file:
        yield Stream(file)


def describe(error: Exception) -> str:
    """The cause behind one of READ_ERRORS, for the user."""
    if isinstance(error, EOFError):
        return "the compressed data ends early; the file is truncated"
    if isinstance(error, UnicodeError):
        return "the UTF-16 or UTF-32 text is damaged or truncated"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"the compressed data is damaged ({error})"
