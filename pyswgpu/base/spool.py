"""Arrays that grow by appending, and move to a temporary file when they get large."""

import tempfile
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.base.arrays import Array
from pyswgpu.errors import InputError

# The most room that is reserved on a forecast, since one from an odd first block may be far too
# high. It is an estimate, not tuned, and no result depends on it.
_BELIEVABLE_BYTES = 1 << 30


class Spool:
    def __init__(self, dtype: DTypeLike, bytes_in_memory: int) -> None:
        self.dtype = np.dtype(dtype)
        self._limit = bytes_in_memory
        self._memory = np.empty(0, dtype)
        self._file: IO[bytes] | None = None
        self.length = 0

    def append(self, values: Array, growth: float = 2) -> None:
        """Adds values at the end. `growth` is how many times as long the whole is expected to
        become. Room that is never used costs nothing, whereas moving does."""
        start, self.length = self.length, self.length + len(values)
        most = self._limit // self.dtype.itemsize
        if self.length <= most:
            if self.length > len(self._memory):
                earlier = self._memory[:start]
                believable = max(2 * self.length, _BELIEVABLE_BYTES // self.dtype.itemsize)
                self._memory = np.empty(
                    int(min(self.length * growth, believable, most)), self.dtype
                )
                self._memory[:start] = earlier
            self._memory[start : self.length] = values
        else:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    self._file.write(self._memory[:start].data)
                    self._memory = np.empty(0, self.dtype)
                self._file.write(np.ascontiguousarray(values, self.dtype).data)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room"
                ) from error

    def read(self, start: int, stop: int) -> Array:
        """Returns these items, and ends appending. Unlike a mapping, it leaves nothing of a file
        resident."""
        if self._file is None:
            return self.finish()[start:stop]
        size = self.dtype.itemsize
        self._file.seek(start * size)
        return np.frombuffer(self._file.read((stop - start) * size), self.dtype)

    def finish(self) -> Array:
        """Returns all that was appended. From a file, the system pages it in as it is used."""
        if self._file is None:
            return self._memory[: self.length]
        with self._file:
            return np.asarray(np.memmap(self._file, self.dtype, "r"))

    def close(self) -> None:
        if self._file:
            self._file.close()
