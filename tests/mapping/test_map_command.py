"""`pyswgpu map` writes what samtools would, and refuses what it cannot map."""

import gzip
import random
import re
from pathlib import Path

import pysam
import pytest
from mapping_reference import bases, hard_genome, mutated, reverse_complement
from support import DATA, failing_after, table, tool, write_fasta

from pyswgpu import OptionError
from pyswgpu.base.limits import LIMITS

LAMBDA, FIRSTS, SECONDS = DATA / "lambda.fa", DATA / "mates_1.fq", DATA / "mates_2.fq"
MATES = "map", FIRSTS, LAMBDA, "--mates", SECONDS


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(text):
    """Each record's eleven fields, and its tags."""
    rows = [row for row in table(text) if not row[0].startswith("@")]
    return [(row[:11], dict(tag.split(":", 1) for tag in row[11:])) for row in rows]


def fastq(name, reads):
    Path(name).write_text("".join(f"@{t}\n{it}\n+\n{'I' * len(it)}\n" for t, it in reads))
    return name


def test_samtools_would_change_no_field(cli, monkeypatch):
    rng, sides = random.Random(1), ([], [])
    genome = {name: letters for name, letters in hard_genome(rng).items() if letters}
    whole = re.sub("[^ACGT]", "C", "".join(genome.values()))
    for number in range(150):
        start = rng.randrange(len(whole) - 330)
        pair = whole[start:][:100], reverse_complement(whole[start + 230 :][:100])
        for side, read in zip(rng.sample(sides, 2), pair, strict=True):
            read = rng.choice([bases(rng, 100), *[mutated(rng, read, 5, "NR")] * 6])
            qualities = "".join(rng.choices("#+0:I", k=len(read)))
            side.append(f"@p{number}\n{read}\n+\n{qualities}\n")
    for name, side in zip("ab", sides, strict=True):
        Path(name).write_text("".join(side))
    monkeypatch.setattr(LIMITS, "spelled_bytes", 2000)
    cli("map", "a", write_fasta(Path("genome.fa"), genome.values()), "--mates=b", "-o", "out.sam")
    ours = records(Path("out.sam").read_text())
    assert records(tool("samtools", "calmd", "out.sam", "genome.fa")[0]) == ours
    mended = records(tool("samtools", "fixmate", "-mpO", "sam", "out.sam", "-")[0])
    for side in (ours, mended):  # fixmate moves supplementary records
        side.sort(key=lambda record: record[0][:6])
    for (fields, tags), (their_fields, their_tags) in zip(ours, mended, strict=True):
        if not int(fields[1]) & 2:  # samtools measures from the 5' ends, whichever way they face
            fields[8] = their_fields[8]
        assert (fields, tags) == (their_fields, {k: v for k, v in their_tags.items() if v != "Z:*"})
    flags = {int(fields[1]) for fields, _ in ours}
    assert flags >= {99, 147, 83, 163, 77, 141, 73, 133, 97, 2048 + 99}
    assert any("^" in tags.get("MD", "") for _, tags in ours)
    assert any(set("RYK") & set(tags.get("MD", "")) for _, tags in ours)


def test_every_way_to_give_mates_gives_the_same(cli):
    expected, lines = (
        records(cli(*MATES).out),
        [it.read_text().splitlines(True) for it in MATES[1::3]],
    )
    Path("both.fq").write_text(
        "".join(it for at in range(0, 240, 4) for side in lines for it in side[at : at + 4])
    )
    assert records(cli("map", "both.fq", LAMBDA, "--interleaved").out) == expected
    unsaid = cli("map", "both.fq", LAMBDA)
    assert records(unsaid.out) == expected and "interleaved mates" in unsaid.err
    tool("samtools", "import", "-1", FIRSTS, "-2", SECONDS, "-r", "ID:lane\tSM:x", "-o", "u.bam")
    from_bam = cli("map", "u.bam", LAMBDA).out
    assert records(from_bam) == [(row, {**tags, "RG": "Z:lane"}) for row, tags in expected]
    assert "\n@RG\tID:lane\tSM:x\n" in from_bam


