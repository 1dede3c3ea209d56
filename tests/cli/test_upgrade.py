"""An unfinished run of an earlier release goes on only if this one would have written the same."""

import json
from pathlib import Path

import pytest
from support import failing_after

DNA, PROTEIN = "GATTACAGGCTTACCGATGCATTGACCA", "MKVLAAGIVGLCWHDEXUPQRS"
FILES = {
    "dna": f">a\n{DNA}\n>b\n{DNA[2:]}\n",
    "rna": f">a\n{DNA.replace('T', 'U')}\n>b\n{DNA[2:]}\n",
    "codes": f">a\n{DNA}N{DNA}\n>b\n{DNA[2:]}\n",
    "later": f'>a\n{DNA}\n>"#b\n{DNA}NU\n',
    "protein": f">a\n{PROTEIN}\n>b\n{PROTEIN[2:]}\n",
    "quote": f'>a"\n{DNA}\n>b\n{DNA[2:]}\n',
    "described": f'>a 5" end\n{DNA}\n>b\n{DNA[2:]}\n',
    "hash": f">#a\n{DNA}\n>b\n{DNA[2:]}\n",
    "track": f">track1\n{DNA}\n>b\n{DNA[2:]}\n",
}
# Each command, and the change that is named if it must start afresh.
RUNS = {
    "homologs protein protein": "homologs",
    "homologs protein protein --no-correction": "homologs",
    "protein protein": "E-values",
    "dna dna --format=gff3": "E-values",
    "dna dna --format=blast6 --columns=6": "E-values",
    "dna dna --format=bed --max-evalue=1": "E-values",
    "dna dna --score-only": "E-values",
    "dna dna --columns=query,score,cigar": None,
    "dna dna --format=bed": None,
    "dna dna --mode=global --format=sam": "MAPQ",
    "find dna dna --format=paf": "MAPQ",
    "find codes codes": None,
    "find dna dna --format=blast6 --columns=btop": "btop",
    "protein protein --mode=global": None,
    "protein protein --format=a3m": None,
    "codes codes --mode=global": "ambiguity codes",
    "codes codes --free-ends=query-end --format=bed --min-identity=0.5": "ambiguity codes",
    "codes codes --mode=global --score-only": None,
    "codes dna --mode=global": None,
    "later codes --mode=global --columns=query,identity,query_aligned": None,
    "rna dna --mode=global": None,
    "rna dna --format=blast6 --columns=btop": "btop",
    "dna rna --format=stockholm": "RNA",
    "rna dna --mode=global --format=pairwise": "RNA",
    "dna quote --mode=global": "ids",
    "quote dna --mode=global --format=blast6": None,
    "described dna --mode=global": None,
    "described dna --columns=query_description": "descriptions",
    "hash dna --mode=global --format=blast6": "ids",
    "hash dna --mode=global --format=gff3": "ids",
    "dna track --format=bed": "ids",
    "track dna --format=bed": None,
}


@pytest.fixture(autouse=True)
def _beside_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def as_version_1(path):
    record = json.loads(Path(path).read_text())
    for key in ("release", "command", "compress_last", "other_outputs"):
        del record[key]
    Path(path).write_text(json.dumps(record | {"version": 1}))


@pytest.mark.parametrize(("command", "change"), RUNS.items())
def test_a_run_of_the_first_release(cli, command, change):
    words = *command.split(), "-o", "out", "--resume"
    with failing_after(1):
        cli(*words, status=1)
    as_version_1("out.resume")
    said = cli(*words).err
    assert ("resuming after 1 " in said, said.count("afresh")) == (not change, bool(change))
    assert not change or change in said.partition("0.1.0 began this run")[2].splitlines()[0]
    assert Path("out").read_text() == cli(*command.split()).out


def test_a_folder_keeps_no_file_of_the_first_release(cli):
    words = "hash", "dna", "--format=a3m", "-o", "out/", "--resume"
    with failing_after(1):
        cli(*words, status=1)
    as_version_1("out/.pyswgpu.resume")
    (finished,) = Path("out").glob("_a@*")
    finished.rename("out/_A.a3m")
    Path("out/.a3m.partial").write_text("_a.a3m\n")
    Path("out/mine.a3m").touch()
    assert "starting afresh" in cli(*words).err
    assert {path.name for path in Path("out").iterdir()} == {finished.name, "b.a3m", "mine.a3m"}


def test_a_mistyped_command_costs_no_outdated_run(cli):
    with failing_after(1):
        cli("dna", "dna", "-o", "out", status=1)
    as_version_1("out.resume")
    before = Path("out.partial").read_bytes()
    assert (
        "--top was not given" in cli("dna", "dna", "-o", "out", "--resume", "--top=1", status=1).err
    )
    assert Path("out.partial").read_bytes() == before
