"""Files of the kinds that users report, read as they were meant."""

import gzip
import io
import logging
import lzma
import tracemalloc

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from support import CASES

from pyswgpu import InputError
from pyswgpu.base.limits import LIMITS
from pyswgpu.inputs.parsers import bulk
from pyswgpu.inputs.reading import read_all, read_one
from pyswgpu.inputs.records import lines
from pyswgpu.model import alphabets
from pyswgpu.model.sequences import MAX_HEADER

REPORTED = CASES / "reported"
MEANT = {
    "genes.faa": "genes-clean.faa",
    "aligned.faa": "proteins.faa",
    "kinase.pir": "one.faa",
    "plasmids.gb": "two.fa",
    "contigs.gbk": "contigs.fa",
    "registry.gb": "two.fa",
    "edited.gb": "two.fa",
    "patent.embl": "one.faa",
    "alleles.dat": "alleles.fa",
    "entry.dat": "one.faa",
    "noted.fa": "two.fa",
    "missing.fa": "missing-n.fa",
    "missing.faa": "missing-x.faa",
    "joined.fa": "two.fa",
    "msa.a3m": "proteins.faa",
    "picked.fq": "two.fq",
    "lane.fq.gz": "two.fq",
    "indexed.fa.gz": "two.fa",
}


def records(source, role="queries"):
    read = read_all(io.BytesIO(source) if isinstance(source, bytes) else source, role)
    return [(read.ids.text(row), read.letters.text(row)) for row in range(len(read))]


@pytest.mark.parametrize("name", MEANT)
def test_read_as_meant(name, monkeypatch):
    clean = SeqIO.parse(REPORTED / MEANT[name], "fastq" if "fq" in name else "fasta")
    version = ".1" * (name in ("patent.embl", "alleles.dat"))
    meant = [(record.id + version, str(record.seq)) for record in clean]
    assert records(REPORTED / name) == meant
    if not name.endswith(".gz"):
        content = (REPORTED / name).read_bytes()
        for line_end in (b"\r\n", b"\r"):
            assert records(lzma.compress(content.replace(b"\n", line_end))) == meant
        for size in (7, 100):
            monkeypatch.setattr(bulk, "CHUNK_BYTES", size)
            monkeypatch.setattr(LIMITS, "text_chunk_characters", size)
            assert records(content * 3) == meant * 3


@pytest.mark.parametrize(
    ("content", "meant"),
    [
        (">a\nMKLE.\n>b\nMELF.\n", "a MKLE* b MELF*"),
        (">a\nMK..LE\n>b\nM.ELF\n", "a MK**LE b M*ELF"),
        (">a\nMK.LE\n>b\nMELFF\n", "a MKLE b MELFF"),
        (">a\nMK....LE\n", "a MKLE"),
        (">a\nAC.GT.\n", "a ACGT"),
        ("@a\nAC?T.\n+\nIIIII\n", "a ACNTN"),
        (
            ">a\nMKLE\n>P1;b\nKINASE\nMKLE*\n>F1;c\n\nMK\nLE*\nC;Species: yeast\n",
            "a MKLE b MKLE c MKLE",
        ),
        (">F1;size=9\nACGT\nAC\n>P1;a\nMKLE*\n", "F1;size=9 ACGTAC P1;a MKLE*"),
        (f">P1;a\n{'MKLE' * 15}\nMK*\n", f"P1;a {'MKLE' * 15}MK*"),
        ("# note\n" * 30 + ">a\nAC\n#>b\n#GG\n>c\nT\n", "a AC c T"),
        (">a\n;>old\nAC\n", "a AC"),
        ("@a\nAC\n+\nII\n# note\n\0@b\n\n+\n", "a AC b "),
        (">P1;a\n50%41 \u00e9\nMKLE*\n", "a MKLE"),
        ("\ufeff>a\nAC\ufeff>b\nGT\n\ufeff; note\n>c\nT", "a AC b GT c T"),
        ("\ufeff@a\nAC\n+\nII\n\ufeff@b\nGT\n+\n--\n--\n@c\nT\n+\n#\n", "a AC b GT c T"),
        (">a\nAC\0>b\nGT\n\0\0>c\nT\n\0\n", "a AC b GT c T"),
        (">P1;a\nKinase\nMKLE\n>F1;b\n\nACGT\n", "a MKLE F1;b ACGT"),
        ("# note\nLOCUS p\nORIGIN\nac\n//\n" * 2, "p AC p AC"),
        ("LOCUS\tp\nCOMMENT see\n//example\nORIGIN\nacgt\n//\n", "p ACGT"),
        ("ID   a; 4 BP.\nSQ   Sequence 9 BP;\n acgt\n//\n", "a ACGT"),
        ("LOCUS a_14 bp\nVERSION     .\nORIGIN\n 1 acgt\n//\n", "a_1 ACGT"),
    ],
)
def test_their_variations(content, meant):
    assert " ".join(map(" ".join, records(content.encode()))) == meant


def test_pir_is_not_split_in_bulk(monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 64)
    assert records(b">P1;a\nKINASE\nMKLE*\n" * 20) == [("a", "MKLE")] * 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((REPORTED / "zeroed.faa").read_bytes(), "x00' after letter 30"),
        ((REPORTED / "lane-cut.fq.gz").read_bytes(), "truncated"),
        (b">a\nACGT\n\0\0\0\0", "x00' after letter 4"),
        (b">a\nAC\0\0\0>b\nAC\n", "x00' after letter 2"),
        (b">a\n >b\nGT\n", "a '>' inside"),
        (b"@a\nAC\n+\nII\nI\n", "record 1: 'I' follows it"),
        (b">a\nAC\n#>b\nGT\n", "commented out"),
        (b"LOCUS a_15 bp\nORIGIN\n 1 acgt\n//\n", "length of 15, but holds 4"),
        (b"LOCUS a 4 bp\nCONTIG join(b:1..4)\n//\n", "holds no sequence"),
    ],
)
def test_damage_is_still_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        records(content)


