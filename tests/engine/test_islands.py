"""Many hits of one long pair: how its matrix is divided changes nothing but the work."""

import math
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from homology_reference import (
    BLASTN,
    BLASTP,
    DEEPEST,
    encoded,
    expected_hits,
    plain_rows,
    rows_of_hits,
)
from reference import Scheme, alignment_of, reverse_complement, waterman_eggert
from support import PROTEIN, force_pair_shape, mutated, random_letters

from pyswgpu import Profile
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import series
from pyswgpu.engine.pairs.islands import closing, grouping
from pyswgpu.model import drops
from pyswgpu.model.statistics.background import AMINO_ACIDS

LEAST = 36
SCHEMES = [
    BLASTN,
    Scheme(match=2, mismatch=-5, gap_open=0, gap_extend=3),
    Scheme(match=2, mismatch=-4, gap_open=4, gap_extend=2, long_gap_open=14, long_gap_extend=1),
]


@pytest.fixture
def tiny_islands(monkeypatch):
    """Tiles are as small as can be, and all margins are first guessed to be nothing."""
    for name in ("most_windowed_rows", "island_tile_side", "undivided_island_side"):
        monkeypatch.setattr(LIMITS, name, 1)
    monkeypatch.setattr(LIMITS, "surveyed_tiles", 3)
    monkeypatch.setattr(LIMITS, "rounds_before_series", 2)
    monkeypatch.setattr(grouping, "_SUMMED_LINES", 4)
    monkeypatch.setattr(grouping, "_LETTERS_PER_EXTENSION", 1e-6)


@pytest.fixture
def aligned_boxes(monkeypatch):
    """For each call that aligns islands, the cells of each."""
    calls, best = [], closing._best

    def counting(grid, boxes, least):
        calls.append(boxes.height * boxes.width * grid.side**2)
        return best(grid, boxes, least)

    monkeypatch.setattr(closing, "_best", counting)
    return calls


@cache
def mosaic(seed):
    """A query and a target that share exact copies on both strands, a tandem repeat, and a long
    hit that only just survives a gap."""
    rng = random.Random(seed)
    gene, unit, left, right = (random_letters(rng, size) for size in (24, 13, 90, 110))
    shared = [gene, gene, reverse_complement(gene), mutated(rng, gene * 2), unit * 3]

    def shuffled(parts):
        parts = rng.sample(parts, len(parts))
        return "".join(part + random_letters(rng, rng.choice([0, 9, 150])) for part in parts)

    gap = "N" * rng.randrange(50, 100)
    return shuffled([*shared[1:], left + right]), shuffled([*shared, left + gap + right])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.emulated(seed=0)
def test_further_hits_are_those_of_the_whole_matrix(device, seed, tiny_islands, monkeypatch):
    scheme, (query, target) = SCHEMES[seed % 3], mosaic(seed)[:: -1 if seed % 2 else 1]
    expected = waterman_eggert(query, target, scheme, math.inf, LEAST)
    assert {strand for strand, _ in expected} == {"+", "-"}
    assert len({hit[0] for _, hit in expected}) < len(expected)  # some tie
    if seed % 2:  # some alignments then trespass on cells that were not blocked for them
        monkeypatch.setattr(LIMITS, "thinned_island_cells", 0)
    if seed == 3:
        force_pair_shape(monkeypatch, "tiles")
        monkeypatch.setattr(LIMITS, "island_letters", 1)
    with device.aligner(max_memory="1M" if seed > 2 else 0.8, **scheme.options) as aligner:
        for count in (0, 4):
            hits = aligner.align_pairs([query], [target], hits_per_pair=count, min_score=LEAST)
            assert [(hit.strand, alignment_of(hit)) for hit in hits] == expected[: count or None]


@pytest.mark.parametrize("mode", ["local", "semiglobal", "islands"])
@pytest.mark.emulated(mode="islands")
def test_a_series_takes_the_hits_of_a_repeat_in_few_launches(device, mode, request, monkeypatch):
    """The target's arrays are near enough for their hits to depend on each other."""
    rng, lengths, of_series = random.Random(4), [], series.hits
    scheme = replace(BLASTN, mode=mode.replace("islands", "local"))
    query, arrays = "ACG" * 8, ["ACG" * 12 + mutated(rng, "ACG" * 12), "CGT" * 14, "ACG" * 13]
    target = random_letters(rng, 60).join(arrays)
    if mode != "islands":  # an array that several windows share
        target += mutated(rng, "ACG" * 70, rate=0.05)
    else:
        request.getfixturevalue("tiny_islands")
        query += "T" * 60 + mutated(rng, query)
    expected = waterman_eggert(query, target, scheme, math.inf, 30)

    def noting(*arguments):
        found = of_series(*arguments)
        lengths.append(len(found[0]))
        return found

    monkeypatch.setattr(series, "hits", noting)
    monkeypatch.setattr(LIMITS, "rounds_before_series", 1)
    monkeypatch.setattr(LIMITS, "least_window_stride", 1)
    with device.aligner(max_memory="1M", **scheme.options) as aligner:
        for count in (0, 13):
            hits = aligner.align_pairs([query], [target], hits_per_pair=count, min_score=30)
            assert [(hit.strand, alignment_of(hit)) for hit in hits] == expected[: count or None]
    assert max(lengths) >= 8


