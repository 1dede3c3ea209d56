"""`pyswgpu map`: places short reads on a genome."""

import argparse
import logging
import os
import shlex
import time
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import cast

from pyswgpu.base.background import consume, prefetched
from pyswgpu.cli import arguments
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.engine.mapping.genomes import genome_of
from pyswgpu.errors import OptionError
from pyswgpu.formats import mapped_output
from pyswgpu.inputs.mates import Reads
from pyswgpu.inputs.reading import read_all
from pyswgpu.jobs.map.job import Map, MappedBatch, check_targets
from pyswgpu.jobs.map.options import MapOptions, Settings, settings_of
from pyswgpu.jobs.map.summary import Summary
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu map reads.fq.gz genome.fa -o reads.sam
pyswgpu map r1.fq.gz genome.fa --mates r2.fq.gz --sort -o sample1.bam
pyswgpu prepare --index genome.fa -o genome.pswdb && pyswgpu map reads.bam genome.pswdb"""
_ABOUT = """\
Places each short read where it aligns best, and writes SAM or BAM. The alignment is proven
optimal whenever the optimum reaches the floor, unless a repeat or many N leave it unproven;
the tag ZP says which. READS may be FASTQ, FASTA, BAM or CRAM. - is standard input."""
_SCORES = "match", "mismatch", "gap_open", "gap_extend"


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("map", ("READS", "TARGET"), _EXAMPLES, _ABOUT)
    arguments.add_mates(group := made.add_argument_group("mates"))
    about = "default: estimated from the first pairs"
    group.add_argument("--insert-size", type=_two_numbers, metavar="MEAN,SD", help=about)

    add = made.add_argument_group("scoring (a gap of k letters costs open + k*extend)").add_argument
    for name, default in zip(_SCORES, (1, -4, 6, 1), strict=True):
        add(f"--{name.replace('_', '-')}", type=arguments.number, metavar="N", help=f"({default})")
    add("--clip", type=int, metavar="N", help="the cost of leaving out either end of a read (5)")
    about = "reads that score less are unmapped (by default 25, and 20 for the shortest)"
    add("--min-score", type=int, metavar="N", help=about)

    group = made.add_argument_group("search")
    about = "share of the perfect score (by the scores; with ours 0.5 to 0.7, by the genome's size)"
    group.add_argument("--floor", type=arguments.number, metavar="F", help=about)
    arguments.switch(group, "--exhaustive", "sweep the whole genome for reads that are not proven")
    arguments.switch(group, "--circular", "the targets are circles, and reads may cross an origin")

    add = (group := made.add_argument_group("output")).add_argument
    about = "default: standard output; .bam gives BAM; .gz, .bz2, .xz and .zst compress SAM"
    add("-o", "--output", metavar="FILE", help=about)
    arguments.switch(group, "--sort", "sort the BAM file by position, and index it")
    about = r"a sample's name, or a line like '@RG\tID:lane1\tSM:sample\tPL:ILLUMINA'"
    add("--read-group", metavar="TEXT", help=about)
    arguments.switch(group, "--copy-comments", "keep each header's comment, as its tags or as CO")
    arguments.add_resume(group)
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def _two_numbers(text: str) -> tuple[float, float]:
    try:
        mean, deviation = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected MEAN,SD like 350,50, not {text!r}") from None
    return mean, deviation


def run(given: argparse.Namespace) -> None:
    began, summary = time.monotonic(), Summary()
    inputs = {"READS": given.query, "TARGET": given.target}
    inputs |= {"READS2": given.mates} if given.mates else {}
    if list(inputs.values()).count("-") > 1:
        raise OptionError("only one of the input files can be standard input")
    if given.mates and os.path.realpath(given.mates) == os.path.realpath(given.query):
        raise OptionError(f"{given.mates} is given as both READS and --mates")
    path = None if given.output == "-" else given.output
    options = cast(MapOptions, arguments.chosen(given, tuple(MapOptions.__annotations__)))
    settings = settings_of(ScoringOptions(**arguments.chosen(given, _SCORES)), options)

    with ExitStack() as stack:
        output = stack.enter_context(mapped_output.opened(path, inputs.values(), bool(given.sort)))
        bar = stack.enter_context(Bar(output.is_terminal()))
        reads = Reads(given.query, given.mates, bool(given.interleaved))
        loading = prefetched(_loaded(settings, given))
        compared = arguments.affecting_results(given)
        journal = stack.enter_context(Journal(output, inputs, compared, bool(given.resume), "map"))
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)
        job = Map(settings, reads)  # first, so that bad reads are refused without waiting
        targets = next(loading)
        header = job.header(targets, _command(given))

        def write(batch: MappedBatch) -> None:
            own, found = batch
            if journal.begin():
                output.write([header])
            output.write(cast(bytes, part.data) for part in found.lines)
            journal.advance(len(own))
            summary.add(found.placed)
            bar.advance(own.letters.total, own.letters_after, f"{summary.reads:,} reads")

        pipeline = Pipeline(workers, job).part(journal.queries_done, None)
        with closing(Feed(reads, targets).through(pipeline)) as batches:
            consume(batches, write)
        journal.finish()
    floor = settings.rules.floor_share(targets.letters.total + len(targets))
    log.info("%s; %.2f s", summary.line(job.are_pairs, floor), time.monotonic() - began)
    log.debug("peak device bytes: %d", workers.peak_bytes)


def _loaded(settings: Settings, given: argparse.Namespace) -> Generator[Sequences, None, None]:
    """Yields the targets. Their index is made while a local device starts."""
    targets = read_all(given.target, "targets")
    check_targets(settings, targets)
    if given.scheduler is None:
        genome_of(targets)
    yield targets


def _command(given: argparse.Namespace) -> str:
    """Returns the command without the options for devices and files that are written, so that the
    header is the same bytes wherever the run was."""
    values = arguments.chosen(given, ("query", "target")) | arguments.affecting_results(given)
    values["mates"] = given.mates
    if given.insert_size:
        values["insert_size"] = "{:g},{:g}".format(*given.insert_size)
    return shlex.join(arguments.spelled(values, "map"))
