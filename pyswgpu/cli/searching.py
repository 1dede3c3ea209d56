"""What the commands that write hits share: inputs, output, resuming, pictures and progress."""

import argparse
import logging
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from pyswgpu.base.background import THREADS, bounded, consume, in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import spare_inputs
from pyswgpu.cli import arguments, clashes, releases
from pyswgpu.cli.picture import Picture
from pyswgpu.cli.progress import Progress
from pyswgpu.cli.resume import Journal
from pyswgpu.errors import KernelFault, OptionError
from pyswgpu.formats import plot, pssm
from pyswgpu.formats.base import QueryWriter, Writer
from pyswgpu.formats.query_files import QueryFiles, is_folder, output_path
from pyswgpu.inputs.blocks import Range
from pyswgpu.model import alphabets, parts
from pyswgpu.model.results import Results
from pyswgpu.model.scoring import matrices
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.job import HitJob
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

if TYPE_CHECKING:
    from pyswgpu.inputs.profiles.queries import ProfileQueries

log = logging.getLogger(__name__)

_FOLDER_RUN = ".pyswgpu"


@dataclass(frozen=True)
class Command:
    """Describes one call of a verb that writes hits.

    `writer` takes the output's path and returns its format's writer, and `job` takes that writer,
    since a format may ask for more work, such as MAPQ. The content of `files` decides the results,
    beside the two inputs and the options.
    """

    verb: str | None
    given: argparse.Namespace
    writer: Callable[[str | None], Writer]
    job: Callable[[Writer], HitJob]
    files: dict[str, str] = field(default_factory=dict)
    paired: bool = False
    profiles: "ProfileQueries | None" = None
    saved_profiles: str | None = None
    query_role: str = "queries"
    reads_every_query: bool = False  # even those outside the range


class _NobodyReads(Exception):
    """Every output that could still grow is a pipe that its reader has closed."""


def run(command: Command) -> None:
    given = command.given
    path = None if given.output == "-" else given.output
    _check(command)
    inputs = {"QUERY": given.query, "TARGET": given.target, **command.files}
    for own in filter(None, (path, command.saved_profiles)):
        spare_inputs(own, inputs.values())  # which matters more than the name's extension
    if command.saved_profiles:
        pssm.check_name(command.saved_profiles)
    writer = command.writer(path)
    settings = {**arguments.affecting_results(given), "format": writer.name}
    # A folder's run keeps its record beside an empty file.
    in_folder = isinstance(writer, QueryWriter) and is_folder(path)
    own_path = os.path.join(path or "", _FOLDER_RUN) if in_folder else path
    _check_clashes(command, writer, path, own_path)

    with _reproducible(command, writer), ExitStack() as stack:
        files = [stack.enter_context(each) for each in _query_files(command, writer, path, inputs)]
        output = stack.enter_context(writer.opened(own_path, inputs.values()))
        picture = Picture(given.plot, inputs.values()) if given.plot else None
        if picture:
            stack.enter_context(picture.output)
        others = {each.writer.name: each.output for each in files}
        growing = [output, *others.values()]
        for stream in growing:  # a closed pipe must not cost the other outputs
            stream.outlive_reader()
        progress = stack.enter_context(Progress(output.is_terminal()))
        paired = command.paired
        used_queries = None if command.reads_every_query else given.query_range
        used = used_queries or (0, None), given.target_range or (0, None)
        fed = partial(Feed, given.query, given.target, paired, profiles=command.profiles, used=used)
        feed = fed(whole_targets=writer.lists_targets, role=command.query_role)
        job, ranges = command.job(writer), arguments.ranges(given)
        changes = partial(_changed_since, command, job, settings, in_folder)
        journal = stack.enter_context(
            Journal(output, inputs, settings, bool(given.resume), command.verb, others, changes)
        )
        done = journal.queries_done
        # The new run may name these otherwise, and must not leave them among its own.
        outdated = [old for each in files if journal.outdated for old in each.unfinished_files()]
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)
        whole, writer.lines = Pipeline(workers, job, *ranges), workers.lines
        if writer.lists_targets:
            _prepare_header(job, feed.targets, ranges[1], writer)

        def formatted(results: Results) -> tuple[Results, Iterator[bytes]]:
            writer.check(results.scoring)
            for each in files:
                each.check(results.scoring)
            return results, _begun(() if in_folder or output.unread else writer.rows(results))

        def write(batch: tuple[Results, Iterator[bytes]]) -> None:
            results, text = batch
            if journal.begin():
                output.write(writer.header())
                for old in outdated:
                    old.unlink(missing_ok=True)
            output.write(text)
            for each in files:
                each.write(results)
            if not parts.unfinished(results):
                journal.advance(len(results.queries))
            progress.add(results, writer.hits_written(results))
            if picture:
                picture.add(results)
            if all(own.unread for own in growing) and (not picture or picture.is_full):
                raise _NobodyReads

        def again(start: int, stop: int) -> Iterable[Results]:
            """Yields the results for these records of the query file."""
            first = whole.query_range[0]
            return fed(role=command.query_role).through(
                whole.part(start - first, stop - first, paired)
            )

        if files and done:
            journal.begin()
            for each in files:
                each.resume(again)
        if picture and done:  # it shows the first queries, which this run would skip
            first = whole.query_range[0]
            for results in again(first, first + min(done, plot.MOST_QUERIES + 1)):
                picture.add(results)
        batches = feed.through(whole.part(done, None, paired))
        texts = in_order(formatted, batches, bounded(THREADS))
        with closing(texts), suppress(_NobodyReads):
            consume(texts, write)
        journal.finish()
        for each in files:
            each.finish()
        if in_folder and output.path:
            os.remove(output.path)
        if picture:
            picture.write()
    if not output.unread:
        progress.report()
    log.debug("peak device bytes: %d", workers.peak_bytes)


