"""U and T are one base, and no printed row mixes them."""

import io
import random

import pytest
from Bio import AlignIO, SeqIO
from Bio.Seq import Seq
from support import random_letters, table, tool, write_fasta

GENE = "GC" * 20 + random_letters(random.Random(1), 160)  # its first U comes late
AT = GENE.index("T", 80)
# Against the gene it has a mismatch at a T, a deletion and an insertion.
COPY = GENE[:AT] + "G" + GENE[AT + 1 : 120] + GENE[123:160] + "TT" + GENE[160:]


def spelled(letters, kind):
    return letters.replace("T", "U") if kind == "rna" else letters


def turned(letters, strand):
    return letters if strand == "+" else str(Seq(letters).reverse_complement())


@pytest.fixture(params=["rna dna", "dna rna", "rna rna"])
def kinds(request):
    return request.param.split()


@pytest.fixture(params="+-")
def strand(request):
    return request.param


@pytest.fixture
def pair(tmp_path, kinds, strand):
    return (
        write_fasta(tmp_path / "q.fa", [spelled(GENE, kinds[0])], "q"),
        write_fasta(tmp_path / "t.fa", [spelled(turned(COPY, strand), kinds[1])], "t"),
    )


def test_btop_is_that_of_blastn(cli, pair, kinds):
    (theirs,) = table(
        tool("blastn", "-task=blastn", "-dust=no", "-evalue=1e-20", "-outfmt=6 nident mismatch "
             "gaps", "-query", pair[0], "-subject", pair[1])[0]
    )  # fmt: skip
    ((btop, qseq, sseq),) = table(cli(*pair, "--format=blast6", "--columns=btop,qseq,sseq").out)
    runs = "".join(each if each.isdigit() else " " for each in btop).split()
    pairs = [each for each in btop if not each.isdigit()]
    gaps = pairs.count("-")
    assert [sum(map(int, runs)), len(pairs) // 2 - gaps, gaps] == list(map(int, theirs))
    assert btop.startswith(f"{AT}{spelled('T', kinds[0])}G")
    assert qseq.replace("-", "") == spelled(GENE, kinds[0])
    assert sseq.replace("-", "") == spelled(COPY, kinds[1])


def test_rows_are_spelled_as_their_sequences(cli, pair, kinds, strand):
    rows = table(cli(*pair, "--columns=query_aligned,target_aligned").out)[1]
    expected = [spelled(turned(*each), kind) for each, kind in
                zip([(GENE, strand), (COPY, strand)], kinds, strict=True)]  # fmt: skip
    assert [row.replace("-", "") for row in rows] == expected
    lines = cli(*pair, "--format=pairwise").out.splitlines()
    assert "".join(line.split()[2] for line in lines if line.startswith("q0")) == rows[0]


def test_stacked_hits_are_spelled_as_the_query(cli, cpu, pair, kinds, tmp_path):
    a3m = SeqIO.parse(io.StringIO(cli(*pair, "--format=a3m").out), "fasta")
    with cpu.aligner() as aligner:
        aligner.search(*pair).write(tmp_path / "hits.sto")
    for records in (a3m, AlignIO.read(tmp_path / "hits.sto", "stockholm")):
        rows = [str(record.seq).upper().replace("-", "") for record in records]
        assert rows == [spelled(GENE, kinds[0]), spelled(COPY, kinds[0])]


def test_each_record_has_its_own_spelling(cli, tmp_path):
    queries = write_fasta(tmp_path / "q.fa", ["UUGGAAAAGGAAGG", "TTGGAAAAGGAAGG"])
    target = write_fasta(tmp_path / "t.fa", ["CCTTCCTTTTCC"])
    rows = table(cli(queries, target, "--columns=query_aligned").out)[1:]
    assert rows == [["CCUUCCUUUUCC"], ["CCTTCCTTTTCC"]]


def test_selenocysteine_is_no_uracil(cli, tmp_path):
    query = write_fasta(tmp_path / "q.fa", ["MKWUEEFLUHHW"])
    target = write_fasta(tmp_path / "t.fa", ["MKWTEEFLUHHW"])
    assert cli(query, target, "--format=a3m").out.split()[-1] == "MKWTEEFLUHHW"
    assert cli(query, target, "--format=blast6", "--columns=btop").out == "3UT8\n"
