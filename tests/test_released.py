"""What is released stays as it is: outputs, the Python interface, and stored resume records."""

import gzip
import hashlib
import lzma
import runpy
import shutil
from pathlib import Path

import pytest
from support import CASES, DATA

from pyswgpu.backends import discovery
from pyswgpu.cli.main import main as pyswgpu
from pyswgpu.pypaswas.main import main as pypaswas
from pyswgpu.version import VERSION

RECORDED = CASES / "released"
COMMANDS = {
    name: words
    for name, *words in map(str.split, (RECORDED / "commands.txt").read_text().splitlines()[1:])
}

pytestmark = pytest.mark.simulates


@pytest.fixture(autouse=True)
def _beside_the_inputs(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(DATA)
    (tmp_path / "inputs").symlink_to(RECORDED / "inputs")
    (tmp_path / "cases").symlink_to(CASES / "misleading")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_commands(device, monkeypatch, name):
    program, *words = *COMMANDS[name], "-o", "out"
    backend = device.backend()
    monkeypatch.setattr(discovery, "open_backend", lambda _: backend)
    if program == "pyswgpu":
        assert pyswgpu([*words, *device.flags]) == 0
    else:
        choice = "--framework", device.info.framework, "--device_type", device.info.kind
        assert pypaswas([*words, *choice]) == 0
    written = Path("out").read_bytes().replace(f"\tVN:{VERSION}\tCL:".encode(), b"\tCL:")
    assert written == (RECORDED / name).read_bytes()


@pytest.mark.parametrize("program", ["interface", "searches"])
def test_the_python_interface(device, capsys, program):
    runpy.run_path(RECORDED / f"{program}.py")["main"](device.aligner)
    assert capsys.readouterr().out == (RECORDED / f"{program}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "options", "done", "digest"),
    [
        ("out", "", 6, "6860ec39b7796039f50ed3a64d1d609d3ee51a3e9ef3de8c895b29d78f972129"),
        (
            "out.gz",
            "--format pairwise --gap-open 4 --query-range 5:",
            171,
            "cf27fb1adb69dc6170eeb5c8f77690be98a3781ebc3b93807fae73aa9f6532f7",
        ),
    ],
    ids=["plain", "compressed"],
)
def test_a_resume_record_of_version_1(cli, name, options, done, digest):
    for suffix in (".partial", ".resume"):
        shutil.copyfile(CASES / "resume-1" / (name + suffix), name + suffix)
    words = "data/reads.fq", "data/lambda.fa", *options.split(), "-o", name, "--resume"
    assert f"resuming after {done} queries" in cli(*words, "--no-correction").err
    with (gzip.open if name.endswith(".gz") else open)(name, "rb") as written:
        assert hashlib.file_digest(written, "sha256").hexdigest() == digest


def test_classic_evalues_are_not_continued_with_corrected_ones(cli):
    shutil.copytree(CASES / "resume-1", ".", dirs_exist_ok=True)
    words = "data/reads.fq", "data/lambda.fa"
    said = cli(*words, "-o", "out", "--resume").err
    assert "starting afresh, since pyswgpu 0.1.0" in said and "resuming" not in said
    assert Path("out").read_text() == cli(*words).out


GLOBAL = "data/queries.fa", "data/proteins.fa", "--mode=global", "--top=2", "--query-range=:4"


def test_a_resume_record_of_version_2(cli):
    shutil.copytree(CASES / "resume-2", ".", dirs_exist_ok=True)
    assert "resuming after 2 queries" in cli(*GLOBAL, "-o", "out.xz", "--resume").err
    assert lzma.decompress(Path("out.xz").read_bytes()).decode() == cli(*GLOBAL).out


def test_a_resume_record_of_version_3(cli):
    shutil.copytree(CASES / "resume-3", ".", dirs_exist_ok=True)
    said = cli(*GLOBAL, "--format=a3m", "-o", "out/", "--resume").err
    assert "resuming after 2 queries" in said and "warning" not in said
    cli(*GLOBAL, "--format=a3m", "-o", "whole/")
    resumed, whole = (
        {path.name: path.read_bytes() for path in Path(name).iterdir()} for name in ("out", "whole")
    )
    assert len(whole) == 4 and resumed == whole
