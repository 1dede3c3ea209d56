"""`pyswgpu trim`: removes adapters from reads."""

import argparse
import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from pyswgpu.base import options
from pyswgpu.base.background import THREADS, bounded, in_order
from pyswgpu.base.output import Output
from pyswgpu.cli import arguments
from pyswgpu.errors import OptionError
from pyswgpu.inputs.reading import read_blocks
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.opening import open_workers
from pyswgpu.trimming import adapter_file
from pyswgpu.trimming.adapter_outputs import PLACEHOLDER, AdapterOutputs
from pyswgpu.trimming.adapters import Tolerance
from pyswgpu.trimming.cutting import Cutter
from pyswgpu.trimming.finding import Cuts, Finder
from pyswgpu.trimming.output_format import as_named, named_by

log = logging.getLogger(__name__)

_DESCRIPTION = """\
Removes from each read the adapter that matches it best, whole or running off the read's end.
A 3' adapter goes with all that follows it. A 5' adapter, which has end=5 in its header
(>name end=5), goes with all that precedes it. As in cutadapt, ^A and A$ are anchored to the
read's ends, and A...B is a 5' adapter linked to a 3' one. - is standard input."""
_EPILOG = """\
examples:
  pyswgpu trim reads.fq.gz adapters.fa --min-length 20 -o trimmed.fq.gz
  pyswgpu trim reads.fq.gz barcodes.fa -o 'sample_{name}.fq.gz'"""


def parser() -> arguments.Parser:
    made = arguments.Parser(
        prog="pyswgpu trim",
        usage="pyswgpu trim READS ADAPTERS [options]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
    )
    made.add_argument("reads", metavar="READS", help=argparse.SUPPRESS)
    made.add_argument("adapters", metavar="ADAPTERS", help=argparse.SUPPRESS)
    add = made.add_argument_group("trimming").add_argument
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
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    min_overlap = options.count("min-overlap", given.min_overlap, 1)
    min_length = options.count("min-length", given.min_length)
    error_rate = options.number("max-error-rate", given.max_error_rate)
    if not 0 <= error_rate < 1:
        raise OptionError(
            f"max-error-rate must be at least 0 and below 1, not {given.max_error_rate:g}"
        )
    if given.reads == given.adapters == "-":
        raise OptionError("only one of READS and ADAPTERS can be standard input")
    device = arguments.chosen(given, arguments.DEVICE)
    sought = adapter_file.read(given.adapters, Tolerance(error_rate, min_overlap))
    cutter = Cutter(sought, min_length, given.discard_untrimmed)
    path = None if given.output == "-" else given.output
    named_by(path)  # a misleading name is refused before any work

    inputs = [given.reads, given.adapters]
    output: Output | AdapterOutputs
    cut: Callable[[Sequences, Cuts], Any]
    if path and PLACEHOLDER in path:
        names = [adapter.name for adapter in sought]
        output = AdapterOutputs(path, names, not given.discard_untrimmed, inputs)
        cut = partial(cutter.cut_apart, output.numbers)
    else:
        output, cut = Output(path, inputs), cutter.cut

    with output, closing(open_workers(**device)) as workers:
        finder = Finder(workers, sought)
        output.start()
        found = in_order(
            lambda reads: (reads, finder.best_cuts(reads)),
            as_named(read_blocks(given.reads, "reads"), path),
            workers.most_width,
            ahead=lambda: workers.devices + 1,
        )
        threads = bounded(THREADS)
        with closing(
            in_order(lambda both: cut(*both), found, threads, ahead=lambda: threads)
        ) as texts:
            text: Any  # of the kind that this output takes
            for text in texts:
                output.write(text)
        output.finish()
    for line in cutter.summary():
        log.info("%s", line)
