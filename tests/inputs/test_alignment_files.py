"""Alignments as aligners write them, each against the same alignment in FASTA."""

import gzip
import io
import random
import re

import pytest
from Bio import AlignIO, SeqIO
from support import CASES, PROTEIN, mutated, random_letters, tool

from pyswgpu import InputError, Profile
from pyswgpu.inputs.profiles import reading
from pyswgpu.inputs.profiles.queries import ProfileQueries
from pyswgpu.inputs.reading import read_all, read_blocks

FORMATS = CASES / "formats"
OMEGA = FORMATS / "aligners/omega.afa"
WRITTEN = [
    *FORMATS.glob("*.al[in]"),
    *(path for path in (FORMATS / "aligners").iterdir() if path.suffix != ".afa"),
]
FIRST, SECOND = ((FORMATS / name).read_text() for name in ("first.a3m", "second.a3m"))


def profiles(path):
    return [(each.letters, each.scores.tolist()) for each in reading.read(str(path))]


def profile_of(text):
    meant = Profile.from_alignment(SeqIO.parse(io.StringIO(text), "fasta"))
    return meant.sequence, meant.scores.tolist()


def assert_has_the_rows(path, fasta):
    assert profiles(path) == [profile_of(fasta)]
    read = read_all(path, "targets")
    assert [read.letters.text(row) for row in range(len(read))] == [
        re.sub("[.-]", "", str(row.seq)).upper() for row in SeqIO.parse(io.StringIO(fasta), "fasta")
    ]


@pytest.mark.parametrize("path", sorted(WRITTEN), ids=lambda path: str(path.relative_to(FORMATS)))
def test_what_aligners_write(path, tmp_path):
    fasta, content = path.with_suffix(".afa").read_text(), path.read_bytes()
    assert_has_the_rows(path, fasta)
    edited = re.sub(rb"[ \t]*\n", b"\r\n", content.rstrip())
    (other := tmp_path / "other").write_bytes(gzip.compress(b"\xef\xbb\xbf" + edited))
    assert_has_the_rows(other, fasta)
    if path.suffix not in (".ali", ".pir"):
        other.write_bytes(content * 2)
        assert profiles(other) == [profile_of(fasta)] * 2


@pytest.mark.parametrize(
    "name", ["clustal", "msf", "phylip", "phylipnon", "nexus", "nexusnon", "pir"]
)
def test_what_emboss_writes(name, tmp_path):
    tool("seqret", "-sequence", OMEGA, "-osformat", name, "-outseq", tmp_path / "out", "-auto")
    assert_has_the_rows(tmp_path / "out", OMEGA.read_text())


def test_what_hmmalign_writes(tmp_path):
    tool("hmmbuild", tmp_path / "model", OMEGA)
    (tmp_path / "rows").write_text(
        re.sub(r"(?m)^[^>].*", lambda row: row[0].replace("-", ""), OMEGA.read_text())
    )
    fasta, *others = (
        tool("hmmalign", "--outformat", name, tmp_path / "model", tmp_path / "rows")[0]
        for name in ("afa", "clustal", "clustallike", "phylip", "phylips")
    )
    for text in others:
        (tmp_path / "out").write_text(text)
        assert_has_the_rows(tmp_path / "out", fasta)


def test_stockholm_serves_as_sequences(tmp_path):
    text = format(AlignIO.read(OMEGA, "fasta"), "stockholm")
    (path := tmp_path / "out").write_text(text)
    assert_has_the_rows(path, OMEGA.read_text())
    path.write_text(text * 2)
    assert len(read_all(path, "targets")) == 10
    path.write_text(text + text.removesuffix("//\n"))
    with pytest.raises(InputError, match="truncated"):
        read_all(path, "targets")


@pytest.mark.parametrize(
    "title", ["PileUp of reads", "#NEXUS project", "A multiple sequence alignment\nof May 3", "2 4"]
)
def test_a_title_above_fasta_names_no_format(title):
    assert read_all(io.StringIO(f"{title}\n>a\nAC-GT\n"), "targets").letters.text(0) == "ACGT"


def test_msf_under_gcgs_preamble_or_none(tmp_path):
    rest = (FORMATS / "aligners/omega.msf").read_text().partition("\n")[2]
    for preamble in ("", "!!AA_MULTIPLE_ALIGNMENT 1.0\nPileUp of: @list\n\n GapWeight: 8\n\n"):
        (tmp_path / "out").write_text(preamble + rest)
        assert_has_the_rows(tmp_path / "out", OMEGA.read_text())


def test_msf_with_a_column_of_gaps_alone(tmp_path):
    names = "".join(f"Name: {name} Len: 5 Check: 1 Weight: 1\n" for name in "12")
    (tmp_path / "out").write_text(
        f"MSF: 5 Type: P Check: 2 ..\n{names}//\n 1  5\n1 MK-LE\n2 M.~LE\n"
    )
    assert_has_the_rows(tmp_path / "out", ">1\nMK-LE\n>2\nM--LE\n")


