"""Runs on a Dask worker, and carries batches out there. A *station* is the worker's device, opened
for one client."""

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

# How often a station checks whether its client still wants it. It is not tuned, and no result
# depends on it.
_POLL_SECONDS = 0.1
_UNWANTED = ("cancelled", "released", "forgotten")  # among Dask's states of a task

# A station, whether open or faulted, is known by the key of the task that opened it.
_stations: dict[str, LocalWorkers] = {}
_faulted: list[str] = []


class Lost(Exception):
    """Signals that a worker has gone or is going, so its calls must be made elsewhere."""


@dataclass(frozen=True)
class Settings:
    """Holds the user's choice of device, memory cap and threads, which applies on every worker."""

    framework: str
    number: int | None
    kind: str | None
    max_memory: float | int
    threads: int | None


@dataclass(frozen=True)
class Reply:
    """Carries a task's value or its error back to the client. Expected errors travel this way,
    since Dask would log a raised one with a stack trace."""

    value: Any = None
    error: Exception | None = None
    peak_bytes: int = 0

    def opened(self) -> Any:
        """Returns the value, or raises the error."""
        if self.error:
            raise self.error
        return self.value


def open_station(settings: Settings) -> Reply:
    """Opens this worker's device, and replies with its DeviceInfo. The station lasts as long as the
    client holds this task's future, so it also closes if the client is killed."""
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
    """Carries one batch out at the station `key`, and replies with the outcome. If that station has
    closed, the reply's error is Lost."""
    if (station := _stations.get(key)) is None:
        return Reply(error=Lost())
    reply = _attempt(
        key, lambda: station.call(Batch(order, queries.sequences, targets.sequences, short=short))
    )
    return replace(reply, peak_bytes=station.peak_bytes)


def look_for(key: str, reference: Reference) -> Reply:
    """Replies whether this worker sees the prepared file that the reference names."""
    return _attempt(key, reference.is_here)


def _attempt(key: str, action: Callable[[], object]) -> Reply:
    """Runs `action`, and returns its value or its expected error as a reply. The action is stopped
    if the client no longer wants this task."""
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
    """Restarts the worker and raises Lost if another station had the first fault here, which may
    have ended all GPU work in this process. Only a worker with a nanny can be restarted."""
    if worker.nanny and _faulted and _faulted[0] != key:
        _restart(worker)
        raise Lost


def _restart(worker: Any) -> None:
    """Closes the worker without telling its nanny, which therefore starts a new process."""
    worker.loop.add_callback(worker.close, nanny=False, executor_wait=False, reason="kernel-fault")


def _is_wanted(worker: Any, key: object) -> bool:
    """Tells whether a client still wants this task, and the worker is still open."""
    task = worker.state.tasks.get(key)
    return task is not None and task.state not in _UNWANTED and worker.status != Status.closed


def _close_when_unwanted(worker: Any, key: str) -> None:
    """Waits until the client lets go of a station, and closes it. If it had a fault, the worker is
    then restarted."""
    while _is_wanted(worker, key):
        time.sleep(_POLL_SECONDS)
    _stations[key].close()
    del _stations[key]
    if worker.nanny and key in _faulted:  # only now, when the client has heard of the fault
        _restart(worker)
