"""The output formats."""

from collections.abc import Sequence

from pyswgpu.base import options
from pyswgpu.errors import OptionError
from pyswgpu.formats import extensions
from pyswgpu.formats.base import Writer
from pyswgpu.formats.bed import Bed
from pyswgpu.formats.blast6 import Blast6
from pyswgpu.formats.gff3 import Gff3
from pyswgpu.formats.paf import Paf
from pyswgpu.formats.pairwise import Pairwise
from pyswgpu.formats.sam import Sam
from pyswgpu.formats.stacked import A3m, Stockholm
from pyswgpu.formats.tsv import SITE_COLUMNS, Tsv

_NEED_ALIGNMENTS: dict[str, type[Writer]] = {
    kind.name: kind for kind in (Sam, Paf, Bed, Gff3, Pairwise, A3m, Stockholm)
}
NAMES = (Tsv.name, Blast6.name, *_NEED_ALIGNMENTS)


def named_by(path: str) -> str:
    """The format that the path's extension stands for, else tsv."""
    remedy = f"change it, or give --format {'|'.join(NAMES)}"
    if extensions.promised(path) == "BAM or CRAM":
        remedy = "pipe --format sam into samtools"
    return extensions.require(path, NAMES, remedy) or Tsv.name


def writer(
    name: str | None,
    path: str | None,
    columns: str | Sequence[str] | None,
    traced: bool,
    counts_edits: bool = False,
    iterated: bool = False,
) -> Writer:
    """For the named format, else for the one that the path names."""
    name = options.choice("format", named_by(path or "") if name is None else name, NAMES)
    if name == Tsv.name:
        return Tsv(SITE_COLUMNS if counts_edits and columns is None else columns, traced, iterated)
    if columns is not None and name != Blast6.name:
        raise OptionError(f"columns are for the tsv and blast6 formats, not {name}")
    if not traced:
        raise OptionError(f"the {name} format needs alignments, which score-only leaves out")
    return Blast6(columns) if name == Blast6.name else _NEED_ALIGNMENTS[name]()
