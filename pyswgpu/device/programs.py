"""Compiles a device's kernels, each when it is first needed."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyswgpu.backends.base import Backend
from pyswgpu.backends.sources import assemble

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kernel:
    name: str
    handle: Any
    threads: int


class Programs:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._programs: dict[tuple[object, ...], Any] = {}
        self._kernels: dict[tuple[object, ...], Kernel] = {}

    def kernel(self, file: str, name: str, constants: Mapping[str, int], shared: int) -> Kernel:
        backend, program = self._backend, (file, *sorted(constants.items()))
        if (name, program) not in self._kernels:
            if not self._kernels:  # not earlier, so that bad input gets only its own line
                log.info("using %s", backend.info)
            if program not in self._programs:
                constants = {**constants, "INLINE_PTX": backend.info.inline_ptx}
                source = assemble(backend.info.framework, file, constants)
                self._programs[program] = backend.compile(source)
            handle = backend.kernel(self._programs[program], name, shared)
            self._kernels[name, program] = Kernel(name, handle, constants["THREADS"])
        return self._kernels[name, program]

    def clear(self) -> None:
        self._programs.clear()
        self._kernels.clear()
