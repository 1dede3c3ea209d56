"""Refuses outputs that would get in each other's way, before any work."""

import os
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from pyswgpu.base.output import PARTIAL_SUFFIX, RECORD_SUFFIX
from pyswgpu.errors import OptionError


def check(recorded: str | None, others: Mapping[str, str | None]) -> None:
    """`recorded` is the file that has the resume record beside it. `others` are the further files
    that the run writes, by what a message calls them. Each grows under its partial name."""
    files = {"the output": recorded, **others}
    paths = {name: os.path.realpath(path) for name, path in files.items() if path}
    if recorded:
        paths["the resume record"] = paths["the output"] + RECORD_SUFFIX
    claims = [
        (name, Path(path + suffix))
        for name, path in paths.items()
        for suffix in ("", PARTIAL_SUFFIX)
    ]
    for (one, first), (other, second) in combinations(claims, 2):
        # One's file may also stand where the other needs a folder.
        if first.is_relative_to(second) or second.is_relative_to(first):
            shared = min(first, second)
            raise OptionError(f"{one} and {other} need different files; both would use {shared}")
