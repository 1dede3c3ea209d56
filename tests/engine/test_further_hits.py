"""Further hits are those of the plain matrix, wherever the windows' borders fall."""

import dataclasses
import math
import random
from functools import cache

import pytest
from reference import Scheme, alignment_of, reverse_complement, waterman_eggert
from support import DNA, PROTEIN, force_pair_shape, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import windowing

AFFINE = Scheme(match=2, mismatch=-3)


@pytest.mark.parametrize("scheme", [AFFINE, Scheme(match=2, mismatch=-1, gap_open=0, gap_extend=2)])
@pytest.mark.emulated(scheme=AFFINE)
def test_further_hits_share_no_aligned_pair(device, scheme, monkeypatch):
    rng = random.Random(1)
    unit = random_letters(rng, 25)
    repeats = "".join(mutated(rng, unit, rate=0.05) for _ in range(3))
    queries = [unit, repeats, "AC", "AAAA", random_letters(rng, 240) + repeats]
    targets = [repeats + reverse_complement(unit), repeats, "AC", "CCCC", repeats]
    expected = [
        hit
        for pair in zip(queries, targets, strict=True)
        for hit in waterman_eggert(*pair, scheme, 5)
    ]

    def found():
        hits = aligner.align_pairs(queries, targets, hits_per_pair=5, min_score=1)
        return [(hit.strand, alignment_of(hit)) for hit in hits]

    with device.aligner(**scheme.options) as aligner:
        assert found() == expected
        hits = aligner.search(queries[:1], targets, top=1, hits_per_pair=5, score_only=True)
        assert hits.score.tolist() == [hit[1][0] for hit in expected[:5]]
        force_pair_shape(monkeypatch, "threads")
        assert found() == expected
        force_pair_shape(monkeypatch, "tiles")
        monkeypatch.setattr(LIMITS, "region_side", 512)
        assert found() == expected


SCHEMES = {
    "affine": Scheme(match=2, mismatch=-3),
    "unit": Scheme(match=0, mismatch=-1, gap_open=0, gap_extend=1),
    "free-extension": Scheme(match=3, mismatch=-2, gap_open=9, gap_extend=0),
    "blosum62": Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1),
}
# The least score leaves copies with a few edits.
CASES = [
    ("affine", "local", 24),
    ("affine", "semiglobal", 10),
    ("unit", "semiglobal", -4),
    ("free-extension", "local", 55),
    ("blosum62", "local", 50),
]


@cache
def genome(name, mode, least):
    """Its scheme, queries and targets, and the hits of each pair that reach `least`."""
    rng, scheme = random.Random(name + mode), dataclasses.replace(SCHEMES[name], mode=mode)
    alphabet = DNA if scheme.is_dna else PROTEIN
    turned = reverse_complement if scheme.is_dna else str
    gene, half, unit = (random_letters(rng, size, alphabet) for size in (24, 11, 5))
    queries = [gene, half + turned(half), unit * 4]
    letters = list(random_letters(rng, 9000, alphabet))
    copies = [gene] * 4 + [mutated(rng, gene, alphabet, 0.04) for _ in range(4)]
    copies += [gene * 3, turned(gene), queries[1], unit * 8, gene[:15] + gene[-15:]]
    # At both ends, across the borders of the sweep's windows, and anywhere.
    places = [0, 9000 - 24, 4090, 4130, 8180, *rng.sample(range(100, 8800, 100), 8)]
    for place, copy in zip(places, copies, strict=True):
        letters[place : place + len(copy)] = copy
    targets = ["".join(letters), gene + unit * 5 + gene, "".join(letters[3000:5000])]
    hits = [[waterman_eggert(q, t, scheme, math.inf, least) for t in targets] for q in queries]
    return scheme, queries, targets, hits


def by_pair(hits):
    found = {}
    for query, target, hit in zip(hits.query_index, hits.target_index, hits, strict=True):
        found.setdefault((query, target), []).append((hit.strand, alignment_of(hit)))
    return found


def first_of_each(hits, count):
    return {
        (query, target): own[: count or None]
        for query, row in enumerate(hits)
        for target, own in enumerate(row)
        if own
    }


@pytest.mark.parametrize(("name", "mode", "least"), CASES)
def test_every_copy_is_found_once_and_in_order(device, name, mode, least, monkeypatch):
    scheme, queries, targets, hits = genome(name, mode, least)
    assert len(hits[0][0]) > 9
    monkeypatch.setattr(LIMITS, "least_window_stride", 1)
    with device.aligner(**scheme.options) as aligner:
        for count in (0, 2, 5, 9):
            options, expected = (
                {"hits_per_pair": count, "min_score": least},
                first_of_each(hits, count),
            )
            assert by_pair(aligner.search(queries, targets, **options)) == expected
            paired = by_pair(aligner.align_pairs(queries, targets[:1] * 3, **options))
            assert paired == {(q, q): own for (q, t), own in expected.items() if t == 0}


