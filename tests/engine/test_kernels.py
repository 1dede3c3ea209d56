"""Seeded properties of the kernels, against Biopython and against a plain matrix."""

import dataclasses
import random

import numpy as np
import pytest
from reference import (
    MODES,
    Scheme,
    alignment_of,
    check_hit,
    expected_scores,
    plain_alignment,
    reverse_complement,
)
from support import DNA, PROTEIN, force_pair_shape, random_letters, related

from pyswgpu import Hits
from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs.reading import read_all
from pyswgpu.jobs.align.job import Align
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Ties
from pyswgpu.model.scoring.source import FixedScoring
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.plan import classes, shapes, sweeps

# Around each strip, pass and tile of every shape.
BORDERS = [0, 1, 2, *(n + d for n in (8, 16, 32, 64, 128, 256, 512, 1024) for d in (-1, 0, 1))]
SCHEMES = {
    "affine": Scheme(match=2, mismatch=-3),
    "linear": Scheme(match=1, mismatch=-1, gap_open=0, gap_extend=1),
    "free-extension": Scheme(match=3, mismatch=-2, gap_open=7, gap_extend=0),
    "32-bit": Scheme(match=3000, mismatch=-4001, gap_open=5000, gap_extend=999),
    "blosum62": Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1),
    "fractional": Scheme(matrix="PAM250", gap_open=9.5, gap_extend=0.5),
}


def scheme_for(name, mode):
    return dataclasses.replace(SCHEMES[name], mode=mode)


def letters_for(scheme):
    return DNA * 8 + "N" if scheme.is_dna else PROTEIN * 3 + "XBU*"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.emulated(name="affine", mode="local")
@pytest.mark.emulated(name="32-bit", mode="global")
def test_scores_and_cigars_around_every_border(device, name, mode):
    rng, scheme = random.Random(name + mode), scheme_for(name, mode)
    lengths = rng.sample(BORDERS, len(BORDERS)) + rng.sample(BORDERS, 7)
    sequences = related(rng, lengths, letters_for(scheme))
    queries, targets = sequences[: len(BORDERS)], sequences[len(BORDERS) :]
    expected = expected_scores(queries, targets, scheme)
    with device.aligner(**scheme.options) as aligner:
        assert aligner.scores(queries, targets).tolist() == expected
        assert aligner.scores(targets, queries).tolist() == expected_scores(
            targets, queries, scheme
        )
        hits = aligner.search(queries, targets, top=2)
    ranked = [
        (row, column, scores[column])
        for row, scores in enumerate(expected)
        for column in sorted(range(len(targets)), key=lambda at, scores=scores: -scores[at])[:2]
        if mode != "local" or scores[column] > 0
    ]
    assert list(zip(hits.query_index, hits.target_index, hits.score, strict=True)) == ranked
    for hit, (row, column, _) in zip(hits, ranked, strict=True):
        assert hit.strand == scheme.best_strand(queries[row], targets[column])[1]
        check_hit(hit, queries[row], targets[column], scheme)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.emulated(mode="semiglobal", transposed=True)
@pytest.mark.emulated(mode="local", transposed=False)
def test_every_tile_height_with_either_side_on_the_tapes(device, mode, transposed, monkeypatch):
    rng, scheme = random.Random(mode), scheme_for("affine", mode)
    sequences = related(rng, [*rng.sample(BORDERS, 12), 1100, 0, *rng.sample(BORDERS, 9), 1200])
    queries, targets = sequences[:14], sequences[14:]
    expected, plan_sweep, planned = expected_scores(queries, targets, scheme), sweeps.plan_sweep, []

    def spy(*arguments):
        planned.append(plan_sweep(*arguments))
        return planned[-1]

    monkeypatch.setattr(sweeps, "plan_sweep", spy)
    monkeypatch.setattr(LIMITS, "fixed_gap_cells", 0 if transposed else float("inf"))
    monkeypatch.setattr(
        sweeps, "lane_steps", lambda rows, *_: (len(rows) == len(targets)) != transposed
    )
    for shape in shapes.sweep_shapes(device.info, 6, device.bits_for(1300 * 5), mode == "local"):
        one_tile_a_launch = dataclasses.replace(shape, max_steps=1500)
        monkeypatch.setattr(classes, "sweep_shapes", lambda *_, shape=one_tile_a_launch: [shape])
        with device.aligner(**scheme.options) as aligner:
            assert aligner.scores(queries, targets).tolist() == expected
        assert (planned[-1].transposed, planned[-1].shape) == (transposed, one_tile_a_launch)


