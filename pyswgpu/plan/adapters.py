"""Plans the uploads and launches in which kernels/adapters.h seeks adapters in reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

# No result depends on this module's numbers, since the general aligner takes whatever exceeds them.
# The limits are estimates: no benchmark of them is on record.
LONGEST = 256  # letters of an adapter, since each thread holds a column of its matrix
MARGIN = 4  # spare bytes before and after the reads, since the kernel loads four letters at once
MOST_ADAPTERS = 32  # sought at once, since there must be room for each one's copy in every read
CELLS_FOR_A_THREAD = 1 << 23  # the most adapter letters times read letters, in one launch
# ADAPTER, SPAN and COPY have the layouts of the kernel's Adapter, Span and Copy.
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
_MOST_PASSES = 8  # over a read that keeps showing an earlier copy; then the kernel gives it up
_VECTOR_WORDS = 16  # reads that a CPU screens together, one in each word of a vector
_MOST_LETTERS = 1 << 28  # in one upload, which keeps the kernel's offsets within 32 bits


def adapter_constants(info: DeviceInfo) -> dict[str, int]:
    """Returns the constants with which the kernel is compiled for this device."""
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
    """Says how many `reads` and `letters` are uploaded at once, and the `sizes` of their buffers.
    The letters include a terminator for each read."""

    info: DeviceInfo
    reads: int
    letters: int
    sizes: Sizes

    def uploads(self, reads: Ragged) -> Iterator[slice]:
        """Yields the reads of each upload. A read that is too long for the buffer comes alone."""
        ones = np.ones(len(reads), np.int64)
        return cut_by_cost((reads.lengths + 1, self.letters), (ones, self.reads))

    def launches(self, adapters: Array, reads: Ragged) -> Iterator[tuple[int, slice, slice]]:
        """Yields, for each launch on uploaded reads, its number of thread blocks, its adapters and
        its reads."""
        constants, lengths = adapter_constants(self.info), adapters["length"].astype(np.int64)
        reads_for_a_block = constants["THREADS"] * constants["WORDS"]
        cells = LIMITS.adapter_cells_for_a_unit * self.info.compute_units
        for some in cut_by_cost((lengths * reads.longest, CELLS_FOR_A_THREAD)):
            for rows in cut_by_cost((reads.lengths, cells // lengths[some].sum())):
                yield -((rows.start - rows.stop) // reads_for_a_block), some, rows


def plan_adapters(info: DeviceInfo, budget: Budget, adapters: int, reads: Ragged) -> AdapterPlan:
    """Returns the largest uploads that the budget allows, for a search for so many `adapters`."""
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
