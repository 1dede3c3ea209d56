"""Provides a re-entrant lock that goes to the oldest work first, since results leave in that
order."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL, _ASIDE, _LAST = range(3)  # the ranks of waiting threads


class _PerThread(threading.local):
    began = waited = 0.0


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: set[tuple[int, float, int]] = set()
        self._owner: int | None = None
        self._depth = 0
        self._thread = _PerThread()

    def begin_work(self) -> None:
        self._thread.began, self._thread.waited = time.monotonic(), 0.0

    @property
    def waited(self) -> float:
        return self._thread.waited

    @property
    def is_wanted(self) -> bool:
        """Tells whether another thread waits for a turn."""
        return bool(self._waiting)

    def step_aside(self) -> None:
        """Lets every waiting thread go first, save those that stepped aside from later work. This
        thread must have the turn, and has it again afterwards, even if it is interrupted."""
        with self._changed:
            depth, self._depth, self._owner = self._depth, 0, None
            self._changed.notify_all()
            try:
                self._take(_ASIDE)
            except BaseException:
                self._take(_USUAL)
                raise
            finally:
                self._depth = depth

    @contextmanager
    def last(self) -> Iterator[None]:
        """Holds a turn that comes after those of all threads that have stepped aside."""
        self._take(_LAST)
        with self:
            yield

    def _take(self, rank: int) -> None:
        if self._owner == (me := threading.get_ident()):
            return
        ticket, asked = (rank, self._thread.began, me), time.monotonic()
        with self._changed:
            self._waiting.add(ticket)
            try:
                while self._owner is not None or ticket != min(self._waiting):
                    self._changed.wait()
                self._owner = me
            finally:
                self._waiting.remove(ticket)
                if self._owner is None:  # interrupted, so the next in line must look again
                    self._changed.notify_all()
        self._thread.waited += time.monotonic() - asked

    def __enter__(self) -> None:
        self._take(_USUAL)
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._changed:
                self._owner = None
                self._changed.notify_all()
