"""Lists the cells of a block's table that reach their cut-offs."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task

NEVER = 2**40  # as a cut-off
OVERFLOWED = 2**30  # as a bound; see kernels/separators.h
_CELLS_PER_THREAD = 8  # with one, a GPU spends its time starting blocks


@dataclass(frozen=True)
class Bounded(Table):
    pairs: Pairs
    bound: Array


@dataclass(frozen=True)
class Lister:
    """Each of the table's `rows` has a cut-off, for all its `strands`. A cell must also reach its
    piece's, if there are `piece_cut_offs`."""

    task: Task
    swept: Swept
    rows: int
    strands: int
    piece_cut_offs: Array | None = None

    @classmethod
    def of_queries(cls, task: Task, swept: Swept, pieces: Array | None = None) -> "Lister":
        return cls(task, swept, len(swept.queries), len(task.strands), pieces)

    def counts(self, cut_offs: Array, listing: bool = False) -> Array:
        device, buffers, pieces = self.task.device, self.swept.buffers, len(self.swept.block.pieces)
        of_pieces = self.piece_cut_offs
        device.run_threads(
            sweeping.table_kernel(device, "list_candidates"),
            -(-self.rows * self.strands * pieces // _CELLS_PER_THREAD),
            buffers["table"],
            device.upload(buffers["min_scores"], cut_offs),
            None if of_pieces is None else device.upload(buffers["piece_cut_offs"], of_pieces),
            device.upload(buffers["counts"], np.zeros(self.rows, np.int32)),
            *(buffers["candidates"], self.rows, self.strands, pieces, listing, _CELLS_PER_THREAD),
        )
        return device.download(buffers["counts"], np.int32, self.rows)

    def listed(self, cut_offs: Array) -> tuple[Array, Array, Array]:
        """Their rows, pieces and values, in any order."""
        count = int(self.counts(cut_offs, listing=True)[0])
        listed = self.task.device.download(self.swept.buffers["candidates"], np.int64, count)
        row, piece = np.divmod(listed & 0xFFFFFFFF, len(self.swept.block.pieces))
        return row, piece, listed >> 32

    def pairs(self, cut_offs: Array) -> Bounded:
        """If the rows are the queries."""
        row, piece, bounds = self.listed(cut_offs)
        queries, strands = np.minimum(row, 2 * self.rows - 1 - row), row // self.rows
        return Bounded(self.swept.pairs(self.task, queries, strands, piece), bounds)
