"""Mapped bytes that are checked block by block, when they are first needed."""

import numpy as np

from pyswgpu.base import cores
from pyswgpu.base.arrays import Array
from pyswgpu.base.background import Pool, stop_if_abandoned
from pyswgpu.base.limits import LIMITS
from pyswgpu.errors import InputError
from pyswgpu.inputs.prepared import layout

# So many threads that check blocks use up the memory's bandwidth. It is an estimate, not tuned, and
# no result depends on it.
_MOST_THREADS = 12


def damaged(place: str, cause: str) -> InputError:
    return InputError(f"{place}: {cause}; copy or prepare the database again")


class Section:
    """One section of a prepared file. `data` has its padding, and lies at `offset` in the file."""

    def __init__(self, source: str, name: str, offset: int, data: Array, checksums: Array) -> None:
        self.data = data
        self._source, self._name, self._offset = source, name, offset
        self._checksums, self._block_bytes = checksums, layout.BLOCK_BYTES[name]
        self._unchecked = np.ones(len(checksums), bool)

    def checked(self, start: int, stop: int) -> Array:
        if start < stop:
            self._check(np.arange(start // self._block_bytes, -(-stop // self._block_bytes)))
        return self.data[start:stop]

    def column(self, dtype: np.dtype, start: int, stop: int) -> Array:
        return self.checked(start * dtype.itemsize, stop * dtype.itemsize).view(dtype)

    def check_items(self, starts: Array, lengths: Array | int) -> None:
        """Checks the blocks in which these items lie. No item may be empty."""
        if self._unchecked.any():
            firsts, lasts = starts // self._block_bytes, (starts + lengths - 1) // self._block_bytes
            begun, ended = (
                np.bincount(blocks, minlength=len(self._checksums) + 1)
                for blocks in (firsts, lasts + 1)
            )
            self._check(np.flatnonzero(np.cumsum(begun - ended)))

    def _check(self, blocks: Array) -> None:
        blocks = blocks[self._unchecked[blocks]]
        size = len(blocks) * self._block_bytes
        threads = min(size // LIMITS.checked_bytes_for_a_thread, _MOST_THREADS)
        if threads < 2:
            self._check_in_turn(blocks)
            return
        threads = min(threads, cores.available())
        with Pool(threads) as pool:
            shares = np.array_split(blocks, threads)
            for future in [pool.submit(self._check_in_turn, share) for share in shares]:
                future.result()

    def _check_in_turn(self, blocks: Array) -> None:
        for block in blocks.tolist():
            stop_if_abandoned()
            start = block * self._block_bytes
            data = self.data[start : start + self._block_bytes]
            if layout.checksum(data) != int(self._checksums[block]):
                first = self._offset + start
                raise damaged(
                    f"{self._source}, bytes {first:,} to {first + len(data) - 1:,}",
                    f"the {self._name} there are damaged (wrong checksum)",
                )
            self._unchecked[block] = False
