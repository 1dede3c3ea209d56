"""Pairs of thousands of letters, in tiles and many bands.

A plain matrix would be too large. Scores are Biopython's, and ties go as in the kernel for whole
pairs, which test_pruning.py compares with the plain matrix.
"""

import random
from functools import cache
from unittest.mock import Mock

import pytest
from reference import MODES, Scheme, check_hit, on_strand, reverse_complement, runs
from support import DNA, PROTEIN, force_pair_shape, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import large, walking

RELATED = 3  # so many of the pairs come first, and are alike from end to end


def awkward_pairs(rng):
    """Query, target, and the better strand."""
    base, unit = random_letters(rng, 5000), random_letters(rng, 171)
    short, tandem = base[:3000], mutated(rng, unit * 18, rate=0.01)

    def copy(letters):
        return mutated(rng, letters, rate=0.04)

    return [
        (copy(base), base, "+"),
        (reverse_complement(copy(short)), short, "-"),
        (short, short, "+"),
        (copy(base[:1900] + base[3500:]), base, "+"),  # a deletion along one line
        (base, copy(base[:1500] + base[3300:]), "+"),  # an insertion across several
        (reverse_complement(base), base[:2100] + base[3700:], "-"),
        (
            copy(base[:1300] + reverse_complement(base[1300:2100]) + base[2100:3500]),
            base[:3500],
            "+",
        ),
        (mutated(rng, unit * 15, rate=0.01), tandem, "+"),
        ("ACG" * 1000, "ACG" * 900, "+"),
        (copy(base[1500:3600]), base + random_letters(rng, 3000), "+"),
        (copy(base[1000:4000]), short, "+"),  # an overlap
    ]


@cache
def case(mode):
    scheme = Scheme(mode, match=2, mismatch=-3)
    queries, targets, strands = zip(*awkward_pairs(random.Random(mode)), strict=True)
    scores = list(map(scheme.score, map(on_strand, queries, strands), targets))
    return scheme, queries, targets, list(zip(scores, strands, strict=True))


def use_tiles(patch):
    force_pair_shape(patch, "tiles")
    patch.setattr(LIMITS, "band_rows", 64)
    patch.setattr(LIMITS, "anchored_cells", 1 << 20)


@pytest.mark.parametrize("mode", MODES)
def test_many_bands_give_the_path_of_the_whole_pair(device, mode, monkeypatch):
    scheme, queries, targets, expected = case(mode)
    bands, band_above = set(), walking.Lines.band_above

    def spy(lines, place):
        bands.add((band := band_above(lines, place)).region.rows.start)
        return band

    with device.aligner(**scheme.options) as aligner:
        force_pair_shape(monkeypatch, "warps")
        whole = list(aligner.align_pairs(queries, targets))
        use_tiles(monkeypatch)
        monkeypatch.setattr(walking.Lines, "band_above", spy)
        for query, target, hit in zip(queries, targets, whole, strict=True):  # alone, most bands
            check_hit(hit, query, target, scheme)
            (alone,) = aligner.align_pairs([(hit.query_id, query)], [(hit.target_id, target)])
            assert alone == hit
        assert len(bands) >= 5
        assert list(aligner.align_pairs(queries, targets)) == whole
        monkeypatch.setattr(LIMITS, "walked_side", 600)
        assert list(aligner.align_pairs(queries, targets)) == whole
    assert [(hit.score, hit.strand) for hit in whole] == expected


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_a_long_target_is_filled_in_windows(device, mode, monkeypatch):
    """Equal copies of each query lie all along the target, so some cross a window's border."""
    rng, scheme, counts = random.Random(mode), Scheme(mode, match=2, mismatch=-3), []
    unit, windows = random_letters(rng, 700), large._windows
    target = random_letters(rng, 2450) + unit * 9 + random_letters(rng, 3000)
    queries = [mutated(rng, target[at : at + 300], rate=0.05) for at in range(0, 11_400, 280)]

    def counting(*arguments):
        counts.append(len(found := windows(*arguments)))
        return found

    with device.aligner(**scheme.options) as aligner:
        force_pair_shape(monkeypatch, "warps")
        whole = list(aligner.align_pairs(queries, [target] * len(queries), min_score=200))
        use_tiles(monkeypatch)
        monkeypatch.setattr(
            LIMITS, "tiled_windows", {"cpu": 5 * len(queries), "gpu": 5 * len(queries)}
        )
        monkeypatch.setattr(large, "_windows", counting)
        assert list(aligner.align_pairs(queries, [target] * len(queries), min_score=200)) == whole
    assert len(whole) == len(queries) and sum(count >= 4 for count in counts) >= len(queries)


