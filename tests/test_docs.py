"""The documentation's examples run, and print what they show."""

import doctest
import re
import shlex

import pytest
from support import DATA, ROOT

from pyswgpu import aligner
from pyswgpu.cli import align, find, homologs
from pyswgpu.cli.main import main
from pyswgpu.formats.blast6 import FIELDS
from pyswgpu.formats.tsv import COLUMNS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()))


@pytest.fixture(autouse=True)
def _beside_the_data(tmp_path, monkeypatch, cpu):
    (tmp_path / "data").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console")], ids=lambda page: page.name
)
def test_commands(page, capfd):
    for example in re.split(r"(?m)^\$ pyswgpu ", blocks(page, "console"))[1:]:
        words, _, shown = example.strip().partition("\n")
        assert main(shlex.split(words)) == 0
        printed = capfd.readouterr().out
        assert not shown or printed == shown + "\n"


@pytest.mark.parametrize(
    "source",
    [aligner.Aligner.__doc__, *filter(None, (blocks(page, "python") for page in PAGES))],
    ids=len,
)
def test_python(source):
    examples = doctest.DocTestParser().get_doctest(
        source, {"Aligner": aligner.Aligner}, "docs", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_every_option_and_column_is_documented():
    flags = set(re.findall(r"--[a-z-]+", align.parser().format_help())) - {"--help"}
    assert flags <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/command-line.md").read_text()))
    own = set(re.findall(r"--[a-z-]+", find.parser().format_help())) - flags - {"--help"}
    assert own <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/find.md").read_text()))
    own = set(re.findall(r"--[a-z-]+", homologs.parser().format_help())) - flags - {"--help"}
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("homologs.md", "profiles.md"))
    assert own <= set(re.findall(r"--[a-z-]+", pages))
    assert {*COLUMNS, *FIELDS} <= set(
        re.findall(r"`(\w+)`", (ROOT / "docs/formats.md").read_text())
    )
