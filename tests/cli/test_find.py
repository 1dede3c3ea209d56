"""`pyswgpu find` as a user meets it. The sites themselves are tested in tests/engine."""

import shutil

import pytest
from reference import reverse_complement
from support import DATA, letters_by_id, table, tool, write_fasta

from pyswgpu import InputError

LAMBDA = DATA / "lambda.fa"
((NAME, GENOME),) = letters_by_id(LAMBDA).items()
FIRST, SECOND = GENOME[1000:1020], GENOME[30_000:30_022]


@pytest.fixture
def primers(tmp_path):
    """One with an ambiguity code, one reversed and a letter short, and one that is nowhere."""
    patterns = [
        FIRST[:5] + "N" + FIRST[6:],
        reverse_complement(SECOND[:10] + SECOND[11:]),
        "C" * 20,
    ]
    return write_fasta(tmp_path / "primers.fa", patterns, "p")


def test_rows_have_edits_in_place_of_scores(cli, primers):
    header, first, second = table(cli("find", primers, LAMBDA, "--max-edits=1").out)
    assert header == [
        *("query", "target", "strand", "edits", "query_start", "query_end"),
        *("target_start", "target_end", "identity", "cigar"),
    ]
    assert first == ["p0", NAME, "+", "0", "1", "20", "1001", "1020", "1.0000", "20="]
    assert second[:8] == ["p1", NAME, "-", "1", "1", "21", "30001", "30022"]
    assert table(cli("find", primers, LAMBDA).out)[1:] == [first]
    assert table(cli("find", primers, LAMBDA, "--max-edits=1", "--no-gaps").out)[1:] == [first]
    assert table(cli("find", primers, LAMBDA, "--max-edits=1", "--exact-end=15").out)[1:] == [first]


@pytest.mark.parametrize("name", ["tsv", "bed", "sam", "paf", "pairwise", "blast6"])
def test_python_writes_what_the_command_does(cli, cpu, primers, tmp_path, name):
    printed = cli("find", primers, LAMBDA, "--max-edits=1", "--format", name).out
    with cpu.aligner(mode="global", match=9) as aligner:
        hits = aligner.find(primers, LAMBDA, max_edits=1)
    hits.write(path := tmp_path / f"sites.{name}")
    assert path.read_text() == printed
    assert [hit.edits for hit in hits] == hits.to_pandas()["edits"].tolist() == [0, 1]


def test_bed_counts_from_0(cli, primers):
    assert table(cli("find", primers, LAMBDA, "--max-edits=1", "--format=bed").out) == [
        [NAME, "1000", "1020", "p0", "0", "+"],
        [NAME, "30000", "30022", "p1", "1", "-"],
    ]
    aligned = table(cli(primers, LAMBDA, "--format=bed", "--query-range=0:1").out)
    assert aligned == [[NAME, "1000", "1020", "p0", "37", "+"]]
    assert table(cli(LAMBDA, LAMBDA, "--format=bed", "--strand=forward").out)[0][4] == "1000"


def test_samtools_agrees_with_the_tags(cli, primers, tmp_path):
    path, picture = tmp_path / "sites.sam", tmp_path / "sites.svg"
    cli("find", primers, LAMBDA, "--max-edits=1", "-o", path, "--plot", picture)
    records = [row for row in table(path.read_text()) if not row[0].startswith("@")]
    assert [row[1] for row in records] == ["0", "16", "4"] and records[0][5] == "5=1X14="
    assert not tool("samtools", "calmd", path, shutil.copy(LAMBDA, tmp_path))[1]
    assert "p1" in picture.read_text()


def test_a_query_file_may_be_named_find(cli, primers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(primers, "find")
    assert cli("find", LAMBDA, "--top", 1).out == cli(primers, LAMBDA, "--top", 1).out
    assert cli("find", "find", LAMBDA).out == cli("find", primers, LAMBDA).out


@pytest.mark.parametrize(
    "option", ["--max-edits=-1", "--max-edits=10001", "--exact-end=-2", "--top=1"]
)
def test_bad_options_get_one_line(cli, primers, option):
    (line,) = cli("find", primers, LAMBDA, option, status=2).err.splitlines()
    assert option[2:].partition("=")[0] in line


def test_a_genome_is_no_pattern(cpu):
    with cpu.aligner() as aligner, pytest.raises(InputError, match=r"record 2 .*swapped"):
        aligner.find([FIRST, GENOME * 3], [FIRST])
