"""Clusters as a table, as cd-hit's .clstr and vsearch's .uc, as FASTA, and as a picture."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pyswgpu.base import compression, options
from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_in_groups
from pyswgpu.errors import OptionError
from pyswgpu.formats import escaping, extensions, figures, joining, text, tsv
from pyswgpu.formats.text import Field
from pyswgpu.model import cigars
from pyswgpu.model.clustering import Clustering

NAMES = "tsv", "clstr", "uc"
COLUMNS: dict[str, Callable[[Clustering], Field]] = {
    "member": lambda c: c.sequences.ids,
    "representative": lambda c: c.sequences.ids[c.representative],
    "identity": lambda c: text.rounded(c.identity, 4),
    "member_coverage": lambda c: text.rounded(c.member_coverage, 4),
    "representative_coverage": lambda c: text.rounded(c.representative_coverage, 4),
    "cluster": lambda c: text.integers(c.cluster),
    "size": lambda c: text.integers(np.append(c.sizes, 0)[c.cluster]),
    "strand": lambda c: _strands(c.alignments.reverse),
    "given": lambda c: text.choose(c.representative < c.given, [b"no", b"yes"]),
}
_DEFAULT_COLUMNS = tuple(COLUMNS)[:5]
Spelling = Callable[[Clustering], Iterator[bytes]]


def format_name(name: str | None, path: str | None) -> str:
    """Returns the named format, else the one that the path's extension stands for, else tsv."""
    if name is not None:
        return options.choice("format", name, NAMES)
    _, dot, extension = compression.split_name((path or "").lower())[0].rpartition(".")
    if dot and extension in NAMES:
        return extension
    remedy = f"give --format {'|'.join(NAMES)}, or name a FASTA file with --representatives"
    return extensions.require(path or "", ("tsv",), remedy) or "tsv"


def spelling(name: str, columns: str | Sequence[str] | None) -> Spelling:
    """Returns the function that yields a clustering's text in this format."""
    if name != "tsv":
        if columns is not None:
            raise OptionError(f"columns are for the tsv format, not {name}")
        return _clstr if name == "clstr" else _uc
    names = _DEFAULT_COLUMNS if columns is None else tsv.listed(columns)
    if unknown := [each for each in names if each not in COLUMNS]:
        raise OptionError(f"there is no column '{unknown[0]}'; choose from {','.join(COLUMNS)}")
    return partial(_table, names)


def check_fasta_name(path: str) -> None:
    extensions.require(path, ("FASTA",), "representatives are written as FASTA")


def fasta(found: Clustering) -> Iterator[bytes]:
    """Yields the representatives that were not given, in the order of their clusters."""
    rows = found.representatives[found.representatives >= found.given]
    fields = b">", found.sequences.titles[rows], b"\n", found.sequences.letters[rows], b"\n"
    return joining.lines(fields, len(rows))


def image(found: Clustering, extension: str) -> bytes:
    """Draws the clusters' sizes, largest first."""

    def paint(figure: Any) -> None:
        sizes, counts = np.unique(found.sizes, return_counts=True)
        axes = figure.subplots()
        if len(sizes):
            axes.stairs(sizes[::-1], np.append(0, np.cumsum(counts[::-1])) + 1, fill=True)
            axes.set(xscale="log", yscale="log", ylim=(0.5, 2 * max(sizes[-1], 1)))
        for axis in (axes.xaxis, axes.yaxis):  # a logarithmic one would be labelled in mathematics
            axis.set_major_formatter("{x:,.0f}")
            axis.set_minor_formatter("")
        title = f"{found.sizes.sum():,} sequences in {len(found.sizes):,} clusters"
        axes.set(title=title, xlabel="cluster, from the largest", ylabel="sequences")

    return figures.image(paint, extension)


def _table(names: Sequence[str], found: Clustering) -> Iterator[bytes]:
    yield "\t".join(names).encode() + b"\n"
    fields = [text.of_rows(COLUMNS[name](found), found.members) for name in names]
    count = len(found.order) - found.given
    yield from map(escaping.quoted, joining.lines(text.tab_separated(fields), count))


