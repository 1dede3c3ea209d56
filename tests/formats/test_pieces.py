"""Hits on other parts of a query are supplementary, and each has a MAPQ of its own."""

import json
import random
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from reference import cover_the_same, plain_pieces, reverse_complement
from support import DATA, failing_after, random_letters, table, tool, write_fasta

from pyswgpu.base.limits import LIMITS
from pyswgpu.model import pieces
from pyswgpu.model.tables import HitTable, Paths


@pytest.mark.parametrize("at_once", [0, 2, 99])
def test_pieces_and_their_rivals_among_any_intervals(monkeypatch, at_once):
    rng = np.random.default_rng(at_once)
    query, start = np.sort(rng.integers(0, 12, 700)), rng.integers(0, 150, 700)
    end = start + rng.choice([1, 2, 3, 4, 6, 10, 90], 700, p=[0.16] * 6 + [0.04])
    score = rng.integers(0, 1000, 700)
    paths = replace(Paths.blank(700), query_start=start, query_end=end, target_end=end)
    ranked = HitTable(query, query, query, score, paths)
    hits = [
        SimpleNamespace(
            query_id=a, query_start=b, query_end=c, target_start=0, target_end=1, score=d
        )
        for a, b, c, d in np.column_stack([query, start, end, score]).tolist()
    ]
    monkeypatch.setattr(pieces, "_PICKED_AT_ONCE", at_once)
    marks = pieces.among(ranked)
    assert marks.tolist() == plain_pieces(hits)
    own, others = ([hits[at] for at in np.flatnonzero(rows)] for rows in (marks, ~marks))
    rivals = [max((it.score for it in others if cover_the_same(it, at)), default=-1) for at in own]
    assert pieces.best_alike(ranked, marks, ~marks, -1).tolist() == rivals


def lengths(cigar, operations):
    return sum(int(n) for n, kind in re.findall(r"(\d+)(\D)", cigar) if kind in operations)


def summary(name, position, strand, cigar, quality, edits):
    clips = re.match(r"(?:(\d+)[SH])?", cigar)[1], lengths(cigar, "SH")
    return (
        name,
        position,
        strand,
        clips,
        lengths(cigar, "M=XD"),
        lengths(cigar, "M=XI"),
        quality,
        edits,
    )


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("verb", [["--top=0", "--hits-per-pair=0", "--min-score=99"], ["homologs"]])
def test_a_read_in_many_pieces(cli, tmp_path, verb, count):
    rng = random.Random(count)
    parts = [random_letters(rng, 200 if n == 1 else rng.randrange(80, 120)) for n in range(count)]
    own = [
        it[:40] + it[41 + n % 2 :] if n % 3 else reverse_complement(it)
        for n, it in enumerate(parts)
    ]
    targets = [("N" * 99).join(own[::-2]), ("N" * 99).join(own[-2::-2]), own[2]]
    genome = write_fasta(tmp_path / "genome.fa", targets)
    read = ("N" * 30).join(parts)
    (reads := tmp_path / "reads.fq").write_text(
        f"@r\n{read}\n+\n{random_letters(rng, len(read))}\n@s\nA\n+\nI\n"
    )
    cli(*verb, reads, genome, "-o", sam := tmp_path / "out.sam")
    recomputed, said = tool("samtools", "calmd", sam, genome)
    *rows, unmapped = (row for row in table(recomputed) if row[0][0] != "@")
    assert not said and unmapped[1] == "4"
    kinds = [int(row[1]) & 0x900 for row in rows]
    assert (kinds[0], kinds.count(0x800), kinds.count(0x100)) == (0, count - 1, 1)
    assert all(("H" in row[5]) == (count == 40 and row is not rows[0]) for row in rows)
    assert sorted(row[4] for row in rows) == ["0", "0", *["60"] * (count - 1)]

    def tags(row):
        return {tag[:2]: tag[5:] for tag in row[11:]}

    def listed(row):
        return summary(*row[2:4], "+-"[int(row[1]) >> 4 & 1], row[5], row[4], tags(row)["NM"])

    assert "SA" not in tags(rows.pop(kinds.index(0x100)))
    ends = {"+": r"^(\d+)[SH]", "-": r"(\d+)[SH]$"}
    along = sorted(rows, key=lambda row: sum(map(int, re.findall(ends[listed(row)[2]], row[5]))))
    for at, row in enumerate(along):
        near = [other for other in along[max(at - 16, 0) : at + 17] if other is not rows[0]]
        wanted = [listed(other) for other in (rows[0], *near) if other is not row]
        assert [summary(*it.split(",")) for it in tags(row)["SA"].split(";")[:-1]] == wanted
    paf = table(cli(*verb, reads, genome, "--format=paf", "--max-evalue=1e-3").out)
    assert [row[14] for row in paf] == [f"tp:A:{'S' if it == 0x100 else 'P'}" for it in kinds]


@pytest.mark.parametrize("verb", [["--top=9", "--min-score=99"], ["homologs", "--top=1"]])
def test_a_weak_pieces_rival_counts_behind_many_better_hits(cli, tmp_path, monkeypatch, verb):
    rng = random.Random(1)
    long, short = random_letters(rng, 400), random_letters(rng, 150)
    worse = short[:70] + reverse_complement(short[70]) + short[71:]
    targets = [long[: 400 - 25 * n] for n in range(8)] + [worse, short]
    files = write_fasta(tmp_path / "q", [long + short]), write_fasta(tmp_path / "t", targets)
    monkeypatch.setattr(LIMITS, "first_tried_candidates", 1)
    rows = table(cli(*verb, *files, "--format=paf").out)
    assert [(row[5], row[11]) for row in rows if "tp:A:P" in row] == [("s0", "60"), ("s9", "8")]


@pytest.mark.parametrize(
    ("options", "afresh"),
    [("sam", False), ("sam --hits-per-pair=2", True), ("paf", True), ("paf --top=1", False)],
)
def test_a_run_from_before_there_were_pieces(cli, tmp_path, options, afresh):
    words = DATA / "patterns.fa", DATA / "patterns.fa", "--format", *options.split()
    words += "-o", tmp_path / "out", "--resume"
    with failing_after(1):
        cli(*words, status=1)
    record = tmp_path / "out.resume"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"release": "0.2.0"}))
    said = cli(*words).err
    assert ("supplementary" in said, "resuming" in said) == (afresh, not afresh)
