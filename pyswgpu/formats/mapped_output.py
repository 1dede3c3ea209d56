"""Settles the format for mapped reads, and opens their file."""

from collections.abc import Iterable

from pyswgpu.base import cores, options
from pyswgpu.base.background import bounded
from pyswgpu.base.output import Output
from pyswgpu.errors import OptionError
from pyswgpu.formats import extensions
from pyswgpu.formats.base import Writer
from pyswgpu.formats.paf import Paf
from pyswgpu.formats.vcf import Vcf

_WRITERS: dict[str, type[Writer]] = {kind.name: kind for kind in (Paf, Vcf)}
NAMES = ("sam", *_WRITERS)


def writer(name: str | None, path: str | None) -> Writer | None:
    """Returns the one for the named format, or else for the one that the path names. SAM needs
    none, since the job spells it."""
    if name is None and not _is_bam(path):
        name = extensions.require(path or "", NAMES, "map writes .sam, .bam, .paf or .vcf")
    name = options.choice("format", name or "sam", NAMES)
    if name != "sam" and _is_bam(path):
        raise OptionError(f"{path}: the name stands for BAM, but the format is {name}")
    return _WRITERS[name]() if name in _WRITERS else None


def opened(
    path: str | None, inputs: Iterable[str], sort: bool, other: Writer | None = None
) -> Output:
    """Returns an output that takes SAM's text, or that of the `other` writer. No path means
    standard output."""
    if path and _is_bam(path):
        from pyswgpu.base.htslib.output import BamOutput

        return BamOutput(path, inputs, sort, bounded(cores.available()))
    if sort:
        raise OptionError("sort is for BAM, so it needs an output whose name ends in .bam")
    return other.opened(path, inputs) if other else Output(path, inputs)


def _is_bam(path: str | None) -> bool:
    return (path or "").lower().endswith(".bam")
