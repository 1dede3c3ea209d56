"""Each format, read back by other people's programs."""

import gzip
import io
import os
import pty
import random
import shutil
import subprocess
import termios

import numpy as np
import pytest
from Bio import Align, SearchIO, SeqIO
from hypothesis import given
from hypothesis import strategies as st
from reference import on_strand, runs
from support import (
    DATA,
    command,
    letters_by_id,
    mutated,
    outside,
    random_letters,
    table,
    tool,
    write_fasta,
)

from pyswgpu.base.arrays import Ragged
from pyswgpu.formats import joining, text

READS, LAMBDA = DATA / "reads.fq", DATA / "lambda.fa"
PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"


def assert_samtools_agrees(sam, reference):
    """It sorts the file and finds nothing to correct in NM and MD."""
    assert tool("samtools", "sort", "-o", sam.with_suffix(".bam"), sam)[1] == ""
    recomputed, complaints = tool("samtools", "calmd", sam.with_suffix(".bam"), reference)
    assert complaints == ""
    ours, theirs = (
        [line for line in lines.splitlines() if line[0] != "@"]
        for lines in (sam.read_text(), recomputed)
    )
    assert sorted(ours) == sorted(theirs) and ours


def test_samtools_takes_real_reads(cli, tmp_path):
    reference = shutil.copy(LAMBDA, tmp_path)
    reads = outside("data/lambda_reads.fq.gz")
    _, err = cli(reads, reference, "--query-range=:300", "-o", tmp_path / "reads.sam")
    assert "--top 1 and --max-evalue 0.001" in err
    assert_samtools_agrees(tmp_path / "reads.sam", reference)
    records = [row for row in table((tmp_path / "reads.sam").read_text()) if row[0][0] != "@"]
    assert [row[0] for row in records] == [f"r{n + 1}" for n in range(300)]
    assert 0 < sum(row[1] == "4" for row in records) < 20


@pytest.mark.parametrize(
    "options",
    [
        "--top=3 --hits-per-pair=2",
        "--matrix=NUC.4.4",
        "--mode=global",
        "--mode=semiglobal --gap-extend=0.5",
        "--paired",
    ],
)
def test_samtools_takes_awkward_alignments(cli, tmp_path, options):
    rng = random.Random(1)
    targets = [random_letters(rng, 120, "ACGT" * 5 + "N") for _ in range(20)]
    queries = [on_strand(mutated(rng, target, rate=0.2), rng.choice("+-")) for target in targets]
    files = (
        write_fasta(tmp_path / "q.fa", [*queries[2:], "", "N"], "q"),
        write_fasta(tmp_path / "t.fa", targets[2:] + targets[:2]),
    )
    cli(
        *files,
        "-q" if "mode" in options or "matrix" in options else "--max-evalue=1e9",
        *options.split(),
        "-o",
        tmp_path / "hits.sam",
    )
    assert_samtools_agrees(tmp_path / "hits.sam", files[1])
    records = [row for row in table((tmp_path / "hits.sam").read_text()) if row[0][0] != "@"]
    assert [row[0] for row in records if not int(row[1]) & 0x900] == [f"q{n}" for n in range(20)]


def test_biopython_reads_sam_back(cli, cpu):
    with cpu.aligner() as aligner:
        hits = aligner.search(READS, LAMBDA, top=1, query_range=(0, 50))
    sam = cli(READS, LAMBDA, "--format=sam", "--query-range=:50").out
    parsed, reads = Align.parse(io.StringIO(sam), "sam"), list(SeqIO.parse(READS, "fastq"))[:50]
    for theirs, hit, read in zip(parsed, hits, reads, strict=True):
        ours = hit.to_alignment()
        assert (theirs.query.id, theirs.query.seq, theirs.score) == (read.id, read.seq, hit.score)
        assert (theirs[0], theirs[1]) == (ours[0], ours[1])
        assert np.array_equal(theirs.indices, ours.indices)
        as_written = theirs.query.letter_annotations["phred_quality"]  # Biopython leaves them so
        assert as_written[:: int(hit.strand + "1")] == read.letter_annotations["phred_quality"]


@pytest.mark.parametrize("files", [PROTEINS, (READS, LAMBDA)])
def test_biopython_reads_blast6_back(cli, cpu, files):
    with cpu.aligner() as aligner:
        hits = aligner.search(*files, query_range=(0, 50))
    written = cli(*files, "--format=blast6", "--query-range=:50").out
    parsed = SearchIO.parse(io.StringIO(written), "blast-tab")
    for hsp, hit in zip((hsp for result in parsed for hsp in result.hsps), hits, strict=True):
        counts = hit.to_alignment().counts()
        assert (hsp.query_id, hsp.hit_id) == (hit.query_id, hit.target_id)
        assert (*hsp.query_range, *hsp.hit_range) == (
            hit.query_start,
            hit.query_end,
            hit.target_start,
            hit.target_end,
        )
        assert (hsp.aln_span, hsp.mismatch_num) == (counts.aligned + counts.gaps, counts.mismatches)
        assert hsp.gapopen_num == sum(operation in "ID" for _, operation in runs(hit.cigar))
        assert hsp.ident_pct == pytest.approx(100 * hit.identity, abs=0.001)
        assert hsp.evalue == pytest.approx(hit.evalue, rel=0.5, abs=1e-180)


