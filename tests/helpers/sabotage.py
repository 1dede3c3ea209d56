"""Backends that go wrong on purpose. Tests use them in their own process or as a `prelude`."""

from pathlib import Path

from pyswgpu.backends import discovery
from pyswgpu.backends.base import DriverError, OutOfDeviceMemory


class Wrapper:
    def __init__(self, backend):
        self.backend = backend

    def __getattr__(self, name):
        return getattr(self.backend, name)


def install(wrapper, *arguments):
    open_backend = discovery.open_backend
    discovery.open_backend = lambda info: wrapper(open_backend(info), *arguments)


def prelude(wrapper, *arguments):
    return f"import sabotage; sabotage.install(sabotage.{wrapper.__name__}, *{arguments!r})"


class Edited(Wrapper):
    """Compiles the kernels with one passage replaced."""

    def __init__(self, backend, old, new):
        super().__init__(backend)
        self.old, self.new = old, new

    def compile(self, source):
        return self.backend.compile(source.replace(self.old, self.new))


# Arguments for Edited.
WILD_WRITE = ("else table[at] =", "else table[at + ((i64)1 << 44)] =")
CAUGHT_WRITE = ("+ place->column_offset;", "+ place->column_offset + 100000000;")
WRONG_SWEEP = ("else table[at] =", "else table[at] = 1 +")
WRONG_MOVES = ("goes_on = (is_long ? long_moves : moves) &", "goes_on = 0 &")
SYNTAX_ERROR = ("FUNCTION bool within(", "#warning a mere warning\nnonsense FUNCTION bool within(")


class NeverCompiling(Wrapper):
    """Insists that the kernel of one file is in both caches, as machine code, when it is loaded."""

    def __init__(self, backend, name, pocl_cache):
        super().__init__(backend)
        self.name, self.pocl_cache = name, Path(pocl_cache)

    def compile(self, source):
        if f'"{self.name}.cl"' in source:
            assert self.is_cached(source) and list(self.pocl_cache.glob(f"*/*/{self.name}/*/*.so"))
        return self.backend.compile(source)


class Faulting(Wrapper):
    """From its nth launch on, every call fails, as after an illegal address."""

    def __init__(self, backend, launches):
        super().__init__(backend)
        self.launches = launches

    def launch(self, *arguments):
        self.launches -= 1
        self.backend.launch(*arguments)

    def download(self, *arguments):
        self.backend.download(*arguments)
        if self.launches <= 0:
            raise DriverError("an illegal memory access was encountered")

    def free(self, buffer):
        if self.launches <= 0:
            raise DriverError("clean-up operation failed")
        self.backend.free(buffer)


class Counting(Wrapper):
    """Tracks the bytes held, and has only `room` of them, whatever it reports as free."""

    def __init__(self, backend, room=float("inf")):
        super().__init__(backend)
        self.room, self.held, self.peak, self.refusals, self.most_blocks = room, 0, 0, 0, 0
        self.launches = 0

    def allocate(self, size):
        if self.held + size > self.room:
            self.refusals += 1
            raise OutOfDeviceMemory("out of memory")
        buffer = self.backend.allocate(size)
        self.held += size
        self.peak = max(self.peak, self.held)
        return buffer

    def free(self, buffer):
        self.held -= buffer.size
        self.backend.free(buffer)

    def launch(self, kernel, blocks, *arguments):
        self.most_blocks, self.launches = max(self.most_blocks, blocks), self.launches + 1
        self.backend.launch(kernel, blocks, *arguments)
