"""Works out how much of a device's memory cap each step may use, and whether its buffers fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pyswgpu.backends.base import DeviceInfo

# No result depends on these, and none was tuned.
MIN_CAP = 1 << 20  # the lowest cap allowed, in bytes; any input can be cut to fit it
FIXED_SIZES = {"status": 256, "tables": 512}  # the buffers that every device holds throughout
FIXED_BYTES = sum(FIXED_SIZES.values())
MOST_SPARE_BUFFERS = 128  # freed buffers that a device keeps, to use them again

Sizes = Mapping[str, int]  # the bytes in each buffer of one step, by name


def _grain(size: int) -> int:
    """Returns the unit to which a buffer of this size is rounded. There are sixteen sizes to each
    doubling, so that a freed buffer can often be used again."""
    return max(1 << size.bit_length() >> 5, 256)


def rounded(size: int) -> int:
    """Returns the bytes that are allocated for a buffer of `size`. That is never zero, which
    drivers refuse."""
    return max(-(-size // _grain(size)), 1) * _grain(size)


def _rounded_down(size: int) -> int:
    return size // _grain(size) * _grain(size)


def total(sizes: Sizes) -> int:
    """Returns the bytes that are allocated for all these buffers together."""
    return sum(rounded(size) for size in sizes.values())


@dataclass(frozen=True)
class Budget:
    """Holds the bytes that one step may use: `size` in all, and `largest_buffer` for any one
    buffer."""

    size: int
    largest_buffer: int

    def holds(self, sizes: Sizes) -> bool:
        """Tells whether these buffers fit together, once their sizes are rounded up."""
        return total(sizes) <= self.size and rounded(max(sizes.values())) <= self.largest_buffer

    def share(self, numerator: int, denominator: int) -> "Budget":
        """Returns a budget with this fraction of the total, and the same limit on one buffer."""
        return replace(self, size=self.size * numerator // denominator)

    def room_beside(self, sizes: Sizes) -> int:
        """Returns the size of the largest buffer that still fits beside these."""
        return _rounded_down(min(self.size - total(sizes), self.largest_buffer))


def working_budget(info: DeviceInfo, cap: int, in_use: int) -> Budget:
    """Returns the budget for one step, given the memory `cap` and the bytes that are `in_use`.

    It is held to 4 GiB on a GPU and 256 MiB on a CPU. Beyond those sizes nothing gets faster, and a
    CPU's buffers are the host's memory.
    """
    useful = 4 << 30 if info.planned_as == "gpu" else 256 << 20
    size = min(cap - in_use - FIXED_BYTES, useful)
    return Budget(size, _rounded_down(min(info.largest_buffer, size)))


def installing_room(info: DeviceInfo, cap: int) -> int:
    """Returns how many bytes of an index may stay on the device. It may take all but what a step
    needs, since reading it from the host is far slower. A CPU reads it where it lies."""
    if info.kind == "cpu" or cap < 2 * MIN_CAP:
        return 0
    return max(cap // 2, cap - (1 << 30))


def resident_room(info: DeviceInfo, cap: int) -> int:
    """Returns how many bytes of targets may stay on the device between steps."""
    if cap < 2 * MIN_CAP:
        return 0
    return min(cap // 2, info.largest_buffer, cap if info.planned_as == "gpu" else 1 << 30)
