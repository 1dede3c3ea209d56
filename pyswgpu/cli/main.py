"""Picks the command."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn

from pyswgpu.base.command import DEVICE, exit_status, run_and_exit
from pyswgpu.cli import head_start
from pyswgpu.errors import OptionError

log = logging.getLogger("pyswgpu")


def run() -> NoReturn:
    # NumPy's BLAS would set a thread spinning on every core, whatever --threads says.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    head_start.give(sys.argv[1:])
    run_and_exit(main)


def main(words: Sequence[str]) -> int:
    return exit_status("pyswgpu", partial(_dispatch, list(words)), "--debug" in words)


def _begins_with_verb(words: list[str]) -> bool:
    """A query file may have the name of a verb that the first release lacked."""
    from pyswgpu.base import compression
    from pyswgpu.cli import arguments

    if words and words[0] in arguments.LATER_COMMANDS and os.path.exists(words[0]):
        with suppress(OptionError):
            output = arguments.align_parser().parse_args(words).output or ""
            # `prepare TARGET -o FILE` reads both ways, and nobody gives hits such a name.
            return words[0] == "prepare" and compression.split_name(output)[0].endswith(".pswdb")
    return bool(words) and words[0] in arguments.COMMANDS


def _dispatch(words: list[str]) -> int:
    # Only now, when Ctrl-C is seen to.
    from pyswgpu.base import background, options
    from pyswgpu.cli import arguments, remedies

    if _begins_with_verb(words):
        command = words.pop(0)
    else:
        remedies.check_verb(words, arguments.COMMANDS)
        command = "align"
    if command == "devices":
        from pyswgpu.cli import devices

        arguments.devices_parser().parse(words)
        return 0 if devices.report() else DEVICE
    module = import_module(f"pyswgpu.cli.{command}")  # each takes a while
    given = module.parser().parse(words)
    log.setLevel(
        logging.DEBUG if given.verbose else logging.WARNING if given.quiet else logging.INFO
    )
    with background.at_most(options.threads(given.threads)):
        module.run(given)
    return 0
