"""What `Aligner.cluster` returns."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.output import Output
from pyswgpu.formats import clusters, figures
from pyswgpu.model.clustering import Clustering


class Clusters:
    """A clustering, as NumPy columns with a row for each sequence, in the order of the input.

    `inputs` are the files that must not be overwritten.
    """

    def __init__(self, found: Clustering, inputs: list[str]) -> None:
        self._found, self._rows, self._inputs = found, found.members, inputs

    def __len__(self) -> int:
        return len(self._found.order) - self._found.given

    def __repr__(self) -> str:
        return f"<Clusters: {len(self):,} sequences in {len(self.sizes):,}>"

    @property
    def member(self) -> Array:
        """Each sequence's id."""
        return self._ids(np.arange(len(self._found.order))[self._rows])

    @property
    def representative(self) -> Array:
        """The id of each sequence's representative."""
        return self._ids(self._found.representative[self._rows])

    @property
    def representative_index(self) -> Array:
        """The row of each sequence's representative. That of a given one is negative, and indexes
        the given ones from their end."""
        return self._found.representative[self._rows] - self._found.given

    @property
    def is_representative(self) -> Array:
        return self._found.is_representative[self._rows].copy()

    @property
    def cluster(self) -> Array:
        """The number of each sequence's cluster, from 0."""
        return self._found.cluster[self._rows].copy()

    @property
    def sizes(self) -> Array:
        """The size of each cluster, by its number."""
        return self._found.sizes.copy()

    @property
    def identity(self) -> Array:
        return self._found.identity[self._rows].copy()

    @property
    def member_coverage(self) -> Array:
        return self._found.member_coverage[self._rows].copy()

    @property
    def representative_coverage(self) -> Array:
        return self._found.representative_coverage[self._rows].copy()

    def write(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        columns: str | Sequence[str] | None = None,
    ) -> None:
        """Write tsv, clstr or uc, as the command line would."""
        spell = clusters.spelling(clusters.format_name(format, os.fspath(path)), columns)
        self._save(path, spell(self._found))

    def write_representatives(self, path: str | os.PathLike[str]) -> None:
        """Write the representatives as FASTA, without any that were given."""
        clusters.check_fasta_name(os.fspath(path))
        self._save(path, clusters.fasta(self._found))

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the clusters' sizes to a .png or .svg file."""
        self._save(path, [clusters.image(self._found, figures.image_format(os.fspath(path)))])

    def _ids(self, rows: Array) -> Array:
        return np.array([self._found.sequences.ids.text(row) for row in rows.tolist()], object)

    def _save(self, path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
        with Output(os.fspath(path), self._inputs) as output:
            output.write_whole(chunks)
