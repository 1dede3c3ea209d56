"""E-values for homologues, from the lengths of both sequences and the letters of the database.

A pair's chance of a score is that of Park, Sheetlin, Ma, Madden and Spouge (2012). It counts once
for each share of the database that a target of its length stands for. Were the share simply the
length, as in BLAST, long targets would get more of the chance hits than is best for ranking, and
real proteins would give more than E of them.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics.karlin_altschul import Parameters, Statistics

# E-values of proteins depend on the next five. The variance of a chance alignment's length, for
# each point of its score, is _VARIANCE times alpha^2 over lambda, to within a tenth for each of
# BLAST's default schemes. The intercept, times beta over alpha, is added to the score for that.
_VARIANCE = 3.2
_VARIANCE_INTERCEPT = 1.35
# Between these lengths in residues, a target's share of the database grows only with the root of
# its length. SCOP40 and reversed proteins (benchmarks/homologs.py) chose them, and _EVEN.
_SHORT, _LONG = 100, 210
_EVEN = 73  # the length that would be its own share

# The normal distribution is tabulated at these standard deviations. That sets only the precision.
_GRID = np.arange(-36, 9, 1 / 32)
# Thresholds are worked out for target lengths this factor apart. A larger one would only make them
# lower than they need be, and it is not tuned.
_LENGTH_STEP = 1.25


@dataclass(frozen=True)
class Chance:
    """Gives the E-values of one search. `letters` is the size of the search: the letters of all the
    targets' readings (strands or frames), times the readings of a query."""

    parameters: Parameters
    letters: float
    protein: bool

    @classmethod
    def of_search(cls, statistics: Statistics, scoring: Scoring, strands: int) -> "Chance":
        assert statistics.database
        letters = statistics.database[0] * strands * scoring.steps[0]
        return cls(statistics.parameters, max(letters, 1), scoring.alphabet == "protein")

    def log_evalues(self, scores: Array, m: Array, n: Array) -> Array:
        """Returns the logarithms of the E-values, for queries of length m and targets of length
        n."""
        return np.asarray(self._log_chance(scores, m, n) - np.log(n.clip(1)))

    def least_scores(self, log_evalue: float, m: Array, lengths: Array) -> Array:
        """Returns a threshold of 1 or more for each query of length m. With a point less, no target
        of these `lengths` reaches that E-value."""
        cases, inverse = np.unique(m, return_inverse=True)
        wanted, shortest = np.full(len(cases), log_evalue), np.full(len(cases), lengths.min())
        return np.asarray(
            self.least_scores_from(wanted, cases, shortest, int(lengths.max()))[inverse]
        )

    def least_scores_from(
        self, log_evalues: Array, m: Array, shortest: Array, longest: int
    ) -> Array:
        """Does the same with an E-value for each query, for targets from its `shortest` length up
        to the `longest`."""
        shortest, longest = shortest.clip(1), max(longest, 1)
        steps = int(math.log(longest / shortest.min(initial=longest), _LENGTH_STEP)) + 1
        n = np.minimum(shortest[:, None] * _LENGTH_STEP ** np.arange(steps), longest)
        # Up to the next length, the chance only grows.
        allowed = log_evalues[:, None] + np.log(np.minimum(n * _LENGTH_STEP, longest)) + 1e-6
        too_low, nats = np.zeros(len(m), np.int64), 800 - log_evalues.min(initial=0)
        highest = (nats + math.log(self.letters * 2**32)) / self.parameters.lambda_
        for bit in reversed(range(int(highest).bit_length())):
            tried = (too_low + 2**bit)[:, None]
            too_low += 2**bit * (self._log_chance(tried, m[:, None], n) > allowed).all(1)
        return too_low + 1

    def moments(self, m: Array, n: int) -> tuple[Array, Array]:
        """The mean and deviation of each query's score against one random sequence."""
        scores = np.arange(1, 60 / self.parameters.lambda_)
        alone = replace(self, letters=n)
        reached = -np.expm1(-np.exp(alone.log_evalues(scores, m[:, None], np.array(n)).clip(max=9)))
        mean = reached.sum(axis=1)
        return mean, np.sqrt((reached * (2 * scores - 1)).sum(axis=1) - mean**2)

    def _log_chance(self, scores: Array, m: Array, n: Array) -> Array:
        known = self.parameters
        counted = scores - scores % known.step if known.step > 1 else scores
        room = self._log_area(scores, m, n) if self.protein else self._log_area_of_dna(m, n)
        return np.asarray(math.log(known.k * self.letters) + room - known.lambda_ * counted)

    def _log_area(self, scores: Array, m: Array, n: Array) -> Array:
        known = self.parameters
        per_point = _VARIANCE * known.alpha**2 / known.lambda_
        points = scores + _VARIANCE_INTERCEPT * known.beta / known.alpha
        variance = per_point * np.maximum(points, 2 / known.lambda_)
        length, (log_below, log_room) = known.alpha * scores + known.beta, _normal_tables()
        down, across = ((side - length) / np.sqrt(variance) for side in (m, n))

        def room(z: Array) -> Array:
            return np.where(z < _GRID[-1], np.interp(z, _GRID, log_room), np.log(z.clip(1)))

        together = np.interp(down, _GRID, log_below) + np.interp(across, _GRID, log_below)
        area = np.logaddexp(room(down) + room(across), together) + np.log(variance)
        return np.asarray(area + np.log(np.clip(n, _SHORT, _LONG) / _EVEN) / 2)

    def _log_area_of_dna(self, m: Array, n: Array) -> Array:
        """Returns the logarithm of m times n, each less the length of a chance alignment. Those of
        DNA are short and vary little, so one length serves for all scores."""
        known = self.parameters
        length = (
            known.alpha / known.lambda_ * np.log(known.k * m.clip(1) * self.letters) + known.beta
        )
        least = 1 / known.k
        return np.asarray(sum(np.log(np.maximum(side - length.clip(0), least)) for side in (m, n)))


@cache
def _normal_tables() -> tuple[Array, Array]:
    """The logarithms of the normal distribution, and of its integral."""
    below = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _GRID.tolist()])
    density = np.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)
    return np.log(below), np.log(_GRID * below + density)
