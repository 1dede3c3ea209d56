"""Sizes batches to take a couple of seconds each, so that results and progress keep coming."""

from collections.abc import Callable, Iterator

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array

BATCH_SECONDS = 2.0
_MOST_GROWTH = 8
_SHORT_SHARE = 1 / 8
_ROWS_ON_A_TAPE = 2048
_MOST_STRETCH = 24  # of a batch's time, to fill the tapes
_MANY_LETTERS = 1 << 18  # of a batch's queries, whose hits then keep the host busy


def first_batch_cells(info: DeviceInfo) -> float:
    """A guess at what the device does in one batch's time, or somewhat less."""
    if info.kind == "cpu":
        return info.compute_units * 1e10
    return info.compute_units * (1.7e11 if info.has_dpx else 1e10)


def filling_rows(info: DeviceInfo) -> int:
    """A CPU has many tapes. Fewer score rows than this cannot fill them, and are looked up, which
    takes nearly twice as long."""
    return 0 if info.wavefront else _ROWS_ON_A_TAPE * info.vector_bits // 8


class Pacer:
    """Learns the speed from the batches so far. Results never depend on where batches end."""

    def __init__(self, cells: float, devices: int) -> None:
        self._cells, self._devices = cells, devices

    def batches(
        self, cells: Array, most_items: Callable[[], int], shards: int = 1, filling: float = 0
    ) -> Iterator[tuple[slice, float]]:
        """Slices of items that cost these `cells` against each shard, and each slice's cells.
        There is at least one. They cost about `filling` at least, unless that takes too long."""
        if not len(cells):
            yield slice(0, 0), 0
        totals = np.cumsum(cells, dtype=np.float64)
        start, done = 0, 0.0
        while start < len(cells):
            left = totals[-1] - done
            size = max(self._cells, filling * (filling <= _MOST_STRETCH * self._cells))
            count = max(round(left / size), 1)  # leaves no small remainder
            if self._devices > shards:  # ever smaller towards the end, so that all end together
                count = max(count, min(2 * self._devices // shards, int(64 * left / self._cells)))
                count = max(count, -(-self._devices // shards) if not start else 1)
            stop = int(np.searchsorted(totals, done + left / count * 1.001, "right"))
            stop = min(max(stop, start + 1), start + most_items())
            yield slice(start, stop), totals[stop - 1] - done
            start, done = stop, totals[stop - 1]

    def is_short(self, cells: float, query_letters: int = 0) -> bool:
        """Whether the host's part in such a batch is worth hiding behind another batch."""
        return cells < _SHORT_SHARE * self._cells or query_letters > _MANY_LETTERS

    def learn(self, cells: float, seconds: float) -> None:
        wanted = cells * BATCH_SECONDS / max(seconds, 1e-3)
        if seconds > BATCH_SECONDS or wanted > self._cells:
            self._cells = max(min(wanted, self._cells * _MOST_GROWTH), 1)
