"""Scores and statistics against BLAST, ssearch36, lalign36 and water."""

import dataclasses
import os
import random
import re

import numpy as np
import pytest
from Bio import Align
from support import DATA, PROTEIN, letters_by_id, table, tool, write_fasta

from pyswgpu import OptionError
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.statistics import published
from pyswgpu.pipeline import simulation

QUERIES, PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"
READS, LAMBDA = DATA / "reads.fq", DATA / "lambda.fa"
CLASSIC = {**os.environ, "OLD_FSC": "1"}


def plain_proteins(tmp_path, count=None):
    """Under short names, which every tool prints whole."""
    return [
        write_fasta(tmp_path / path.name, list(letters_by_id(path).values())[:count], prefix)
        for path, prefix in ((QUERIES, "q"), (PROTEINS, "t"))
    ]


def test_scores_equal_ssearch36s(cpu, tmp_path):
    files = plain_proteins(tmp_path)
    tool("ssearch36", "-q", "-E", "1e9", "-b", "1", "-d", "0", "-R", tmp_path / "scores", *files)
    lines = [line.split() for line in (tmp_path / "scores").read_text().splitlines()]
    rows = [
        (int(words[0][1:]), int(words[5])) for words in lines if re.fullmatch(r"t\d+", words[0])
    ]
    with cpu.aligner(preset="ssearch") as aligner:
        ours = aligner.scores(*files)
    assert len(rows) == ours.size
    assert [score for _, score in rows] == [
        ours[n // 500, target] for n, (target, _) in enumerate(rows)
    ]


@pytest.mark.parametrize("alphabet", ["protein", "dna"])
def test_scores_equal_waters(cpu, tmp_path, alphabet):
    queries, targets = plain_proteins(tmp_path, 60)
    if alphabet == "dna":
        queries = targets = write_fasta(
            tmp_path / "dna.fa", list(letters_by_id(READS, "fastq").values())[:60]
        )
    words = "-gapopen", "10", "-gapextend", "0.5", "-outfile", tmp_path / "water", "-auto"
    tool("water", "-asequence", queries, "-bsequence", targets, *words)  # only the first query
    theirs = [found.annotations["Score"] for found in Align.parse(tmp_path / "water", "emboss")]
    with cpu.aligner(preset="water", strand="forward") as aligner:
        assert aligner.scores(queries, targets)[0].tolist() == theirs


def test_further_hits_equal_lalign36s(cpu, tmp_path):
    repeats = next(
        letters for name, letters in letters_by_id(PROTEINS).items() if "LRB3B_RAT" in name
    )
    query, target = (
        write_fasta(tmp_path / "q.fa", [repeats[150:]]),
        write_fasta(tmp_path / "t.fa", [repeats]),
    )
    report, _ = tool(
        "lalign36", "-q", "-s", "BL50", "-f", "-10", "-g", "-2", "-E", "1000", query, target
    )
    theirs = [int(score) for score in re.findall(r"Waterman-Eggert score: (\d+)", report)]
    with cpu.aligner(preset="ssearch") as aligner:
        assert aligner.search(query, target, hits_per_pair=5).score.tolist() == theirs[:5]


def blast_rows(program, queries, targets, tmp_path, *options):
    kind = {"blastp": "prot", "blastn": "nucl"}[program]
    tool("makeblastdb", "-in", targets, "-dbtype", kind, "-out", tmp_path / "db")
    words = program, "-query", queries, "-db", tmp_path / "db", "-outfmt", "6 std score", *options
    return table(tool(*words, env=CLASSIC)[0])


@pytest.mark.parametrize("program", ["blastp", "blastn"])
def test_tables_agree_with_blasts(cli, tmp_path, program):
    files, options = plain_proteins(tmp_path), ["-comp_based_stats", "0", "-seg", "no"]
    if program == "blastn":
        reads = letters_by_id(READS, "fastq").values()
        files = (
            write_fasta(tmp_path / "q.fa", reads, "q"),
            write_fasta(tmp_path / "t.fa", letters_by_id(LAMBDA).values()),
        )
        options = ["-task", "blastn", "-dust", "no"]
    words = *files, "--preset", program, "--top=0", "--max-evalue=100", "--no-correction"
    scores = table(cli(*words, "--columns=score").out)[1:]
    rows = table(cli(*words, "--format=blast6").out)
    ours = {(*row[:2], score): row for row, (score,) in zip(rows, scores, strict=True)}
    compared = [
        (ours[key], row[:12])
        for row in blast_rows(program, *files, tmp_path, *options)
        if (key := (*row[:2], row[12])) in ours
    ]
    for mine, theirs in compared:
        assert mine[11] == theirs[11].strip()
        assert float(mine[10]) == pytest.approx(float(theirs[10]), rel=0.1, abs=0)
    assert len(compared) > 90
    assert sum(mine[:10] == theirs[:10] for mine, theirs in compared) > 0.6 * len(compared)


@pytest.mark.parametrize(
    "scheme",
    [
        "BLOSUM45 14 2",
        "BLOSUM50 13 2",
        "BLOSUM62 9 2",
        "BLOSUM90 10 1",
        "PAM30 9 1",
        *("PAM30 15 3", "PAM30 14 2", "PAM30 14 1", "PAM30 13 3"),
        *("PAM70 6 2", "PAM70 11 2", "PAM70 12 3"),
        "PAM250 14 2",
        "2/-3 5 2",
        "1/-2 5 2",
        "1/-3 1 1",
        "2/-4 2 4",
        "5/-4 10 6",
        "2/-3 8 8",
        "4/-5 12 8",
    ],
)
def test_published_parameters_are_those_that_blast_reports(tmp_path, scheme):
    scores, gap_open, gap_extend = scheme.split()
    if "/" in scores:
        match, mismatch = scores.split("/")
        options = {"match": int(match), "mismatch": int(mismatch)}
        words = "blastn", "-task", "blastn", "-reward", match, "-penalty", mismatch
    else:
        options, words = {"matrix": scores}, ("blastp", "-matrix", scores)
    fasta = write_fasta(tmp_path / "s.fa", ["ACGGTCATTGCAAGTC" if "/" in scores else PROTEIN])
    report, _ = tool(
        *words, "-gapopen", gap_open, "-gapextend", gap_extend, "-query", fasta, "-subject", fasta
    )
    theirs = re.search(r"Gapped\nLambda.*\n\s*(\S+)\s+(\S+)", report).groups()
    options |= {"gap_open": int(gap_open), "gap_extend": int(gap_extend)}
    ours = published.lookup(ScoringOptions(**options).for_sequences())
    assert (ours.lambda_, ours.k) == pytest.approx(tuple(map(float, theirs)), rel=0.004)


def test_odd_scores_count_as_blastn_counts_them_under_3_and_4(cli, tmp_path):
    letters = next(iter(letters_by_id(LAMBDA).values()))[:2000]
    queries = write_fasta(tmp_path / "q.fa", [letters[100:130], letters[100:131]], "q")
    targets = write_fasta(tmp_path / "t.fa", [letters])
    options = "-task blastn -dust no -reward 3 -penalty -4 -gapopen 6 -gapextend 3 -max_hsps 1"
    theirs = blast_rows("blastn", queries, targets, tmp_path, *options.split())
    options = "--match 3 --mismatch 4 --gap-open 6 --gap-extend 3 --columns score,evalue"
    ours = table(cli(queries, targets, *options.split()).out)[1:]
    assert [row[0] for row in ours] == [row[12] for row in theirs] == ["90", "93"]
    assert [float(row[1]) for row in ours] == pytest.approx(
        [float(row[10]) for row in theirs], rel=0.02, abs=0
    )


@pytest.mark.simulates
@pytest.mark.parametrize(
    "options",
    [
        {"matrix": "BLOSUM62"},
        {"match": 2},
        {"match": 1, "mismatch": -2, "gap_open": 0, "gap_extend": 2.5},
    ],
    ids=str,
)
def test_simulated_parameters_are_near_the_published_ones(cpu, options, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSWGPU_CACHE_DIR", str(tmp_path))
    scoring = ScoringOptions(**options).for_sequences()
    with cpu.workers() as workers:
        simulated, known = simulation.estimate(workers, scoring), published.lookup(scoring)
    assert simulated.lambda_ == pytest.approx(known.lambda_, rel=0.05)
    again = ScoringOptions(**options).for_sequences()
    assert again is not scoring and simulation.estimate(None, again) is simulated
    renamed = dataclasses.replace(scoring, name="another")
    assert simulation.estimate(None, renamed) == simulated  # from the disk, without a device


@pytest.mark.simulates
@pytest.mark.parametrize(
    "options", [{}, {"matrix": "BLOSUM80", "gap_open": 16, "gap_extend": 2}], ids=str
)
def test_the_median_query_has_about_one_chance_hit_below_e_1(cpu, options):
    rng = random.Random(1)
    queries = [letters[:300] for letters in list(letters_by_id(PROTEINS).values())[::12]]
    targets = [
        "".join(rng.sample(letters, len(letters))) for letters in letters_by_id(PROTEINS).values()
    ]
    with cpu.aligner(**options) as aligner:
        hits = aligner.search(queries, targets, top=0, max_evalue=1, score_only=True)
    assert 0.5 <= np.median(np.bincount(hits.query_index, minlength=len(queries))) <= 2


@pytest.mark.simulates
def test_no_statistics_in_the_linear_regime_or_other_modes(cpu, cli):
    with cpu.aligner(match=2, mismatch=-1, gap_open=0, gap_extend=1) as aligner:
        assert aligner.align("ACGT", "ACGT").evalue is None
        with pytest.raises(OptionError, match="linear regime"):
            aligner.search(["ACGT"], ["ACGT"], max_evalue=1)
    words = READS, READS, "--paired", "--query-range=:1", "--target-range=:1"
    assert table(cli(*words, "--mode=global").out)[1][9:11] == ["NA", "NA"]
    assert (
        table(cli(*words, "--mismatch=1", "--gap-open=0", "--gap-extend=1", "--format=sam").out)[
            -1
        ][1]
        == "0"
    )
