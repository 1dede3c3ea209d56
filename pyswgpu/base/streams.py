"""Opens a file, pipe or standard input, whatever its compression and encoding."""

import bz2
import errno
import io
import json
import logging
import lzma
import os
import select
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, cast

from isal import isal_zlib

from pyswgpu.base import bgzf
from pyswgpu.base.compression import zstd
from pyswgpu.errors import InputError

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
_GzipError = cast(type[Exception], isal_zlib.error)  # which its stubs take for an instance
# What reading a `Stream` can raise.
READ_ERRORS = (OSError, EOFError, _GzipError, lzma.LZMAError, zstd.ZstdError, UnicodeError)

# A file's format and encoding are told from so many of its first bytes. It is an estimate, not
# tuned, and results depend on it.
_HEAD_BYTES = 1 << 16
# The compressed bytes in one call, after each of which the GIL must be won back. It is an estimate,
# not tuned, and no result depends on it.
_INFLATED_AT_ONCE = 1 << 18
# A matrix or config file with more characters is refused, and so many bytes after a gzip stream are
# searched for records. It is an estimate, far above any real need.
_MOST_TEXT = 1 << 24
_NO_END_BLOCK = "has no BGZF end block, so check that the file is complete"
_GZIP = b"\x1f\x8b\x08"
_BZIP2, _XZ, _ZSTD = b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"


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


class _Gzip:
    """Joined gzip members. Unlike the standard reader, it sees what comes after the last one."""

    def __init__(self, source: io.BufferedReader, remarks: list[str]) -> None:
        self._source, self._remarks = source, remarks
        self._unread = b""
        self._member: Any = None
        self._member_bytes, self._ends_a_line = 0, True
        self._end_block_due = False

    def read(self, size: int) -> bytes:
        while self._member or self._begin_member():
            compressed = self._unread or self._source.read(min(size, _INFLATED_AT_ONCE))
            data: bytes = self._member.decompress(compressed, size)
            self._unread = self._member.unconsumed_tail
            if self._member.eof:
                self._unread, self._member = self._member.unused_data, None
            elif not data and not compressed:
                raise EOFError
            if data:
                self._member_bytes += len(data)
                self._ends_a_line = data.endswith((b"\n", b"\r"))
                return data
        return b""

    def _begin_member(self) -> bool:
        head = self._unread.lstrip(b"\0")  # padding
        while len(head) < len(bgzf.END) and (more := self._source.read(_HEAD_BYTES)):
            head = (head + more).lstrip(b"\0")
        if not head.startswith(_GZIP[:2]):
            self._unread = b""
            self._end(head + self._source.read(_MOST_TEXT))
            return False
        if head[10:16] == bgzf.END[10:16]:
            self._end_block_due = not head.startswith(bgzf.END)
        self._unread, self._member_bytes = head, 0
        self._member = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
        return True

    def _end(self, rest: bytes) -> None:
        if rest == _GZIP[:1]:
            raise EOFError
        if rest and (self._end_block_due or _may_hold_records(rest)):
            raise _GzipError("what follows a gzip stream is no further one, but may hold records")
        if rest:
            self._remarks.append("bytes after the end of the gzip data are left out")
            while self._source.read(_HEAD_BYTES):  # lest a later read find them
                pass
        if self._end_block_due:
            if self._member_bytes >= bgzf.BLOCK and not self._ends_a_line:
                raise EOFError
            self._end_block_due = False
            self._remarks.append(_NO_END_BLOCK)


def _may_hold_records(rest: bytes) -> bool:
    """Whether these bytes after a gzip stream could be a damaged one, or another file."""
    nearly_gzip = sum(map(int.__eq__, rest[:3], _GZIP)) == 2 or rest.startswith(_GZIP[1:])
    text = rest.lstrip().startswith((b">", b"@", b"LOCUS ", b"ID   "))
    return nearly_gzip or text or _GZIP in rest or rest.startswith((_BZIP2, _XZ, _ZSTD))


def _decompressed(stream: io.BufferedReader, remarks: list[str]) -> io.BufferedReader:
    for _ in range(3):  # downloads do come compressed twice
        head = stream.peek()
        if head.startswith(_GZIP[:2]):
            stream = _peekable(_Gzip(stream, remarks).read)
        elif head.startswith(_BZIP2):
            stream = _peekable(_Members(stream, bz2.BZ2Decompressor).read)
        elif head.startswith(_XZ):
            stream = _peekable(_Members(stream, lzma.LZMADecompressor).read)
        elif head.startswith(_ZSTD) or head[1:4] == b"*M\x18":  # or a skippable frame
            # By default it refuses the large windows of `zstd --long`.
            window = zstd.DecompressionParameter.window_log_max
            stream = _peekable(zstd.ZstdFile(stream, options={window: window.bounds()[1]}).read)
    return stream


