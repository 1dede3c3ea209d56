"""The memory cap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pyswgpu.backends.base import DeviceInfo

MIN_CAP = 1 << 20  # any input can be cut to fit this
FIXED_SIZES = {"status": 256, "tables": 512}  # what every device holds throughout
FIXED_BYTES = sum(FIXED_SIZES.values())
MOST_SPARE_BUFFERS = 128

Sizes = Mapping[str, int]  # the buffers of one step, by name


def _grain(size: int) -> int:
    """Sizes come in sixteen steps to a doubling, so that freed buffers are often of use again."""
    return max(1 << size.bit_length() >> 5, 256)


def rounded(size: int) -> int:
    """What is allocated for `size` bytes. Never zero, which drivers refuse."""
    return max(-(-size // _grain(size)), 1) * _grain(size)


def _rounded_down(size: int) -> int:
    return size // _grain(size) * _grain(size)


def total(sizes: Sizes) -> int:
    return sum(rounded(size) for size in sizes.values())


@dataclass(frozen=True)
class Budget:
    """Room for one step: in all, and for any one buffer."""

    size: int
    largest_buffer: int

    def holds(self, sizes: Sizes) -> bool:
        return total(sizes) <= self.size and rounded(max(sizes.values())) <= self.largest_buffer

    def share(self, numerator: int, denominator: int) -> "Budget":
        return replace(self, size=self.size * numerator // denominator)

    def room_beside(self, sizes: Sizes) -> int:
        """The largest buffer that still fits."""
        return _rounded_down(min(self.size - total(sizes), self.largest_buffer))


def working_budget(info: DeviceInfo, cap: int, in_use: int) -> Budget:
    """Beyond these sizes nothing gets faster, and a CPU's buffers are the host's memory."""
    useful = 4 << 30 if info.planned_as == "gpu" else 256 << 20
    size = min(cap - in_use - FIXED_BYTES, useful)
    return Budget(size, _rounded_down(min(info.largest_buffer, size)))


def resident_room(info: DeviceInfo, cap: int) -> int:
    """How many bytes of targets may stay on the device between steps."""
    if cap < 2 * MIN_CAP:
        return 0
    return min(cap // 2, info.largest_buffer, cap if info.planned_as == "gpu" else 1 << 30)
