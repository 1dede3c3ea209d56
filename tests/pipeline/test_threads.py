"""Batches on several threads: order, errors, and ends that come early."""

import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import sabotage
from reference import Scheme, alignment_of, plain_alignment
from support import DATA, command, random_letters, related, write_fasta

from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool

# A line on standard output once a huge pair's tiles are under way, with no bound sought first.
ENDLESS = """
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import large
LIMITS.anchored_cells = 1 << 60
solve = large.solve
large.solve = lambda *given: print("begun", flush=True) or solve(*given)
"""


@pytest.fixture
def huge_pair(tmp_path):
    """Unrelated, so that no cell can be left out."""
    rng = random.Random(0)
    return [
        str(write_fasta(tmp_path / name, ["ACGT", random_letters(rng, 1_500_000)])) for name in "qt"
    ]


def test_ctrl_c_stops_a_huge_pair(cpu, huge_pair, tmp_path):
    words = command(*huge_pair, "--paired", *cpu.flags, "-o", tmp_path / "o", prelude=ENDLESS)
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"begun\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(100) == 130
        finally:
            process.kill()


def test_python_exits_with_a_stream_unfinished_and_a_thread_at_work(huge_pair):
    script = f"""
import threading, pyswgpu
def late():
    threading.main_thread().join()
    print(pyswgpu.Aligner(device_type="cpu").align("ACGT", "ACGT").cigar)
threading.Thread(target=late).start()
stream = pyswgpu.Aligner(device_type="cpu").stream(*{huge_pair!r}, paired=True)
print(len(next(stream)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n4=\n", b"")


@pytest.mark.emulated(mode="local")
@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_small_call_takes_one_launch_and_starts_no_thread(device, mode, monkeypatch):
    query, target = related(random.Random(3), [150, 150])
    scheme, backend = Scheme(mode, match=2, mismatch=-3), sabotage.Counting(device.backend())
    with device.aligner(backend, mode=mode) as aligner:
        for compiling in (aligner.align_pairs, aligner.search, aligner.scores):  # may start some
            compiling([query], [target])
        backend.launches = 0
        monkeypatch.setattr(threading.Thread, "start", Mock(side_effect=AssertionError))
        hit = aligner.align(query, target)
        assert backend.launches == 1
        assert alignment_of(hit) == plain_alignment(query, target, scheme)
        assert aligner.align_pairs([query] * 3, [target] * 3).cigar.tolist() == [hit.cigar] * 3
        assert backend.launches == 2
        assert aligner.search([query], [target]).cigar.tolist() == [hit.cigar]
        assert aligner.scores([query], [target]).tolist() == [[hit.score]]


def test_a_long_first_batch_reserves_no_more_than_memory_holds():
    spool = Spool(np.int64, sys.maxsize)
    spool.append(np.arange(1000), growth=1e12)
    assert spool.finish().tolist() == list(range(1000))


def test_output_in_small_parts_is_the_same(cli, monkeypatch):
    words = DATA / "reads.fq", DATA / "reads.fq", "--query-range=:20", "--top=5", "--format=sam"
    whole = cli(*words)
    monkeypatch.setattr(LIMITS, "formatted_letters", 500)
    monkeypatch.setattr(LIMITS, "formatted_bytes_ahead", 0)
    parts = cli(*words)
    assert parts.out == whole.out and "4,000 pairs" in parts.err


@pytest.mark.parametrize("room", [float("inf"), 1 << 20], ids=["roomy", "failing"])
def test_threads_with_their_own_databases_share_a_small_device(device, room, monkeypatch):
    """They evict each other's targets, and lower the cap, under each other's plans."""
    rng = random.Random(1)
    jobs = [
        (each[:12], each[12:])
        for each in (related(rng, [50] * 12 + [2000] * 400) for _ in range(3))
    ]
    with device.aligner() as aligner:
        expected = [list(aligner.search(*job, top=2)) for job in jobs]
    monkeypatch.setattr(LIMITS, "batch_paths", 2)
    backend = sabotage.Counting(device.backend(), room)
    with device.aligner(backend, max_memory="3M") as aligner, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda job: list(aligner.search(*job, top=2)), jobs)) == expected
    assert backend.peak <= 3 << 20 and (backend.refusals > 0) == (room < 3 << 20)


def test_batches_of_pairs_are_gathered_whole(device, monkeypatch):
    rng = random.Random(2)
    sequences = related(rng, [rng.randrange(1, 90) for _ in range(400)] + [12000] * 2)
    queries, targets = sequences[::2], sequences[1::2]
    with device.aligner() as aligner:
        expected = list(map(aligner.align, queries, targets))
        monkeypatch.setattr(LIMITS, "batch_paths", 16)
        monkeypatch.setattr(LIMITS, "hits_gathered_alone", 1)
        hits = aligner.align_pairs(queries, targets)
    assert hits.query_index.tolist() == hits.target_index.tolist() == list(range(201))
    assert [(hit.score, hit.target_start, hit.cigar) for hit in hits] == [
        (hit.score, hit.target_start, hit.cigar) if hit else (0, 0, "*") for hit in expected
    ]