def test_phylip_with_long_names(tmp_path):
    alignment = AlignIO.read(OMEGA, "fasta")
    wrapped = "".join(f"{row.id}  {row.seq[:60]}\n{row.seq[60:]}\n" for row in alignment)
    for text in (format(alignment, "phylip-relaxed"), f"5 100 S\n\n{wrapped}"):
        (tmp_path / "out").write_text(text)
        assert_has_the_rows(tmp_path / "out", OMEGA.read_text())
        assert read_all(tmp_path / "out", "targets").ids.text(1) == alignment[1].id


def test_rows_of_one_name_and_blocks_with_no_line_between(tmp_path):
    assert profiles(FORMATS / "repeated.sto") == profiles(FORMATS / "family.afa")
    (tmp_path / "out").write_text(
        re.sub(r"(?m)^[\s*:.]*\n", "", (FORMATS / "omega.aln").read_text())
    )
    assert_has_the_rows(tmp_path / "out", (FORMATS / "omega.afa").read_text())


@pytest.mark.parametrize("name", ["omega.phy", "muscle.phy", "omega.msf", "clustalw.nex"])
def test_a_file_that_states_its_size_is_refused_wherever_it_is_cut(name, tmp_path):
    content = (FORMATS / "aligners" / name).read_bytes()
    for size in range(20, content.rindex(b"KGK"), 7):
        (tmp_path / "cut").write_bytes(content[:size])
        with pytest.raises(InputError, match="cut"):
            profiles(tmp_path / "cut")


def test_a_title_above_fasta_is_no_alignment():
    for title in ("My multiple sequence alignment", "2 4", "CLUSTAL input"):
        assert read_all(io.StringIO(f"{title}\n\n>a\nMKLE\n"), "targets").letters.text(0) == "MKLE"


@pytest.mark.parametrize("name", ["dssp.a3m", "predicted.a3m"])
def test_hh_suites_annotations_are_no_rows(name):
    assert_has_the_rows(FORMATS / name, FIRST)


SHORTER = ">third\nMKVLAAGIVGLCWHDE\n>hit\n-RVLSAGLaVGLCWHDE\n"
VARIANT = FIRST.replace("MARGF", "MARGW")


@pytest.mark.parametrize(
    ("parts", "form"),
    [
        ([FIRST, SECOND], "{}\0"),
        ([FIRST, VARIANT, ">alone\nMKVLE\n"], "{}\0"),
        ([FIRST, VARIANT], "{}//\n"),
        ([FIRST, VARIANT, ">alone\nMKVLE\n"], "#93\t1\n{}"),
        ([FIRST, SHORTER, SECOND], "{}"),
        ([FIRST, SECOND], "{}"),
        ([FIRST, SHORTER], ">ss_pred\nCCH\n{}"),
        ([FIRST + FIRST], "{}"),  # ColabFold repeats the query for each database
        ([FIRST + "# a note\n" + VARIANT], "{}"),
    ],
)
def test_several_a3ms_in_one_file(parts, form, tmp_path):
    (tmp_path / "all").write_text("".join(map(form.format, parts)))
    assert profiles(tmp_path / "all") == [
        profile_of(each.replace("# a note", "")) for each in parts
    ]


def test_unaligned_sequences_are_not_as_many_alignments():
    with pytest.raises(InputError, match=r"alignment 1: row 2 \(t1\) has"):
        profiles(FORMATS / "relatives.faa")


@pytest.mark.parametrize("name", ["q.a3m", "Q.A3M.gz"])
def test_a_query_named_a3m_is_an_alignment(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(FIRST.encode()) if "gz" in name else FIRST.encode())
    (block,) = read_blocks(tmp_path / name, "queries", ProfileQueries(msa=False))
    assert len(block) == 1 and block.profiles.total
    assert len(read_all(tmp_path / name, "targets")) == 4


@pytest.mark.parametrize("has_hits", [True, False])
def test_a_file_of_several_that_we_write_reads_back(cpu, has_hits, tmp_path):
    rng = random.Random(2)
    query, other, alone = (random_letters(rng, 80, PROTEIN) for _ in range(3))
    queries = {"a": query, "b": other, "c": alone, "d": alone[:50]}
    targets = ["W" * 30]
    if has_hits:
        queries |= {"same": query, "variant": "W" + query[1:], "e 1-50": query[:50]}
        targets = [query, *(mutated(rng, each, PROTEIN, 0.2) for each in (query, other) * 3)]
    with cpu.aligner() as aligner:
        hits = aligner.homologs(queries, targets)
    hits.write(tmp_path / "all.a3m"), hits.write(f"{tmp_path}/each/", "a3m")
    singles = [path.read_text() for path in (tmp_path / "each").iterdir()]
    assert len(singles) == len(queries)
    assert sorted(profiles(tmp_path / "all.a3m")) == sorted(map(profile_of, singles))
