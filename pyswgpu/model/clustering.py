"""A finished clustering, as the output formats see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable


@dataclass(frozen=True, eq=False)
class Clustering:
    """Holds the `sequences`, of which the first so many were `given` as representatives.

    `order` lists them as they were taken. For each one, `representative` has the number of another
    or its own, `abundance` how much it counts, and `alignments` its alignment to that other. If
    the linkage is `single`, that alignment may be one of chance.
    """

    sequences: Sequences
    given: int
    is_dna: bool
    order: Array
    representative: Array
    abundance: Array
    single: bool
    alignments: HitTable

    @property
    def members(self) -> slice:
        """Returns the sequences that were not given."""
        return slice(self.given, None)

    @cached_property
    def representatives(self) -> Array:
        """Returns each cluster's representative, in the order in which they were taken. A given
        one without a member has no cluster."""
        is_used = np.bincount(self.representative[self.members], minlength=len(self.order)) > 0
        return np.asarray(self.order[is_used[self.order]])

    @cached_property
    def cluster(self) -> Array:
        """Returns the number of each sequence's cluster, or -1."""
        numbers = np.full(len(self.order), -1)
        numbers[self.representatives] = np.arange(len(self.representatives))
        is_listed = self.is_representative | (np.arange(len(self.order)) >= self.given)
        return np.where(is_listed, numbers[self.representative], -1)

    @cached_property
    def is_representative(self) -> Array:
        return np.asarray(self.representative == np.arange(len(self.order)))

    @cached_property
    def sizes(self) -> Array:
        """Returns the sum of each cluster's abundances, without that of a given representative."""
        sizes = np.zeros(len(self.representatives), np.int64)
        np.add.at(sizes, self.cluster[self.members], self.abundance[self.members])
        return sizes

    @cached_property
    def identity(self) -> Array:
        return np.where(self._are_empty, 1.0, self.alignments.traced.identity)

    @cached_property
    def likeness(self) -> Array:
        """Returns the identity for a format without coverages. Where a few letters might be all
        that is aligned, the other letters count against it."""
        if not self.single:
            return self.identity
        paths, lengths = self.alignments.traced, self.sequences.lengths
        unaligned = lengths + lengths[self.representative] - paths.query_span - paths.target_span
        return self._share(paths.matches, paths.length + unaligned)

    @cached_property
    def member_coverage(self) -> Array:
        return self._share(self.alignments.traced.query_span, self.sequences.lengths)

    @cached_property
    def representative_coverage(self) -> Array:
        lengths = self.sequences.lengths[self.representative]
        return self._share(self.alignments.traced.target_span, lengths)

    @property
    def _are_empty(self) -> Array:
        """Marks the records without letters, which are linked only to each other."""
        return np.asarray(self.sequences.lengths == 0)

    def _share(self, spans: Array, lengths: Array) -> Array:
        return np.where(self._are_empty, 1.0, spans / lengths.clip(1))
