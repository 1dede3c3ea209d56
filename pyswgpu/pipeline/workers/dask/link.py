"""The connection to a scheduler. No wait here outlasts its worker, or the caller's interest."""

import asyncio
import concurrent.futures
import logging
import operator
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect
from distributed.utils import LoopRunner
from distributed.versions import VersionMismatchWarning

from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.errors import DeviceError, OptionError
from pyswgpu.pipeline.workers.dask.station import Lost

log = logging.getLogger(__name__)

CONNECT_SECONDS = 15.0
POLL_SECONDS = 0.2
_CLOSE_SECONDS = 2
BULKY_BYTES = 1 << 20  # from here on, data should not pass through the scheduler's memory
_DIRECT_SECONDS = 2.0  # to find out whether a worker can be reached from here
_PAUSE_SECONDS = 600  # a worker that is short of memory pauses, and takes data again later
_CANCELLED = (concurrent.futures.CancelledError, asyncio.CancelledError)

Handle = Any  # a Dask future. The cluster frees what it stands for when it is dropped or released.


class Link:
    def __init__(self, scheduler: object) -> None:
        self._closing = ExitStack()
        self._closed = False
        self._handles: weakref.WeakSet[Handle] = weakref.WeakSet()
        self._noting = threading.Lock()
        self._in_reach: dict[str, bool] = {}
        self._client: Any
        if isinstance(scheduler, str) and scheduler.strip():
            self._client = _connected(scheduler)
            self._silence_dask()
            self._closing.callback(self._disconnect)
        elif not isinstance(scheduler, Client):
            raise OptionError(
                f"scheduler must be an address or a distributed.Client, not {scheduler!r}"
            )
        elif scheduler.asynchronous or scheduler.status != "running":
            raise OptionError("the scheduler's Client must be open, and not asynchronous")
        else:
            self._client = scheduler
        self.address: str = self._client.scheduler.address
        self._first_connection = self._client.scheduler_comm

    def _silence_dask(self) -> None:
        """For our own client's thread only. What it logs reaches the user as our errors."""

        async def its_thread() -> int:
            return threading.get_ident()

        thread: int = self._client.sync(its_thread)

        def from_elsewhere(record: logging.LogRecord) -> bool:
            return record.thread != thread

        for logger in (*logging.getLogger("distributed").handlers, logging.getLogger("asyncio")):
            logger.addFilter(from_elsewhere)
            self._closing.callback(logger.removeFilter, from_elsewhere)

    def _disconnect(self) -> None:
        with suppress(OSError, *_CANCELLED):  # a scheduler that does not answer drops us itself
            self._client.close(_CLOSE_SECONDS)

    def close(self) -> None:
        with self._noting:
            self._closed = True
            for handle in list(self._handles):
                handle.release()
        self._closing.close()

    def check(self) -> None:
        if self._closed:
            raise DeviceError("this Aligner is closed")
        # Dask reconnects by itself, but then the cluster has forgotten us.
        client = self._client
        if client.status != "running" or client.scheduler_comm is not self._first_connection:
            raise DeviceError(f"the connection to the scheduler at {self.address} was lost")

    def threads_by_worker(self) -> dict[str, int]:
        self.check()
        threads: dict[str, int] = self._wait(self._client.nthreads(asynchronous=True), None)
        return threads

    def send(self, value: object, worker: str, gone: threading.Event, size: int = 0) -> Handle:
        self.check()
        direct = size >= BULKY_BYTES and self._reaches(worker, gone)
        sending = self._client.scatter(
            [value], [worker], direct=direct, hash=False, timeout=_PAUSE_SECONDS, asynchronous=True
        )

        async def sent() -> Handle:  # it is noted even if nobody waits for it any more
            return self._noted((await sending)[0])

        try:
            return self._wait(sent(), gone)
        except KeyError as error:  # the scheduler no longer knows the worker
            raise Lost from error

    def _reaches(self, worker: str, gone: threading.Event) -> bool:
        """A tunnel or a firewall may let only the scheduler be seen."""
        if worker not in self._in_reach:
            try:
                self._wait(_greet(worker, _DIRECT_SECONDS, self._client.security), gone)
                self._in_reach[worker] = True
            except Lost:
                self._in_reach[worker] = False
        return self._in_reach[worker]

    def start(self, worker: str, function: Handle | Callable[..., object], *inputs: Any) -> Handle:
        """The scheduler unpickles tasks, so ours are sent as data, and it needs no pyswgpu."""
        self.check()
        key = f"pyswgpu-{uuid.uuid4().hex}"
        return self._noted(
            self._client.submit(operator.call, function, *inputs, key=key, workers=[worker])
        )

    def result(self, task: Handle, gone: threading.Event) -> Any:
        return self._wait(self._client.gather(task, asynchronous=True), gone)

    def _noted(self, handle: Handle) -> Handle:
        with self._noting:
            self._handles.add(handle)
            if self._closed:
                handle.release()
        return handle

    def _wait(self, coroutine: Coroutine[Any, Any, Any], gone: threading.Event | None) -> Any:
        """What is abandoned is left to finish, since data without a future is never freed."""
        pending = asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)
        while not concurrent.futures.wait([pending], POLL_SECONDS).done:
            stop_if_abandoned()
            self.check()
            if pending.cancelled() or (gone and gone.is_set()):
                pending.cancel()
                raise Lost
        try:
            return pending.result()
        except (OSError, KilledWorker, *_CANCELLED) as error:
            self.check()
            raise Lost(str(error)) from error


async def _greet(address: str, seconds: float, security: Security) -> str:
    """What is there. Dask alone would wait for ever on a port that accepts and says nothing."""
    async with asyncio.timeout(seconds + 1):
        comm = await connect(address, seconds, **security.get_connection_args("client"))
        try:
            await comm.write({"op": "identity"})
            return str((await comm.read())["type"])
        finally:
            comm.abort()


def _connected(address: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", VersionMismatchWarning)
        try:
            found = LoopRunner().run_sync(_greet, address, CONNECT_SECONDS, Security())
            if found in ("Worker", "Nanny"):
                raise ValueError("that is a worker's")
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="pyswgpu")
        except (ValueError, TypeError) as error:
            raise OptionError(
                f"scheduler must be an address such as tcp://host:8786, not {address!r}: {error}"
            ) from error
        except (OSError, ImportError, RuntimeError) as error:
            cause = " ".join(str(error.__cause__ or error).split()) or "it does not answer"
            raise DeviceError(
                f"cannot reach a scheduler at {address}: {cause.rpartition('>: ')[2]}"
            ) from error
    if any(issubclass(warning.category, VersionMismatchWarning) for warning in caught):
        log.warning("the cluster's Python or packages differ from these, which Dask may not bear")
    return client
