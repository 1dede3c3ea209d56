"""`pyswgpu find`: every site of each pattern."""

import argparse
from typing import cast

from pyswgpu.cli import arguments, searching
from pyswgpu.engine.selection import Selection
from pyswgpu.formats.base import Writer
from pyswgpu.inputs.reading import PATTERNS
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.patterns import PatternScoring
from pyswgpu.pipeline import sites
from pyswgpu.pipeline.filters import Filters, ranges_of

_DESCRIPTION = """\
Every site of each whole pattern in the targets, within so many edits, on both strands.
PATTERNS may be a plain list or a table. IUPAC codes in a pattern match their bases.
- is standard input."""
_EPILOG = """\
examples:
  pyswgpu find primers.fa genome.fa --max-edits 2 --exact-end 3
  pyswgpu find guides.fa genome.fa --max-edits 4 --no-gaps --exact-end 3 -o sites.bed"""
_RULE = "max_edits", "no_gaps", "exact_end"
_LETTERS = "alphabet", "strand"
_RANGES = "query_range", "target_range"


def parser() -> arguments.Parser:
    made = arguments.Parser(
        prog="pyswgpu find",
        usage="pyswgpu find PATTERNS TARGETS [options]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
    )
    made.add_argument("query", metavar="PATTERNS", help=argparse.SUPPRESS)
    made.add_argument("target", metavar="TARGETS", help=argparse.SUPPRESS)
    group = made.add_argument_group("sites")
    about = "most mismatched, inserted and deleted letters (0)"
    group.add_argument("--max-edits", type=int, default=0, metavar="K", help=about)
    group.add_argument("--no-gaps", action="store_true", help="allow only mismatches")
    about = "allow no edit in a pattern's last N letters, for a PAM or a primer's 3' end"
    group.add_argument("--exact-end", type=int, default=0, metavar="N", help=about)
    arguments.add_letters(group)
    arguments.add_ranges(group)
    arguments.add_output(made.add_argument_group("output"))
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    def job(_: Writer) -> searching.Job:
        rule = sites.rule_of(**arguments.chosen(given, _RULE))
        scoring = PatternScoring(ScoringOptions(**arguments.chosen(given, _LETTERS)), rule)
        ranges = ranges_of(cast(Filters, arguments.chosen(given, _RANGES)))
        return searching.Job(scoring, Selection(sites=rule), ranges)

    settings = arguments.chosen(given, (*_RULE, *_LETTERS, *_RANGES, "columns"))
    command = searching.Command("find", given, settings, counts_edits=True, query_role=PATTERNS)
    searching.run(command, job)
