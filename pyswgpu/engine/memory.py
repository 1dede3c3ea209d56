"""A device's buffers under its cap: those in use, spare ones, and letters that stay."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

from pyswgpu.arrays import Array, Ragged
from pyswgpu.backends.base import Buffer, DeviceInfo
from pyswgpu.plan import budget
from pyswgpu.plan.budget import FIXED_BYTES, MIN_CAP, Budget


@dataclass(frozen=True, eq=False)
class Resident:
    """The codes of `extent` of some flat letters, kept on the device while those letters live."""

    letters: weakref.ref[Array]
    codes: bytes
    extent: slice
    buffer: Buffer

    def holds(self, letters: Ragged, codes: bytes) -> bool:
        if self.letters() is not letters.data or self.codes != codes:
            return False
        whole = slice(0, len(letters.data) - 1)  # the last terminator is never needed
        return self._covers(whole) or self._covers(letters.extent())

    def _covers(self, extent: slice) -> bool:
        return bool(self.extent.start <= extent.start and extent.stop <= self.extent.stop)


class Memory:
    """Allocating and freeing are slow, and may wait for the device, so buffers are used again."""

    def __init__(
        self,
        info: DeviceInfo,
        cap: int,
        allocate: Callable[[int], Buffer],
        free: Callable[[Buffer], None],
    ) -> None:
        self.cap = cap
        self.peak = 0
        self.residents: tuple[Resident, ...] = ()  # the least recently used first
        self._info, self._allocate, self._free = info, allocate, free
        self._held = 0
        self._spare: list[Buffer] = []

    def budget(self, in_use: int) -> Budget:
        return budget.working_budget(self._info, self.cap, self._resident_bytes + in_use)

    @property
    def _resident_bytes(self) -> int:
        return sum(resident.buffer.size for resident in self.residents)

    def take(self, size: int) -> Buffer:
        size = budget.rounded(size)
        for buffer in self._spare:
            if buffer.size == size:
                self._spare.remove(buffer)
                return buffer
        planned = FIXED_BYTES + self._resident_bytes + self.budget(0).size
        while self._spare and self._held + size > planned:
            self._release(self._spare.pop(0))
        if self._held + size > self.cap or size > self._info.largest_buffer:
            raise AssertionError(f"the plan asks for {size} bytes beside {self._held}")
        buffer = self._allocate(size)
        self._held += size
        self.peak = max(self.peak, self._held)
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        self._spare.append(buffer)
        if len(self._spare) > budget.MOST_SPARE_BUFFERS:
            self._release(self._spare.pop(0))

    def _release(self, buffer: Buffer) -> None:
        self._held -= buffer.size
        self._free(buffer)

    def has_room_for(self, resident_bytes: int) -> bool:
        return budget.rounded(resident_bytes) <= budget.resident_room(self._info, self.cap)

    def make_way(self, resident_bytes: int) -> None:
        room = budget.resident_room(self._info, self.cap) - budget.rounded(resident_bytes)
        while self._resident_bytes > room:
            self._evict(self.residents[0])

    def keep(self, resident: Resident) -> None:
        self.residents = (*(other for other in self.residents if other is not resident), resident)

    def evict_dead(self) -> None:
        for resident in self.residents:
            if resident.letters() is None:
                self._evict(resident)

    def _evict(self, resident: Resident) -> None:
        self.residents = tuple(other for other in self.residents if other is not resident)
        self._release(resident.buffer)

    def halve(self) -> None:
        """Lowers the cap to half of what was planned for, and frees all that is not in use."""
        planned = self.budget(0).size + 2 * self._resident_bytes
        self.cap = max(min(self.cap, planned) // 2, MIN_CAP)
        while self.residents:
            self._evict(self.residents[0])
        while self._spare:
            self._release(self._spare.pop())
