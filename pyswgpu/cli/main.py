"""Picks the command, and turns every expected failure into one message and an exit status."""

import logging
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from pyswgpu.cli import align, arguments, devices
from pyswgpu.errors import DeviceError, OptionError, PyswgpuError

BAD_INPUT, USAGE, DEVICE, INTERRUPTED = 1, 2, 3, 130

log = logging.getLogger("pyswgpu")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"pyswgpu: {level}{record.getMessage()}"


def run() -> NoReturn:
    sys.exit(main(sys.argv[1:]))


def main(words: Sequence[str]) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    try:
        return _dispatch(list(words))
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        log.error("interrupted")
        return INTERRUPTED
    except (PyswgpuError, MemoryError, OSError) as error:
        if "--debug" in words:
            traceback.print_exc()
        log.error("%s", "the host is out of memory" if isinstance(error, MemoryError) else error)
        if isinstance(error, OptionError):
            return USAGE
        return DEVICE if isinstance(error, DeviceError) else BAD_INPUT
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def _dispatch(words: list[str]) -> int:
    command = words.pop(0) if words[:1] in (["align"], ["devices"]) else "align"
    if command == "devices":
        arguments.devices_parser().parse_args(words)
        return 0 if devices.report() else DEVICE
    given = arguments.align_parser().parse_args(words)
    log.setLevel(
        logging.DEBUG if given.verbose else logging.WARNING if given.quiet else logging.INFO
    )
    align.run(given, words)
    return 0
