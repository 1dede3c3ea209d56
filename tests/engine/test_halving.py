"""A file against itself sweeps half its pairs, and has the hits of the whole sweep."""

import random
from itertools import zip_longest

import pytest
from reference import Scheme, reverse_complement
from support import DNA, PROTEIN, mutated, random_letters

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import flow
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.plan import pacing


def families(alphabet, count=70):
    rng = random.Random(alphabet)
    founders = [random_letters(rng, rng.randrange(30, 90), alphabet) for _ in range(count)]
    members = [mutated(rng, each, alphabet, 0.2) for each in founders for _ in range(3)]
    if alphabet == DNA:
        members[::4] = map(reverse_complement, members[::4])
    return rng.sample([*members, *founders[:3] * 2, "", founders[0][0]], len(members) + 8)


@pytest.fixture
def swept(monkeypatch):
    """The number of pairs in each sweep."""
    sweep, pairs = sweeping._sweep, []

    def counting(task, block, *rest):
        pairs.append((block.queries.stop - block.queries.start) * len(block.pieces.targets))
        sweep(task, block, *rest)

    monkeypatch.setattr(sweeping, "_sweep", counting)
    monkeypatch.setattr(screening, "worthwhile", lambda *_: True)
    monkeypatch.setattr(LIMITS, "halving_steps", 8)
    monkeypatch.setattr(LIMITS, "least_for_seeking_copies", 10**9)
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 8)
    return pairs


def share_swept(aligner, sequences, swept, monkeypatch, **options):
    def hits(halving_cells):
        monkeypatch.setattr(LIMITS, "halving_cells", halving_cells)
        swept.clear()
        found = aligner.search(sequences, loaded, **options)
        pairs = sum(swept)  # before grading, which may sweep for rivals
        return list(found), found._results.mapping_quality.tolist(), pairs

    loaded = aligner.load(sequences)
    whole, *halved = hits(float("inf")), hits(0), hits(0)
    assert len(whole[0]) > 100 and whole[:2] == halved[0][:2] == halved[1][:2]
    return max(each[2] for each in halved) / whole[2]


@pytest.mark.parametrize(
    ("alphabet", "mode", "options"),
    [
        (PROTEIN, "local", {"top": 0, "max_evalue": 0.001}),
        (DNA, "local", {"top": 2, "min_score": 40, "skip_self": True}),
        (DNA, "local", {"top": 0, "min_score": 40, "min_identity": 0.7}),
        (DNA, "global", {"top": 0, "min_score": 0}),
    ],
    ids=["evalue", "top", "filtered", "global"],
)
def test_half_the_sweep_gives_the_same_hits(device, alphabet, mode, options, swept, monkeypatch):
    monkeypatch.setattr(flow, "most_queries", lambda *_: 90)
    with device.aligner(mode=mode) as aligner:
        assert share_swept(aligner, families(alphabet), swept, monkeypatch, **options) < 0.75


@pytest.mark.parametrize(("count", "most"), [(500, 0.75), (40, 2)])
def test_the_best_targets_without_a_threshold(cpu, count, most, swept, monkeypatch):
    """Among few targets, chance alone reaches the floors too often."""
    monkeypatch.setattr(LIMITS, "few_candidates", 8)
    with cpu.aligner() as aligner:
        assert share_swept(aligner, families(PROTEIN, count), swept, monkeypatch, top=4) < most


@pytest.mark.parametrize("cause", ["crowds", "room", "candidates", "windows", "range"])
def test_what_a_mirror_cannot_hold_is_swept(cpu, cause, swept, monkeypatch):
    sequences, options = families(DNA, 40), {"top": 0, "min_score": 40}
    if cause == "crowds":
        monkeypatch.setattr(LIMITS, "few_candidates", 4)
        sequences[::2] = ["AT" * 20] * len(sequences[::2])
    elif cause == "room":
        monkeypatch.setattr(LIMITS, "reflections", 40)
    elif cause == "candidates":
        monkeypatch.setattr(flow, "most_queries", lambda *_: 99)
        monkeypatch.setattr(LIMITS, "batch_candidates", 40)
    elif cause == "windows":
        monkeypatch.setattr(LIMITS, "least_sweep_stride", 64)
        monkeypatch.setattr(LIMITS, "sweep_stride_per_overlap", 1)
        monkeypatch.setattr(LIMITS, "long_query", 500)
        sequences[50] = sequences[90] = "".join(sequences[:20] * 2)
    else:
        options |= {"query_range": (30, 110), "target_range": (9, 120)}
    with cpu.aligner() as aligner:
        assert share_swept(aligner, sequences, swept, monkeypatch, **options) != 1


def test_runs_at_once_do_not_share_a_mirror(cpu, swept, monkeypatch):
    sequences, options = families(DNA, 40), {"top": 0, "min_score": 40}
    monkeypatch.setattr(flow, "most_queries", lambda *_: 20)
    with cpu.aligner() as aligner:
        loaded, ranges = aligner.load(sequences), [(start, None) for start in (0, 7, 13)]
        expected = [
            list(aligner.search(sequences, loaded, query_range=each, **options)) for each in ranges
        ]
        whole = sum(swept)
        monkeypatch.setattr(LIMITS, "halving_cells", 0)
        streams = [
            aligner.stream(sequences, loaded, query_range=each, **options) for each in ranges
        ]
        in_turns = list(zip_longest(*streams, fillvalue=()))
    assert [
        [hit for hits in own for hit in hits] for own in zip(*in_turns, strict=True)
    ] == expected
    assert sum(swept) < 1.75 * whole


@pytest.mark.parametrize("unlike", ["matrix", "complement", "mode", "letters"])
def test_anything_asymmetric_is_swept_whole(cpu, unlike, swept, monkeypatch, tmp_path):
    rows = {"matrix": "A 2 1 -3 -3\nC -3 2", "complement": "A 2 1 -3 -3\nC 1 2"}
    (tmp_path / "matrix").write_text(
        f"  A C G T\n{rows.get(unlike)} -3 -3\nG -3 -3 2 -3\nT -3 -3 -3 2\n"
    )
    options = {"matrix": tmp_path / "matrix"} if unlike in rows else {}
    queries = families(DNA, 20)
    targets = [each[::-1] for each in queries] if unlike == "letters" else queries
    monkeypatch.setattr(LIMITS, "halving_cells", 0)
    with cpu.aligner(mode="semiglobal" if unlike == "mode" else "local", **options) as aligner:
        aligner.search(queries, targets, top=0, min_score=60)
    assert sum(swept) == len(queries) ** 2


@pytest.mark.parametrize("mode", ["local", "overlap"])
def test_a_table_of_scores_is_mirrored(cpu, mode, swept, monkeypatch):
    sequences, scheme = families(DNA, 10), Scheme(mode, match=2, mismatch=-3)
    monkeypatch.setattr(pacing, "first_batch_cells", lambda _: 1e6)
    with cpu.aligner(**scheme.options) as aligner:
        table = aligner.scores(sequences, sequences)
    assert table.tolist() == [[scheme.best_strand(a, b)[0] for b in sequences] for a in sequences]
    assert sum(swept) < 0.6 * table.size