@pytest.mark.parametrize("name", ["affine", "blosum62"])
@pytest.mark.emulated(name="affine")
def test_copies_along_a_long_query_are_found_likewise(device, name, monkeypatch):
    """Equal hits go by their ends on the target, whichever island holds them."""
    scheme, genes, (letters, *_), _ = genome(*(case := next(c for c in CASES if c[0] == name)))
    query = letters[:1500] + genes[0][8:] + genes[0][:16] + letters[3900:4300] + genes[2] * 2
    targets = [*genes, genes[0][:16] + genes[0][:3:-1] + genes[0][8:], ""]
    hits = [[waterman_eggert(query, each, scheme, math.inf, case[2]) for each in targets]]
    assert len(hits[0][0]) > 4
    monkeypatch.setattr(LIMITS, "undivided_island_side", 1)
    with device.aligner(**scheme.options) as aligner:
        for count in (0, 2, 5):
            found = aligner.search([query], targets, hits_per_pair=count, min_score=case[2])
            assert by_pair(found) == first_of_each(hits, count)


@pytest.mark.parametrize("seed", range(3))
def test_windows_and_islands_settle_ties_as_the_whole_matrix_does(cpu, seed, monkeypatch):
    rng = random.Random(seed)
    sides = [
        [random_letters(rng, rng.randint(*lengths), "AACT") for _ in range(12)]
        for lengths in ((150, 300), (4, 12))
    ]
    monkeypatch.setattr(LIMITS, "least_window_stride", 1)
    monkeypatch.setattr(LIMITS, "most_windowed_rows", 100)
    monkeypatch.setattr(LIMITS, "island_tile_side", 1)
    monkeypatch.setattr(LIMITS, "undivided_island_side", 1)
    with cpu.aligner(**AFFINE.options) as aligner:
        for pairs, count in ((sides, 3), (sides, 25), (sides[::-1], 25)):
            found = aligner.align_pairs(*pairs, hits_per_pair=count, min_score=5)
            assert [(hit.strand, alignment_of(hit)) for hit in found] == [
                hit
                for pair in zip(*pairs, strict=True)
                for hit in waterman_eggert(*pair, AFFINE, count, 5)
            ]


@pytest.mark.emulated(mode="semiglobal")
@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_without_a_threshold_chance_hits_follow(device, mode, monkeypatch):
    scheme, queries, targets, _ = genome(*next(each for each in CASES if each[1] == mode))
    least = 1 if mode == "local" else scheme.gap(len(queries[0])) + 1
    hits = [[waterman_eggert(queries[0], each, scheme, 24, least) for each in targets[1:]]]
    with device.aligner(**scheme.options) as aligner:
        found = aligner.search(queries[:1], targets[1:], hits_per_pair=24)
    assert by_pair(found) == first_of_each(hits, 0)


def test_what_aligns_no_letters_is_no_further_hit(device):
    with device.aligner(mode="semiglobal", strand="forward") as aligner:
        hits = aligner.search(["ACG"], ["A"], hits_per_pair=0, min_score=-1000)
    assert [hit.cigar for hit in hits] == ["1=2I"]


@pytest.mark.parametrize("count", [0, 3])
def test_small_caps_and_batches_and_filters_change_nothing(device, count, monkeypatch):
    scheme, queries, targets, hits = genome(*CASES[0])
    options, expected = (
        {"hits_per_pair": count, "min_score": CASES[0][2]},
        first_of_each(hits, count),
    )
    monkeypatch.setattr(LIMITS, "batch_paths", 2)
    monkeypatch.setattr(LIMITS, "batch_candidates", 16)
    monkeypatch.setattr(LIMITS, "block_target_letters", 5000)
    with device.aligner(max_memory="1M", **scheme.options) as aligner:
        assert by_pair(aligner.search(queries, targets, **options)) == expected
        exact = by_pair(aligner.search(queries, targets, min_identity=1, top=0, **options))
    kept = {
        pair: [hit for hit in own if set(hit[1][-1]).isdisjoint("XDI")]
        for pair, own in expected.items()
    }
    assert exact == {pair: own for pair, own in kept.items() if own}


def test_few_hits_take_one_sweep_and_little_else(device, monkeypatch):
    rng = random.Random(5)
    gene, letters = random_letters(rng, 60), random_letters(rng, 400_000)
    target = gene.join(letters[at : at + 100_000] for at in range(0, 400_000, 100_000))
    columns, solve = [], windowing.solve

    def counting(task, pairs, *arguments, **keywords):
        columns.append((pairs.target_stop - pairs.target_start).sum())
        return solve(task, pairs, *arguments, **keywords)

    monkeypatch.setattr(windowing, "solve", counting)
    with device.aligner() as aligner:
        hits = aligner.search([gene], [target], hits_per_pair=3)
    assert hits.target_start.tolist() == [100_000, 200_060, 300_120]
    assert 0 < sum(columns) < len(target) / 4
