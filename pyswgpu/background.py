"""Lets reading, devices and writing overlap. An error anywhere stops them all."""

import os
import queue
import threading
import weakref
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 6)  # for the host's work; more would only queue for the GIL
_POLL_SECONDS = 0.1


class Abandoned(Exception):
    """Nobody waits for this thread's result any more."""


class _PerThread(threading.local):
    abandoned: threading.Event | None = None


_this_thread = _PerThread()


def stop_if_abandoned() -> None:
    """Long work under `in_order` calls this now and then."""
    if _this_thread.abandoned and _this_thread.abandoned.is_set():
        raise Abandoned


def in_order(
    function: Callable[[T], R], items: Generator[T, None, None], threads: int
) -> Generator[R, None, None]:
    """`map` on several threads, a few items ahead. Errors are raised in their turn, and only when
    all the threads have stopped."""
    abandoned = threading.Event()

    def adopt() -> None:
        _this_thread.abandoned = abandoned

    def submitted() -> Generator[Future[R], None, None]:
        with closing(items):
            for item in items:
                yield pool.submit(function, item)

    pool = ThreadPoolExecutor(threads, "pyswgpu worker", adopt)
    try:
        with closing(prefetched(submitted(), threads)) as futures:
            for future in futures:
                yield future.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def prefetched(items: Generator[T, None, None], ahead: int = 1) -> Generator[T, None, None]:
    """The same items, made on another thread from now on. Its error is raised in its turn."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(ahead)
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

    def received() -> Generator[T, None, None]:
        try:
            while message := ready.get():
                if isinstance(message, BaseException):
                    raise message
                yield message[0]
        finally:
            abandoned.set()

    # A daemon that is never joined, since it may be waiting on a pipe that stays silent.
    threading.Thread(target=produce, name="pyswgpu reader", daemon=True).start()
    receiver = received()
    weakref.finalize(receiver, abandoned.set)  # one that never started runs no `finally`
    return receiver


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
