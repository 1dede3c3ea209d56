"""What the batches of a file against itself leave for each other. Records count from the first
target."""

import threading
from dataclasses import dataclass, field

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.tables import pair_keys


@dataclass(frozen=True)
class Reflections(Table):
    """Pairs that were swept the other way round."""

    query: Array
    target: Array
    reverse: Array
    bound: Array

    @classmethod
    def empty(cls) -> "Reflections":
        none = np.zeros(0, np.int32)
        return cls(none, none, none > 0, none)


class Mirror:
    """A record that is swept as a query leaves its bounds for the records still to come, where they
    reach those records' `floors`. Any thread may call, but no two for the same records."""

    def __init__(self, floors: Array, first_query: int) -> None:
        self.floors, self.in_vain = floors, False
        self._taken, self._reflected = np.zeros((2, len(floors)), bool)
        self._taken[: max(first_query, 0)] = True
        self._parts: list[Reflections] = []
        self._held = 0
        self._lock = threading.Lock()

    def awaits(self, records: slice) -> bool:
        return not self._taken[records].any()

    def take(self, records: slice) -> tuple[Array, Reflections]:
        """For each target, whether these queries need no sweep against it; and what it left."""
        with self._lock:
            self._taken[records] = True
            reflected, parts = self._reflected.copy(), list(self._parts)
        ends = np.array([records.start, records.stop], np.int32)
        own = (part[slice(*np.searchsorted(part.query, ends))] for part in parts)
        return reflected, Reflections.concatenate([Reflections.empty(), *own])

    def leave(self, targets: Array, found: Reflections) -> None:
        """All that these records leave. Where there is no room, later queries sweep them again."""
        found = found[np.isin(found.target, targets) & ~self._taken[found.query]]
        pair = 2 * pair_keys(found.query, found.target) + found.reverse
        order = np.argsort(pair)
        firsts = np.flatnonzero(begins_group(pair[order]))  # of a pair's windows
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
    """One run's, by the first record of their shard. They do not travel to a cluster's workers,
    each of which would see too little of the file."""

    first_query: int
    of_shards: dict[int, Mirror] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()
