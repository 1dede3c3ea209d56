"""Sizes batches to take a couple of seconds each, so that results and progress keep coming."""

import time
from collections.abc import Iterator

import numpy as np

from pyswgpu.arrays import Array, cut_by_cost
from pyswgpu.backends.base import DeviceInfo

BATCH_SECONDS = 2.0
_MOST_GROWTH = 8


class Pacer:
    """Learns the speed from the batches so far. Results never depend on where batches end."""

    def __init__(self, info: DeviceInfo) -> None:
        self._cells = info.compute_units * (1e10 if info.kind == "gpu" else 2e9)

    def batches(self, cells: Array, most_items: int) -> Iterator[slice]:
        """Slices of items that cost these `cells`. The caller's time is taken for the batch's."""
        totals = np.cumsum(cells, dtype=np.float64)
        start = 0
        while start < len(cells):
            left = totals[-1] - totals[start] + cells[start]
            even_share = left / max(round(left / self._cells), 1)  # leaves no small remainder
            rest = cells[start : start + most_items].astype(np.float64)
            stop = start + next(cut_by_cost((rest, even_share * 1.001))).stop
            began = time.monotonic()
            yield slice(start, stop)
            seconds = max(time.monotonic() - began, 1e-3)
            wanted = float(rest[: stop - start].sum()) * BATCH_SECONDS / seconds
            if seconds > BATCH_SECONDS or wanted > self._cells:
                self._cells = max(min(wanted, self._cells * _MOST_GROWTH), 1)
            start = stop
