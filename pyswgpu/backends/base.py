"""The interface between the engine and a framework. Backends supply mechanism, never policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

from pyswgpu.base.arrays import Array
from pyswgpu.errors import DeviceError


class Packing(Enum):
    """Says how the sweep best holds two or more 16-bit cells in a register or a vector."""

    NONE = "32-bit cells are quicker"
    INTEGERS = "as integers"
    DPX = "as integers, which one instruction adds and compares"
    FLOATS = "as floats, which one instruction compares"
    OLD_FLOATS = "as floats, which two instructions compare"

    @classmethod
    def of_nvidia(cls, major: int) -> "Packing":
        """Chooses by a card's major compute capability. Where the compiler must spell DPX out, it
        takes two instructions for capability 12, and about ten for the others."""
        if major < 7:  # most of these cards have hardly any units for 16-bit floats
            return cls.NONE
        return {7: cls.OLD_FLOATS, 9: cls.DPX, 10: cls.DPX, 12: cls.INTEGERS}.get(major, cls.FLOATS)

    @property
    def in_floats(self) -> bool:
        return self in (Packing.FLOATS, Packing.OLD_FLOATS)

    @property
    def exact_bits(self) -> int:
        """Returns the bits of the whole numbers, with their sign, that such a cell holds."""
        return 12 if self.in_floats else 16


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
    packing: Packing
    inline_ptx: bool = False
    platform: str = ""  # OpenCL's
    part: int | None = None  # which of an OpenCL device's equal parts of `compute_units` this is
    divisible: bool = False  # into such parts
    vector_bits: int = 256  # of a CPU
    buildable: bool = True  # a compiler for it is installed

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
    """One open device. Any thread may call it, one at a time. Only `prepare_aside` and `compile`
    may also run beside other calls.

    Methods raise DriverError or OutOfDeviceMemory, and `compile` also KernelCompileError.
    """

    info: DeviceInfo

    def free_memory(self) -> int: ...

    def is_cached(self, source: str) -> bool:
        """Says whether `compile` is known to be quick for this source."""

    def prepare_aside(self, source: str, name: str) -> None:
        """Does what it takes for `compile`, and the first launch of this kernel, not to hold up the
        compiling of others."""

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
