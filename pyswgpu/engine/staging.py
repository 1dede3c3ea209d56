"""Pinned host memory for the copies of large batches, which then hold up the device less."""

import mmap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.arrays import Array

_BLOCK_BYTES = 1 << 24
_LEAST_BYTES = 1 << 20  # for less, pinning would never pay for itself


class Stage:
    """Hands out arrays that are valid until its `with` ends. What does not fit is not pinned."""

    def __init__(self, take_block: Callable[[], Array]) -> None:
        self._take_block = take_block
        self.block: Array | None = None
        self._used = 0

    def empty(self, count: int, dtype: DTypeLike) -> Array:
        start, size = self._used, count * np.dtype(dtype).itemsize
        if not _LEAST_BYTES <= size <= _BLOCK_BYTES - start:
            return np.empty(count, dtype)
        if self.block is None:
            self.block = self._take_block()
        self._used += size + -size % mmap.PAGESIZE
        return self.block[start : start + size].view(dtype)


class Staging:
    """There are as many blocks as threads have needed at once."""

    def __init__(self, pin: Callable[[Array], None]) -> None:
        self._pin = pin
        self._free: list[Array] = []
        self._lock = threading.Lock()

    @contextmanager
    def stage(self) -> Iterator[Stage]:
        stage = Stage(self._take_block)
        try:
            yield stage
        finally:
            if stage.block is not None:
                self._free.append(stage.block)

    def _take_block(self) -> Array:
        with self._lock:
            if self._free:
                return self._free.pop()
        block = np.frombuffer(mmap.mmap(-1, _BLOCK_BYTES), np.uint8)
        self._pin(block)
        return block
