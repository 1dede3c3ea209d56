"""Compiles a device's kernels, each when it is first needed.

A step may say which kernels it *expects* to need later. That costs nothing while kernels come from
the cache. Once one has to be compiled, the expected ones are compiled beside it, on other threads.
"""

import logging
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pyswgpu.backends.base import Backend
from pyswgpu.backends.sources import assemble
from pyswgpu.base import background

log = logging.getLogger(__name__)

_Variant = tuple[str, frozenset[tuple[str, int]]]  # a kernel file, and its constants


@dataclass(frozen=True)
class Kernel:
    name: str
    handle: Any
    threads: int


class Programs:
    """Any thread may `expect` at any time. The other methods need the device's turn."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._programs: dict[_Variant, Any] = {}
        self._kernels: dict[tuple[str, _Variant], Kernel] = {}
        self._expected: dict[_Variant, str] = {}  # with the kernel's name
        self._begun: dict[_Variant, Future[Any]] = {}
        self._threads = ExitStack()
        self._pool = self._threads.enter_context(background.Pool(background.THREADS, lasting=True))

    def expect(self, file: str, name: str, constants: Mapping[str, int]) -> None:
        if background.bounded(background.THREADS) > 1:
            self._expected[file, frozenset(constants.items())] = name

    def kernel(self, file: str, name: str, constants: Mapping[str, int], shared: int) -> Kernel:
        backend, variant = self._backend, (file, frozenset(constants.items()))
        if (name, variant) not in self._kernels:
            if not self._kernels:  # not earlier, so that bad input gets only its own line
                log.info("using %s", backend.info)
            if variant not in self._programs:
                self._programs[variant] = self._program(variant)
            handle = backend.kernel(self._programs[variant], name, shared)
            self._kernels[name, variant] = Kernel(name, handle, constants["THREADS"])
        return self._kernels[name, variant]

    def close(self) -> None:
        """Waits for the compilers that cannot be stopped, and drops all programs. A failure to
        compile a kernel that was never needed goes unreported."""
        self._threads.close()
        for held in (self._begun, self._programs, self._kernels):
            held.clear()

    def _program(self, variant: _Variant) -> Any:
        if variant in self._begun:
            self._begin_expected()
            background.wait_for(self._begun[variant])
            return self._begun.pop(variant).result()
        source = self._source(variant)
        if self._expected and not self._backend.is_cached(source):
            self._begin_expected(but=variant)
        return self._backend.compile(source)

    def _begin_expected(self, but: _Variant | None = None) -> None:
        while self._expected:
            variant, name = self._expected.popitem()
            if variant != but and variant not in self._programs and variant not in self._begun:
                self._begun[variant] = self._pool.submit(self._compiled_aside, variant, name)

    def _compiled_aside(self, variant: _Variant, name: str) -> Any:
        source = self._source(variant)
        self._backend.prepare_aside(source, name)
        return self._backend.compile(source)

    def _source(self, variant: _Variant) -> str:
        (file, constants), info = variant, self._backend.info
        return assemble(info.framework, file, {**dict(constants), "INLINE_PTX": info.inline_ptx})
