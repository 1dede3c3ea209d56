"""Follows the workers of a Dask cluster as they come and go, and opens the device of each."""

import logging
import pkgutil
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from pyswgpu.errors import DeviceError, KernelFault, PyswgpuError
from pyswgpu.pipeline.workers.dask import station
from pyswgpu.pipeline.workers.dask.link import POLL_SECONDS, Link
from pyswgpu.pipeline.workers.dask.placement import Placement, Seat
from pyswgpu.pipeline.workers.dask.station import Lost, Settings
from pyswgpu.pipeline.workers.local import SHORT_CALLS
from pyswgpu.version import VERSION

log = logging.getLogger(__name__)

# No result depends on these. They are estimates, and no benchmark for them is on record.
NOTICE_SECONDS = 2.0  # after this long without a worker, the user is told that the run is waiting
# Once one worker is ready, a run's start waits this long for those that are busy with other things.
_STRAGGLER_SECONDS = 10.0
_TRIES = 3  # how often a worker that does not answer is asked to open its device


class Roster:
    """Keeps the `placement` up to date with the usable workers, from a thread of its own.

    `failure` is the error that ended the Dask cluster's work for this client, if any has.
    """

    def __init__(self, link: Link, settings: Settings, placement: Placement) -> None:
        self.failure: Exception | None = None
        self._link, self._settings, self._placement = link, settings, placement
        self._changed = threading.Condition()
        self._joining: dict[str, threading.Event] = {}  # set when that worker has gone
        self._unfit: dict[str, PyswgpuError] = {}
        self._started = False
        threading.Thread(target=self._follow, name="pyswgpu roster", daemon=True).start()

    def wait_for_workers(self, timeout: float | None) -> None:
        """Waits until a worker is ready, and briefly for others that are opening their devices.

        Without a `timeout` it waits as long as that takes, since workers may be in a batch system's
        queue. If there are workers but none is usable, it raises the error of the first.
        """
        began, first_seated, noticed = time.monotonic(), None, False
        with self._changed:
            while not self._started:
                self._changed.wait(POLL_SECONDS)
                now = time.monotonic()
                if self.failure:
                    raise self.failure
                if self._placement.seats:
                    first_seated = first_seated or now
                    self._started = not self._joining or now > first_seated + _STRAGGLER_SECONDS
                elif self._unfit and not self._joining:
                    raise next(iter(self._unfit.values()))
                elif timeout and now - began > timeout:
                    raise self.deserted(timeout)
                elif not noticed and now - began > self._quiet_seconds():
                    limit = f"for {timeout:g} s" if timeout else "until one comes"
                    hint = "" if timeout else "; worker-timeout sets a limit"
                    log.warning("waiting for a worker at %s, %s%s", self._link.address, limit, hint)
                    noticed = True
            for error in self._unfit.values():
                log.warning("left out %s", error)

    def _quiet_seconds(self) -> float:
        """Returns how long to wait before telling the user. That is longer if a worker is there,
        since it needs a while to open its device."""
        return _STRAGGLER_SECONDS if self._joining else NOTICE_SECONDS

    def deserted(self, seconds: float) -> DeviceError:
        """Returns the error for a run that has had no usable worker for so many seconds."""
        address = self._link.address
        return DeviceError(
            f"{address} has had no usable worker for {seconds:g} s; "
            f"start one with `dask worker {address}`, or raise worker-timeout"
        )

    def dismiss(self, seat: Seat) -> bool:
        """Takes a worker out of use and closes its device. If the worker is still there, it joins
        anew. Returns False if it was dismissed before."""
        if removed := self._placement.remove(seat):
            seat.station.release()
        return removed

    def lose(self, seat: Seat) -> None:
        """Dismisses a worker that has gone, and logs that."""
        if self.dismiss(seat) and not self.failure:
            log.info("lost worker %s; its work goes to others", seat.address)

    def _follow(self) -> None:
        try:
            while not self.failure:
                with suppress(Lost):  # if the scheduler has gone, the next round finds out
                    self._update()
                time.sleep(POLL_SECONDS)
        except Exception as error:
            self.failure = self.failure or error

    def _update(self) -> None:
        """Asks the scheduler for its workers, drops those that have left, and admits new ones."""
        with self._changed:  # before asking, so that no worker is newer than the answer
            seats, joining = self._placement.seats, dict(self._joining)
        threads = self._link.threads_by_worker()
        with self._changed:
            for seat in seats:
                if seat.address not in threads:
                    self.lose(seat)
            for address in joining.keys() - threads.keys():
                joining[address].set()
            self._unfit = {at: error for at, error in self._unfit.items() if at in threads}
            known = {*joining, *self._unfit, *(seat.address for seat in seats)}
            for address in () if self.failure else threads.keys() - known:
                gone = self._joining[address] = threading.Event()
                admit = partial(self._admit, address, threads[address], gone)
                threading.Thread(target=admit, name="pyswgpu admission", daemon=True).start()

    def _admit(self, address: str, threads: int, gone: threading.Event) -> None:
        """Opens a new worker's device and puts it to use, or notes why the worker is unfit."""
        seat = unfit = None
        try:
            seat = self._seat_patiently(address, threads, gone)
            self._link.check()
        except PyswgpuError as error:
            unfit = naming(address, error)
        except Exception as error:
            unfit = DeviceError(f"worker {address}: {error!r}")
        with self._changed:
            del self._joining[address]
            if unfit:
                self._unfit[address] = unfit
                with suppress(DeviceError):
                    self._link.check()  # otherwise the worker is not to blame
                    if self._started:
                        log.warning("left out %s", unfit)
            elif seat:
                self._placement.add(seat)
            self._changed.notify_all()

    def _seat_patiently(self, address: str, threads: int, gone: threading.Event) -> Seat | None:
        """Opens the worker's device, with up to `_TRIES` tries. Returns None if the worker has
        left."""
        for _ in range(_TRIES):
            try:
                return self._seat(address, threads, gone)
            except Lost as lost:
                cause = str(lost)
            if gone.wait(5 * POLL_SECONDS):
                return None
        raise DeviceError(f"it does not answer ({cause})")

    def _seat(self, address: str, threads: int, gone: threading.Event) -> Seat:
        """Checks that the worker has our version of pyswgpu, and opens its device."""
        link = self._link
        asking = link.start(address, pkgutil.resolve_name, "pyswgpu.version:VERSION")
        try:
            if (version := link.result(asking, gone)) != VERSION:
                raise DeviceError(f"it has pyswgpu {version}, and this is {VERSION}")
        except ImportError as error:
            raise DeviceError(f"it cannot import pyswgpu: {error}") from error
        finally:
            asking.release()
        opening = link.send(partial(station.open_station, self._settings), address, gone)
        opened = link.start(address, opening)
        try:
            info = link.result(opened, gone).opened()
        except BaseException:
            opened.release()
            raise
        return Seat(address, info, opened, min(threads, SHORT_CALLS[info.planned_as]) + 1)

    def __str__(self) -> str:
        kinds = Counter(str(seat.info) for seat in self._placement.seats)
        listed = ", ".join(f"{count} with {kind}" for kind, count in kinds.items())
        return f"the workers of {self._link.address}: {listed or 'none'}"


def naming(address: str, error: PyswgpuError) -> PyswgpuError:
    """Adds a worker's address to the error's message, and returns the same error."""
    if isinstance(error, KernelFault):
        error.device += f" of worker {address}"
    else:
        error.args = (f"worker {address}: {error}",)
    return error
