"""Which hits `homologs` reports: pieces between drops, domains, and the top of each interval."""

import random
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pytest
from homology_reference import (
    BLASTN,
    BLASTP,
    ROBINSON,
    column_scores,
    encoded,
    expected_hits,
    plain_rows,
    rows_of_hits,
    x_full,
)
from hypothesis import given
from hypothesis import strategies as st
from reference import reverse_complement
from support import CASES, PROTEIN, force_pair_shape, mutated, random_letters

from pyswgpu import Profile
from pyswgpu.base.arrays import Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs import verifying
from pyswgpu.model import drops

EVERY = {"max_evalue": 1e300, "min_score": 45}


STEPS = st.lists(st.integers(-9, 9), min_size=1, max_size=40)


@given(st.lists(st.tuples(STEPS, st.integers(0, 12)), min_size=1, max_size=4))
def test_pieces_are_the_x_full_intervals(alignments):
    unit, every, lengths, expected = 1 << 42, [], [], []
    for row, (steps, deepest) in enumerate(alignments):
        steps = [*steps, -deepest - 2]  # or it might stay whole
        scores = [step * unit + (unit >> at) for at, step in enumerate(steps, 1)]  # so none tie
        expected += [
            [row, len(every) + first, len(every) + stop]
            for first, stop in x_full(scores, deepest * unit)
            if sum(scores[first:stop]) >= unit
        ]
        every += scores
        lengths.append(len(scores))
    lengths, deepest = np.array(lengths), np.array([each * unit for _, each in alignments])
    running = Ragged(np.array([0, *accumulate(every)]), np.cumsum(lengths) - lengths, lengths + 1)
    assert np.vstack(drops.pieces(running, deepest, 0 * deepest + unit)).T.tolist() == expected


@given(st.lists(st.lists(st.integers(-2, 2), min_size=1, max_size=12), min_size=1, max_size=5))
def test_of_equal_rises_the_first_to_end_is_taken_and_then_the_shortest(series):
    steps, lengths = np.concatenate(series), np.array([*map(len, series)])
    expected = []
    for start, stop in pairwise([0, *accumulate(lengths.tolist())]):
        intervals = [(a, b + 1) for b in range(start, stop) for a in range(b, start - 1, -1)]
        expected.append(max(intervals, key=lambda ends: steps[slice(*ends)].sum()))
    found = drops.largest_rises(Ragged.packed(steps, lengths))
    assert list(zip(*found, strict=True)) == expected


