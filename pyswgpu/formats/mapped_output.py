"""Opens the file for mapped reads, which is SAM or BAM by its name."""

from collections.abc import Iterable

from pyswgpu.base import cores
from pyswgpu.base.background import bounded
from pyswgpu.base.output import Output
from pyswgpu.errors import OptionError
from pyswgpu.formats import extensions


def opened(path: str | None, inputs: Iterable[str], sort: bool) -> Output:
    """Returns an output that takes SAM's text. No path means standard output."""
    if path and path.lower().endswith(".bam"):
        from pyswgpu.base.htslib.output import BamOutput

        return BamOutput(path, inputs, sort, bounded(cores.available()))
    extensions.require(path or "", ("sam",), "map writes .sam or .bam")
    if sort:
        raise OptionError("sort is for BAM, so it needs an output whose name ends in .bam")
    return Output(path, inputs)
