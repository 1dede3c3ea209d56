"""Carries each batch out on a worker of a Dask cluster, and again on another if that one is
lost."""

import logging
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Outcome
from pyswgpu.errors import KernelFault, PyswgpuError
from pyswgpu.formats import joining
from pyswgpu.formats.text import Field
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, T
from pyswgpu.pipeline.workers.dask import station
from pyswgpu.pipeline.workers.dask.link import POLL_SECONDS, Handle, Link
from pyswgpu.pipeline.workers.dask.parcels import Parcel, Reference
from pyswgpu.pipeline.workers.dask.placement import Copy, Placement, Seat, Ticket
from pyswgpu.pipeline.workers.dask.roster import Roster, naming
from pyswgpu.pipeline.workers.dask.station import Lost, Reply, Settings
from pyswgpu.plan import pacing

log = logging.getLogger(__name__)

# No result depends on these. They are estimates, and no benchmark for them is on record.
DESERTED_SECONDS = 300.0  # a run that has no timeout gives up after this long without any worker
_MOST_DEATHS = 3  # once this many workers have died with one call, the call is blamed
_SHARDS_ON_THEIR_WAY = 4  # sending more at once would only share the network, and take memory


class ClusterWorkers:
    """Runs batches on a Dask cluster, whose workers may come and go during a run. The public
    methods are described in `Workers`."""

    most_width = 4096

    def __init__(self, scheduler: object, settings: Settings, timeout: float | None) -> None:
        self._timeout = timeout
        self.shard_letters = LIMITS.shard_letters
        self.peak_bytes = 0
        self._link, self._placement = Link(scheduler), Placement()
        self._loaded: weakref.WeakSet[Sequences] = weakref.WeakSet()
        self._sending = threading.Semaphore(_SHARDS_ON_THEIR_WAY)
        self._unannounced = threading.Lock()
        try:
            self._roster = Roster(self._link, settings, self._placement)
            self._roster.wait_for_workers(timeout)
        except BaseException:
            self._link.close()
            raise
        infos = [seat.info for seat in self._placement.seats]
        self.first_batch_cells = min(map(pacing.first_batch_cells, infos), default=1.0)
        self.filling_rows = min(map(pacing.filling_rows, infos), default=0)

    def __str__(self) -> str:
        return str(self._roster)

    @property
    def devices(self) -> int:
        return max(len(self._placement.seats), 1)

    @property
    def width(self) -> int:
        """Returns twice the calls that the workers take at once, since results leave in order and a
        call may have to wait for its shard."""
        return min(2 * sum(seat.short_calls for seat in self._placement.seats), self.most_width)

    def lines(self, fields: Sequence[Field], count: int) -> Iterator[bytes]:
        """Spells them here, since a worker's help would not repay two more journeys."""
        return joining.lines(fields, count)

    def load(self, targets: Sequences, scoring: Scoring) -> None:
        """Marks the targets to be kept on the workers between runs. They are sent only with the
        first run, whose queries decide how they are cut into shards."""
        self._loaded.add(targets)

    def unload(self, targets: Sequences) -> None:
        self._placement.drop(targets, keep_latest=targets in self._loaded)

    def check_usable(self) -> None:
        if isinstance(fault := self._roster.failure, KernelFault):
            cause = f"this Aligner does no more work after its fault ({fault.cause})"
            raise KernelFault(fault.kernel, fault.device, cause) from fault
        self._link.check()

    def close(self) -> None:
        self._link.close()

    def call(self, batch: Batch[T]) -> Outcome[T]:
        """Sends the batch to a worker, with its shard if that is not there yet, and returns the
        outcome. If the worker is lost it tries again, until `_MOST_DEATHS` have died with it."""
        if self._unannounced.acquire(blocking=False):  # logged at the first work, as by a device
            log.info("using %s", self)
        parcels = [Parcel.of(batch.queries, batch.needs_ids, batch.needs_whole_queries)]
        parcels += [] if batch.shard else [Parcel.of(batch.targets, batch.needs_ids)]
        size = sum(map(sys.getsizeof, parcels))
        deaths: list[str] = []
        while True:
            with self._turn(batch) as (seat, copy), ExitStack() as handles:
                job = None
                try:
                    function = partial(
                        station.call, seat.station.key, batch.order, batch.short, *parcels
                    )
                    job = self._link.send(function, seat.address, seat.gone, size)
                    handles.callback(job.release)
                    shard = [self._shard(batch, seat, copy)] if copy else []
                    task = self._link.start(seat.address, job, *shard)
                    handles.callback(task.release)
                    outcome: Outcome[T] = self._opened(self._link.result(task, seat.gone), seat)
                    return outcome
                except Lost:
                    self._check_failure()
                    if job:  # otherwise the worker had gone before
                        deaths.append(seat.address)
                    if len(deaths) == _MOST_DEATHS:
                        raise self._fail(_crash(deaths, seat, batch), seat) from None
                    self._roster.lose(seat)

    def _opened(self, reply: Reply, seat: Seat) -> Any:
        """Returns the value in a worker's reply, or raises its error with the worker's address."""
        self.peak_bytes = max(self.peak_bytes, reply.peak_bytes)
        if isinstance(reply.error, PyswgpuError):
            naming(seat.address, reply.error)
        if isinstance(reply.error, KernelFault):
            raise self._fail(reply.error, seat)
        return reply.opened()

    def _fail(self, fault: KernelFault, seat: Seat) -> Exception:
        """Ends the run's work after a fault on this worker, and returns the error to raise. That is
        the first failure, which stands for all that follow."""
        self._roster.failure = failure = self._roster.failure or fault
        self._roster.dismiss(seat)
        return failure

    def _check_failure(self) -> None:
        stop_if_abandoned()
        if self._roster.failure:
            raise self._roster.failure
        self._link.check()

    @contextmanager
    def _turn(self, batch: Batch[Any]) -> Iterator[tuple[Seat, Copy | None]]:
        """Queues the batch, and yields the worker that it gets, with that worker's copy of its
        shard."""
        self._check_failure()
        ticket = self._placement.enter(batch)
        try:
            yield self._seat_for(ticket), ticket.copy
        finally:
            self._placement.leave(ticket)

    def _seat_for(self, ticket: Ticket) -> Seat:
        """Waits until the ticket has a worker. Gives up if there has been none at all for too
        long."""
        last_manned, patience = time.monotonic(), self._timeout or DESERTED_SECONDS
        while not (ticket.ready.wait(POLL_SECONDS) and ticket.seat):
            self._check_failure()
            if self._placement.seats:
                last_manned = time.monotonic()
            elif time.monotonic() - last_manned > patience:
                raise self._roster.deserted(patience)
        return ticket.seat

    def _shard(self, batch: Batch[Any], seat: Seat, copy: Copy) -> Handle:
        """Returns the handle of the batch's shard on this worker. The first call sends it: as a
        reference to a prepared file if the worker sees that file, and otherwise whole."""
        with self._holding(copy.sending, seat):
            if copy.handle is None and (reference := Reference.to(batch.targets)):
                copy.handle = self._found_by(seat, reference)
            if copy.handle is None:
                with self._holding(self._sending, seat):
                    parcel = Parcel.of(batch.targets, batch.needs_ids)
                    size = sys.getsizeof(parcel)
                    copy.handle = self._link.send(parcel, seat.address, seat.gone, size)
            return copy.handle

    def _found_by(self, seat: Seat, reference: Reference) -> Handle | None:
        """Sends the reference to the worker, and returns its handle if the worker sees the file."""
        link, question = self._link, partial(station.look_for, seat.station.key)
        with ExitStack() as handles, ExitStack() as unless_found:
            asked = link.send(question, seat.address, seat.gone)
            handles.callback(asked.release)
            sent = link.send(reference, seat.address, seat.gone)
            unless_found.callback(sent.release)
            task = link.start(seat.address, asked, sent)
            handles.callback(task.release)
            if not self._opened(link.result(task, seat.gone), seat):
                return None
            unless_found.pop_all()
            return sent

    @contextmanager
    def _holding(self, lock: "threading.Lock | threading.Semaphore", seat: Seat) -> Iterator[None]:
        """Holds the lock. Stops waiting if the run fails, and raises Lost if the worker has
        gone."""
        while not lock.acquire(timeout=POLL_SECONDS):
            self._check_failure()
        try:
            if seat.gone.is_set():
                raise Lost
            yield
        finally:
            lock.release()


def _crash(deaths: list[str], last: Seat, batch: Batch[Any]) -> KernelFault:
    """Returns the fault that blames a batch for the `deaths` of the workers that had it."""
    fault = KernelFault(
        "unknown",
        f"{last.info} of worker {last.address}",
        f"the same work was lost with {len(deaths)} workers in turn ({', '.join(deaths)}), so it "
        "crashes them or fills their memory; see their logs",
    )
    fault.query_range = batch.queries.first, batch.queries.stop
    fault.target_range = batch.targets.first, batch.targets.stop
    return fault
