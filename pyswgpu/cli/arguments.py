"""The commands' options. Values are checked by the library, which the parser leaves them to."""

import argparse
import inspect
import re
import textwrap
from collections.abc import Sequence
from typing import Any, NoReturn, cast

from pyswgpu import formats
from pyswgpu.base import options
from pyswgpu.cli import remedies
from pyswgpu.cli.verbs import VERBS
from pyswgpu.errors import OptionError
from pyswgpu.formats.tsv import COLUMNS
from pyswgpu.inputs.blocks import Range
from pyswgpu.jobs.filters import Filters, ranges_of
from pyswgpu.model.scoring import choices
from pyswgpu.model.scoring.scheme import ENDS, MODES
from pyswgpu.pipeline.workers.opening import open_workers

# By where they go. An option that is not given is None, and the library's default applies.
SCORING = tuple(inspect.signature(choices.ScoringOptions).parameters)
DEVICE = tuple(inspect.signature(open_workers).parameters)
FILTERS = tuple(name for name in Filters.__annotations__ if name != "correction")
# Every other option counts for `--resume`. The format does too, but by the name that it comes to.
_NOT_AFFECTING_RESULTS = frozenset(
    ("query", "target", "output", "plot", "format", "resume", *DEVICE, "quiet", "verbose", "debug")
) | {"representatives"}
# Of these files only the presence counts. The resume record checks their content by itself.
_FURTHER_FILES = "mates", "mates_output", "representatives_from"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **settings)

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        remedies.check_dashes(words, self._option_string_actions, self.prog)
        return self.parse_args(words)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}; see {self.prog} --help")


def chosen(given: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """Returns those of the named options that were given."""
    return {name: getattr(given, name) for name in names if getattr(given, name) is not None}


def affecting_results(given: argparse.Namespace) -> dict[str, Any]:
    """Returns the given options that a resumed run must share with the unfinished one. A new option
    counts unless it is listed as harmless, so that none can be forgotten."""
    names = tuple(name for name in vars(given) if name not in _NOT_AFFECTING_RESULTS)
    return chosen(given, names) | {
        name: "given" for name in _FURTHER_FILES if vars(given).get(name)
    }


def ranges(given: argparse.Namespace) -> tuple[Range, Range]:
    """Returns the checked ranges of the queries and of the targets."""
    return ranges_of(cast(Filters, chosen(given, ("query_range", "target_range"))))


def spelled(values: dict[str, Any], verb: str | None) -> list[str]:
    """Returns the command that parses to these values."""
    words = ["pyswgpu", verb] if verb else ["pyswgpu"]
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if name in ("query", "target"):
            ambiguous = value in VERBS or (value.startswith("-") and value != "-")
            words.append(f"./{value}" if ambiguous else value)
        elif value is True:
            words.append(flag)
        elif isinstance(value, tuple):
            words += [flag, "{}:{}".format(*value)]
        elif value is not None and value is not False:
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words


def number(text: str) -> float:
    return float(text)


def _record_range(text: str) -> options.RecordRange:
    match = re.fullmatch(r"(\d*):(\d*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected A:B, A: or :B in whole numbers, not {text!r}")
    return int(match[1] or 0), int(match[2]) if match[2] else None


def choice(group: Any, flag: str, choices: Any, help: str) -> None:
    group.add_argument(flag, choices=list(choices), type=str.lower, help=help)


def switch(group: Any, flag: str, help: str) -> None:
    group.add_argument(flag, action="store_const", const=True, help=help)


def verb_parser(verb: str, operands: str, examples: str, about: str) -> Parser:
    """Returns a parser whose help opens with the examples, and then says what the verb does."""
    program = f"pyswgpu {verb}".rstrip()
    description = f"examples:\n{textwrap.indent(examples, '  ')}\n\n{about}"
    usage = " ".join(filter(None, (program, operands, "[options]")))
    return Parser(prog=program, usage=usage, description=description)


def two_file_parser(verb: str, files: tuple[str, str], examples: str, about: str) -> Parser:
    """Returns the same for a verb that takes two files, as `query` and `target`."""
    parser = verb_parser(verb, " ".join(files), examples, about)
    for name, shown in zip(("query", "target"), files, strict=True):
        parser.add_argument(name, metavar=shown, help=argparse.SUPPRESS)
    return parser


def devices_parser() -> Parser:
    parser = verb_parser("devices", "", "pyswgpu devices", "Lists and self-tests every device.")
    parser.add_argument("--debug", action="store_true", help="show tracebacks")
    return parser


def add_scoring(parser: Parser) -> None:
    group = parser.add_argument_group("scoring (a gap of k letters costs open + k*extend)")
    choice(group, "--mode", MODES, "default local; semiglobal aligns the whole query")
    about = f"global, but for any of {', '.join(ENDS)}"
    group.add_argument("--free-ends", metavar="A,B", help=about)
    add_scores(group)


def add_scores(group: Any) -> None:
    add = group.add_argument
    add("--matrix", metavar="NAME|FILE", help="a Biopython name or an NCBI file (BLOSUM62)")
    add("--match", type=number, metavar="N", help="for nucleotides (2)")
    add("--mismatch", type=number, metavar="N", help="for nucleotides (-3)")
    add("--gap-open", type=number, metavar="N", help="11 for proteins, 5 for DNA; 0 is linear")
    add("--gap-extend", type=number, metavar="N", help="1 for proteins, 2 for DNA")
    choice(group, "--preset", choices.PRESETS, "that tool's scoring; other options override it")
    add_letters(group)


def add_long_gaps(group: Any) -> None:
    about = "a second pair of gap costs, dearer to open; each gap takes the cheaper"
    group.add_argument("--long-gap-open", type=number, metavar="N", help=about)
    about = "of that pair, and less than --gap-extend"
    group.add_argument("--long-gap-extend", type=number, metavar="N", help=about)


def add_letters(group: Any) -> None:
    choice(group, "--alphabet", choices.ALPHABETS, "default: from the scoring, else the content")
    choice(group, "--strand", choices.STRANDS, "default both")


def add_filters(group: Any) -> None:
    add = group.add_argument
    add("--min-score", type=number, metavar="N", help="drop hits that score less")
    add("--min-identity", type=number, metavar="F", help="identical columns, as a fraction")
    add("--min-coverage", type=number, metavar="F", help="aligned part of the query, as a fraction")
    add("--min-target-coverage", type=number, metavar="F", help="the same for the target")
    add("--min-length", type=int, metavar="N", help="fewest columns of an alignment")
    switch(group, "--skip-self", "drop pairs with the same id")
    switch(group, "--score-only", "no traceback, so no coordinates or CIGAR")
    add_ranges(group)


def add_ranges(group: Any) -> None:
    for side in ("query", "target"):
        about = f"only these {side} records; 0-based, end excluded"
        group.add_argument(f"--{side}-range", type=_record_range, metavar="A:B", help=about)


def add_file_and_format(group: Any, format_names: Sequence[str]) -> None:
    group.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="default: standard output; .gz, .bz2, .xz and .zst compress",
    )
    choice(group, "--format", format_names, "default: from the extension of -o, else tsv")


