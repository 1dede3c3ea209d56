"""Affinity, quotas and `threads`."""

import os
import subprocess
import sys
import threading

import pytest

from pyswgpu import Aligner
from pyswgpu.backends import discovery
from pyswgpu.base import background, cores
from pyswgpu.inputs.records import packing

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "1600000 100000\n"}, 8),
        ("0::/job/step", {"job/cpu.max": "250000 100000\n", "job/step/cpu.max": "max 1\n"}, 3),
        ("2:cpu,cpuacct:/docker/1\n0::/", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "50000\n"}, 1),
        ("2:cpu,cpuacct:/", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 8),
        ("2:cpuacct,cpu:/", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, 2),
        ("2:cpuacct,cpu:/a", {"cpu/a/cpu.cfs_quota_us": "3\n", "cpu/a/cpu.cfs_period_us": "1"}, 3),
        ("3:cpuset:/", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, 8),
        ("1:memory:/\n0::/job", {"unified/job/cpu.max": "400000 100000\n"}, 4),
    ],
)
def test_the_least_of_affinity_and_quotas(tmp_path, monkeypatch, memberships, files, expected):
    for name, text in {"memberships": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    assert cores.available() == expected


def test_a_bound_reaches_the_pools_of_other_threads():
    def threads_used():
        before = set(threading.enumerate())
        with background.Pool(5) as pool:
            for _ in range(5):
                pool.submit(int)
            yield len(set(threading.enumerate()) - before)

    with background.at_most(2):
        assert list(background.prefetched(threads_used())) == [2]
    assert list(threads_used()) == [5]


@pytest.mark.parametrize("way", ["search", "stream", "command", "quota"])
def test_one_thread_is_one_core_of_the_cpu_and_of_the_host(cpu, cli, tmp_path, monkeypatch, way):
    if cpu.info.compute_units < 2:
        pytest.skip("there is only one core")
    opened, bounds, open_backend, pack = [], set(), discovery.open_backend, packing.pack

    def opening(info):
        opened.append(open_backend(info))
        return opened[-1]

    def packed(*arguments, **settings):
        bounds.add(background.bounded(5))
        return pack(*arguments, **settings)

    monkeypatch.setattr(discovery, "open_backend", opening)
    monkeypatch.setattr(packing, "pack", packed)
    (file := tmp_path / "q.fa").write_text(">q\nACGGTC ATTGCA\n")  # a blank, for the parser
    if way == "command":
        assert "\t24\t" in cli(file, file, "--threads=1", "--paired", "--score-only").out
    elif way == "quota":
        monkeypatch.setattr(cores, "available", lambda: 1)
        Aligner(device_type="cpu").close()
    else:
        with Aligner(device_type="cpu", threads=1) as aligner:
            found = getattr(aligner, way)(file, file, top=1, score_only=True)
            assert len(list(found)) == 1 and background.bounded(5) == 5
    assert [backend._device.max_compute_units for backend in opened] == [1]
    assert bounds == (set() if way == "quota" else {1})


BUSY_THREADS = """
from pathlib import Path
import numpy as np
from pyswgpu.backends import discovery

def ticks():
    stats = Path("/proc/self/task").glob("*/stat")
    return {path.parent.name: int(path.read_text().split(")")[-1].split()[11]) for path in stats}

SOURCE = "kernel void k(volatile global uint* a, long n) { while (n--) a[get_group_id(0)] *= 3; }"
whole = discovery.choose("opencl", None, "cpu")
for info in discovery.within_cores([whole, whole], 2):
    backend = discovery.open_backend(info)
    kernel, buffer = backend.kernel(backend.compile(SOURCE), "k", 0), backend.allocate(4096)

    def run():
        backend.launch(kernel, 1024, 1, [buffer, 100_000])
        backend.download(buffer, np.zeros(1, np.int32), 0)

    run()  # the first launch compiles
    before = ticks()
    # On a fast core one launch takes so few ticks that a stray one would make a thread look busy.
    while sum(ticks().values()) - sum(before.values()) < 50:
        run()
    spent = {thread: now - before.get(thread, 0) for thread, now in ticks().items()}
    print(*(thread for thread in spent if 5 * spent[thread] > max(spent.values())))
"""


def test_a_part_of_one_core_keeps_one_thread_busy_and_the_next_part_another(cpu):
    if cpu.info.compute_units < 2 or cores.available() < 2 or sys.platform != "linux":
        pytest.skip("it takes two cores, and Linux's account of each thread")
    printed = subprocess.check_output([sys.executable, "-c", BUSY_THREADS], text=True, timeout=120)
    (first,), (second,) = map(str.split, printed.splitlines())
    assert first != second
