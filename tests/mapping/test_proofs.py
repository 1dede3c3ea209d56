"""Every claim that `map` makes of a read holds against a plain matrix over the whole genome."""

import random
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
import sabotage
from mapping_reference import (
    Costs,
    best_scores,
    hard_genome,
    hard_reads,
    mutated,
    rescored,
    rival_score,
)

HAS_AVX2 = sys.platform == "linux" and "avx2" in Path("/proc/cpuinfo").read_text()
COSTS = {
    "bwa": Costs(),
    "no-clip": Costs(clip=0),
    "blastn": Costs(2, 3, 5, 2, 0),
    "end-to-end": Costs(clip=200),
    "linear": Costs(2, 4, 0, 3, 3),
    "harsh": Costs(1, 9, 16, 1, 2),
}


def checked(found, reads, genome, costs, least, share):
    """Checks each read, and counts the kinds of case that came up. The floor is this `share` of the
    perfect score."""
    seen, margin = Counter(), 2 * (costs.match + costs.mismatch)
    for read, own in zip(reads, found, strict=True):
        scores = best_scores(read, genome, costs)
        optimum, floor = max(scores.values()), max(share * costs.match * len(read) + 1, least)
        seen[own.proof] += 1
        if own.target:
            assert rescored(own, read, genome, costs) == (own.score, own.end), own
            assert least <= own.score <= optimum, own
        if own.proof != "optimal":
            assert optimum <= int(re.search(r"ZU:i:(\d+)", own.sam)[1]), own
            assert own.proof == "unproven" or optimum < floor, own
            continue
        rival = rival_score(own, read, genome, costs, scores)
        assert own.score == optimum and own.rival_score <= max(rival, 0), own
        if "SA:Z:" in own.sam:  # its rivals are those of its piece, as test_splitting.py checks
            continue
        if rival == optimum:
            assert (own.rival_score, own.mapq) == (optimum, 0), own
            seen["tie"] += 1
        elif rival >= max(optimum - margin, floor):
            assert own.rival_score == rival, own
            seen["near rival"] += 1
        seen["gapped"] += bool(set("ID") & set(own.cigar))
    return seen


@pytest.mark.emulated(name="bwa")
@pytest.mark.parametrize("name", COSTS)
def test_a_proven_read_has_the_best_score_and_its_rivals(device, name):
    costs, rng = COSTS[name], random.Random(name)
    genome = hard_genome(rng)
    reads, least = hard_reads(rng, genome, 70), 20 * costs.match
    with device.aligner(**costs.scoring) as aligner:
        found = aligner.map(reads, genome, clip=costs.clip, min_score=least, floor=0.7)
    seen = checked(found, reads, genome, costs, least, 0.7)
    assert seen["optimal"] > 20 and seen["near rival"] and seen["tie"] and seen["gapped"]


@pytest.mark.emulated(name="bwa")
@pytest.mark.parametrize("name", ["bwa", "blastn", "end-to-end"])
def test_exhaustive_leaves_no_read_open(device, name):
    costs, rng = COSTS[name], random.Random(f"exhaustive {name}")
    genome = hard_genome(rng)
    reads = [mutated(rng, read, len(read) // 12) for read in hard_reads(rng, genome, 30)]
    with device.aligner(**costs.scoring) as aligner:
        options = {"clip": costs.clip, "min_score": 14 * costs.match}
        by_seeds, found = (aligner.map(reads, genome, exhaustive=it, **options) for it in (0, 1))
    checked(found, reads, genome, costs, options["min_score"], 0)
    assert ((found.proof == "optimal") == found.mapped).all()
    assert (found.proof == "optimal").sum() > (by_seeds.proof == "optimal").sum()


@pytest.mark.skipif(not HAS_AVX2, reason="the sieve needs AVX2")
def test_the_sieve_of_a_cpu_drops_only_what_counting_the_pieces_would(cpu):
    rng = random.Random(1)
    unit = "".join(rng.choices("AAAATTTTCG", k=300))
    copies = [mutated(rng, unit, rng.randrange(40), rng.choice("NAAA")) for _ in range(300)]
    genome = ["".join(copies), unit[100:], unit[:200]]
    sizes = rng.choices([60, 100, 150, 151, 200, 250], k=150)
    reads = [mutated(rng, unit[rng.randrange(50) :][:size], size // 12) for size in sizes]
    count = "half_width_at(team, strand, letters, diagonal, attempt.loss, attempt.effort, 1)"

    def mapped(condition):
        """Here a read's list overflows if the sieve drops a hit that meets the condition."""
        old = "drops(&sieve, &team->letters, diagonal)) continue;"
        new = old.replace(") continue;", f" && {condition}) team->shared->count = MOST_PLACES;")
        with cpu.aligner(backend=sabotage.Edited(cpu.backend(), old, new)) as aligner:
            return [read.sam for read in aligner.map(reads, genome)]

    assert mapped(f"{count} >= 0") == mapped("false") != mapped("true")
