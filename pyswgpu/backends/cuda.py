"""The PyCUDA backend."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pyswgpu.backends import cuda_start, nvrtc
from pyswgpu.backends.base import (
    Buffer,
    DeviceInfo,
    DriverError,
    OutOfDeviceMemory,
    Packing,
    Unusable,
)
from pyswgpu.backends.cuda_start import library as _library
from pyswgpu.base import forks
from pyswgpu.base.arrays import Array


def _driver() -> Any:
    try:
        import pycuda.driver as driver
    except ImportError as error:
        if (error.name or "").startswith("pycuda") and isinstance(error, ModuleNotFoundError):
            raise Unusable(
                "CUDA", "PyCUDA is not installed", "install pyswgpu with its [cuda] extra"
            ) from error
        raise Unusable(
            "CUDA", f"PyCUDA does not load ({error})", "install the NVIDIA driver"
        ) from error
    return driver


@cache
def _starter() -> int:
    """Starts the driver, and returns the id of the process that did."""
    cuda_start.wait()
    with cuda_start.started(_library(), None):
        _driver().init()
    return os.getpid()


def devices() -> list[DeviceInfo]:
    """Lists the CUDA devices, of which at least one is buildable. It touches none: only opening a
    backend makes a context."""
    driver = _driver()
    try:
        forks.refuse_if_inherited("CUDA", _starter())
        found = [driver.Device(number) for number in range(driver.Device.count())]
        if not found:
            raise driver.Error("no CUDA device was found")
        infos = [_describe(driver, device, number) for number, device in enumerate(found)]
        if not any(info.buildable for info in infos):
            _compiler(driver, found[0])  # raises the cause
        return infos
    except driver.Error as error:
        raise Unusable("CUDA", str(error), "check nvidia-smi and CUDA_VISIBLE_DEVICES") from error


def _version(driver: Any) -> nvrtc.Version:
    major, rest = divmod(driver.get_driver_version(), 1000)
    return major, rest // 10


def _compiler(driver: Any, device: Any) -> nvrtc.Nvrtc:
    major, minor = device.compute_capability()
    return nvrtc.choose(10 * major + minor, _version(driver))


def _describe(driver: Any, device: Any, number: int) -> DeviceInfo:
    def attribute(name: str) -> int:
        return int(device.get_attribute(getattr(driver.device_attribute, name)))

    major, minor = device.compute_capability()
    compiler = None
    with suppress(Unusable):  # opening it gives the cause
        compiler = _compiler(driver, device)
    return DeviceInfo(
        framework="cuda",
        number=number,
        name=device.name(),
        kind="gpu",
        versions="compute capability {}.{}, driver for CUDA {}.{}, {}".format(
            major, minor, *_version(driver), compiler or "no suitable NVRTC"
        ),
        memory=device.total_memory(),
        largest_buffer=device.total_memory(),
        compute_units=attribute("MULTIPROCESSOR_COUNT"),
        shared_per_block=attribute("MAX_SHARED_MEMORY_PER_BLOCK" + "_OPTIN" * (major >= 7)),
        shared_per_unit=attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
        max_threads=attribute("MAX_THREADS_PER_BLOCK"),
        wavefront=True,
        packing=Packing.of_nvidia(major),
        buildable=compiler is not None,
    )


class CudaBackend:
    """Uses the device's primary context, which PyTorch and CuPy share. It is current only during
    a call, so any thread may call and other libraries find their own state untouched."""

    def __init__(self, info: DeviceInfo) -> None:
        self.info = info
        self._driver = _driver()
        # All that must be dropped while the context is current. Callers hold only indices.
        self._allocations: dict[int, Any] = {}
        self._modules: dict[bytes, Any] = {}  # by their images
        self._kernels: list[tuple[Any, int]] = []
        self._prepared: set[int] = set()
        with self._translated_errors(), cuda_start.started(_library(), info.number):
            device = self._driver.Device(info.number)
            self._compiler = _compiler(self._driver, device)
            self.flags = ["-arch=sm_{}{}".format(*device.compute_capability())]
            self._context = device.retain_primary_context()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver.MemoryError as error:
            raise OutOfDeviceMemory(f"{self.info} is out of memory") from error
        except self._driver.Error as error:
            raise DriverError(str(error)) from error

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._translated_errors():
            if self._context is None:
                raise DriverError("the context was lost to an earlier error")
            self._context.push()
            try:
                yield
            except self._driver.Error as error:
                if not isinstance(error, self._driver.MemoryError):
                    self._detach()
                raise
            finally:
                if self._context is not None:
                    self._pop()

    def _pop(self) -> None:
        try:
            self._context.pop()
        except self._driver.Error:  # it may be the first to report a running kernel's fault
            self._detach()
            raise

    def _detach(self, current: bool = True) -> None:
        """Let go of the context while it is current. PyCUDA then skips the clean-up that, after a
        fault, would print a warning for each buffer and abort at exit."""
        context, self._context = self._context, None
        if current:  # PyCUDA takes a primary context off its own stack, but not off the driver's
            _library().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        with suppress(self._driver.Error):
            context.detach()
        self._drop_objects()

    def _drop_objects(self) -> None:
        self._kernels.clear()
        self._modules.clear()
        self._allocations.clear()

    def free_memory(self) -> int:
        with self._current():
            return int(self._driver.mem_get_info()[0])

    def is_cached(self, source: str) -> bool:
        return self._compiler.has_built(source, *self.flags)

    def prepare_aside(self, source: str, name: str) -> None:
        """Does nothing, since NVRTC works on several threads at once."""

    def compile(self, source: str) -> bytes:
        return self._compiler.cached_build(source, *self.flags)

    def kernel(self, program: bytes, name: str, large_shared_bytes: int) -> int:
        with self._current():
            if program not in self._modules:
                self._modules[program] = self._driver.module_from_buffer(program)
            function = self._modules[program].get_function(name)
            attribute = self._driver.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
            function.set_attribute(attribute, large_shared_bytes)
            self._kernels.append((function, large_shared_bytes))
        return len(self._kernels) - 1

    def allocate(self, size: int) -> Buffer:
        with self._current():
            allocation = self._driver.mem_alloc(size)
            self._allocations[int(allocation)] = allocation
            return Buffer(int(allocation), size)

    def borrow(self, array: Array) -> Buffer:
        with self._current():
            mapped = self._driver.host_alloc_flags.DEVICEMAP
            copy = self._driver.pagelocked_empty(array.shape, array.dtype, mem_flags=mapped)
            address = int(copy.base.get_device_pointer())
            self._allocations[address] = copy.base
            copy[:] = array
            del copy  # it must not outlive the context
            return Buffer(address, array.nbytes)

    def free(self, buffer: Buffer) -> None:
        with self._current():
            self._allocations.pop(buffer.handle).free()

    def upload(self, buffer: Buffer, array: Array, offset: int) -> None:
        with self._current():
            self._driver.memcpy_htod(buffer.handle + offset, array)

    def launch(
        self, kernel: int, blocks: int, threads: int, arguments: Sequence[Buffer | int]
    ) -> None:
        values = [value.handle if isinstance(value, Buffer) else value for value in arguments]
        with self._current():
            function, shared = self._kernels[kernel]
            if kernel not in self._prepared:
                function.prepare("".join("P" if isinstance(a, Buffer) else "q" for a in arguments))
                self._prepared.add(kernel)
            function.prepared_call((blocks, 1, 1), (threads, 1, 1), *values, shared_size=shared)

    def download(self, buffer: Buffer, array: Array, offset: int) -> None:
        with self._current():
            self._driver.memcpy_dtoh(array, buffer.handle + offset)

    def close(self, after_fault: bool) -> None:
        if self._context is None:
            return
        pushed = False
        with suppress(self._driver.Error):
            self._context.push()
            pushed = True
            if not after_fault:
                self._context.synchronize()  # a fault must show here, and not in each destructor
                self._drop_objects()
        self._detach(current=pushed)
