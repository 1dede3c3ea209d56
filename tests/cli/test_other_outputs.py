"""Folders, saved profiles and plots are complete after a closed pipe, and after a resumed run."""

import gzip
import os
import shutil
import subprocess

import pytest
from support import DATA, SMALL_STEPS, command, failing_after, run

QUERIES, PROTEINS = DATA / "queries.fa", DATA / "proteins.fa"
SEARCH = "homologs", QUERIES, PROTEINS, "--query-range=1:7", "--target-range=:60"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "other", ["--save-profiles=p.pssm", "--save-profiles=p/", "--plot=p.svg", "--output=hits.tsv"]
)
def test_a_closed_pipe_costs_no_other_output(cpu, tmp_path, closed_pipe, other):
    words = *SEARCH, other, *cpu.flags, "-q"
    if "output" in other:
        words += ("--save-profiles=/dev/stdout",)
    run(*words)
    expected = contents(tmp_path)
    for path in expected:
        (tmp_path / path).write_text("older")
    done = subprocess.run(
        command(*words, prelude=SMALL_STEPS), stdout=closed_pipe, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert expected and contents(tmp_path) == expected


@pytest.mark.parametrize("plot", [(), ("--plot=p.svg",)])
def test_a_closed_pipe_ends_the_search_once_the_plot_is_full(cli, tmp_path, closed_pipe, plot):
    words = DATA / "reads.fq", DATA / "lambda.fa", *plot
    cli(*words, "--query-range=:12")
    expected = contents(tmp_path)
    for path in expected:
        os.remove(path)
    with failing_after(12):
        cli(*words, "-o", f"/dev/fd/{closed_pipe}")
    assert contents(tmp_path) == expected


@pytest.fixture
def interrupted(cli, tmp_path):
    """Leaves a run with four queries done. Gives its command, and the files of a whole run."""

    def leave(*outputs):
        cli(*SEARCH, *outputs)
        expected = contents(tmp_path)
        shutil.rmtree("out")
        with failing_after(4):
            cli(*SEARCH, *outputs, status=1)
        return (*SEARCH, *outputs, "--resume"), expected

    return leave


@pytest.mark.parametrize(
    "outputs", ["-o out/ --format a3m", "-o out/hits.tsv --save-profiles out/"], ids=["a3m", "pssm"]
)
def test_files_that_are_gone_or_changed_are_made_again(cli, tmp_path, interrupted, outputs):
    words, expected = interrupted(*outputs.split())
    gone, changed, cut, kept = sorted((tmp_path / "out").glob("*@*"))
    gone.unlink()
    changed.write_bytes(changed.read_bytes()[::-1])
    cut.write_bytes(b"")
    untouched = kept.stat().st_ino
    said = cli(*words).err
    assert "resuming after 4 queries" in said and "making 3 such file(s) again" in said
    assert contents(tmp_path) == expected and kept.stat().st_ino == untouched


@pytest.mark.parametrize(
    ("saved", "partial"), [("p.pssm", "p.pssm.partial"), ("p/", "p/.pssm.partial")]
)
def test_a_damaged_partial_file_of_profiles_is_refused(cli, tmp_path, interrupted, saved, partial):
    words, expected = interrupted("-o", "out/hits.tsv", "--save-profiles", f"out/{saved}")
    path = tmp_path / "out" / partial
    intact = path.read_bytes()
    path.write_bytes(intact.replace(b"1", b"2"))
    assert f"{partial}: has been changed" in cli(*words, status=1).err
    path.unlink()
    assert f"{partial}: is gone" in cli(*words, status=1).err
    path.write_bytes(intact)
    cli(*words)
    assert contents(tmp_path) == expected


def test_compressed_profiles_resume(cli, tmp_path, interrupted):
    words, expected = interrupted("-o", "out/hits.tsv", "--save-profiles", "out/p.pssm.gz")
    assert "resuming after 4 queries" in cli(*words).err
    assert contents(tmp_path) == expected
    assert gzip.decompress((tmp_path / "out/p.pssm.gz").read_bytes()).count(b"PSI Gapped") == 6
