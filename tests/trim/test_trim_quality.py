"""`trim --quality-cutoff` against cutadapt."""

import random
from pathlib import Path

import pytest
from Bio import SeqIO
from planted_adapters import TRUSEQ
from support import random_letters, write_fasta

from pyswgpu import InputError, OptionError
from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs.parsers import bulk
from pyswgpu.jobs.trim import quality

cutadapt = pytest.importorskip("cutadapt.cli").main
quality_trim_index = pytest.importorskip("cutadapt.qualtrim").quality_trim_index
FRONT = "GTTCAGAGTTCTACAG"


@pytest.fixture(autouse=True)
def _beside_the_inputs(tmp_path, monkeypatch):
    """Many qualities lie close to 20, so that sums tie, touch 0 and run through whole reads."""
    monkeypatch.chdir(tmp_path)
    rng, text = random.Random(7), ""
    for number in range(600):
        insert = random_letters(rng, rng.choice([0, 1, 4, 5, 12, 13, 60, 700]))
        letters = rng.choice(["", FRONT]) + insert + TRUSEQ[: rng.choice([0, 8, 20, 33])]
        qualities = random_letters(rng, len(letters), rng.choice(["456", "5554", "#I", "!+5?I~"]))
        text += f"@r{number}\n{letters}\n+\n{qualities}\n"
    Path("reads.fq").write_text(text)
    Path("adapters.fa").write_text(f">a\n^{FRONT};optional...{TRUSEQ}\n")


@pytest.mark.parametrize("cutoff", ["20", "20,20", "25,0", "10,21", "0", "93,93"])
@pytest.mark.parametrize("with_adapters", [False, True])
def test_the_bytes_are_cutadapts(cli, monkeypatch, cutoff, with_adapters):
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 50_000)
    monkeypatch.setattr(LIMITS, "batch_candidates", 70)
    monkeypatch.setattr(quality, "_QUALITIES_AT_ONCE", 500)
    monkeypatch.setattr(quality, "_MANY_COLUMNS", 20)
    words = "reads.fq", "--quality-cutoff", cutoff, "--max-error-rate=0"
    ours = cli("trim", *words, *["adapters.fa"] * with_adapters)
    adapters = ["-a", "file:adapters.fa"] * with_adapters
    theirs = cutadapt(["reads.fq", "-q", cutoff, "-e", "0", *adapters, "-o", "c.fq", "--quiet"])
    assert ours.out == Path("c.fq").read_text()
    removed = theirs.quality_trimmed or 0
    assert f" trimmed, {removed:,} bases removed" in ours.err.split("low quality")[1].split("\n")[0]


def test_the_columns_refer_to_the_original_reads(cpu):
    records = list(SeqIO.parse("reads.fq", "fastq"))
    with cpu.aligner() as aligner:
        alone = aligner.trim("reads.fq", quality_cutoff=(19, 21))
        (both,) = aligner.stream_trim(records, "adapters.fa", quality_cutoff=(19, 21))
        assert len(aligner.trim([], quality_cutoff=20)) == 0
    spelled = Path("reads.fq").read_text().splitlines()[3::4]
    expected = [quality_trim_index(each, 19, 21) for each in spelled]
    assert list(zip(alone.start, alone.end, strict=True)) == expected
    assert set(alone.adapter) == {None} and (both.start > alone.start).any()
    for record, left, start, end in zip(records, both, both.start, both.end, strict=True):
        part = record[int(start) : int(end)]
        assert (left.seq, left.letter_annotations) == (part.seq, part.letter_annotations)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("r.fa --quality-cutoff 20", 1, "r.fa, record 1 (s0): qualities are missing"),
        ("reads.fq --quality-cutoff 1,2,3", 2, "as in 20 or 15,20"),
        ("reads.fq --quality-cutoff=-1", 2, "whole numbers"),
        ("reads.fq --quality-cutoff 94", 2, "at most 93"),
        ("reads.fq --min-length 5", 2, "nothing to trim"),
        ("reads.fq --quality-cutoff 20 --discard-untrimmed", 2, "needs adapters"),
        ("reads.fq --quality-cutoff 20 -o {name}.fq", 2, "needs adapters"),
    ],
)
def test_bad_input_gets_one_line(cli, words, status, cause):
    write_fasta(Path("r.fa"), ["ACGT"])
    done = cli("trim", *words.split(), status=status)
    assert cause in done.err.splitlines()[-1] and not done.out


def test_refusals_in_python(cpu):
    with cpu.aligner() as aligner:
        for cutoff in "20", 2.5, True, (1, 2, 3), (-1, 5):
            with pytest.raises(OptionError, match="quality-cutoff must be"):
                aligner.stream_trim("reads.fq", quality_cutoff=cutoff)
        with pytest.raises(InputError, match="qualities are missing"):
            aligner.trim(["ACGT"], quality_cutoff=20)