@pytest.mark.parametrize("vector_bits", [256, 512])
def test_a_cpu_with_little_local_memory_takes_lower_strips(cpu, vector_bits):
    room = {"shared_per_block": 64 * vector_bits, "vector_bits": vector_bits}
    small = dataclasses.replace(cpu, info=dataclasses.replace(cpu.info, **room))
    assert shapes.sweep_shapes(small.info, 25, 16, True)[0].profile_bytes <= 64 * vector_bits
    scheme, sequences = SCHEMES["blosum62"], related(random.Random(1), BORDERS[:15], PROTEIN)
    with small.aligner(**scheme.options) as aligner:
        scores = aligner.scores(sequences, sequences)
    assert scores.tolist() == expected_scores(sequences, sequences, scheme)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["affine", "linear", "free-extension"])
@pytest.mark.emulated(name="affine", mode="local")
@pytest.mark.emulated(name="affine", mode="overlap")
def test_tie_rule(device, name, mode, monkeypatch):
    rng, scheme = random.Random(name + mode), scheme_for(name, mode)
    lengths = [(rng.randrange(20), rng.randrange(30)) for _ in range(150)] + [(300, 45), (45, 300)]
    queries, targets = (
        [random_letters(rng, pair[side], "AAT") for pair in lengths] for side in (0, 1)
    )
    with device.aligner(**scheme.options) as aligner:
        hits = aligner.align_pairs(queries, targets)
        force_pair_shape(monkeypatch, "threads")
        assert list(aligner.align_pairs(queries, targets)) == list(hits)
    for hit, query, target in zip(hits, queries, targets, strict=True):
        forward = plain_alignment(query, target, scheme)
        score, start, end, *rest = plain_alignment(reverse_complement(query), target, scheme)
        if score > forward[0]:
            flipped = (len(query) - end, len(query) - start)
            assert (hit.strand, alignment_of(hit)) == ("-", (score, *flipped, *rest))
        else:
            assert (hit.strand, alignment_of(hit)) == ("+", forward)


@pytest.mark.parametrize("name", ["affine", "linear"])
def test_another_tie_rule(device, name, monkeypatch):
    rng, scheme = random.Random(name), scheme_for(name, "local")
    lengths = [(rng.randrange(40), rng.randrange(50)) for _ in range(150)] + [(300, 45), (45, 300)]
    queries, targets = (
        [random_letters(rng, pair[side], "AAT") for pair in lengths] for side in (0, 1)
    )
    expected = [
        plain_alignment(*pair, scheme, moves="IDM", last_end=True)
        for pair in zip(queries, targets, strict=True)
    ]
    scoring = ScoringOptions(**scheme.options).for_sequences()
    scoring = FixedScoring(dataclasses.replace(scoring, ties=Ties("IDM", True)))

    def found(rows):
        sides = (read_all(side[rows], "sequences") for side in (queries, targets))
        pipeline = Pipeline(workers, Align(scoring, paired=True))
        return list(map(alignment_of, Hits(pipeline.whole(*sides, paired=True))))

    with device.workers() as workers:
        assert found(slice(None)) == expected
        force_pair_shape(monkeypatch, "threads")
        assert found(slice(None)) == expected
        force_pair_shape(monkeypatch, "tiles")
        assert found(slice(-9, None)) == expected[-9:]


