"""E-values that allow for composition, in the plain search and in `homologs`."""

import math
import random
from functools import cache

import numpy as np
import pytest
from homology_reference import BLASTP, ROBINSON, corrected_rows, discount, plain_rows
from reference import reverse_complement
from support import CASES, PROTEIN, force_pair_shape, letters_by_id, mutated, random_letters

from pyswgpu import Profile
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.statistics import published
from pyswgpu.model.statistics.finite_size import Chance

MISLEADING = CASES / "misleading"


def usual(rng, length):
    return "".join(rng.choices([*ROBINSON], [*ROBINSON.values()], k=length))


def coil(rng, heptads):
    places = "LIVAL", "EKAQRS", "EKQADS", "LLLAIM", "EEQKR", "EKRSADN", "KEQRL"
    return "".join(rng.choice(each) for _ in range(heptads) for each in places)


def collagen(rng, repeats):
    return "".join("G" + random_letters(rng, 2, "PPPAKE") for _ in range(repeats))


@cache
def proteins():
    """Each kind twice over, unrelated; then relatives of the queries, one for each."""
    rng = random.Random(4)
    queries, unrelated = (
        [coil(rng, 25), collagen(rng, 40), random_letters(rng, 130, "QQQNNSP"), usual(rng, 150)]
        for _ in range(2)
    )
    return queries, unrelated + [mutated(rng, each, PROTEIN, 0.08) for each in queries]


def as_reference(hit):
    return hit.score, hit.query_start, hit.query_end, hit.target_start, hit.target_end, hit.cigar


def test_homologues_lose_the_points_that_the_stated_nulls_explain(device):
    queries, targets = proteins()
    with device.aligner() as aligner:
        hits = aligner.homologs(queries, targets, max_evalue=1e300, min_score=35)
    chance = Chance(
        published.lookup(ScoringOptions().scoring("protein")), sum(map(len, targets)), True
    )
    rows, lost = [corrected_rows(each, BLASTP) for each in queries], []
    for hit, q, t in zip(hits, hits.query_index, hits.target_index, strict=True):
        lost.append(discount(queries[q], rows[q], targets[t], as_reference(hit)))
        lengths = (np.array([len(each)]) for each in (queries[q], targets[t]))
        expected = chance.log_evalues(np.array([hit.score - lost[-1]]), *lengths)[0]
        assert math.log(hit.evalue) == pytest.approx(expected, abs=0.6)
    assert min(lost) == 0 and max(lost) > 50
    significant = hits[hits.evalue < 1e-4]
    assert set(significant.target_index - significant.query_index) == {4}
    assert set(significant.query_index) == {0, 1, 2, 3}


@pytest.mark.emulated
def test_the_plain_search_keeps_its_alignments_and_only_raises_evalues(device):
    queries, targets = proteins()
    with device.aligner() as aligner:
        hits, classic = (aligner.search(queries, targets, correction=on) for on in (True, False))
    assert [*map(as_reference, hits)] == [*map(as_reference, classic)]
    related = hits.target_index - hits.query_index == 4
    assert (classic.evalue[~related] < 1e-10).sum() >= 3
    assert hits.evalue[related].max() < 1e-10 < 1e-4 < hits.evalue[~related].min()
    for hit, old, q, t in zip(hits, classic, hits.query_index, hits.target_index, strict=True):
        lost = discount(queries[q], plain_rows(queries[q], BLASTP), targets[t], as_reference(hit))
        raised = math.log(hit.evalue / old.evalue) / 0.267
        if 2 * lost > hit.score and old.evalue < 1:  # the corrected scores may save some of it
            assert 0 <= raised <= lost + 2
        else:
            assert raised == pytest.approx(lost * (old.evalue < 1), abs=2)


@cache
def bases():
    rng = random.Random(2)
    repeats = ["A" * 90, "CA" * 50, "CAG" * 30, "ACGT" * 25, "TTAGGG" * 16]
    unique = [random_letters(rng, 120), random_letters(rng, 120, "AAAATTTTCG")]
    unique.append(random_letters(rng, 60) + "A" * 90)
    queries = [*repeats, random_letters(rng, 300, "AT"), *unique]
    targets = [random_letters(rng, 50) + mutated(rng, each, rate=0.02) for each in repeats]
    targets += [random_letters(rng, 3000, "AT"), *unique[:2], reverse_complement(unique[2])]
    return queries, targets


