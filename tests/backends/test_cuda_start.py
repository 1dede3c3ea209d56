"""A command starts its GPU ahead of its imports, and imports no more than it needs."""

import gc
import threading

import pytest
from fake_cuda import FakeCuda
from support import DATA, run

from pyswgpu import Aligner
from pyswgpu.backends import cuda, cuda_start
from pyswgpu.cli import head_start
from pyswgpu.cli.main import main


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("q t", 0),
        ("homologs q t --top 3 --framework CUDA --device=2,1", 2),
        ("q - --device all --device-type gpu --mismatch -3", 0),
        ("q t --framework=opencl", None),
        ("q t --device-type CPU", None),
        ("q t --scheduler tcp://127.0.0.1:1", None),
        ("q t --device", None),
        ("q t --device x", None),
        ("find --help", None),
        ("devices --debug", None),
        ("prepare t -o t.pswdb", None),
        ("", None),
    ],
)
def test_only_a_device_that_would_be_tried_is_started(words, number):
    assert head_start.cuda_device(words.split()) == number


def test_the_context_is_handed_over_and_then_freed(monkeypatch, cpu):
    fake = FakeCuda(monkeypatch, cpu.info)
    monkeypatch.setattr(cuda_start, "library", cuda._library)
    holder = cuda_start.begin(1)
    cuda_start.wait()
    assert fake.contexts == 1
    with Aligner(device=1) as aligner:
        holder.join()
        assert aligner.scores(["ACGT"], ["ACGT"]).tolist() == [[8]]
    gc.collect()
    assert (fake.touched, fake.contexts, fake.complaints) == ({1}, 0, [])
    fake.twin.close(after_fault=False)


def test_without_a_driver_nothing_waits(monkeypatch):
    monkeypatch.setattr(cuda_start, "library", lambda: cuda_start.ctypes.CDLL("absent"))
    monkeypatch.setattr(threading, "excepthook", (uncaught := []).append)
    holder = cuda_start.begin(0)
    waiter = threading.Thread(target=cuda_start.wait, daemon=True)
    waiter.start()
    for thread in (holder, waiter):
        thread.join(60)  # only so that a failure ends
        assert not thread.is_alive()
    assert uncaught == []  # listing the devices gives the cause, without a traceback


def test_the_start_comes_before_numpy(cpu):
    prelude = """
import sys
from pyswgpu.cli import head_start
head_start.give = lambda _: print("numpy" in sys.modules, file=sys.stderr)
"""
    words = DATA / "queries.fa", DATA / "proteins.fa", "-q", "--device-type=cpu"
    assert run(*words, prelude=prelude).stderr.split() == ["False"]


def test_biopython_is_imported_by_a_reading_thread_and_only_for_irregular_text(cpu, tmp_path):
    prelude = """
import sys, threading
def note(event, details):
    if event == "import" and details[0] == "Bio":
        print(threading.current_thread().name, file=sys.stderr)
sys.addaudithook(note)
"""
    text, prepared = tmp_path / "queries.fa", tmp_path / "queries.pswdb"
    text.write_text((DATA / "queries.fa").read_text() + "# a comment\n")
    assert main(["prepare", str(text), "-o", str(prepared)]) == 0
    options = "-q", "--device-type=cpu"
    assert run(text, text, *options, prelude=prelude).stderr == "pyswgpu reader\n"
    assert run(prepared, prepared, *options, prelude=prelude).stderr == ""
