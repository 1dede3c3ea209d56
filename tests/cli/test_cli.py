"""The command line, as a user meets it."""

import gzip
import os
import subprocess
import threading
import time
from functools import partial

import pytest
from Bio import SeqIO
from reference import Scheme
from support import CASES, DATA, command, run, table, write_fasta

from pyswgpu.inputs.records import packing

CLEAN = CASES / "files/clean.fa"
EVERY_SCORE = "--top=0", "--score-only", "-q"  # more text than a pipe holds
HEADER = "query target strand score query_start query_end target_start target_end identity"


def test_tsv_is_one_based_on_each_sequence_as_given(cli, tmp_path):
    queries = write_fasta(tmp_path / "q", ["TTTTGACCGATTGCATGC", "CCCCGCATGCAATCGGTCA"], "q")
    targets = write_fasta(tmp_path / "t", ["AAGACCGATTGCATGCAA"], "t")
    out, err = cli(queries, targets)
    assert [row[:9] + row[11:] for row in table(out)] == [
        [*HEADER.split(), "cigar"],
        ["q0", "t0", "+", "28", "5", "18", "3", "16", "1.0000", "14="],
        ["q1", "t0", "-", "28", "5", "18", "3", "16", "1.0000", "14="],
    ]
    using, closing = err.splitlines()
    assert "using OpenCL device" in using and "2 pairs" in closing and "GCUPS" in closing


def test_real_proteins_against_biopython(cli):
    scheme = Scheme(matrix="BLOSUM62", gap_open=11, gap_extend=1)
    queries, targets = (
        list(SeqIO.parse(DATA / name, "fasta")) for name in ("queries.fa", "proteins.fa")
    )
    expected = []
    for query in queries[1:3]:
        scored = [(scheme.score(str(query.seq), str(target.seq)), target.id) for target in targets]
        best = sorted(scored, key=lambda pair: -pair[0])[:10]
        expected += [[query.id, name, "+", f"{score:.0f}"] for score, name in best]
    out, _ = cli(
        "align", DATA / "queries.fa", DATA / "proteins.fa", "--query-range=1:3", "--score-only"
    )
    assert table(out)[0] == ["query", "target", "strand", "score", "evalue", "bitscore"]
    assert [row[:4] for row in table(out)[1:]] == expected


def test_reads_land_where_they_came_from(cli):
    rows = table(cli(DATA / "reads.fq", DATA / "lambda.fa").out)[1:]
    for row, read in zip(rows, SeqIO.parse(DATA / "reads.fq", "fastq"), strict=True):
        _, place, strand = read.description.split()
        start, end = map(int, place.removeprefix("lambda:").split("-"))
        assert (row[0], row[2]) == (read.id, strand[-1])
        assert abs(int(row[6]) - start) < 15 and abs(int(row[7]) - end) < 15


def test_paired_keeps_rows_without_an_alignment(cli, tmp_path):
    files = (
        write_fasta(tmp_path / "q", ["AAAA", "ACGT"]),
        write_fasta(tmp_path / "t", ["CCCC", "ACGT"]),
    )
    rows = table(cli(*files, "--paired").out)
    assert rows[1][:9] + rows[1][11:] == ["s0", "s0", "+", "0", "0", "0", "0", "0", "0.0000", "*"]
    assert table(cli(*files, "--paired", "--min-score", "1").out) == [rows[0], rows[2]]


@pytest.mark.parametrize("paired", [[], ["--paired"]])
def test_block_sizes_change_nothing(cli, monkeypatch, tmp_path, paired):
    targets = write_fasta(tmp_path / "t", ["ACGGTCATTGCA" * (n % 9) for n in range(200)])
    words = DATA / "reads.fq", targets, "--query-range", "17:", "--target-range", ":183", *paired
    whole = cli(*words).out
    monkeypatch.setattr(packing, "BLOCK_LETTERS", 1000)
    assert cli(*words).out == whole and whole.count("\n") > 183


@pytest.mark.parametrize("block", [1, 2, 100])
@pytest.mark.parametrize("counts", [(4, 3), (2, 7), (4, 6)])
def test_unequal_pairs_are_refused(cli, monkeypatch, tmp_path, counts, block):
    monkeypatch.setattr(packing, "BLOCK_RECORDS", block)
    files = [write_fasta(tmp_path / f"{count}.fa", ["ACGT"] * count) for count in counts]
    err = cli(*files, "--paired", "-o", tmp_path / "out", status=1).err
    assert f"{files[0]} has {counts[0]} records and {files[1]} has {counts[1]}" in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("words", ["--min-score=9999", "--query-range=50:", "--target-range=1:1"])
