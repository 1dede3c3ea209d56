"""Cells held as 16-bit floats give the scores of whole numbers, up to the end of their range."""

import random
from dataclasses import replace
from functools import partial

import pytest
from reference import Scheme, expected_scores
from support import PROTEIN, random_letters, related

from pyswgpu.backends.base import Packing
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.plan import bounds, classes, shapes


@pytest.fixture(params=["FLOATS", "OLD_FLOATS"])
def packing(request):
    return request.param


@pytest.fixture
def card(device, packing):
    """Any of NVIDIA's cards, as if it had no DPX."""
    if device.info.framework != "cuda" and not device.info.inline_ptx:
        pytest.skip("only NVIDIA's cards hold cells as floats")
    if packing == "FLOATS" and device.info.packing in (Packing.NONE, Packing.OLD_FLOATS):
        pytest.skip("this card has no maximum of floats")
    return replace(device, info=replace(device.info, packing=Packing[packing]))


@pytest.fixture
def widths(monkeypatch):
    """Notes the size of the cells of every sweep."""
    noted, sweep = set(), sweeping._sweep

    def noting(task, block, *arguments):
        noted.add(block.sweep.shape.bits)
        sweep(task, block, *arguments)

    monkeypatch.setattr(sweeping, "_sweep", noting)
    return noted


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal", "overlap"])
@pytest.mark.emulated(mode="local", packing="FLOATS")
@pytest.mark.emulated(mode="overlap", packing="OLD_FLOATS")
def test_exact_scores_in_every_shape(card, mode, widths, monkeypatch):
    rng, scheme = (
        random.Random(mode),
        Scheme(mode=mode, match=7, mismatch=-9, gap_open=6, gap_extend=3),
    )
    sequences = related(rng, [0, 1, 31, 33, 129, 280, 5, 32, 64, 150, 280])
    queries, targets = sequences[:6], [*sequences[5:], ""]
    monkeypatch.setattr(LIMITS, "fixed_gap_cells", 0 if mode == "global" else float("inf"))
    with card.aligner(**scheme.options) as aligner:
        for shape in shapes.sweep_shapes(card.info, 6, 16, mode == "local")[::3]:
            monkeypatch.setattr(classes, "sweep_shapes", lambda *_, shape=shape: [shape])
            assert aligner.scores(queries, targets).tolist() == expected_scores(
                queries, targets, scheme
            )
    assert widths == {16}


@pytest.mark.emulated(packing="FLOATS")
def test_odd_scores_beyond_the_range_take_wider_cells(card, widths):
    lengths = range(2046 // 23 - 2, 2046 // 23 + 4)
    with card.aligner(match=23, mismatch=-30, strand="forward") as aligner:
        found = aligner.scores(["A" * length for length in lengths], ["A" * 100])
    assert found.ravel().tolist() == [23 * length for length in lengths]
    assert widths == {16, 32}


@pytest.mark.parametrize("shared_rows", [1, 4])
@pytest.mark.emulated(shared_rows=4)
def test_a_bound_that_may_have_overflowed_says_so(card, shared_rows, widths, monkeypatch):
    """Far beyond the range a match adds nothing more, and must not reach the next target."""
    rng = random.Random(shared_rows)
    queries = [random_letters(rng, length, "AAAC") for length in (*range(15, 26), 900)]
    targets = [each for query in queries[::-1] for each in (query, "GGAGG")]
    options = {"match": 97, "mismatch": -97, "gap_open": 50, "gap_extend": 1}
    with card.aligner(strand="forward", **options) as aligner:
        exact = aligner.scores(queries, targets)
        widths.clear()
        bound = bounds.Bound(shared_rows)
        monkeypatch.setattr(sweeping, "scan", partial(sweeping.scan, bound=bound))
        found = aligner.scores(queries, targets)
    assert widths == {16} and (found >= exact).all()
    assert (found[exact > 2048] == 2**30).all() and found[:, 1::2].max() < 2 * 97
    assert found[0, 2:].max() < 2048


@pytest.mark.emulated(packing="OLD_FLOATS")
def test_homologues_of_long_proteins(card, device, widths, monkeypatch):
    rng = random.Random(1)
    queries = [random_letters(rng, length, PROTEIN) for length in (60, 520)]
    targets = [*queries, queries[1][:200], *related(rng, [50] * 9, PROTEIN)]
    with device.aligner() as aligner:
        expected = list(aligner.homologs(queries, targets))
    widths.clear()
    monkeypatch.setattr(screening, "worthwhile", lambda *_: True)
    with card.aligner() as aligner:
        assert list(aligner.homologs(queries, targets)) == expected
    assert widths == {16} and max(hit.score for hit in expected) > 2048
