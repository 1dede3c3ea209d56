"""Finds and runs nvcc, for a toolkit that has no NVRTC."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pyswgpu.backends.sources import errors_first
from pyswgpu.base import cache
from pyswgpu.errors import KernelCompileError


@dataclass(frozen=True)
class Nvcc:
    path: str
    version: str

    def __str__(self) -> str:
        return f"nvcc {self.version}"

    def cached_build(self, source: str, *flags: str) -> bytes:
        """As NVRTC's: a cubin for `-arch=sm_N`, and PTX for `-arch=compute_N`."""
        virtual = any(flag.startswith("-arch=compute_") for flag in flags)
        flags = ("-ptx" if virtual else "-cubin", *flags)
        key = "\n".join([self.version, *flags, source])
        return cache.cached("cuda", key, lambda: self._build(source, flags))

    def _build(self, source: str, flags: tuple[str, ...]) -> bytes:
        with tempfile.TemporaryDirectory(prefix="pyswgpu-") as folder:
            Path(folder, "kernel.cu").write_text(source, encoding="utf-8")
            command = [self.path, *flags, "-o", "kernel.out", "kernel.cu"]
            run = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace"
            )
            if run.returncode:
                raise KernelCompileError(
                    f"a kernel did not compile with {self} ({' '.join(flags)}):\n"
                    + errors_first(run.stderr + run.stdout)
                )
            return Path(folder, "kernel.out").read_bytes()


def find(architecture: int, driver_major: int) -> Nvcc | None:
    """None unless it builds for this card what this driver loads."""
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    folders = [os.environ.get("PATH", ""), *(os.path.join(at, "bin") for at in roots if at)]
    path = shutil.which("nvcc", path=os.pathsep.join(folders))
    if path and (version := re.search(r"\bV((\d+)\.\d+\.\d+)", _answer(path, "--version"))):
        knows_the_card = f"sm_{architecture}" in _answer(path, "--list-gpu-code").split()
        if knows_the_card and 12 <= int(version[2]) <= driver_major:
            return Nvcc(path, version[1])
    return None


@functools.cache
def _answer(path: str, option: str) -> str:
    try:
        return subprocess.run([path, option], capture_output=True, text=True).stdout
    except OSError:  # one that does not run is as good as none
        return ""