@pytest.mark.parametrize("strand", ["both", "reverse"])
@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_windows_of_a_long_target_hide_no_hit_and_keep_the_first_tie(device, mode, strand):
    rng, scheme = random.Random(mode), scheme_for("affine", mode)
    repeat = random_letters(rng, 60)
    genome = random_letters(rng, 3000) + repeat + random_letters(rng, 7000) + repeat + "ACGT" * 800
    starts = range(3990, 4400, 29)  # across the first window's end
    gapped = [genome[at : at + 40] + genome[at + 70 : at + 110] for at in starts]
    queries = [*gapped, *map(reverse_complement, [*gapped, repeat, genome[-50:]]), repeat]
    targets = [genome[:70], genome, ""]
    with device.aligner(strand=strand, **scheme.options) as aligner:
        expected = expected_scores(queries, targets, scheme, strand)
        assert aligner.scores(queries, targets).tolist() == expected
        found = aligner.search(queries, [genome], top=1)
        direct = aligner.align_pairs(queries, [genome] * len(queries))
    assert [(hit.strand, alignment_of(hit)) for hit in found] == [
        (hit.strand, alignment_of(hit)) for hit in direct
    ]
    assert found[2 * len(gapped)].target_start == 3000


@pytest.mark.parametrize("top", [0, 1, 3, 50])
def test_selection_ranks_ties_in_file_order(device, top):
    rng, scheme = random.Random(top), scheme_for("affine", "local")
    queries = [random_letters(rng, 12) for _ in range(3)]
    targets = [random_letters(rng, rng.randrange(9)) for _ in range(3500)]
    table = np.array(expected_scores(queries, targets, scheme))
    with device.aligner() as aligner:
        hits = aligner.search(queries, targets, top=top, min_score=7, score_only=True)
    for row, scores in enumerate(table):
        ranked = [at for at in np.argsort(-scores, kind="stable") if scores[at] >= 7]
        assert hits.target_index[hits.query_index == row].tolist() == ranked[: top or None]


@pytest.mark.parametrize("mode", ["local", "global"])
def test_scores_that_differ_by_more_than_31_bits(device, mode):
    scheme = Scheme(mode, 1, 0, 357_913_941, -2 * 10**9)
    with device.aligner(strand="forward", **scheme.options) as aligner:
        assert alignment_of(aligner.align("ACT", "ACGT")) == plain_alignment("ACT", "ACGT", scheme)


def test_an_asymmetric_matrix_has_a_row_for_each_query_letter(device, tmp_path):
    (tmp_path / "matrix").write_text("  A C G T\nA 1 7 0 0\nC -7 1 0 0\nG 0 0 1 0\nT 0 0 0 1\n")
    with device.aligner(matrix=tmp_path / "matrix", mode="global", strand="forward") as aligner:
        assert aligner.scores(["AAA"], ["CCC"] * 99).tolist() == [[21] * 99]
        assert aligner.scores(["AAA"] * 99, ["CCC"]).tolist() == [[21]] * 99
        assert (aligner.align("A", "C").score, aligner.align("C", "A").score) == (7, -7)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("ends", ["query-start,target-end", "query-end,target-start,target-end"])
def test_the_sweep_with_one_free_end(device, ends, transposed, monkeypatch):
    rng = random.Random(ends)
    scheme = dataclasses.replace(scheme_for("affine", "global"), free_ends=ends)
    sequences = related(rng, [*rng.sample(BORDERS, 12), 0, 1, *rng.sample(BORDERS, 9), 0])
    queries, targets = sequences[:14], sequences[14:]
    monkeypatch.setattr(
        sweeps, "lane_steps", lambda rows, *_: (len(rows) == len(targets)) != transposed
    )
    with device.aligner(**scheme.options) as aligner:
        assert aligner.scores(queries, targets).tolist() == expected_scores(
            queries, targets, scheme
        )
