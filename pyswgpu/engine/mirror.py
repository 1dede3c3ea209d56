"""Stores the upper bounds that the batches of a file against itself leave for each other.

Once A has been swept against B, the same bound serves for B against A; see search/halving.py.
Records are numbered here from the first target.
"""

import threading
from dataclasses import dataclass, field

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.tables import pair_keys


@dataclass(frozen=True)
class Reflections(Table):
    """Holds the upper bounds of pairs that were swept the other way round, when `target` was the
    query."""

    query: Array
    target: Array
    reverse: Array
    bound: Array

    @classmethod
    def empty(cls) -> "Reflections":
        """Returns a table with no rows."""
        none = np.zeros(0, np.int32)
        return cls(none, none, none > 0, none)


class Mirror:
    """Keeps the upper bounds from each record's sweep for the records that are still to be queries.

    A bound is kept only if it reaches the later record's entry in `floors`, the lowest score that
    this record is expected to need. `in_vain` is set once a batch has had to sweep most of its
    queries again, and later batches then do without the mirror. Any thread may call, but no two for
    the same records.
    """

    def __init__(self, floors: Array, first_query: int) -> None:
        self.floors, self.in_vain = floors, False
        self._taken, self._reflected = np.zeros((2, len(floors)), bool)
        self._taken[: max(first_query, 0)] = True
        self._parts: list[Reflections] = []
        self._held = 0
        self._lock = threading.Lock()

    def awaits(self, records: slice) -> bool:
        """Tells whether all these records are still to be taken as queries."""
        return not self._taken[records].any()

    def take(self, records: slice) -> tuple[Array, Reflections]:
        """Marks these records as queries now. Returns for each target whether they need no sweep
        against it, and the bounds that such targets have left for them."""
        with self._lock:
            self._taken[records] = True
            reflected, parts = self._reflected.copy(), list(self._parts)
        ends = np.array([records.start, records.stop], np.int32)
        own = (part[slice(*np.searchsorted(part.query, ends))] for part in parts)
        return reflected, Reflections.concatenate([Reflections.empty(), *own])

    def leave(self, targets: Array, found: Reflections) -> None:
        """Stores all the bounds that these `targets` found when they were swept as queries. If
        there is no room, none is stored, and later queries are swept against those targets after
        all."""
        found = found[np.isin(found.target, targets) & ~self._taken[found.query]]
        pair = 2 * pair_keys(found.query, found.target) + found.reverse
        order = np.argsort(pair)
        firsts = np.flatnonzero(begins_group(pair[order]))  # a pair may have several windows
        bounds = np.maximum.reduceat(found.bound[order], firsts).astype(np.int32)
        found = found[order[firsts]]
        query, target = found.query.astype(np.int32), found.target.astype(np.int32)
        with self._lock:
            if self._held + len(found) > LIMITS.reflections:
                self._parts = [part[~self._taken[part.query]] for part in self._parts]
                self._held = sum(map(len, self._parts))
            if self._held + len(found) <= LIMITS.reflections:
                self._parts.append(Reflections(query, target, found.reverse, bounds))
                self._held += len(found)
                self._reflected[targets] = True


@dataclass(frozen=True, eq=False)
class Mirrors:
    """Holds one run's mirrors, by the first record of their shard of the targets.

    It is pickled as None, so it does not travel to the workers of a Dask cluster, each of which
    would see too little of the file.
    """

    first_query: int
    of_shards: dict[int, Mirror] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()
