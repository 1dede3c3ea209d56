"""Karlin and Altschul's K and lambda for alignments without gaps."""

import math

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.statistics.background import FREQUENCIES

# Scores are rounded to at most this many steps between the lowest and the highest, which limits the
# degree of the polynomial below. It sets only the precision of K and lambda, and is not tuned.
_MOST_STEPS = 256


def of_profile(scores: Array) -> tuple[float, float]:
    """K and lambda of a profile against random proteins. Both fall to 0 as the mean score rises
    to 0, so that is what a profile gets for which they do not exist."""
    if scores.max(initial=0) <= 0:
        return 0, 0
    scores = scores.astype(np.int64)
    unit = max(int(np.gcd.reduce(scores, axis=None)), math.ceil(np.ptp(scores) / _MOST_STEPS))
    steps = np.rint(scores / unit).astype(np.int64).ravel()
    lowest, highest = int(steps.min()), int(steps.max())
    chances = np.bincount(steps - lowest, np.tile(FREQUENCIES, len(scores))) / len(scores)
    values = np.arange(lowest, highest + 1)
    if highest <= 0 or chances @ values > -1e-6:
        return 0, 0

    # The paper's series for K has a closed form in the roots of E[z^score] = 1 (the Wiener-Hopf
    # factors). The largest of the inner roots is 1, and the least of the outer ones is e^lambda.
    roots = np.roots((chances - (values == 0))[::-1])
    inner, outer = np.split(roots[np.argsort(abs(roots))], [-lowest])
    growth = abs(outer[0])
    series = abs(chances[-1] * np.prod(1 - outer) * np.prod(1 - inner / growth))
    slope = chances @ (values * growth**values)
    return float(series**2 / (slope * (1 - 1 / growth))), math.log(growth) / unit
