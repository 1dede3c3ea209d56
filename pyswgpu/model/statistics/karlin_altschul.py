"""E = K m n exp(-lambda S), with BLAST's adjustment of the lengths m and n."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array


@dataclass(frozen=True)
class Parameters:
    """Holds Karlin and Altschul's parameters for scores in the kernels' units, which E-values count
    in whole `step`s. A chance alignment that scores S is about alpha * S + beta letters long."""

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
        evalues: Array = np.exp(np.minimum(np.log(self.k * spaces) - self.lambda_ * counted, 700))
        return evalues

    def least_scores(self, max_evalue: float, spaces: Array) -> Array:
        """The lowest scores whose E-values are at most `max_evalue`."""
        exact = (np.log(self.k * spaces) - math.log(max_evalue)) / self.lambda_
        least = np.rint(exact.clip(-(2**31), 2**31) / self.step).astype(np.int64) * self.step
        scores: Array = least + self.step * (self.evalues(least, spaces) > max_evalue)
        return scores

    def search_spaces(self, query_lengths: Array, letters: Array | int, sequences: int) -> Array:
        """m times n, less the ends in which no chance alignment has room to begin."""
        if len(query_lengths) == 1:
            return self._search_space(int(query_lengths[0]), int(np.ravel(letters)[0]), sequences)
        if isinstance(letters, int):
            m, inverse = np.unique(query_lengths, return_inverse=True)
            n = np.full(len(m), letters)
        else:
            both, inverse = np.unique((query_lengths << 31) + letters, return_inverse=True)
            m, n = np.divmod(both, 1 << 31)
        spaces: Array = self._adjusted(m.astype(float), n.astype(float), sequences)[inverse]
        return spaces

    def _search_space(self, m: int, n: int, sequences: int) -> Array:
        """Returns one query's search space, by way of NumPy's scalars, which are many times faster
        than arrays of one."""
        return np.array([self._adjusted(np.float64(m), np.float64(n), sequences)])

    def _adjusted(self, m: Any, n: Any, sequences: int) -> Any:
        def space(cut: Any) -> Any:
            rows, columns = m - cut, n - sequences * cut
            return (rows + (1 - rows) * (rows < 1)) * (columns + (1 - columns) * (columns < 1))

        # The largest whole cut that is no longer than a chance alignment in what is left.
        cut = 0 * m
        for bit in reversed(range(int(m.max(initial=0)).bit_length())):
            larger = cut + 2**bit
            expected = self.k * space(larger)
            chance_length = self.alpha / self.lambda_ * np.log(expected) + self.beta
            cut = cut + 2**bit * ((larger <= chance_length) & (expected > m) & (expected > n))
        return space(cut)


@dataclass(frozen=True)
class Statistics:
    """Holds what the E-values of a run rest on.

    `database` is the letters and records of the whole target source. Without it, each pair is a
    search of its own. If they are `corrected`, the plain search's E-values allow for composition.
    """

    parameters: Parameters
    database: tuple[int, int] | None
    corrected: bool = False

    def spaces(self, query_lengths: Array, target_lengths: Array) -> Array:
        return self.parameters.search_spaces(query_lengths, *(self.database or (target_lengths, 1)))

    def are_significant(self, scores: Array, spaces: Array) -> Array:
        """Returns for each score whether its E-value is below 1. The others mislead nobody, so they
        are not corrected for composition."""
        return np.asarray(self.parameters.evalues(scores, spaces) < 1)
