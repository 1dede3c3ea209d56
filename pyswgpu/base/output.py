"""Where results go. A file grows under a partial name, and gets its own only when complete."""

import os
import select
import shutil
import stat
import sys
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from isal import isal_zlib

from pyswgpu.base import compression
from pyswgpu.errors import InputError

PARTIAL_SUFFIX = ".partial"
RECORD_SUFFIX = ".resume"
_FLAGS = os.O_RDWR | getattr(os, "O_BINARY", 0)


class Output:
    """Opening checks the path and changes no file's content. Then `start`, `write`, `finish`.

    With no path it is standard output. That, a pipe or a device is written directly. A name
    may ask for compression, and `pending` is then the text that does not fill a block yet.
    """

    def __init__(self, path: str | None, inputs: Iterable[str]) -> None:
        inputs = list(inputs)
        self.name = path or "standard output"
        self.existed = False  # whether an earlier run left the partial file
        self.size = 0
        self.checksum = 0
        self.pending = b""
        self.unread = False  # whether it is a pipe that its reader has closed
        self._outlives_reader = self._is_aside = False
        self._in_use = threading.Lock()
        self.compression = compression.split_name(self.name)[1]
        self.compressed_last: compression.Compression | None = None
        self.path: str | None = None  # the regular file that this will become
        with self._errors():
            if path is None and sys.stdout is None:
                raise InputError("standard output is closed")
            if path is None:
                self._descriptor = os.dup(sys.stdout.fileno())
            elif path == "/dev/stdout":  # opening it anew would not share its position
                self._descriptor = os.dup(1)
            elif is_stream(path):
                self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
            else:
                self.path = os.path.realpath(path)
                if path.endswith(os.sep) or os.path.isdir(self.path):
                    raise InputError(f"{path}: is a folder; name a file")
                spare_inputs(path, inputs)
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
                if os.path.exists(self.path) and not os.access(self.path, os.W_OK):
                    raise InputError(f"{path}: the file is write-protected")
                self.existed = os.path.exists(self.path + PARTIAL_SUFFIX)
                self._descriptor = os.open(self.path + PARTIAL_SUFFIX, _FLAGS | os.O_CREAT, 0o666)
                self._lock()
                with suppress(OSError):  # there is no earlier file, or the file system has no modes
                    shutil.copymode(self.path, self.path + PARTIAL_SUFFIX)
        self._open = True
        if not self.path and _is_input(self._descriptor, inputs):  # as after the shell's >>
            self._close()
            raise InputError(f"{self.name}: is an input, and would be overwritten")

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        if self._open:
            with suppress(OSError):
                unused = not self.existed and not os.fstat(self._descriptor).st_size
                if self.path and unused and not os.path.exists(self.path + RECORD_SUFFIX):
                    os.remove(self.path + PARTIAL_SUFFIX)
                self._close()

    def is_terminal(self) -> bool:
        return os.isatty(self._descriptor)

    def holds(self, size: int, checksum: int) -> bool:
        """Whether the partial file begins with bytes of this size and CRC-32."""
        found, left = 0, size
        with self._errors():
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            while left and (chunk := os.read(self._descriptor, min(left, 1 << 22))):
                found, left = isal_zlib.crc32(chunk, found), left - len(chunk)
        return not left and found == checksum

    def start(self, size: int = 0, checksum: int = 0, pending: bytes = b"") -> None:
        """Keeps this much of the partial file, and writes on from there."""
        self.size, self.checksum, self.pending = size, checksum, pending
        if self.path:
            with self._errors():
                os.ftruncate(self._descriptor, size)
                os.lseek(self._descriptor, size, os.SEEK_SET)

    def set_aside(self) -> None:
        """Closes a regular file, and ends its lock. From now on it is used only when `taken_up`."""
        if self.path and self._open:
            with self._errors():
                self._close()
            self._is_aside = True

    @contextmanager
    def taken_up(self) -> Iterator[None]:
        """Opens a file that was set aside for a while, and for one thread at a time."""
        with self._in_use:
            if not self._is_aside:
                yield
                return
            with self._errors():
                self._descriptor = os.open(f"{self.path}{PARTIAL_SUFFIX}", _FLAGS)
                self._open, self._is_aside = True, False
                self._lock()
                os.lseek(self._descriptor, self.size, os.SEEK_SET)
            try:
                yield
            finally:
                self.set_aside()

    def compress_last(self) -> None:
        """Goes on with a partial file that is plain, and compresses all of it when it is whole."""
        self.compressed_last, self.compression = self.compression, None

    def outlive_reader(self) -> None:
        """From now on a closed pipe raises no error. It sets `unread`, and the text is dropped."""
        self._outlives_reader = True

    def write(self, chunks: Iterable[bytes]) -> None:
        if self.unread:
            return
        for chunk in self.compression.batches(chunks) if self.compression else chunks:
            if self.compression:
                chunk, self.pending = self.compression.whole_blocks(self.pending + chunk)
            self._write(chunk)

    def write_whole(self, chunks: Iterable[bytes]) -> None:
        """Starts, writes and finishes a file that has no use for resuming."""
        self.start()
        self.write(chunks)
        self.finish()

    def _write(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        with self._errors():
            while rest and not self.unread:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                except BlockingIOError:  # a pipe that was left non-blocking
                    select.select([], [self._descriptor], [])
                except BrokenPipeError:
                    if not self._outlives_reader:
                        raise
                    self.unread = True
        self.size += len(chunk)
        if self.path:
            self.checksum = isal_zlib.crc32(chunk, self.checksum)

    def sync(self) -> None:
        if self.path:
            with self._errors():
                os.fsync(self._descriptor)

    def finish(self) -> None:
        if self.compression:
            self._write(self.compression.ending(self.pending))
        with self._errors():
            if self.path and self.compressed_last:
                _compress(self.path + PARTIAL_SUFFIX, self.path, self.compressed_last)
                self._close()
                os.remove(self.path + PARTIAL_SUFFIX)
            elif self.path:
                os.fsync(self._descriptor)
                self._put_in_place(self.path + PARTIAL_SUFFIX, self.path)
            if self._open:
                self._close()

    def _put_in_place(self, partial: str, path: str) -> None:
        if os.name == "nt":  # which renames no open file; elsewhere the lock must last
            self._close()
        os.replace(partial, path)

    def discard(self) -> None:
        """For a file of which a part is worth nothing."""
        if self.path and self._open:
            with self._errors():
                os.remove(self.path + PARTIAL_SUFFIX)
                self._close()

    def _close(self) -> None:
        self._open = False
        os.close(self._descriptor)

    def _lock(self) -> None:
        with suppress(ImportError, OSError):  # not every system or file system has locks
            import fcntl

            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._close()
                raise InputError(f"{self.name}: another run is writing this file") from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"{self.name}: cannot write: {error.strerror}") from error