def test_the_threshold_falls_until_enough_hits_are_found(device, tiny_islands, monkeypatch):
    rng = random.Random(1)
    query, targets = random_letters(rng, 200), [random_letters(rng, n) for n in (900, 70, 3)]
    monkeypatch.setattr(LIMITS, "chance_hits_for_each", 1e-4)
    monkeypatch.setattr(LIMITS, "least_sweep_stride", 1)
    monkeypatch.setattr(LIMITS, "sweep_stride_per_overlap", 1)
    with device.aligner() as aligner:
        hits = aligner.search([query], targets, hits_per_pair=7)
    for number, target in enumerate(targets):
        own = [(hit.strand, alignment_of(hit)) for hit in hits if hit.target_id == str(number)]
        assert own == waterman_eggert(query, target, BLASTN, 7)


@cache
def homologues_in_mosaic():
    return sorted(expected_hits(*zip(mosaic(0)), BLASTN, LEAST, 0, rows_of=plain_rows))


@pytest.mark.parametrize("cap", [0.8, "1M"])
@pytest.mark.emulated(cap=0.8)
def test_dna_homologues_are_those_of_the_whole_matrix(device, cap, tiny_islands, monkeypatch):
    query, target = mosaic(0)
    monkeypatch.setattr(LIMITS, "least_sweep_stride", 64)
    monkeypatch.setattr(LIMITS, "sweep_stride_per_overlap", 2)
    monkeypatch.setattr(LIMITS, "fall_per_rise", 1)
    with device.aligner(max_memory=cap) as aligner:
        hits = aligner.homologs(
            [query], [target], correction=False, max_evalue=1e300, min_score=LEAST
        )
    assert sorted(rows_of_hits(hits)) == homologues_in_mosaic()


@pytest.mark.parametrize("seed", range(3))
def test_margins_widen_until_they_hold_a_slowly_growing_hit(
    device, seed, tiny_islands, monkeypatch
):
    """Insertions take the copies across many tiles, and some only just reach the least score."""
    monkeypatch.setitem(DEEPEST, False, 10**6)  # so that no hit is split
    monkeypatch.setattr(drops, "deepest_allowed", lambda *_: 10**6)
    rng = random.Random(seed)
    target = random_letters(rng, 30, "CDEFHIKMNWY")

    def copy():
        first, step = rng.choice([0, 0, 22]), rng.choice([2, 3, 10])
        pieces = [target[at : at + step] for at in range(first, 30, step)]
        return ("P" * rng.randrange(12 * step - 12)).join(pieces)

    def rows_of(query, _=None):
        return [{b: 12 if a == b else -20 for b in AMINO_ACIDS} for a in query]

    query = "".join(copy() + "G" * rng.choice([9, 200, 500]) for _ in range(12))
    expected = expected_hits([query], [target], BLASTP, 60, 0, rows_of=rows_of)
    profile = Profile([[*row.values()] for row in rows_of(query)], query)
    monkeypatch.setattr(LIMITS, "fall_per_rise", 0.1)
    with device.aligner() as aligner:
        hits = aligner.homologs(
            profile, [target], correction=False, max_evalue=1e300, min_score=60, hits_per_pair=0
        )
    assert sorted(rows_of_hits(hits)) == sorted(expected)
    assert max(hits.query_end - hits.query_start) > 110


def test_work_on_a_contig_grows_only_as_its_copies_of_a_gene_do(cpu, aligned_boxes):
    rng = random.Random(2)
    protein, cells = random_letters(rng, 30, PROTEIN), []
    with cpu.aligner() as aligner:
        for copies in (100, 400):
            contig = "".join(encoded(rng, protein) + "N" * 60 for _ in range(copies))
            assert np.count_nonzero(aligner.homologs([contig], [protein]).identity == 1) == copies
            cells.append(np.concatenate(aligned_boxes).sum())
            assert len(aligned_boxes) < copies / 4  # although all of them tie
            aligned_boxes.clear()
    assert cells[1] < 6 * cells[0]


@pytest.mark.parametrize("verb", ["homologs", "search"])
def test_scattered_hits_share_launches_and_leave_the_rest_unaligned(cpu, verb, aligned_boxes):
    rng = random.Random(3)
    genes = [random_letters(rng, 50) for _ in range(30)]
    query, target = (
        "".join(gene + random_letters(rng, 450) for gene in rng.sample(genes, 30)) for _ in "ab"
    )
    with cpu.aligner() as aligner:
        hits = getattr(aligner, verb)([query], [target], hits_per_pair=0, min_score=90)
    assert len(hits) == 30
    assert len(aligned_boxes) < 10
    assert np.concatenate(aligned_boxes).sum() < len(query) * len(target) / 8


@pytest.mark.parametrize("apart", [30, 3000, 90_000])
@pytest.mark.parametrize("sides", ["dna", "query", "target"])
def test_of_equal_copies_the_first_along_their_strand_is_kept(device, sides, apart):
    rng = random.Random(1)
    protein = random_letters(rng, 40, PROTEIN)
    gene = encoded(rng, protein)
    contig = "N" * 3000 + gene + "N" * apart + gene + "N" * 600
    with device.aligner() as aligner:
        for letters, start in ((contig, 3000), (reverse_complement(contig), 720 + apart)):
            given = {
                "dna": ([letters], [gene]),
                "query": ([letters], [protein]),
                "target": ([protein], [letters]),
            }
            (hit,) = aligner.homologs(*given[sides], hits_per_pair=1)
            assert (hit.target_start if sides == "target" else hit.query_start) == start
