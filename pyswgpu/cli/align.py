"""The main command."""

import argparse
import logging
from dataclasses import replace
from typing import cast

from pyswgpu.base import options
from pyswgpu.cli import arguments, searching
from pyswgpu.engine.selection import Selection
from pyswgpu.formats.base import Writer
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Mode
from pyswgpu.pipeline.filters import Filters, ranges_of, selection_of

log = logging.getLogger(__name__)

_SAM_MAX_EVALUE = 0.001

parser = arguments.align_parser


def run(given: argparse.Namespace) -> None:
    def job(writer: Writer) -> searching.Job:
        scoring = ScoringOptions(**arguments.chosen(given, arguments.SCORING))
        filters = cast(Filters, arguments.chosen(given, arguments.FILTERS))
        selection = _selection(given, filters, scoring.mode, writer)
        return searching.Job(scoring, selection, ranges_of(filters))

    command = searching.Command(
        None,
        given,
        arguments.chosen(given, arguments.AFFECTING_RESULTS),
        searching.matrix_file(given),
        paired=bool(given.paired),
        traced=not given.score_only,
    )
    searching.run(command, job)


def _selection(
    given: argparse.Namespace, filters: Filters, mode: Mode, writer: Writer
) -> Selection:
    selection = selection_of(
        options.top(given.top, given.paired), filters, mode, writer.shows_quality
    )
    # SAM's own threshold stays classic, so that a read in a repeat is still placed.
    reads_evalues = writer.shows_evalues or given.max_evalue is not None
    selection = replace(selection, corrected=reads_evalues and not given.no_correction)
    if writer.name != "sam":
        return selection
    defaults = []
    if given.top is None and not given.paired:
        selection = replace(selection, top=1)
        defaults.append("--top 1")
    if given.max_evalue is None and mode.local:
        selection = replace(selection, max_evalue=_SAM_MAX_EVALUE, evalue_optional=True)
        defaults.append(f"--max-evalue {_SAM_MAX_EVALUE} where E-values exist")
    if defaults:
        log.info("SAM defaults to %s; other reads are listed as unmapped", " and ".join(defaults))
    return selection
