"""The hits of any pairs, as columns."""

from dataclasses import dataclass

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Ragged, Table, begins_group


@dataclass(frozen=True)
class Found(Table):
    """`query` and `target` are rows of `Records.queries` and `Records.searched`. Scores are in the
    scheme's units. Coordinates are 0-based, end excluded, along the target as it was searched."""

    query: Array
    target: Array
    score: Array
    query_start: Array
    query_end: Array
    target_start: Array
    target_end: Array
    runs: Ragged

    @classmethod
    def empty(cls) -> "Found":
        none = np.arange(0)
        return cls(none, none, none, none, none, none, none, Ragged(none, none, none))

    @property
    def span(self) -> Array:
        span: Array = self.query_end - self.query_start
        return span

    def columns(self, *operations: int) -> Array:
        """How many each hit has: in all, or with these operations."""
        return cigars.columns(self.runs.compacted(), *operations)

    def operations(self) -> Ragged:
        """The operation of each column."""
        runs = self.runs.flat()
        return Ragged.packed(np.repeat((runs & 3).astype(np.uint8), runs >> 2), self.columns())

    def without_crossings(self) -> "Found":
        """Without the hits whose path shares a cell with an earlier hit of their pair. A pair's
        hits must be neighbours. The engine keeps them apart only where they align two letters."""
        pair = np.cumsum(begins_group(self.query, self.target))
        rivals = np.flatnonzero(np.bincount(pair)[pair] > 1)
        some = self[rivals]
        operations = some.operations()
        hit = np.repeat(rivals, operations.lengths)

        def places(starts: Array, gap: int) -> Array:
            steps = np.append(0, np.cumsum(operations.data != gap))
            origins = np.repeat(starts - steps[operations.starts], operations.lengths)
            reached: Array = origins + steps[1:]
            return reached

        rows = places(some.query_start, cigars.DELETION)
        columns = places(some.target_start, cigars.INSERTION)
        order = np.lexsort((columns, rows, pair[hit]))
        taken = ~begins_group(pair[hit][order], rows[order], columns[order])
        return self[np.setdiff1d(np.arange(len(self)), hit[order][taken])]
