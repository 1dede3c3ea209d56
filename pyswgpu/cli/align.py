"""`pyswgpu QUERY TARGET`: every query against every target."""

import argparse
import logging
from dataclasses import replace
from typing import cast

from pyswgpu import formats
from pyswgpu.base import options
from pyswgpu.cli import arguments, searching
from pyswgpu.engine.selection import Selection
from pyswgpu.formats.base import Writer
from pyswgpu.jobs.align.job import Align
from pyswgpu.jobs.filters import Filters, selection_of
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Mode
from pyswgpu.version import VERSION

log = logging.getLogger(__name__)

_SAM_MAX_EVALUE = 0.001  # the documented default; a read with no better hit is unmapped

_EXAMPLES = """\
pyswgpu queries.fa proteins.fa --top 5 -o hits.tsv
pyswgpu queries.fa proteins.fa --max-evalue 1e-3 --top 0 --format blast6
pyswgpu reads.fq.gz genome.fa --format sam | samtools sort -o reads.bam
pyswgpu a.fa b.fa --paired --mode global --format pairwise
pyswgpu protein.fa protein.fa --hits-per-pair 10 --plot repeats.png"""
_ABOUT = """\
Aligns every sequence in QUERY against every sequence in TARGET, exactly.
Files are FASTA, FASTQ, GenBank, EMBL or prepared, plain or compressed; - is standard input."""
_STATUS = (
    "exit status: 0 done, 1 bad input or I/O, 2 usage, 3 device or kernel fault, 130 interrupted"
)


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("", ("QUERY", "TARGET"), _EXAMPLES, _ABOUT)
    made.epilog = _STATUS
    made.add_argument("--version", action="version", version=f"pyswgpu {VERSION}")
    arguments.add_scoring(made)
    arguments.add_long_gaps(made.add_argument_group("cheap long gaps, with --paired"))

    add = (group := made.add_argument_group("pairs and hits")).add_argument
    arguments.switch(group, "--paired", "record i against record i, instead of all against all")
    add("--top", type=int, metavar="N", help="best targets for each query (10); 0 keeps all")
    add("--hits-per-pair", type=int, metavar="N", help="for repeats and copies (1); 0 keeps all")
    add("--max-evalue", type=arguments.number, metavar="E", help="drop hits with a larger E-value")
    about = "classic E-values, which do not allow for composition"
    arguments.switch(group, "--no-correction", about)
    arguments.add_filters(group)
    arguments.add_output(made.add_argument_group("output"))
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    paired = bool(given.paired)

    def writer(path: str | None) -> Writer:
        return formats.writer(given.format, path, given.columns, not given.score_only)

    def job(writer: Writer) -> Align:
        scoring = ScoringOptions(**arguments.chosen(given, arguments.SCORING))
        if not paired:
            scoring.refuse_long_gaps("a search of all against all")
        filters = cast(Filters, arguments.chosen(given, arguments.FILTERS))
        return Align(scoring, _selection(given, filters, scoring.mode, writer), paired)

    searching.run(searching.Command(None, given, writer, job, searching.matrix_file(given), paired))


def _selection(
    given: argparse.Namespace, filters: Filters, mode: Mode, writer: Writer
) -> Selection:
    selection = selection_of(
        options.top(given.top, given.paired), filters, mode, writer.shows_quality
    )
    # SAM's own threshold stays classic, so that a read in a repeat is still placed.
    reads_evalues = writer.shows_evalues or given.max_evalue is not None
    selection = replace(selection, corrected=reads_evalues and not given.no_correction)
    if writer.name not in ("sam", "vcf"):
        return selection
    defaults = []
    if given.top is None and not given.paired and writer.name == "sam":
        selection = replace(selection, top=1)
        defaults.append("--top 1")
    if given.max_evalue is None and mode.local:
        selection = replace(selection, max_evalue=_SAM_MAX_EVALUE, evalue_optional=True)
        defaults.append(f"--max-evalue {_SAM_MAX_EVALUE} where E-values exist")
    if defaults and writer.name == "vcf":
        log.info("VCF defaults to %s", *defaults)
    elif defaults:
        log.info("SAM defaults to %s; other reads are listed as unmapped", " and ".join(defaults))
    return selection
