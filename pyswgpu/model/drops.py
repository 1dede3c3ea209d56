"""Splits an alignment where it crosses a *drop*: an interval that scores far below zero.

Two good alignments are joined across anything that costs less than the weaker one gains, such as an
inversion or an unrelated domain. The fragments here are the X-full alignments of Zhang, Berman,
Wiehe and Miller (1999): none holds a drop, and none begins or ends with an interval that scores
below 0.
"""

import math

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.model import cigars
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics import background
from pyswgpu.model.statistics.composition import usual_per_point
from pyswgpu.model.statistics.karlin_altschul import Statistics

# An interval that loses more bits than this is a drop, so results depend on it. It is not tuned:
# DNA's is blastn's, and the other lets a protein skip a domain of about 90 residues.
_DEEPEST_BITS = {"dna": 100, "protein": 40}


def deepest_allowed(scoring: Scoring, statistics: Statistics | None) -> int:
    """The most points that an interval may lose without being a drop."""
    if not background.weights(scoring):  # a matrix of other letters has no scale in bits
        return 2**31 - 1
    per_point = statistics.parameters.lambda_ if statistics else usual_per_point(scoring)
    return int(min(_DEEPEST_BITS[scoring.alphabet] * math.log(2) / per_point, 2**31 - 1))


def running_scores(scoring: Scoring, runs: Array, queries: Ragged, targets: Ragged) -> Array:
    """The score before each column of some alignments in turn, and after the last. `queries` and
    `targets` are the letters that they cover, as aligned; the queries may be score rows instead."""
    operations = np.repeat((runs & 3).astype(np.uint8), runs >> 2)
    paired = operations <= cigars.MISMATCH
    down = np.repeat(queries.starts, queries.lengths) + ranks_within(queries.lengths)
    down = down[paired[operations != cigars.DELETION]]
    across = scoring.encode(targets.flat())[paired[operations != cigars.INSERTION]]
    scores = -scoring.extend - scoring.open * begins_group(operations).astype(np.int64)
    if scoring.has_long_gaps:
        lengths, (opening, extending) = runs.astype(np.int64) >> 2, scoring.long_costs
        is_long = scoring.gap_cost(lengths) < scoring.open + lengths * scoring.extend
        as_long = -extending - opening * begins_group(operations).astype(np.int64)
        scores = np.where(np.repeat(is_long, lengths), as_long, scores)
    if queries.data.dtype == np.uint8:
        scores[paired] = scoring.matrix[scoring.encode(queries.data[down]), across]
    else:
        scores[paired] = positions.scores_of(queries.data, scoring.letters)[down, across - 1]
    return np.append(0, np.cumsum(scores))


def depth(running: Array) -> int:
    """The points that an alignment's worst interval loses."""
    peak, trough = worst_interval(running)
    return int(running[peak] - running[trough])


def worst_interval(running: Array) -> tuple[int, int]:
    """Returns the first and the stop column of the interval that loses most, given
    `running_scores`."""
    return _largest_rise(running, 0, len(running) - 1, -1)


def pieces(running: Array, deepest: float, least: float) -> Array:
    """Returns the first and the stop column of each fragment that scores at least `least`, in
    order.

    An alignment without a drop stays whole. Any other is cut at both ends of its worst interval. In
    each part the best interval is a fragment, unless it must be cut again, and so on for what is
    left.
    """
    (peak, trough), end = worst_interval(running), len(running) - 1
    if running[peak] - running[trough] <= deepest:
        return np.array([[0, end]])
    found, left = [], [(0, peak), (peak, trough), (trough, end)]
    while left:
        start, stop = left.pop()
        if start == stop:
            continue
        first, last = _largest_rise(running, start, stop, 1)
        if running[last] - running[first] < max(least, 1):
            continue
        peak, trough = _largest_rise(running, first, last, -1)
        if running[peak] - running[trough] > deepest:
            left += [(start, peak), (peak, trough), (trough, stop)]
        else:
            found.append((first, last))
            left += [(start, first), (last, stop)]
    return np.array(sorted(found), np.int64).reshape(-1, 2)


def _largest_rise(running: Array, start: int, stop: int, sign: int) -> tuple[int, int]:
    """Where the score rises most, or with a `sign` of -1 falls most. Of equal intervals, the one
    that ends first is taken, and then the shortest."""
    own = sign * running[start : stop + 1]
    last = int((own - np.minimum.accumulate(own)).argmax())
    return start + last - int(own[last::-1].argmin()), start + last
