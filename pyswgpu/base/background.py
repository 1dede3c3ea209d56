"""Lets reading, devices and writing overlap. An error anywhere stops them all."""

import math
import queue
import sys
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from pyswgpu.base import cores

T = TypeVar("T")
R = TypeVar("R")

# The threads for one stage of the host's work; more would only queue for the GIL. It is an
# estimate, not tuned, and no result depends on it.
THREADS = min(cores.available(), 6)
# A waiting thread looks this often whether it was abandoned. It is an estimate, not tuned, and no
# result depends on it.
POLL_SECONDS = 0.1


class Abandoned(Exception):
    """Nobody waits for this thread's result any more."""


class _PerThread(threading.local):
    abandoned: tuple[Callable[[], bool], ...] = ()
    most_threads: int | None = None


_this_thread = _PerThread()


def stop_if_abandoned() -> None:
    """Raises Abandoned if nobody waits for this thread's result. Long work calls this now and
    then."""
    if any(condition() for condition in _this_thread.abandoned):
        raise Abandoned


def wait_for(future: Future[Any]) -> None:
    """Waits until the future is done, or this thread is abandoned."""
    while wait([future], POLL_SECONDS).not_done:
        stop_if_abandoned()


@contextmanager
def abandoned_if(*conditions: Callable[[], bool]) -> Iterator[None]:
    """Marks this thread as abandoned once any condition is true. That also holds for the threads of
    any Pool that is made meanwhile."""
    earlier = _this_thread.abandoned
    _this_thread.abandoned = (*earlier, *conditions)
    try:
        yield
    finally:
        _this_thread.abandoned = earlier


@contextmanager
def at_most(threads: int | None) -> Iterator[None]:
    """Bounds each Pool that is made meanwhile, also by the threads that this one starts."""
    earlier, _this_thread.most_threads = _this_thread.most_threads, threads
    try:
        yield
    finally:
        _this_thread.most_threads = earlier


def bounded(threads: int) -> int:
    return min(threads, _this_thread.most_threads or threads)


def _start(name: str, target: Callable[[], None]) -> threading.Thread:
    run = at_most(_this_thread.most_threads)(target)
    thread = threading.Thread(target=run, name=f"pyswgpu {name}", daemon=True)
    thread.start()
    return thread


class Pool:
    """Runs work on threads. Leaving its `with` abandons the work, and waits for it to stop.

    Python would finish all of a ThreadPoolExecutor's work before exiting, and give none to a thread
    that outlives the main one. Threads that are `waiting`, as for a device, need no bound. A
    `lasting` pool goes on when the thread that made it is abandoned.
    """

    def __init__(self, size: int, waiting: bool = False, lasting: bool = False) -> None:
        self._size = size if waiting else bounded(size)
        self._closed = threading.Event()
        self._conditions = (*(() if lasting else _this_thread.abandoned), self._closed.is_set)
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
        for _thread in self._threads:
            self._work.put(None)
        for thread in self._threads:
            if thread is not threading.current_thread() and not sys.is_finalizing():
                thread.join()

    def submit(self, function: Callable[..., R], *arguments: object) -> Future[R]:
        future: Future[R] = Future()

        def work() -> None:
            try:
                stop_if_abandoned()
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

        with self._lock:
            if self._closed.is_set():
                raise Abandoned
            self._work.put(work)
            if len(self._threads) < self._size:
                self._threads.append(_start("worker", self._serve))
        return future

    def _serve(self) -> None:
        with abandoned_if(*self._conditions):
            while work := self._work.get():
                work()
                del work  # and with it a batch


def in_order(
    function: Callable[[T], R],
    items: Generator[T, None, None],
    threads: int,
    ahead: Callable[[], float] = lambda: math.inf,
) -> Generator[R, None, None]:
    """`map` on several threads. No more items are under way than `ahead` gives at the time. Errors
    are raised in their turn, and only when all the threads have stopped. They may be waiting
    for devices, so a caller whose threads compute passes a `bounded` number."""
    changed, taken = threading.Condition(), 0

    def submitted() -> Generator[Future[R], None, None]:
        with closing(items):
            for given, item in enumerate(items, 1):
                yield pool.submit(function, item)
                with changed:
                    while given - taken >= ahead():
                        stop_if_abandoned()
                        changed.wait(POLL_SECONDS)

    with (
        Pool(threads, waiting=True) as pool,
        closing(prefetched(submitted(), threads)) as futures,
    ):
        for future in futures:
            result = future.result()
            with changed:
                taken += 1
                changed.notify()
            yield result


def prefetched(items: Generator[T, None, None], ahead: int = 1) -> Generator[T, None, None]:
    """Yields the same items, made on another thread from now on. Its error is raised in its
    turn."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(ahead)
    abandoned, inherited = threading.Event(), _this_thread.abandoned

    def hand_over(message: tuple[T] | BaseException | None) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                ready.put(message, timeout=POLL_SECONDS)
                return True
        return False

    def produce() -> None:
        try:
            with abandoned_if(*inherited, abandoned.is_set), closing(items):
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
    _start("reader", produce)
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

    patience = None
    try:
        for item in items:
            if worker:
                worker.join()
            if failure:
                break
            worker = _start("writer", partial(work, item))
    except KeyboardInterrupt:
        patience = 1  # it may be stuck on a full pipe
        raise
    finally:
        if worker:
            worker.join(patience)
    if failure:
        raise failure[0]