def test_no_hits_is_a_header_and_success(cli, words):
    assert len(table(cli(CLEAN, CLEAN, words).out)) == 1


def test_pairwise_view(cli, tmp_path):
    queries = write_fasta(tmp_path / "q", ["HEAGAWGHEE"], "query")
    targets = write_fasta(tmp_path / "t", ["PAWHEAD"], "t")
    assert cli(queries, targets, "--format=pairwise", "--mode=global", "--gap-open=2").out == (
        "# Query:      query0 (length 10)\n"
        "# Target:     t0 (length 7)\n"
        "# Score:      17\n"
        "# Identity:   4/11 (36.4%)\n"
        "# Similarity: 5/11 (45.5%)\n"
        "# Gaps:       5/11 (45.5%)\n"
        "\n"
        "query0  1 HEAGAWGHE-E 10\n"
        "             .|| || :\n"
        "t0      1 ---PAW-HEAD 7\n"
        "\n"
    )


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ("--mode sideways", "semiglobal"),
        ("--matrix BLOSUM99", "BLOSUM62"),
        ("--matrix blosum62 --match 2", "either a matrix or match"),
        ("--matrix blosum62 --strand reverse", "no reverse strand"),
        ("--matrix PAM30 --alphabet dna", "is for protein"),
        ("--max-memory lots", "512M"),
        ("--max-memory 1.5", "at most 1"),
        ("--max-memory 4K", "1M would do"),
        ("--threads 0", "1 or more"),
        ("--worker-timeout 5", "needs a scheduler"),
        ("--worker-timeout 0", "above 0"),
        ("--top -1", "0 or more"),
        ("--paired --top 3", "does not apply"),
        ("--query-range 5", "A:B"),
        ("--query-range 5:2", "5 or more"),
        ("--gap-open 0.0001", "three decimals"),
        ("--gap-open nan", "finite"),
        ("--score-only --format pairwise", "needs alignments"),
        ("--preset blastp --match 1", "is for protein"),
        ("--max-evalue 1 --mode global", "global alignments do not have"),
        ("--hits-per-pair 2 --mode overlap", "for local and semiglobal"),
        ("--free-ends query-start,left", "each of free-ends must be one of"),
        ("--free-ends query-end --mode local", "for the global mode"),
        ("--hits-per-pair 0", "needs min-score or max-evalue"),
        ("--min-identity 90", "from 0 to 1"),
        ("--min-coverage 0.5 --score-only", "need the traceback"),
        ("--min-target-coverage 90", "from 0 to 1"),
        ("--min-target-coverage 0.5 --score-only", "need the traceback"),
        ("--min-length -1", "0 or more"),
        ("--min-length 2.5", "--min-length"),
        ("--min-length 5 --score-only", "need the traceback"),
        ("--columns query,colour", "target_description"),
        ("--columns cigar --score-only", "needs the traceback"),
        ("--columns query --format paf", "for the tsv and blast6 formats"),
        ("--plot hits.gif", ".png or .svg"),
        ("-o hits.bam", "samtools"),
        ("--resume", "needs -o"),
        ("--framework CUDA", "no CPU devices"),
        ("--frame opencl", "unrecognized"),
    ],
)
def test_bad_options_say_what_is_allowed(cli, words, allowed):
    out, err = cli(CLEAN, CLEAN, *words.split(), status=2)
    assert out == "" and len(err.splitlines()) == 1 and allowed in err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ((CLEAN, "absent.fa"), "absent.fa: No such file"),
        ((DATA, CLEAN), "Is a directory"),
        ((CASES / "files/refuse/quality-too-long.fq", CLEAN), "quality-too-long.fq, record 2"),
        ((CLEAN, DATA / "proteins.fa"), "clean.fa holds DNA but"),
        (
            (DATA / "queries.fa", DATA / "queries.fa", "--match=1"),
            "record 1 (sp|P0CB63|GET2_CANAL): letter 3 is 'E'",
        ),
        ((CLEAN, CLEAN, "--match=100000000"), "could leave 32 bits"),
    ],
)
def test_bad_input_is_one_line(cli, files, cause):
    out, err = cli(*files, status=1)
    assert out == "" and len(err.splitlines()) == 1 and cause in err


