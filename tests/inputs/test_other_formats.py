"""Assemblies and traces, and the formats that must be converted first."""

import gzip
import io
import os
import re
import shlex
import shutil
import struct
import sys

import pytest
from Bio import SeqIO
from support import CASES, letters_by_id, tool

from pyswgpu import InputError, Profile
from pyswgpu.base.compression import zstd
from pyswgpu.inputs.reading import read_all

FORMATS = CASES / "formats"
(GENOME,) = letters_by_id(FORMATS / "genome.fa").values()
PROTEINS = FORMATS / "relatives.faa"


def records(source):
    read = read_all(io.BytesIO(source) if isinstance(source, bytes) else source, "targets")
    return [(read.ids.text(row), read.letters.text(row)) for row in range(len(read))]


@pytest.mark.parametrize("name", ["annotated.gff", "genome.gfa", "genome.2bit", "genome.ab1"])
def test_from_a_file_a_pipe_or_an_archive(name, caplog):
    content = (FORMATS / name).read_bytes()
    for source in (FORMATS / name, content, gzip.compress(content)):
        assert [letters for _, letters in records(source)] == [GENOME]
    assert not caplog.text


def test_a_trace_keeps_its_name_and_qualities():
    meant, read = (
        SeqIO.read(FORMATS / "genome.ab1", "abi"),
        read_all(FORMATS / "genome.ab1", "reads"),
    )
    assert read.ids.text(0) == meant.id
    assert read.qualities.tobytes().decode().strip() == meant.format("fastq").split()[-1]


def two_bit(order):
    """As UCSC specifies it: TCAG in one byte, and two N over the second record's start."""
    head = struct.pack(f"{order}4I", 0x1A412743, 0, 2, 0)
    index = b"\1a" + struct.pack(f"{order}I", 28) + b"\1b" + struct.pack(f"{order}I", 45)
    first = struct.pack(f"{order}4I", 4, 0, 0, 0) + bytes([0b00011011])
    return head + index + first + struct.pack(f"{order}6I", 3, 1, 0, 2, 0, 0) + bytes([0b00001000])


@pytest.mark.parametrize(
    ("content", "meant"),
    [
        (two_bit("<"), "a TCAG b NNA"),
        (two_bit(">"), "a TCAG b NNA"),
        (b"H\tVN:Z:2.0\nS\ta\t4\tACGT\nS\tb\t2\ttt\tRC:i:9\n", "a ACGT b TT"),
        (
            b"# note\nS\t1\tACGT\tLN:i:4\tdp:f:nan\r\n\r\nL\t1\t+\t2\t-\t0M\r\nS\t2\tTT",
            "1 ACGT 2 TT",
        ),
        (b"L\t1\t+\t2\t-\t0M\n" * 30 + b"S\t1\tACGT\n", "1 ACGT"),
        (b"##gff-version 3.1.26\n###\n##FASTA\n\n>a one\nAC\nGT\n>b\nTT\n", "a ACGT b TT"),
        (b"a\tx\tCDS\t1\t3\t.\t+\t0\tID=f\n" * 5000 + b"##FASTA\n>a\nACGT\n", "a ACGT"),
        (b"##gff-version 3\na\tx\tCDS\t1\t3\t.\t+\t0\t.\n##FASTA\n>a\nAC\n" * 2, "a AC a AC"),
    ],
    ids=len,
)
def test_their_variations(content, meant):
    assert " ".join(map(" ".join, records(content))) == meant


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"##gff-version 3\na\tx\tCDS\t1\t3\t.\t+\t0\tID=f\n", "no sequences under a ##FASTA"),
        (b"S\ta\tACGT\nS\tb\t*\tLN:i:9\n", "record 2: the segment b holds no sequence"),
        (b"S\ta\tACGT\tLN:i:9\n", "says LN:i:9, but has 4 letters"),
        (b"H\tVN:Z:1.0\n", "no segments"),
    ],
)
def test_a_file_without_its_sequences_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        records(content)


@pytest.mark.parametrize("content", [two_bit("<"), (FORMATS / "genome.ab1").read_bytes()], ids=len)
def test_a_binary_file_is_refused_wherever_it_is_cut(content):
    for size in range(5, len(content), 1 + len(content) // 100):
        with pytest.raises(InputError):
            records(content[:size])


@pytest.mark.parametrize("window_log", [30, 31])
def test_zstd_with_a_long_window(window_log):
    """The frame's header is written by hand, since a compressor would allocate the window."""
    text = b">a\nACGT\n"
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3, len(text) << 3 | 1, 0, 0]) + text
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(frame)
    assert records(frame * 2) == [("a", "ACGT")] * 2


@pytest.fixture
def convert(tmp_path, monkeypatch):
    """Runs the command that a file's refusal gives."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        with pytest.raises(InputError) as refusal:
            read_all(name, "targets")
        command = re.search("`(.*)`", str(refusal.value))[1]
        tool(
            "bash",
            "-o",
            "pipefail",
            "-c",
            command.replace("pyswgpu", f"{shlex.quote(sys.executable)} -m pyswgpu"),
        )
        return command

    return run


def test_a_blast_database_is_converted_as_advised(convert, cli):
    tool("makeblastdb", "-in", PROTEINS, "-dbtype", "prot", "-out", "bank")
    command = convert("bank")
    assert records("NAME.pswdb") == list(letters_by_id(PROTEINS).items())
    for part in ("bank.pin", "bank.phr", "bank.psq"):
        assert command in cli(PROTEINS, part, "-o", "hits.tsv", status=1).err


def test_models_are_converted_as_advised(convert, tmp_path):
    tool("hmmbuild", "new.hmm", FORMATS / "family.afa")
    meant = Profile.read("new.hmm")
    (tmp_path / "my old.hmm").write_text(tool("hmmconvert", "-2", "new.hmm")[0])
    tool("hmmpress", "new.hmm")
    os.remove("new.hmm")
    for name in ("my old.hmm", "new.hmm", "new.hmm.h3m", "new.hmm.h3f"):
        convert(name)
        assert abs(Profile.read("NAME.hmm").scores - meant.scores).max() <= 1
    convert(str(FORMATS / "family.hhm"))
    assert Profile.read("NAME.a3m").sequence == next(
        iter(letters_by_id(FORMATS / "first.a3m").values())
    )


def test_a_checkpoint_is_converted_as_advised(convert):
    shutil.copy(PROTEINS, "PROTEIN.fa")
    saved = "-out_pssm", "checkpoint", "-out_ascii_pssm", "meant.pssm"
    tool("psiblast", "-in_msa", FORMATS / "family.afa", "-subject", PROTEINS, *saved)
    convert("checkpoint")
    assert Profile.read("NAME.pssm").scores.tolist() == Profile.read("meant.pssm").scores.tolist()


@pytest.mark.parametrize(
    ("name", "said"), [("bank.dmnd", "diamond getseq"), ("mmseqs.pssm", "MMseqs2")]
)
def test_other_formats_are_named(name, said):
    with pytest.raises(InputError, match=said):
        records(gzip.compress((FORMATS / name).read_bytes()))
