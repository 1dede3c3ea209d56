"""What a search learns on its way about where a query's rivals can lie. See rivals.py."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table

UNBOUNDED = 2**40  # as a bound on scores


@dataclass(frozen=True)
class Leads(Table):
    """Intervals of the targets, in which a strand of a query scores at most `bound`. If the bound
    is `exact`, it is the whole query's score there."""

    query: Array
    target: Array
    reverse: Array
    start: Array
    stop: Array
    bound: Array
    exact: Array

    @classmethod
    def empty(cls) -> "Leads":
        none = np.arange(0)
        return cls(none, none, none > 0, none, none, none, none > 0)

    @classmethod
    def of_whole_targets(
        cls, query: Array, target: Array, length: Array, bound: Array, strands: tuple[bool, ...]
    ) -> "Leads":
        """A lead for each strand of each of these pairs."""
        reverse = np.tile(strands, len(query))
        query, target, stop, bound = (
            np.repeat(column, len(strands)) for column in (query, target, length, bound)
        )
        return cls(query, target, reverse, 0 * stop, stop, bound, np.zeros(len(stop), bool))


@dataclass(frozen=True)
class Clues:
    """An alignment that lies in none of the `leads` scores at most its query's `unlisted`."""

    leads: Leads
    unlisted: Array


class Notebook:
    """Gathers the clues of one batch. Only a query's latest scan of the targets counts, since an
    earlier one may have been given up."""

    def __init__(self, queries: int, skips_self: bool) -> None:
        self.skips_self = skips_self
        self._unlisted = np.full(queries, UNBOUNDED)
        self._parts = [Leads.empty()]

    def begin_scan(self, queries: Array) -> None:
        self._parts = [part[~np.isin(part.query, queries)] for part in self._parts]
        self._unlisted[queries] = -UNBOUNDED

    def add(self, leads: Leads) -> None:
        self._parts.append(leads)

    def note_unlisted(self, queries: Array, cut_offs: Array) -> None:
        """Some of these queries' scores below their `cut_offs` were passed over."""
        np.maximum.at(self._unlisted, queries, cut_offs - 1)

    def clues(self, least: Array) -> Clues:
        """Without the leads that cannot reach their query's `least` score."""
        leads = Leads.concatenate([part[part.bound >= least[part.query]] for part in self._parts])
        return Clues(replace(leads, bound=leads.bound.astype(np.int64)), self._unlisted)
