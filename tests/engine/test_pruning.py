"""Leaving cells out gives the score and the path of the whole matrix, in every kernel shape."""

import dataclasses
import random
from functools import cache

import pytest
from reference import ENDS, MODES, Scheme, alignment_of, plain_alignment, reverse_complement
from support import DNA, PROTEIN, force_pair_shape, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels

SCHEMES = {
    "affine": Scheme(match=2, mismatch=-3),
    "linear": Scheme(match=1, mismatch=-1, gap_open=0, gap_extend=1),
    "cheap-gaps": Scheme(match=5, mismatch=-4, gap_open=0.5, gap_extend=0.5),
    "free-extension": Scheme(match=3, mismatch=-2, gap_open=7, gap_extend=0),
    "no-reward": Scheme(match=0, mismatch=-4, gap_open=6, gap_extend=2),
    "huge": Scheme(match=400_000, mismatch=-300_001, gap_open=500_000, gap_extend=99_999),
    "blosum62": Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1),
}


def awkward_pairs(rng, alphabet):
    def some(length, letters=alphabet):
        return random_letters(rng, length, letters)

    base, unit, unknown = some(rng.randrange(1030, 1300)), some(7), "N" if alphabet == DNA else "X"
    turned = reverse_complement if alphabet == DNA else lambda letters: letters[::-1]
    simple = some(700, alphabet[0] * 3 + alphabet[1])
    pairs = [
        (base, base),
        *((mutated(rng, base, alphabet, rate), base) for rate in (0.005, 0.05, 0.3)),
        (turned(mutated(rng, base, alphabet, 0.03)), base),
        (base[:300] + base[900:], base),  # one huge gap
        (base[:-60] + some(500) + base[-60:], base),
        (base[:300] + turned(base[300:700]) + base[700:], base),
        (some(200) + base[:600], some(40) + base[:600] + some(90)),  # unlike only at first
        (base[:600] + some(400), base[:600] + some(450)),
        (base[400:] + some(300), some(100) + base[:800]),  # an overlap
        (mutated(rng, base[500:1030], alphabet), some(900) + base + some(300)),
        (unit * 90, mutated(rng, unit * 130, alphabet, 0.01)),
        (alphabet[0] * 600, alphabet[0] * 777),
        (mutated(rng, simple, alphabet[:2]), simple),
        (base[:550], base[:550] * 2),
        (base[:550], base[:550] + turned(base[:550])),
        (base[:250] + unknown * 300 + base[550:], base[:800] + unknown * 99 + base[899:]),
        (some(600), some(700)),
        (base, base[513:514]),
    ]
    return pairs + [(target, query) for query, target in pairs[5:]]


@cache
def case(name, mode):
    """Its scheme, its queries and targets, and their alignments in the plain matrix."""
    scheme = dataclasses.replace(SCHEMES[name], mode=mode)
    pairs = awkward_pairs(random.Random(name + mode), DNA if scheme.is_dna else PROTEIN)
    return scheme, *zip(*pairs, strict=True), plain_alignments(pairs, scheme)


def plain_alignments(pairs, scheme):
    expected = []
    for query, target in pairs:
        if scheme.best_strand(query, target)[1] == "+":
            expected.append(("+", plain_alignment(query, target, scheme)))
        else:
            score, start, end, *rest = plain_alignment(reverse_complement(query), target, scheme)
            expected.append(("-", (score, len(query) - end, len(query) - start, *rest)))
    return expected


def found(hits):
    return [(hit.strand, alignment_of(hit)) for hit in hits]


@pytest.mark.emulated(name="affine", mode="local")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SCHEMES)
def test_every_shape_gives_the_plain_matrix_s_path(device, name, mode, monkeypatch):
    scheme, queries, targets, expected = case(name, mode)
    monkeypatch.setattr(LIMITS, "anchored_cells", 100_000)
    monkeypatch.setattr(LIMITS, "band_rows", 64)
    with device.aligner(**scheme.options) as aligner:
        for shape in ("warps", "threads", "tiles"):
            force_pair_shape(monkeypatch, shape)
            assert found(aligner.align_pairs(queries, targets)) == expected, shape
            scores = aligner.align_pairs(queries, targets, score_only=True).score
            assert scores.tolist() == [alignment[0] for _, alignment in expected], shape


@pytest.mark.parametrize("limit", ["walked_side", "region_side"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["affine", "free-extension"])
def test_bands_and_halved_regions_give_that_path(device, name, mode, limit, monkeypatch):
    scheme, queries, targets, expected = case(name, mode)
    force_pair_shape(monkeypatch, "tiles")
    monkeypatch.setattr(LIMITS, limit, 512)
    with device.aligner(**scheme.options) as aligner:
        assert found(aligner.align_pairs(queries, targets)) == expected


@pytest.mark.parametrize("mode", MODES)
def test_the_smallest_cap_and_short_launches_give_that_path(device, mode, monkeypatch):
    scheme, queries, targets, expected = case("affine", mode)
    shapes = kernels.pair_shapes
    brief = {"launch_steps": 4000, "slots": 3}
    with device.aligner(max_memory="1M", **scheme.options) as aligner:
        assert found(aligner.align_pairs(queries * 3, targets * 3)) == expected * 3
        monkeypatch.setattr(
            kernels,
            "pair_shapes",
            lambda *on: [dataclasses.replace(s, **brief) for s in shapes(*on)],
        )
        assert found(aligner.align_pairs(queries, targets)) == expected


@pytest.mark.parametrize("shape", ["warps", "tiles"])
@pytest.mark.parametrize("mode", MODES)
def test_a_bound_that_is_exactly_the_optimum_keeps_its_ties(device, mode, shape, monkeypatch):
    scheme, queries, targets, expected = case("affine", mode)
    force_pair_shape(monkeypatch, shape)
    with device.aligner(**scheme.options) as aligner:
        for query, target, best in zip(queries, targets, expected, strict=True):
            score = best[1][0]
            assert found(aligner.align_pairs([query], [target], min_score=score)) == [best]
            assert not aligner.align_pairs([query], [target], min_score=score + 1)


@pytest.mark.parametrize("chosen", range(16))
def test_every_choice_of_free_ends(device, chosen, monkeypatch):
    ends = ",".join(end for bit, end in enumerate(ENDS) if chosen >> bit & 1) or "none"
    scheme = dataclasses.replace(SCHEMES["affine"], mode="global", free_ends=ends)
    rng = random.Random(chosen)
    core, flank = random_letters(rng, 550), random_letters(rng, 700)
    copy = mutated(rng, core, rate=0.02)
    pairs = [(flank + copy, core), (copy + flank, core), (flank + copy, core + flank[::-1])]
    pairs += [
        (reverse_complement(copy), flank[:300] + core),
        ("ACA", "CACAC"),
        ("GG", "T"),
        ("A", ""),
    ]
    queries, targets = zip(*pairs, *((target, query) for query, target in pairs), strict=True)
    expected = plain_alignments(zip(queries, targets, strict=True), scheme)
    monkeypatch.setattr(LIMITS, "anchored_cells", 100_000)
    with device.aligner(**scheme.options) as aligner:
        table = [[scheme.best_strand(q, t)[0] for t in targets[3:7]] for q in queries[3:7]]
        assert aligner.scores(queries[3:7], targets[3:7]).tolist() == table
        hits = aligner.search(queries[3:7], targets[3:7], top=1)
        assert hits.score.tolist() == list(map(max, table))
        for shape in ("warps", "threads", "tiles"):
            force_pair_shape(monkeypatch, shape)
            assert found(aligner.align_pairs(queries, targets)) == expected, shape
