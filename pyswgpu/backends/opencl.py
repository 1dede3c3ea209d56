"""The PyOpenCL backend."""

import ctypes
import os
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pyswgpu.backends import pocl, pocl_cache
from pyswgpu.backends.base import (
    Buffer,
    DeviceInfo,
    DriverError,
    OutOfDeviceMemory,
    Packing,
    Unusable,
)
from pyswgpu.backends.sources import errors_first
from pyswgpu.base import environment, forks
from pyswgpu.base.arrays import Array
from pyswgpu.base.cache import cached, holds
from pyswgpu.errors import DeviceError, KernelCompileError

_SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
_NVIDIA_LIBRARY = "libnvidia-opencl.so.1"
_ON_THE_HOST = 1  # CL_MEM_LOCATION_HOST_NV
# An upload of up to this size is not waited for. It is an estimate, not tuned, and no result
# depends on it.
_SMALL_COPY_BYTES = 1 << 16
_KINDS = "gpu", "cpu", "accelerator"  # by preference; the last is as a rule an FPGA's emulator
_LOADING = threading.Lock()  # catch_warnings is not safe on two threads
_LISTING = threading.Lock()  # nor is changing the environment for a while
_NOT_COMPILED = "a kernel did not compile"
_REMEDY = "install your GPU's driver with its OpenCL library, or PoCL to run on the CPU"


@cache
def _pyopencl() -> Any:
    try:
        # Its own caches end the run if they are read-only or damaged.
        with environment.variable("PYOPENCL_NO_CACHE", "1"):
            import pyopencl.characterize
    except ImportError as error:
        raise Unusable("OpenCL", f"PyOpenCL does not load ({error})", "reinstall it") from error
    return pyopencl


@contextmanager
def _nvidia_registered() -> Iterator[None]:
    """Containers get NVIDIA's library but not the file that announces it. Announce it for as long
    as the loader takes to read its vendors, which it does once."""
    registered = list(_SYSTEM_VENDORS.glob("*.icd"))
    if (
        "OCL_ICD_VENDORS" in os.environ
        or any("nvidia" in file.name for file in registered)
        or not _loads(_NVIDIA_LIBRARY)
    ):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="pyswgpu-") as vendors:
        for file in registered:
            with suppress(OSError):  # the loader would pass over it too
                shutil.copy(file, vendors)
        Path(vendors, "nvidia.icd").write_text(_NVIDIA_LIBRARY + "\n")
        with environment.variable("OCL_ICD_VENDORS", vendors):
            yield


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


@cache
def _starter() -> int:
    """Returns the id of the first process to ask. Listing devices starts their drivers' threads."""
    return os.getpid()


@cache
def _native_devices() -> list[Any]:
    """Returns PyOpenCL's devices, in the order of _KINDS."""
    cl = _pyopencl()
    found = []
    with _nvidia_registered(), pocl_cache.announced():
        try:
            platforms = dict.fromkeys(cl.get_platforms())  # the loader may list one twice
        except cl.Error as error:
            raise Unusable("OpenCL", "no platform was found", _REMEDY) from error
        for platform in platforms:
            with suppress(cl.Error):  # a driver whose hardware is absent
                found += platform.get_devices()
    if not found:
        for platform in platforms:
            pocl.check_cache(platform)
        raise Unusable("OpenCL", "no platform has a device", _REMEDY)
    return sorted(found, key=lambda device: _KINDS.index(_kind(device)))


def _kind(device: Any) -> str:
    """Returns which of the _KINDS a device is. A simulator may claim several types, and then counts
    as the CPU that it runs on."""
    types = _pyopencl().device_type
    return "cpu" if device.type & types.CPU else "gpu" if device.type & types.GPU else "accelerator"


def devices() -> list[DeviceInfo]:
    forks.refuse_if_inherited("OpenCL", _starter())
    with _LISTING:
        found = _native_devices()
    return [_describe(device, number) for number, device in enumerate(found)]


@cache
def _parts(number: int, compute_units: int) -> list[Any]:
    """Divides a CPU into parts of equal size. They are kept for good, since a driver's threads may
    look at a part after its last command."""
    equally = [_pyopencl().device_partition_property.EQUALLY, compute_units]
    return list(_native_devices()[number].create_sub_devices(equally))


