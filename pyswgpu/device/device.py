"""Wraps a backend for the engine, and decides who may use it when, and what a fault means."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from pyswgpu.backends.base import Backend, Buffer, DeviceInfo, DriverError, OutOfDeviceMemory
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.background import stop_if_abandoned
from pyswgpu.device.memory import Memory
from pyswgpu.device.programs import Kernel, Programs
from pyswgpu.device.residents import Resident, Residents
from pyswgpu.device.turns import Turns
from pyswgpu.errors import DeviceError, KernelFault, OptionError
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.plan.budget import FIXED_SIZES, MIN_CAP, Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

T = TypeVar("T")
log = logging.getLogger(__name__)

# No result depends on these, and no benchmark for them is on record.
_UPLOAD_BYTES = 1 << 28  # so many are uploaded at a time, so that Ctrl-C is served soon
_LETTERS_PER_THREAD = 16  # each thread of kernels/encode.h encodes this many


class _Outdated(Exception):
    """Signals that another thread has changed the memory that this one planned with."""


class _PerThread(threading.local):
    running = "start-up"
    bytes_in_use = 0
    epoch: int | None = None
    is_undisturbed = False


def encode_constants(info: DeviceInfo) -> dict[str, int]:
    return {"THREADS": flat_threads(info), "LETTERS_PER_THREAD": _LETTERS_PER_THREAD}


class Device:
    """Shares one GPU or CPU among threads, under a memory cap.

    Threads take turns, a `workspace` at a time, so one prepares while another's kernels run. Copies
    and launches belong inside a workspace, and all work inside `replanning`.
    """

    def __init__(self, backend: Backend, max_memory: float | int) -> None:
        self.info = backend.info
        self._backend = backend
        self._programs = Programs(backend)
        self._fault: KernelFault | None = None
        self._closed = self._released = False
        self._turn = Turns()
        self._thread = _PerThread()
        self._epoch = 0  # counts the changes that can outdate a plan
        self._encoding: bytes | None = None
        try:
            free = backend.free_memory()
            cap = int(free * max_memory) if isinstance(max_memory, float) else max_memory
            if cap < MIN_CAP:
                raise OptionError(
                    f"max-memory allows {cap:,} bytes, too few for any work; "
                    f"{MIN_CAP >> 20}M would do"
                )
            cap = max(min(cap, free), MIN_CAP)
            self._memory = Memory(self.info, cap, self._allocate, self._free)
            self.residents = Residents(
                self._memory, partial(self._driver, backend.borrow), self._free
            )
            self._status, self._tables = map(self._memory.take, FIXED_SIZES.values())
            backend.upload(self._status, np.zeros(1, np.int32), 0)
        except BaseException as error:
            backend.close(after_fault=isinstance(error, DriverError))
            if isinstance(error, DriverError):
                raise DeviceError(f"cannot open {self.info}: {error}") from error
            raise

    def close(self) -> None:
        self._closed = True  # which stops the thread whose turn it is
        with self._turn:
            if not self._released:
                self._released = True
                self._programs.close()
                self._backend.close(after_fault=self._fault is not None)

    def begin_work(self) -> None:
        """Puts this thread behind those that began their work earlier, in the queue for turns."""
        self._turn.begin_work()

    @property
    def seconds_waited(self) -> float:
        """Returns how long this thread has waited for its turns since its work began."""
        return self._turn.waited

    def check_usable(self) -> None:
        if fault := self._fault:
            cause = f"this Aligner does no more work after its fault ({fault.cause})"
            raise KernelFault(fault.kernel, fault.device, cause) from fault
        if self._closed:
            raise DeviceError("this Aligner is closed")

    def fail(self, cause: str) -> NoReturn:
        """Raises a fault that blames the kernel this thread ran last, and closes the device for
        good."""
        with self._turn:
            self.check_usable()
            self._fault = KernelFault(self._thread.running, str(self.info), cause)
            self.close()
        raise self._fault

    def _driver(self, call: Callable[..., T], *arguments: object) -> T:
        self.check_usable()
        try:
            return call(*arguments)
        except DriverError as error:
            self.fail(str(error))

    # Memory

    @property
    def peak_bytes(self) -> int:
        return self._memory.peak

    @property
    def budget(self) -> Budget:
        return self._memory.budget(self._thread.bytes_in_use)

    def replanning(self, work: Callable[[], T]) -> T:
        """Runs `work`, and again under a lower cap whenever an allocation fails."""
        turn: Callable[[], AbstractContextManager[object]] = nullcontext
        while True:
            try:
                with turn():
                    self._thread.epoch, cap = self._epoch, self._memory.cap
                    return work()
            except _Outdated:
                turn = self._undisturbed
            except OutOfDeviceMemory as error:
                if cap == MIN_CAP:
                    raise DeviceError(f"{error}: not even {MIN_CAP >> 20}M is free") from error
                with self._turn.last():
                    if cap == self._memory.cap:
                        self._memory.halve()
                        self.residents.clear()
                        self._epoch += 1
                        log.info("%s; going on with %dM", error, self._memory.cap >> 20)

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        with self._turn.last():
            was, self._thread.is_undisturbed = self._thread.is_undisturbed, True
            try:
                yield
            finally:
                self._thread.is_undisturbed = was

    def step_aside(self) -> None:
        """Lets other threads take their turns between this one's launches, if the cap has room for
        both. It is for a long sweep, which would hold up the many short steps of other batches."""
        own = self._thread.bytes_in_use
        if self._turn.is_wanted and not self._thread.is_undisturbed and self._memory.spares(own):
            self._memory.aside_bytes += own
            try:
                self._turn.step_aside()
            finally:
                self._memory.aside_bytes -= own
            self._check_plan()

    @contextmanager
    def workspace(self, sizes: Sizes) -> Iterator[dict[str, Buffer]]:
        """Waits for this thread's turn, and holds it with buffers of these sizes, by name."""
        buffers: dict[str, Buffer] = {}
        with self._turn:
            self._check_plan()
            try:
                for name, size in sizes.items():
                    buffers[name] = self._memory.take(size)
                    self._thread.bytes_in_use += buffers[name].size
                yield buffers
            finally:
                for buffer in buffers.values():
                    self._thread.bytes_in_use -= buffer.size
                    self._memory.give_back(buffer)

    @contextmanager
    def reading(self, *arrays: Array) -> Iterator[list[Buffer]]:
        """Holds a turn, and buffers from which kernels can read these arrays. Those for which the
        cap leaves too little room lie on the host."""
        with ExitStack() as held:
            held.enter_context(self._turn)
            buffers = []
            for array in arrays:
                if self.budget.share(1, 2).holds(sizes := {"array": array.nbytes}):
                    buffers.append(
                        self.upload(held.enter_context(self.workspace(sizes))["array"], array)
                    )
                else:
                    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
                    buffers.append(self._driver(self._backend.borrow, raw))
                    held.callback(self._free, buffers[-1])
            yield buffers

    def _check_plan(self) -> None:
        stop_if_abandoned()
        if self._thread.epoch not in (None, self._epoch):
            raise _Outdated

    def resident(self, letters: Ragged, scoring: Scoring) -> Resident | None:
        """Puts these letters on the device to stay, unless they are there already, and returns
        them. Returns None if there is no room."""
        if latest := self.residents.find(letters, scoring.codes, only_latest=True):
            return latest  # without waiting for a turn

        upload = partial(self.upload_letters, letters=letters.data[letters.extent], scoring=scoring)
        with self._turn:
            self._check_plan()
            if not self.residents.find(letters, scoring.codes):
                if not self.residents.have_room_for(letters):
                    return None
                self._thread.epoch = self._epoch = self._epoch + 1
            return self.residents.bring(letters, scoring.codes, upload)

    def installed(self, owner: object, arrays: Mapping[str, Array]) -> dict[str, Buffer | None]:
        """Returns buffers from which kernels can read the owner's arrays. They stay for later
        calls, and lie on the host where the cap leaves no room."""
        if buffers := self.residents.installed(owner):
            return buffers  # without waiting for a turn
        with self._turn.last():
            self._check_plan()
            if buffers := self.residents.installed(owner):
                return buffers
            self._thread.epoch = self._epoch = self._epoch + 1
            return self.residents.install(owner, arrays, self._upload_in_steps)

    def _allocate(self, size: int) -> Buffer:
        return self._driver(self._backend.allocate, size)

    def _free(self, buffer: Buffer) -> None:
        if not self._closed:
            self._driver(self._backend.free, buffer)

    # Copies. Their sizes are checked here, since the drivers do not check them.

    def upload(self, buffer: Buffer, array: Array, offset: int = 0) -> Buffer:
        if offset + array.nbytes > buffer.size:
            raise AssertionError(f"{offset + array.nbytes} bytes for a buffer of {buffer.size}")
        if array.size:
            raw = np.ascontiguousarray(array).view(np.uint8)
            self._driver(self._backend.upload, buffer, raw, offset)
        return buffer

    def _upload_in_steps(self, buffer: Buffer, raw: Array) -> None:
        for start in range(0, len(raw), _UPLOAD_BYTES):
            stop_if_abandoned()
            self.upload(buffer, raw[start : start + _UPLOAD_BYTES], start)

    def upload_letters(
        self, buffer: Buffer, letters: Array, scoring: Scoring, mirrored: bool = False
    ) -> Buffer:
        """Uploads letters, and turns them into the scoring's codes on the device. If `mirrored`, a
        separator and their reverse complement follow."""
        self._upload_in_steps(buffer, letters)
        if self._encoding != scoring.codes:
            self.upload(self._tables, scoring.tables)
            self._encoding = scoring.codes
        kernel = self.kernel("encode", "encode", encode_constants(self.info))
        threads = len(letters) // _LETTERS_PER_THREAD + 1
        self.run_threads(kernel, threads, buffer, self._tables, len(letters), mirrored)
        return buffer

    def zero(self, counter: Buffer) -> Buffer:
        return self.upload(counter, np.zeros(1, np.int32))

    def download(self, buffer: Buffer, dtype: DTypeLike, count: int, offset: int = 0) -> Array:
        if not 0 <= count * np.dtype(dtype).itemsize <= buffer.size - offset:
            self.fail(f"it reported {count} results, more than there is room for")
        array = np.empty(count, dtype)
        if count:
            self._driver(self._backend.download, buffer, array.view(np.uint8), offset)
        return array

    def download_into(self, buffer: Buffer, array: Array) -> None:
        if array.nbytes > buffer.size:
            raise AssertionError(f"{array.nbytes} bytes from a buffer of {buffer.size}")
        self._driver(self._backend.download, buffer, array.reshape(-1).view(np.uint8), 0)

    def download_count(self, counter: Buffer) -> int:
        return int(self.download(counter, np.int32, 1)[0])

    # Kernels

    def kernel(
        self, file: str, name: str, constants: Mapping[str, int], large_shared_bytes: int = 0
    ) -> Kernel:
        self._thread.running = name
        return self._driver(self._programs.kernel, file, name, constants, large_shared_bytes)

    def expect(self, file: str, name: str, constants: Mapping[str, int]) -> None:
        """Notes a kernel that will probably be needed, so that it may be compiled beside earlier
        ones. On a CPU it must begin with RETURN_IF_REHEARSING. This needs no turn."""
        self._programs.expect(file, name, constants)

    def launcher(
        self, kernel: Kernel, *arguments: Buffer | int | None, status: Buffer | None = None
    ) -> Callable[..., None]:
        """Returns a function that launches so many blocks, with any further integers, and does not
        wait.

        The kernel gets the status word first, and each buffer with its size; None stands for a
        buffer that these launches do not use. With a `status` word of their own, the caller must
        `check` it.
        """
        passed: list[Buffer | int] = [status or self._status]
        for argument in arguments:
            if isinstance(argument, Buffer):
                passed += [argument, argument.size]
            else:
                passed += [self._status, 0] if argument is None else [int(argument)]

        def launch(blocks: int, *last: int) -> None:
            self._thread.running = kernel.name
            call = self._backend.launch
            self._driver(call, kernel.handle, blocks, kernel.threads, [*passed, *last])

        return launch

    def wait(self) -> None:
        self.check(self.download_count(self._status))

    def check(self, status: int) -> None:
        if status:
            self.fail(f"its bounds check at line {status} failed")
        stop_if_abandoned()

    def run(self, kernel: Kernel, blocks: int, *arguments: Buffer | int | None) -> None:
        self.launcher(kernel, *arguments)(blocks)
        self.wait()

    def run_threads(self, kernel: Kernel, threads: int, *arguments: Buffer | int | None) -> None:
        self.run(kernel, -(-threads // kernel.threads), *arguments)
