"""What the columns of protein families are made of: a Dirichlet mixture."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.statistics.mixture_table import TABLE

# Counts are rounded to this many steps for each observation, so that their chances can be looked
# up. It sets only the precision of profiles, and is not tuned.
_STEPS = 64
_MOST_OBSERVATIONS = 8  # the size of that table: `observations` gives no more for 20 residues


def observations(variety: Array) -> Array:
    """How many independent residues a column is worth, for foretelling a remote relative's."""
    return np.asarray(1.9 * (variety + 0.3) ** 0.43)


@dataclass(frozen=True)
class Mixture:
    """For each kind of column, how common it is, and its pseudocounts for the 20 residues."""

    weights: Array
    pseudocounts: Array

    def odds(self, shares: Array, variety: Array) -> Array:
        """Returns the odds of each residue in a further row, for columns with these `shares` of
        them.

        The odds are against the mixture's own frequencies. Against any others, profiles would
        favour every protein that is composed like those of the fit.
        """
        return np.asarray(self._chances(shares, variety) / self._frequencies)

    @cached_property
    def _frequencies(self) -> Array:
        return self._chances(np.zeros_like(self.pseudocounts[:1]), np.zeros(1))

    def _chances(self, shares: Array, variety: Array) -> Array:
        steps = np.rint(_STEPS * observations(variety)[:, None] * shares).astype(np.intp)
        totals, (of_residues, of_totals) = steps.sum(axis=1), self._log_rising
        logs = np.log(self.weights) - of_totals.take(totals, axis=0)
        for table, own in zip(of_residues, steps.T, strict=True):
            logs += table.take(own, axis=0)
        kinds = np.exp(logs)
        kinds /= kinds.sum(axis=1, keepdims=True)
        kinds /= self.pseudocounts.sum(axis=1) + totals[:, None] / _STEPS
        unseen = np.einsum("ck,kr->cr", kinds, self.pseudocounts)  # BLAS would start threads
        return np.asarray(unseen + kinds.sum(axis=1, keepdims=True) * steps / _STEPS)

    @cached_property
    def _log_rising(self) -> tuple[Array, Array]:
        """ln(Gamma(pseudocount + count) / Gamma(pseudocount)), by residue, count and kind; and the
        same for their totals."""
        pseudocounts = np.vstack([self.pseudocounts.T, self.pseudocounts.sum(axis=1)])
        first = pseudocounts[:, None] + (np.arange(_STEPS) / _STEPS)[:, None]
        logs = [np.reshape(list(map(math.lgamma, first.ravel().tolist())), first.shape)]
        for whole in range(_MOST_OBSERVATIONS - 1):
            logs.append(logs[-1] + np.log(first + whole))
        table = np.hstack(logs) - logs[0][:, :1]
        return table[:-1], table[-1]


@cache
def fitted() -> Mixture:
    table = np.array(TABLE.split(), float).reshape(-1, 21) / 1000
    return Mixture(table[:, 0], table[:, 1:])
