"""Naming the processor to PoCL 3.0, on an imitation of its device's structure."""

import ctypes
from types import SimpleNamespace

import pytest

from pyswgpu.backends import pocl
from pyswgpu.backends.base import Unusable

TRIPLE = b"x86_64-unknown-linux-gnu"


def prepared(*fields, platform="OpenCL 3.0 PoCL 3.0-rc2", cpu="generic"):
    """The fields afterwards. Each is a text that a word points to, or a number."""
    words = (ctypes.c_char_p * 128)(*fields)
    pocl.prepare(
        SimpleNamespace(
            platform=SimpleNamespace(name="", version=platform),
            version=f"OpenCL 1.2 PoCL HSTR: pthread-{TRIPLE.decode()}-{cpu}",
            int_ptr=ctypes.addressof(words),
        )
    )
    numbers = ctypes.cast(words, ctypes.POINTER(ctypes.c_uint64))
    return [words[at] if isinstance(f, bytes) else numbers[at] for at, f in enumerate(fields)]


def test_only_the_name_after_the_triple_is_replaced():
    *before, name, after = prepared(64, b"generic", 2**63 + 5, TRIPLE, b"generic", b"generic")
    assert (*before, after) == (64, b"generic", 2**63 + 5, TRIPLE, b"generic")
    assert name in (b"skylake-avx512", b"haswell", b"x86-64")
    assert prepared(TRIPLE, b"haswell") == [TRIPLE, b"haswell"]  # named for an earlier Aligner


@pytest.mark.parametrize("other", [{"platform": "OpenCL 3.0 PoCL 6.0"}, {"cpu": "znver3"}])
def test_other_versions_and_known_processors_are_left_alone(other):
    assert prepared(TRIPLE, b"generic", **other) == [TRIPLE, b"generic"]


def test_an_unknown_structure_is_refused():
    with pytest.raises(Unusable, match="does not know this processor"):
        prepared(TRIPLE, 8, b"generic")
