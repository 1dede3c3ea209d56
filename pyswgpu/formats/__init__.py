"""The output formats."""

from collections.abc import Callable, Sequence

from pyswgpu.base import options
from pyswgpu.errors import OptionError
from pyswgpu.formats import extensions, products, tsv
from pyswgpu.formats.base import Writer
from pyswgpu.formats.bed import Bed
from pyswgpu.formats.blast6 import FIELDS, Blast6
from pyswgpu.formats.gff3 import Gff3
from pyswgpu.formats.paf import Paf
from pyswgpu.formats.pairwise import Pairwise
from pyswgpu.formats.products import ProductFasta
from pyswgpu.formats.sam import Sam
from pyswgpu.formats.stacked import A3m, Stockholm
from pyswgpu.formats.tsv import COLUMNS, SITE_COLUMNS, Tsv
from pyswgpu.formats.vcf import Vcf
from pyswgpu.model.scoring.patterns import SiteRule

_NEED_ALIGNMENTS: dict[str, type[Writer]] = {
    kind.name: kind for kind in (Sam, Paf, Vcf, Bed, Gff3, Pairwise, A3m, Stockholm)
}
_MARKING_CIRCLES: dict[str, Callable[[bool], Writer]] = {Sam.name: Sam, Gff3.name: Gff3}
NAMES = (Tsv.name, Blast6.name, *_NEED_ALIGNMENTS)
SITE_NAMES = (*NAMES, ProductFasta.name)


def named_by(path: str, of_products: bool = False) -> str:
    """The format that the path's extension stands for, else tsv."""
    remedy = f"change it, or give --format {'|'.join(products.NAMES if of_products else NAMES)}"
    if extensions.promised(path) in ("BAM", "CRAM") and not of_products:
        remedy = "pipe --format sam into samtools"
    return extensions.require(path, NAMES, remedy) or Tsv.name


def writer(
    name: str | None,
    path: str | None,
    columns: str | Sequence[str] | None,
    traced: bool,
    sites: SiteRule | None = None,
    iterated: bool = False,
) -> Writer:
    """For the named format, else for the one that the path names."""
    if sites and name is None and extensions.promised(path or "") == "FASTA":
        name = ProductFasta.name
    if name is None:
        name = named_by(path or "", bool(sites and sites.products))
    name = options.choice("format", name, SITE_NAMES if sites else NAMES)
    if sites and sites.products:
        return products.writer(name, columns, sites.circular)
    if name == ProductFasta.name:
        raise OptionError("only products are written as FASTA; give --products, or another format")
    if columns is not None:
        _check_columns(name, columns)
    if name == Tsv.name:
        return Tsv(SITE_COLUMNS if sites and columns is None else columns, traced, iterated)
    if not traced:
        raise OptionError(f"the {name} format needs alignments, which score-only leaves out")
    if sites and sites.circular and name in _MARKING_CIRCLES:
        return _MARKING_CIRCLES[name](True)
    return Blast6(columns) if name == Blast6.name else _NEED_ALIGNMENTS[name]()


def _check_columns(name: str, columns: str | Sequence[str]) -> None:
    """Refuses them for a format without columns, and names the right format for the other's."""
    known = {Tsv.name: {*COLUMNS}, Blast6.name: {*FIELDS, "std"}}
    if name not in known:
        raise OptionError(f"columns are for the tsv and blast6 formats, not {name}")
    own = known.pop(name)
    ((other, others),) = known.items()
    for word in " ".join(tsv.listed(columns)).split():
        if word in others - own:
            raise OptionError(
                f"{name} has no column '{word}', which is one of {other}; give --format {other}, "
                f"or choose from {','.join(sorted(own))}"
            )
