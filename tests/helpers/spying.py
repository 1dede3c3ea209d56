"""Notes which device gets which batch: in a test's process, as a `prelude`, or on a worker."""

import os
import signal
import threading
import time
import weakref

from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.engine.batches import Order

_carry_out = Order.__call__
batches = []  # for each: its device, the ranges of its records, and its targets' letters
held_up = threading.Event()


def spy(before=None, *arguments):
    """`before` is called ahead of each batch."""

    def spied(order, device, queries, targets):
        ranges = [(side.first, side.stop) for side in (queries, targets)]
        batches.append((id(device), *ranges, weakref.ref(targets.letters.data)))
        if before:
            before(*arguments)
        return _carry_out(order, device, queries, targets)

    stop()
    Order.__call__ = spied


def stop():
    Order.__call__ = _carry_out
    batches.clear()
    held_up.clear()


def ranges():
    return [batch[1:3] for batch in batches]


def devices():
    return len({batch[0] for batch in batches})


def until(condition):
    """The limit only ends a test that would hang."""
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found


# For `before`.


def wait_for_a_second_device():
    until(lambda: devices() == 2)


def die_at(batch):
    if len(batches) == batch:
        os.kill(os.getpid(), signal.SIGKILL)


def hang_at(batch):
    """Like a very long batch."""
    if len(batches) >= batch:
        held_up.set()
        try:
            until(stop_if_abandoned)
        finally:
            held_up.clear()


def is_held_up():
    return held_up.is_set()
