"""Records what a search learns about where a query's *rivals* can lie: the other alignments that
decide its mapping quality. With these *clues*, rivals.py seldom needs to sweep the targets
again."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table

UNBOUNDED = 2**40  # an upper bound that says nothing, since scores have 32 bits


@dataclass(frozen=True)
class Leads(Table):
    """Holds intervals of the targets in which a rival may lie.

    In each, one strand of a query scores at most `bound`. If the bound is `exact`, it is the whole
    query's best score there.
    """

    query: Array
    target: Array
    reverse: Array
    start: Array
    stop: Array
    bound: Array
    exact: Array

    @classmethod
    def empty(cls) -> "Leads":
        """Returns a table with no rows."""
        none = np.arange(0)
        return cls(none, none, none > 0, none, none, none, none > 0)

    @classmethod
    def of_whole_targets(
        cls, query: Array, target: Array, length: Array, bound: Array, strands: tuple[bool, ...]
    ) -> "Leads":
        """Returns a lead for each strand of each of these pairs, which covers the whole target."""
        reverse = np.tile(strands, len(query))
        query, target, stop, bound = (
            np.repeat(column, len(strands)) for column in (query, target, length, bound)
        )
        return cls(query, target, reverse, 0 * stop, stop, bound, np.zeros(len(stop), bool))


@dataclass(frozen=True)
class Clues:
    """Holds what a finished search knows of rivals. An alignment that lies in none of the `leads`
    scores at most its query's entry in `unlisted`."""

    leads: Leads
    unlisted: Array


class Notebook:
    """Gathers the clues of one batch while it is searched. Only a query's latest scan of the
    targets counts, since an earlier one may have been given up. `skips_self` tells that a query's
    hit on itself will not be reported."""

    def __init__(self, queries: int, skips_self: bool) -> None:
        self.skips_self = skips_self
        self._unlisted = np.full(queries, UNBOUNDED)
        self._parts = [Leads.empty()]

    def begin_scan(self, queries: Array) -> None:
        """Forgets what was noted for these queries, since they are about to be scanned."""
        self._parts = [part[~np.isin(part.query, queries)] for part in self._parts]
        self._unlisted[queries] = -UNBOUNDED

    def add(self, leads: Leads) -> None:
        """Notes more intervals in which rivals may lie."""
        self._parts.append(leads)

    def rewrite(self, queries: Array, change: Callable[[Leads], Leads]) -> None:
        """Replaces the leads of these queries with what `change` makes of them."""
        leads = Leads.concatenate(self._parts)
        own = np.isin(leads.query, queries)
        self._parts = [leads[~own], change(leads[own])]

    def note_unlisted(self, queries: Array, cut_offs: Array) -> None:
        """Notes that scores of these queries below their `cut_offs` may have been left out."""
        np.maximum.at(self._unlisted, queries, cut_offs - 1)

    def clues(self, thresholds: Array) -> Clues:
        """Returns the clues so far, without the leads that cannot reach their query's threshold."""
        leads = Leads.concatenate(
            [part[part.bound >= thresholds[part.query]] for part in self._parts]
        )
        unlisted = np.maximum(self._unlisted, thresholds - 1)
        return Clues(replace(leads, bound=leads.bound.astype(np.int64)), unlisted)
