"""`trim -o 'sample_{name}.fq'`: a file for each adapter."""

import gzip
import random
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import random_letters, run, tool

from pyswgpu.inputs.parsers import bulk

INSERT = "CCATTGGCCTTAACCGGTTTCCCATTTCCC"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pooled(names, owners):
    """Writes barcodes with these names, and a read for each of their numbers; None has no barcode.
    Returns each read as it should come out."""
    rng = random.Random(1)
    barcodes = [random_letters(rng, 16) for _ in names]
    records = zip(names, barcodes, strict=True)
    Path("barcodes.fa").write_text("".join(f">{name}\n^{letters}\n" for name, letters in records))
    reads, trimmed = [], []
    for number, owner in enumerate(owners):
        insert = INSERT[: 5 + number % 25]
        for texts, front in (reads, "" if owner is None else barcodes[owner]), (trimmed, ""):
            texts.append(f"@r{number} a\n{front}{insert}\n+\n{'#' * len(front)}{insert.lower()}\n")
    Path("reads.fq").write_text("".join(reads))
    return trimmed


def files_in(folder):
    def text(path):
        return (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()

    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): text(path) for path in found}


@pytest.mark.parametrize(
    ("template", "options"),
    [
        ("sample_{name}.fq.gz", []),
        ("{name}-{name}.fasta", ["--discard-untrimmed"]),
        ("{name}.fastq", ["--min-length=12"]),
    ],
)
def test_the_files_are_cutadapts(cli, monkeypatch, template, options):
    if not find_spec("cutadapt"):
        pytest.skip("cutadapt is not installed")
    pooled(["a", "b.1", "unused", "c-2"], random.Random(2).choices([0, 1, 3, None], k=300))
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 2000)
    cli("trim", "reads.fq", "barcodes.fa", *options, "-o", f"ours/{template}")
    Path("theirs").mkdir()
    theirs = [word.replace("min-", "minimum-") for word in options]
    theirs += "-g", "file:barcodes.fa", "-o", f"theirs/{template}"
    tool(sys.executable, "-m", "cutadapt", *theirs, "reads.fq")
    assert files_in("ours") == files_in("theirs")
    assert sum(map(bool, files_in("ours").values())) >= 3


@pytest.mark.parametrize("template", ["{name}", "{name}/reads.fq", "{name}.fq"])
def test_a_name_stays_text(cli, template):
    names = ["../up", "/top", "..", ".", "a/b", "a_b", "A_B", "unknown", "UNKNOWN", "{name}", "é"]
    names += ["x", "x.partial", "x.gz", "-", "n" * 300, "n" * 301]
    reads = pooled(names, [*range(len(names)), None])
    said = cli("trim", "reads.fq", "barcodes.fa", "-o", f"out/{template}").err
    found = files_in("out")
    assert sorted(found.values()) == sorted(reads)
    assert len({name.lower() for name in found}) == len(reads)
    assert found[template.format(name="unknown")] == reads[-1]
    assert found[template.format(name="a_b")] == reads[5]
    assert {path.name for path in Path().iterdir()} == {"out", "reads.fq", "barcodes.fa"}
    assert "the reads of ../up go to out/_._up@" in said


def test_adapters_of_one_name_share_a_file(cli):
    reads = pooled(["a", "b", "a"], [2, 1, 0, 2])
    cli("trim", "reads.fq", "barcodes.fa", "-o", "out/{name}.fq")
    shared = reads[0] + reads[2] + reads[3]
    assert files_in("out") == {"a.fq": shared, "b.fq": reads[1], "unknown.fq": ""}


@pytest.mark.parametrize(
    ("template", "status", "cause"),
    [("{name}.fq", 1, "is an input"), ("{name}/../x.fq", 2, "one file"), ("{name}.bam", 2, "BAM")],
)
def test_a_refusal_leaves_all_as_it_was(cli, template, status, cause):
    pooled(["a", "reads"], [0, 1])
    before = files_in(".")
    assert cause in cli("trim", "reads.fq", "barcodes.fa", "-o", template, status=status).err
    assert files_in(".") == before


def test_a_failed_run_keeps_the_earlier_files(cli):
    pooled(["a", "b"], [0, 1])
    cli("trim", "reads.fq", "barcodes.fa", "-o", "out/{name}.fq")
    before = files_in("out")
    Path("reads.fq").write_text("@cut\nACGT\n+\n##\n")
    cli("trim", "reads.fq", "barcodes.fa", "-o", "out/{name}.fq", status=1)
    assert files_in("out") == before


def test_more_barcodes_than_open_files(cpu):
    reads = pooled([f"bc{number}" for number in range(200)], [*range(200)] * 2)
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))"
    words = "trim", "reads.fq", "barcodes.fa", "-o", "out/{name}.fq.gz", "--discard-untrimmed"
    run(*words, *cpu.flags, prelude=prelude)
    assert files_in("out") == {f"bc{n}.fq.gz": reads[n] + reads[200 + n] for n in range(200)}


def test_an_adapter_given_in_place_of_its_file_is_told_so(cli):
    pooled(["a"], [0])
    assert "put it in a file" in cli("trim", "reads.fq", "AGATCGGAAGAGC", status=1).err
