"""Compiling the expected kernels beside the one that is needed first."""

import os
import subprocess
import threading

import pytest
import sabotage
from support import DATA, run

from pyswgpu import KernelCompileError
from pyswgpu.backends import rehearsal
from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base import background
from pyswgpu.device.programs import Programs

CONSTANTS = {"THREADS": 1}


class Compiler:
    """A backend that notes on which thread it compiles each file, and does what it is told."""

    info = DeviceInfo("cuda", 0, "", "gpu", "", 0, 0, 1, 0, 0, 1, True, True)

    def __init__(self, cached=False, **actions):
        self.is_cached, self.actions, self.compiled = lambda source: cached, actions, []

    def prepare_aside(self, source, name):
        pass

    def compile(self, source):
        file = source.split('"')[1].removesuffix(".cu")
        self.compiled.append((file, threading.current_thread() is threading.main_thread()))
        self.actions.get(file, int)()
        return file

    def kernel(self, program, name, shared):
        return program


@pytest.fixture
def expecting_align(monkeypatch):
    monkeypatch.setattr(background, "THREADS", 2)
    made = []

    def make(backend):
        made.append(programs := Programs(backend))
        programs.expect("align", "align", CONSTANTS)
        return lambda file: programs.kernel(file, file, CONSTANTS, 0).handle

    yield make
    for programs in made:
        programs.close()


def test_an_expected_kernel_is_compiled_once_and_beside_the_first(expecting_align):
    both = threading.Barrier(2, timeout=60)
    kernel = expecting_align(backend := Compiler(encode=both.wait, align=both.wait))
    assert [kernel("encode"), kernel("align")] == ["encode", "align"]
    assert sorted(backend.compiled) == [("align", False), ("encode", True)]


@pytest.mark.parametrize(("cached", "threads"), [(True, None), (False, 1)])
def test_a_warm_cache_or_a_single_thread_compiles_in_turn(expecting_align, cached, threads):
    with background.at_most(threads):
        kernel = expecting_align(backend := Compiler(cached))
    assert [kernel("encode"), kernel("align")] == ["encode", "align"]
    assert backend.compiled == [("encode", True), ("align", True)]


def test_a_failure_is_raised_only_where_its_kernel_is_needed(expecting_align):
    def fail():
        raise KernelCompileError("nonsense")

    kernel = expecting_align(Compiler(align=fail))
    assert [kernel("encode"), kernel("select")] == ["encode", "select"]
    with pytest.raises(KernelCompileError, match="nonsense"):
        kernel("align")


def test_an_abandoned_thread_does_not_wait_for_a_compiler(expecting_align):
    finished = threading.Event()
    kernel = expecting_align(Compiler(align=lambda: finished.wait(60)))
    kernel("encode")
    with background.abandoned_if(lambda: True), pytest.raises(background.Abandoned):
        kernel("align")
    finished.set()


def test_compiling_goes_on_after_the_thread_that_opened_the_device_is_abandoned(expecting_align):
    with background.abandoned_if(lambda: True):
        kernel = expecting_align(Compiler())
    assert [kernel("encode"), kernel("align")] == ["encode", "align"]


def test_an_abandoned_rehearsal_ends_its_child(monkeypatch):
    children, popen = [], subprocess.Popen

    def noting(*arguments, **options):
        children.append(popen(*arguments, **options))
        return children[-1]

    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setattr(rehearsal, "_PROGRAM", "import time; time.sleep(60)")
    with background.abandoned_if(lambda: True), pytest.raises(background.Abandoned):
        rehearsal.in_a_child(0, "", "k")
    assert children[0].returncode < 0


@pytest.mark.parametrize(
    ("words", "kernel"),
    [
        ((DATA / "queries.fa", DATA / "proteins.fa", "--top", 1), "align"),
        (("map", DATA / "reads.fq", DATA / "lambda.fa"), "sam"),
    ],
)
def test_pocl_gets_an_expected_kernel_whole_from_a_child(cpu, tmp_path, words, kernel):
    if "driver 3.0" not in cpu.info.versions or background.THREADS < 2:
        pytest.skip("it needs PoCL 3.0, and two cores")
    cold = {**os.environ, "POCL_CACHE_DIR": str(tmp_path), "PYSWGPU_CACHE_DIR": str(tmp_path)}
    prelude = sabotage.prelude(sabotage.NeverCompiling, kernel, str(tmp_path))
    assert run(*words, *cpu.flags, "-q", prelude=prelude, env=cold).stdout
    assert len(list(tmp_path.glob(f"*/*/{kernel}/*/*.so"))) == 1
