"""Mates are placed together, and mapping qualities say how sure a place is."""

import random
from collections import Counter

import numpy as np
import pytest
from mapping_reference import (
    Costs,
    bases,
    best_scores,
    hard_genome,
    mutated,
    rescored,
    reverse_complement,
)

from pyswgpu.base.limits import LIMITS

RNG = random.Random(2)
REPEAT, FLANKS = bases(RNG, 600), [bases(RNG, 1500) for _ in range(5)]
GENOME = {"chromosome": REPEAT.join(FLANKS)}  # the copies begin at 1500, 3600, 5700 and 7800


def pair_at(start, insert=400, length=100, record=GENOME["chromosome"]):
    fragment = record[start : start + insert]
    return fragment[:length], reverse_complement(fragment[-length:])


def mapped(aligner, pairs, genome=GENOME, **options):
    firsts, seconds = zip(*pairs, strict=True)
    return aligner.map(firsts, genome, mates=seconds, **options)


def with_mismatches(read, places):
    return "".join("CGTA"["ACGT".index(it)] if at in places else it for at, it in enumerate(read))


@pytest.fixture
def aligner(device):
    with device.aligner() as own:
        yield own


@pytest.mark.emulated
def test_a_unique_mate_chooses_the_copy(aligner):
    found = mapped(aligner, [pair_at(start) for start in (1300, 3400, 5500, 7600)])
    assert found.start.tolist() == [1300, 1600, 3400, 3700, 5500, 5800, 7600, 7900]
    assert found.proper.all() and (found.mapq == 60).all()
    assert found.rival_score.tolist() == [0, 100] * 4


@pytest.mark.emulated
def test_a_mate_that_no_seed_finds_is_rescued(aligner):
    first, second = pair_at(200)
    weak = with_mismatches(second, range(8, 100, 9))
    assert not aligner.map([weak], GENOME, floor=0.9).mapped[0]
    found = mapped(aligner, [(first, weak)], floor=0.9)
    assert (found[1].start, found[1].proper, found[1].proof) == (500, True, "weak")
    assert found[1].score == max(best_scores(weak, GENOME, Costs()).values())


@pytest.mark.parametrize(
    ("mismatches", "start", "proof"), [(3, 500, "paired"), (4, 9900, "optimal")]
)
def test_a_mate_gives_up_at_most_17_points(aligner, mismatches, start, proof):
    first, second = pair_at(200)
    second = with_mismatches(second, range(20, 20 * mismatches + 1, 20))
    genome = {"chromosome": GENOME["chromosome"] + reverse_complement(second)}
    own = mapped(aligner, [(first, second)], genome)[1]
    assert (own.start, own.proof, own.proper) == (start, proof, proof == "paired")
    assert own.mapq < 20 and own.sam.endswith("ZU:i:100") == (proof == "paired")


def test_ties_are_spread_over_the_copies(aligner):
    for found in (
        aligner.map([REPEAT[100:200]] * 400, GENOME),
        mapped(aligner, [pair_at(1600)] * 400)[::2],
    ):
        counts = Counter(found.start.tolist())
        assert counts.keys() == {1600, 3700, 5800, 7900} and min(counts.values()) > 70
        assert not found.mapq.any() and (found.proof == "optimal").all()


def test_the_quality_rises_with_the_lead(aligner):
    qualities = []
    for differences in range(4):
        rival = with_mismatches(REPEAT[:100], range(20, 20 * differences + 1, 20))
        qualities.append(aligner.map([REPEAT[:100]], {"a": REPEAT, "b": rival})[0].mapq)
    assert qualities[0] == 0 and 15 < qualities[1] < 30 < qualities[2] < qualities[3] == 60


