"""Finding, choosing and running NVRTC, which needs no GPU."""

import os
import sys
from dataclasses import replace

import pytest
from fake_cuda import NVRTC_12, NVRTC_13

from pyswgpu import KernelCompileError
from pyswgpu.backends import nvrtc
from pyswgpu.backends.base import Unusable

NVRTC_13_2 = replace(NVRTC_13, version=(13, 2))
SOURCE = 'extern "C" __global__ void k(int* a) { *a = __vimax3_s32(a[0], a[1], a[2]); }'


@pytest.fixture
def real(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path / "cache"))
    try:
        return nvrtc.installed()[0]
    except Unusable as error:
        pytest.skip(error.cause)


@pytest.mark.parametrize(
    ("architecture", "driver", "expected"),
    [
        (90, (13, 2), NVRTC_13_2),
        (90, (13, 1), NVRTC_13),
        (60, (13, 0), NVRTC_12),
        (90, (12, 2), NVRTC_12),
    ],
)
def test_the_choice_suits_the_card_and_the_driver(monkeypatch, architecture, driver, expected):
    monkeypatch.setattr(nvrtc, "installed", lambda: [NVRTC_12, NVRTC_13_2, NVRTC_13])
    assert nvrtc.choose(architecture, driver) is expected


@pytest.mark.parametrize(
    ("way", "entry", "folder"),
    [
        ("sys.path", "", "nvidia/cuda_nvrtc/lib"),
        ("sys.path", "", "nvidia/cu13/lib"),
        ("PATH", "bin", "lib64"),
        ("PATH", "bin", "lib/x86_64-linux-gnu"),
        ("CUDA_HOME", "", "targets/x86_64-linux/lib"),
        ("CUDA_PATH", "", "lib"),
        ("LD_LIBRARY_PATH", "any", "any"),
    ],
)
def test_it_is_found_in_wheels_and_toolkits(tmp_path, monkeypatch, way, entry, folder):
    library = tmp_path / folder / "libnvrtc.so.13"
    for file in (library, tmp_path / "bin/nvcc"):
        file.parent.mkdir(parents=True)
        file.touch(0o755)
    if way == "sys.path":
        monkeypatch.setattr(sys, "path", [str(tmp_path)])
    else:
        monkeypatch.setenv(way, str(tmp_path / entry))
    monkeypatch.setattr(nvrtc, "_examined", lambda path: replace(NVRTC_13, path=path))
    assert library in [found.path for found in nvrtc.installed()]


def test_a_broken_library_is_passed_over_or_named(real, tmp_path, monkeypatch):
    (tmp_path / "libnvrtc.so.13").write_text("damaged")
    monkeypatch.setattr(nvrtc, "_folders", lambda: [tmp_path, real.path.parent])
    assert real in nvrtc.installed()
    monkeypatch.setattr(nvrtc, "_folders", lambda: [tmp_path])
    with pytest.raises(Unusable, match=f"does not load .*{tmp_path}{os.sep}libnvrtc"):
        nvrtc.installed()


def test_a_warm_start_does_not_load_it(real, monkeypatch):
    cubin = real.cached_build(SOURCE, "-arch=sm_75")
    assert cubin.startswith(b"\x7fELF")
    assert b".target sm_75" in real.cached_build(SOURCE, "-arch=compute_75")
    monkeypatch.setattr(nvrtc, "_loaded", None)
    monkeypatch.setattr(nvrtc, "_folders", lambda: [real.path.parent])
    assert real in nvrtc.installed() and real.cached_build(SOURCE, "-arch=sm_75") == cubin


def test_errors_come_before_warnings(real):
    assert "a mere warning" in real.build(f"#warning a mere warning\n{SOURCE}", "-arch=sm_75")[1]
    with pytest.raises(KernelCompileError) as caught:
        real.build(f"#warning a mere warning\nnonsense {SOURCE}", "-arch=sm_75")
    heading, first, *_ = str(caught.value).splitlines()
    assert str(real) in heading and "error" in first
