"""One run of `pypaswas`, and its log."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import NoReturn

from pyswgpu.base.background import consume
from pyswgpu.base.command import exit_status, run_and_exit
from pyswgpu.base.output import PARTIAL_SUFFIX, Output, refuse_if_input
from pyswgpu.errors import InputError
from pyswgpu.model.scoring.source import FixedScoring
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.workers.local import LocalWorkers
from pyswgpu.pypaswas import devices, records, schemes
from pyswgpu.pypaswas.filters import Filters
from pyswgpu.pypaswas.search import Search
from pyswgpu.pypaswas.settings import Settings, parse
from pyswgpu.pypaswas.writers import WRITERS

log = logging.getLogger("pyswgpu")

_TRUE, _FALSE = ("t", "true", "y", "yes", "1"), ("f", "false", "n", "no", "0")


def run() -> NoReturn:
    run_and_exit(main)


def main(words: Sequence[str]) -> int:
    return exit_status("pypaswas", partial(_run, words))


def _run(words: Sequence[str]) -> int:
    settings = parse(words)
    with _logging(settings):
        log.info("settings:\n  %s", "\n  ".join(settings.table()))
        _align(settings)
    return 0


def _align(settings: Settings) -> None:
    began, hit_count = time.monotonic(), 0
    scheme = schemes.build(settings)
    if settings.lower_limit_score < 1:
        log.warning("with llimit below 1, a pair may give many hits, and each takes time")
    if not _overrides(settings.override_output) and os.path.isfile(settings.out_file):
        raise InputError(f"{settings.out_file}: the file exists; remove it, or give -O T")
    with Output(settings.out_file, settings.inputs) as output:
        info = devices.choose(settings)
        sides = records.read(settings, scheme)
        writer = WRITERS[settings.out_format](sides, scheme)
        log.info(
            "aligning %d against %d sequences, on %s",
            len(sides.queries),
            len(sides.targets),
            "both strands" if scheme.other_strand else "one strand",
        )

        def write(batch: tuple[slice, HitTable]) -> None:
            nonlocal hit_count
            queries, found = batch
            output.write(writer.rows(queries, found))
            hit_count += len(found)
            log.debug("%d of %d queries done", queries.stop, len(sides.queries))

        cap = float(settings.maximum_memory_usage)
        with closing(LocalWorkers([info], cap)) as workers:
            search = Search(workers, FixedScoring(scheme.scoring), sides, Filters(settings, scheme))
            output.start()
            output.write(writer.header())
            consume(search.batches(), write)
        output.finish()
    log.info("%d hit(s) written to %s, %.2f s", hit_count, output.name, time.monotonic() - began)


def _overrides(value: str) -> bool:
    if value.lower() not in _TRUE + _FALSE:
        log.warning("override_output is %r, neither T nor F, and is taken as F", value)
    return value.lower() in _TRUE


@contextmanager
def _logging(settings: Settings) -> Iterator[None]:
    """Whatever ends the run is reported on standard error as well, once this is left."""
    on_stderr = log.handlers
    log.setLevel(settings.loglevel)
    reader_log = logging.getLogger("pyswgpu.inputs.records.census")
    reader_log.addFilter(_is_not_about_empty_records)
    try:
        if settings.logfile is None:
            yield
            return
        _check_log(settings.logfile, settings)
        with closing(_appending(settings.logfile)) as handler:
            log.handlers = [handler]
            try:
                yield
            except Exception as error:
                log.critical("%s", error)
                raise
    finally:
        reader_log.removeFilter(_is_not_about_empty_records)
        log.handlers = on_stderr
        log.setLevel(logging.NOTSET)


def _is_not_about_empty_records(record: logging.LogRecord) -> bool:
    """The reader says that it keeps them, but this command drops them."""
    return "empty record" not in record.msg


def _check_log(path: str, settings: Settings) -> None:
    refuse_if_input(os.path.abspath(path), settings.inputs)  # as the handler will spell it
    if os.path.realpath(path) == os.path.realpath(settings.out_file) + PARTIAL_SUFFIX:
        raise InputError(f"{path}: the output grows in this file, so the log cannot go there")


def _appending(path: str) -> logging.Handler:
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"{path}: cannot write the log: {error.strerror}") from error
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s: %(message)s"))
    return handler