@cache
def rearranged(name):
    """Three shared intervals. A weak island lies in what parts the first two, and a short gap,
    which is no drop, parts the last two."""
    rng, letters = random.Random(name), "ACGT" if name == "dna" else PROTEIN
    size, gap = (150, 70) if name == "dna" else (65, 100)
    first, second, third = (random_letters(rng, size, letters) for _ in range(3))
    island = random_letters(rng, size // 5, letters)
    extra = [random_letters(rng, length, letters) for length in (gap, gap, 20)]
    query = first + island + second + third
    target = first + extra[0] + island + extra[1] + second + extra[2] + third
    if name == "dna":
        sides = [query, reverse_complement(query)], [target]
        return *sides, expected_hits(*sides, BLASTN, 45, 0)
    if name == "protein":
        return (
            [query],
            [target],
            expected_hits([query], [target], BLASTP, 45, 1, goes_on=lambda *_: False),
        )
    sides = [query], [reverse_complement(encoded(rng, target))]
    return *sides, expected_hits(*sides, BLASTP, 45, 0, "target")


@pytest.mark.parametrize("shape", ["threads", "warps", "tiles"])
@pytest.mark.parametrize("name", ["dna", "protein", "translated"])
@pytest.mark.emulated(name="protein", shape="warps")
def test_a_hit_is_split_at_its_drops(device, name, shape, monkeypatch):
    queries, targets, expected = rearranged(name)
    force_pair_shape(monkeypatch, shape)
    with device.aligner() as aligner:
        hits = aligner.homologs(queries, targets, **EVERY)
    assert set(rows_of_hits(hits)) == expected
    strong = hits[(hits.query_index == 0) & (hits.score > 250)]
    assert sorted("20D" in cigar for cigar in strong.cigar) == [False, True]


@pytest.mark.parametrize("shape", ["threads", "warps"])
@pytest.mark.parametrize("mode", ["local", "global"])
@pytest.mark.emulated(shape="threads", mode="local")
def test_the_traceback_measures_the_worst_interval(device, shape, mode, monkeypatch):
    rng = random.Random(5)
    queries = [random_letters(rng, 300, PROTEIN) for _ in range(12)]
    targets = [mutated(rng, each, PROTEIN, 0.45)[rng.randrange(90) :] for each in queries]
    force_pair_shape(monkeypatch, shape)
    with device.aligner(mode=mode) as aligner:
        hits = aligner.align_pairs(queries, targets)
    expected = []
    for hit, query, target in zip(hits, queries, targets, strict=True):
        path = 0, hit.query_start, 0, hit.target_start, 0, hit.cigar
        columns = column_scores(plain_rows(query, BLASTP), target, BLASTP, path)
        totals = [0, *accumulate(score for _, score in columns)]
        expected.append(max(map(np.subtract, accumulate(totals, max), totals)))
    assert hits._results.hits.paths.drop.tolist() == expected


def test_an_inversion_gives_three_hits_and_a_run_of_one_residue_none(cpu):
    rng = random.Random(3)
    protein = random_letters(rng, 200, PROTEIN) + "Q" * 250 + random_letters(rng, 200, PROTEIN)
    with cpu.aligner() as aligner:
        hits = aligner.homologs(CASES / "misleading/strain-b.fa", CASES / "misleading/strain-a.fa")
        assert aligner.homologs([protein], [protein]).cigar.tolist() == ["650="]
    found = sorted((hit.query_start, hit.query_end, hit.strand, hit.identity) for hit in hits)
    assert found == [(0, 2800, "+", 1), (2800, 4000, "-", 1), (4000, 7000, "+", 1)]


def test_a_profile_reports_every_domain_and_a_sequence_its_best(device):
    rng = random.Random(2)
    unit = random_letters(rng, 25, PROTEIN)
    domain = unit + mutated(rng, unit, PROTEIN, 0.2)  # it also matches itself out of step
    rows = [
        {b: row[b] + (a == b) for b in ROBINSON}
        for a, row in zip(domain, plain_rows(domain, BLASTP), strict=True)
    ]
    copies = [
        mutated(rng, domain, PROTEIN, 0.1) + random_letters(rng, 15 * at, PROTEIN)
        for at in range(5)
    ]
    targets = ["".join(copies), copies[0], ""]
    profile = Profile([[*row.values()] for row in rows], domain)
    expected = expected_hits(
        [domain], targets, BLASTP, 45, 1, rows_of=lambda *_: rows, goes_on=lambda *_: True
    )
    with device.aligner() as aligner:
        hits = aligner.homologs([profile, domain], targets, correction=False, **EVERY)
        best = aligner.homologs(profile, targets, hits_per_pair=1)
    assert set(rows_of_hits(hits[hits.query_index == 0])) == expected and len(expected) >= 5
    assert len(hits[hits.query_index == 1]) == len(best) == 2


def top_of_each_interval(hits, queries, targets, top):
    kept = []
    for hit, q, t in zip(hits, hits.query_index, hits.target_index, strict=True):
        others = [
            each
            for each in kept
            if each.query_id == hit.query_id and each.target_id != hit.target_id
        ]
        span = range(hit.query_start, hit.query_end)
        full = [
            len({each.target_id for each in others if each.query_start <= at < each.query_end})
            >= top
            for at in span
        ]
        query, first = queries[q], hit.query_start
        if hit.strand == "-":
            query, first, full = reverse_complement(query), len(query) - hit.query_end, full[::-1]
        path = 0, first, 0, hit.target_start, 0, hit.cigar
        at = gained = best = 0
        for operation, score in column_scores(plain_rows(query, BLASTN), targets[t], BLASTN, path):
            gained = 0 if full[min(at, len(full) - 1)] else max(gained + score, 0)
            at, best = at + (operation != "D"), max(best, gained)
        if not any(full) or (2 * sum(full) < len(full) and best >= 27):
            kept.append(hit)
    return kept


@pytest.mark.parametrize("seed", range(3))
def test_top_counts_for_each_interval_of_a_dna_query(device, seed, monkeypatch):
    rng = random.Random(seed)
    genes = [random_letters(rng, length) for length in (200, 120, 60, 28)]
    targets = [
        mutated(rng, gene, rate=0.01 + 0.02 * (at % 4)) for gene in genes for at in range(12)
    ]
    targets += [genes[0][-30:] + genes[1][:50], genes[0][-22:] + random_letters(rng, 60)]
    tail = random_letters(rng, 40)
    queries = [
        "".join(genes),
        reverse_complement(genes[0] + genes[3]),
        genes[0] + tail,
        genes[1],
        "",
    ]
    rng.shuffle(targets)
    monkeypatch.setattr(LIMITS, "first_tried_candidates", 1)
    aligned, align = [], verifying.hits
    monkeypatch.setattr(
        verifying, "hits", lambda *given: aligned.append(len(given[1])) or align(*given)
    )
    with device.aligner() as aligner:
        every = aligner.homologs(queries, targets)
        for top in (3, 1):
            everything, aligned[1:] = aligned[0], []
            found = aligner.homologs(queries, targets, top=top)
            assert list(found) == top_of_each_interval(every, queries, targets, top)
        assert sum(aligned[1:]) < 0.8 * everything
        # With a range, no pair can be ruled out unaligned.
        ranged = aligner.homologs(queries, [*targets, ""], top=1, target_range=(0, len(targets)))
    assert list(ranged) == list(found)
    assert ranged._results.mapping_quality.tolist() == found._results.mapping_quality.tolist()
    assert len(found[found.query_index == 0]) >= 4
