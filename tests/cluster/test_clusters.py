"""Clusters are those of a plain clustering of all pairs, whichever shortcuts are taken."""

import random
from collections import Counter
from unittest.mock import Mock

import cluster_reference as plain
import numpy as np
import pytest
from reference import Scheme, plain_alignment, runs
from support import DNA, PROTEIN, random_letters

from pyswgpu import OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import identity, subsequences, tracing
from pyswgpu.engine.search import words
from pyswgpu.model import components

ALPHABETS = pytest.mark.parametrize("alphabet", [PROTEIN, DNA], ids=["protein", "dna"])
SWEPT = pytest.mark.parametrize("swept", [False, True], ids=["listed", "swept"])
NAMES = {PROTEIN: "protein", DNA: "dna"}


def with_shortcuts(patch, block=40, swept=False):
    """Makes small inputs take every shortcut and cross every border. Returns what those spare. If
    `swept`, the sweeps take what common subsequences would settle."""
    spared = Counter()
    for name in ("sliced_cells", "sliced_target_letters"):
        patch.setattr(LIMITS, name, {"cpu": 0, "gpu": 0})
    limits = {"targets_per_pilot": 4, "word_rows": 1e9, "large_component": 4}
    for name, value in (("hopeful_links", 20), ("first_clustered", block)):
        limits[name] = {"cpu": value, "gpu": value}
    for name, value in {**limits, "clustered_sequences": block}.items():
        patch.setattr(LIMITS, name, value)
    by_words, counting = words.sharing_by_identity, identity.counting
    by_subsequences = subsequences.listed
    if swept:
        patch.setattr(LIMITS, "batch_candidates", 600)

    def counted_words(*arguments):
        found = by_words(*arguments)
        spared["words"] += len(found[1])
        return found

    def compared(task, selection, queries, *rest):
        found = by_subsequences(task, selection, queries[: 0 if swept else None], *rest)
        spared["subsequences"] += len(found[1])
        return found

    patch.setattr(words, "sharing_by_identity", counted_words)
    patch.setattr(subsequences, "listed", compared)
    patch.setattr(identity, "counting", lambda *own: spared.update(["counting"]) or counting(*own))
    return spared


def all_pairs(aligner, sequences, mode):
    """No filter on paths is given, so no shortcut of those is taken."""
    return aligner.search(
        sequences, sequences, top=0, **{"max_evalue": 0.001} if mode == "local" else {}
    )


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal", "overlap"])
@ALPHABETS
@SWEPT
def test_greedy_and_single_linkage(device, alphabet, mode, swept, monkeypatch):
    sequences = plain.families(alphabet)
    order = plain.taken(sequences)
    with device.aligner(mode=mode, alphabet=NAMES[alphabet]) as aligner:
        hits, spared = all_pairs(aligner, sequences, mode), with_shortcuts(monkeypatch, swept=swept)
        for share in (0.6, 0.85, 0.96):
            links = plain.passing(hits, [each or " " for each in sequences], share)
            found = aligner.cluster(sequences, min_identity=share)
            assert found.representative_index.tolist() == plain.greedy(sequences, links, order)
            assert found.identity.min() >= share
            assert min(found.member_coverage.min(), found.representative_coverage.min()) >= 0.8
            if mode == "local" or share == 0.85:
                joined = aligner.cluster(sequences, min_identity=share, linkage="single")
                assert joined.representative_index.tolist() == plain.single(sequences, links, order)
                assert share == 0.6 or len(joined.sizes) < len(found.sizes)
    assert spared["counting" if swept else "subsequences"] and (spared["words"] or mode == "global")


