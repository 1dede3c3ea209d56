"""Holds the connection to a Dask scheduler, and sends data and tasks through it.

Every wait here ends once its worker has gone, or once the caller has abandoned the run.
"""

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

# No result depends on these. They are estimates, and no benchmark for them is on record.
CONNECT_SECONDS = 15.0  # how long the scheduler may take to answer at first
POLL_SECONDS = 0.2  # how often a wait checks whether it should end
_CLOSE_SECONDS = 2  # how long closing waits for the scheduler
BULKY_BYTES = 1 << 20  # data of this size or more should not pass through the scheduler's memory
_DIRECT_SECONDS = 2.0  # how long to try whether a worker can be reached from here
# How long sending may wait. A worker that is short of memory pauses, and takes data again later.
_PAUSE_SECONDS = 600
_CANCELLED = (concurrent.futures.CancelledError, asyncio.CancelledError)

# A Dask future. The Dask cluster frees what it stands for when it is dropped or released.
Handle = Any


class Link:
    """Wraps a Dask client. `scheduler` is an address to connect to, or the user's own client, which
    is left open at the end. A method raises Lost if its worker has gone, which the event `gone`
    also signals."""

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
        """Suppresses what Dask logs from our own client's thread, since the same problems reach the
        user as our errors. Other clients' messages are left alone."""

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
        """Releases all our data and tasks on the Dask cluster, and disconnects if the client is
        ours."""
        with self._noting:
            self._closed = True
            for handle in list(self._handles):
                handle.release()
        self._closing.close()

    def check(self) -> None:
        """Raises an error if the link is closed, or if its connection was ever lost."""
        if self._closed:
            raise DeviceError("this Aligner is closed")
        # Dask reconnects by itself, but by then the scheduler has forgotten our data.
        client = self._client
        if client.status != "running" or client.scheduler_comm is not self._first_connection:
            raise DeviceError(f"the connection to the scheduler at {self.address} was lost")

    def threads_by_worker(self) -> dict[str, int]:
        """Returns the address of each worker that there is now, with its number of threads."""
        self.check()
        threads: dict[str, int] = self._wait(self._client.nthreads(asynchronous=True), None)
        return threads

    def send(self, value: object, worker: str, gone: threading.Event, size: int = 0) -> Handle:
        """Puts a value on a worker, and returns its handle. If its `size` in bytes is large, it
        goes straight to the worker where that is possible, and not through the scheduler."""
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
        """Tells whether the worker can be reached from here, and remembers the answer. A tunnel or
        a firewall may let only the scheduler be seen."""
        if worker not in self._in_reach:
            try:
                self._wait(_greet(worker, _DIRECT_SECONDS, self._client.security), gone)
                self._in_reach[worker] = True
            except Lost:
                self._in_reach[worker] = False
        return self._in_reach[worker]

    def start(self, worker: str, function: Handle | Callable[..., object], *inputs: Any) -> Handle:
        """Starts a function on a worker, and returns the task's handle.

        The scheduler unpickles tasks. So our own functions must be given as handles from `send`,
        and then the scheduler does not need pyswgpu.
        """
        self.check()
        key = f"pyswgpu-{uuid.uuid4().hex}"
        return self._noted(
            self._client.submit(operator.call, function, *inputs, key=key, workers=[worker])
        )

    def result(self, task: Handle, gone: threading.Event) -> Any:
        """Waits for a task, and returns its result."""
        return self._wait(self._client.gather(task, asynchronous=True), gone)

    def _noted(self, handle: Handle) -> Handle:
        """Remembers a handle, so that `close` can release it, and returns it."""
        with self._noting:
            self._handles.add(handle)
            if self._closed:
                handle.release()
        return handle

    def _wait(self, coroutine: Coroutine[Any, Any, Any], gone: threading.Event | None) -> Any:
        """Runs a coroutine on the client's loop, and returns its result. If the caller abandons the
        run, the coroutine is left to finish, since data without a future is never freed."""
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
    """Returns the kind of Dask server at an address. It has a time limit of its own, since Dask
    would wait for ever on a port that accepts a connection and says nothing."""
    async with asyncio.timeout(seconds + 1):
        comm = await connect(address, seconds, **security.get_connection_args("client"))
        try:
            await comm.write({"op": "identity"})
            return str((await comm.read())["type"])
        finally:
            comm.abort()


def _connected(address: str) -> Any:
    """Returns a new client of the scheduler at this address, or raises an error that says why
    not."""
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
