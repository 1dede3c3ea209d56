"""Makes PoCL 3.0, the only one on PyPI, work where it otherwise would not."""

import ctypes
import shutil
from pathlib import Path
from typing import Any

from pyswgpu.backends.base import Unusable

_FRAMEWORK = "OpenCL on the CPU"
_POCL_3_0 = "OpenCL 3.0 PoCL 3.0"
_UNKNOWN_CPU = b"generic"
# The best processor that its compiler knows, by the instructions needed.
_STAND_INS = {
    b"skylake-avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    b"haswell": {"avx2", "bmi2", "fma"},
    b"x86-64": set(),
}
_DEVICE_WORDS = 128


def prepare(device: Any) -> None:
    """Before the first context is made on a PyOpenCL device. Other drivers are left alone."""
    if not device.platform.version.startswith(_POCL_3_0):
        return
    if not shutil.which("ld"):  # it would abort the process at the first launch
        raise Unusable(_FRAMEWORK, "PoCL finds no linker (ld)", "install binutils")
    if "-x86_64-" in device.version and device.version.endswith(f"-{_UNKNOWN_CPU.decode()}"):
        _name_the_cpu(device.int_ptr)


def _name_the_cpu(device_address: int) -> None:
    """Its compiler calls processors from AMD's Zen 5 on "generic", and then refuses that name.
    Later versions take another name from the environment; this one keeps it only in the device's
    structure, as the pointer that follows the target triple's."""
    words = (ctypes.c_uint64 * _DEVICE_WORDS).from_address(device_address)
    texts = [_text_at(word) for word in words]
    for at in range(1, _DEVICE_WORDS):
        if texts[at - 1].startswith(b"x86_64-") and texts[at] in (_UNKNOWN_CPU, *_STAND_INS):
            if texts[at] == _UNKNOWN_CPU:
                flags = set(Path("/proc/cpuinfo").read_text().split())
                strdup = ctypes.CDLL(None).strdup
                strdup.restype = ctypes.c_uint64
                words[at] = strdup(next(cpu for cpu, need in _STAND_INS.items() if need <= flags))
            return
    raise Unusable(_FRAMEWORK, "PoCL 3.0 does not know this processor", "install PoCL 4 or later")


def _text_at(address: int) -> bytes:
    """Read through the system, which refuses a word that is no pointer instead of crashing."""
    try:
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            memory.seek(address)
            return memory.read(32).partition(b"\0")[0]
    except (OSError, OverflowError, ValueError):
        return b""
