"""What we write means to other programs what it means to us, whatever the ids are."""

import csv
import io
import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from Bio import SearchIO
from Bio.Seq import Seq
from support import CASES, DATA, letters_by_id, table, tool, write_fasta

from pyswgpu import OptionError, Profile
from pyswgpu.model.statistics import ungapped

MISLEADING = CASES / "misleading"
ENZYME, CONTIG = MISLEADING / "enzyme.faa", MISLEADING / "contig.fa"
PEPTIDE = "MKVLAAGIVGLCWHDE"


@pytest.fixture
def written(cpu, tmp_path):
    """The text for a hit of each query with each target, which all have the same letters."""

    def write(name, queries, targets, **options):
        with cpu.aligner() as aligner:
            sides = ([(each, PEPTIDE) for each in ids] for ids in (queries, targets))
            aligner.search(*sides, top=0).write(tmp_path / name, **options)
        return (tmp_path / name).read_text()

    return write


def test_tsv_is_quoted_as_by_a_csv_writer(cli, tmp_path):
    titles = [['"a', 'the 5" end'], ["b", "plain"], ['c"', '"'], ["d#1", "#2"], ['""', ""]]
    path = tmp_path / "q.fa"
    path.write_text("".join(f">{name} {about}\n{PEPTIDE}\n" for name, about in titles))
    expected = io.StringIO()
    rows = [["query", "query_description"], *titles]
    csv.writer(expected, delimiter="\t", lineterminator="\n").writerows(rows)
    assert cli(path, ENZYME, "--columns=query,query_description").out == expected.getvalue()


def test_no_line_of_a_table_is_a_comment(written):
    ids = ["#a", "b", '#"c', "#"]
    frame = pd.read_csv(io.StringIO(written("hits.tsv", ids, ["t"])), sep="\t", comment="#")
    assert frame["query"].tolist() == ids
    results = SearchIO.parse(io.StringIO(written("hits.m8", ids, ["#t"])), "blast-tab")
    assert [(unquote(each.id), *each.hit_keys) for each in results] == [(a, "#t") for a in ids]


def test_no_line_of_bed_is_a_comment_or_a_header(written):
    ids = ["#1", "track", "track1", "Browser", "tr|A|B", "a#", "t"]
    names = [row[0] for row in table(written("hits.bed", ["#q"], ids))]
    assert names == ["%231", "%74rack", "%74rack1", "%42rowser", *ids[4:]]


@pytest.mark.parametrize("sides", [(CONTIG, ENZYME), (ENZYME, CONTIG)])
def test_bed_lies_on_the_translated_side(cli, sides):
    ((name, start, end, other, _, strand),) = table(cli("homologs", *sides, "--format=bed").out)
    ((protein, residues),) = letters_by_id(ENZYME).items()
    assert (name, other, strand) == ("contig", protein, "-")
    gene = Seq(letters_by_id(CONTIG)[name][int(start) : int(end)])
    assert str(gene.reverse_complement().translate()) == residues


def test_gff3_escapes_what_its_specification_says_and_no_more(written):
    name = "#a/b (é)%;=&,|~"
    seqid, *_, attributes = table(written("hits.gff3", [name], [name]))[1]
    assert seqid == "%23a%2Fb%20%28%C3%A9%29%25%3B%3D%26%2C|%7E"
    assert attributes.split(";")[:2] == [
        "Name=#a/b (é)%25%3B%3D%26%2C|~",
        "Target=#a/b%20(é)%25%3B%3D%26%2C|~ 1 16",
    ]


def closing_lines(path):
    """Their K and lambda. psiblast cuts the series for K short, which adds up to 0.5% to it."""
    lines = path.read_text().splitlines()[-4:]
    return {line[:21]: tuple(map(float, line[21:].split())) for line in lines}


@pytest.mark.parametrize("matrix", ["BLOSUM62", "PAM30"])
def test_a_saved_profile_ends_as_psiblasts_does(cli, tmp_path, matrix):
    letters = list(letters_by_id(DATA / "queries.fa").values())[2]
    query, ours, theirs = write_fasta(tmp_path / "q.fa", [letters]), *(tmp_path / a for a in "ab")
    words = DATA / "proteins.fa", "-matrix", matrix, "-out_ascii_pssm", theirs
    tool("psiblast", "-query", query, "-num_iterations", 2, "-subject", *words)
    cli("homologs", query, query, "--matrix", matrix, "--save-profiles", ours)
    lines = ours.read_text().splitlines()
    layouts = [re.sub(r"\d", "0", each.read_text()).splitlines()[-6:] for each in (ours, theirs)]
    assert layouts[0] == layouts[1]
    for name, (k, lambda_) in closing_lines(theirs).items():
        assert closing_lines(ours)[name] == (pytest.approx(k, rel=0.005), lambda_)
    assert "".join(line.split()[1] for line in lines[3:-6]) == letters

    two_lines = tmp_path / "earlier.pssm"
    two_lines.write_text(re.sub(r".* Ungapped .*\n", "", ours.read_text()))
    assert np.array_equal(Profile.read(two_lines).scores, Profile.read(ours).scores)


def test_k_and_lambda_of_a_profile_are_psiblasts(tmp_path):
    letters = list(letters_by_id(DATA / "queries.fa").values())[2]
    query, saved = write_fasta(tmp_path / "q.fa", [letters]), tmp_path / "saved"
    words = "-save_pssm_after_last_round", "-out_ascii_pssm", saved, "-num_iterations", 2
    tool("psiblast", "-query", query, "-subject", DATA / "proteins.fa", *words)
    scores, (standard, _, (k, lambda_), _) = (
        Profile.read(saved).scores,
        closing_lines(saved).values(),
    )
    assert lambda_ != standard[1]
    for factor in (1, 3):
        expected = pytest.approx(k, rel=0.005), pytest.approx(lambda_ / factor, abs=1e-4)
        assert ungapped.of_profile(factor * scores) == expected
    for no_odds in (scores + 3, scores - 99, scores[:0]):
        assert ungapped.of_profile(no_odds) == (0, 0)


@pytest.mark.parametrize("name", ["x.xml", "x.CSV", "x.bcf", "x.fasta.zst", "x.json", "x.gtf"])
def test_the_name_of_a_format_that_is_not_written_is_refused(cli, written, tmp_path, name):
    (line,) = cli(ENZYME, ENZYME, "-o", tmp_path / name, status=2).err.splitlines()
    assert name in line and "--format" in line
    with pytest.raises(OptionError, match="--format"):
        written(name, ["q"], ["t"])
    assert not list(tmp_path.iterdir())
    cli(ENZYME, ENZYME, "-o", tmp_path / name, "--format=tsv")
    assert (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["csv", "x.txt", "x.out", "x.fasta.hits", "x.xml/hits"])
def test_a_name_that_promises_nothing_gets_tsv(written, name):
    assert written(name, ["q"], ["t"]).startswith("query\ttarget")


def test_other_outputs_keep_their_names_promise_too(cli, tmp_path):
    said = cli("trim", DATA / "reads.fq", DATA / "patterns.fa", "-o", tmp_path / "a.bam", status=2)
    assert ".fastq" in said.err
    said = cli("homologs", ENZYME, ENZYME, "--save-profiles", tmp_path / "a.hmm", status=2)
    assert ".pssm" in said.err
    assert not list(tmp_path.iterdir())
