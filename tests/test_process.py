"""Installing, starting and forking."""

import platform
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import DATA, ROOT

import pyswgpu

# Ctrl-C arrives while this module is imported.
INTERRUPTING = """
import runpy, signal, sys
def interrupt(event, details):
    if event == "import" and details[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module({package!r}, run_name="__main__")
"""
FORKING = """
import os
from pyswgpu import Aligner, DeviceError

def in_a_child(*actions):
    if os.fork() == 0:
        for action in actions:
            try:
                action()
            except DeviceError as error:
                print(error, flush=True)
        os._exit(0)
    os.wait()

def new():
    return Aligner(device_type="cpu")

in_a_child(new)
with new() as aligner:
    in_a_child(new, lambda: aligner.align("ACGT", "ACGT"), aligner.close)
    aligner.load(["ACGT"])
"""


def python(script, *words):
    words = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("package", "module"),
    [("pyswgpu", "logging"), ("pyswgpu", "pyopencl._cl"), ("pyswgpu.pypaswas", "numpy")],
)
def test_ctrl_c_during_an_import_is_one_line(cpu, tmp_path, package, module):
    script = INTERRUPTING.format(package=package, module=module)
    done = python(script, DATA / "proteins.fa", DATA / "proteins.fa", "-o", tmp_path / "out")
    last = done.stderr.splitlines()[-1]
    assert (done.returncode, last) == (130, f"{package.split('.')[-1]}: error: interrupted")
    assert "Traceback" not in done.stderr and not (tmp_path / "out").exists()


def test_a_forked_child_is_refused_only_what_its_parent_started(cpu):
    done = python(FORKING)
    assert (done.returncode, done.stderr) == (0, "")
    refusals = done.stdout.splitlines()
    assert [line.partition(" was started")[0] for line in refusals] == ["OpenCL", "this Aligner"]
    assert all('get_context("spawn")' in line for line in refusals)


def test_every_export_is_there_and_nothing_else():
    assert [getattr(pyswgpu, name).__name__ for name in pyswgpu.__all__] == pyswgpu.__all__
    assert set(pyswgpu.__all__) <= set(dir(pyswgpu)) and not hasattr(pyswgpu, "Any")


@pytest.mark.parametrize(("libc", "pocl"), [("glibc", True), ("musl", False), ("", False)])
def test_pocl_is_required_only_where_it_has_a_wheel(monkeypatch, libc, pocl):
    given = {}
    monkeypatch.chdir(ROOT)
    monkeypatch.setitem(sys.modules, "setuptools", SimpleNamespace(setup=given.update))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "libc_ver", lambda: (libc, ""))
    runpy.run_path("setup.py")
    required = " ".join(given["install_requires"])
    assert "numpy" in required and ("pocl-binary" in required) == pocl
