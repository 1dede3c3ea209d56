"""Picks the command, and turns every expected failure into one message and an exit status."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

from pyswgpu.cli import align, arguments, devices, trim
from pyswgpu.cli.process import run_and_exit
from pyswgpu.errors import DeviceError, OptionError, PyswgpuError

BAD_INPUT, USAGE, DEVICE, INTERRUPTED = 1, 2, 3, 130

log = logging.getLogger("pyswgpu")


class _Formatter(logging.Formatter):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program

    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"{self._program}: {level}{record.getMessage()}"


def run() -> NoReturn:
    run_and_exit(main)


def main(words: Sequence[str]) -> int:
    return exit_status("pyswgpu", partial(_dispatch, list(words)), "--debug" in words)


def exit_status(program: str, command: Callable[[], int], debug: bool = False) -> int:
    """Runs the command, with the log on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(program))
    log.addHandler(handler)
    try:
        return command()
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        log.error("interrupted")
        return INTERRUPTED
    except (PyswgpuError, MemoryError, OSError) as error:
        if debug:
            traceback.print_exc()
        log.error("%s", "the host is out of memory" if isinstance(error, MemoryError) else error)
        if isinstance(error, OptionError):
            return USAGE
        return DEVICE if isinstance(error, DeviceError) else BAD_INPUT
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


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
