"""What runs on a worker: a station is its device, open for one client."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from distributed import Status, get_worker

from pyswgpu.backends import discovery
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.background import Abandoned, abandoned_if
from pyswgpu.engine.batches import Order
from pyswgpu.errors import DeviceError, KernelFault, PyswgpuError
from pyswgpu.pipeline.workers.base import Batch
from pyswgpu.pipeline.workers.dask.parcels import Parcel, Reference
from pyswgpu.pipeline.workers.local import LocalWorkers

_POLL_SECONDS = 0.1
_UNWANTED = ("cancelled", "released", "forgotten")  # among Dask's states of a task

# Both by the key of the task that opened the station.
_stations: dict[str, LocalWorkers] = {}
_faulted: list[str] = []


class Lost(Exception):
    """The worker has gone or is going, and its calls must be made elsewhere."""


@dataclass(frozen=True)
class Settings:
    framework: str
    number: int | None
    kind: str | None
    max_memory: float | int
    threads: int | None


@dataclass(frozen=True)
class Reply:
    """Expected errors travel as values, since Dask would log them with a traceback."""

    value: Any = None
    error: Exception | None = None
    peak_bytes: int = 0

    def opened(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def open_station(settings: Settings) -> Reply:
    """Gives the DeviceInfo. The station lasts as long as the client holds this task's future, so
    it also closes if the client is killed."""
    worker = get_worker()
    key = str(worker.get_current_task())

    def start() -> DeviceInfo:
        if key in _stations:  # Dask may repeat a task
            raise Lost
        info = discovery.choose(settings.framework, settings.number, settings.kind)
        (info,) = discovery.within_cores([info], settings.threads)
        _stations[key] = LocalWorkers([info], settings.max_memory)
        threading.Thread(
            target=_close_when_unwanted, args=(worker, key), name="pyswgpu station", daemon=True
        ).start()
        return info

    return _attempt(key, start)


def call(
    key: str, order: Order[Any], short: bool, queries: Parcel, targets: Parcel | Reference
) -> Reply:
    if (station := _stations.get(key)) is None:
        return Reply(error=Lost())
    reply = _attempt(
        key, lambda: station.call(Batch(order, queries.sequences, targets.sequences, short=short))
    )
    return replace(reply, peak_bytes=station.peak_bytes)


def look_for(key: str, reference: Reference) -> Reply:
    return _attempt(key, reference.is_here)


def _attempt(key: str, action: Callable[[], object]) -> Reply:
    worker = get_worker()
    task = worker.get_current_task()
    try:
        _leave_if_spoilt(worker, key)
        with abandoned_if(lambda: not _is_wanted(worker, task)):
            try:
                return Reply(action())
            except KernelFault:
                _faulted.append(key)
                _leave_if_spoilt(worker, key)
                raise
    except (PyswgpuError, Lost) as error:
        return Reply(error=error)
    except MemoryError:
        return Reply(error=DeviceError("its host is out of memory"))
    except Abandoned:
        return Reply(error=Lost())


def _leave_if_spoilt(worker: Any, key: str) -> None:
    """Another station's fault may have ended all GPU work in this process."""
    if worker.nanny and _faulted and _faulted[0] != key:
        _restart(worker)
        raise Lost


def _restart(worker: Any) -> None:
    """The nanny is not told, so it starts a new process."""
    worker.loop.add_callback(worker.close, nanny=False, executor_wait=False, reason="kernel-fault")


def _is_wanted(worker: Any, key: object) -> bool:
    task = worker.state.tasks.get(key)
    return task is not None and task.state not in _UNWANTED and worker.status != Status.closed


def _close_when_unwanted(worker: Any, key: str) -> None:
    while _is_wanted(worker, key):
        time.sleep(_POLL_SECONDS)
    _stations[key].close()
    del _stations[key]
    if worker.nanny and key in _faulted:  # only now, when the client has heard of the fault
        _restart(worker)
