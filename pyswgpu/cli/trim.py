"""`pyswgpu trim`: removes adapters from reads."""

import argparse
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from pyswgpu.base.background import THREADS, bounded, in_order
from pyswgpu.base.output import Output
from pyswgpu.cli import arguments
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.errors import OptionError
from pyswgpu.jobs.trim.adapter_outputs import PLACEHOLDER, AdapterOutputs
from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.job import job_of
from pyswgpu.jobs.trim.output_format import OutputFormat
from pyswgpu.jobs.trim.summary import Summary
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu trim reads.fq.gz adapters.fa --min-length 20 -o trimmed.fq.gz
pyswgpu trim reads.fq.gz barcodes.fa -o 'sample_{name}.fq.gz'"""
_ABOUT = """\
Removes from each read the adapter that matches it best, whole or running off the read's end.
A 3' adapter goes with all that follows it. A 5' adapter, which has end=5 in its header
(>name end=5), goes with all that precedes it. As in cutadapt, ^A and A$ are anchored to the
read's ends, and A...B is a 5' adapter linked to a 3' one. - is standard input."""
_OPTIONS = "min_overlap", "max_error_rate", "min_length", "discard_untrimmed"


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("trim", ("READS", "ADAPTERS"), _EXAMPLES, _ABOUT)
    add = (group := made.add_argument_group("trimming")).add_argument
    about = "fewest adapter letters at a read's end that count as a match (3)"
    add("--min-overlap", type=int, default=3, metavar="N", help=about)
    about = "most errors for each matched adapter letter (0.1)"
    add("--max-error-rate", type=arguments.number, default=0.1, metavar="F", help=about)
    add("--min-length", type=int, default=0, metavar="N", help="discard reads that end up shorter")
    add("--discard-untrimmed", action="store_true", help="discard reads without an adapter")
    about = (
        "default: standard output; .fa drops qualities; .gz, .bz2, .xz and .zst compress; "
        "{name} gives each adapter a file, and the rest one named unknown"
    )
    add("-o", "--output", metavar="FILE", help=about)
    arguments.add_resume(group)
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    if given.query == given.target == "-":
        raise OptionError("only one of READS and ADAPTERS can be standard input")
    job = job_of(given.target, **arguments.chosen(given, _OPTIONS))
    path = None if given.output == "-" else given.output
    named, summary = OutputFormat(path), Summary(job.adapters)
    inputs = {"READS": given.query, "ADAPTERS": given.target}

    with ExitStack() as stack:
        if path and PLACEHOLDER in path:
            names = [adapter.name for adapter in job.adapters]
            apart = AdapterOutputs(path, names, not job.discard_untrimmed, list(inputs.values()))
            output, others = stack.enter_context(apart).first, apart.others
        else:
            apart, others = None, {}
            output = stack.enter_context(Output(path, inputs.values()))
        bar = stack.enter_context(Bar(output.is_terminal()))
        feed = Feed(given.query, job.targets, role="reads")
        settings = arguments.affecting_results(given)
        journal = Journal(output, inputs, settings, bool(given.resume), "trim", others)
        stack.enter_context(journal)
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)

        def formatted(batch: Trimmed) -> tuple[Trimmed, Callable[[], None]]:
            """Spells the batch's reads now, and returns the call that writes them."""
            if apart:
                texts = batch.text_apart(apart.numbers, named.keeps_qualities)
                return batch, partial(apart.write, texts)
            return batch, partial(output.write, batch.text(batch.kept, named.keeps_qualities))

        batches = feed.through(Pipeline(workers, job).part(journal.queries_done, None))
        threads = bounded(THREADS)
        with closing(in_order(formatted, batches, threads, ahead=lambda: threads)) as done:
            for batch, write in done:
                reads = batch.reads
                named.check(reads)
                journal.begin()
                write()
                journal.advance(len(reads))
                summary.add(batch)
                bar.advance(reads.letters.total, reads.letters_after, f"{summary.reads:,} reads")
        if apart:
            apart.finish_others()
        journal.finish()
    for line in summary.lines():
        log.info("%s", line)
    log.debug("peak device bytes: %d", workers.peak_bytes)