def test_repeats_and_skew_make_no_significant_dna_hit(cpu):
    queries, targets = bases()
    with cpu.aligner() as aligner:
        hits, classic = (
            aligner.align_pairs(queries, targets, correction=on) for on in (True, False)
        )
        rna = aligner.align_pairs([each.replace("T", "U") for each in queries], targets)
        homologues = aligner.homologs(queries, targets, max_evalue=1e-5, hits_per_pair=1)
    assert classic.evalue.max() < 1e-10
    assert hits.evalue[6:].max() < 1e-20 < 1e-5 < hits.evalue[:6].min()
    assert hits.evalue[6] == classic.evalue[6]
    assert rna.evalue.tolist() == hits.evalue.tolist()
    assert {*zip(homologues.query_index, homologues.target_index, strict=True)} == {
        (at, at) for at in (6, 7, 8)
    }


@pytest.mark.parametrize("shape", ["threads", "warps"])
@pytest.mark.emulated(shape="threads")
def test_the_kernel_calls_ordinary_only_what_the_host_would_not_discount(
    device, shape, monkeypatch
):
    rng, queries = random.Random(3), []
    for _ in range(150):
        unit = random_letters(rng, rng.randint(2, 12))
        plain = random_letters(rng, rng.randint(20, 50), "ACGT" + "AT" * rng.randrange(2))
        queries.append(plain + (unit * 30)[: rng.randrange(40)] + "NA" * (rng.random() < 0.1) + "C")
    targets = [reverse_complement(each) if at % 2 else each for at, each in enumerate(queries)]
    force_pair_shape(monkeypatch, shape)
    with device.aligner() as aligner:
        paths = aligner.align_pairs(queries, targets)._results.hits.paths
    expected = []
    for query, start, end in zip(queries, paths.query_start, paths.query_end, strict=True):
        own = query[start:end]
        echoes = {k: sum(map(str.__eq__, own, own[k:])) for k in range(6, 11)}
        is_even = sum(own.count(base) ** 2 for base in "ACGT") <= 0.28 * len(own) ** 2
        is_repeat = any(count >= 0.45 * (len(own) - k) + 3.999 for k, count in echoes.items())
        expected.append(is_even and not is_repeat and "N" not in own)
    assert paths.ordinary.tolist() == expected and 30 < sum(expected) < 120


def test_a_dna_evalue_is_the_same_where_the_host_reads_every_interval(cpu, monkeypatch):
    rng = random.Random(4)
    queries = [random_letters(rng, 25, "ACGTAT") + "CAG" * rng.randrange(12) for _ in range(60)]
    with cpu.aligner() as aligner:
        hits, classic = (
            aligner.align_pairs(queries, queries, correction=on) for on in (True, False)
        )
        force_pair_shape(monkeypatch, "tiles")
        assert aligner.align_pairs(queries, queries).evalue.tolist() == hits.evalue.tolist()
    assert 5 < (hits.evalue > classic.evalue).sum() < 55


@pytest.mark.parametrize("case", [proteins, bases])
def test_every_way_to_a_pair_gives_it_the_same_evalue(cpu, case, monkeypatch):
    queries, targets = case()
    with cpu.aligner() as aligner:
        every = aligner.search(queries, targets, top=0)
        monkeypatch.setattr(LIMITS, "batch_paths", 3)
        assert aligner.search(queries, targets, top=0, score_only=True).evalue.tolist() == [
            *every.evalue
        ]
        pairs = aligner.align_pairs(queries, targets[: len(queries)])
        scores = aligner.align_pairs(queries, targets[: len(queries)], score_only=True)
        alone = [aligner.align(*pair).evalue for pair in zip(queries, targets, strict=False)]
    assert pairs.evalue.tolist() == scores.evalue.tolist() == alone


@pytest.mark.parametrize("case", [proteins, bases])
@pytest.mark.parametrize(
    "options", [{}, {"score_only": True}, {"min_length": 10}, {"hits_per_pair": 2}], ids=str
)
def test_the_threshold_comes_before_top(cpu, case, options):
    """Biased strangers score above each query's true partner, which must take their place."""
    queries, targets = case()
    rng = random.Random(1)
    own = [usual(rng, 30) if case is proteins else random_letters(rng, 30) for _ in queries]
    queries, targets = [a + b for a, b in zip(own, queries, strict=True)], [*targets[:4] * 3, *own]
    with cpu.aligner() as aligner:
        every = aligner.search(queries, targets, top=0, **options)
        for top in (1, 2):
            found = aligner.search(queries, targets, top=top, max_evalue=1e-6, **options)
            ranks, expected = {}, []
            for hit in every[every.evalue <= 1e-6]:
                seen = ranks.setdefault(hit.query_id, {})
                expected += [hit] * (seen.setdefault(hit.target_id, len(seen)) < top)
            assert list(found) == expected
            assert set(found.query_index) == set(range(len(queries)))
    assert every[every.query_index == 1][0].evalue > 1e-6


