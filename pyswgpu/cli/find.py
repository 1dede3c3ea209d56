"""`pyswgpu find`: every site of each pattern."""

import argparse

from pyswgpu import formats
from pyswgpu.cli import arguments, searching
from pyswgpu.errors import OptionError
from pyswgpu.formats.base import Writer
from pyswgpu.jobs.find import primer_pairs, rules
from pyswgpu.jobs.find.job import Find
from pyswgpu.model.scoring.choices import ScoringOptions

_EXAMPLES = """\
pyswgpu find primers.fa genome.fa --max-edits 2 --exact-end 3
pyswgpu find guides.fa genome.fa --max-edits 4 --no-gaps --exact-end 3 -o rules.bed
pyswgpu find pairs.tsv plasmids.fa --max-edits 2 --products 3000 --circular -o products.fa"""
_ABOUT = """\
Finds every site of each whole pattern in the targets, within so many edits, on both strands.
PATTERNS may be a plain list or a table. IUPAC codes in a pattern match their bases.
- is standard input."""
_RULE = "max_edits", "no_gaps", "exact_end", "exact_start", "circular", "products"
_LETTERS = "alphabet", "strand"


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("find", ("PATTERNS", "TARGETS"), _EXAMPLES, _ABOUT)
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
    rule = rules.rule_of(**arguments.chosen(given, _RULE))
    if rule.products:
        primer_pairs.check_range(arguments.ranges(given)[0])
        if given.plot:
            raise OptionError("a plot shows sites, not products; leave out one of the two options")
    job = Find.of(ScoringOptions(**arguments.chosen(given, _LETTERS)), rule)

    def writer(path: str | None) -> Writer:
        return formats.writer(given.format, path, given.columns, traced=True, sites=rule)

    searching.run(
        searching.Command("find", given, writer, lambda _: job, query_role=job.query_role)
    )
