"""A forked child inherits a driver's state but none of its threads, and would wait for ever."""

import os

from pyswgpu.errors import DeviceError


def refuse_if_inherited(what: str, owner: int) -> None:
    """Raises DeviceError unless this process is `owner`, the one that started the driver."""
    if owner != os.getpid():
        raise DeviceError(
            f"{what} was started before this process was forked, and cannot work in it; start "
            'processes with multiprocessing.get_context("spawn"), and make an Aligner in each'
        )
