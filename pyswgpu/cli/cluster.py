"""`pyswgpu cluster`: groups sequences around representatives, or by single linkage."""

import argparse
import logging
import os
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import cast

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.output import PARTIAL_SUFFIX, Output
from pyswgpu.cli import arguments, clashes, searching
from pyswgpu.cli.progress import Bar
from pyswgpu.cli.resume import Journal
from pyswgpu.errors import OptionError
from pyswgpu.formats import clusters, figures
from pyswgpu.inputs.reading import NO_SEQUENCES
from pyswgpu.jobs.cluster.job import LINKAGES, Cluster, ClusterOptions, job_of
from pyswgpu.jobs.cluster.ranks import ORDERS
from pyswgpu.model.clustering import Clustering
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.pipeline.feed import Feed
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.opening import open_workers

log = logging.getLogger(__name__)

_EXAMPLES = """\
pyswgpu cluster proteins.fa --min-identity 0.9 --representatives unique.fa -o clusters.tsv
pyswgpu cluster amplicons.fa --min-identity 0.97 --mode global --order size -o otus.uc
pyswgpu cluster proteins.fa --min-identity 0.3 --linkage single -o split.tsv"""
_ABOUT = """\
Two sequences are linked if their optimal alignment passes the filters, or if they are equal.
Each sequence in turn joins its best linked representative, or becomes one. So every member is
linked to its representative, and no representative to an earlier one. - is standard input."""
_SCORING = tuple(name for name in arguments.SCORING if not name.startswith("long_gap"))
_OPTIONS = tuple(name for name in ClusterOptions.__annotations__ if name != "correction")
# For `--resume`, a file beside the output has the links so far. See docs/formats.md.
_LINKS_SUFFIX, _RANK = ".links", np.dtype("<i8")


def parser() -> arguments.Parser:
    made = arguments.verb_parser("cluster", "SEQUENCES --min-identity F", _EXAMPLES, _ABOUT)
    made.add_argument("query", metavar="SEQUENCES", help=argparse.SUPPRESS)
    add, number = (group := made.add_argument_group("links")).add_argument, arguments.number
    about = "identical columns, as a fraction"
    add("--min-identity", type=number, metavar="F", required=True, help=about)
    add("--min-coverage", type=number, metavar="F", help="aligned part of the member (0.8)")
    about = "the same for the representative (0.8)"
    add("--min-target-coverage", type=number, metavar="F", help=about)
    add("--max-evalue", type=number, metavar="E", help="in local mode (0.001)")
    about = "classic E-values, which do not allow for composition"
    arguments.switch(group, "--no-correction", about)

    group = made.add_argument_group("clusters")
    about = "default: the longest first; size is from ;size= in the headers, the largest first"
    arguments.choice(group, "--order", ORDERS, about)
    about = "default greedy; with single, no link crosses from one cluster to another"
    arguments.choice(group, "--linkage", LINKAGES, about)
    about = "representatives to keep; a sequence that is linked to one joins it"
    group.add_argument("--representatives-from", metavar="FILE", help=about)
    arguments.add_scoring(made)

    add = (group := made.add_argument_group("output")).add_argument
    arguments.add_file_and_format(group, clusters.NAMES)
    add("--columns", metavar="A,B", help=f"for tsv, from: {', '.join(clusters.COLUMNS)}")
    add("--representatives", metavar="FILE", help="write those of SEQUENCES as FASTA")
    add("--plot", metavar="FILE", help="a .png or .svg picture of the clusters' sizes")
    arguments.add_resume(group)
    arguments.add_device(made)
    arguments.add_messages(made)
    return made


def run(given: argparse.Namespace) -> None:
    path, kept = None if given.output == "-" else given.output, given.representatives_from
    inputs = {"SEQUENCES": given.query, **searching.matrix_file(given)}
    inputs |= {"given representatives": kept} if kept is not None else {}
    name, job = clusters.format_name(given.format, path), _job(given)
    spellings = {path: clusters.spelling(name, given.columns)}
    _check(given, path)
    if given.representatives:
        spellings[given.representatives] = clusters.fasta
    if given.plot:
        extension = figures.image_format(given.plot)
        spellings[given.plot] = lambda found: iter([clusters.image(found, extension)])

    with ExitStack() as stack:
        outputs = {own: stack.enter_context(Output(own, inputs.values())) for own in spellings}
        output, links = outputs[path], None
        output.outlive_reader()  # a closed pipe must not cost the other outputs
        if output.path and all(own != "-" and os.path.isfile(own) for own in inputs.values()):
            links = stack.enter_context(Output(output.path + _LINKS_SUFFIX, inputs.values()))
        bar = stack.enter_context(Bar(results_on_terminal=False))
        feed = Feed(given.query, NO_SEQUENCES if kept is None else kept)
        settings = arguments.affecting_results(given)
        others = {"links": links} if links else {}
        journal = Journal(output, inputs, settings, bool(given.resume), "cluster", others)
        stack.enter_context(journal)
        if links and journal.queries_done:
            journal.begin()
            job = replace(job, done=journal.queries_done, links=_read_links(links))
        workers = open_workers(**arguments.chosen(given, arguments.DEVICE))
        stack.callback(workers.close)

        with closing(feed.through(Pipeline(workers, job))) as steps:
            while not isinstance(step := next(steps), Clustering):
                journal.begin()
                if links:
                    links.write([step.links.astype(_RANK).tobytes()])
                journal.advance(step.ranks)
                bar.advance(step.letters, step.letters_left, "clustering")
        bar.close()
        journal.begin()
        for own in filter(None, spellings.keys() - {path}):
            outputs[own].write_whole(spellings[own](step))
        output.write(spellings[path](step))
        journal.finish()
        if links:
            links.discard()
    log.info("%s", _summary(step))
    log.debug("peak device bytes: %d", workers.peak_bytes)


def _job(given: argparse.Namespace) -> Cluster:
    options = cast(ClusterOptions, arguments.chosen(given, _OPTIONS))
    options["correction"] = not given.no_correction
    return job_of(ScoringOptions(**arguments.chosen(given, _SCORING)), given.min_identity, options)


def _check(given: argparse.Namespace, path: str | None) -> None:
    if given.query == given.representatives_from == "-":
        raise OptionError("only one of SEQUENCES and --representatives-from can be standard input")
    if given.representatives == "-":
        raise OptionError("representatives needs a file, not -")
    if given.representatives:
        clusters.check_fasta_name(given.representatives)
    others = {"the representatives": given.representatives, "the plot": given.plot}
    clashes.check(path, others | {"the links for --resume": path and path + _LINKS_SUFFIX})


def _read_links(links: Output) -> Array:
    return np.fromfile(f"{links.path}{PARTIAL_SUFFIX}", _RANK).reshape(-1, 2).astype(np.int64)


def _summary(found: Clustering) -> str:
    count, sizes = len(found.order) - found.given, np.bincount(found.cluster[found.members])
    line = f"{count:,} {'sequence' if count == 1 else 'sequences'} in {len(sizes):,} "
    line += "cluster" if len(sizes) == 1 else "clusters"
    if len(sizes) > 1:
        lone = np.count_nonzero(sizes == 1)
        line += (
            f"; the largest has {sizes.max():,}, and {lone:,} {'has' if lone == 1 else 'have'} one"
        )
    if found.given:
        joined = np.count_nonzero(found.representative[found.members] < found.given)
        new = np.count_nonzero(found.representatives >= found.given)
        line += f"; {joined:,} joined given representatives, and {new:,} became new ones"
    return line
