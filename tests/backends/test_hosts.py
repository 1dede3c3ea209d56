"""The CPU on hosts that lack what a workstation has. Each run is a process with one tiny kernel."""

import os
import shutil
import subprocess
import sys

import pytest

from pyswgpu.backends import pocl_cache

SCRIPT = """
import numpy as np
from pyswgpu.backends import discovery
backend = discovery.open_backend(discovery.choose("opencl", {number}, "cpu"))
source = "kernel void k(global int* a, long n) {{ for (long i = 0; i < n; i++) a[i] = -1; }}"
buffer, found = backend.allocate(400), np.zeros(100, np.int32)
backend.launch(backend.kernel(backend.compile(source), "k", 0), 1, 1, [buffer, 100])
backend.download(buffer, found, 0)
print(found.sum())
"""
PROGRAM = "AB/" + "C" * 37
CACHES = "HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR", "PYSWGPU_CACHE_DIR"


@pytest.fixture
def works(cpu, tmp_path):
    if cpu.info.platform != "Portable Computing Language":
        pytest.skip("the CPU's driver is not PoCL")

    def check(prelude="", **variables):
        kept = {name: value for name, value in os.environ.items() if name not in CACHES}
        settings = {**kept, "HOME": tmp_path, "TMPDIR": tmp_path, **variables}
        words = [sys.executable, "-c", prelude + SCRIPT.format(number=cpu.info.number)]
        done = subprocess.run(words, env=settings, capture_output=True, text=True, timeout=120)
        assert (done.stdout, done.stderr) == ("-100\n", "")

    return check


def test_without_a_home_or_the_files_for_linking(works, cpu, tmp_path):
    """The linker is told of no folder, so it finds neither libgcc nor libc."""
    if "driver 3.0" in cpu.info.versions:
        linker = tmp_path / "x86_64-unknown-linux-gnu-ld"  # the name that is tried first
        linker.write_text(
            "#!/bin/sh\n"
            'for word; do shift; case $word in -L*) ;; *) set -- "$@" "$word"; esac; done\n'
            f'touch "$0.ran"\nexec {shutil.which("ld")} -nostdlib "$@"\n'
        )
        linker.chmod(0o755)
    works(HOME=os.devnull, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert list(tmp_path.glob("pyswgpu-cache-*/pocl/*/*/k/*/k.so"))
    assert len(list(tmp_path.glob("*-ld.ran"))) == len(list(tmp_path.glob("*-ld")))


def test_a_damaged_cache_is_rebuilt(works, tmp_path):
    works()
    top = tmp_path / ".cache/pocl/kcache"
    files = [*top.glob("*/*/program.bc"), *top.glob("*/*/k/*/k.so")]
    assert len(files) == 2
    assert pocl_cache._made_sound(top) and all(file.exists() for file in files)
    for file in files:
        whole = file.read_bytes()
        for content in (b"", whole[:-8], whole[:99], bytes(len(whole)), b"garbage" * 99, whole):
            file.write_bytes(content)
            os.utime(file, (0, 0))  # as after a crash, when only the content tells
            assert pocl_cache._made_sound(top) and file.exists() == (content == whole)
        os.utime(file.parent, (0, 0))
    for file in files:
        with file.open("r+b") as opened:
            opened.seek(200)
            opened.write(b"\xff" * (file.stat().st_size // 2))
    works()


def test_pocl_3_compiles_a_source_only_once(works, cpu, tmp_path):
    if "driver 3.0" not in cpu.info.versions:
        pytest.skip("later versions keep their programs themselves")
    works()
    from_binaries_only = (
        "from pyswgpu.backends.opencl import OpenClBackend as B\n"
        "built = B._built\n"
        "B._built = lambda self, devices, binaries: built(self, devices, binaries)\n"
    )
    works(from_binaries_only)
    shutil.rmtree(tmp_path / ".cache/pocl")
    works(from_binaries_only)
    (binary,) = tmp_path.glob(".cache/pyswgpu/opencl/*")
    binary.write_bytes(binary.read_bytes()[:-9])
    works()
    works(POCL_KERNEL_CACHE="0")


def test_other_files_in_the_cache_folder_are_left_alone(tmp_path):
    (tmp_path / "ML/BIN").mkdir(parents=True)
    (tmp_path / "ML/BIN/mine.so").touch()
    assert pocl_cache._made_sound(tmp_path) and (tmp_path / "ML/BIN/mine.so").exists()


@pytest.mark.parametrize("locked", ["AB", PROGRAM, f"{PROGRAM}/last_accessed"])
def test_a_cache_that_is_partly_read_only_is_not_used(tmp_path, monkeypatch, locked):
    (tmp_path / "own" / PROGRAM).mkdir(parents=True)
    (tmp_path / "own" / PROGRAM / "last_accessed").touch()
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path / "ours"))
    assert pocl_cache.folder.__wrapped__() == tmp_path / "own"
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, _: str(path) != str(tmp_path / "own" / locked))
    assert pocl_cache.folder.__wrapped__() == tmp_path / "ours/pocl"
