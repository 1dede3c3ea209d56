"""Keeps the targets' letters on a device between steps, so that they are uploaded only once."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.device.memory import Memory
from pyswgpu.plan import budget


@dataclass(frozen=True, eq=False)
class Resident:
    """Holds the codes of `extent` of some flat letters on the device, while the host has those
    letters."""

    letters: weakref.ref[Array]
    codes: bytes
    extent: slice
    buffer: Buffer

    def holds(self, letters: Ragged, codes: bytes) -> bool:
        if self.letters() is not letters.data or self.codes != codes:
            return False
        whole = slice(0, len(letters.data) - 1)  # the last terminator is never needed
        return self._covers(whole) or self._covers(letters.extent)

    def _covers(self, extent: slice) -> bool:
        return bool(self.extent.start <= extent.start and extent.stop <= self.extent.stop)


class Residents:
    """Holds the letters that stay on one device, where the least recently used make way for new
    ones. Only `find` may be called without the device's turn."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._all: tuple[Resident, ...] = ()  # the latest last

    def find(
        self, letters: Ragged, codes: bytes | None, only_latest: bool = False
    ) -> Resident | None:
        """Returns the device's copy of these letters under these `codes`, or under any if that is
        None. With `only_latest`, it looks only at the copy that was used last."""
        some = self._all[-only_latest:]
        return next((each for each in some if each.holds(letters, codes or each.codes)), None)

    def have_room_for(self, letters: Ragged) -> bool:
        return _size(letters) <= self._memory.resident_room

    def bring(self, letters: Ragged, codes: bytes, upload: Callable[[Buffer], object]) -> Resident:
        memory, size = self._memory, _size(letters)
        self._keep(*(each for each in self._all if each.letters() is not None))
        if not (found := self.find(letters, codes)):
            while memory.resident_bytes + size > memory.resident_room:
                self._keep(*self._all[1:])
            found = Resident(weakref.ref(letters.data), codes, letters.extent, memory.take(size))
            try:
                upload(found.buffer)
            except BaseException:
                memory.give_back(found.buffer)
                raise
        self._keep(*(each for each in self._all if each is not found), found)
        return found

    def clear(self) -> None:
        self._keep()

    def _keep(self, *residents: Resident) -> None:
        evicted, self._all = set(self._all) - set(residents), residents
        self._memory.resident_bytes = sum(each.buffer.size for each in residents)
        for each in evicted:
            self._memory.release(each.buffer)


def _size(letters: Ragged) -> int:
    return budget.rounded(letters.extent.stop - letters.extent.start)