def test_short_exact_matches_keep_their_evalues(cpu):
    rng = random.Random(5)
    peptides = [usual(rng, length) for length in range(6, 46) for _ in range(3)]
    with cpu.aligner() as aligner:
        hits, classic = (
            aligner.align_pairs(peptides, peptides, correction=on) for on in (True, False)
        )
    raised = hits.evalue / classic.evalue
    assert np.median(raised) == 1 and (raised < 10).mean() > 0.9


def test_a_conserved_heptad_repeat_finds_its_relative(cpu):
    """Like the tail of RNA polymerase II, which reads much the same with its heptads reversed."""
    rng = random.Random(1)
    query, target = ("".join("YSPTSP" + rng.choice("SSSSNK") for _ in range(24)) for _ in range(2))
    with cpu.aligner() as aligner:
        assert aligner.homologs([query], [target])[0].evalue < 1e-10
        assert aligner.search([query], [target])[0].evalue < 1e-10


def test_a_further_hit_gains_nothing_from_a_better_one_in_its_intervals(cpu):
    rng = random.Random(1)
    protein = "".join(random_letters(rng, 60, "QQQQNNSP") + usual(rng, 6) for _ in range(5))
    with cpu.aligner() as aligner:
        hits, classic = (
            aligner.search([protein], [protein], hits_per_pair=5, correction=on)
            for on in (True, False)
        )
    assert hits.evalue[0] < 1e-30 and classic.evalue.max() < 1e-30 < 1e-4 < hits.evalue[1:].min()


def test_a_shared_repeat_hides_no_domain_beside_it(cpu):
    rng = random.Random(6)
    domain = usual(rng, 45)
    query, target = domain + collagen(rng, 200), collagen(rng, 200) + domain
    with cpu.aligner() as aligner:
        (best,) = aligner.search([query], [target])
        for options in ({}, {"hits_per_pair": 1}):
            hit = aligner.homologs([query], [target], **options)[0]
            assert (hit.query_start, hit.target_end, hit.identity) == (0, len(target), 1)
    assert best.query_start >= len(domain)


def test_repetitive_families_find_their_relatives(cpu):
    sides = MISLEADING / "family-q.faa", MISLEADING / "family-t.faa"
    with cpu.aligner() as aligner:
        for hits in (
            aligner.homologs(*sides, db_size=2e8),
            aligner.search(*sides, max_evalue=1e-10),
        ):
            assert hits.query_index.tolist() == hits.target_index.tolist() == [0, 1]
            assert hits.evalue.max() < 1e-8


def test_a_reversed_myosin_is_no_relative(cpu):
    sides = MISLEADING / "coil-reversed.faa", MISLEADING / "coil.faa"
    with cpu.aligner() as aligner:
        assert aligner.search(*sides, correction=False)[0].evalue < 1e-40
        assert aligner.search(*sides)[0].evalue > 1
        assert not aligner.homologs(*sides)


def test_a_models_coiled_coil_neither_ruins_a_hit_nor_makes_one(cpu):
    targets = letters_by_id(MISLEADING / "member.faa") | letters_by_id(
        MISLEADING / "coil-reversed.faa"
    )
    with cpu.aligner() as aligner:
        hits = aligner.homologs(MISLEADING / "SMC_N.hmm.gz", targets, db_size=9e6)
    assert set(hits.target_index) == {0} and hits.evalue[0] < 1e-15


@pytest.mark.parametrize("correction", [False, True])
def test_evalues_are_honest_for_profiles_with_a_positive_mean(cpu, correction):
    rng = random.Random(1)
    queries = [usual(rng, 100) for _ in range(8)]
    targets = [mutated(rng, each, PROTEIN, 0.3) for each in queries]
    targets += [usual(rng, rng.choice([60, 200, 900])) for _ in range(150)]
    plain = [
        np.array([[row[b] for b in ROBINSON] for row in plain_rows(each, BLASTP)])
        for each in queries
    ]
    raised = [each + 2 for each in plain[:4]] + [
        each + 3 * (np.arange(100) > 50)[:, None] for each in plain[4:]
    ]
    with cpu.aligner() as aligner:
        profiles = [Profile(each, id=str(at)) for at, each in enumerate(raised)]
        hits = aligner.homologs(profiles, targets, max_evalue=4, correction=correction)
    false = hits[hits.query_index != hits.target_index]
    assert 0.1 < len(false) / (4 * 8) < 1.6 and false.evalue.min() > 0.005
    assert set(hits[hits.evalue < 1e-10].query_index) == set(range(8))
