"""`pyswgpu trim`: removes adapters and poor ends from reads."""

import argparse
import logging
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from pyswgpu.base.background import THREADS, bounded, in_order
from pyswgpu.base.output import Output
from pyswgpu.cli import arguments, clashes, releases
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.errors import OptionError
from pyswgpu.inputs.reading import READS, read_blocks
from pyswgpu.jobs.trim import neighbours
from pyswgpu.jobs.trim.adapter_outputs import PLACEHOLDER, AdapterOutputs
from pyswgpu.jobs.trim.cutting import Trimmed
from pyswgpu.jobs.trim.job import Trim, job_of
from pyswgpu.jobs.trim.output_format import OutputFormat
from pyswgpu.jobs.trim.summary import Summary
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers
from pyswgpu.version import VERSION

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu trim reads.fq.gz adapters.fa --min-length 20 -o trimmed.fq.gz
pyswgpu trim r1.fq.gz adapters.fa --mates r2.fq.gz -o out1.fq.gz --mates-output out2.fq.gz
pyswgpu trim reads.fq.gz --quality-cutoff 20 -o trimmed.fq.gz
pyswgpu trim reads.fq.gz barcodes.fa -o 'sample_{name}.fq.gz'"""
_ABOUT = """\
Removes from each read the adapter that matches it best, whole or running off the read's end.
A 3' adapter goes with all that follows it. A 5' adapter, which has end=5 in its header
(>name end=5), goes with all that precedes it. As in cutadapt, ^A and A$ are anchored to the
read's ends, and A...B is a 5' adapter linked to a 3' one. - is standard input.
The two reads of a pair are kept or discarded together, also where only their names show them
to be mates. With --quality-cutoff, ADAPTERS may be left out."""
_OPTIONS = "quality_cutoff", "min_overlap", "max_error_rate", "min_length", "discard_untrimmed"
_LAST_RELEASE_WITHOUT_MATES = "0.2.0"


def parser() -> arguments.Parser:
    made = arguments.verb_parser("trim", "READS [ADAPTERS]", _EXAMPLES, _ABOUT)
    made.add_argument("query", metavar="READS", help=argparse.SUPPRESS)
    # With nargs="?", argparse would not find the adapters after an option.
    made.add_argument("target", metavar="ADAPTERS", help=argparse.SUPPRESS).required = False
    add = (group := made.add_argument_group("trimming")).add_argument
    about = "first cut off the 3' end's bases of lower quality; with two values, also the 5' end's"
    add("--quality-cutoff", type=_cutoffs, metavar="[Q5,]Q3", help=about)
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
    arguments.add_mates(group := made.add_argument_group("pairs"))
    about = "write each pair's second read here; default: after the first, in -o's file"
    group.add_argument("--mates-output", metavar="FILE", help=about)
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def _cutoffs(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(?:([0-9]{1,9}),)?([0-9]{1,9})", text)):
        raise argparse.ArgumentTypeError(f"expected whole numbers, as in 20 or 15,20, not {text!r}")
    return int(match[1] or 0), int(match[2])


def run(given: argparse.Namespace) -> None:
    files = {"READS": given.query, "ADAPTERS": given.target, "READS2": given.mates}
    inputs = {role: path for role, path in files.items() if path is not None}
    if len(piped := [role for role, path in inputs.items() if path == "-"]) > 1:
        raise OptionError(f"only one of {piped[0]} and {piped[1]} can be standard input")
    paths = _output_paths(given)
    job = job_of(
        given.target,
        mates=given.mates,
        # Two outputs stay in step only if every read has a mate.
        interleaved=given.interleaved or (len(paths) == 2 and given.mates is None),
        by_adapter=any(PLACEHOLDER in path for path in paths),
        **arguments.chosen(given, _OPTIONS),
    )
    formats, summary = [OutputFormat(path) for path in paths] or [OutputFormat(None)], Summary(job)

    with ExitStack() as stack:
        if job.rules.by_adapter or len(paths) == 2:
            names, with_rest = [each.name for each in job.adapters], not given.discard_untrimmed
            apart = AdapterOutputs(paths, names, with_rest, list(inputs.values()))
            output, others = stack.enter_context(apart).first, apart.others
        else:
            apart, others = None, {}
            output = stack.enter_context(Output(paths[0] if paths else None, inputs.values()))
        bar = stack.enter_context(Bar(output.is_terminal()))
        feed = Feed(job.reads(given.query, given.mates), job.targets, role=READS)
        settings, changed = _settings(given, formats), partial(_changed_since, job, given.query)
        journal = Journal(output, inputs, settings, bool(given.resume), "trim", others, changed)
        stack.enter_context(journal)
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)

        def formatted(batch: Trimmed) -> tuple[Trimmed, Callable[[], None]]:
            """Spells the batch's reads now, and returns the call that writes them."""
            if not apart:
                text = batch.text(batch.kept, formats[0].keeps_qualities)
                return batch, partial(output.write, text)
            texts: dict[int, bytes] = {}
            sides = batch.sides(batch.kept, len(formats))
            for rows, numbers, named in zip(sides, apart.numbers, formats, strict=True):
                texts |= batch.text_apart(rows, numbers, named.keeps_qualities)
            return batch, partial(apart.write, texts)

        batches = feed.through(Pipeline(workers, replace(job, done=journal.queries_done)))
        threads = bounded(THREADS)
        with closing(in_order(formatted, batches, threads, ahead=lambda: threads)) as done:
            for batch, write in done:
                reads = batch.reads
                for named in formats:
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


def _output_paths(given: argparse.Namespace) -> list[str]:
    """Returns the names of the output and of the mates' output, or none for standard output."""
    first, second = given.output, given.mates_output
    if second is None:
        return [] if first in (None, "", "-") else [first]
    if {first, second} & {None, "", "-"}:
        raise OptionError("--mates-output and -o must each name a file")
    if (PLACEHOLDER in first) != (PLACEHOLDER in second):
        raise OptionError(f"{PLACEHOLDER} must be in both -o and --mates-output, or in neither")
    clashes.check(first, {"the mates' output": None if second == os.devnull else second})
    return [first, second]


def _settings(given: argparse.Namespace, formats: list[OutputFormat]) -> dict[str, object]:
    """Returns what a resumed run must share with the unfinished one, as messages show it."""
    settings = arguments.affecting_results(given)
    if given.quality_cutoff:
        alone = " without ADAPTERS" * (given.target is None)
        settings["quality_cutoff"] = "{},{}".format(*given.quality_cutoff) + alone
    if given.mates_output and not formats[1].keeps_qualities:
        settings["mates_output"] = "named as FASTA"
    return settings


def _changed_since(job: Trim, path: str, release: str, reads_done: int) -> str | None:
    """Says what has changed, if the release that began the run may have separated mates."""
    is_early = releases.numbers(release) <= releases.numbers(_LAST_RELEASE_WITHOUT_MATES)
    if release == VERSION or not (is_early and job.rules.separate_reads):
        return None
    with closing(neighbours.by_name(read_blocks(path, READS), warn=False)) as numbered:
        for block, mate in numbered:
            if block.first >= reads_done:
                break
            if mate[: reads_done - block.first].any():
                return "how mates are kept together"
    return None
