"""Where seeds spare the plain search its sweep, the output is the sweep's, byte for byte."""

import random

import pytest
from mapping_reference import hard_genome, hard_reads

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.search import scan

CASES = {
    "sam": ({}, {"top": 1}),
    "one record": ({}, {"top": 10, "target_range": (0, 1)}),
    "significant": ({}, {"top": 1, "max_evalue": 1e-3}),
    "threshold": ({"preset": "bwa"}, {"top": 3, "min_score": 90}),
    "semiglobal": ({"mode": "semiglobal"}, {"top": 1}),
    "reverse": ({"strand": "reverse", "gap_open": 0, "gap_extend": 4}, {"top": 2}),
    "filtered": ({}, {"top": 1, "min_identity": 0.95, "min_coverage": 0.9}),
    "identity": ({}, {"top": 1, "min_identity": 0.97}),
    "coverage": ({}, {"top": 2, "min_target_coverage": 0.05, "hits_per_pair": 2}),
    "length": ({}, {"top": 1, "min_length": 60}),
    "halves": ({"match": 1, "mismatch": 1.5, "gap_open": 2.5, "gap_extend": 1}, {"top": 1}),
}


def use_seeds(monkeypatch, wanted):
    least = dict.fromkeys(("cpu", "gpu"), 0 if wanted else 2**60)
    monkeypatch.setattr(LIMITS, "seeded_targets", least)
    monkeypatch.setattr(LIMITS, "seeded_queries", least)


@pytest.mark.emulated(case="sam")
@pytest.mark.parametrize("case", CASES)
def test_seeds_change_no_byte(device, monkeypatch, tmp_path, case):
    (scoring, filters), rng, swept = CASES[case], random.Random(case), []
    genome = hard_genome(rng)
    reads = hard_reads(rng, genome, 25 if device.name == "cuda-emulated" else 150)
    sweep = scan.best_targets

    def spied(task, queries, *more, **named):
        swept[-1].update((queries + task.queries.first).tolist())
        return sweep(task, queries, *more, **named)

    monkeypatch.setattr(scan, "best_targets", spied)
    monkeypatch.setattr(LIMITS, "noted_cells", 0)
    with device.aligner(**scoring) as aligner:
        for wanted in (False, True):
            use_seeds(monkeypatch, wanted)
            swept.append(set())
            aligner.search(reads, genome, **filters).write(tmp_path / f"{wanted}.sam")
    assert (tmp_path / "True.sam").read_text() == (tmp_path / "False.sam").read_text()
    assert len(swept[1]) < len(swept[0]) == len(reads)


@pytest.mark.parametrize("records", [1, 5])
@pytest.mark.parametrize("filters", [{"min_identity": 0.95}, {"min_coverage": 0.5}])
def test_reads_that_pass_the_filters_are_never_swept(cpu, monkeypatch, records, filters):
    rng = random.Random(records)
    genome = ["".join(rng.choices("ACGT", k=4000)) for _ in range(records)]
    use_seeds(monkeypatch, True)
    for sweep in ("best_targets", "all_scores"):
        monkeypatch.setattr(scan, sweep, None)
    with cpu.aligner() as aligner:
        hits = aligner.search([each[700:850] for each in genome], genome, top=1, **filters)
    assert [(hit.target_id, hit.cigar) for hit in hits] == [
        (f"{n}", "150=") for n in range(records)
    ]


def test_the_closing_line_says_what_seeds_leave_open(cli, monkeypatch, tmp_path):
    rng = random.Random(1)
    one, other = ("".join(rng.choices("ACGT", k=400)) for _ in range(2))
    genome, reads = tmp_path / "genome.fa", tmp_path / "reads.fa"
    genome.write_text(f">a\n{one}{other}\n>b\n{one}\n")
    reads.write_text(f">twice\n{one[:150]}\n>once\n{other[:150]}\n")
    use_seeds(monkeypatch, True)
    assert "cut the list for 1 query, and perhaps 1 more;" in cli(reads, genome, "--top=1").err