def _listed(found: Clustering) -> Array:
    """Returns the sequences that are in a cluster, in the order in which they were taken."""
    return np.asarray(found.order[found.cluster[found.order] >= 0])


def _strands(reverse: Array) -> Field:
    return text.choose(reverse, [b"+", b"-"])


def _clstr(found: Clustering) -> Iterator[bytes]:
    rows = _listed(found)
    rows = rows[np.argsort(found.cluster[rows], kind="stable")]
    cluster, sequences = found.cluster[rows], found.sequences
    strand = (_strands(found.alignments.reverse[rows]), b"/") if found.is_dna else b""
    likeness = b"at ", strand, text.rounded(100 * found.likeness[rows], 2), b"%"
    fields = (
        text.Where(begins_group(cluster), (b">Cluster ", text.integers(cluster), b"\n")),
        (text.integers(ranks_in_groups(cluster)), b"\t", text.integers(sequences.lengths[rows])),
        (b"nt, >" if found.is_dna else b"aa, >", sequences.ids[rows], b"... "),
        (text.replaced(found.is_representative[rows], likeness, b"*"), b"\n"),
    )
    return joining.lines(fields, len(rows))


def _uc(found: Clustering) -> Iterator[bytes]:
    rows, ids = _listed(found), found.sequences.ids
    of_a_hit = partial(text.replaced, found.is_representative[rows], other=b"*")
    fields = (
        text.choose(found.is_representative[rows], [b"H", b"S"]),
        text.integers(found.cluster[rows]),
        text.integers(found.sequences.lengths[rows]),
        of_a_hit(text.rounded(100 * found.likeness[rows], 1)),
        of_a_hit(_strands(found.alignments.reverse[rows]) if found.is_dna else b"."),
        *[of_a_hit(b"0")] * 2,
        of_a_hit(_whole_alignments(found, rows)),
        ids[rows],
        of_a_hit(ids[found.representative[rows]]),
    )
    yield from joining.lines(text.tab_separated(fields), len(rows))
    numbers = text.integers(np.arange(len(found.sizes))), text.integers(found.sizes)
    ends = text.tab_separated([b"C", *numbers, *[b"*"] * 5, ids[found.representatives], b"*"])
    yield from joining.lines(ends, len(found.sizes))


def _whole_alignments(found: Clustering, rows: Array) -> Field:
    """Spells alignments as in .uc: from end to end, with I for a gap in the member and D for one
    in the representative, and = for equal sequences."""
    hits, lengths = found.alignments[rows], found.sequences.lengths
    paths, inner = hits.traced, cigars.Stretches.of(hits.traced.runs)
    own_ends = paths.query_start, lengths[rows] - paths.query_end
    before, after = np.where(hits.reverse, own_ends[::-1], own_ends)
    beyond = lengths[found.representative[rows]] - paths.target_end
    every, gaps = np.arange(len(rows)), np.repeat([cigars.DELETION, cigars.INSERTION], len(rows))
    owner = np.concatenate([every, every, inner.row, every, every])
    operation = np.concatenate([gaps, inner.operation, gaps])
    length = np.concatenate([paths.target_start, before, inner.length, beyond, after])
    used = np.flatnonzero(length)
    used = used[np.argsort(owner[used], kind="stable")]
    firsts = np.flatnonzero(begins_group(owner[used], operation[used]))
    length, used = np.add.reduceat(length[used], firsts), used[firsts]
    letters = text.choose(operation[used], [b"M", b"M", b"I", b"D"])
    runs = text.Where(length > 1, text.integers(length)), letters
    spelled: Ragged = joining.grouped(runs, np.bincount(owner[used], minlength=len(rows)))
    is_equal = (paths.matches == lengths[rows]) & (paths.edits + paths.target_start + beyond == 0)
    return text.replaced(is_equal, spelled, b"=")
