"""Holds the windows in which a pair's further hits are sought, each with an upper bound.

Windows are intervals of a long sequence. They overlap so far that any hit lies whole in one, but
each overlaps only its two neighbours.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.model.tables import HitTable

# One hit touches at most its own window and the two neighbours. So a pair's best N hits lie in its
# best 3N windows. This follows from the overlap, and is not a matter of tuning.
MOST_TOUCHED = 3


@dataclass(frozen=True)
class Windows(Table):
    """Holds windows, each from `start` to `stop` on one strand. No hit in a window scores above its
    `bound`. `owner` is the number of its pair."""

    owner: Array
    reverse: Array
    start: Array
    stop: Array
    bound: Array

    @classmethod
    def empty(cls) -> "Windows":
        """Returns a table with no rows."""
        none = np.arange(0)
        return cls(none, none > 0, none, none, none)

    def keys(self, columns: Array) -> Array:
        """Returns a sort key for one position of each window's sequence, given in `columns`. The
        keys sort by pair, then by strand, then by position."""
        return np.asarray((2 * self.owner + self.reverse << 32) + columns)


class SweptWindows:
    """Keeps the windows that may hold each pair's `count` best hits, with the scores that a batch's
    sweep gave them. Only a query's first sweep counts, since another may cut the targets
    elsewhere."""

    def __init__(self, count: int, queries: int, targets: int) -> None:
        self.count, self._targets = count, targets
        self._seen = np.zeros(queries, bool)
        self._parts = [Windows.empty()]

    def owners(self, queries: Array, targets: Array) -> Array:
        """Returns the number under which each pair's windows are kept."""
        return np.asarray(queries * self._targets + targets)

    def add(self, queries: Array, parts: list[Windows]) -> None:
        """Keeps the windows from one whole sweep of these queries, unless a query has had one."""
        self._parts += [part[~self._seen[part.owner // self._targets]] for part in parts]
        self._seen[queries] = True

    def of(self, best: HitTable) -> Windows:
        """Returns the windows of these hits' pairs, each with the row of its hit as its owner."""
        self._parts = [every := Windows.concatenate(self._parts)]
        owners = self.owners(best.query, best.target)
        every, order = every[np.isin(every.owner, owners)], np.argsort(owners)
        return replace(every, owner=order[np.searchsorted(owners[order], every.owner)])
