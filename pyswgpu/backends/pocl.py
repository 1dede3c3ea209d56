"""Makes PoCL, and above all 3.0, the only one on PyPI, work where it otherwise would not."""

import ctypes
import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyswgpu.backends import pocl_cache
from pyswgpu.backends.base import Unusable

_FRAMEWORK = "OpenCL on the CPU"
_NAME = "Portable Computing Language"
_POCL_3_0 = "OpenCL 3.0 PoCL 3.0"
_UNKNOWN_CPU = b"generic"
# The best processor that its compiler knows, by the instructions needed.
_STAND_INS = {
    b"skylake-avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    b"haswell": {"avx2", "bmi2", "fma"},
    b"x86-64": set(),
}
# So many words of PoCL's structure for a device are searched for the fields that we set. It is an
# estimate, not tuned.
_DEVICE_WORDS = 128
_LINK_FLAGS = [b"-nostartfiles", b"-shared"]
_BARE_LINK_FLAGS = (ctypes.c_char_p * 3)(b"-nostdlib", b"-shared", None)
# The structure for a program, which is shorter than these bytes, has an empty log of 6400 bytes,
# then its status, which is 0 for success, and then the type of its binary.
_PROGRAM_BYTES = 7000
_LIBRARY, _EXECUTABLE = 2, 4  # OpenCL's numbers for those types
_BEFORE_THE_TYPE = bytes(6400 + 4)


def check_cache(platform: Any) -> None:
    if platform.name == _NAME and pocl_cache.folder() is None:
        raise Unusable(
            _FRAMEWORK,
            "PoCL has no folder where it may write and run its kernels",
            "set POCL_CACHE_DIR to one",
        )


def advice(platform: Any) -> str:
    """Returns the text to add to a failure to build or load a kernel."""
    if platform.name != _NAME:
        return ""
    return f"\nif PoCL's cache is damaged, delete {pocl_cache.folder()}"


def prepare(device: Any) -> None:
    """Adapts PoCL to this host, before the first context is made on a PyOpenCL device. Other
    drivers are left alone."""
    check_cache(device.platform)
    if not device.platform.version.startswith(_POCL_3_0):
        return
    if not shutil.which("ld"):  # it would abort the process at the first launch
        raise Unusable(_FRAMEWORK, "PoCL finds no linker (ld)", "install binutils")
    _link_without_libraries(device.int_ptr)
    if name := stand_in(device):
        _name_the_cpu(device.int_ptr, name.encode())


def stand_in(device: Any) -> str:
    """Returns the processor that kernels are compiled for, if PoCL 3.0 does not know this one."""
    unknown = "-x86_64-" in device.version and device.version.endswith(f"-{_UNKNOWN_CPU.decode()}")
    if not (unknown and device.platform.version.startswith(_POCL_3_0)):
        return ""
    flags = _cpu_flags()
    return next(cpu for cpu, needed in _STAND_INS.items() if needed <= flags).decode()


def loads_binaries_sooner(device: Any) -> bool:
    """Says whether we should keep a device's programs, although its driver does too. To find one
    in its cache, PoCL preprocesses all of OpenCL's headers, which takes some 35 ms. A binary names
    its folder there, so it is of no use if that cache may be turned off."""
    return device.platform.version.startswith(_POCL_3_0) and "POCL_KERNEL_CACHE" not in os.environ


@contextmanager
def without_machine_code(program: Any) -> Iterator[None]:
    """Has PoCL 3.0 take a built program for a library while its binary is asked for. It would
    first compile each kernel for blocks of any size, which takes seconds, and then never launch
    that code. A structure that is not as expected is left alone, and costs only that time."""
    structure = _memory_at(program.int_ptr, _PROGRAM_BYTES)
    if (at := structure.find(_BEFORE_THE_TYPE + struct.pack("I", _EXECUTABLE))) < 0:
        yield
        return
    binary_type = ctypes.c_uint32.from_address(program.int_ptr + at + len(_BEFORE_THE_TYPE))
    binary_type.value = _LIBRARY
    try:
        yield
    finally:
        binary_type.value = _EXECUTABLE


def has_avx512(device: Any) -> bool:
    """Says whether kernels are compiled for AVX-512. PoCL 3.0 reports one width for every
    processor, and takes AMD's Zen 4 for a Zen 3."""
    if not device.platform.version.startswith(_POCL_3_0):
        return bool(device.native_vector_width_int >= 16)
    return "-znver" not in device.version and _STAND_INS[b"skylake-avx512"] <= _cpu_flags()


def _cpu_flags() -> set[str]:
    with open("/proc/cpuinfo", encoding="ascii") as lines:
        return set(next((line for line in lines if line.startswith("flags")), "").split())


def _link_without_libraries(device_address: int) -> None:
    """Has PoCL link kernels without libgcc and libc, since it aborts where their development files
    are absent. Ours need nothing that the process has not loaded. The flags too are only in the
    structure."""
    words = (ctypes.c_uint64 * _DEVICE_WORDS).from_address(device_address)
    for at, word in enumerate(words):
        first, second, end = struct.unpack("3Q", _memory_at(word, 24).ljust(24, b"\0"))
        if first and not end and [_text_at(first), _text_at(second)] == _LINK_FLAGS:
            words[at] = ctypes.addressof(_BARE_LINK_FLAGS)


def _name_the_cpu(device_address: int, name: bytes) -> None:
    """Tells PoCL which processor to compile for. Its compiler calls processors from AMD's Zen 5 on
    "generic", and then refuses that name. Later versions take another name from the environment;
    this one keeps it only in the device's structure, as the pointer that follows the target
    triple's."""
    words = (ctypes.c_uint64 * _DEVICE_WORDS).from_address(device_address)
    texts = [_text_at(word) for word in words]
    for at in range(1, _DEVICE_WORDS):
        if texts[at - 1].startswith(b"x86_64-") and texts[at] in (_UNKNOWN_CPU, *_STAND_INS):
            if texts[at] == _UNKNOWN_CPU:
                strdup = ctypes.CDLL(None).strdup
                strdup.restype = ctypes.c_uint64
                words[at] = strdup(name)
            return
    raise Unusable(_FRAMEWORK, "PoCL 3.0 does not know this processor", "install PoCL 4 or later")


def _text_at(address: int) -> bytes:
    return _memory_at(address, 32).partition(b"\0")[0]


def _memory_at(address: int, size: int) -> bytes:
    """Reads memory through the system, which refuses a word that is no pointer instead of
    crashing."""
    try:
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            memory.seek(address)
            return memory.read(size)
    except (OSError, OverflowError, ValueError):
        return b""