def test_aligned_reads_lose_their_old_alignments_tags(cli):
    cli(*MATES, "--copy-comments", "--read-group=old", "-o", "old.bam")
    again = cli("map", "old.bam", LAMBDA, "--read-group=new").out
    expected = cli(*MATES, "--copy-comments", "--read-group=new").out
    assert [row for row in table(again) if row[0] != "@PG"] == [
        row for row in table(expected) if row[0] != "@PG"
    ]


def test_sorted_bam_is_indexed_and_ready_for_markdup(cli):
    cli(*MATES, "--sort", "-o", "out.bam")
    with pysam.AlignmentFile("out.bam") as file:
        starts = [read.reference_start for read in file.fetch(file.references[0])]
    assert starts == sorted(starts) and len(starts) == 118
    marked = tool("samtools", "markdup", "-O", "sam", "out.bam", "-")[0]
    assert sorted(row for row, _ in records(marked)) == sorted(
        row for row, _ in records(cli(*MATES).out)
    )


@pytest.mark.parametrize("name", ["out.sam", "out.sam.gz", "out.bam"])
def test_a_resumed_run_gives_the_same_bytes(cli, name):
    for done in (10, 64):
        with failing_after(done):
            cli(*MATES, "-o", name, "--resume", status=1)
    assert "resuming after 64 " in cli(*MATES, "-o", name, "--resume").err
    cli(*MATES, "-o", f"whole/{name}")
    assert Path(name).read_bytes() == Path("whole", name).read_bytes()


def test_names_and_comments_stay_text(cli):
    read = LAMBDA.read_text().split()[-2]
    comments = {
        "": {},
        "BC:Z:AC GT\tML:B:C,1,2\tNM:i:7": {"BC": "Z:AC GT", "ML": "B:C,1,2"},
        "1:N:0:ACGT": {"CO": "Z:1:N:0:ACGT"},
        "x\tAS:i:999 é": {"CO": "Z:x%09AS:i:999 %C3%A9"},
        "xy:i:word": {"CO": "Z:xy:i:word"},
    }
    fastq("reads.fq", [(f"@a{at} {text}".strip(), read) for at, text in enumerate(comments)])
    assert (
        "forbids that name" in cli("map", "reads.fq", LAMBDA, "--copy-comments", "-o", "o.bam").err
    )
    found = records(tool("samtools", "view", "o.bam")[0])
    assert [row[0] for row, _ in found] == [f"%40a{at}" for at in range(5)]
    assert [tags for _, tags in found] == [found[0][1] | own for own in comments.values()]
    assert all(tags == found[0][1] for _, tags in records(cli("map", "reads.fq", LAMBDA).out))


@pytest.mark.parametrize(
    ("given", "line"),
    [
        ("my sample", "@RG\tID:my sample\tSM:my sample"),
        (r"@RG\tID:a\tSM:b c", "@RG\tID:a\tSM:b c"),
        ("@RG\tID:a\tSM:b", "@RG\tID:a\tSM:b"),
        ("@RG ID:a SM:b c", "@RG\tID:a\tSM:b c"),
        (r"ID:a\tPL:ILLUMINA", "@RG\tID:a\tPL:ILLUMINA"),
    ],
)
def test_read_groups(cli, given, line):
    text = cli(*MATES, "--read-group", given).out
    *_, group, program = (row for row in text.splitlines() if row.startswith("@"))
    assert group == line and program.count("\t") == 4
    assert {tags["RG"] for _, tags in records(text)} == {"Z:" + line.split("\t")[1][3:]}


def test_odd_reads(cli):
    letters = "".join(LAMBDA.read_text().split("\n")[1:])
    reads = ["", "A", "N" * 80, letters[:19], letters[:20], letters[:60].lower().replace("t", "u")]
    path = write_fasta(Path("reads.fa"), [*reads, letters[-1024:]])
    rows = [row for row, _ in records(cli("map", path, LAMBDA).out)]
    assert [row[5] for row in rows] == ["*", "*", "*", "*", "20M", "60M", "1024M"]
    assert rows[0][9:] == ["*", "*"] and rows[5][9:] == [letters[:60], "*"]
    Path("none.fq.gz").write_bytes(gzip.compress(b""))
    assert [row[0] for row in table(cli("map", "none.fq.gz", LAMBDA).out)] == ["@HD", "@SQ", "@PG"]