@pytest.mark.parametrize("outwards", [False, True])
def test_the_insert_size_is_learnt_whatever_the_batches(aligner, monkeypatch, outwards):
    rng, record = random.Random(3), bases(random.Random(4), 30_000)
    sizes = [round(rng.gauss(2000, 50)) for _ in range(100)] + [1500, 2500]
    pairs = [pair_at(rng.randrange(27_000), size, record=record) for size in sizes]
    if outwards:
        pairs = [tuple(map(reverse_complement, pair)) for pair in pairs]
    found = mapped(aligner, pairs, [record])
    assert found.proper.tolist() == [True] * 200 + [False] * 4
    assert [abs(int(read.sam.split("\t")[8])) for read in found[::2]] == sizes
    monkeypatch.setattr(LIMITS, "mapped_reads", 6)
    assert [read.sam for read in mapped(aligner, pairs, [record])] == [read.sam for read in found]
    given = mapped(aligner, pairs, [record], insert_size=(-1300 if outwards else 1500, 10))
    assert np.flatnonzero(given.proper).tolist() == [200, 201]


def test_a_repeat_beyond_the_budget_is_placed_but_not_proven(aligner):
    rng = random.Random(8)
    unit, tail = bases(rng, 100), bases(rng, 100)
    genome = [unit * 6000 + tail]
    deep, partly = aligner.map([unit, unit[40:] + tail[:90]], genome)
    assert (deep.proof, deep.score, deep.mapq, deep.start % 100) == ("unproven", 100, 0, 0)
    # Its common seeds are dropped, and the rare ones prove it.
    assert (partly.proof, partly.start, partly.mapq) == ("optimal", 599_940, 60)


def test_a_clipped_read_in_a_repeat_has_its_rivals(aligner):
    rng = random.Random(10)
    element = bases(rng, 60)
    # Each of the read's words is in hundreds of copies, but only two copies are as good as it.
    places = (range(rng.randrange(20), 60, 20) for _ in range(1000))
    copies = [with_mismatches(element, each) for each in places]
    copies[700] = copies[900] = element
    genome = ["".join(bases(rng, 40) + copy + "N" for copy in copies)]
    found = aligner.map([element + bases(rng, 90)] * 5, genome)
    assert set((found.start // 101).tolist()) <= {700, 900} and (found.score >= 55).all()
    assert (found.mapq < 10).all() and (found.proof == "weak").all()


def test_a_few_matches_map_only_a_short_read(aligner):
    letters, junk = FLANKS[0][100:], reverse_complement(FLANKS[0][100:150])[::-1]
    reads = [letters[:count] + junk[count:] + "A" * 100 for count in (29, 30)] + [letters[:20]]
    assert aligner.map(reads, GENOME).mapped.tolist() == [False, True, True]


@pytest.mark.emulated
def test_reads_over_the_genomes_ends_are_alike_on_every_device(device, cpu):
    rng = random.Random(11)
    with device.aligner() as aligner, cpu.aligner() as other:
        for period in (1, 5, 11, 23):
            unit = bases(rng, period)
            genome = [unit * (130 // period) + bases(rng, 300) + unit * (130 // period)]
            reads = [mutated(rng, (unit * 150)[:150], rng.randrange(6)) for _ in range(12)]
            ours, theirs = (each.map(reads, genome) for each in (aligner, other))
            assert [read.sam for read in ours] == [read.sam for read in theirs]


@pytest.mark.emulated
def test_the_claims_about_mates_hold(device, cpu):
    rng, costs, pairs = random.Random(9), Costs(), []
    genome = hard_genome(rng)
    whole = "".join(it if it in "ACGT" else "A" for it in "".join(genome.values()))
    for _ in range(40):
        pair = pair_at(rng.randrange(len(whole) - 300), rng.randrange(200, 300), record=whole)
        pairs.append([mutated(rng, read, rng.choice([0, 1, 3, 9, 16])) for read in pair])
    with device.aligner() as aligner, cpu.aligner() as other:
        found = mapped(aligner, pairs, genome)
        assert [read.sam for read in found] == [read.sam for read in mapped(other, pairs, genome)]
    for own, read in zip(found, (read for pair in pairs for read in pair), strict=True):
        optimum = max(best_scores(read, genome, costs).values())
        assert not own.target or rescored(own, read, genome, costs) == (own.score, own.end)
        if own.proof == "optimal":
            assert own.score == optimum
        elif own.proof == "paired":
            assert own.proper and optimum - 17 <= own.score < optimum
        else:
            assert own.proof == "unproven" or 2 * optimum <= len(read)
    assert found.proper.sum() > 40
