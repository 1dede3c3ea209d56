"""The output formats."""

from collections.abc import Iterable
from typing import Protocol

from pyswgpu import options
from pyswgpu.errors import OptionError
from pyswgpu.formats import pairwise, text, tsv
from pyswgpu.results import Results

__all__ = ["NAMES", "Writer", "text", "writer"]

NAMES = ("tsv", "pairwise")


class Writer(Protocol):
    name: str

    def header(self, first: Results) -> Iterable[bytes]: ...

    def rows(self, results: Results) -> Iterable[bytes]: ...


def writer(name: str | None, path: str | None, traced: bool) -> Writer:
    """For the named format, else for the path's extension, else tsv."""
    if name is None:
        extension = (path or "").lower().rpartition(".")[2]
        name = extension if extension in NAMES else "tsv"
    name = options.choice("format", name, NAMES)
    if name == "tsv":
        return tsv.Tsv(traced)
    if not traced:
        raise OptionError(f"the {name} format needs alignments, which score-only leaves out")
    return pairwise.Pairwise()
