"""What a command does, and a library may not: own the process, and turn every expected failure into
one message and an exit status."""

import ctypes
import gc
import logging
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from pyswgpu.base import interrupts
from pyswgpu.errors import DeviceError, OptionError, PyswgpuError

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. The values are estimates, not tuned,
# and no result depends on them.
_MALLOC_SETTINGS = {-1: 1 << 30, -3: 32 << 20, -8: 1}
# At Python's usual 700, the cycle collector goes through all that the imports make several times.
# This was timed on the run that benchmarks/run.py calls `example`. No result depends on it.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
# A thread that feeds a GPU waits so long for Python's lock after each call, and the GPU with it.
_SWITCH_SECONDS = 5e-4
BAD_INPUT, USAGE, DEVICE, INTERRUPTED = 1, 2, 3, 130

log = logging.getLogger("pyswgpu")


class _Formatter(logging.Formatter):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"{self._program}: {level}{record.getMessage()}"


def exit_status(program: str, command: Callable[[], int], debug: bool = False) -> int:
    """Runs the command, with the log on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(program))
    log.addHandler(handler)
    try:
        return interrupts.interruptibly(command)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        log.error("interrupted")
        return INTERRUPTED
    except (PyswgpuError, MemoryError, OSError) as error:
        if debug:
            traceback.print_exc()
        cause = "the host is out of memory" if isinstance(error, MemoryError) else str(error)
        log.error("%s", "; ".join([cause, *getattr(error, "__notes__", ())]))
        if isinstance(error, OptionError):
            return USAGE
        return DEVICE if isinstance(error, DeviceError) else BAD_INPUT
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def run_and_exit(main: Callable[[Sequence[str]], int]) -> NoReturn:
    interrupts.take_over()
    _reuse_freed_memory()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    status = main(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # results go round these buffers, and report their own errors
            stream.flush()
    # All is closed by now. Python would take down a gigabyte of arrays, under running readers.
    os._exit(status)


def _reuse_freed_memory() -> None:
    """Has glibc keep freed memory. Otherwise each batch's arrays go back to the system, to be
    faulted in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _MALLOC_SETTINGS.items():
            mallopt(setting, value)
