"""Finds and runs CUDA's compiler."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pyswgpu.backends.base import Unusable
from pyswgpu.backends.sources import errors_first
from pyswgpu.base import cache
from pyswgpu.errors import KernelCompileError

_REMEDY = "install a CUDA toolkit, 12 or later, and put its bin folder on PATH"


@functools.cache
def _banner(path: str) -> str:
    return subprocess.run([path, "--version"], capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Nvcc:
    path: str
    version: str

    @classmethod
    def find(cls) -> "Nvcc":
        roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
        folders = [os.environ.get("PATH", ""), *(os.path.join(at, "bin") for at in roots if at)]
        path = shutil.which("nvcc", path=os.pathsep.join(folders))
        if path is None:
            raise Unusable("CUDA", "nvcc was not found", _REMEDY)
        try:
            banner = _banner(path)
        except OSError as error:
            raise Unusable("CUDA", f"{path} does not run ({error.strerror})", _REMEDY) from error
        version = re.search(r"\bV(\d+\.\d+\.\d+)", banner)
        if version is None:
            raise Unusable("CUDA", f"{path} does not tell its version", _REMEDY)
        nvcc = cls(path, version[1])
        if nvcc.major < 12:
            raise Unusable("CUDA", f"the toolkit is version {nvcc.version}", _REMEDY)
        return nvcc

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    def cached_build(self, source: str, *flags: str) -> bytes:
        key = "\n".join([self.version, *flags, source])
        return cache.cached("cuda", key, lambda: self.build(source, *flags))

    def build(self, source: str, *flags: str) -> bytes:
        with tempfile.TemporaryDirectory(prefix="pyswgpu-") as folder:
            Path(folder, "kernel.cu").write_text(source, encoding="utf-8")
            command = [self.path, *flags, "-o", "kernel.out", "kernel.cu"]
            run = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace"
            )
            if run.returncode:
                raise KernelCompileError(
                    f"a kernel did not compile with nvcc {self.version} ({' '.join(flags)}):\n"
                    + errors_first(run.stderr + run.stdout)
                )
            return Path(folder, "kernel.out").read_bytes()
