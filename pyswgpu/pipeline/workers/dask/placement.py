"""Decides which worker makes each call, so that shards stay where they are."""

import threading
import weakref
from dataclasses import dataclass, field
from typing import Any

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch

_LONG_CALLS = 2  # one runs while the next arrives
_MOST_SHARES = 2  # of the shards: a worker that holds so many fair shares copies no others


@dataclass(eq=False)
class Seat:
    """A worker with an open station, which `station` keeps open."""

    address: str
    info: DeviceInfo
    station: Any
    short_calls: int  # at once
    gone: threading.Event = field(default_factory=threading.Event)
    calls: int = 0


@dataclass(eq=False)
class Copy:
    """A shard on one worker. The first call that needs it there sends it."""

    sending: threading.Lock = field(default_factory=threading.Lock)
    handle: Any = None


Holders = dict[Seat, Copy]  # of one shard
_Cutting = tuple[int, bool]  # how many shards, and whether they have ids


@dataclass(eq=False)
class Ticket:
    """A call's place in the queue. It has a `seat` once it is `ready`."""

    short: bool
    holders: Holders | None = None
    siblings: list[Holders] = field(default_factory=list)  # of all the shards, this one too
    ready: threading.Event = field(default_factory=threading.Event)
    seat: Seat | None = None
    copy: Copy | None = None

    def burden(self, seat: Seat) -> tuple[int, bool]:
        return seat.calls, seat not in (self.holders or ())


class Placement:
    """Calls are served in turn. One goes to a worker that has its shard, or to any if none has.
    Only a worker that would otherwise be idle copies a shard, and only up to its quota."""

    def __init__(self) -> None:
        self.seats: tuple[Seat, ...] = ()
        self._lock = threading.RLock()  # a collected stream unloads on whichever thread
        self._waiting: list[Ticket] = []
        self._shards: weakref.WeakKeyDictionary[Sequences, dict[_Cutting, list[Holders]]] = (
            weakref.WeakKeyDictionary()
        )

    def add(self, seat: Seat) -> None:
        with self._lock:
            self.seats += (seat,)
            self._serve()

    def remove(self, seat: Seat) -> bool:
        """False if that was done before."""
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
        with self._lock:
            if ticket.seat:
                ticket.seat.calls -= 1
            else:
                self._waiting.remove(ticket)
            self._serve()

    def drop(self, whole: Sequences, keep_latest: bool) -> None:
        with self._lock:
            cuttings = self._shards.get(whole, {})
            for cutting in list(cuttings)[: -1 if keep_latest else None]:
                for holders in cuttings.pop(cutting):
                    holders.clear()

    def _serve(self) -> None:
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
        quota = -(-_MOST_SHARES * len(ticket.siblings) // len(self.seats))
        return sum(seat in holders for holders in ticket.siblings) - quota
