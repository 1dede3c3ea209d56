"""This machine's devices, each of which takes work as it becomes free."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.engine.batches import Outcome
from pyswgpu.errors import KernelFault
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, T
from pyswgpu.plan import pacing

SHORT_CALLS = {"gpu": 4, "cpu": 2}  # at once, on one device
_PLACES_OF_A_LONG_CALL = 2  # so that a GPU has work while the host sees to the other


class LocalWorkers:
    def __init__(
        self, infos: list[DeviceInfo], max_memory: float | int, threads: int | None = None
    ) -> None:
        infos = discovery.within_cores(infos, threads)
        with ExitStack() as opened:
            self._places: dict[Device, int] = {}  # how many more short calls each can take
            for info in infos:
                device = Device(discovery.open_backend(info), max_memory)
                opened.callback(device.close)
                self._places[device] = SHORT_CALLS[info.planned_as]
            opened.pop_all()
        self.devices = len(infos)
        self.width = self.most_width = sum(self._places.values())
        self.shard_letters = LIMITS.shard_letters if len(infos) > 1 else math.inf
        self.first_batch_cells = min(map(pacing.first_batch_cells, infos))
        self.filling_rows = min(map(pacing.filling_rows, infos))
        self._queue = threading.Lock()
        self._changed = threading.Condition()

    def __str__(self) -> str:
        return ", ".join(str(device.info) for device in self._places)

    @property
    def peak_bytes(self) -> int:
        return max(device.peak_bytes for device in self._places)

    def call(self, batch: Batch[T]) -> Outcome[T]:
        with self._device(batch) as device:
            return batch.order(device, batch.queries, batch.targets)

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        for device in self._places:
            device.replanning(partial(device.resident, targets.letters, scoring))

    def unload(self, targets: Sequences) -> None:
        """A device drops them by itself, once they are gone from the host."""

    def check_usable(self) -> None:
        for device in self._places:
            device.check_usable()

    def close(self) -> None:
        for device in self._places:
            device.close()

    @contextmanager
    def _device(self, batch: Batch[Any]) -> Iterator[Device]:
        with self._queue, self._changed:  # in turn, so that short calls do not starve a long one
            while not (free := self._free_device(batch)):
                self._changed.wait()
            device, places = free
            self._places[device] -= places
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
                self._places[device] += places
                self._changed.notify()

    def _free_device(self, batch: Batch[Any]) -> tuple[Device, int] | None:
        """The least busy, and of those one that has the targets; and the places needed on it."""

        def preference(device: Device) -> tuple[float, bool]:
            has_targets = bool(device.residents.find(batch.targets.letters, None))
            return self._places[device] / SHORT_CALLS[device.info.planned_as], has_targets

        device = max(self._places, key=preference)
        places = 1 if batch.short else _PLACES_OF_A_LONG_CALL
        return (device, places) if self._places[device] >= places else None