def _describe(device: Any, number: int) -> DeviceInfo:
    cpu = _kind(device) == "cpu"
    nvidia = "cl_nv_device_attribute_query" in device.extensions
    return DeviceInfo(
        framework="opencl",
        number=number,
        name=device.name.strip(),
        kind=_kind(device),
        versions=f"{device.platform.name}, driver {device.driver_version}",
        memory=device.global_mem_size,
        largest_buffer=device.max_mem_alloc_size,
        compute_units=device.max_compute_units,
        shared_per_block=device.local_mem_size,
        # OpenCL has no query for it. One large block also makes NVIDIA's compiler save registers.
        shared_per_unit=device.local_mem_size,
        max_threads=device.max_work_group_size,
        wavefront=not cpu,
        packing=Packing.of_nvidia(device.compute_capability_major_nv)
        if nvidia
        else Packing.INTEGERS,
        inline_ptx=nvidia,
        platform=device.platform.name,
        vector_bits=512 if cpu and pocl.has_avx512(device) else 256,
        divisible=cpu
        and _pyopencl().device_partition_property.EQUALLY in device.partition_properties,
    )


def _nvidia_host_buffer(context: Any, platform: Any, size: int) -> Any:
    """Calls clCreateBufferNV, which PyOpenCL does not offer, through the loader that it links."""
    cl, pointer, bits = _pyopencl(), ctypes.c_void_p, ctypes.c_uint64
    find = ctypes.CDLL(cl._cl.__file__).clGetExtensionFunctionAddressForPlatform
    find.restype = pointer
    kind = ctypes.CFUNCTYPE(pointer, pointer, bits, bits, ctypes.c_size_t, pointer, pointer)
    create = kind(find(pointer(platform.int_ptr), b"clCreateBufferNV"))
    made = create(context.int_ptr, cl.mem_flags.READ_ONLY, _ON_THE_HOST, size, None, None)
    if not made:
        raise DeviceError(f"the driver cannot lock {size >> 20:,}M of the host's memory")
    return cl.Buffer.from_int_ptr(made, retain=False)


