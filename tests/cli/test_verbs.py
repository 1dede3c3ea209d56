"""What every verb has in common: its help, and the options that `--resume` compares."""

from importlib import import_module

import pytest

from pyswgpu.cli import arguments
from pyswgpu.cli.main import main
from pyswgpu.cli.verbs import VERBS

HARMLESS = """--output --plot --format --resume --framework --device --device-type --max-memory
    --threads --scheduler --worker-timeout --quiet --verbose --debug --help --version"""


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        main([*words, "--help"])
    return capsys.readouterr().out.split("\n\n")


@pytest.mark.parametrize("verb", VERBS)
def test_help_opens_with_an_example_that_parses(capsys, verb):
    heading, example, *_ = help_of(capsys, verb)[1].splitlines()
    program, *words = example.split()
    assert (heading, program) == ("examples:", "pyswgpu")
    assert verb == "align" or words.pop(0) == verb
    if verb != "devices":
        import_module(f"pyswgpu.cli.{verb}").parser().parse(words)


def test_the_bare_help_opens_with_the_verbs(capsys):
    assert [line.split()[0] for line in help_of(capsys)[1].splitlines()[1:]] == list(VERBS)


@pytest.mark.parametrize("verb", ["align", "find", "homologs", "trim"])
def test_every_option_counts_for_resuming_unless_it_is_harmless(verb):
    parser = import_module(f"pyswgpu.cli.{verb}").parser()
    parser.add_argument("--yet-to-come")
    given = parser.parse(["q", "t"])
    vars(given).update(dict.fromkeys(vars(given), 1))
    counted = {"--" + name.replace("_", "-") for name in arguments.affecting_results(given)}
    offered = {flag for flag in parser._option_string_actions if flag.startswith("--")}
    assert counted == offered - set(HARMLESS.split())
