"""Intervals of a sequence that overlap so far that any hit lies whole in one, and no further than
their neighbours. Further hits are sought window by window."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.model.tables import HitTable

MOST_TOUCHED = 3  # by one hit; so the best so many windows for each hit wanted hold them all


@dataclass(frozen=True)
class Windows(Table):
    """No hit in a window scores above its `bound`. `owner` numbers its pair."""

    owner: Array
    reverse: Array
    start: Array
    stop: Array
    bound: Array

    @classmethod
    def empty(cls) -> "Windows":
        none = np.arange(0)
        return cls(none, none > 0, none, none, none)

    def keys(self, columns: Array) -> Array:
        """These columns of each window's sequence, in the order of pairs and strands."""
        return np.asarray((2 * self.owner + self.reverse << 32) + columns)


class SweptWindows:
    """The windows that may hold each pair's `count` best hits, as a batch's sweep scored them.
    Only a query's first sweep counts, since another may cut the targets elsewhere."""

    def __init__(self, count: int, queries: int, targets: int) -> None:
        self.count, self._targets = count, targets
        self._seen = np.zeros(queries, bool)
        self._parts = [Windows.empty()]

    def owners(self, queries: Array, targets: Array) -> Array:
        return np.asarray(queries * self._targets + targets)

    def add(self, queries: Array, parts: list[Windows]) -> None:
        """The whole of one sweep of these queries."""
        self._parts += [part[~self._seen[part.owner // self._targets]] for part in parts]
        self._seen[queries] = True

    def of(self, best: HitTable) -> Windows:
        """Those of these hits' pairs, whose rows become their owners."""
        self._parts = [every := Windows.concatenate(self._parts)]
        owners = self.owners(best.query, best.target)
        every, order = every[np.isin(every.owner, owners)], np.argsort(owners)
        return replace(every, owner=order[np.searchsorted(owners[order], every.owner)])
