"""Arrays that grow by appending, and move to a temporary file when they get large."""

import tempfile
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.arrays import Array
from pyswgpu.errors import InputError


class Spool:
    def __init__(self, dtype: DTypeLike, bytes_in_memory: int) -> None:
        self._dtype = np.dtype(dtype)
        self._limit = bytes_in_memory
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self.length = 0

    def append(self, values: Array) -> None:
        self.length += len(values)
        self._memory += np.ascontiguousarray(values, self._dtype).data
        if self._file or len(self._memory) > self._limit:
            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.write(self._memory)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room"
                ) from error
            self._memory = bytearray()

    def read(self, start: int, stop: int) -> Array:
        """A copy of a stretch, which unlike a mapping leaves nothing resident. Ends appending."""
        size = self._dtype.itemsize
        if self._file is None:
            return np.frombuffer(self._memory[start * size : stop * size], self._dtype)
        self._file.seek(start * size)
        return np.frombuffer(self._file.read((stop - start) * size), self._dtype)

    def finish(self) -> Array:
        """All that was appended. From a file, the system pages it in as it is used."""
        if self._file is None:
            return np.frombuffer(self._memory, self._dtype)
        with self._file:
            return np.asarray(np.memmap(self._file, self._dtype, "r"))

    def close(self) -> None:
        if self._file:
            self._file.close()
