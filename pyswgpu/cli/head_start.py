"""Starts the GPU that a command will most likely use, while the command is still being imported."""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec

from pyswgpu.backends import cuda_start

_WITHOUT_A_DEVICE = {"devices", "prepare", "-h", "--help", "--version"}


def give(words: Sequence[str]) -> None:
    if (number := cuda_device(words)) is not None and find_spec("pycuda"):
        cuda_start.begin(number)


def cuda_device(words: Sequence[str]) -> int | None:
    """Returns the CUDA device that these words would have tried first on this machine, or None. The
    real parser needs NumPy, and is the one to refuse mistakes."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    defaults = {"framework": "auto", "device": "all", "device-type": "gpu", "scheduler": None}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", nargs="?", default=default, const="", type=str.lower)
    given, others = parser.parse_known_args(words)
    if len(others) < 2 or _WITHOUT_A_DEVICE.intersection(others) or given.scheduler is not None:
        return None
    if given.framework not in ("auto", "cuda") or given.device_type != "gpu":
        return None
    first = "0" if given.device == "all" else given.device.partition(",")[0].strip()
    return int(first) if first.isdecimal() and len(first) < 5 else None