def test_the_output_path_is_checked_first(cli, tmp_path):
    queries = write_fasta(tmp_path / "q.fa", ["ACGT"])
    (tmp_path / "link").symlink_to(queries)
    for path, cause in [("link", "is an input"), (".", "is a folder"), ("q.fa/x", "cannot write")]:
        assert cause in cli(queries, "absent.fa", "-o", tmp_path / path, status=1).err
    assert queries.read_text() == ">s0\nACGT\n"
    cli(queries, queries, "-o", tmp_path / "new/folder/out.tsv")
    assert [path.read_text() for path in (tmp_path / "new/folder").iterdir()] == [
        cli(queries, queries).out
    ]
    cli(queries, queries, "-o", os.devnull)
    assert not os.path.isfile(os.devnull)


def test_compressed_standard_input_and_named_pipes(cli, cpu, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(
        target=(tmp_path / "pipe").write_bytes, args=[CLEAN.read_bytes()], daemon=True
    ).start()
    done = run("-", tmp_path / "pipe", *cpu.flags, "-q", input=gzip.compress(CLEAN.read_bytes()))
    assert (done.stdout.decode(), done.stderr) == (cli(CLEAN, CLEAN).out, "")


def test_a_closed_pipe_ends_quietly(cpu):
    words = command(DATA / "queries.fa", DATA / "proteins.fa", *EVERY_SCORE, *cpu.flags)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"query")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_verbose_reports_the_peak(cli):
    peak = cli(DATA / "reads.fq", DATA / "lambda.fa", "-v", "--max-memory=2M").err.split(
        "peak device bytes: "
    )[1]
    assert 1 << 20 < int(peak) <= 2 << 20


def test_a_missing_device_is_exit_3(cli):
    assert "no cpu device 99" in cli(CLEAN, CLEAN, "--device=99", status=3).err


def test_pycuda_is_imported_only_when_cuda_is_tried(cpu):
    hook = "lambda event, what: event == 'import' and 'pycuda' in what[0] and print('tried')"
    prelude = f"import sys; sys.addaudithook({hook})"
    assert b"tried" not in run(CLEAN, CLEAN, "--framework=OpenCL", prelude=prelude).stdout
    assert b"tried" in run(CLEAN, CLEAN, prelude=prelude).stdout


def test_pocl_without_a_linker_is_explained(cpu):
    if not cpu.info.versions.startswith("Portable Computing Language, driver 3."):
        pytest.skip("only PoCL 3 is known to need one")
    done = run(CLEAN, CLEAN, *cpu.flags, env={**os.environ, "PATH": ""}, status=3)
    assert done.stderr.endswith("PoCL finds no linker (ld); install binutils\n")


def test_closed_standard_streams(cpu, tmp_path):
    run(CLEAN, CLEAN, *cpu.flags, "-o", tmp_path / "out", preexec_fn=lambda: os.close(2))
    assert len(table((tmp_path / "out").read_text())) == 10
    for descriptor in (0, 1):
        done = run("-", CLEAN, *cpu.flags, status=1, preexec_fn=partial(os.close, descriptor))
        assert done.stderr.endswith("is closed\n")


def test_non_blocking_pipes(cpu):
    words = command("-", DATA / "proteins.fa", *cpu.flags, *EVERY_SCORE)
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: [os.set_blocking(descriptor, False) for descriptor in (0, 1)],
    ) as process:
        time.sleep(2)  # so that it finds the pipe empty
        assert process.communicate((DATA / "queries.fa").read_bytes())[0].count(b"\n") == 4001


def test_a_replaced_output_keeps_its_permissions(cli, tmp_path):
    (tmp_path / "out").touch(0o600)
    cli(CLEAN, CLEAN, "-o", tmp_path / "out")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_a_sequence_with_no_letter_used_has_coordinates_0(cli, tmp_path):
    files = write_fasta(tmp_path / "q", ["ACGT"]), write_fasta(tmp_path / "t", [""])
    assert table(cli(*files, "--mode=global").out)[1][3:8] == ["-13", "1", "4", "0", "0"]
    assert table(cli(*files, "--mode=global", "--format=blast6").out)[0][6:10] == [
        "1",
        "4",
        "0",
        "0",
    ]


def test_sam_lets_the_queries_settle_the_alphabet(cli, tmp_path):
    targets = write_fasta(tmp_path / "t", ["RYRYRYKMKMAC"])
    assert "@SQ\tSN:s0" in cli(CLEAN, targets, "--format=sam").out
    assert cli(DATA / "queries.fa", targets, "--format=sam", status=2).out == ""


def test_overlap_refuses_what_its_inner_borders_could_not_hold(cli, tmp_path):
    files = write_fasta(tmp_path / "q", ["A" * 3000]), write_fasta(tmp_path / "t", ["ACGT"])
    assert "32 bits" in cli(*files, "--mode=overlap", "--gap-extend=1000000", status=1).err
