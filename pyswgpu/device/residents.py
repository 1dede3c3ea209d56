"""Keeps the targets' letters or their index on a device between steps, so that they are uploaded
only once."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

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


@dataclass(frozen=True, eq=False)
class Installation:
    """Holds the arrays of an `owner`, such as an index, where kernels can read them. Those in
    `taken` lie on the device, and those in `borrowed` on the host. An empty one has no buffer."""

    owner: weakref.ref[object]
    buffers: dict[str, Buffer | None]
    taken: list[Buffer]
    borrowed: list[Buffer]


class Residents:
    """Holds the letters that stay on one device, where the least recently used make way for new
    ones, and one installation. Only `find` and `installed` may be called without the device's turn.
    """

    def __init__(
        self, memory: Memory, borrow: Callable[[Array], Buffer], free: Callable[[Buffer], None]
    ) -> None:
        self._memory, self._borrow, self._free = memory, borrow, free
        self._installation: Installation | None = None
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
                if not self._all:
                    self._uninstall()
                self._keep(*self._all[1:])
            found = Resident(weakref.ref(letters.data), codes, letters.extent, memory.take(size))
            try:
                upload(found.buffer)
            except BaseException:
                memory.give_back(found.buffer)
                raise
        self._keep(*(each for each in self._all if each is not found), found)
        return found

    def installed(self, owner: object) -> dict[str, Buffer | None] | None:
        installation = self._installation
        return installation.buffers if installation and installation.owner() is owner else None

    def install(
        self, owner: object, arrays: Mapping[str, Array], upload: Callable[[Buffer, Array], object]
    ) -> dict[str, Buffer | None]:
        """Puts the arrays on the device in their order, as far as there is room, in place of all
        that was there. The device reads the others from the host."""
        self.clear()
        memory, new = self._memory, Installation(weakref.ref(owner), {}, [], [])
        try:
            for name, array in arrays.items():
                raw, size = array.view(np.uint8), budget.rounded(array.nbytes)
                if not array.size:
                    new.buffers[name] = None
                elif memory.resident_bytes + size > memory.installing_room:
                    new.borrowed.append(buffer := self._borrow(raw))
                    new.buffers[name] = buffer
                else:
                    new.taken.append(buffer := memory.take(size))
                    memory.resident_bytes += size
                    upload(buffer, raw)
                    new.buffers[name] = buffer
        except BaseException:
            self._release(new)
            raise
        self._installation = new
        return new.buffers

    def clear(self) -> None:
        self._uninstall()
        self._keep()

    def _uninstall(self) -> None:
        installation, self._installation = self._installation, None
        if installation:
            self._release(installation)

    def _release(self, installation: Installation) -> None:
        for buffer in installation.taken:
            self._memory.resident_bytes -= buffer.size
            self._memory.release(buffer)
        for buffer in installation.borrowed:
            self._free(buffer)

    def _keep(self, *residents: Resident) -> None:
        evicted, self._all = set(self._all) - set(residents), residents
        installed = self._installation.taken if self._installation else []
        buffers = *installed, *(each.buffer for each in residents)
        self._memory.resident_bytes = sum(buffer.size for buffer in buffers)
        for each in evicted:
            self._memory.release(each.buffer)


def _size(letters: Ragged) -> int:
    return budget.rounded(letters.extent.stop - letters.extent.start)