@pytest.mark.emulated
def test_a_gap_through_several_bands(device, monkeypatch):
    rng = random.Random(1)
    left, right = (random_letters(rng, 1000, "ACG") for _ in range(2))
    use_tiles(monkeypatch)
    with device.aligner(gap_extend=1) as aligner:
        hit = aligner.align(reverse_complement(left + "T" * 1100 + right), left + right)
    assert (hit.strand, hit.score, hit.cigar) == ("-", 4000 - 1105, "1000=1100I1000=")


def aligned_letters(hit, length):
    row = length - hit.query_end if hit.strand == "-" else hit.query_start
    column = hit.target_start
    for operation in "".join(operation * count for count, operation in runs(hit.cigar)):
        if operation in "=X":
            yield hit.strand, row, column
        row, column = row + (operation != "D"), column + (operation != "I")


def test_further_hits_in_many_bands(device, monkeypatch):
    scheme, queries, targets, _ = case("local")
    queries, targets = queries[6:8], targets[6:8]  # the inversion and the tandem repeat
    with device.aligner(**scheme.options) as aligner:
        force_pair_shape(monkeypatch, "warps")
        whole = list(aligner.align_pairs(queries, targets, hits_per_pair=3))
        use_tiles(monkeypatch)
        assert list(aligner.align_pairs(queries, targets, hits_per_pair=3)) == whole
    for query, target, hits in zip(queries, targets, (whole[:3], whole[3:]), strict=True):
        cells = [cell for hit in hits for cell in aligned_letters(hit, len(query))]
        assert len(hits) == 3 and len(set(cells)) == len(cells)
        for hit in hits:
            check_hit(hit, query, target, scheme)
    assert {hit.strand for hit in whole[:3]} == {"+", "-"}


def bounds_of(aligner, queries, targets, patch):
    """The score and the strand that the tiles start from, for each pair."""
    patch.setattr(large, "solve", spy := Mock(wraps=large.solve))
    for query, target in zip(queries, targets, strict=True):
        # The correction would trace the pair afterwards, starting from its exact score.
        aligner.align_pairs([query], [target], score_only=True, correction=False)
        _, jobs, _, reverse_first = spy.call_args.args
        yield int(jobs.least[0]), "+-"[int(reverse_first[0])]


@pytest.mark.parametrize("mode", MODES)
def test_the_anchors_bound_is_never_too_high_and_is_close_for_relatives(cpu, mode, monkeypatch):
    scheme, queries, targets, expected = case(mode)
    force_pair_shape(monkeypatch, "tiles")
    with cpu.aligner(**scheme.options) as aligner:
        bounds = list(bounds_of(aligner, queries, targets, monkeypatch))
    for (bound, _), (score, _) in zip(bounds, expected, strict=True):
        assert bound <= score
    for (bound, strand), (score, better) in zip(bounds[:RELATED], expected, strict=False):
        assert bound >= 0.97 * score and strand == better


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN], ids=["dna", "protein"])
@pytest.mark.parametrize("mode", MODES)
def test_the_anchors_bound_holds_with_few_words_or_none(cpu, mode, alphabet, monkeypatch):
    rng, scores = random.Random(mode), {"match": 2, "mismatch": -3}
    scheme = Scheme(mode, **scores if alphabet == DNA else {"matrix": "BLOSUM62"})
    base, other = (random_letters(rng, 1200, alphabet) for _ in range(2))
    queries = [other, base[600:] + base[:600], other + base[:30], mutated(rng, base, alphabet, 0.3)]
    use_tiles(monkeypatch)
    with cpu.aligner(**scheme.options) as aligner:
        bounds = list(bounds_of(aligner, queries, [base] * 4, monkeypatch))
    for query, (bound, _) in zip(queries, bounds, strict=True):
        assert -10_000 < bound <= scheme.best_strand(query, base)[0]