class OpenClBackend:
    """Runs kernels on one OpenCL device. Programs are cached on disk by the driver (NVIDIA,
    later PoCLs) or else by us."""

    def __init__(self, info: DeviceInfo) -> None:
        self.info = info
        self._cl = _pyopencl()
        self._device = _native_devices()[info.number]
        self._buffers: set[Buffer] = set()
        self._arguments: dict[Any, Sequence[Buffer | int]] = {}  # each kernel's latest
        self._uploads: list[Any] = []
        pocl.prepare(self._device)
        with self._translated_errors():
            if info.part is not None:
                self._device = _parts(info.number, info.compute_units)[info.part]
            self._context = self._cl.Context([self._device])
            # PoCL's context lists the whole device in place of a part, so the queue must name it.
            self._queue = self._cl.CommandQueue(self._context, self._device)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cl.MemoryError as error:  # allocation is lazy, so any call may raise it
            raise OutOfDeviceMemory(f"{self.info} is out of memory") from error
        except self._cl.Error as error:
            raise DriverError(" ".join(str(error).split())) from error

    def free_memory(self) -> int:
        return self.info.memory  # OpenCL cannot tell what other processes hold

    @contextmanager
    def _compiling(self, failure: str, log: Callable[[], str] = str) -> Iterator[None]:
        try:
            yield
        except self._cl.MemoryError as error:
            raise OutOfDeviceMemory(f"{self.info} is out of memory") from error
        except self._cl.Error as error:
            said = errors_first(f"{log()}\n{error}")
            raise KernelCompileError(
                f"{failure} with {self.info.versions}:\n{said}" + pocl.advice(self._device.platform)
            ) from error

    def _key(self, source: str) -> str:
        device = self._device
        compiler = self.info.versions, device.version, device.platform.version
        return "\n".join([self.info.name, *compiler, pocl.stand_in(device), source])

    def is_cached(self, source: str) -> bool:
        return holds("opencl", self._key(source))  # a driver's own cache cannot be asked

    def prepare_aside(self, source: str, name: str) -> None:
        if pocl.loads_binaries_sooner(self._device) and not self.is_cached(source):
            from pyswgpu.backends import rehearsal  # only a first run needs it

            rehearsal.in_a_child(self.info.number, source, name)

    def compile(self, source: str) -> Any:
        device, fresh = self._device, None
        is_pocl = pocl.loads_binaries_sooner(device)
        if not is_pocl and self._cl.characterize.has_src_build_cache(device):
            return self._built(source)

        def binary() -> bytes:
            nonlocal fresh
            fresh = self._built(source)
            with pocl.without_machine_code(fresh) if is_pocl else nullcontext():
                return bytes(fresh.binaries[0])

        with self._compiling(_NOT_COMPILED):
            stored = cached("opencl", self._key(source), binary)
        return fresh or self._built([device], [stored])

    def _built(self, *content: object) -> Any:
        """Builds a program from a source, or from devices and their binaries. It goes round
        PyOpenCL's `build`, which turns a driver's chat into warnings. Catching those is safe on
        only one thread at a time."""
        cl = self._cl
        with self._compiling(_NOT_COMPILED):
            program = cl._cl._Program(self._context, *content)
        log = partial(program.get_build_info, self._context.devices[0], cl.program_build_info.LOG)
        with self._compiling(_NOT_COMPILED, log):
            program._build(options=b"-w")  # PoCL would print its count of warnings past Python
        return cl.Program(program)

    def kernel(self, program: Any, name: str, large_shared_bytes: int) -> Any:
        with self._compiling(f"kernel '{name}' did not load"), _LOADING, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the Python that PyOpenCL generates for each kernel
            return self._cl.Kernel(program, name)

    def allocate(self, size: int) -> Buffer:
        with self._translated_errors():
            buffer = Buffer(
                self._cl.Buffer(self._context, self._cl.mem_flags.READ_WRITE, size), size
            )
        self._buffers.add(buffer)
        return buffer

    def borrow(self, array: Array) -> Buffer:
        flags = self._cl.mem_flags
        # NVIDIA's driver would move a buffer to the device, whatever the standard flags say.
        is_nvidia = "cl_nv_create_buffer" in self._device.extensions
        with self._translated_errors():
            if is_nvidia:
                handle = _nvidia_host_buffer(self._context, self._device.platform, array.nbytes)
            else:
                copied = flags.ALLOC_HOST_PTR | flags.COPY_HOST_PTR
                where = flags.USE_HOST_PTR if self.info.kind == "cpu" else copied
                handle = self._cl.Buffer(self._context, flags.READ_ONLY | where, hostbuf=array)
        self._buffers.add(buffer := Buffer(handle, array.nbytes))
        if is_nvidia:
            self.upload(buffer, array, 0)
        return buffer

    def free(self, buffer: Buffer) -> None:
        self._buffers.remove(buffer)
        with self._translated_errors():
            buffer.handle.release()

    def upload(self, buffer: Buffer, array: Array, offset: int) -> None:
        with self._translated_errors():
            # Waiting costs more than a small copy. Its event keeps that copy alive.
            waits = array.nbytes > _SMALL_COPY_BYTES
            source = array if waits else array.copy()
            event = self._cl.enqueue_copy(
                self._queue, buffer.handle, source, dst_offset=offset, is_blocking=waits
            )
            self._uploads += [] if waits else [event]

    def launch(
        self, kernel: Any, blocks: int, threads: int, arguments: Sequence[Buffer | int]
    ) -> None:
        with self._translated_errors():
            earlier, self._arguments[kernel] = self._arguments.get(kernel), arguments
            for index, value in enumerate(arguments):
                if not earlier or earlier[index] != value:  # each takes longer than a small kernel
                    given = value.handle if isinstance(value, Buffer) else np.int64(value)
                    kernel.set_arg(index, given)
            self._cl.enqueue_nd_range_kernel(self._queue, kernel, (blocks * threads,), (threads,))

    def download(self, buffer: Buffer, array: Array, offset: int) -> None:
        with self._translated_errors():
            self._cl.enqueue_copy(self._queue, array, buffer.handle, src_offset=offset)
            self._queue.finish()
            self._uploads.clear()

    def close(self, after_fault: bool) -> None:
        if not after_fault:
            with suppress(self._cl.Error):
                self._queue.finish()
        while self._buffers:
            with suppress(self._cl.Error):
                self._buffers.pop().handle.release()
        self._arguments.clear()
        self._uploads.clear()
        self._queue = self._context = None
