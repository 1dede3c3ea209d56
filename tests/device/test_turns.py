"""A long sweep lets other threads' short steps in between its launches."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from support import PROTEIN, related

from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.device.turns import Turns
from pyswgpu.plan import pacing, shapes


def wait_until(condition):
    while not condition():
        threading.Event().wait(0.001)


def test_short_steps_go_first_then_the_oldest_sweep_and_then_what_needs_the_device_alone():
    turns, order = Turns(), []

    def step(name, turn):
        turns.begin_work()
        with turn():
            if name == "later sweep":
                turns.step_aside()
            order.append(name)

    turns.begin_work()
    with ThreadPoolExecutor(3) as pool, turns, turns:
        steps = {"alone": turns.last, "later sweep": lambda: turns, "short": lambda: turns}
        for count, each in enumerate(steps.items(), 1):
            pool.submit(step, *each)
            wait_until(lambda count=count: len(turns._waiting) == count)
        turns.step_aside()
        order.append("first sweep")
    assert order == ["short", "first sweep", "later sweep", "alone"]


@pytest.mark.parametrize("cap", [1 << 20, 1 << 30])
def test_a_sweep_steps_aside_only_if_the_cap_holds_both(cpu, cap):
    order = []
    with closing(Device(cpu.backend(), cap)) as device, ThreadPoolExecutor(1) as pool:

        def short():
            with device.workspace({"all": size}):
                order.append("short")

        size = device.budget.room_beside({})
        with device.workspace({"half": size // 2}):
            other = pool.submit(short)
            wait_until(lambda: device._turn.is_wanted)
            device.step_aside()
            order.append("sweep")
        other.result()
        assert order == (["sweep", "short"] if cap == 1 << 20 else ["short", "sweep"])
        assert device.peak_bytes <= cap


def test_searches_that_interleave_find_the_same(device, monkeypatch):
    rng, asides, step_aside = random.Random(1), [], Turns.step_aside
    sides = [related(rng, [rng.randrange(50, 200) for _ in range(60)], PROTEIN) for _ in range(4)]
    monkeypatch.setattr(Turns, "step_aside", lambda turns: asides.append(step_aside(turns)))
    with device.aligner() as aligner, ThreadPoolExecutor(4) as pool:

        def search(number):
            return list(aligner.homologs(sides[number % 4][:20], sides[number % 4]))

        expected = [*map(search, range(4))]
        monkeypatch.setattr(LIMITS, "yielding_cells", {"cpu": 0, "gpu": 0})
        monkeypatch.setattr(Turns, "is_wanted", True)
        monkeypatch.setattr(shapes, "_GPU_STEPS", 1500)
        assert list(pool.map(search, range(12))) == expected * 3
    assert asides


@pytest.mark.parametrize("count", [1, 2, 3, 50, 999])
def test_a_last_batch_is_tapered_without_losing_a_query(count):
    rows = np.random.default_rng(count).integers(1, 40_000, count)
    batches = [
        (slice(0, count // 2), 0),
        (slice(count // 2, count), rows[count // 2 :].sum() * 1e9),
    ]
    first, *parts = pacing.tapered(iter(batches), rows * 1e9, rows)
    assert first == batches[0]
    taken = [at for own, _ in parts for at in range(own.start, own.stop)]
    assert taken == [*range(count // 2, count)] and all(own.stop > own.start for own, _ in parts)
    assert count < 999 or parts[0][1] > parts[1][1] > parts[3][1]
