"""Bound-then-verify returns exactly the hits of the exact sweep."""

import random
from functools import partial

import numpy as np
import pytest
from reference import reverse_complement
from support import DNA, PROTEIN, mutated, random_letters, related

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.inputs.reading import read_all
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.plan import bounds, classes, shapes

SCHEMES = {
    "protein": {"matrix": "BLOSUM62"},
    "dna": {},
    "cheap-gaps": {"match": 2, "mismatch": -1, "gap_open": 1, "gap_extend": 1},
    "linear": {"match": 1, "mismatch": -2, "gap_open": 0, "gap_extend": 3},
    "free-extension": {"matrix": "BLOSUM62", "gap_open": 14, "gap_extend": 0},
    "dear-extension": {"match": 5, "mismatch": -4, "gap_open": 2, "gap_extend": 40},
    "32-bit": {"match": 3000, "mismatch": -4001, "gap_open": 5000, "gap_extend": 999},
}


def workload(rng, alphabet):
    """With exact ties, relatives, short noise, and a long target that holds a query twice."""
    queries = [random_letters(rng, n, alphabet) for n in (0, 3, 31, 32, 33, 64, 150, 1100)]
    targets = [random_letters(rng, rng.randrange(60), alphabet) for _ in range(400)]
    targets += [mutated(rng, query, alphabet, 0.3)[:300] for query in queries * 3] * 2
    targets += related(rng, [40] * 20, alphabet)
    targets.append((queries[2] + random_letters(rng, 5000, alphabet)) * 2)
    if alphabet == DNA:
        targets.append(queries[5] + reverse_complement(queries[5]))
    return queries, rng.sample(targets, len(targets))


