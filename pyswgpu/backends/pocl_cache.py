"""Gives PoCL a sound cache. Without one it offers no device, or aborts the process."""

import functools
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from pyswgpu.base import cache, environment

_SECTION_HEADER_BYTES = 64  # fixed by the 64-bit ELF format
# PoCL's digests, in its own sixteen digits. Whatever else the folder holds is left alone.
_GROUP = "[A-P]" * 2
_PROGRAM = f"{_GROUP}/{'[A-P]' * 37}"
_ALL_RIGHTS = os.R_OK | os.W_OK | os.X_OK


def announced() -> AbstractContextManager[None]:
    """Names the cache folder to PoCL, which reads that once, when devices are first listed."""
    chosen = folder()
    return environment.variable("POCL_CACHE_DIR", str(chosen)) if chosen else nullcontext()


@functools.cache
def folder() -> Path | None:
    """Returns PoCL's own cache folder, or else one of ours, or None if none will do."""
    for candidate in chain(_own(), (ours / "pocl" for ours in cache.folders())):
        if cache.is_writable(candidate) and (sys.platform != "linux" or _made_sound(candidate)):
            return candidate
    return None


def _own() -> Iterator[Path]:
    if chosen := os.environ.get("POCL_CACHE_DIR"):
        yield Path(chosen)
    elif caches := os.environ.get("XDG_CACHE_HOME"):
        yield Path(caches, "pocl/kcache")
    elif home := os.environ.get("HOME"):
        yield Path(home, ".cache/pocl/kcache")


def _made_sound(top: Path) -> bool:
    """Deletes the damaged files, which PoCL then builds again. It renames its files into place, so
    none is caught half written, and one that is newer than its folder has been changed since."""
    if os.statvfs(top).f_flag & os.ST_NOEXEC:
        return False
    if not all(os.access(group, _ALL_RIGHTS) for group in top.glob(_GROUP)):
        return False
    for program in top.glob(_PROGRAM):
        if not os.access(program, _ALL_RIGHTS):
            return False
        for parent, folders, names in os.walk(program):
            try:
                _mend(parent, folders, names)
            except FileNotFoundError:  # another process is doing the same
                continue
            except OSError:
                return False
    return True


def _mend(parent: str, folders: list[str], names: list[str]) -> None:
    for name in [*folders, *{"last_accessed", "build.log"}.intersection(names)]:
        if not os.access(os.path.join(parent, name), os.R_OK | os.W_OK):
            raise PermissionError
    for name in names:
        if name == "program.bc" or name.endswith(".so"):
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                is_whole = _is_whole_bitcode if name == "program.bc" else _is_whole_library
                found = os.fstat(file.fileno())
                whole = is_whole(file, found.st_size)
            if not whole or found.st_mtime_ns > os.stat(parent).st_mtime_ns:
                os.remove(file.name)


def _is_whole_bitcode(file: BinaryIO, size: int) -> bool:
    """Says whether the blocks of an LLVM bitcode file are complete. After its mark, each block
    begins with the code 1 and its length in words."""
    if file.read(4) != b"BC\xc0\xde":
        return False
    end, blocks = 4, 0
    while len(header := file.read(8)) == 8 and header[0] & 3 == 1:
        end = file.seek(4 * int.from_bytes(header[4:], "little"), os.SEEK_CUR)
        blocks += 1
    return end == size and blocks >= 3  # the compiler's name, the module, and its strings


def _is_whole_library(file: BinaryIO, size: int) -> bool:
    """Says whether a library still has its table of sections, which a linker writes at the end."""
    header = file.read(64)
    if len(header) < 64 or header[:4] != b"\x7fELF":
        return False
    table, sections = struct.unpack_from("=Q12xH", header, 40)
    last = table + (sections - 1) * _SECTION_HEADER_BYTES
    if not 0 < last <= size - _SECTION_HEADER_BYTES:
        return False
    file.seek(last)
    return any(file.read(_SECTION_HEADER_BYTES))