def test_paf_and_every_column(cli, tmp_path):
    (tmp_path / "q").write_text(">q a\tread\nCCGCATGCAATCGGTCATTACCGTGTCAAGGTAC\n")
    (tmp_path / "t").write_text(">t\nAAGTACCTTGACACGGTGGAATGACCGATTCCATGCAAAAA\n")
    files = tmp_path / "q", tmp_path / "t"
    cigar = "15=2D11=1X5="
    assert table(cli(*files, "--format=paf").out) == [
        f"q 34 2 34 - t 41 2 36 31 34 60 NM:i:3 AS:i:50 tp:A:P cg:Z:{cigar}".split()
    ]
    expected = {
        **{"query_length": "34", "target_length": "41", "length": "34", "matches": "31"},
        **{"mismatches": "1", "gaps": "2", "gap_opens": "1", "identity": "0.9118", "cigar": cigar},
        **{"query_coverage": "0.9412", "target_coverage": "0.8293"},
        **{"query_description": "a read", "target_description": ""},
        "query_aligned": "GTACCTTGACACGGT--AATGACCGATTGCATGC",
        "target_aligned": "GTACCTTGACACGGTGGAATGACCGATTCCATGC",
    }
    assert table(cli(*files, "--columns", ",".join(expected)).out) == [
        list(expected),
        list(expected.values()),
    ]


def test_names_that_sam_forbids(cli, tmp_path):
    letters = next(iter(letters_by_id(LAMBDA).values()))[:60]
    queries, targets, sam = tmp_path / "q.fa", tmp_path / "t.fa", tmp_path / "out.sam"
    queries.write_text(f">a@bé\n{letters}\n>{'x' * 300}\n{letters.replace('T', 'U')}\n")
    targets.write_text(f">*chr(1),x\n{letters}\n>empty\n")
    err = cli(queries, targets, "-o", sam).err
    assert err.count("SAM forbids") == 2
    _, listed, _, first, second = table(sam.read_text())
    assert listed == ["@SQ", "SN:%2Achr%281%29%2Cx", "LN:60"]
    assert (first[0], first[2], second[0], second[9]) == (
        "a%40b%C3%A9",
        listed[1][3:],
        "x" * 254,
        letters,
    )

    targets.write_text(f">a\n{letters}\n>b\nACGT\n>a\nACGT\n")
    err = cli(queries, targets, "-o", sam, status=1).err
    assert "record 3 (a): SAM needs unique target names, and record 1" in err and "using" not in err
    assert "for nucleotides" in cli(*PROTEINS, "--format=sam", status=2).err


def test_the_extension_picks_the_format_and_gz_compresses(cli, tmp_path):
    for name, wanted in [("a.PAF.gz", "paf"), ("a.m8", "blast6"), ("paf", "tsv"), ("a.gz", "tsv")]:
        top = "--top=110" if wanted == "paf" else "--top=1"  # once, more than one BGZF block
        cli(*PROTEINS, top, "-o", tmp_path / name)
        written = (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "rt")
        with written:
            assert written.read() == cli(*PROTEINS, top, "--format", wanted).out


def test_plots(cli, tmp_path):
    words = *PROTEINS, "--top=2", "--query-range=:3", "--plot", tmp_path / "search.svg"
    rows = table(cli(*words).out)[1:]
    picture = (tmp_path / "search.svg").read_text()
    assert len(rows) == 6 and all(row[0] in picture and row[1] in picture for row in rows)
    pair = write_fasta(tmp_path / "pair.fa", ["ACGGTCATTGCAAGTC" * 3], r"$\odd$")
    cli(pair, pair, "--hits-per-pair=5", "--plot", tmp_path / "pair.svg")
    assert "5 alignments" in (tmp_path / "pair.svg").read_text()
    cli(*PROTEINS, "--min-score=99999", "--query-range=:2", "--plot", tmp_path / "none.png")
    assert (tmp_path / "none.png").read_bytes().startswith(b"\x89PNG")


def test_the_progress_bar_shows_on_a_terminal(cpu):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    words = command(*PROTEINS, *cpu.flags)
    subprocess.run(
        words,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        check=True,
        env={**os.environ, "TQDM_MININTERVAL": "0"},
    )
    shown = os.read(ours, 65536).decode()
    assert "100%|" in shown and "GCUPS" in shown and " left" in shown


def joined(field, count):
    return b"".join(joining.lines([field, b"\n"], count)).decode().split("\n")[:-1]


@given(
    st.lists(st.integers(-(2**62), 2**62), min_size=1),
    st.lists(st.floats(1e-290, 1e30), min_size=1),
)
def test_numbers_print_as_python_prints_them(integers, floats):
    assert joined(text.integers(np.array(integers)), len(integers)) == list(map(str, integers))
    printed = joined(text.scientific(np.array(floats), 2), len(floats))
    assert list(map(float, printed)) == pytest.approx(floats, rel=0.0051, abs=0)
    assert printed == [f"{float(number):.2e}" for number in printed]


@given(st.lists(st.text("abc", max_size=30), min_size=1), st.randoms())
def test_words_of_any_length_keep_their_lines(words, rng):
    items = Ragged.packed(
        np.frombuffer("".join(words).encode(), np.uint8), np.array(list(map(len, words)))
    )
    order = rng.choices(range(len(words)), k=9)
    assert joined(items[np.array(order)], 9) == [words[at] for at in order]


def test_cigars_are_spelled_alike_however_many_and_long_their_runs_are():
    rng = random.Random(1)
    lengths = [1, 9, 10, 999] * 50 + [1000, 123456]
    rows = [[(rng.choice(lengths), at % 4) for at in range(rng.randrange(40))] for _ in range(400)]
    for some in (rows[:3], rows):
        runs = np.array([4 * length + kind for row in some for length, kind in row])
        texts = joining.cigars(Ragged.packed(runs, np.array([*map(len, some)])))
        expected = ["".join(f"{n}{'=XDI'[kind]}" for n, kind in row) or "*" for row in some]
        assert [*map(texts.text, range(len(some)))] == expected
