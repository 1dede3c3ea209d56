"""Sweeping only a slice of a long read gives the hit and the MAPQ of the whole matrix."""

import random
from functools import cache

import pytest
from reference import Scheme, alignment_of, plain_quality, reverse_complement, waterman_eggert
from support import random_letters, table

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import slicing

SCHEME = Scheme(match=2, mismatch=-3)


def changed(letters, places):
    return "".join("CGTA"["ACGT".index(a)] if at in places else a for at, a in enumerate(letters))


@cache
def genome():
    """Reads of 120 letters, whose probes are their middle 20, and two targets."""
    rng = random.Random(1)
    reads = [random_letters(rng, 120) for _ in range(7)]
    outside = range(8, 40, 9)
    copies = [
        # The probe prefers a worse copy. The best one loses all its points within the slice.
        changed(reads[0], outside),
        changed(reads[0], (52, 59, 66)),
        # A rival that only just lowers the MAPQ, and loses as much as it may within the slice.
        reverse_complement(reads[1]),
        changed(reads[1], range(45, 76, 5)),
        # Ties, between strands and along the target.
        reverse_complement(reads[2]),
        *[reads[2]] * 2,
        # A long deletion, only a part of the read, and no match for the probe.
        reads[3][:30] + random_letters(rng, 15) + reads[3][30:],
        reads[4][40:90],
        changed(reads[5], (55, 60, 65)),
    ]
    first = "".join(copy + random_letters(rng, 300) for copy in copies)
    return reads, {"0": first, "1": random_letters(rng, 400) + changed(reads[6], (9,))}


@pytest.fixture
def settled(monkeypatch):
    """Lowers the limits, and notes the queries that slices settle."""
    limits = {"least_sliced_rows": 1, "probe_rows": 20, "telling_rows": {"unrehearsed": 18}}
    limits |= {"least_sweep_stride": 1, "sweep_stride_per_overlap": 2, "noted_cells": 0}
    for name, value in limits.items():
        monkeypatch.setattr(LIMITS, name, value)
    queries, settle = set(), slicing.settled

    def noting(task, *arguments):
        found = settle(task, *arguments)
        queries.update((task.queries.first + found[1]).tolist())
        return found

    monkeypatch.setattr(slicing, "settled", noting)
    return queries


@cache
def best_hit(read):
    options = [
        (name, waterman_eggert(read, each, SCHEME, 1)[0]) for name, each in genome()[1].items()
    ]
    return max(options, key=lambda option: option[1][1][0])


@pytest.mark.parametrize("cap", [0.8, "1M"])
def test_hits_and_qualities_are_those_of_the_whole_matrix(device, cap, settled, tmp_path):
    (reads, targets), path = genome(), tmp_path / "hits.paf"
    with device.aligner(max_memory=cap) as aligner:
        hits = aligner.search(reads, [*targets.values()], top=1)
        hits.write(path)
    assert settled == {0, 1, 2, 3, 6}
    found = [(hit.target_id, (hit.strand, alignment_of(hit))) for hit in hits]
    assert found == [*map(best_hit, reads)]
    qualities = [int(line[11]) for line in table(path.read_text())]
    assert qualities == [
        plain_quality(hit, read, targets, SCHEME) for hit, read in zip(hits, reads, strict=True)
    ]
    assert 0 < qualities[1] < 60


def test_a_second_target_is_not_left_to_slices(cpu, settled):
    reads, targets = genome()
    with cpu.aligner() as aligner:
        assert len(aligner.search(reads[:2], [*targets.values()], top=2)) == 4
    assert not settled
