"""The main command."""

import argparse
import logging
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import cast

from pyswgpu import formats
from pyswgpu.base import options
from pyswgpu.base.background import THREADS, bounded, consume, in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output
from pyswgpu.cli import arguments
from pyswgpu.cli.picture import Picture
from pyswgpu.cli.progress import Progress
from pyswgpu.cli.resume import Journal
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import KernelFault, OptionError
from pyswgpu.formats import plot
from pyswgpu.formats.base import Writer
from pyswgpu.model import alphabets
from pyswgpu.model.results import Results
from pyswgpu.model.scoring import matrices
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Mode
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.filters import Filters, ranges_of, selection_of
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)

_SAM_MAX_EVALUE = 0.001


def run(given: argparse.Namespace) -> None:
    path = None if given.output == "-" else given.output
    _check(given, path)
    writer = formats.writer(given.format, path, given.columns, traced=not given.score_only)
    inputs = {"QUERY": given.query, "TARGET": given.target}
    if given.matrix and matrices.is_file(given.matrix) and os.path.exists(given.matrix):
        inputs["matrix"] = given.matrix
    settings = {**arguments.chosen(given, arguments.AFFECTING_RESULTS), "format": writer.name}

    with _reproducible(given, writer), ExitStack() as stack:
        output = stack.enter_context(Output(path, inputs.values()))
        picture = Picture(given.plot, inputs.values()) if given.plot else None
        if picture:
            stack.enter_context(picture.output)
        journal = stack.enter_context(Journal(output, inputs, settings, bool(given.resume)))
        progress = stack.enter_context(Progress(output.is_terminal()))
        paired, done = bool(given.paired), journal.queries_done
        feed = Feed(given.query, given.target, paired, writer.lists_targets)
        scoring = ScoringOptions(**arguments.chosen(given, arguments.SCORING))
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)
        filters = cast(Filters, arguments.chosen(given, arguments.FILTERS))
        selection = _selection(given, filters, scoring.mode, writer)
        whole = Pipeline(workers, scoring, selection, *ranges_of(filters))
        if writer.lists_targets:
            _prepare_header(whole, feed.targets, writer)

        def formatted(results: Results) -> tuple[Results, Iterator[bytes]]:
            writer.check(results.scoring)
            return results, _begun(writer.rows(results))

        def write(batch: tuple[Results, Iterator[bytes]]) -> None:
            results, text = batch
            if journal.begin():
                output.write(writer.header())
            output.write(text)
            journal.advance(len(results.queries))
            progress.add(results)
            if picture:
                picture.add(results)

        if picture and done:  # it shows the first queries, which this run would skip
            first = whole.part(0, min(done, plot.MOST_QUERIES + 1), paired)
            for results in Feed(given.query, given.target, paired).through(first):
                picture.add(results)
        batches = feed.through(whole.part(done, None, paired))
        texts = in_order(formatted, batches, bounded(THREADS))
        consume(stack.enter_context(closing(texts)), write)
        journal.finish()
        if picture:
            picture.write()
    progress.report()
    log.debug("peak device bytes: %d", workers.peak_bytes)


def _begun(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, with its beginning, which as a rule is all of it, made now."""
    rest, made, size = iter(chunks), [], 0
    while size < LIMITS.formatted_bytes_ahead and (chunk := next(rest, None)) is not None:
        made.append(chunk)
        size += len(chunk)
    return chain(made, rest)


def _check(given: argparse.Namespace, path: str | None) -> None:
    if given.query == given.target == "-":
        raise OptionError("only one of QUERY and TARGET can be standard input")
    if given.plot and given.score_only:
        raise OptionError("a plot needs the traceback that score-only skips")
    if given.plot and path and os.path.realpath(given.plot) == os.path.realpath(path):
        raise OptionError("the plot and the output need different files")


def _selection(
    given: argparse.Namespace, filters: Filters, mode: Mode, writer: Writer
) -> Selection:
    selection = selection_of(options.top(given.top, given.paired), filters, mode, writer.shows_ties)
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


def _prepare_header(pipeline: Pipeline, targets: Sequences, writer: Writer) -> None:
    """A header that lists the targets refuses them before any work."""
    if alphabets.guess(targets.sample):  # otherwise the queries decide
        writer.check(pipeline.scoring.for_sequences(targets))
    writer.prepare(targets.between(*pipeline.target_range))


@contextmanager
def _reproducible(given: argparse.Namespace, writer: Writer) -> Iterator[None]:
    """Adds to a fault the command that runs only the records in flight."""
    try:
        yield
    except KernelFault as fault:
        if fault.query_range and fault.target_range:
            ranges = {"query_range": fault.query_range, "target_range": fault.target_range}
            dropped = "output", "plot", "resume", *ranges
            kept = {name: value for name, value in vars(given).items() if name not in dropped}
            again = {**kept, "format": writer.name, **ranges}  # -o may have implied the format
            fault.add_note(f"reproduce with: {shlex.join(arguments.spelled(again))}")
        raise