class Stream:
    """A file's decompressed bytes. `head` is a copy of their beginning, as text. Only a regular
    file has a `size`, and only a plain one that was opened by name is `mappable`."""

    def __init__(
        self,
        read_into: Callable[[memoryview], int],
        size: int | None,
        named_file: io.FileIO | None = None,
    ) -> None:
        self._read_into, self._size, self._bytes_read = read_into, size, 0
        self._remarks: list[str] = []
        self._put_back: deque[memoryview] = deque()
        stored: io.BufferedReader = io.BufferedReader(_Reader(self._read_file), _HEAD_BYTES)
        self._content = _decompressed(stored, self._remarks)
        self.is_plain_file = size is not None and self._content is stored
        self.mappable = named_file if self.is_plain_file else None
        head = self.head_bytes = self._content.peek()
        self._encoding = json.detect_encoding(head)
        self.is_utf8 = self._encoding in ("utf-8", "utf-8-sig")
        self.head = head.decode(self._encoding, "replace")
        self.head_is_all = len(head) < _HEAD_BYTES

    def begins_with(self, signature: bytes) -> bool:
        return self.head_bytes.startswith(signature)

    def read_into(self, buffer: memoryview) -> int:
        """Fills the buffer, unless the file ends. A plain file's bytes are not copied on the
        way."""
        return self._content.readinto(buffer)

    def put_back(self, parts: Iterable[memoryview]) -> None:
        """Has `binary` and `text` begin with these parts, each of which is let go once it is
        read."""
        self._put_back.extend(filter(None, parts))

    def binary(self) -> io.BufferedReader:
        return _peekable(self._read_rest)

    def text(self) -> io.TextIOWrapper:
        """Returns the content as text, in which bytes that are not UTF-8 survive as surrogates."""
        errors = "surrogateescape" if self.is_utf8 else "strict"
        return io.TextIOWrapper(self.binary(), self._encoding, errors)

    def share_read(self) -> float:
        """Returns the share of the file that has been read, or 0 for a pipe."""
        size = self._size or 0
        return self._bytes_read / size if size and size >= self._bytes_read else 0

    @property
    def lacks_end_block(self) -> bool:
        """Whether it is BGZF that has ended without the block that marks the end."""
        return _NO_END_BLOCK in self._remarks

    def report(self, name: str) -> None:
        """Warns of what was odd. Call it last, so that a file that is refused gets one message."""
        for remark in self._remarks:
            log.warning("%s: %s", name, remark)

    def _read_rest(self, size: int) -> bytes:
        if not self._put_back:
            return self._content.read(size)
        part = self._put_back.popleft()
        if len(part) > size:
            self._put_back.appendleft(part[size:])
        return bytes(part[:size])

    def _read_file(self, buffer: memoryview) -> int:
        count = self._read_into(buffer)
        self._bytes_read += count
        return count


def _read_waiting(file: io.FileIO, buffer: memoryview) -> int:
    while (count := file.readinto(buffer)) is None:  # a pipe that was left non-blocking
        select.select([file], [], [])
    return count


def _bytes_of(file: IO[Any]) -> Callable[[memoryview], int]:
    """Reads on in a caller's open file, be it text or binary."""
    if getattr(file, "closed", False):
        raise OSError(errno.EBADF, "it is closed")
    unread = io.BytesIO()

    def read_into(buffer: memoryview) -> int:
        nonlocal unread
        if count := unread.readinto(buffer):
            return count
        data = file.read(_HEAD_BYTES)
        unread = io.BytesIO(
            data.encode(errors="surrogateescape") if isinstance(data, str) else data
        )
        return unread.readinto(buffer)

    return read_into


@contextmanager
def opened(source: str | os.PathLike[str] | IO[Any]) -> Iterator[Stream]:
    """Opens a source as a Stream. Only the string "-" is standard input. A file that is already
    open stays so."""
    if not isinstance(source, str | os.PathLike):
        yield Stream(_bytes_of(source), None)
        return
    is_stdin = source == STANDARD_INPUT
    if is_stdin and sys.stdin is None:
        raise OSError(errno.EBADF, "it is closed")
    # Unbuffered, so a thread waiting on a pipe holds no lock that the interpreter's exit needs.
    with io.FileIO(0, closefd=False) if is_stdin else io.FileIO(source) as file:
        status = os.fstat(file.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        yield Stream(partial(_read_waiting, file), size, None if is_stdin else file)


def small_text(path: os.PathLike[str], name: str) -> str:
    """Returns the whole text of a file of settings or scores."""
    try:
        with opened(path) as stream:
            text = stream.text().read(_MOST_TEXT + 1)
    except READ_ERRORS as error:
        raise InputError(f"{name}: {describe(error)}") from error
    if len(text) > _MOST_TEXT:
        raise InputError(f"{name}: longer than the limit of {_MOST_TEXT:,} characters")
    stream.report(name)
    return text


def describe(error: Exception) -> str:
    """The cause behind one of READ_ERRORS, for the user."""
    if isinstance(error, EOFError):
        return "the compressed data ends early; the file is truncated"
    if isinstance(error, UnicodeError):
        encoding = getattr(error, "encoding", "Unicode").upper()
        return f"the {encoding} text is damaged or truncated, or in another encoding"
    if isinstance(error, io.UnsupportedOperation):
        return "it is not open for reading"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"the compressed data is damaged ({error})"
