"""The main command."""

import argparse
import logging
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyswgpu import formats, matrices
from pyswgpu.aligner import Aligner
from pyswgpu.background import consume
from pyswgpu.cli import arguments
from pyswgpu.cli.resume import Journal
from pyswgpu.errors import KernelFault, OptionError
from pyswgpu.hits import Hits
from pyswgpu.output import Output

log = logging.getLogger(__name__)

_REPLACED = ("-o", "--output", "--query-range", "--target-range")


def run(given: argparse.Namespace, words: list[str]) -> None:
    began = time.monotonic()
    if given.query == given.target == "-":
        raise OptionError("only one of QUERY and TARGET can be standard input")
    path = None if given.output == "-" else given.output
    writer = formats.writer(given.format, path, traced=not given.score_only)
    scoring = arguments.chosen(given, arguments.SCORING)
    selection = arguments.chosen(given, arguments.SELECTION)
    inputs = {"QUERY": given.query, "TARGET": given.target}
    if given.matrix and matrices.is_file(given.matrix) and os.path.exists(given.matrix):
        inputs["matrix"] = given.matrix
    settings = {**scoring, **selection, "format": writer.name}
    pairs = cells = 0

    with (
        Output(path, inputs.values()) as output,
        Journal(output, inputs, settings, resume=bool(given.resume)) as journal,
        _reproducible(words),
        Aligner(**scoring, **arguments.chosen(given, arguments.DEVICE)) as aligner,
    ):
        for name in ("query_range", "target_range")[: 2 if given.paired else 1]:
            if journal.queries_done:
                start, stop = selection.get(name, (0, None))
                selection[name] = (start + journal.queries_done, stop)

        def write(hits: Hits) -> None:
            nonlocal pairs, cells
            results = hits._results
            if journal.begin():
                output.write(writer.header(results))
            output.write(writer.rows(results))
            journal.advance(len(results.queries))
            pairs, cells = pairs + results.pair_count, cells + results.cells

        consume(aligner.stream(given.query, given.target, **selection), write)
        journal.finish()

    seconds = time.monotonic() - began
    log.info(
        "%s pairs, %.3g cells, %.2f s, %.1f GCUPS",
        f"{pairs:,}",
        cells,
        seconds,
        cells / seconds / 1e9,
    )
    log.debug("peak device bytes: %d", aligner._device.peak_bytes)


@contextmanager
def _reproducible(words: list[str]) -> Iterator[None]:
    """Adds to a fault the command that runs only the records in flight."""
    try:
        yield
    except KernelFault as fault:
        if fault.query_range and fault.target_range:
            kept, rest = ["pyswgpu"], iter(words)
            for word in rest:
                if word in _REPLACED:
                    next(rest, None)
                elif word.partition("=")[0] not in (*_REPLACED, "--resume") and word[:2] != "-o":
                    kept.append(word)
            kept += ["--query-range", "{}:{}".format(*fault.query_range)]
            kept += ["--target-range", "{}:{}".format(*fault.target_range)]
            fault._advice = f"; reproduce with: {shlex.join(kept)}"
        raise
