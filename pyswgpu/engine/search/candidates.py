"""Lists the *candidates* in a swept block: the pairs whose score or upper bound reaches a
cut-off."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task

NEVER = 2**40  # a cut-off that nothing reaches, since scores have 32 bits
OVERFLOWED = 2**30  # stands for an upper bound too high for its cells, as in kernels/separators.h
# The table cells that one thread reads. With only one, a GPU spends its time starting threads. No
# result depends on it, and no benchmark for it is on record.
_CELLS_PER_THREAD = 8


@dataclass(frozen=True)
class Bounded(Table):
    """Holds pairs, each with an upper bound on its score."""

    pairs: Pairs
    bound: Array


@dataclass(frozen=True)
class Lister:
    """Finds the cells of a block's table that reach their cut-offs, without downloading the table.

    The methods take a cut-off for each of the table's `rows`, which holds for all its `strands`. If
    there are `piece_cut_offs`, a cell must also reach that of its piece.
    """

    task: Task
    swept: Swept
    rows: int
    strands: int
    piece_cut_offs: Array | None = None

    @classmethod
    def of_queries(cls, task: Task, swept: Swept, pieces: Array | None = None) -> "Lister":
        """Returns a lister with a row for each of the block's queries. `pieces` may give a cut-off
        for each piece."""
        return cls(task, swept, len(swept.queries), len(task.strands), pieces)

    def counts(self, cut_offs: Array, listing: bool = False) -> Array:
        """Returns how many cells of each row reach its cut-off. With `listing`, it also writes
        those cells to a buffer on the device, and the first count is then their total."""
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
        """Returns the row, piece and value of each cell that reaches its cut-off, in any order. The
        caller must have made sure that they fit the block's buffer of candidates."""
        count = int(self.counts(cut_offs, listing=True)[0])
        listed = self.task.device.download(self.swept.buffers["candidates"], np.int64, count)
        row, piece = np.divmod(listed & 0xFFFFFFFF, len(self.swept.block.pieces))
        return row, piece, listed >> 32

    def pairs(self, cut_offs: Array) -> Bounded:
        """Returns the cells that reach their cut-offs as pairs, each with its value. This is only
        for a lister whose rows are the block's queries."""
        row, piece, bounds = self.listed(cut_offs)
        queries, strands = np.minimum(row, 2 * self.rows - 1 - row), row // self.rows
        return Bounded(self.swept.pairs(self.task, queries, strands, piece), bounds)
