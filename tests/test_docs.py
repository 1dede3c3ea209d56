"""The documentation's examples run and print what they show, and its links lead somewhere."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest
from support import DATA, ROOT

from pyswgpu import aligner
from pyswgpu.cli import align, cluster, find, homologs
from pyswgpu.cli import map as map_verb
from pyswgpu.cli.main import main
from pyswgpu.formats import clusters
from pyswgpu.formats.blast6 import FIELDS
from pyswgpu.formats.tsv import COLUMNS

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """Those that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def output_of(command, capfd):
    """Runs `pyswgpu ...`, alone or into `head -n N` or `grep -v TEXT`, and `head` or `cat FILE`."""
    match shlex.split(command):
        case ["pyswgpu", *words, "|", "head", "-n", count]:
            assert main(words) == 0, command
            text = capfd.readouterr().out
        case ["pyswgpu", *words, "|", "grep", "-v", unwanted]:
            assert main(words) == 0, command
            lines = capfd.readouterr().out.splitlines(keepends=True)
            return "".join(line for line in lines if unwanted not in line)
        case ["pyswgpu", *words]:
            assert main(words) == 0, command
            return capfd.readouterr().out
        case ["head", "-n", count, name]:
            text = Path(name).read_text()
        case ["cat", name]:
            return Path(name).read_text()
        case _:
            pytest.fail(f"a console block cannot run this; use an sh block: {command}")
    return "".join(text.splitlines(keepends=True)[: int(count)])


@pytest.fixture(autouse=True)
def _beside_the_data(tmp_path, monkeypatch, cpu):
    (tmp_path / "data").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console")], ids=lambda page: page.name
)
def test_commands(page, capfd):
    for example in re.split(r"(?m)^\$ ", blocks(page, "console"))[1:]:
        command, _, shown = example.replace("\\\n", " ").strip().partition("\n")
        printed = output_of(command, capfd)
        assert not shown or printed.rstrip("\n") == shown, command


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
    own = set(re.findall(r"--[a-z-]+", map_verb.parser().format_help())) - flags - {"--help"}
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("mapping.md", "long-reads.md"))
    assert own <= set(re.findall(r"--[a-z-]+", pages))
    own = set(re.findall(r"--[a-z-]+", cluster.parser().format_help())) - flags - {"--help"}
    page = (ROOT / "docs/clustering.md").read_text()
    assert own | {*clusters.COLUMNS} <= set(re.findall(r"--[a-z-]+|\w+", page))
    assert {*COLUMNS, *FIELDS} <= set(
        re.findall(r"`(\w+)`", (ROOT / "docs/formats.md").read_text())
    )


def test_every_keyword_and_method_of_the_aligner_is_documented():
    page = (ROOT / "docs/python.md").read_text()
    keywords = inspect.signature(aligner.Aligner).parameters
    assert not [name for name in keywords if f"`{name}`" not in page]
    methods = [name for name in dir(aligner.Aligner) if not name.startswith("_")]
    assert not [name for name in methods if f"`{name}(" not in page]


@pytest.mark.parametrize(
    "page",
    [*PAGES, DATA / "README.md", ROOT / "tests/cases/README.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        file = page.parent / name if name else page
        return file.exists() and (not anchor or anchor in anchors(file))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert not [link for link in links if not resolves(link)]
