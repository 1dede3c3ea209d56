"""`Aligner.trim` against a plain search, Biopython's parser and the command line."""

import io
import pickle
import random
from pathlib import Path

import pytest
from Bio import SeqIO
from planted_adapters import (
    NEXTERA,
    SMALL_RNA_5,
    TRUSEQ,
    kept_interval,
    planted_read,
    write_adapters,
    write_reads,
)

from pyswgpu import InputError, OptionError, TrimmedReads
from pyswgpu.base.limits import LIMITS

ADAPTERS = [(TRUSEQ, False), (SMALL_RNA_5, True)]
INSERT = "CCATTGGCCTTAACCGGTTTCCCATTTCCC"


@pytest.fixture
def aligner(cpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LIMITS, "batch_candidates", 16)
    rng = random.Random(5)
    reads = [planted_read(rng, *rng.choice(ADAPTERS), 60) for _ in range(60)]
    write_reads(tmp_path / "reads.fq", reads, rng)
    write_adapters(tmp_path / "adapters.fa", ADAPTERS)
    with cpu.aligner() as made:
        yield made


def seen(records):
    return [(it.id, it.description, str(it.seq), it.letter_annotations) for it in records]


def test_records_and_columns_are_those_of_a_plain_search(aligner):
    records = list(SeqIO.parse("reads.fq", "fastq"))
    parts = [kept_interval(str(record.seq), ADAPTERS) for record in records]
    rows = [row for row, part in enumerate(parts) if len(records[row][part]) >= 20]
    trimmed = aligner.trim("reads.fq", Path("adapters.fa"), min_length=20)
    assert isinstance(trimmed, TrimmedReads) and 20 < len(rows) < 60
    assert seen(trimmed) == seen(records[row][parts[row]] for row in rows)
    assert trimmed.read_index.tolist() == rows
    ends = [parts[row].indices(len(records[row]))[:2] for row in rows]
    assert list(zip(trimmed.start, trimmed.end, strict=True)) == ends
    assert seen(pickle.loads(pickle.dumps(trimmed[::-2]))) == seen(trimmed)[::-2]
    batches = list(aligner.stream_trim(records, "adapters.fa", min_length=20))
    assert len(batches) == 4 and [row for each in batches for row in each.read_index] == rows
    assert seen(record for each in batches for record in each) == seen(trimmed)


@pytest.mark.parametrize("name", ["out.fq.gz", "out.fa"])
@pytest.mark.parametrize("reads", ["reads.fq", "reads.pswdb"])
def test_writing_gives_the_commands_bytes(aligner, cli, name, reads):
    aligner.load("reads.fq").save("reads.pswdb")
    aligner.trim(reads, "adapters.fa", discard_untrimmed=True, min_overlap=8).write(name)
    cli("trim", reads, "adapters.fa", "--discard-untrimmed", "--min-overlap=8", "-o", f"c/{name}")
    assert Path(name).read_bytes() == Path("c", name).read_bytes()


@pytest.mark.parametrize(
    "adapters",
    [
        lambda: {"back": TRUSEQ, "front": f"^{NEXTERA}"},
        lambda: [("back", TRUSEQ.lower()), ("front", f"5'-{NEXTERA}-3'...")],
        lambda: io.StringIO(f">back\n{TRUSEQ}\n>front end=5\n{NEXTERA}\n"),
        lambda: SeqIO.parse(io.StringIO(f">back\n{TRUSEQ}\n>front end=5\n{NEXTERA}\n"), "fasta"),
    ],
)
def test_adapters_may_be_any_collection(aligner, adapters):
    trimmed = aligner.trim([INSERT + TRUSEQ, INSERT, NEXTERA + INSERT], adapters())
    assert [str(record.seq) for record in trimmed] == [INSERT] * 3
    assert trimmed.adapter.tolist() == ["back", None, "front"]
    assert [record.id for record in trimmed[trimmed.adapter == "front"]] == ["2"]
    assert aligner.search(trimmed, [INSERT]).cigar.tolist() == ["30="] * 3


def test_no_reads_and_refusals(aligner):
    assert len(aligner.trim([], [TRUSEQ])) == 0
    with pytest.raises(InputError, match=r"the adapters, record 2 .*letter 3 is 'E'"):
        aligner.trim([INSERT], [TRUSEQ, "ACE"])
    with pytest.raises(InputError, match="in Python in a list"):
        aligner.trim([INSERT], TRUSEQ)
    trimmed = aligner.trim("reads.fq", "adapters.fa")
    for path in ("reads.fq", "adapters.fa"):
        with pytest.raises(InputError, match="is an input"):
            trimmed.write(path)
    with pytest.raises(OptionError, match="only the command line"):
        trimmed.write("{name}.fq")
