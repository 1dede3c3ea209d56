"""Other libraries' records, single sequences, and what a hit says about its two sequences."""

import pickle

import pysam
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from support import DATA

from pyswgpu import InputError
from pyswgpu.inputs.reading import read_all

FASTQ = "@a first read\nAACGT\n+\nABCDE\n@b\nTTG\n+\nIJK\n"


def fields(source):
    read = read_all(source, "queries")
    parts = read.ids, read.descriptions, read.letters
    qualities = None if read.qualities is None else read.qualities.tobytes()
    return [[part.text(row) for part in parts] for row in range(len(read))], qualities


def test_pysams_and_mappys_records(tmp_path):
    (path := tmp_path / "reads.fq").write_text(FASTQ)
    meant = [["a", "first read", "AACGT"], ["b", "", "TTG"]], b"ABCDE\nIJK\n"
    for persist in (True, False):
        with pysam.FastxFile(str(path), persist=persist) as file:
            assert fields(file) == meant
    with pysam.FastxFile(str(path)) as file:
        first = next(file)
    assert fields(first) == fields({"a": first}) == (meant[0][:1], b"ABCDE\n")
    # mappy.fastx_read yields tuples, with a comment only if it is asked for.
    assert fields([("a", "AACGT", "ABCDE", "first read"), ("b", "TTG", "IJK", None)]) == meant
    assert fields([("a", "AACGT", None)]) == ([["a", "", "AACGT"]], None)

    (path := tmp_path / "genome.fa").write_text(">x\nAC\nGT\n>y\nT\n")
    with pysam.FastaFile(str(path)) as indexed, pysam.FastxFile(str(path)) as file:
        assert fields(indexed) == fields(file) == ([["x", "", "ACGT"], ["y", "", "T"]], None)


def test_an_aligned_read_is_taken_as_it_was_sequenced(tmp_path):
    rows = ["@SQ SN:x LN:9", "a 16 x 1 9 5M * 0 0 ACGTT EDCBA", "a 256 x 2 0 5M * 0 0 * *"]
    (path := tmp_path / "reads.sam").write_text("\n".join(rows).replace(" ", "\t") + "\n")
    with pysam.AlignmentFile(path) as file:
        assert fields(read for read in file if not read.is_secondary) == (
            [["a", "", "AACGT"]],
            b"ABCDE\n",
        )
    with pysam.AlignmentFile(path) as file, pytest.raises(InputError, match="2: a has no sequence"):
        fields(file)


def test_a_second_primer_is_not_taken_for_qualities():
    with pytest.raises(InputError, match="has two sequences"):
        fields([("16S", "GTGCCAGCAG", "GGACTACNVG")])


def test_one_record_serves_as_a_collection():
    assert fields(Seq("ACGT")) == ([["0", "", "ACGT"]], None)
    assert fields(SeqRecord(Seq("ACGT"), "a", description="a gene")) == (
        [["a", "gene", "ACGT"]],
        None,
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("HEAGAWGHEE", "looks like a sequence"),
        ("acgtacgt", "looks like a sequence"),
        ("MKVLE\n" * 2000, "looks like a sequence"),
        (">a\nACGT\n", "StringIO"),
        ("proteins", "No such file"),
        ("ACGT.fa", "No such file"),
    ],
    ids=len,
)
def test_a_bare_string_is_a_path(text, said):
    with pytest.raises(InputError, match=said) as refusal:
        fields(text)
    assert len(str(refusal.value)) < 200


def test_a_hit_describes_its_sequences(cpu):
    sides = [
        SeqIO.to_dict(SeqIO.parse(DATA / name, "fasta")) for name in ("queries.fa", "proteins.fa")
    ]
    with cpu.aligner() as aligner:
        hits, bare = (
            aligner.search(
                DATA / "queries.fa",
                DATA / "proteins.fa",
                top=2,
                target_range=(5, 40),
                score_only=only,
            )
            for only in (False, True)
        )
    for side, records in zip(("query", "target"), sides, strict=True):
        for row, hit in enumerate(hits):
            record = records[getattr(hit, f"{side}_id")]
            span = getattr(hit, f"{side}_end") - getattr(hit, f"{side}_start")
            meant = record.description.partition(" ")[2], len(record), span / len(record)
            names = [f"{side}_{name}" for name in ("description", "length", "coverage")]
            for each in (hit, pickle.loads(pickle.dumps(hit))):
                assert tuple(getattr(each, name) for name in names) == meant
            assert tuple(getattr(hits, name)[row] for name in names) == meant
            assert tuple(getattr(bare[row], name) for name in names) == (*meant[:2], None)
