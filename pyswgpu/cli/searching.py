"""What the commands that write hits share: inputs, output, resuming, pictures and progress."""

import argparse
import logging
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pyswgpu import formats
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
from pyswgpu.inputs.blocks import Range
from pyswgpu.model import alphabets, parts
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Command:
    """`settings` and the content of `files` decide the results, beside the two inputs."""

    verb: str | None
    given: argparse.Namespace
    settings: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    paired: bool = False
    traced: bool = True
    counts_edits: bool = False


@dataclass(frozen=True)
class Job:
    scoring: ScoringSource
    selection: Selection
    ranges: tuple[Range, Range]


def run(command: Command, job_for: Callable[[Writer], Job]) -> None:
    given = command.given
    path = None if given.output == "-" else given.output
    _check(given, path)
    writer = formats.writer(given.format, path, given.columns, command.traced, command.counts_edits)
    inputs = {"QUERY": given.query, "TARGET": given.target, **command.files}
    settings = {**command.settings, "format": writer.name}

    with _reproducible(command, writer), ExitStack() as stack:
        output = stack.enter_context(Output(path, inputs.values()))
        picture = Picture(given.plot, inputs.values()) if given.plot else None
        if picture:
            stack.enter_context(picture.output)
        journal = stack.enter_context(Journal(output, inputs, settings, bool(given.resume)))
        progress = stack.enter_context(Progress(output.is_terminal()))
        paired, done = command.paired, journal.queries_done
        feed = Feed(given.query, given.target, paired, writer.lists_targets)
        job = job_for(writer)
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)
        whole = Pipeline(workers, job.scoring, job.selection, *job.ranges)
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
            if not parts.unfinished(results):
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
    if given.plot and path and os.path.realpath(given.plot) == os.path.realpath(path):
        raise OptionError("the plot and the output need different files")


def _prepare_header(pipeline: Pipeline, targets: Sequences, writer: Writer) -> None:
    """A header that lists the targets refuses them before any work."""
    if alphabets.guess(targets.sample):  # otherwise the queries decide
        writer.check(pipeline.scoring.for_sequences(targets))
    writer.prepare(targets.between(*pipeline.target_range))


@contextmanager
def _reproducible(command: Command, writer: Writer) -> Iterator[None]:
    """Adds to a fault the command that runs only the records in flight."""
    try:
        yield
    except KernelFault as fault:
        if fault.query_range and fault.target_range:
            ranges = {"query_range": fault.query_range, "target_range": fault.target_range}
            dropped = "output", "plot", "resume", *ranges
            kept = {
                name: value for name, value in vars(command.given).items() if name not in dropped
            }
            again = {**kept, "format": writer.name, **ranges}  # -o may have implied the format
            fault.add_note(f"reproduce with: {shlex.join(arguments.spelled(again, command.verb))}")
        raise
