"""A stand-in for `pycuda.driver`, the driver's library and NVRTC, so that the CUDA backend runs
without a GPU.

It keeps PyCUDA's rules (sticky faults, complaints from objects dropped without a healthy context,
and two stacks of contexts for each thread) and runs the kernels in the emulator.
"""

import struct
import sys
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from emulator import Emulator

from pyswgpu.backends import cuda, nvrtc

NVRTC_12 = nvrtc.Nvrtc(Path("12"), (12, 9), (60, 75, 90, 120))
NVRTC_13 = nvrtc.Nvrtc(Path("13"), (13, 0), (75, 90, 110, 120))


class Error(Exception):
    pass


class DriverMemoryError(Error):
    pass


class LogicError(Error):
    pass


class PerThread(threading.local):
    def __init__(self):
        self.stack = []  # the driver's, which PyTorch and CuPy use too
        self.pycuda_stack = []  # of which only the top is also on the driver's


class FakeCuda:
    Error, MemoryError = Error, DriverMemoryError
    function_attribute = SimpleNamespace(MAX_DYNAMIC_SHARED_SIZE_BYTES=8)
    device_attribute = SimpleNamespace(
        MULTIPROCESSOR_COUNT=1,
        MAX_SHARED_MEMORY_PER_BLOCK=9000,
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN=9000,
        MAX_SHARED_MEMORY_PER_MULTIPROCESSOR=9000,
        MAX_THREADS_PER_BLOCK=32,
    )

    def __init__(self, patch, cpu_info):
        self.twin = Emulator()
        self.thread = PerThread()
        self.version, self.room, self.launches_to_fault, self.faulted = 13000, 1 << 30, -1, False
        self.touched, self.complaints, self.buffers, self.contexts = set(), [], {}, 0
        self.capabilities, self.compilers = [(9, 0), (9, 0)], [NVRTC_13]
        fake = self

        class Device:
            count = staticmethod(lambda: 2)

            def __init__(self, number):
                self.name = lambda: f"Fake {number}"
                self.compute_capability = lambda: fake.capabilities[number]
                self.total_memory = lambda: 1 << 30
                self.get_attribute = lambda value: value
                self.retain_primary_context = lambda: Context(fake, number)

        self.Device = Device
        patch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=self))
        patch.setitem(sys.modules, "pycuda.driver", self)
        patch.setattr(cuda, "_library", lambda: Library(self))
        patch.setattr(cuda, "_starter", cache(cuda._starter.__wrapped__))
        patch.setattr(nvrtc, "installed", lambda: self.compilers)
        patch.setattr(nvrtc.Nvrtc, "has_built", lambda *_: False)
        patch.setattr(nvrtc.Nvrtc, "cached_build", lambda _, source, *flags: source.encode())

    def init(self):
        pass

    def get_driver_version(self):
        return self.version

    def current(self):
        if not self.thread.stack:
            raise LogicError("invalid device context")
        if self.faulted:
            raise LogicError("an illegal memory access was encountered")
        return self.thread.stack[-1]

    def mem_get_info(self):
        self.current()
        return 1 << 30, 1 << 30

    def mem_alloc(self, size):
        if size + sum(buffer.size for buffer in self.buffers.values()) > self.room:
            raise DriverMemoryError("cuMemAlloc failed: out of memory")
        return Allocation(self, size)

    def memcpy_htod(self, address, array):
        self.current()
        self.twin.upload(self.buffers[address >> 32], array, address & 0xFFFFFFFF)

    def memcpy_dtoh(self, array, address):
        self.current()
        self.twin.download(self.buffers[address >> 32], array, address & 0xFFFFFFFF)

    def module_from_buffer(self, image):
        return Module(self, image.decode())


class Library:
    def __init__(self, fake):
        self.fake = fake

    def cuInit(self, flags):
        return 0

    def cuDeviceGet(self, device, number):
        return 0

    def cuDevicePrimaryCtxRetain(self, context, device):
        self.fake.contexts += 1
        return 0

    def cuDevicePrimaryCtxRelease_v2(self, device):
        self.fake.contexts -= 1

    def cuCtxPopCurrent_v2(self, context):
        self.fake.thread.stack.pop()


class Context:
    """A primary context, as in PyCUDA's cuda.hpp."""

    def __init__(self, fake, number):
        self.fake, self.detached, self.maker = fake, False, threading.get_ident()
        fake.touched.add(number)
        fake.contexts += 1

    def push(self):
        thread = self.fake.thread
        if thread.pycuda_stack:
            thread.stack.pop()
        thread.stack.append(self)
        thread.pycuda_stack.append(self)

    def synchronize(self):
        self.fake.current()

    def pop(self):
        self.fake.current()
        self.fake.thread.stack.pop()
        self._uncover_the_next()

    def detach(self):
        """It never pops the driver's stack."""
        self.detached = True
        if self.fake.thread.pycuda_stack[-1:] == [self]:
            self.fake.contexts -= 1
            self._uncover_the_next()
        elif self.maker == threading.get_ident():
            self.fake.thread.stack.append(self)
            self.fake.contexts -= 1

    def _uncover_the_next(self):
        thread = self.fake.thread
        thread.pycuda_stack.pop()
        thread.stack += thread.pycuda_stack[-1:]


class Owned:
    def __init__(self, fake):
        self.released = True
        self.fake, self.context = fake, fake.current()
        self.released = False

    def free(self):
        self.released = True
        if not self.context.detached and (
            self.fake.faulted or self.context not in self.fake.thread.stack
        ):
            self.fake.complaints.append(f"clean-up of {type(self).__name__} failed")

    def __del__(self):
        if not self.released:
            self.free()


class Allocation(Owned):
    def __init__(self, fake, size):
        super().__init__(fake)
        self.number = max(fake.buffers, default=0) + 1
        fake.buffers[self.number] = fake.twin.allocate(size)

    def __int__(self):
        return self.number << 32

    def free(self):
        super().free()
        if not self.context.detached:
            self.fake.twin.free(self.fake.buffers.pop(self.number))


class Module(Owned):
    def __init__(self, fake, source):
        super().__init__(fake)
        self.program = fake.twin.compile(source)

    def get_function(self, name):
        return Function(self.fake, self.fake.twin.kernel(self.program, name, 0))


class Function:
    def __init__(self, fake, kernel):
        self.fake, self.kernel, self.shared_limit = fake, kernel, 0

    def set_attribute(self, attribute, value):
        self.shared_limit = value

    def prepare(self, kinds):
        self.kinds = kinds

    def prepared_call(self, grid, block, *values, shared_size):
        fake = self.fake
        fake.current()
        assert shared_size <= self.shared_limit
        struct.pack(self.kinds, *values)
        passed = [
            fake.buffers[value >> 32] if kind == "P" else value
            for kind, value in zip(self.kinds, values, strict=True)
        ]
        fake.twin.launch(self.kernel, grid[0], block[0], passed)
        fake.launches_to_fault -= 1
        fake.faulted = fake.launches_to_fault == 0