@pytest.mark.parametrize(
    ("letters", "said"), [("MK.LE", "read as stops"), ("MK...LE", "left out"), ("MK.V", "left out")]
)
def test_dots_that_could_be_either_get_a_warning(letters, said, caplog):
    read_one(letters, "query")
    assert said in caplog.text


@pytest.mark.parametrize("file_format", ["genbank", "embl"])
def test_ids_and_descriptions_are_biopythons(file_format):
    text = "".join(
        SeqRecord(Seq("ACGT"), name, "locus", about, annotations={"molecule_type": "DNA"}).format(
            file_format
        )
        for name, about in [("X1.2", "a long one. " * 20 + "End"), ("X2", "short."), ("a.b", "x")]
    )
    read = read_all(io.StringIO(text), "queries")
    assert [(read.ids.text(row), read.descriptions.text(row)) for row in range(3)] == [
        (record.id, record.description) for record in SeqIO.parse(io.StringIO(text), file_format)
    ]


def test_only_queries_from_an_earlier_step_may_be_empty(tmp_path, caplog):
    path = tmp_path / "none.fq.gz"
    path.write_bytes(gzip.compress(b""))
    assert records(path) == records(path, "reads") == records("/dev/null") == []
    assert caplog.text.count("holds no records") == 3
    with pytest.raises(InputError, match="is empty"):
        records(path, "targets")
    with pytest.raises(InputError, match="no record begins"):
        records(b"\n" * 70000 + b">a\nAC\n")


class Endless:
    def __init__(self, beginning, filling):
        self.next, self.filling = beginning, filling * ((1 << 16) // len(filling))
        self.reads = 0

    def read(self, size):
        self.reads += 1
        assert self.reads < 2000, "the limit is not enforced"
        given, self.next = self.next, self.filling
        return given


def peak_until_refused(source, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            records(source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "beginning", [b">", b">a\nAC\n>", b"@", b"@a\nA\n+\nI\n@", b"LOCUS ", b"ID   a\nDE   "]
)
def test_an_endless_header(beginning):
    number = 2 if beginning.endswith((b"\n>", b"\n@")) else 1
    cause = f"record {number}: the header is longer than the limit of {MAX_HEADER:,}"
    assert peak_until_refused(Endless(beginning, b"x"), cause) < 150e6


@pytest.mark.parametrize("beginning", [b">a\n", b"@a\n", b"LOCUS a\nORIGIN\n"])
def test_an_endless_sequence(beginning, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LENGTH", 4_000_000)
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(bulk, "LONGEST_RECORD", 1 << 20)
    endless = Endless(beginning, b"ACGT" * 15 + b"\n")
    assert peak_until_refused(endless, "record 1: longer than the limit") < 5e6


def test_mappings_and_open_files():
    path = REPORTED / "two.fq"
    meant, index = records(path), SeqIO.index(str(path), "fastq")
    assert records(dict(meant)) == records(index) == meant
    assert records(SeqIO.to_dict(index.values(), lambda r: r.id[1:]))[0] == ("One", meant[0][1])
    assert read_all(index, "queries").qualities.tobytes().startswith(b"FGHI")
    index.close()
    for mode in ("r", "rb"):
        with open(path, mode) as file:
            assert records(file) == meant and not file.closed
        with pytest.raises(InputError, match=r"two\.fq: it is closed"):
            records(file)
    assert read_one(io.StringIO(">a\nAC\n"), "query").ids.text(0) == "a"
    assert records(io.StringIO("ACGT\nTT\n")) == [("0", "ACGT"), ("1", "TT")]


@pytest.mark.parametrize(
    ("query", "target", "alphabet", "warns"),
    [
        ("repeat.faa", "repeat.faa", "protein", True),
        ("repeat.faa", "proteome.faa", "protein", False),
        ("repeat2.faa", "proteome.faa", "protein", False),
        ("repeat2.faa", "repeat2.faa", "protein", False),
        ("scaffold.fa", "scaffold.fa", "dna", False),
        ("N" * 500 + "MR", "N" * 50, "dna", False),
        ("ATGNNKNNKNNKNNK", "NNKNNKNNS", "dna", True),
        ("GGIGAYYTIGCIGAYGGIGC", "refs.fa", "dna", False),
        ("GGIGACCTIGCIGATGGIGC", "GGIGACCTIGCIGATGGIGC", "dna", False),
        ("GAIGA", "GAIGA", "protein", False),
    ],
)
def test_the_alphabet(query, target, alphabet, warns):
    sides = [
        read_all(REPORTED / side if "." in side else [side], "queries") for side in (query, target)
    ]
    said = []
    assert alphabets.choose(sides, None, said.append) == alphabet and bool(said) == warns


@pytest.mark.parametrize("options", [(), ("--matrix=NUC.4.4", "--gap-open=10", "--gap-extend=6")])
def test_inosine_scores_as_n(cli, options):
    with_i, with_n = (
        cli(REPORTED / name, REPORTED / "refs.fa", *options, "--format=sam").out
        for name in ("primer-i.fa", "primer-n.fa")
    )
    assert with_i == with_n and "\tref1\t31\t" in with_i


@pytest.mark.parametrize("name", ["tsv", "sam", "paf", "blast6", "pairwise"])
def test_no_queries_give_no_hits(cli, name, caplog):
    done = cli("/dev/null", REPORTED / "refs.fa", "--format", name)
    assert all(line.startswith(("query\t", "@")) for line in done.out.splitlines())
    assert [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING] == [
        "/dev/null: holds no records"
    ]
