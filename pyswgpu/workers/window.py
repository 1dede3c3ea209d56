"""Bounds the calls in flight by the workers that there are at the time."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

from pyswgpu.background import in_order
from pyswgpu.workers.base import T, Workers

R = TypeVar("R")

_SPARE_CALLS = 2  # ready for when a device becomes free
_POLL_SECONDS = 0.2  # workers join unannounced


def in_window(
    make: Callable[[T], R], calls: Generator[T, None, None], workers: Workers
) -> Generator[R, None, None]:
    """`in_order`, only as far ahead as keeps the workers busy."""
    changed, taken, ended = threading.Condition(), 0, False

    def admitted() -> Generator[T, None, None]:
        with closing(calls):
            for given, call in enumerate(calls, 1):
                yield call
                with changed:
                    while given - taken >= workers.width + _SPARE_CALLS and not ended:
                        changed.wait(_POLL_SECONDS)
                if ended:
                    return

    try:
        with closing(in_order(make, admitted(), workers.most_width)) as results:
            for result in results:
                with changed:
                    taken += 1
                    changed.notify()
                yield result
    finally:
        ended = True
