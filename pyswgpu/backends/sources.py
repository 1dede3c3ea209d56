"""Assembles a kernel file, its includes and its constants into one text for the compiler."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_EXTENSIONS = {"cuda": "cu", "opencl": "cl"}
_INCLUDE = re.compile(r'#include "(.+)"')


def assemble(framework: str, name: str, constants: Mapping[str, int]) -> str:
    """Returns a kernel's whole source. Includes are resolved here, so that every cache sees when
    one of them changes."""
    folder = _PACKAGE / f"{framework}_kernels"
    if not folder.is_dir():  # a checkout keeps it beside the package
        folder = _PACKAGE.parent / folder.name
    defines = "".join(f"#define {key} {int(value)}\n" for key, value in sorted(constants.items()))
    return defines + _expand(f"{name}.{_EXTENSIONS[framework]}", folder)


@cache  # kernels share most of their files
def _expand(name: str, folder: Path) -> str:
    path = folder / name if (folder / name).exists() else _PACKAGE / "kernels" / name
    lines = [f'#line 1 "{name}"']
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if included := _INCLUDE.fullmatch(line):
            lines += [_expand(included[1], folder), f'#line {number + 1} "{name}"']
        else:
            lines.append(line)
    return "\n".join(lines) + "\n"


def errors_first(log: str) -> str:
    """Returns a compiler's log with its error lines moved above the warnings."""
    lines = [line for line in log.splitlines() if line.strip()]
    return "\n".join(sorted(lines, key=lambda line: not re.search(r"(?i)\b(error|fatal)\b", line)))