@pytest.mark.parametrize("seed", range(4))
def test_orders_coverages_and_given_representatives(device, seed, monkeypatch):
    rng, alphabet = random.Random(seed), (PROTEIN, DNA)[seed % 2]
    sequences, given = plain.families(alphabet, seed + 1, 4), (0, 25)[seed // 2]
    sizes = [rng.choice([1, 1, 2, 30]) for _ in sequences]
    named = [(f"same;size={size};", each) for size, each in zip(sizes, sequences, strict=True)]
    with device.aligner(alphabet=NAMES[alphabet], max_memory="64M") as aligner:
        hits = all_pairs(aligner, sequences, "local")
        with_shortcuts(monkeypatch, block=rng.choice([9, 30, 200]))
        for order, share, coverages in (
            ("input", 0.9, (0.95, 0.5)),
            ("size", 0.95, (0.4, 1)),
            ("length", 0.75, (0, 0)),
        ):
            links = plain.passing(hits, sequences, share, *coverages)
            taken = plain.taken(sequences, order, given, sizes)
            for linkage, expected in (("greedy", plain.greedy), ("single", plain.single)):
                found = aligner.cluster(
                    named[given:],
                    min_identity=share,
                    min_coverage=coverages[0],
                    min_target_coverage=coverages[1],
                    order=order,
                    linkage=linkage,
                    representatives_from=named[:given] or None,
                )
                chosen = (found.representative_index + given).tolist()
                assert chosen == expected(sequences, links, taken, given)[given:]
                assert found.sizes.sum() == sum(sizes[given:] if order == "size" else [len(found)])


def test_against_a_plain_matrix(cpu):
    rng, scheme = random.Random(3), Scheme("global", match=2, mismatch=-3)
    sequences = [random_letters(rng, 24)]
    for _ in range(13):
        parent = plain.substituted(rng, rng.choice(sequences), 2, DNA)
        sequences.append(parent[rng.randrange(2) :])
    links, identities = {}, {}
    for pair in np.ndindex(len(sequences), len(sequences)):
        score, *_, cigar = plain_alignment(*(sequences[at] for at in pair), scheme)
        columns = Counter()
        for length, operation in runs(cigar):
            columns[operation] += int(length)
        identities[pair] = columns["="] / columns.total()
        links |= {pair: score} if identities[pair] >= 0.85 else {}
    expected = plain.greedy(sequences, links, plain.taken(sequences))
    with cpu.aligner(**scheme.options, strand="forward") as aligner:
        found = aligner.cluster(sequences, min_identity=0.85)
    assert found.representative_index.tolist() == expected and 2 < len(found.sizes) < 12
    assert found.identity.tolist() == [identities[pair] for pair in enumerate(expected)]


@pytest.mark.parametrize("linkage", ["greedy", "single"])
def test_nearly_equal_sequences_are_not_all_aligned_with_each_other(cpu, linkage, monkeypatch):
    rng, traced, aligned = random.Random(5), Counter(), tracing.aligned
    ancestors = [random_letters(rng, length, PROTEIN) for length in (80, 70)]
    sequences = [plain.substituted(rng, each, 2, PROTEIN) for each in ancestors * 700]

    def counting(task, selection, pairs, min_scores):
        traced["pairs"] += len(pairs)
        return aligned(task, selection, pairs, min_scores)

    monkeypatch.setattr(tracing, "aligned", counting)
    monkeypatch.setattr(LIMITS, "hopeful_links", {"cpu": 500})
    with cpu.aligner() as aligner:
        assert aligner.cluster(sequences, min_identity=0.9, linkage=linkage).sizes.tolist() == [
            700,
            700,
        ]
    assert traced["pairs"] < 3 * len(sequences)


@pytest.mark.parametrize("block", [1, 10])
def test_a_best_score_that_composition_explains_gives_way_to_a_link(cpu, block, monkeypatch):
    ordinary = random_letters(random.Random(6), 30, PROTEIN)
    sequences = ["Q" * 90, ordinary, ordinary + "D" * 5 + "Q" * 80]
    with_shortcuts(monkeypatch, block)
    with cpu.aligner() as aligner:
        scores = aligner.scores(sequences[2:], sequences[:2])[0]
        found = aligner.cluster(sequences, min_identity=0.9, min_coverage=0.2, order="input")
    assert scores[0] > scores[1] and found.representative_index.tolist() == [0, 1, 1]


def test_equal_sequences_are_linked_however_they_are_spelled(cpu):
    with cpu.aligner() as aligner:
        found = aligner.cluster(["acgu", "", "ACGT", "NNNN", "", "nnnn"], min_identity=1)
        assert len(aligner.cluster([], min_identity=1)) == 0
    assert found.representative_index.tolist() == [0, 1, 0, 3, 1, 3]
    assert found.identity.tolist() == found.member_coverage.tolist() == [1] * 6


@ALPHABETS
@pytest.mark.parametrize("mode", ["local", "global", "overlap"])
@SWEPT
def test_the_plain_search_takes_the_same_shortcuts(device, alphabet, mode, swept, monkeypatch):
    sequences = [each for each in plain.families(alphabet) if each]
    with device.aligner(mode=mode) as aligner:
        hits = aligner.search(sequences, sequences, top=0)
        spared = with_shortcuts(monkeypatch, swept=swept)
        for share, top in ((0.7, 0), (0.7, 3), (0.85, 0), (0.96, 0), (0.96, 2)):
            links = plain.passing(hits, sequences, share, 0.7, 0.3)
            seen, expected = Counter(), []
            for query, target in links:
                seen[query] += 1
                expected += [(query, target)] * (not top or seen[query] <= top)
            filters = {"min_identity": share, "min_coverage": 0.7, "min_target_coverage": 0.3}
            found = aligner.search(sequences, sequences, top=top, **filters)
            assert list(zip(found.query_index, found.target_index, strict=True)) == expected
    assert spared["counting" if swept else "subsequences"] and (spared["words"] or mode == "global")


def test_a_top_among_many_that_pass_does_not_trace_them_all(cpu, monkeypatch):
    rng = random.Random(7)
    query = random_letters(rng, 100, PROTEIN)
    too_long = [query + random_letters(rng, 40, PROTEIN) for _ in range(6)]
    targets = too_long + [plain.substituted(rng, query, 10, PROTEIN) for _ in range(1000)]
    with_shortcuts(monkeypatch)
    monkeypatch.setattr(tracing, "aligned", spy := Mock(wraps=tracing.aligned))
    with cpu.aligner() as aligner:
        best = aligner.scores([query], targets[6:]).max()
        found = aligner.search([query], targets, top=1, min_identity=0.6, min_target_coverage=0.8)
    assert found.score.tolist() == [best]
    assert sum(len(call.args[2]) for call in spy.mock_calls) < 100


def test_evenly_spread_differences_at_the_threshold_are_found(device, monkeypatch):
    """They break the most words that the identity allows."""
    rng = random.Random(8)
    originals = [random_letters(rng, 100, PROTEIN) for _ in range(20)]
    others = [
        "".join("WC"[a == "W"] if at % 10 == 4 else a for at, a in enumerate(each))
        for each in originals
    ]
    spared = with_shortcuts(monkeypatch)
    with device.aligner(mode="global") as aligner:
        found = aligner.cluster(others, min_identity=0.9, representatives_from=originals)
    assert found.representative_index.tolist() == list(range(-20, 0)) and spared["words"] == 20


def test_components():
    rng = np.random.default_rng(0)
    for count in (0, 5, 40, 300):
        some, others = rng.integers(60, size=(2, count))
        root, needed = components.joined(np.arange(60), some, others)
        links = dict.fromkeys(zip(some, others, strict=True))
        assert root.tolist() == plain.single(list(range(60)), links, range(60))
        assert len(needed) == 60 - len(set(root))
        assert (components.joined(np.arange(60), some[needed], others[needed])[0] == root).all()


@pytest.mark.parametrize(
    ("scoring", "options", "cause"),
    [
        ({}, {"min_identity": 0}, "above 0"),
        ({}, {"min_identity": 97}, "a fraction from 0 to 1"),
        ({}, {"min_identity": 1, "order": "best"}, "order must be one of"),
        ({"mode": "global"}, {"min_identity": 1, "max_evalue": 1}, "needs E-values"),
        ({"long_gap_open": 24, "long_gap_extend": 1}, {"min_identity": 1}, "clustering"),
    ],
)
def test_bad_options(cpu, scoring, options, cause):
    with cpu.aligner(**scoring) as aligner, pytest.raises(OptionError, match=cause):
        aligner.cluster(["ACGT"], **options)


def test_a_few_long_sequences_are_told_apart_by_their_words(cpu, monkeypatch):
    rng = random.Random(9)
    ancestors = [random_letters(rng, 2000) for _ in range(3)]
    sequences = [plain.substituted(rng, each, 10, DNA) for each in ancestors * 4]
    spared = with_shortcuts(monkeypatch)
    monkeypatch.setattr(LIMITS, "targets_per_pilot", 128)
    with cpu.aligner() as aligner:
        found = aligner.cluster(sequences, min_identity=0.98)
    assert found.representative_index.tolist() == [0, 1, 2] * 4 and spared["words"] == 12
