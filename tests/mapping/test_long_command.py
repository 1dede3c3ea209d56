"""`pyswgpu map` tells long reads and contigs from short reads, and writes what other tools read."""

import gzip
import random
from pathlib import Path

import pysam
import pytest
from long_reference import with_errors
from mapping_reference import bases, reverse_complement
from support import DATA, failing_after, letters_by_id, table, tool, write_fasta

from pyswgpu.inputs import mates

LAMBDA, READS, CONTIGS = DATA / "lambda.fa", DATA / "long_reads.fq", DATA / "contigs.fa"
(GENOME,) = letters_by_id(LAMBDA).values()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(text):
    return [row for row in table(text) if row[0][0] not in "@#"]


def write_reads(reads, quality=None):
    entries = (
        f"@{name}\n{it}\n+\n{quality * len(it)}\n" if quality else f">{name}\n{it}\n"
        for name, it in reads.items()
    )
    Path("reads").write_text("".join(entries))
    return "reads"


@pytest.mark.parametrize(
    ("letters", "quality", "words", "preset"),
    [
        (GENOME[:1024], "I", [], "short"),
        (GENOME[:1025], "5", [], "hifi"),
        (GENOME[:1025], "4", [], "nanopore"),
        (GENOME[:1025], None, [], "nanopore"),
        (GENOME[:500], None, ["--format=paf"], "nanopore"),
        (GENOME[:500], None, ["--format=vcf"], "assembly"),
        (GENOME + "N" * 60_000, None, [], "assembly"),
    ],
    ids=range(7),
)
def test_the_reads_choose_the_preset(cli, letters, quality, words, preset):
    command = "map", write_reads({"short": GENOME[:100], "long": letters}, quality), LAMBDA, *words
    chosen, named = cli(*command), cli(*command, "--preset", preset)
    assert f"preset {preset}, since" in chosen.err and "since" not in named.err
    assert rows(chosen.out) == rows(named.out)


def test_contigs_that_are_named_like_mates_are_taken_singly(cli, monkeypatch):
    monkeypatch.setattr(mates, "_LETTERS_FOR_A_READ", 1)
    names = "chr1_1", "chr1_2", "chr2_1", "chr2_2", "chr3_1", "chr3_2", "plasmid"
    done = cli("map", write_reads(dict.fromkeys(names, GENOME[:3000])), LAMBDA)
    assert [row[:2] for row in rows(done.out)] == [[name, "0"] for name in names]


def test_samtools_would_change_no_field_and_tags_survive(cli):
    rng, odd = random.Random(1), GENOME[:2000].replace("GATC", "GRTC").replace("TTTT", "UUUU")
    reads = {
        "rna xy:i:1": reverse_complement(GENOME[3000:5000]).replace("T", "U"),
        "@odd some text": odd + with_errors(rng, GENOME[30_000:31_000], 0.1),
        "empty": "",
        "foreign": bases(rng, 1500),
    }
    entries = (
        f"@{name}\n{it}\n+\n{''.join(rng.choices('#+0:I', k=len(it)))}\n"
        for name, it in reads.items()
    )
    Path("reads.fq").write_text("".join(entries) + READS.read_text())
    genome = write_fasta(Path("genome.fa"), [GENOME.replace("CATGG", "CANYG")])
    cli("map", "reads.fq", genome, "--copy-comments", "--read-group=one", "-o", "out.sam")
    ours = rows(Path("out.sam").read_text())
    assert rows(tool("samtools", "calmd", "out.sam", genome)[0]) == ours
    assert [row[:2] for row in ours[:5]] == [
        ["rna", "16"],
        ["%40odd", "0"],
        ["%40odd", "2048"],
        ["empty", "4"],
        ["foreign", "4"],
    ]
    assert [row[-2:] for row in ours[:3]] == [
        ["RG:Z:one", "xy:i:1"],
        *[["RG:Z:one", "CO:Z:some text"]] * 2,
    ]
    back = tool("samtools", "fastq", "out.sam")[0].splitlines()
    given = Path("reads.fq").read_text().replace("U", "T").splitlines()
    assert back[1::2] == given[1:8:2] + given[13::2]  # samtools skips the empty read

    cli("map", "out.sam", genome, "--sort", "-o", "again.bam")
    with pysam.AlignmentFile("again.bam") as file:
        again = sorted(record.to_string().split("\t")[1:] for record in file.fetch())
    assert again == sorted(row[1:] for row in ours if row[1] != "4")


