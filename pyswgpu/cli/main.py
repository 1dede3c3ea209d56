"""Picks the command."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from pyswgpu.base.command import DEVICE, exit_status, run_and_exit
from pyswgpu.cli import align, arguments, devices, trim

log = logging.getLogger("pyswgpu")


def run() -> NoReturn:
    run_and_exit(main)


def main(words: Sequence[str]) -> int:
    return exit_status("pyswgpu", partial(_dispatch, list(words)), "--debug" in words)


def _dispatch(words: list[str]) -> int:
    command = words.pop(0) if words[:1] in (["align"], ["devices"], ["trim"]) else "align"
    if command == "devices":
        arguments.devices_parser().parse_args(words)
        return 0 if devices.report() else DEVICE
    given = (trim.parser() if command == "trim" else arguments.align_parser()).parse_args(words)
    log.setLevel(
        logging.DEBUG if given.verbose else logging.WARNING if given.quiet else logging.INFO
    )
    if command == "trim":
        trim.run(given)
    else:
        align.run(given, words)
    return 0
