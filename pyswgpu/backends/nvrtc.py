"""Finds and runs NVRTC, CUDA's compiler as a library. It is large, so what it has said or built is
cached, and a warm start never loads it."""

import ctypes
import functools
import glob
import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyswgpu.backends.base import Unusable
from pyswgpu.backends.sources import errors_first
from pyswgpu.base import cache
from pyswgpu.errors import KernelCompileError

Version = tuple[int, int]

_OLDEST = 12, 0  # the first version that knows the DPX instructions
_LIBRARY, _BUILTINS = (
    ("nvrtc64_1?0_0.dll", "nvrtc-builtins64_{}{}.dll")
    if os.name == "nt"
    else ("libnvrtc.so.1?", "libnvrtc-builtins.so.{}.{}")
)
_WHEELS = "nvidia/cuda_nvrtc", "nvidia/cu13"
_SUBFOLDERS = "lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "bin", "bin/x64", "bin/x86_64"
_INSTALL = (
    "install nvidia-cuda-nvrtc-cu12, as pyswgpu's [cuda] extra does, "
    "or set CUDA_HOME to a toolkit that has NVRTC"
)


@dataclass(frozen=True)
class Nvrtc:
    path: Path
    version: Version
    architectures: tuple[int, ...]

    def __str__(self) -> str:
        return "NVRTC {}.{}".format(*self.version)

    def has_built(self, source: str, *flags: str) -> bool:
        return cache.holds("cuda", self._key(source, flags))

    def cached_build(self, source: str, *flags: str) -> bytes:
        return cache.cached("cuda", self._key(source, flags), lambda: self.build(source, *flags)[0])

    def _key(self, source: str, flags: tuple[str, ...]) -> str:
        return "\n".join([str(self), str(self.path.stat().st_size), *flags, source])

    def build(self, source: str, *flags: str) -> tuple[bytes, str]:
        """Returns the compiled code and any warnings. The code is a cubin for `-arch=sm_N`, and for
        `-arch=compute_N` it is PTX, which the driver compiles further."""
        library, program = _loaded(self.path), ctypes.c_void_p()

        def call(function: str, *arguments: object) -> None:
            if status := getattr(library, function)(*arguments):
                cause = library.nvrtcGetErrorString(status).decode()
                raise KernelCompileError(
                    f"a kernel did not compile with {self} ({' '.join(flags)}):\n"
                    + errors_first(log() if function == "nvrtcCompileProgram" else "")
                    + f"\n{cause}"
                )

        def log() -> str:
            return output("ProgramLog").rstrip(b"\0").decode(errors="replace").strip()

        def output(kind: str) -> bytes:
            size = ctypes.c_size_t()
            call(f"nvrtcGet{kind}Size", program, ctypes.byref(size))
            content = ctypes.create_string_buffer(size.value)
            call(f"nvrtcGet{kind}", program, content)
            return content.raw

        call("nvrtcCreateProgram", ctypes.byref(program), source.encode(), b"k.cu", 0, None, None)
        try:
            options = (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
            call("nvrtcCompileProgram", program, len(flags), options)
            virtual = any(flag.startswith("-arch=compute_") for flag in flags)
            return output("PTX" if virtual else "CUBIN"), log()
        finally:
            library.nvrtcDestroyProgram(ctypes.byref(program))


def choose(architecture: int, driver: Version) -> Nvrtc:
    """Returns an NVRTC that builds for this card what this driver loads, which is a cubin of its
    own major version or an earlier one. PTX also needs the minor version, so such a one is
    preferred."""
    found = installed()
    able = [nvrtc for nvrtc in found if architecture in nvrtc.architectures]
    if fitting := [nvrtc for nvrtc in able if nvrtc.version[0] <= driver[0]]:
        return max(fitting, key=lambda nvrtc: (nvrtc.version <= driver, nvrtc.version))
    if able:
        raise Unusable(
            "CUDA",
            f"{able[0]} is newer than the driver (CUDA {driver[0]})",
            "update the driver" + ", or install nvidia-cuda-nvrtc-cu12" * (driver >= _OLDEST),
        )
    newest = max(found, key=lambda nvrtc: nvrtc.version)
    too_old = architecture < min(newest.architectures)
    raise Unusable(
        "CUDA",
        "{} cannot build for compute capability {}.{}".format(newest, *divmod(architecture, 10)),
        "install nvidia-cuda-nvrtc-cu12, which builds from 5.0 on, or use OpenCL"
        if too_old
        else "install the latest nvidia-cuda-nvrtc, or use OpenCL",
    )


def installed() -> list[Nvrtc]:
    """Returns every usable NVRTC, and raises Unusable if there is none."""
    found, failure = [], Unusable("CUDA", "NVRTC 12 or later was not found", _INSTALL)
    paths = (path.resolve() for folder in _folders() for path in _within(folder, _LIBRARY))
    for path in dict.fromkeys(paths):
        try:
            if (nvrtc := _examined(path)).version >= _OLDEST:
                found.append(nvrtc)
        except Unusable as error:
            failure = error
    if not found:
        raise failure
    return found


def _folders() -> Iterator[Path]:
    """Yields the folders to search: NVIDIA's wheels, then toolkits, then the loader's own path."""
    roots = [Path(entry, wheel) for entry in sys.path for wheel in _WHEELS]
    if nvcc := shutil.which("nvcc"):
        roots += [Path(nvcc).resolve().parent.parent, Path(nvcc).parent.parent]
    named = os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda", sys.prefix
    for root in filter(os.path.isdir, [*roots, *map(Path, filter(None, named))]):
        for subfolder in _SUBFOLDERS:
            yield from _within(root, subfolder)
    yield from map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))


def _within(folder: Path, pattern: str) -> list[Path]:
    """Returns the paths that match. Unlike Path.glob, it passes over what may not be read, and
    links that lead nowhere."""
    found = (folder / name for name in sorted(glob.glob(pattern, root_dir=folder)))
    return [path for path in found if os.path.exists(path)]


def _examined(path: Path) -> Nvrtc:
    def ask() -> bytes:
        library, count = _loaded(path), ctypes.c_int()
        architectures: Any = []
        if (version := _version(library)) >= _OLDEST:
            library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
            architectures = (ctypes.c_int * count.value)()
            library.nvrtcGetSupportedArchs(architectures)
        return json.dumps([version, list(architectures)]).encode()

    file = path.stat()
    answer = cache.cached("nvrtc", f"{path} {file.st_size} {file.st_mtime_ns}", ask)
    (major, minor), architectures = json.loads(answer)
    return Nvrtc(path, (major, minor), tuple(architectures))


@functools.cache
def _loaded(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
        # It opens its other half by name alone, which finds a copy that is already loaded.
        ctypes.CDLL(str(path.with_name(_BUILTINS.format(*_version(library)))))
    except OSError as error:
        raise Unusable("CUDA", f"NVRTC does not load ({error})", _INSTALL) from error
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    return library


def _version(library: ctypes.CDLL) -> Version:
    major, minor = ctypes.c_int(), ctypes.c_int()
    library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value