def test_the_variants_of_contigs_and_the_closing_line(cli):
    done = cli("map", CONTIGS, LAMBDA, "-o", "variants.vcf.gz")
    found = rows(gzip.decompress(Path("variants.vcf.gz").read_bytes()).decode())
    changed = GENOME
    for _, position, _, old, new, *_ in reversed(found):
        assert changed[int(position) - 1 :].startswith(old)
        changed = changed[: int(position) - 1] + new + changed[int(position) - 1 + len(old) :]
    first, second = letters_by_id(CONTIGS).values()
    assert len(found) == 3 and first in changed and reverse_complement(second)[:2007] in changed
    assert (
        "2 contigs of 8,004 letters: 100% mapped; 100% of the letters aligned, "
        "at 99.86% identity; 4 pieces" in done.err
    )


def test_a_scaffolds_gaps_are_no_variants(cli):
    scaffold = GENOME[:3000] + "N" * 100 + GENOME[5000:8000] + "N" * 300 + GENOME[8000:11_000]
    scaffold += GENOME[11_200:14_000]
    found = rows(cli("map", write_reads({"one": scaffold}), LAMBDA, "--format=vcf").out)
    assert [len(old) - len(new) for _, _, _, old, new, *_ in found] == [200]


def test_long_gaps_do_not_count_as_aligned(cli):
    read = GENOME[:3000] + "N" * 1000 + GENOME[3000:6000] + GENOME[8000:11_000]
    done = cli("map", write_reads({"one": read}), LAMBDA)
    assert "90.00% of the letters aligned, at 100% identity; 1 piece," in done.err


def test_paf_has_the_pieces_of_sam(cli):
    sam, paf = (rows(cli("map", READS, LAMBDA, "--format", name).out) for name in ("sam", "paf"))
    assert [(row[0], int(row[7]) + 1, row[11], row[12:14]) for row in paf] == [
        (row[0], int(row[3]), row[4], row[12:14]) for row in sam
    ]
    assert len(paf) == 5 and {row[14] for row in paf} == {"tp:A:P"}


@pytest.mark.parametrize("name", ["out.sam.gz", "out.vcf"])
def test_a_resumed_run_gives_the_same_bytes_and_the_whole_plot(cli, name):
    command = "map", READS, LAMBDA, "--circular"
    with failing_after(2):
        cli(*command, "-o", name, "--resume", status=1)
    messages = cli(*command, "-o", name, "--resume", "--plot=a.png").err
    assert "resuming after 2 " in messages and "since resuming, " in messages.splitlines()[-1]
    cli(*command, "-o", f"whole/{name}", "--plot=b.png")
    assert Path(name).read_bytes() == Path("whole", name).read_bytes()
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([READS, "--exhaustive"], 2, "exhaustive is for short reads, but the preset is nanopore"),
        ([READS, "--preset=hifi", "--clip=0"], 2, "clip is for short reads"),
        ([READS, "--preset=short"], 1, "record 1 (plain): has 3,0"),
        ([READS, "--gap-open=0"], 2, "must be at least 1"),
        ([READS, "--long-gap-open=2"], 2, "long-gap-open must be above gap-open"),
        ([READS, "--format=vcf", "-o", "x.bam"], 2, "the name stands for BAM"),
        ([READS, "--format=paf", "--read-group=a"], 2, "are for SAM and BAM, not paf"),
        ([READS, "--plot=x.svg", "-o", "x.svg", "--format=sam"], 2, "the plot"),
        ([READS, "--preset=hifi", "--interleaved"], 2, "mates are mapped with the preset short"),
        ([DATA / "reads.fq", "--long-gap-open=30"], 2, "are for long reads"),
        ([DATA / "reads.fq", "--plot=x.png"], 2, "plot is for long reads"),
        ([DATA / "reads.fq", "--preset=short", "--format=vcf"], 2, "only SAM or BAM"),
    ],
)
def test_refusals(cli, words, status, said):
    (line,) = cli("map", words[0], LAMBDA, *words[1:], status=status).err.splitlines()
    assert said in line and not list(Path().iterdir())


@pytest.mark.parametrize("name", ["vcf", "paf"])
def test_nothing_need_map(cli, name):
    reads = write_reads({"unknown": "N" * 2000, "short": "ACGT", "empty": ""})
    done = cli("map", reads, LAMBDA, "--format", name, "--plot=x.png")
    assert "of 2,004 letters: none mapped" in done.err and not rows(done.out)


def test_python_gives_what_the_command_does(cli, cpu):
    with cpu.aligner() as aligner:
        found = aligner.map(READS, LAMBDA, circular=True)
    found.write("python.sam")
    assert rows(Path("python.sam").read_text()) == rows(cli("map", READS, LAMBDA, "--circular").out)
    assert found.start.tolist() == [1000, 10_000, 20_000, len(GENOME) - 2000]
    assert found.supplementary["read"].tolist() == [2, 3] and "3000D" in found[1].cigar
