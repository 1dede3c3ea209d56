"""`pyswgpu prepare`: sequences as one file that later runs need not parse."""

import argparse
import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing

from pyswgpu.base import streams
from pyswgpu.base.background import prefetched
from pyswgpu.base.output import Output
from pyswgpu.cli import arguments
from pyswgpu.cli.progress import Bar
from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.parsers import unreadable
from pyswgpu.inputs.prepared import writing
from pyswgpu.inputs.reading import read_joined
from pyswgpu.model import alphabets
from pyswgpu.model.sequences import Sequences

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu prepare uniprot.fa.gz -o uniprot.pswdb
pyswgpu homologs queries.fa uniprot.pswdb
pyswgpu prepare --index genome.fa -o genome.pswdb"""
_ABOUT = """\
Stores the records of all TARGET files as one database, which opens at once.
Give it to any command in their place, with any scoring. - is standard input."""


def parser() -> arguments.Parser:
    made = arguments.verb_parser("prepare", "TARGET... -o NAME.pswdb", _EXAMPLES, _ABOUT)
    made.add_argument("targets", metavar="TARGET", nargs="+", help=argparse.SUPPRESS)
    about = "the database; - is standard output"
    made.add_argument("-o", "--output", metavar="FILE", required=True, help=about)
    arguments.switch(made, "--index", "add a genome's index, so that `map` need not build it")
    arguments.add_threads(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    _check(given.targets)
    began, records, letters = time.monotonic(), 0, 0

    def counted(blocks: Iterator[Sequences]) -> Iterator[Sequences]:
        nonlocal records, letters
        for block in blocks:
            if given.index and alphabets.guess(block.sample) == "protein":
                raise InputError(f"{block.source}: holds protein, and an index is for DNA")
            records, letters = records + len(block), letters + block.letters.total
            bar.advance(block.letters.total, block.letters_after, f"{records:,} records")
            yield block

    with Output(None if given.output == "-" else given.output, given.targets) as output:
        if output.is_terminal():
            raise OptionError("a prepared database is not text; send it to a file or a pipe")
        with Bar(False) as bar, closing(prefetched(read_joined(given.targets))) as blocks:
            writing.write(output, counted(blocks), bool(given.index))
    seconds = time.monotonic() - began
    log.info(
        "%s: %s records, %s letters, %.2f s", output.name, f"{records:,}", f"{letters:,}", seconds
    )


def _check(paths: list[str]) -> None:
    """A mistyped last name should not cost the work on the others."""
    if paths.count(streams.STANDARD_INPUT) > 1:
        raise OptionError("only one TARGET can be standard input")
    for path in paths:
        if path != streams.STANDARD_INPUT and not os.path.exists(path):
            raise InputError(unreadable.missing(path))
