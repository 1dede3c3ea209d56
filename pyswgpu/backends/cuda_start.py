"""Starts CUDA's driver and a context without the GIL, which PyCUDA would hold for the half second
that this takes. Any failure is left for PyCUDA to meet. A command imports this before NumPy."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_settled, _taken_over = threading.Event(), threading.Event()
_settled.set()


def library() -> ctypes.CDLL:
    """Loads the library of the driver that PyCUDA uses."""
    return ctypes.CDLL("nvcuda" if os.name == "nt" else "libcuda.so.1")


@contextmanager
def started(driver: ctypes.CDLL, number: int | None) -> Iterator[None]:
    """Starts the driver, and holds the context of the device `number`, if one is given."""
    with ExitStack() as stack:
        device, context = ctypes.c_int(), ctypes.c_void_p()
        failed = (
            driver.cuInit(0)
            or number is None
            or driver.cuDeviceGet(ctypes.byref(device), number)
            or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        )
        if not failed:
            stack.callback(driver.cuDevicePrimaryCtxRelease_v2, device)
        yield


def begin(number: int) -> threading.Thread:
    """Starts that device on another thread, which holds its context until `let_go`."""

    def hold() -> None:
        try:
            with suppress(OSError), started(library(), number):  # listing devices gives the cause
                _settled.set()
                _taken_over.wait()
        finally:
            _settled.set()

    _settled.clear()
    _taken_over.clear()
    thread = threading.Thread(target=hold, name="pyswgpu starter", daemon=True)
    thread.start()
    return thread


def wait() -> None:
    """Waits until any start from `begin` has succeeded or failed. PyCUDA would otherwise wait for
    it inside the driver, and hold the GIL meanwhile."""
    _settled.wait()


def let_go() -> None:
    _taken_over.set()
