"""Positions on a circular sequence go on past its length, so an interval across the origin is still
one start and one greater end."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, ranks_within


@dataclass(frozen=True)
class Arcs(Table):
    """Parts of intervals that cross no origin, each from `start` to `end` within its sequence.
    `row` is its interval, of which `before` letters come earlier."""

    row: Array
    start: Array
    end: Array
    before: Array


def arcs(starts: Array, ends: Array, lengths: Array) -> Arcs:
    """The intervals in order, cut at the origins of circles of these lengths. Each gives at least
    one arc."""
    lengths = lengths.astype(np.int64).clip(1)
    first_turn = starts // lengths
    counts = ((ends - 1) // lengths - first_turn + 1).clip(1)
    row = np.repeat(np.arange(len(starts)), counts)
    origins = (first_turn[row] + ranks_within(counts)) * lengths[row]
    start, end = (starts[row] - origins).clip(0), (ends[row] - origins).clip(max=lengths[row])
    return Arcs(row, start, end, origins + start - starts[row])


def intervals(letters: Ragged, starts: Array, ends: Array) -> Ragged:
    """Like `letters.part`, but an interval may run off either end, and round the circle. If any
    does, they are all a packed copy."""
    if (starts >= 0).all() and (ends <= letters.lengths).all():
        return letters.part(starts, ends)
    cut = arcs(starts, ends, letters.lengths)
    return Ragged.packed(letters[cut.row].part(cut.start, cut.end).flat(), ends - starts)