def _changed_since(
    command: Command,
    job: HitJob,
    settings: dict[str, Any],
    in_folder: bool,
    release: str,
    done: int,
) -> str | None:
    (first, _), targets = arguments.ranges(command.given)
    if command.paired:
        targets = targets[0], targets[0] + done
    sides = (
        releases.Side(command.given.query, command.query_role, (first, first + done)),
        releases.Side(command.given.target, "targets", targets),
    )
    unfinished = releases.Run(command.verb, settings, in_folder, job.scoring, *sides)
    return releases.changed_since(release, unfinished)


def _begun(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Formats the text's beginning now, which as a rule is all of it, and returns the whole."""
    rest, made, size = iter(chunks), [], 0
    while size < LIMITS.formatted_bytes_ahead and (chunk := next(rest, None)) is not None:
        made.append(chunk)
        size += len(chunk)
    return chain(made, rest)


def matrix_file(given: argparse.Namespace) -> dict[str, str]:
    has_file = given.matrix and matrices.is_file(given.matrix) and os.path.exists(given.matrix)
    return {"matrix": given.matrix} if has_file else {}


def _query_files(
    command: Command, writer: Writer, path: str | None, inputs: dict[str, str]
) -> Iterator[QueryFiles]:
    if path and isinstance(writer, QueryWriter) and is_folder(path):
        yield QueryFiles(path, writer, inputs.values())
    if command.saved_profiles:
        yield QueryFiles(command.saved_profiles, pssm.Pssm(), inputs.values())


def _check(command: Command) -> None:
    given = command.given
    if given.plot and getattr(given, "score_only", None):
        raise OptionError("a plot needs the traceback that score-only skips")
    if given.query == given.target == "-":
        raise OptionError("only one of QUERY and TARGET can be standard input")
    if command.saved_profiles == "-":
        raise OptionError("save-profiles needs a file or a folder, not -")


def _check_clashes(
    command: Command, writer: Writer, path: str | None, own_path: str | None
) -> None:
    others = {"the plot": command.given.plot}
    if command.saved_profiles:
        others["the profiles"] = output_path(command.saved_profiles, pssm.Pssm())
    if path and path != own_path:
        others["the folder's list"] = output_path(path, writer)
    clashes.check(own_path, others)


def _prepare_header(job: HitJob, targets: Sequences, used: Range, writer: Writer) -> None:
    """Shows the targets to a writer whose header lists them. It may refuse them at once."""
    if alphabets.guess(targets.sample):  # otherwise the queries decide
        writer.check(job.scoring.for_sequences(targets))
    writer.prepare(targets.between(*used))


@contextmanager
def _reproducible(command: Command, writer: Writer) -> Iterator[None]:
    """Adds to a fault the command that runs only the records in flight."""
    try:
        yield
    except KernelFault as fault:
        if fault.query_range and fault.target_range:
            ranges = {"query_range": fault.query_range, "target_range": fault.target_range}
            dropped = "output", "plot", "resume", "save_profiles", "reciprocal", *ranges
            kept = {
                name: value for name, value in vars(command.given).items() if name not in dropped
            }
            again = {**kept, "format": writer.name, **ranges}  # -o may have implied the format
            fault.add_note(f"reproduce with: {shlex.join(arguments.spelled(again, command.verb))}")
        raise
