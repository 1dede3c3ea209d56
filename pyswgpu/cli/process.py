"""What a command may do to the process that it owns, and a library may not."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_MALLOC_SETTINGS = {-1: 1 << 30, -3: 32 << 20, -8: 1}


def run_and_exit(main: Callable[[Sequence[str]], int]) -> NoReturn:
    _reuse_freed_memory()
    status = main(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # results go round these buffers, and report their own errors
            stream.flush()
    # All is closed by now. Python would take down a gigabyte of arrays, under running readers.
    os._exit(status)


def _reuse_freed_memory() -> None:
    """Otherwise each batch's arrays go back to the system, to be faulted in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _MALLOC_SETTINGS.items():
            mallopt(setting, value)