def is_stream(path: str) -> bool:
    if os.path.abspath(path).startswith(("/dev/fd/", "/dev/std", "/proc/")):
        return True
    return os.path.exists(path) and stat.S_IFMT(os.stat(path).st_mode) not in (
        stat.S_IFREG,
        stat.S_IFDIR,
    )


def _compress(plain_path: str, path: str, method: compression.Compression) -> None:
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
        with open(plain_path, "rb") as plain, open(os.path.join(folder, "whole"), "wb") as packed:
            while len(text := plain.read(method.block_bytes)) == method.block_bytes:
                packed.write(method.block(text))
            packed.write(method.ending(text))
            packed.flush()
            os.fsync(packed.fileno())
        shutil.copymode(plain_path, packed.name)
        os.replace(packed.name, path)


def spare_inputs(path: str, inputs: Collection[str]) -> None:
    """Refuses an output that would land on an input, itself or by the files beside it."""
    for suffix in ("", PARTIAL_SUFFIX, RECORD_SUFFIX, RECORD_SUFFIX + PARTIAL_SUFFIX):
        refuse_if_input(os.path.realpath(path) + suffix, inputs)


def refuse_if_input(path: str, inputs: Iterable[str]) -> None:
    if _is_input(path, inputs):
        raise InputError(f"{path}: is an input, and would be overwritten")


def _is_input(written: str | int, inputs: Iterable[str]) -> bool:
    """By any name or link. A terminal or /dev/null may well be both read and written."""
    for name in inputs:
        with suppress(OSError):  # one of them does not exist
            read = os.fstat(0) if name == "-" else os.stat(name)
            if stat.S_ISREG(read.st_mode) and os.path.samestat(read, os.stat(written)):
                return True
    return False
