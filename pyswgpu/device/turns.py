"""Provides a re-entrant lock that goes to the oldest work first, since results leave in that
order."""

import threading
import time


class _PerThread(threading.local):
    began = waited = 0.0


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: set[tuple[float, int]] = set()
        self._owner: int | None = None
        self._depth = 0
        self._thread = _PerThread()

    def begin_work(self) -> None:
        self._thread.began, self._thread.waited = time.monotonic(), 0.0

    @property
    def waited(self) -> float:
        return self._thread.waited

    def __enter__(self) -> None:
        me = threading.get_ident()
        if self._owner != me:
            ticket, asked = (self._thread.began, me), time.monotonic()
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
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._changed:
                self._owner = None
                self._changed.notify_all()
