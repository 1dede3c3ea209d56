"""Runs batches on this machine's devices, each of which takes work as it becomes free."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.engine.batches import Outcome
from pyswgpu.engine.lines import lines
from pyswgpu.errors import KernelFault
from pyswgpu.formats.text import Field
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, T
from pyswgpu.plan import pacing

# No result depends on these, and no benchmark for them is on record.
SHORT_CALLS = {"gpu": 4, "cpu": 2}  # a device has this many slots, and a short batch takes one
# So two long batches share a GPU, which then has work from one while the host sees to the other.
_SLOTS_OF_A_LONG_CALL = 2


class LocalWorkers:
    """Opens some of this machine's devices, and gives each batch to the least busy one.

    `max_memory` caps each device, and `threads` limits the cores that a CPU device uses. The public
    methods are described in `Workers`.
    """

    def __init__(
        self, infos: list[DeviceInfo], max_memory: float | int, threads: int | None = None
    ) -> None:
        infos = discovery.within_cores(infos, threads)
        with ExitStack() as opened:
            self._free_slots: dict[Device, int] = {}  # how many more short calls each can take
            for info in infos:
                device = Device(discovery.open_backend(info), max_memory)
                opened.callback(device.close)
                self._free_slots[device] = SHORT_CALLS[info.planned_as]
            opened.pop_all()
        self.devices = len(infos)
        self.width = self.most_width = sum(self._free_slots.values())
        self.shard_letters = LIMITS.shard_letters if len(infos) > 1 else math.inf
        self.first_batch_cells = min(map(pacing.first_batch_cells, infos))
        self.filling_rows = min(map(pacing.filling_rows, infos))
        self._queue = threading.Lock()
        self._changed = threading.Condition()

    def __str__(self) -> str:
        return ", ".join(str(device.info) for device in self._free_slots)

    @property
    def peak_bytes(self) -> int:
        return max(device.peak_bytes for device in self._free_slots)

    def call(self, batch: Batch[T]) -> Outcome[T]:
        with self._device(batch) as device:
            return batch.order(device, batch.queries, batch.targets)

    def lines(self, fields: Sequence[Field], count: int) -> Iterator[bytes]:
        least_busy = max(self._free_slots, key=self._free_slots.__getitem__)
        return lines(least_busy, fields, count)

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        for device in self._free_slots:
            device.replanning(partial(device.resident, targets.letters, scoring))

    def unload(self, targets: Sequences) -> None:
        """Does nothing, since a device drops targets by itself once they are gone from the host."""

    def check_usable(self) -> None:
        for device in self._free_slots:
            device.check_usable()

    def close(self) -> None:
        for device in self._free_slots:
            device.close()

    @contextmanager
    def _device(self, batch: Batch[Any]) -> Iterator[Device]:
        """Waits for a device with enough free slots, and holds those while the batch runs."""
        with self._queue, self._changed:  # calls queue, so that short ones cannot starve a long one
            while not (free := self._free_device(batch)):
                self._changed.wait()
            device, slots = free
            self._free_slots[device] -= slots
        try:
            stop_if_abandoned()
            self.check_usable()
            yield device
        except KernelFault as fault:
            if isinstance(fault.__cause__, KernelFault):  # another call of this run met it first
                raise fault.__cause__ from None
            raise
        finally:
            with self._changed:
                self._free_slots[device] += slots
                self._changed.notify()

    def _free_device(self, batch: Batch[Any]) -> tuple[Device, int] | None:
        """Returns the least busy device and the slots that the batch needs on it, or None if it has
        too few. Of equally busy devices, one that already has the targets is preferred."""

        def preference(device: Device) -> tuple[float, bool]:
            has_targets = bool(device.residents.find(batch.targets.letters, None))
            return self._free_slots[device] / SHORT_CALLS[device.info.planned_as], has_targets

        device = max(self._free_slots, key=preference)
        slots = 1 if batch.short else _SLOTS_OF_A_LONG_CALL
        return (device, slots) if self._free_slots[device] >= slots else None