def add_output(group: Any, format_names: Sequence[str] = formats.NAMES) -> None:
    add_file_and_format(group, format_names)
    about = f"for blast6, BLAST's names; for tsv, from: {', '.join(COLUMNS)}"
    group.add_argument("--columns", metavar="A,B", help=about)
    group.add_argument("--plot", metavar="FILE", help="a .png or .svg picture of the first hits")
    add_resume(group)


def add_mates(group: Any) -> None:
    about = "the second read of each pair, in the order of READS"
    group.add_argument("--mates", metavar="READS2", help=about)
    switch(group, "--interleaved", "READS holds only pairs, each read followed by its mate")


def add_resume(group: Any) -> None:
    switch(group, "--resume", "go on with the run that was writing -o's file")


def add_device(parser: Parser) -> None:
    group = parser.add_argument_group("device")
    choice(group, "--framework", options.FRAMEWORKS, "auto: CUDA, else OpenCL GPU, else CPU")
    group.add_argument("--device", metavar="N[,M]|all", help="as `pyswgpu devices` numbers them")
    choice(group, "--device-type", options.DEVICE_TYPES, "only a device of this kind")
    about = "cap on device memory: a share of what is free (0.8), or a size like 512M or 4G"
    group.add_argument("--max-memory", metavar="CAP", help=about)
    add_threads(group)
    about = "run on a Dask cluster; the options above then apply to each worker"
    group.add_argument("--scheduler", metavar="ADDRESS", help=about)
    about = "give up when the cluster has had no worker for this long; default: wait for the first"
    group.add_argument("--worker-timeout", type=number, metavar="SECONDS", help=about)


def add_threads(group: Any) -> None:
    about = "most cores to compute on; default: those that this process may use"
    group.add_argument("--threads", type=int, metavar="N", help=about)


def add_messages(parser: Parser) -> None:
    add = parser.add_argument_group("messages").add_argument
    add("-q", "--quiet", action="store_true", help="only warnings and errors")
    add("-v", "--verbose", action="store_true", help="also the peak of device memory")
    add("--debug", action="store_true", help="show tracebacks")
