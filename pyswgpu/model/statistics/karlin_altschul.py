"""E = K m n exp(-lambda S), with BLAST's adjustment of the lengths m and n."""

import math
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array


@dataclass(frozen=True)
class Parameters:
    """For scores in the kernels' units, which E-values count in whole `step`s. A chance alignment
    that scores S is about alpha * S + beta letters long."""

    lambda_: float
    k: float
    alpha: float
    beta: float
    step: int = 1

    def bit_scores(self, scores: Array) -> Array:
        bits: Array = (self.lambda_ * scores - math.log(self.k)) / math.log(2)
        return bits

    def evalues(self, scores: Array, spaces: Array) -> Array:
        counted = scores - scores % self.step
        evalues: Array = np.exp((np.log(self.k * spaces) - self.lambda_ * counted).clip(max=700))
        return evalues

    def least_scores(self, max_evalue: float, spaces: Array) -> Array:
        """The lowest scores whose E-values are at most `max_evalue`."""
        exact = (np.log(self.k * spaces) - math.log(max_evalue)) / self.lambda_
        least = np.rint(exact.clip(-(2**31), 2**31) / self.step).astype(np.int64) * self.step
        scores: Array = least + self.step * (self.evalues(least, spaces) > max_evalue)
        return scores

    def search_spaces(self, query_lengths: Array, letters: Array | int, sequences: int) -> Array:
        """m times n, less the ends in which no chance alignment has room to begin."""
        if isinstance(letters, int):
            m, inverse = np.unique(query_lengths, return_inverse=True)
            n = np.full(len(m), letters)
        else:
            both, inverse = np.unique((query_lengths << 31) + letters, return_inverse=True)
            m, n = np.divmod(both, 1 << 31)
        m, n = m.astype(float), n.astype(float)

        def space(cut: Array) -> Array:
            product: Array = (m - cut).clip(1) * (n - sequences * cut).clip(1)
            return product

        # The largest whole cut that is no longer than a chance alignment in what is left.
        cut = np.zeros_like(m)
        for bit in reversed(range(int(m.max(initial=0)).bit_length())):
            larger = cut + 2**bit
            expected = self.k * space(larger)
            chance_length = self.alpha / self.lambda_ * np.log(expected) + self.beta
            cut = np.where((larger <= chance_length) & (expected > np.maximum(m, n)), larger, cut)
        spaces: Array = space(cut)[inverse]
        return spaces


@dataclass(frozen=True)
class Statistics:
    """`database` is the letters and records of the whole target source. Without it, each pair is
    a search of its own."""

    parameters: Parameters
    database: tuple[int, int] | None

    def spaces(self, query_lengths: Array, target_lengths: Array) -> Array:
        return self.parameters.search_spaces(query_lengths, *(self.database or (target_lengths, 1)))
