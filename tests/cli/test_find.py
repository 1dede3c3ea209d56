"""`pyswgpu find` as a user meets it. The sites themselves are tested in tests/engine."""

import json
import shutil

import pytest
from reference import reverse_complement
from support import DATA, letters_by_id, table, tool, write_fasta

from pyswgpu import InputError
from pyswgpu.base.limits import LIMITS
from pyswgpu.formats.sam import Sam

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


@pytest.fixture
def frequent(tmp_path):
    """The second pattern has one best site, and the fourth two."""
    patterns = ["C" * 20, GENOME[100:109], "G" * 20, "GGATCC", FIRST, "ACGTA", "C" * 20]
    genome = write_fasta(tmp_path / "genome.fa", [GENOME[:3000], "TTGGATCCTT"])
    return "find", write_fasta(tmp_path / "frequent.fa", patterns, "p"), genome, "--max-edits=2"


@pytest.mark.parametrize("most", [1, 16])
@pytest.mark.parametrize("name", ["tsv", "sam", "paf"])
def test_a_pattern_written_in_parts_has_the_same_bytes(cli, frequent, monkeypatch, name, most):
    words = *frequent, "--format", name, "--query-range", "0:3" if most == 1 else "0:7"
    whole = cli(*words)
    monkeypatch.setattr(LIMITS, "sites_in_a_part", most)
    parted = cli(*words)
    assert parted.out == whole.out and len(whole.out.splitlines()) > 20
    assert parted.err.split(" cells")[0] == whole.err.split(" cells")[0]


def test_a_pattern_in_parts_has_one_panel(cli, frequent, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(LIMITS, "sites_in_a_part", 100)
    cli(*frequent, "--plot", picture := tmp_path / "sites.svg")
    assert [picture.read_text().count(f"<!-- p{number}") for number in range(7)] == [1] * 7


def test_resuming_begins_with_the_unfinished_pattern(cli, frequent, tmp_path, monkeypatch):
    path, rows = tmp_path / "sites.sam", Sam.rows
    expected = cli(*frequent, "--format=sam").out

    def failing(writer, results):
        if results.queries.first == 3 and results.continues:
            raise InputError("no more")
        return rows(writer, results)

    monkeypatch.setattr(LIMITS, "sites_in_a_part", 16)
    with monkeypatch.context() as patch:
        patch.setattr(Sam, "rows", failing)
        cli(*frequent, "-o", path, status=1)
    assert "\np3\t" in (tmp_path / "sites.sam.partial").read_text()
    assert json.loads((tmp_path / "sites.sam.resume").read_text())["queries_done"] == 3
    cli(*frequent, "-o", path, "--resume")
    assert path.read_text() == expected


def test_a_verb_stays_a_verb_beside_a_file_of_its_name(cli, primers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(primers, "find")
    assert "required: TARGETS" in cli("find", LAMBDA, status=2).err
    assert cli("./find", LAMBDA, "--top", 1).out == cli(primers, LAMBDA, "--top", 1).out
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
