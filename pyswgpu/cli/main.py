"""Picks the command."""

import logging
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from pyswgpu.base.command import DEVICE, exit_status, run_and_exit
from pyswgpu.cli import head_start, verbs

log = logging.getLogger("pyswgpu")


def run() -> NoReturn:
    # NumPy's BLAS would set a thread spinning on every core, whatever --threads says.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    head_start.give(sys.argv[1:])
    run_and_exit(main)


def main(words: Sequence[str]) -> int:
    return exit_status("pyswgpu", partial(_dispatch, list(words)), "--debug" in words)


def _dispatch(words: list[str]) -> int:
    # Only now, when Ctrl-C is seen to.
    from pyswgpu.base import background, options
    from pyswgpu.cli import arguments, remedies

    has_verb = bool(words) and words[0] in verbs.VERBS
    if not has_verb:
        remedies.check_verb(words, verbs.VERBS)
    command = words.pop(0) if has_verb else "align"
    if command == "devices":
        from pyswgpu.cli import devices

        arguments.devices_parser().parse(words)
        return 0 if devices.report() else DEVICE
    module = import_module(f"pyswgpu.cli.{command}")  # each takes a while
    parser = module.parser()
    if not has_verb:
        parser.description = f"{verbs.overview()}\n{parser.description}"
    given = parser.parse(words)
    log.setLevel(
        logging.DEBUG if given.verbose else logging.WARNING if given.quiet else logging.INFO
    )
    with background.at_most(options.threads(given.threads)):
        module.run(given)
    return 0
