"""`pyswgpu find`: every site of each pattern."""

import argparse
from typing import cast

from pyswgpu import formats
from pyswgpu.cli import arguments, searching
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import OptionError
from pyswgpu.formats.base import Writer
from pyswgpu.inputs.reading import PATTERNS, PRIMERS
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.patterns import PatternScoring
from pyswgpu.pipeline import primer_pairs, sites
from pyswgpu.pipeline.filters import Filters, ranges_of

_DESCRIPTION = """\
Every site of each whole pattern in the targets, within so many edits, on both strands.
PATTERNS may be a plain list or a table. IUPAC codes in a pattern match their bases.
- is standard input."""
_EPILOG = """\
examples:
  pyswgpu find primers.fa genome.fa --max-edits 2 --exact-end 3
  pyswgpu find guides.fa genome.fa --max-edits 4 --no-gaps --exact-end 3 -o sites.bed
  pyswgpu find pairs.tsv plasmids.fa --max-edits 2 --products 3000 --circular -o products.fa"""
_RULE = "max_edits", "no_gaps", "exact_end", "exact_start", "circular", "products"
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
    # The later options are None unless given, so that an earlier release's run can resume.
    about = "the same for its first N letters, for a PAM at the 5' end"
    group.add_argument("--exact-start", type=int, metavar="N", help=about)
    arguments.switch(group, "--circular", "the targets are circles, such as plasmids")
    about = "in-silico PCR: patterns are forward and reverse pairs; give products up to MAX bases"
    group.add_argument("--products", type=int, metavar="MAX", help=about)
    arguments.add_letters(group)
    arguments.add_ranges(group)
    arguments.add_output(made.add_argument_group("output"), formats.SITE_NAMES)
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    given.exact_start = given.exact_start or None
    rule = sites.rule_of(**arguments.chosen(given, _RULE))
    ranges = ranges_of(cast(Filters, arguments.chosen(given, _RANGES)))
    if rule.products:
        primer_pairs.check_range(ranges[0])
        if given.plot:
            raise OptionError("a plot shows sites, not products; leave out one of the two options")

    def job(_: Writer) -> searching.Job:
        scoring = PatternScoring(ScoringOptions(**arguments.chosen(given, _LETTERS)), rule)
        return searching.Job(scoring, Selection(sites=rule), ranges)

    settings = arguments.chosen(given, (*_RULE, *_LETTERS, *_RANGES, "columns"))
    role = PRIMERS if rule.products else PATTERNS
    searching.run(searching.Command("find", given, settings, sites=rule, query_role=role), job)
