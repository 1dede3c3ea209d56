"""A backend that runs the CUDA kernels on the CPU, through a C++ compiler and emulator.h."""

import ctypes
import platform
import shutil
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

from pyswgpu.backends.base import Buffer, DeviceInfo, DriverError, Packing
from pyswgpu.base.cache import cached

INFO = DeviceInfo(
    "cuda", 0, "emulated", "cpu", "", 1 << 32, 1 << 32, 1, 36000, 1, 32, True, Packing.DPX
)
_FLAGS = (
    "-x c++ -O1 -w -shared -fPIC -fwrapv -fno-strict-aliasing -fno-gnu-unique -U_FORTIFY_SOURCE"
)
_ONE_AT_A_TIME = threading.Lock()  # a program's threads and shared memory are static


def absence():
    if platform.machine() != "x86_64" or not shutil.which("g++"):
        return "emulating CUDA needs g++ on x86-64"
    return None


@cache
def _library(source):
    source = Path(__file__).with_suffix(".h").read_text() + source.replace(
        "extern __shared__ type name[]", "static type name[count]"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")

        def build():
            subprocess.run(
                ["g++", *_FLAGS.split(), "-o", path, "-"], input=source.encode(), check=True
            )
            return path.read_bytes()

        path.write_bytes(cached("emulated", _FLAGS + source, build))
        return ctypes.CDLL(path)


class Emulator:
    def __init__(self, info=INFO):
        self.info = info

    def free_memory(self):
        return INFO.memory

    def is_cached(self, source):
        return True  # so that g++ builds no kernel that is only expected

    def prepare_aside(self, source, name):
        pass

    def compile(self, source):
        return _library(source)

    def kernel(self, program, name, large_shared_bytes):
        return program.emulate, getattr(program, name)

    def allocate(self, size):
        return Buffer(np.empty(size, np.uint8), size)

    def borrow(self, array):
        return Buffer(array, array.nbytes)

    def free(self, buffer):
        pass

    def upload(self, buffer, array, offset):
        buffer.handle[offset : offset + array.nbytes] = array.ravel()

    def launch(self, kernel, blocks, threads, arguments):
        emulate, function = kernel
        words = (
            each.handle.ctypes.data if isinstance(each, Buffer) else each for each in arguments
        )
        with _ONE_AT_A_TIME:
            if line := emulate(function, blocks, threads, (ctypes.c_int64 * 64)(*words)):
                raise DriverError(f"threads parted at a barrier ({line})")

    def download(self, buffer, array, offset):
        array[:] = buffer.handle[offset : offset + array.nbytes]

    def close(self, after_fault):
        pass
