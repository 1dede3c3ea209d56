"""Decides which worker takes each call, so that shards of the targets seldom have to be sent
again."""

import threading
import weakref
from dataclasses import dataclass, field
from typing import Any

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch

# No result depends on these. They are estimates, and no benchmark for them is on record.
_LONG_CALLS = 2  # a worker takes this many long batches, so that one runs while the next arrives
# A worker's quota is this many times its fair share of the shards. Once it holds that many, it
# copies none that another worker has.
_MOST_SHARES = 2


@dataclass(eq=False)
class Seat:
    """Stands for a worker whose device is open for this client.

    Holding the handle `station` keeps the device open. The worker has `calls` now, and takes up to
    `short_calls` short ones at once. `gone` is set when it is removed.
    """

    address: str
    info: DeviceInfo
    station: Any
    short_calls: int
    gone: threading.Event = field(default_factory=threading.Event)
    calls: int = 0


@dataclass(eq=False)
class Copy:
    """Stands for one shard on one worker. The first call that needs it there sends it, under the
    lock `sending`, and leaves its `handle`."""

    sending: threading.Lock = field(default_factory=threading.Lock)
    handle: Any = None


Holders = dict[Seat, Copy]  # the workers that have one shard
_Cutting = tuple[int, bool]  # a way to cut the targets: how many shards, and whether with ids


@dataclass(eq=False)
class Ticket:
    """Stands for a call in the queue. Once it is `ready`, it has a `seat`, and if its targets are a
    shard, that worker's `copy`. `holders` are the workers that have its shard."""

    short: bool
    holders: Holders | None = None
    siblings: list[Holders] = field(default_factory=list)  # the holders of every shard
    ready: threading.Event = field(default_factory=threading.Event)
    seat: Seat | None = None
    copy: Copy | None = None

    def burden(self, seat: Seat) -> tuple[int, bool]:
        """Returns a sort key that prefers the least busy worker, and then one that has the
        shard."""
        return seat.calls, seat not in (self.holders or ())


class Placement:
    """Assigns calls to workers, in the order of their arrival.

    A call goes to a worker that has its shard, or to any if none has. Only a worker that would
    otherwise be idle copies another's shard, and only up to its quota.
    """

    def __init__(self) -> None:
        self.seats: tuple[Seat, ...] = ()
        self._lock = threading.RLock()  # garbage collection may call `drop` while this is held
        self._waiting: list[Ticket] = []
        self._shards: weakref.WeakKeyDictionary[Sequences, dict[_Cutting, list[Holders]]] = (
            weakref.WeakKeyDictionary()
        )

    def add(self, seat: Seat) -> None:
        """Makes a new worker available for calls."""
        with self._lock:
            self.seats += (seat,)
            self._serve()

    def remove(self, seat: Seat) -> bool:
        """Takes a worker out of use, and forgets its shards. Returns False if that was done
        before."""
        with self._lock:
            if seat.gone.is_set():
                return False
            seat.gone.set()
            self.seats = tuple(other for other in self.seats if other is not seat)
            for cuttings in list(self._shards.values()):
                for holders in [each for shards in cuttings.values() for each in shards]:
                    holders.pop(seat, None)
            self._serve()
            return True

    def enter(self, batch: Batch[Any]) -> Ticket:
        """Queues a call for this batch, and returns its ticket without waiting."""
        ticket = Ticket(short=batch.short)
        with self._lock:
            if shard := batch.shard:
                cuttings = self._shards.setdefault(shard.whole, {})
                cutting = shard.count, batch.needs_ids
                ticket.siblings = cuttings.pop(cutting, []) or [{} for _ in range(shard.count)]
                ticket.holders = ticket.siblings[shard.number]
                cuttings[cutting] = ticket.siblings  # the latest comes last
            self._waiting.append(ticket)
            self._serve()
        return ticket

    def leave(self, ticket: Ticket) -> None:
        """Ends a call, whether it ran or was still waiting, and lets others take its turn."""
        with self._lock:
            if ticket.seat:
                ticket.seat.calls -= 1
            else:
                self._waiting.remove(ticket)
            self._serve()

    def drop(self, whole: Sequences, keep_latest: bool) -> None:
        """Forgets the shards of these targets, so that Dask frees them. With `keep_latest`, those
        of the way of cutting them that was used last stay."""
        with self._lock:
            cuttings = self._shards.get(whole, {})
            for cutting in list(cuttings)[: -1 if keep_latest else None]:
                for holders in cuttings.pop(cutting):
                    holders.clear()

    def _serve(self) -> None:
        """Gives a worker to each waiting call that can have one now. The lock must be held."""
        free = [seat for seat in self.seats if seat.calls < seat.short_calls]
        below_quota: dict[tuple[Seat, int], bool] = {}  # slow to count for every ticket

        def suits(ticket: Ticket, seat: Seat) -> bool:
            if seat.calls >= (seat.short_calls if ticket.short else _LONG_CALLS):
                return False
            holders = ticket.holders or {}
            if seat in holders or all(holder.gone.is_set() for holder in holders):
                return True
            if seat.calls:
                return False
            if (key := (seat, id(ticket.siblings))) not in below_quota:
                below_quota[key] = self._beyond_quota(seat, ticket) < 0
            return below_quota[key]

        for ticket in list(self._waiting) if free else ():
            if suited := [seat for seat in free if suits(ticket, seat)]:
                self._waiting.remove(ticket)
                self._assign(ticket, min(suited, key=ticket.burden))

    def _assign(self, ticket: Ticket, seat: Seat) -> None:
        """Gives the call to this worker. If that copies a shard, workers beyond their quota give
        theirs up."""
        if (holders := ticket.holders) is not None:
            if seat not in holders:
                for other in list(holders):
                    if self._beyond_quota(other, ticket) > 0:  # it took them before others joined
                        del holders[other]
                holders[seat] = Copy()
            ticket.copy = holders[seat]
        seat.calls += 1
        ticket.seat = seat
        ticket.ready.set()

    def _beyond_quota(self, seat: Seat, ticket: Ticket) -> int:
        """Returns by how many shards of the call's targets the worker is over its quota, which is
        negative if it may take more."""
        quota = -(-_MOST_SHARES * len(ticket.siblings) // len(self.seats))
        return sum(seat in holders for holders in ticket.siblings) - quota
