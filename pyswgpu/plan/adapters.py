"""Plans the search for adapters in reads. See kernels/adapters.h."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Ragged
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

LONGEST = 256  # adapter, since each thread holds a column of its matrix
MARGIN = 4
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
COPY = np.dtype([(name, "i4") for name in ("read", "score", "errors", "length", "start", "end")])
_MOST_PASSES = 8  # over a read whose copies get ever better
_VECTOR_WORDS = 16
_MOST_LETTERS = 1 << 28
_CELLS_FOR_A_UNIT = 1 << 29  # in a launch of some tenths of a second, if the screen spares none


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
    """So many `reads` and `letters` go up at once, and a launch takes so many `cells`."""

    reads: int
    letters: int
    cells: int
    reads_for_a_block: int
    sizes: Sizes


def plan_adapters(info: DeviceInfo, budget: Budget, reads: Ragged) -> AdapterPlan:
    """Each read counts with its terminator."""
    part, constants = min(budget.size // 3, budget.largest_buffer), adapter_constants(info)
    count = min(len(reads), part // (SPAN.itemsize + COPY.itemsize))
    letters = min(reads.total + len(reads), part - 2 * MARGIN, _MOST_LETTERS)
    sizes = {
        "text": letters + 2 * MARGIN,
        "spans": SPAN.itemsize * count,
        "adapter": ADAPTER.itemsize,
        "copies": COPY.itemsize * count,
        "count": 4,
    }
    cells = _CELLS_FOR_A_UNIT * info.compute_units
    return AdapterPlan(count, letters, cells, constants["THREADS"] * constants["WORDS"], sizes)
