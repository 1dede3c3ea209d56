"""Ctrl-C for a command. This is imported before all else, so it imports next to nothing."""

import _thread
import os
import signal
import time
from collections.abc import Callable
from types import FrameType

# A Ctrl-C that was put off is sent again after this time. It is an estimate, not tuned, and no
# result depends on it.
_RETRY_SECONDS = 0.02


def take_over() -> None:
    """From now on, Ctrl-C is raised only within `interruptibly`, and waits until it can be."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # else it is to be ignored
        signal.signal(signal.SIGINT, _raise_or_put_off)


def interruptibly(command: Callable[[], int]) -> int:
    return command()


def _raise_or_put_off(_signal: int, frame: FrameType | None) -> None:
    """Raises KeyboardInterrupt, or sends the signal again later if this is no place for it. An
    import would turn it into an ImportError, print it and go on, or abort."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_code is interruptibly.__code__:
            raise KeyboardInterrupt
        frame = frame.f_back
    _thread.start_new_thread(_repeat, ())  # `threading` takes locks that may be held just now


def _repeat() -> None:
    time.sleep(_RETRY_SECONDS)
    os.kill(os.getpid(), signal.SIGINT)
