"""Sizes batches to take a couple of seconds each, so that results and progress keep coming."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from pyswgpu.backends.base import DeviceInfo, Packing
from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS

# No result depends on these. They are estimates: no benchmark of them is on record.
BATCH_SECONDS = 2.0  # the time that a batch should take
_MOST_GROWTH = 8  # the most that one timing may multiply the size of batches by
_SHORT_SHARE = 1 / 8  # of the usual size, below which a batch counts as short
_ROWS_ON_A_TAPE = 2048  # query rows that a batch should have for each of a CPU's tapes
TRANSPOSED_SHARES = 1 / 8, 1 / 16, 1 / 32, 1 / 64
_TAPER = 4, 3, 2, 2  # the sizes of the parts of a last batch
_MOST_STRETCH = 24  # a batch may take so many times the usual time, if that fills the tapes
_MANY_LETTERS = 1 << 18  # of a batch's queries, above which their hits keep the host busy


def first_batch_cells(info: DeviceInfo) -> float:
    """Returns a guess, on the low side, at the matrix cells that the device does in one batch's
    time."""
    if info.kind == "cpu":
        return info.compute_units * 1e10
    speed = 1.7e11 if info.packing is Packing.DPX else 4e10 if info.packing.in_floats else 1e10
    return info.compute_units * speed


def filling_rows(info: DeviceInfo) -> int:
    """Returns how many score rows (positions of a PSSM) a batch needs to fill a CPU's many tapes,
    or 0 for a GPU. With fewer the targets go on the tapes, and laying those out is then worth the
    `TRANSPOSED_SHARES` of that many rows, the more the better."""
    return 0 if info.wavefront else _ROWS_ON_A_TAPE * info.vector_bits // 8


def tapered(
    batches: Iterator[tuple[slice, float]], cells: Array, rows: Array
) -> Iterator[tuple[slice, float]]:
    """Divides the last of a run's batches into ever smaller parts, so that the host's work on each
    hides behind a GPU's work on the next. Each query has so many `cells` and `rows`."""
    for own, total in batches:
        most = min(rows[own].sum() // LIMITS.tapered_rows, total // LIMITS.tapered_cells)
        if own.stop < len(cells) or most < 2:
            yield own, total
            continue
        shares = np.cumsum(_TAPER[: int(most)])
        stops = np.searchsorted(np.cumsum(cells[own]), total * shares[:-1] / shares[-1], "right")
        for start, stop in pairwise(sorted({own.start, *(own.start + stops).tolist(), own.stop})):
            yield slice(start, stop), cells[start:stop].sum()


class Pacer:
    """Cuts work into batches, and learns their size from the times of the batches so far. `cells`
    is the size to begin with. Results never depend on where batches end."""

    def __init__(self, cells: float, devices: int) -> None:
        self._cells, self._devices = cells, devices

    def batches(
        self,
        cells: Array,
        most_items: Callable[[], int],
        shards: int = 1,
        fillings: Sequence[float] = (),
    ) -> Iterator[tuple[slice, float]]:
        """Yields the items of each batch, and their cells. There is always at least one batch.

        `cells` has what each item costs against one of the `shards` of the targets. `most_items` is
        asked anew for each batch. A batch has at least about as many cells as the largest of the
        `fillings` that would not take too long.
        """
        if not len(cells):
            yield slice(0, 0), 0
        totals = np.cumsum(cells, dtype=np.float64)
        start, done = 0, 0.0
        while start < len(cells):
            left = totals[-1] - done
            size = max(
                [self._cells, *(each for each in fillings if each <= _MOST_STRETCH * self._cells)]
            )
            count = max(round(left / size), 1)  # equal batches leave no small remainder
            if self._devices > shards:  # batches shrink at the end, so devices finish together
                count = max(count, min(2 * self._devices // shards, int(64 * left / self._cells)))
                count = max(count, -(-self._devices // shards) if not start else 1)
            stop = int(np.searchsorted(totals, done + left / count * 1.001, "right"))
            stop = min(max(stop, start + 1), start + most_items())
            yield slice(start, stop), totals[stop - 1] - done
            start, done = stop, totals[stop - 1]

    def is_short(self, cells: float, query_letters: int = 0) -> bool:
        """Tells whether the host's part in such a batch is worth hiding behind another batch."""
        return cells < _SHORT_SHARE * self._cells or query_letters > _MANY_LETTERS

    def learn(self, cells: float, seconds: float) -> None:
        """Adjusts the size of later batches to the time that one of so many `cells` took. Only a
        batch that took too long can lower it."""
        wanted = cells * BATCH_SECONDS / max(seconds, 1e-3)
        if seconds > BATCH_SECONDS or wanted > self._cells:
            self._cells = max(min(wanted, self._cells * _MOST_GROWTH), 1)