@pytest.mark.parametrize("few_candidates", [10**4, 6], ids=["verified", "partly-given-up"])
@pytest.mark.parametrize("name", SCHEMES)
def test_the_same_hits_as_the_exact_sweep(device, name, few_candidates, monkeypatch):
    queries, targets = workload(random.Random(name), PROTEIN if "matrix" in SCHEMES[name] else DNA)
    high = 25 * SCHEMES[name].get("match", 2)
    searches = [
        {"top": 1},
        {"top": 7},
        {"top": 40, "min_score": high // 3},  # too few targets for pilots
        {"top": 0, "min_score": high},
        {"top": 3, "skip_self": True, "min_score": high // 2},
        {"top": 2, "min_coverage": 0.2, "query_range": (2, 6)},
    ]
    given_up, run = [], screening.Screen.run

    def spy(*arguments):
        found, left = run(*arguments)
        given_up.append(len(left))
        return found, left

    def results(screened):
        monkeypatch.setattr(screening, "worthwhile", lambda *_: screened)
        found = [aligner.search(queries, targets, **options) for options in searches]
        return [(list(hits), hits._results.mapping_quality.tolist()) for hits in found]

    monkeypatch.setattr(screening.Screen, "run", spy)
    monkeypatch.setattr(LIMITS, "few_candidates", few_candidates)
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 16)
    with device.aligner(**SCHEMES[name]) as aligner:
        assert results(screened=True) == results(screened=False)
    assert given_up and any(given_up) == (few_candidates == 6)


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.emulated(name="dna")
@pytest.mark.emulated(name="protein")
def test_in_every_shape_bounds_are_never_too_low_and_are_tight(device, name, monkeypatch):
    rng, alphabet = random.Random(name), PROTEIN if "matrix" in SCHEMES[name] else DNA
    queries, targets = workload(rng, alphabet)
    targets = [*targets[:150], random_letters(rng, 500, alphabet) + queries[-1]]
    scoring = ScoringOptions(**SCHEMES[name]).for_sequences(read_all(queries, "queries"))
    with device.aligner(strand="forward", **SCHEMES[name]) as aligner:
        exact, scan = aligner.scores(queries, targets), sweeping.scan
        for bound in bounds.suited(scoring, device.info):
            monkeypatch.setattr(sweeping, "scan", partial(scan, bound=bound))
            bits = 8 if bound.in_bytes else device.bits_for(10 * scoring.largest)
            for shape in shapes.sweep_shapes(device.info, scoring.letters, bits, True, bound)[::2]:
                monkeypatch.setattr(classes, "sweep_shapes", lambda *_, shape=shape: [shape])
                excess = aligner.scores(queries, targets) - exact
                assert excess.min() >= 0
                if name in ("protein", "dna", "32-bit"):
                    assert np.median(excess[2:]) <= scoring.open + 4 * scoring.extend


@pytest.mark.parametrize("shared_rows", [1, 4])
@pytest.mark.emulated(shared_rows=4)
def test_a_bound_holds_wherever_in_a_strip_a_lone_match_ends(device, shared_rows, monkeypatch):
    """Nothing else raises such a bound, so in the worst place it needs all of its slack."""
    queries = ["A" * 50 + "C" + "A" * after for after in range(50)]
    targets = ["T" * before + "C" + "T" * after for before in range(9) for after in range(9)]
    options = {"match": 100, "mismatch": -400, "gap_open": 250, "gap_extend": 3}
    scoring = ScoringOptions(**options).for_sequences(read_all(queries, "queries"))
    bound, bits = bounds.Bound(shared_rows), device.bits_for(1300)
    monkeypatch.setattr(sweeping, "scan", partial(sweeping.scan, bound=bound))
    with device.aligner(strand="forward", **options) as aligner:
        for shape in shapes.sweep_shapes(device.info, scoring.letters, bits, True, bound)[::2]:
            monkeypatch.setattr(classes, "sweep_shapes", lambda *_, shape=shape: [shape])
            assert aligner.scores(queries, targets).min() == 100


@pytest.mark.parametrize("match", [5, 900])
@pytest.mark.emulated(match=900)
def test_bounds_hold_around_the_end_of_their_range(device, match, monkeypatch):
    """Shared rows let a bound use a letter twice, so it can overflow where no score does."""
    rng, longest = random.Random(match), 36 if match == 900 else 70
    queries = [random_letters(rng, length, "AAAC") for length in range(longest, 20, -1)]
    targets = [*queries, *(random_letters(rng, 10 * n, "AAAC") for n in range(1, 30))]
    options = {"match": match, "mismatch": -match, "gap_open": match // 2, "gap_extend": 1}
    with device.aligner(strand="forward", **options) as aligner:
        exact = aligner.scores(queries, targets)
        bound = bounds.Bound(4, in_bytes=match == 5 and not device.info.wavefront)
        monkeypatch.setattr(sweeping, "scan", partial(sweeping.scan, bound=bound))
        found = aligner.scores(queries, targets)
    assert (found >= exact).all()
    overflows = bound.in_bytes or (match == 900 and device.bits_for(36 * 900) == 16)
    assert (found.max() == 2**30) == overflows and found.min() < 20 * match


@pytest.mark.parametrize("mode", ["global", "semiglobal", "overlap"])
def test_the_other_modes(device, mode, monkeypatch):
    rng = random.Random(mode)
    queries, targets = workload(rng, DNA)
    queries += [mutated(rng, target) for target in targets[:9]]
    searches = [{"top": 1}, {"top": 7}, {"top": 0, "min_score": 20}]
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 16)
    with device.aligner(mode=mode, gap_open=3, gap_extend=9) as aligner:
        exact, results = [aligner.scores(queries, targets), aligner.scores(targets, queries)], []
        for screened in (False, True):
            monkeypatch.setattr(screening, "worthwhile", lambda *_, screened=screened: screened)
            found = [aligner.search(queries, targets, **options) for options in searches]
            results.append([(list(hits), hits._results.mapping_quality.tolist()) for hits in found])
        monkeypatch.setattr(sweeping, "scan", partial(sweeping.scan, bound=bounds.Bound()))
        found = aligner.scores(queries, targets), aligner.scores(targets, queries)
    assert results[0] == results[1]
    for excess in map(np.subtract, found, exact):
        assert excess.min() >= 0 and np.median(excess) <= 2 * (3 + 9)


def test_reads_in_repeats_get_the_same_places_and_qualities(device, monkeypatch):
    rng = random.Random(2)
    unit, tandem = random_letters(rng, 300), random_letters(rng, 7) * 40
    parts = [unit, tandem, unit, reverse_complement(unit[:150]), mutated(rng, unit)]
    genome = "".join(random_letters(rng, rng.randrange(3700, 4100)) + part for part in parts)
    reads = [mutated(rng, genome[at : at + 60], rate=0.03) for at in range(0, len(genome), 37)]
    results = []
    with device.aligner() as aligner:
        for screened in (True, False):
            monkeypatch.setattr(screening, "worthwhile", lambda *_, screened=screened: screened)
            hits = aligner.search(reads, [genome], top=1, min_score=35)
            results.append((list(hits), hits._results.mapping_quality.tolist()))
    assert results[0] == results[1] and 10 < results[0][1].count(0) < 100


def test_misleading_pilots_do_not_cost_an_exact_sweep(device, monkeypatch):
    """Gaps that turn a corner join the decoys' islands, so theirs are the highest bounds."""
    rng = random.Random(3)
    islands = [random_letters(rng, 4, "AC") for _ in range(30)]
    query = "G".join(islands) + (tail := random_letters(rng, 12, "ACG"))
    decoys = ["T" * count + "T".join(islands) for count in range(5)]
    targets = [*decoys, *[tail[:9]] * 300, tail, tail]
    options = {"match": 10, "mismatch": -200, "gap_open": 25, "gap_extend": 1, "strand": "forward"}
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 16)
    sweep, used = sweeping._sweep, []

    def recording(*arguments):
        used.append(arguments[-1])
        sweep(*arguments)

    with device.aligner(**options) as aligner:
        exact = aligner.scores([query], targets)[0]
        assert exact[:5].max() < exact[5] < exact[-1]
        monkeypatch.setattr(screening, "worthwhile", lambda *_: True)
        monkeypatch.setattr(sweeping, "_sweep", recording)
        assert aligner.search([query], targets, top=1).target_index.tolist() == [305]
    assert len(used) == 1 and used[0]


def test_cut_offs_carry_from_block_to_block(device, monkeypatch):
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 16)
    queries, targets = workload(random.Random(1), DNA)
    monkeypatch.setattr(LIMITS, "block_target_letters", 12000)
    monkeypatch.setattr("pyswgpu.plan.budget.resident_room", lambda *_: 0)
    with device.aligner() as aligner:
        exact = list(aligner.search(queries, targets, top=4))
        monkeypatch.setattr(screening, "worthwhile", lambda *_: True)
        assert list(aligner.search(queries, targets, top=4)) == exact


def test_no_bound_takes_the_place_of_the_edit_distance(cpu, monkeypatch):
    """That rules out far more of a global search for a high identity."""
    rng = random.Random(4)
    targets = [random_letters(rng, 60) for _ in range(40)]
    monkeypatch.setattr(screening, "worthwhile", lambda *_: True)
    monkeypatch.setattr(sweeping, "_sweep", None)
    with cpu.aligner(mode="global") as aligner:
        hits = aligner.search(targets[:3], targets, top=1, min_identity=0.97)
    assert hits.target_index.tolist() == [0, 1, 2]
