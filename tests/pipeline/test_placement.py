"""Where a cluster's calls go, and what travels. No cluster is needed."""

import pickle
import random
from collections import Counter

import pytest
from support import DATA

from pyswgpu import KernelFault
from pyswgpu.backends.base import Unusable
from pyswgpu.inputs.reading import read_all
from pyswgpu.pipeline.workers.base import Batch, Shard
from pyswgpu.pipeline.workers.dask.parcels import Parcel
from pyswgpu.pipeline.workers.dask.placement import Placement, Seat
from pyswgpu.plan import shards

PROTEINS = read_all(DATA / "proteins.fa", "targets")


def simulate(placement, shard_count, batches, seconds):
    """Runs the calls in a window, in order, on workers that take so many `seconds` for each.
    Returns the time taken, the copies made, and each worker's shards at the end."""
    works = [
        Batch(None, PROTEINS, PROTEINS, Shard(PROTEINS, number, shard_count))
        for number in range(shard_count)
    ] * batches
    window, ends, free_at, copies, now = [], {}, Counter(), set(), 0
    while works or window:
        while works and len(window) < 4 * len(placement.seats):
            window.append(placement.enter(works.pop(0)))
            siblings = window[-1].siblings
        for ticket in window:
            if ticket.seat and ticket not in ends:
                ends[ticket] = max(now, free_at[ticket.seat]) + seconds(ticket.seat)
                free_at[ticket.seat] = ends[ticket]
                copies.add(ticket.copy)
        done = min((ticket for ticket in window if ends.get(ticket)), key=ends.get)
        now, ends[done] = ends[done], None
        placement.leave(done)
        while window and ends.get(window[0], True) is None:
            window.pop(0)
    return now, len(copies), Counter(seat for holders in siblings for seat in holders)


def with_workers(count, placement=None):
    placement = placement or Placement()
    for _ in range(count):
        placement.add(Seat(str(len(placement.seats)), None, None, short_calls=2))
    return placement


@pytest.mark.parametrize(("workers", "shard_count"), [(40, 149), (30, 1), (30, 7), (3, 40)])
def test_shards_stay_put_and_workers_stay_busy(workers, shard_count):
    rng, batches = random.Random(1), 25 * workers // shard_count + 2
    took, copies, held = simulate(
        with_workers(workers), shard_count, batches, lambda _: rng.uniform(0.9, 1.1)
    )
    assert took < 1.15 * shard_count * batches / workers
    assert copies <= max(1.3 * shard_count, 2 * workers)
    assert max(held.values()) <= -(-2 * shard_count // workers)


def test_a_fast_worker_does_more():
    took, *_ = simulate(with_workers(2), 10, 40, lambda seat: 1 if seat.address == "0" else 3)
    assert took < 1.1 * 400 / (1 + 1 / 3)


def test_late_workers_relieve_the_first_of_its_shards():
    placement = with_workers(1)
    assert list(simulate(placement, 80, 1, lambda _: 1)[2].values()) == [80]
    took, _, held = simulate(with_workers(19, placement), 80, 10, lambda _: 1)
    assert took < 1.25 * 800 / 20 and max(held.values()) <= 8


def test_a_database_is_cut_for_a_cluster_of_one_and_a_lone_query_spreads():
    total = PROTEINS.letters.total
    assert len(shards.of_targets(PROTEINS, PROTEINS, 1, 1e10, total / 4.5)) == 5
    parts = shards.of_targets(PROTEINS, PROTEINS[:1], 6, 1e10, total)
    assert [part.first for part in parts] == [0, *(part.stop for part in parts[:5])]
    assert max(part.letters.total for part in parts) < 1.1 * total / 6


def test_queries_that_keep_slow_devices_busy_leave_the_targets_whole():
    queries, total = PROTEINS[-20:], PROTEINS.letters.total
    cells = queries.letters.total * total
    assert len(shards.of_targets(PROTEINS, queries, 2, cells, total)) == 2
    assert len(shards.of_targets(PROTEINS, queries, 2, cells / 10, total)) == 1


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_parcel_holds_only_its_own_records(with_ids):
    some = PROTEINS[100:150]
    parcel = Parcel.of(some, with_ids)
    assert parcel.letters.base is not None and parcel.sequences is parcel.sequences
    pickled = pickle.dumps(parcel)
    assert len(pickled) < some.letters.total + 50 * (50 if with_ids else 5) + 600
    arrived = pickle.loads(pickled).sequences
    assert (arrived.first, arrived.stop) == (100, 150)
    for row in range(50):
        assert arrived.letters.text(row) == some.letters.text(row)
        assert arrived.ids.text(row) == (some.ids.text(row) if with_ids else "")


def test_errors_survive_pickling():
    fault = KernelFault("sweep", "a device", "a cause")
    fault.query_range, fault.target_range = (1, 2), (3, 4)
    for error in (fault, Unusable("CUDA", "a cause", "a remedy")):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