def test_the_closing_line_gives_the_shares(cli):
    assert (
        "120 reads: 98.33% mapped, 98.33% in proper pairs; 97.50% proven optimal, 0% moved to "
        "their mates, 2.50% weak (below the floor of 50%), 0% unproven"
    ) in cli(*MATES).err


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ((FIRSTS, LAMBDA, "--mates", DATA / "reads.fq"), 1, "record 1 (read"),
        ((FIRSTS, LAMBDA, "--mates=short.fq"), 1, "record 2 (pair2/1): has no mate"),
        ((FIRSTS, LAMBDA, "--interleaved"), 1, "its mate should follow"),
        (("mixed.fq", LAMBDA), 1, "record 5 (c/1): has no mate beside it"),
        (("short.fq", LAMBDA, "--mates=long.fq"), 1, "long.fq, record 1 (pair1/2): has 1,028"),
        ((DATA / "queries.fa", LAMBDA), 1, "queries.fa: holds protein"),
        ((FIRSTS, DATA / "proteins.fa"), 1, "proteins.fa: holds protein"),
        ((FIRSTS, LAMBDA, "--insert-size=300,20"), 2, "holds single reads"),
        ((FIRSTS, LAMBDA, "--gap-extend=0"), 2, "gap-extend must be from 1 to 100"),
        ((FIRSTS, LAMBDA, "--match=1.5"), 2, "whole numbers"),
        ((FIRSTS, LAMBDA, "--read-group=SM:x"), 2, "with an ID"),
        ((FIRSTS, LAMBDA, "--sort"), 2, "ends in .bam"),
        ((FIRSTS, LAMBDA, "-o", "x.cram"), 2, "map writes .sam, .bam, .paf or .vcf"),
        ((FIRSTS, LAMBDA, "--mates", FIRSTS), 2, "both READS and --mates"),
        (("-", LAMBDA, "--mates=-"), 2, "only one"),
        (("short.fq", LAMBDA, "--mates=long.fq", "-o", "long.fq"), 2, "map writes"),
    ],
)
def test_refusals(cli, words, status, said):
    fastq("short.fq", [("pair1/1" if "--mates=long.fq" in words else "pair1/2", "ACGT" * 9)])
    fastq("long.fq", [("pair1/2", "ACGT" * 257)])
    fastq(
        "mixed.fq", [(name, "ACGT") for name in ("a/1", "a/2", "b/1", "b/2", "c/1", "d/1", "d/2")]
    )
    assert said in cli("map", *words, status=status).err.splitlines()[-1]


def test_python_gives_what_the_command_does(cli, cpu, monkeypatch):
    expected = [line for line in cli(*MATES).out.splitlines() if not line.startswith("@")]
    monkeypatch.setattr(LIMITS, "mapped_reads", 50)
    with cpu.aligner(mode="global") as aligner:
        batches = list(aligner.stream_map(FIRSTS, LAMBDA, mates=SECONDS))
        found = aligner.map(FIRSTS, LAMBDA, mates=SECONDS)
        with pytest.raises(TypeError, match="clipping"):
            aligner.map(FIRSTS, LAMBDA, clipping=3)
    assert [len(batch) for batch in batches] == [50, 50, 20]
    assert [read.sam for batch in batches for read in batch] == expected
    found[found.mapq > 0].write("sure.bam", sort=True)
    with pysam.AlignmentFile("sure.bam") as file:
        theirs = [(it.reference_start, it.reference_end, it.get_tag("NM")) for it in file.fetch()]
    sure = found[found.mapq > 0]
    assert sorted(zip(sure.start, sure.end, sure.edits, strict=True)) == sorted(theirs)
    with cpu.aligner(matrix="NUC.4.4") as aligner, pytest.raises(OptionError, match="no matrix"):
        aligner.map(FIRSTS, LAMBDA)
