"""Keeps a device's buffers under its memory cap, both those in use and the spare ones."""

from collections.abc import Callable

from pyswgpu.backends.base import Buffer, DeviceInfo
from pyswgpu.plan import budget
from pyswgpu.plan.budget import FIXED_BYTES, MIN_CAP, Budget


class Memory:
    """Hands out buffers, and keeps those given back for another use, since allocating and freeing
    are slow and may wait for the device."""

    def __init__(
        self,
        info: DeviceInfo,
        cap: int,
        allocate: Callable[[int], Buffer],
        free: Callable[[Buffer], None],
    ) -> None:
        self.cap = cap
        self.peak = 0
        self.resident_bytes = 0
        self.aside_bytes = 0  # in use by threads that have stepped aside
        self._info, self._allocate, self._free = info, allocate, free
        self._held = 0
        self._spare: list[Buffer] = []

    def budget(self, in_use: int) -> Budget:
        return budget.working_budget(self._info, self.cap, self.resident_bytes + in_use)

    def spares(self, size: int) -> bool:
        """Tells whether so many more bytes may be held aside, without narrowing what another thread
        has planned for, or the room for targets."""
        residents = max(self.resident_bytes, self.resident_room)
        return FIXED_BYTES + residents + self.aside_bytes + size + self.budget(0).size <= self.cap

    @property
    def resident_room(self) -> int:
        return budget.resident_room(self._info, self.cap)

    @property
    def installing_room(self) -> int:
        return budget.installing_room(self._info, self.cap)

    def take(self, size: int) -> Buffer:
        size = budget.rounded(size)
        for buffer in self._spare:
            if buffer.size == size:
                self._spare.remove(buffer)
                return buffer
        planned = FIXED_BYTES + self.resident_bytes + self.aside_bytes + self.budget(0).size
        while self._spare and self._held + size > planned:
            self.release(self._spare.pop(0))
        if self._held + size > self.cap or size > self._info.largest_buffer:
            raise AssertionError(f"the plan asks for {size} bytes beside {self._held}")
        buffer = self._allocate(size)
        self._held += size
        self.peak = max(self.peak, self._held)
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        self._spare.append(buffer)
        if len(self._spare) > budget.MOST_SPARE_BUFFERS:
            self.release(self._spare.pop(0))

    def release(self, buffer: Buffer) -> None:
        self._held -= buffer.size
        self._free(buffer)

    def halve(self) -> None:
        """Lowers the cap to half of what was planned for, and frees the spare buffers."""
        planned = self.budget(0).size + 2 * self.resident_bytes
        self.cap = max(min(self.cap, planned) // 2, MIN_CAP)
        while self._spare:
            self.release(self._spare.pop())
