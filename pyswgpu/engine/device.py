"""The policy above a backend: the memory cap, compiled kernels, and what a fault means."""

import logging
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.arrays import Array, Ragged
from pyswgpu.backends.base import Backend, Buffer, DriverError, OutOfDeviceMemory
from pyswgpu.backends.sources import assemble
from pyswgpu.errors import DeviceError, KernelFault, OptionError
from pyswgpu.plan import budget
from pyswgpu.plan.budget import MIN_CAP, STATUS_BYTES, Budget, Sizes
from pyswgpu.scoring import Scoring

T = TypeVar("T")
log = logging.getLogger(__name__)

_UPLOAD_BYTES = 1 << 24


@dataclass(frozen=True)
class Kernel:
    name: str
    handle: Any
    threads: int


@dataclass(frozen=True, eq=False)
class Resident:
    """The codes of `extent` of some flat letters, kept on the device while those letters live."""

    letters: weakref.ref[Array]
    codes: bytes
    extent: slice
    buffer: Buffer


class Device:
    def __init__(self, backend: Backend, max_memory: float | int) -> None:
        self.info = backend.info
        self.peak_bytes = 0
        self._backend = backend
        self._bytes = 0
        self._programs: dict[tuple[object, ...], Any] = {}
        self._kernels: dict[tuple[object, ...], Kernel] = {}
        self._residents: list[Resident] = []
        self._running = "start-up"
        self._fault: KernelFault | None = None
        self._closed = False
        try:
            free = backend.free_memory()
            self._cap = int(free * max_memory) if isinstance(max_memory, float) else max_memory
            if self._cap < MIN_CAP:
                raise OptionError(
                    f"max-memory allows {self._cap:,} bytes, too few for any work; "
                    f"{MIN_CAP >> 20}M would do"
                )
            self._cap = max(min(self._cap, free), MIN_CAP)
            self._status = self._allocate(STATUS_BYTES)
            backend.upload(self._status, np.zeros(1, np.int32), 0)
        except BaseException as error:
            backend.close(after_fault=isinstance(error, DriverError))
            if isinstance(error, DriverError):
                raise DeviceError(f"cannot open {self.info}: {error}") from error
            raise

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._programs.clear()
            self._kernels.clear()
            self._backend.close(after_fault=self._fault is not None)

    def check_usable(self) -> None:
        if self._fault:
            cause = f"this Aligner does no more work after its fault ({self._fault.cause})"
            raise KernelFault(self._fault.kernel, self._fault.device, cause)
        if self._closed:
            raise DeviceError("this Aligner is closed")

    def fail(self, cause: str) -> NoReturn:
        """Blames the kernel that ran last, and ends the device's working life."""
        self._fault = KernelFault(self._running, str(self.info), cause)
        self.close()
        raise self._fault

    @contextmanager
    def _driver(self) -> Iterator[Backend]:
        self.check_usable()
        try:
            yield self._backend
        except DriverError as error:
            self.fail(str(error))

    # Memory

    @property
    def budget(self) -> Budget:
        return budget.working_budget(self.info, self._cap, self._bytes - STATUS_BYTES)

    def replanning(self, work: Callable[[], T]) -> T:
        """Runs `work`, and again under a lower cap whenever an allocation fails."""
        while True:
            try:
                return work()
            except OutOfDeviceMemory as error:
                resident = sum(resident.buffer.size for resident in self._residents)
                if self._cap == MIN_CAP:
                    raise DeviceError(f"{error}: not even {MIN_CAP >> 20}M is free") from error
                self._cap = max(min(self._cap, self.budget.size + 2 * resident) // 2, MIN_CAP)
                self._evict(len(self._residents))
                log.info("%s; going on with %dM", error, self._cap >> 20)

    @contextmanager
    def workspace(self, sizes: Sizes) -> Iterator[dict[str, Buffer]]:
        buffers: dict[str, Buffer] = {}
        try:
            for name, size in sizes.items():
                buffers[name] = self._allocate(size)
            yield buffers
        finally:
            for buffer in buffers.values():
                self._free(buffer)

    def find_resident(self, letters: Ragged, scoring: Scoring) -> Resident | None:
        for resident in self._residents:
            if resident.letters() is letters.data and resident.codes == scoring.codes:
                extent = letters.extent()
                if resident.extent.start <= extent.start and extent.stop <= resident.extent.stop:
                    return resident
        return None

    def resident(self, letters: Ragged, scoring: Scoring) -> Resident | None:
        """These letters on the device, if there is room. The oldest others make way."""
        for dead in [resident for resident in self._residents if resident.letters() is None]:
            self._residents.remove(dead)
            self._free(dead.buffer)
        if found := self.find_resident(letters, scoring):
            return found
        extent = letters.extent()
        size = budget.rounded(extent.stop - extent.start)
        room = budget.resident_room(self.info, self._cap)
        if size > room:
            return None
        while size + sum(resident.buffer.size for resident in self._residents) > room:
            self._evict(1)
        buffer = self._allocate(size)
        try:
            self.upload_letters(buffer, letters.data[extent], scoring)
        except BaseException:
            self._free(buffer)
            raise
        self._residents.append(Resident(weakref.ref(letters.data), scoring.codes, extent, buffer))
        return self._residents[-1]

    def _evict(self, count: int) -> None:
        for _ in range(count):
            self._free(self._residents.pop(0).buffer)

    def _allocate(self, size: int) -> Buffer:
        size = budget.rounded(size)
        if self._bytes + size > self._cap or size > self.info.largest_buffer:
            raise AssertionError(f"the plan asks for {size} bytes beside {self._bytes}")
        with self._driver() as backend:
            buffer = backend.allocate(size)
        self._bytes += size
        self.peak_bytes = max(self.peak_bytes, self._bytes)
        return buffer

    def _free(self, buffer: Buffer) -> None:
        self._bytes -= buffer.size
        if not self._closed:
            with self._driver() as backend:
                backend.free(buffer)

    # Copies. Drivers do not check their sizes.

    def upload(self, buffer: Buffer, array: Array, offset: int = 0) -> Buffer:
        if offset + array.nbytes > buffer.size:
            raise AssertionError(f"{offset + array.nbytes} bytes for a buffer of {buffer.size}")
        if array.size:
            with self._driver() as backend:
                backend.upload(buffer, np.ascontiguousarray(array).view(np.uint8), offset)
        return buffer

    def upload_letters(self, buffer: Buffer, letters: Array, scoring: Scoring) -> Buffer:
        for start in range(0, len(letters), _UPLOAD_BYTES):
            self.upload(buffer, scoring.encode(letters[start : start + _UPLOAD_BYTES]), start)
        return buffer

    def zero(self, counter: Buffer) -> Buffer:
        return self.upload(counter, np.zeros(1, np.int32))

    def download(self, buffer: Buffer, dtype: DTypeLike, count: int) -> Array:
        if not 0 <= count * np.dtype(dtype).itemsize <= buffer.size:
            self.fail(f"it reported {count} results, more than there is room for")
        array = np.empty(count, dtype)
        if count:
            with self._driver() as backend:
                backend.download(buffer, array.view(np.uint8))
        return array

    def download_count(self, counter: Buffer) -> int:
        return int(self.download(counter, np.int32, 1)[0])

    # Kernels

    def kernel(
        self, file: str, name: str, constants: Mapping[str, int], large_shared_bytes: int = 0
    ) -> Kernel:
        program = (file, *sorted(constants.items()))
        if (name, program) not in self._kernels:
            if not self._kernels:  # not earlier, so that bad input gets only its own line
                log.info("using %s", self.info)
            self._running = name
            with self._driver() as backend:
                if program not in self._programs:
                    constants = {**constants, "INLINE_PTX": self.info.inline_ptx}
                    source = assemble(self.info.framework, file, constants)
                    self._programs[program] = backend.compile(source)
                handle = backend.kernel(self._programs[program], name, large_shared_bytes)
            self._kernels[name, program] = Kernel(name, handle, constants["THREADS"])
        return self._kernels[name, program]

    def launch(self, kernel: Kernel, blocks: int, *arguments: Buffer | int | None) -> None:
        """Does not wait. The status word goes first, and each buffer with its size; None stands
        for a buffer that this launch does not use."""
        passed: list[Buffer | int] = [self._status]
        for argument in arguments:
            if isinstance(argument, Buffer):
                passed += [argument, argument.size]
            else:
                passed += [self._status, 0] if argument is None else [int(argument)]
        self._running = kernel.name
        with self._driver() as backend:
            backend.launch(kernel.handle, blocks, kernel.threads, passed)

    def wait(self) -> None:
        if line := self.download_count(self._status):
            self.fail(f"its bounds check at line {line} failed")

    def run(self, kernel: Kernel, blocks: int, *arguments: Buffer | int | None) -> None:
        self.launch(kernel, blocks, *arguments)
        self.wait()

    def run_threads(self, kernel: Kernel, threads: int, *arguments: Buffer | int | None) -> None:
        self.run(kernel, -(-threads // kernel.threads), *arguments)
