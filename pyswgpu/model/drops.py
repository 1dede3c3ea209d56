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
    trough = int((np.maximum.accumulate(running) - running).argmax())
    return trough - int(running[trough::-1].argmax()), trough


def pieces(running: Ragged, deepest: Array, least: Array) -> tuple[Array, Array]:
    """Returns the fragments that score at least `least`, in order: each one's alignment, and two
    rows with its first and its stop column.

    `running` has each alignment's `running_scores`, and columns are counted through its data. An
    alignment without a drop stays whole. Any other is cut at both ends of its worst interval. In
    each part the best interval is a fragment, unless it must be cut again, and so on for what is
    left.
    """
    scores, steps, owner = running.data, np.diff(running.data), np.flatnonzero(running.lengths > 1)
    start = first = running.starts[owner]
    stop = last = start + running.lengths[owner] - 1
    found = [np.zeros((3, 0), np.int64)]
    while len(owner):
        peak, trough = _rises_between(steps, first, last, -1)
        is_cut = scores[peak] - scores[trough] > deepest[owner]
        found.append(np.array([owner, first, last])[:, ~is_cut])
        # What lies between the ends is searched again if it is a drop, and not if it is a fragment.
        begins, ends = np.where(is_cut, peak, first), np.where(is_cut, trough, last)
        left = [owner, start, begins], [owner, begins, np.where(is_cut, ends, begins)]
        parts = np.hstack([*left, [owner, ends, stop]])
        owner, start, stop = parts[:, parts[1] < parts[2]]
        first, last = _rises_between(steps, start, stop, 1)
        high = scores[last] - scores[first] >= least[owner].clip(1)
        owner, start, stop, first, last = np.array([owner, start, stop, first, last])[:, high]
    every = np.hstack(found)
    every = every[:, np.lexsort((every[1], every[0]))]
    return every[0], every[1:]


def _rises_between(steps: Array, starts: Array, stops: Array, sign: int) -> tuple[Array, Array]:
    """Returns where the score rises most within each interval of columns, or with a `sign` of -1
    where it falls most."""
    if not len(starts):
        return starts, stops
    own = Ragged.packed(sign * Ragged(steps, starts, stops - starts).flat(), stops - starts)
    first, stop = largest_rises(own)
    return first + starts - own.starts, stop + starts - own.starts


def largest_rises(steps: Ragged) -> tuple[Array, Array]:
    """Returns the first and the stop of the interval with the largest sum in each of some packed
    series of whole numbers, counted through them all. Of equal intervals, the one that ends first
    is taken, and then the shortest. No series may be empty, and no interval is.

    NumPy keeps Python's lock while it repeats values or accumulates in place, so this does neither.
    """
    after = steps.data.copy()
    # Each series is put below all the earlier ones, so that its minima begin afresh.
    after[steps.starts] -= max(int(after.max()), 0) * steps.longest + 1
    after = np.cumsum(after)
    before = after - steps.data
    lowest = np.minimum.accumulate(before)
    troughs = np.flatnonzero(before == lowest)
    after -= lowest
    # The low bits say where a rise ends, so that its maximum does too.
    bits = len(after).bit_length()
    after <<= bits
    after -= np.arange(len(after))
    last = -np.maximum.reduceat(after, steps.starts) & (1 << bits) - 1
    return troughs[np.searchsorted(troughs, last, "right") - 1], last + 1
