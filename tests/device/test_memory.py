"""The cap is never exceeded and never changes a result. Bytes are counted at the backend."""

import random

import numpy as np
import pytest
import sabotage
from reference import MODES, Scheme, check_hit
from support import DATA, PROTEIN, mutated, random_letters, related

from pyswgpu import DeviceError, OptionError
from pyswgpu.base.limits import LIMITS

MEGABYTE = 1 << 20


@pytest.fixture
def counted(device):
    def make(room=float("inf"), **options):
        backend = sabotage.Counting(device.backend(), room)
        return device.aligner(backend=backend, **options), backend

    return make


@pytest.mark.parametrize("mode", MODES)
def test_the_smallest_cap_gives_the_same_hits(counted, mode):
    rng = random.Random(mode)
    queries = related(rng, [16500, 900, *(rng.randrange(60) for _ in range(40))])
    targets = [mutated(rng, queries[0][5000:8000]), queries[1], *related(rng, [5] * 3500)]
    targets.insert(3000, random_letters(rng, 3500) + queries[1])
    results, strand = [], "both" if mode == "local" else "reverse"
    for cap in (0.5, "1M"):
        aligner, backend = counted(mode=mode, strand=strand, max_memory=cap)
        with aligner:
            results.append(
                (list(aligner.search(queries, targets, top=3)), aligner.scores(queries, targets))
            )
    assert results[0][0] == results[1][0] and np.array_equal(results[0][1], results[1][1])
    assert MEGABYTE // 2 < backend.peak <= MEGABYTE


def test_a_target_larger_than_the_device_streams_through(counted):
    rng = random.Random(1)
    genome = random_letters(rng, 3_000_000)
    starts = [0, 1_499_990, 2_999_960]
    queries, targets = [genome[at : at + 40] for at in starts], [genome[-30:], genome + genome[:40]]
    aligner, backend = counted(max_memory="1M")
    with aligner:
        hits, scores = aligner.search(queries, targets, top=1), aligner.scores(queries, targets)
    assert [(hit.target_start, hit.cigar) for hit in hits] == [(at, "40=") for at in starts]
    assert scores[:, 1].tolist() == [80] * 3 and backend.peak <= MEGABYTE


def test_16m_traces_20_kb_against_50_kb(counted):
    rng, scheme = random.Random(2), Scheme("semiglobal", match=2, mismatch=-3)
    target = random_letters(rng, 50000)
    query = mutated(rng, target[15000:37000])[:20000]
    hits = []
    for cap in (0.5, "16M"):
        aligner, backend = counted(max_memory=cap, strand="forward", **scheme.options)
        with aligner:
            hits += aligner.search([query], [target])
    assert hits[0] == hits[1] and backend.peak <= 16 * MEGABYTE
    assert abs(hits[1].target_start - 15000) < 100
    check_hit(hits[1], query, target, scheme)


def test_16m_searches_27_million_residues(counted):
    rng = random.Random(3)
    query, filler = random_letters(rng, 60, PROTEIN), random_letters(rng, 9000, PROTEIN)
    targets = [filler[at % 8000 :][:450] for at in range(60000)] + [query]
    aligner, backend = counted(max_memory="16M")
    with aligner:
        (hit,) = aligner.search([query], targets, top=1)
    assert (hit.target_id, hit.cigar) == ("60000", "60=") and backend.peak <= 16 * MEGABYTE


def test_memory_that_is_not_there_is_planned_around(counted, monkeypatch):
    files = DATA / "reads.fq", DATA / "lambda.fa"
    monkeypatch.setattr(LIMITS, "most_seeded_letters", 0)  # with seeds, a CPU needs less than that
    roomy, _ = counted()
    cramped, backend = counted(room=MEGABYTE)
    with roomy, cramped:
        assert list(cramped.search(*files)) == list(roomy.search(*files))
    assert backend.refusals > 0


def test_no_memory_at_all(counted):
    aligner, _ = counted(room=1000)
    with aligner, pytest.raises(DeviceError, match="not even 1M is free"):
        aligner.align("ACGT", "ACGT")


def test_a_cap_too_small_names_one_that_would_do(counted):
    with pytest.raises(OptionError, match="1M would do"):
        counted(max_memory="900K")


def test_loaded_databases_make_way_for_each_other(counted):
    rng = random.Random(4)
    genomes = [random_letters(rng, 900_000) for _ in range(3)]
    aligner, backend = counted(max_memory="4M")
    with aligner:
        databases = [aligner.load([genome]) for genome in genomes]
        for at in (0, 2, 1, 0):
            assert aligner.search([genomes[at][-30:]], databases[at])[0].target_end == 900_000
    assert backend.peak <= 4 * MEGABYTE


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_with_free_extension_an_alignment_may_span_any_target(counted, mode):
    query = "CCGTTGCCGGCTTCCGG" * 2
    targets = [query[:17] + "A" * 140_000 + query[17:], "ACGT"]
    for cap in (0.5, "1M"):
        aligner, _ = counted(mode=mode, gap_extend=0, max_memory=cap)
        with aligner:
            assert aligner.search([query], targets, top=1).cigar.tolist() == ["17=140000D17="]
