"""The interface between the engine and a framework. Backends supply mechanism, never policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pyswgpu.base.arrays import Array
from pyswgpu.errors import DeviceError

# NVIDIA's major compute capabilities that have DPX in hardware: one instruction adds and takes the
# maximum of two pairs of 16-bit cells. Capability 12 needs two for that, and the others about ten.
WITH_DPX = 9, 10
WITH_PACKED_CELLS = *WITH_DPX, 12


class DriverError(Exception):
    """A driver call failed. `Device` adds what was running and raises a public error."""


class OutOfDeviceMemory(DeviceError):
    """An allocation failed. The device is still healthy, so smaller work may succeed."""


class Unusable(DeviceError):
    """A framework cannot run on this machine."""

    def __init__(self, framework: str, cause: str, remedy: str) -> None:
        super().__init__(f"{framework} is unusable: {cause}; {remedy}")
        self.cause, self.remedy = cause, remedy


@dataclass(frozen=True)
class DeviceInfo:
    framework: str
    number: int
    name: str
    kind: str  # "gpu", "cpu", or "accelerator" for any other, such as an FPGA or its emulator
    versions: str
    memory: int
    largest_buffer: int
    compute_units: int
    shared_per_block: int
    shared_per_unit: int
    max_threads: int
    wavefront: bool  # takes the GPU-shaped kernels
    packed: bool  # 16-bit cells are faster than 32-bit ones
    inline_ptx: bool = False
    platform: str = ""  # OpenCL's
    part: int | None = None  # which of an OpenCL device's equal parts of `compute_units` this is
    divisible: bool = False  # into such parts
    vector_bits: int = 256  # of a CPU
    buildable: bool = True  # a compiler for it is installed
    has_dpx: bool = False  # in hardware

    @property
    def planned_as(self) -> str:
        """Returns the kind of device whose sizes and costs apply. An accelerator has none of its
        own."""
        return "cpu" if self.kind == "cpu" else "gpu"

    def __str__(self) -> str:
        framework = {"cuda": "CUDA", "opencl": "OpenCL"}[self.framework]
        return f"{framework} device {self.number} ({self.name})"


@dataclass(frozen=True, eq=False)
class Buffer:
    handle: Any
    size: int


class Backend(Protocol):
    """One open device. Any thread may call it, one at a time.

    Methods raise DriverError or OutOfDeviceMemory, and `compile` also KernelCompileError.
    """

    info: DeviceInfo

    def free_memory(self) -> int: ...

    def compile(self, source: str) -> Any:
        """Builds a program from self-contained source."""

    def kernel(self, program: Any, name: str, large_shared_bytes: int) -> Any: ...

    def allocate(self, size: int) -> Buffer: ...

    def borrow(self, array: Array) -> Buffer:
        """Returns a buffer from which kernels can read these bytes, but which lies in the host's
        memory. A CPU reads the array itself, and a GPU a copy, over its bus."""

    def free(self, buffer: Buffer) -> None: ...

    def upload(self, buffer: Buffer, array: Array, offset: int) -> None: ...

    def launch(
        self, kernel: Any, blocks: int, threads: int, arguments: Sequence[Buffer | int]
    ) -> None:
        """Starts a kernel, and does not wait for it. Buffers are passed as pointers and integers as
        64 bits."""

    def download(self, buffer: Buffer, array: Array, offset: int) -> None:
        """Copies a buffer into the array. It waits for all earlier launches, and raises their
        fault."""

    def close(self, after_fault: bool) -> None:
        """Releases the device, and never raises or prints. After a fault, buffers are dropped
        rather than freed."""
