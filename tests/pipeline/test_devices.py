"""Several devices in one machine give the bytes of one, and share the work."""

import os
import random
import threading

import numpy as np
import pytest
import sabotage
import spying
from jobs import JOBS, output
from support import DNA, PROTEIN, mutated, random_letters, run

from pyswgpu import Aligner, KernelFault
from pyswgpu.backends import discovery
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import flow


@pytest.fixture(autouse=True)
def _not_spying_afterwards():
    yield
    spying.stop()


@pytest.mark.parametrize("job", JOBS)
def test_two_contexts_write_the_bytes_of_one(device, capfd, job):
    expected = output(capfd, *JOBS[job], *device.flags)
    spying.spy(spying.wait_for_a_second_device)
    twice = f"--device={device.info.number},{device.info.number}"
    assert output(capfd, *JOBS[job], *device.flags, twice) == expected
    assert spying.devices() == 2


def test_two_cpu_devices_write_the_bytes_of_one(cpu, capfd):
    if cpu.info.platform != "Portable Computing Language":
        pytest.skip("only PoCL can offer the CPU twice")
    done = run(
        *JOBS["search"],
        *("--device-type=cpu", "--device=all"),
        prelude="import spying; spying.spy(spying.wait_for_a_second_device)",
        env={**os.environ, "POCL_DEVICES": "pthread pthread"},
    )
    assert done.stdout.decode() == output(capfd, *JOBS["search"], *cpu.flags)
    assert len({line for line in done.stderr.splitlines() if "using" in line}) == 2


def two_contexts(device, **options):
    return Aligner(framework=device.info.framework, device=[device.info.number] * 2, **options)


def test_a_free_device_takes_the_work_that_a_slow_one_leaves(cpu, monkeypatch):
    monkeypatch.setattr(flow, "most_queries", lambda *_: 1)
    first = threading.Lock()

    def hold_up_the_first():
        if first.acquire(blocking=False):
            spying.until(lambda: len(spying.batches) >= 5)

    spying.spy(hold_up_the_first)
    with two_contexts(cpu) as aligner:
        assert len(aligner.search(["ACGTACGT"] * 12, ["ACGTACGT"])) == 12


def test_a_fault_on_the_second_device_ends_the_run(cpu, monkeypatch):
    backends = iter([cpu.backend(), sabotage.Faulting(cpu.backend(), 1)])
    monkeypatch.setattr(discovery, "open_backend", lambda _: next(backends))
    spying.spy(spying.wait_for_a_second_device)
    with two_contexts(cpu) as aligner:
        with pytest.raises(KernelFault, match="illegal memory access") as caught:
            aligner.search(*JOBS["search"])
        assert "no more work" not in str(caught.value) and caught.value.query_range == (0, 8)
        with pytest.raises(KernelFault, match="no more work"):
            aligner.align("A", "A")


def family(rng, alphabet):
    """Queries, and targets that hold copies and repeats of them: ties, in any two shards."""
    queries = [(f"s{n}", random_letters(rng, rng.randrange(20, 70), alphabet)) for n in range(7)]
    targets = [(f"t{n}", random_letters(rng, rng.randrange(90), alphabet)) for n in range(8)]
    for name, letters in queries[1:]:
        copies = [letters] * rng.randrange(3) + [mutated(rng, letters, alphabet)] * rng.randrange(3)
        copies += [letters[: len(letters) // 2], letters[5:] * rng.randrange(1, 3)]
        targets += [(rng.choice([name, f"t{len(targets)}"]), copy) for copy in copies]
    rng.shuffle(targets)
    return queries, targets


def random_filters(rng, local):
    filters = {
        "top": rng.choice([0, 1, 1, 2, 5]),
        "hits_per_pair": rng.choice([1, 1, 3]) if local else 1,
        "min_score": rng.choice([None, None, 40]),
        "max_evalue": rng.choice([None, None, 1e-4]) if local else None,
        "skip_self": rng.random() < 0.4,
        "query_range": rng.choice([None, (2, 6)]),
        "target_range": rng.choice([None, (3, 24)]),
    }
    traced = [{}, {}, {"min_identity": 0.9}, {"min_coverage": 0.7}]
    return filters | rng.choice([*traced, {"score_only": True}])


def rows(hits):
    mapping_quality = hits._results.mapping_quality if hits._results.hits.paths is not None else []
    return hits.to_pandas().to_csv(), hits.target_index.tolist(), list(mapping_quality)


@pytest.mark.parametrize(
    ("alphabet", "mode"), [(DNA, "local"), (PROTEIN, "local"), (DNA, "semiglobal")]
)
def test_sharded_searches_equal_whole_ones(cpu, monkeypatch, alphabet, mode):
    monkeypatch.setattr(LIMITS, "shard_letters", 400)
    rng, qualities = random.Random(alphabet + mode), set()
    with cpu.aligner(mode=mode) as one, two_contexts(cpu, mode=mode) as two:
        for _ in range(12):
            sides, filters = family(rng, alphabet), random_filters(rng, mode == "local")
            expected = rows(one.search(*sides, **filters))
            spying.spy()
            assert rows(two.search(*sides, **filters)) == expected, filters
            assert len({targets for _, targets in spying.ranges()}) > 1
            qualities |= set(expected[2])
        assert np.array_equal(two.scores(*sides), one.scores(*sides))
    assert qualities > {0, 60}
