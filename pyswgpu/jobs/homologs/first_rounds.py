"""Says in which round of an iterated search each hit first entered the profile.

A hit's ends move from round to round. It is taken for an earlier one of its pair, on its strand, if
they share at least half of the shorter one's interval of the target.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.model.tables import HitTable, pair_keys


@dataclass(frozen=True)
class Included(Table):
    """Holds where a round's included hits lie in their targets. `pair` is the same for hits of
    one query, target and strand."""

    pair: Array
    start: Array
    end: Array
    log_evalue: Array

    @classmethod
    def of(cls, hits: HitTable, target_count: int) -> "Included":
        pair = 2 * pair_keys(hits.query, hits.target, target_count) + hits.reverse
        paths = hits.traced
        return cls(pair, paths.target_start, paths.target_end, hits.log_evalues)


def noted(hits: HitTable, history: list[Included], target_count: int) -> HitTable:
    """Returns the hits with their first rounds, given what each round included."""
    rounds, log_evalues = np.zeros(len(hits), np.int64), np.full(len(hits), np.nan)
    own = Included.of(hits, target_count)
    for number, earlier in reversed(list(enumerate(history, 1))):
        if len(earlier):
            nearest = earlier[_nearest(own, earlier)]
            shared = np.minimum(own.end, nearest.end) - np.maximum(own.start, nearest.start)
            shorter = np.minimum(own.end - own.start, nearest.end - nearest.start)
            same = (own.pair == nearest.pair) & (shared >= shorter - shared)
            rounds[same], log_evalues[same] = number, nearest.log_evalue[same]
    return replace(hits, first_round=rounds, first_log_evalue=log_evalues)


def _nearest(some: Included, others: Included) -> Array:
    """Returns for each hit the row of the other whose middle is nearest to its own. That is one
    of its own pair, if the pair has any."""
    both = Included.concatenate([some, others])
    pairs = np.unique(both.pair, return_inverse=True)[1]
    own, middles = np.split((pairs << 34) + both.start + both.end, [len(some)])
    order = np.argsort(middles, kind="stable")
    after = np.searchsorted(middles[order], own).clip(max=len(others) - 1)
    before, after = order[(after - 1).clip(0)], order[after]
    is_before = abs(own - middles[before]) < abs(own - middles[after])
    return np.asarray(np.where(is_before, before, after))
