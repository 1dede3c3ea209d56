"""Lets reading and writing overlap with the device. An error on either side stops both."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.1


def prefetched(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items, made one ahead on another thread. Its error is raised in its turn."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(1)
    abandoned = threading.Event()

    def hand_over(message: tuple[T] | BaseException | None) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                ready.put(message, timeout=_POLL_SECONDS)
                return True
        return False

    def produce() -> None:
        try:
            with closing(items):
                if all(hand_over((item,)) for item in items):
                    hand_over(None)
        except BaseException as error:
            hand_over(error)

    # A daemon that is never joined, since it may be waiting on a pipe that stays silent.
    threading.Thread(target=produce, name="pyswgpu reader", daemon=True).start()
    try:
        while message := ready.get():
            if isinstance(message, BaseException):
                raise message
            yield message[0]
    finally:
        abandoned.set()


def consume(items: Iterable[T], handle: Callable[[T], None]) -> None:
    """Handle each item on another thread while this one makes the next.

    If making one fails, the item before it is still handled. Only Ctrl-C does not wait for that.
    """
    failure: list[BaseException] = []
    worker: threading.Thread | None = None

    def work(item: T) -> None:
        try:
            handle(item)
        except BaseException as error:
            failure.append(error)

    try:
        for item in items:
            if worker:
                worker.join()
            if failure:
                break
            worker = threading.Thread(target=work, args=(item,), name="pyswgpu writer", daemon=True)
            worker.start()
    except KeyboardInterrupt:
        if worker:
            worker.join(1)  # it may be stuck on a full pipe
        raise
    except BaseException:
        if worker:
            worker.join()
        raise
    if worker:
        worker.join()
    if failure:
        raise failure[0]
