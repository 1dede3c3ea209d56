"""Plans the search for adapters in reads. See kernels/adapters.h."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

LONGEST = 256  # adapter, since each thread holds a column of its matrix
MARGIN = 4
MOST_ADAPTERS = 32  # at once, since there must be room for each one's copy in every read
CELLS_FOR_A_THREAD = 1 << 23
ADAPTER = np.dtype(
    [
        *((name, "i4") for name in ("length", "errors", "five_prime", "anywhere", "longest_read")),
        ("probe", "u4", 4),
        ("allowed", "i2", LONGEST + 1),
        ("forwards", "u1", LONGEST),
        ("outwards", "u1", LONGEST),
    ],
    align=True,
)
SPAN = np.dtype([("start", "i4"), ("length", "i4")])
COPY = np.dtype(
    [(name, "i4") for name in ("adapter", "read", "score", "errors", "length", "start", "end")]
)
_MOST_PASSES = 8  # over a read whose copies get ever better
_VECTOR_WORDS = 16
_MOST_LETTERS = 1 << 28


def adapter_constants(info: DeviceInfo) -> dict[str, int]:
    return {
        "THREADS": flat_threads(info) if info.wavefront else 1,
        "VECTORS": not info.wavefront,
        "WORDS": 1 if info.wavefront else _VECTOR_WORDS,
        "LONGEST": LONGEST,
        "MARGIN": MARGIN,
        "MOST_PASSES": _MOST_PASSES,
    }


@dataclass(frozen=True)
class AdapterPlan:
    """So many `reads` and `letters` go up at once. Each read counts with its terminator."""

    info: DeviceInfo
    reads: int
    letters: int
    sizes: Sizes

    def uploads(self, reads: Ragged) -> Iterator[slice]:
        """A read that does not fit comes alone."""
        ones = np.ones(len(reads), np.int64)
        return cut_by_cost((reads.lengths + 1, self.letters), (ones, self.reads))

    def launches(self, adapters: Array, reads: Ragged) -> Iterator[tuple[int, slice, slice]]:
        """The blocks of each, its adapters and its reads."""
        constants, lengths = adapter_constants(self.info), adapters["length"].astype(np.int64)
        reads_for_a_block = constants["THREADS"] * constants["WORDS"]
        cells = LIMITS.adapter_cells_for_a_unit * self.info.compute_units
        for some in cut_by_cost((lengths * reads.longest, CELLS_FOR_A_THREAD)):
            for rows in cut_by_cost((reads.lengths, cells // lengths[some].sum())):
                yield -((rows.start - rows.stop) // reads_for_a_block), some, rows


def plan_adapters(info: DeviceInfo, budget: Budget, adapters: int, reads: Ragged) -> AdapterPlan:
    part = min(budget.size // 3, budget.largest_buffer)
    count = min(len(reads), part // (SPAN.itemsize + COPY.itemsize * adapters))
    letters = min(reads.total + len(reads), part - 2 * MARGIN, _MOST_LETTERS)
    sizes = {
        "text": letters + 2 * MARGIN,
        "spans": SPAN.itemsize * count,
        "adapters": ADAPTER.itemsize * adapters,
        "copies": COPY.itemsize * adapters * count,
        "count": 4,
    }
    return AdapterPlan(info, count, letters, sizes)
