"""`pyswgpu map`: places reads, contigs or genomes on a genome."""

import argparse
import logging
import os
import shlex
import time
from collections.abc import Generator
from contextlib import ExitStack
from typing import cast

from pyswgpu.base.background import prefetched
from pyswgpu.cli import arguments, clashes
from pyswgpu.cli.map_writing import Destination, write_long_reads, write_short_reads
from pyswgpu.cli.picture import DotPicture
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.engine.mapping.genomes import genome_of
from pyswgpu.errors import OptionError
from pyswgpu.formats import mapped_output
from pyswgpu.inputs.mates import Reads
from pyswgpu.inputs.reading import read_all
from pyswgpu.jobs.map.choice import check_targets, job_for
from pyswgpu.jobs.map.job import Map
from pyswgpu.jobs.map.options import MapOptions, Options
from pyswgpu.model.mapping.presets import PRESETS
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu map reads.fq.gz genome.fa -o reads.sam
pyswgpu map r1.fq.gz genome.fa --mates r2.fq.gz --sort -o sample1.bam
pyswgpu map contigs.fa genome.fa -o variants.vcf --plot dots.png
pyswgpu prepare --index genome.fa -o genome.pswdb && pyswgpu map reads.bam genome.pswdb"""
_ABOUT = """\
Places each short or long read, contig or genome where it aligns best, split where it breaks.
The tag ZP says whether an alignment is proven optimal in the whole genome. READS may be FASTQ,
FASTA, BAM or CRAM. - is standard input."""
_SCORES = "match", "mismatch", "gap_open", "gap_extend", "long_gap_open", "long_gap_extend"


def parser() -> arguments.Parser:
    made = arguments.two_file_parser("map", ("READS", "TARGET"), _EXAMPLES, _ABOUT)
    arguments.choice(made, "--preset", PRESETS, "default: chosen by the first reads")
    arguments.add_mates(group := made.add_argument_group("mates"))
    about = "default: estimated from the first pairs"
    group.add_argument("--insert-size", type=_two_numbers, metavar="MEAN,SD", help=about)

    group = made.add_argument_group("scoring (a gap of k letters costs open + k*extend)")
    for at, name in enumerate(_SCORES[:4]):
        defaults = ", ".join(f"{each.name} {each.scores[at]}" for each in PRESETS.values())
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, type=arguments.number, metavar="N", help=f"({defaults})")
    arguments.add_long_gaps(group)
    add = group.add_argument
    add("--clip", type=int, metavar="N", help="the cost of leaving out a short read's end (5)")
    about = "the least score of a record (20 to 25 for short reads, 40 matches for long ones)"
    add("--min-score", type=int, metavar="N", help=about)

    group = made.add_argument_group("search")
    about = "share of the perfect score (by the scores; with ours 0.5 to 0.7, by the genome's size)"
    group.add_argument("--floor", type=arguments.number, metavar="F", help=about)
    arguments.switch(group, "--exhaustive", "sweep the whole genome for reads that are not proven")
    arguments.switch(group, "--circular", "the targets are circles, and reads may cross an origin")

    add = (group := made.add_argument_group("output")).add_argument
    about = "default: standard output; .bam gives BAM; .gz, .bz2, .xz and .zst compress SAM"
    add("-o", "--output", metavar="FILE", help=about)
    about = "default: from the extension of -o, else sam; the others are for long reads"
    arguments.choice(group, "--format", mapped_output.NAMES, about)
    add("--plot", metavar="FILE", help="a .png or .svg dot plot of long reads or contigs")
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
    began = time.monotonic()
    inputs = {"READS": given.query, "TARGET": given.target}
    inputs |= {"READS2": given.mates} if given.mates else {}
    if list(inputs.values()).count("-") > 1:
        raise OptionError("only one of the input files can be standard input")
    if given.mates and os.path.realpath(given.mates) == os.path.realpath(given.query):
        raise OptionError(f"{given.mates} is given as both READS and --mates")
    path = None if given.output == "-" else given.output
    chosen = cast(MapOptions, arguments.chosen(given, tuple(MapOptions.__annotations__)))
    options = Options(ScoringOptions(**arguments.chosen(given, _SCORES)), chosen)
    writer = mapped_output.writer(given.format, path)
    if writer and (given.read_group or given.copy_comments):
        raise OptionError(f"read-group and copy-comments are for SAM and BAM, not {writer.name}")
    clashes.check(path, {"the plot": given.plot})

    with ExitStack() as stack:
        output = stack.enter_context(
            mapped_output.opened(path, inputs.values(), bool(given.sort), writer)
        )
        picture = DotPicture(given.plot, inputs.values()) if given.plot else None
        if picture:
            stack.enter_context(picture.output)
            output.outlive_reader()  # a closed pipe must not cost the plot
        bar = stack.enter_context(Bar(output.is_terminal()))
        reads = Reads(given.query, given.mates, bool(given.interleaved))
        loading = prefetched(_loaded(options, given))
        compared = arguments.affecting_results(given) | ({"format": writer.name} if writer else {})
        journal = stack.enter_context(Journal(output, inputs, compared, bool(given.resume), "map"))
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)
        # The job comes first, so that bad reads are refused without waiting for the targets.
        job = job_for(options, reads, writer.name if writer else "sam", bool(picture))
        destination = Destination(output, journal, bar, workers, next(loading), _command(given))
        since = "since resuming, " if journal.queries_done else ""
        if isinstance(job, Map):
            summary = write_short_reads(job, reads, destination)
        else:
            summary = write_long_reads(job, reads, destination, writer, picture)
    log.info("%s%s; %.2f s", since, summary, time.monotonic() - began)
    log.debug("peak device bytes: %d", workers.peak_bytes)


def _loaded(options: Options, given: argparse.Namespace) -> Generator[Sequences, None, None]:
    """Yields the targets. Their index is made while a local device starts."""
    targets = read_all(given.target, "targets")
    check_targets(options, targets)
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
