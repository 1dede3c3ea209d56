"""Score rows through the bound, the sweep and the traceback, against a plain matrix."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from Bio.Seq import Seq
from homology_reference import (
    BLASTN,
    BLASTP,
    ROBINSON,
    encoded,
    expected_hits,
    is_mostly_composition,
    plain_rows,
    rows_of_hits,
)
from reference import reverse_complement
from support import DNA, PROTEIN, force_pair_shape, mutated, random_letters, related

from pyswgpu import Profile
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import cutting, screening
from pyswgpu.model.statistics.background import AMINO_ACIDS
from pyswgpu.plan import classes, shapes, sweeps

LEAST = 45
EVERY = {"max_evalue": 1e300, "min_score": LEAST}


def proteins(rng):
    family = related(rng, [300, 90, 41, 160, 280, 33, 130], PROTEIN)
    biased = random_letters(rng, 70, "QQQNNKS") + family[1][:50] + "GPP" * 12 + "BZXU*"
    return [*family[:3], biased, "", "W"], [*family[3:], biased[::-1], "", family[0] * 2]


def genome(rng, genes, spacer):
    parts = [reverse_complement(gene) if at % 2 else gene for at, gene in enumerate(genes)]
    return "".join(random_letters(rng, rng.randrange(spacer)) + part for part in parts)


@cache
def case(name):
    rng = random.Random(name)
    if name == "protein":
        queries, targets = proteins(rng)
        targets += [random_letters(rng, rng.randrange(60), PROTEIN) for _ in range(25)]
        expected = expected_hits(queries, targets, BLASTP, LEAST, 1, goes_on=is_mostly_composition)
        return queries, targets, expected
    if name == "dna":
        queries = [random_letters(rng, 90) + "CA" * 20 + random_letters(rng, 50), "ACG", ""]
        queries.append(genome(rng, [queries[0][:80]] * 2, 300))
        copies = [mutated(rng, queries[0], rate=0.05) for _ in range(4)]
        targets = [genome(rng, copies, 800), copies[0][20:80], "CA" * 40, ""]
        return queries, targets, expected_hits(queries, targets, BLASTN, LEAST, 0)
    family = [random_letters(rng, length, PROTEIN) for length in (40, 25, 0)]
    genes = [encoded(rng, mutated(rng, family[at % 2], PROTEIN)) for at in range(5)]
    contigs = [
        genome(rng, genes, 2500),
        "AC",
        "",
        genes[0],
        "N" + genes[1][:30] + "RAYNNN" + genes[1][36:],
    ]
    sides = (contigs, family) if name == "query" else (family, contigs)
    return *sides, expected_hits(*sides, BLASTP, LEAST, 0, name)


@pytest.fixture
def small_steps(monkeypatch):
    """Parts of queries, windows of targets, and groups of readings."""
    monkeypatch.setattr(shapes, "PART_ROWS", 160)
    monkeypatch.setattr(LIMITS, "least_sweep_stride", 256)
    monkeypatch.setattr(LIMITS, "sweep_stride_per_overlap", 2)
    monkeypatch.setattr(classes, "hardly_any_long", lambda *_: False)
    monkeypatch.setattr(LIMITS, "fall_per_rise", 1)
    monkeypatch.setattr(LIMITS, "row_letters", 700)


def use_the_bound(patch):
    tallies = []

    def worthwhile(task, *_):
        tallies.append(task.setup.bounds)
        return True

    patch.setattr(screening, "worthwhile", worthwhile)
    return tallies


def aligners_for_each_shape(device, bound, patch):
    if bound:
        use_the_bound(patch)
    for at in range(len(shapes.sweep_shapes(device.info, 28, 16, True))):
        patch.setattr(
            classes, "sweep_shapes", lambda *a, at=at: (9 * shapes.sweep_shapes(*a))[at:][:1]
        )
        with device.aligner() as aligner:
            yield aligner


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("name", ["protein", "dna", "query", "target"])
@pytest.mark.emulated(name="protein")
@pytest.mark.emulated(name="query", bound=True)
@pytest.mark.usefixtures("small_steps")
def test_every_hit_is_that_of_a_plain_matrix(device, name, bound, monkeypatch):
    queries, targets, expected = case(name)
    tallies = use_the_bound(monkeypatch) if bound else []
    with device.aligner() as aligner:
        hits = aligner.homologs(queries, targets, **EVERY)
    assert len(expected) >= 6
    assert sorted(rows_of_hits(hits)) == sorted(expected)
    ranking = list(zip(hits.query_index, hits.evalue, strict=True))
    assert ranking == sorted(ranking)
    assert any(tally.screened > tally.in_vain for tally in tallies) == bound


@pytest.mark.parametrize("name", ["protein", "dna", "query", "target"])
def test_the_cap_changes_nothing(device, name):
    queries, targets, expected = case(name)
    found = []
    for cap in ("1M", 0.8):
        with device.aligner(max_memory=cap) as aligner:
            hits = aligner.homologs(queries, targets, **EVERY)
        found.append((rows_of_hits(hits), hits.evalue.tolist()))
    assert found[0] == found[1]
    assert set(found[0][0]) == expected


@pytest.mark.parametrize("shape", ["threads", "tiles"])
@pytest.mark.parametrize("name", ["protein", "dna"])
@pytest.mark.emulated(name="dna", shape="threads")
@pytest.mark.emulated(name="protein", shape="tiles")
def test_every_shape_of_the_pair_kernels(device, name, shape, monkeypatch):
    queries, targets, expected = case(name)
    force_pair_shape(monkeypatch, shape)
    with device.aligner() as aligner:
        assert set(rows_of_hits(aligner.homologs(queries, targets, **EVERY))) == expected


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.emulated(bound=True)
@pytest.mark.usefixtures("small_steps")
def test_every_shape_of_the_sweep(device, bound, monkeypatch):
    queries, targets, expected = case("protein")
    for aligner in aligners_for_each_shape(device, bound, monkeypatch):
        assert set(rows_of_hits(aligner.homologs(queries, targets, **EVERY))) == expected


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("looking_up", [False, True])
@pytest.mark.parametrize("name", ["protein", "dna", "query"])
@pytest.mark.usefixtures("small_steps")
def test_either_side_on_the_tapes_of_a_cpu(cpu, name, looking_up, bound, monkeypatch):
    (queries, targets, expected), plan_sweep, planned = case(name), sweeps.plan_sweep, []

    def spy(*arguments):
        planned.append(plan_sweep(*arguments))
        return planned[-1]

    monkeypatch.setattr(sweeps, "plan_sweep", spy)
    monkeypatch.setattr(sweeps, "LOOKUP_COST", 1e-9 if looking_up else 1e9)
    if bound:
        use_the_bound(monkeypatch)
    with cpu.aligner() as aligner:
        assert set(rows_of_hits(aligner.homologs(queries, targets, **EVERY))) == expected
    assert any(each.shape.looking_up for each in planned) == looking_up


def test_a_cpu_looks_up_only_the_queries_that_the_others_cannot_fill_tapes_for(cpu, monkeypatch):
    queries, targets, expected = case("protein")
    rng, plan_sweep, planned = random.Random(1), sweeps.plan_sweep, []
    queries = queries + [random_letters(rng, 64, "GP") for _ in range(40)]
    targets = targets + ["X" * 100] * 2000

    def spy(*arguments):
        planned.append((plan_sweep(*arguments), arguments[0].longest))
        return planned[-1][0]

    monkeypatch.setattr(sweeps, "plan_sweep", spy)
    with cpu.aligner() as aligner:
        hits = aligner.homologs(queries, targets, **EVERY)
    assert set(rows_of_hits(hits[hits.query_index < 6])) == expected
    longest = {sweep.shape.looking_up: rows for sweep, rows in planned[::-1]}
    assert longest[False] < longest[True] == max(map(len, queries))


@pytest.mark.parametrize("looking_up", [False, True])
@pytest.mark.usefixtures("small_steps")
def test_a_cpu_with_other_vectors(cpu, looking_up, monkeypatch):
    """Its compiler splits those that the processor lacks."""
    other = replace(cpu, info=replace(cpu.info, vector_bits=768 - cpu.info.vector_bits))
    queries, targets, expected = case("protein")
    monkeypatch.setattr(sweeps, "LOOKUP_COST", 1e-9 if looking_up else 1e9)
    use_the_bound(monkeypatch)
    with other.aligner() as aligner:
        assert set(rows_of_hits(aligner.homologs(queries, targets, **EVERY))) == expected


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.emulated(bound=True)
@pytest.mark.usefixtures("small_steps")
def test_a_hit_that_grows_slowly_across_windows_is_found(device, bound, monkeypatch):
    """Its islands gain a point each, so that no window sees enough of them."""
    rng = random.Random(8)
    query = random_letters(rng, 121, "CDEFHIKMNWY")
    rows = [
        {b: 9 + 8 * (at % 3 == 0) if a == b else -20 for b in AMINO_ACIDS}
        for at, a in enumerate(query)
    ]
    spread = "".join(query[at : at + 3] + "P" * 23 for at in range(0, 120, 3))
    targets = ["G" * before + spread + "G" * 700 for before in range(0, 1200, 173)]
    profile = Profile([list(row.values()) for row in rows], query)
    options = {"correction": False, "max_evalue": 1e300, "min_score": 72}
    expected = expected_hits([query], targets[:1], BLASTP, 72, 1, rows_of=lambda *_: rows)
    ((*_, score, _, _, start, end, _),) = expected
    assert end - start > 950

    monkeypatch.setattr(LIMITS, "fall_per_rise", 0.1)
    monkeypatch.setattr(sweeps, "LOOKUP_COST", 1e9)
    for aligner in aligners_for_each_shape(device, bound, monkeypatch):
        hits = aligner.homologs(profile, targets, **options)
        assert hits.score.tolist() == [score] * len(targets)
        assert sorted(hits.target_start) == list(range(start, start + 1200, 173))


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.usefixtures("small_steps")
def test_a_hit_that_grows_slowly_across_pieces_of_a_query_is_found(device, bound, monkeypatch):
    rng = random.Random(8)
    target = random_letters(rng, 120, "CDEFHIKMNWY")
    spread = "".join(target[at : at + 3] + "P" * 23 for at in range(0, 120, 3))
    queries = ["G" * before + spread + "G" * 400 for before in (0, 77, 610)]

    def rows_of(query, _=None):
        return [{b: 12 if a == b else -20 for b in AMINO_ACIDS} for a in query]

    expected = expected_hits(queries, [target], BLASTP, 110, 1, rows_of=rows_of)
    assert [hit[5] - hit[4] > 950 for hit in expected] == [True] * 3
    in_pieces, cuts = cutting.in_pieces, []
    monkeypatch.setattr(
        cutting, "in_pieces", lambda *given: cuts.append(in_pieces(*given)) or cuts[-1]
    )
    monkeypatch.setattr(LIMITS, "fall_per_rise", 0.1)
    monkeypatch.setattr(sweeps, "longest_rows", lambda *_: 400)
    if bound:
        use_the_bound(monkeypatch)
    profiles = [Profile([[*row.values()] for row in rows_of(each)], each) for each in queries]
    with device.aligner() as aligner:
        hits = aligner.homologs(
            profiles, [target], correction=False, max_evalue=1e300, min_score=110
        )
    assert set(rows_of_hits(hits)) == expected
    assert all(cuts)


def test_without_the_correction_scores_are_the_plain_ones(device):
    queries, targets, corrected = case("protein")
    expected = expected_hits(queries, targets, BLASTP, LEAST, 1, rows_of=plain_rows)
    with device.aligner() as aligner:
        hits = aligner.homologs(queries, targets, correction=False, **EVERY)
    assert set(rows_of_hits(hits)) == expected != corrected


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("largest", [9, 900])
def test_any_rows_of_scores(device, largest, bound, monkeypatch):
    """The larger ones leave 16 bits."""
    rng = random.Random(largest)
    query, *targets = related(rng, [150, 170, 30, 90, 200], PROTEIN)
    rows = [
        {b: rng.randint(1, largest) if a == b else -rng.randint(0, largest) for b in AMINO_ACIDS}
        for a in query
    ]
    expected = expected_hits([query], targets, BLASTP, LEAST, 1, rows_of=lambda *_: rows)
    if bound:
        use_the_bound(monkeypatch)
    profile = Profile([list(row.values()) for row in rows], query)
    with device.aligner() as aligner:
        hits = aligner.homologs(profile, targets, correction=False, hits_per_pair=1, **EVERY)
    assert set(rows_of_hits(hits)) == expected
    assert max(hits.score) > 37 * largest


@pytest.mark.parametrize("name", ["protein", "dna", "target"])
def test_thresholds_and_top_only_choose_among_the_hits(cpu, name, monkeypatch):
    queries, targets, _ = case(name)
    monkeypatch.setattr(LIMITS, "first_tried_candidates", 1)
    with cpu.aligner() as aligner:
        every = aligner.homologs(queries, targets, max_evalue=50)
        for evalue in np.quantile(every.evalue, [0, 0.2, 0.5, 0.9], method="lower"):
            found = aligner.homologs(queries, targets, max_evalue=evalue * 1.000001)
            assert list(found) == list(every[every.evalue <= evalue])
        for top, identity in ((1, 0), (2, 0), (2, 0.85)) if name != "dna" else ():
            found = aligner.homologs(
                queries, targets, max_evalue=50, top=top, min_identity=identity
            )
            passing, ranks = every[every.identity >= identity], {}
            assert list(found) == [
                hit
                for hit in passing
                if (own := ranks.setdefault(hit.query_id, {})).setdefault(hit.target_id, len(own))
                < top
            ]
        scores = aligner.homologs(queries, targets, max_evalue=50, score_only=True)
        assert scores.evalue.tolist() == every.evalue.tolist()
        best = aligner.homologs(queries, targets, max_evalue=50, hits_per_pair=1)
        assert set(best) == {*{(h.query_id, h.target_id): h for h in [*every][::-1]}.values()}


@pytest.mark.parametrize("name", ["protein", "dna", "query", "target"])
def test_evalues_depend_only_on_the_pair_and_the_letters_of_the_database(cpu, name):
    queries, targets, _ = case(name)
    named = {f"t{at}": each for at, each in enumerate(targets)}
    with cpu.aligner() as aligner:
        whole = aligner.homologs({"q": queries[0]}, named)
        among_others = aligner.homologs({"r": queries[1], "q": queries[0]}, named)
        size = sum(map(len, targets))
        parts = [
            hit
            for part in ([*named.items()][:1], [*named.items()][1:])
            for hit in aligner.homologs({"q": queries[0]}, part, db_size=size)
        ]
    assert len(whole) > 1
    assert list(whole) == [hit for hit in among_others if hit.query_id == "q"]
    assert set(parts) == set(whole)


def test_top_counts_for_each_interval_of_a_contig(cpu):
    rng = random.Random(3)
    large, small = (random_letters(rng, length, PROTEIN) for length in (200, 50))
    targets = {f"large{n}": large[: 200 - 10 * n] for n in range(4)}
    targets |= {"small0": small, "small1": small[:40], "small2": small[:30]}
    contig = genome(rng, [encoded(rng, each) for each in (large, small, large)], 300)
    with cpu.aligner() as aligner:
        hits = aligner.homologs([contig], targets, top=2)
    assert sorted(hits.target_id) == [*["large0"] * 2, *["large1"] * 2, "small0", "small1"]


@pytest.mark.parametrize("code", [2, 6, 27])
@pytest.mark.filterwarnings("ignore:This table contains")
def test_genetic_codes_and_ambiguous_codons(cpu, code):
    rng = random.Random(code)
    bases = random_letters(rng, 400, DNA * 8 + "RYMSN")
    protein = str(Seq(reverse_complement(bases)[1:]).translate(code))
    with cpu.aligner() as aligner:
        best = aligner.homologs(
            [protein], ["ACGT" * 999, bases], genetic_code=code, correction=False
        )[0]
        forward = cpu.aligner(strand="forward").homologs(
            [protein], ["ACGT" * 999, bases], genetic_code=code
        )
    assert (best.frame, best.identity, best.strand) == (-2, 1, "-")
    assert str(best.to_alignment().sequences[0].seq) == protein[best.query_start : best.query_end]
    assert best.query_end - best.query_start > 125
    assert not len(forward)


def test_evalues_are_honest_for_random_sequences_and_profiles(cpu):
    rng = random.Random(1)

    def drawn(count, low, high):
        return [
            "".join(rng.choices([*ROBINSON], [*ROBINSON.values()], k=rng.randint(low, high)))
            for _ in range(count)
        ]

    queries, targets = drawn(40, 80, 200), drawn(500, 50, 400)
    families = [
        Profile.from_alignment(
            [each, *("".join(rng.choice([a, rng.choice(PROTEIN)]) for a in each) for _ in range(6))]
        )
        for each in queries
    ]
    doubled = [Profile(2 * each.scores) for each in families]
    with cpu.aligner() as aligner:
        for each in (queries, families, doubled):
            assert 0.25 < len(aligner.homologs(each, targets, max_evalue=4)) / (4 * 40) < 1.6
