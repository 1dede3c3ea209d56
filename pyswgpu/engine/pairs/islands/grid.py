"""Cuts the matrices of some pairs into tiles, keeps their blocked cells by tile, and turns boxes of
tiles into jobs for the pair kernels."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, ranks_within, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.islands.boxes import Boxes
from pyswgpu.engine.pairs.kernels import FORWARD, REVERSE, Blocking, PairKernels
from pyswgpu.engine.pairs.tables import Jobs, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import Paths

_DIAGONAL_STEP = (1 << 32) + 1  # from one of blocking.py's cells to the next along an alignment


@dataclass(frozen=True)
class Matrices(Table):
    """Lists the matrices that are searched, each of one strand of a query against a target.

    Those that have the same `pair` rank their hits together. A hit scores from `least` to `bound`.
    """

    pair: Array
    query: Array
    target: Array
    reverse: Array
    least: Array
    bound: Array


class Grid:
    """Numbers the tiles of the `matrices`, row by row. A tile's `side` is a whole number of
    stripes, and rows are counted along the query's strand.

    Blocked cells are held as stretches of diagonals, each within one tile and sorted by that.
    """

    def __init__(self, task: Task, matrices: Matrices) -> None:
        self.task, self.matrices = task, matrices
        self.rows = task.queries.lengths[matrices.query].astype(np.int64)
        self.columns = task.targets.lengths[matrices.target].astype(np.int64)
        longest = int(self.rows.max(initial=0)), int(self.columns.max(initial=0))
        self.kernels = PairKernels(task.device, task.scoring, *longest, Blocking.BY_KEYS)
        stripe = self.kernels.shapes[-1].stripe_rows
        self.side = -(-LIMITS.island_tile_side // stripe) * stripe
        every = np.arange(len(matrices))
        self.whole = self.covering(every, 0 * every, 0 * every, self.rows, self.columns)
        self.is_tall = self.rows > self.columns
        self._first_tiles = starts_of(self.whole.bottom * self.whole.right)
        self._blocked = np.zeros((3, 0), np.int64)  # each stretch's tile, first cell and length

    def covering(
        self, matrix: Array, top: Array, left: Array, bottom: Array, right: Array
    ) -> Boxes:
        """Returns the boxes that cover these rectangles of cells."""
        sides = np.array([top, left, -bottom, -right], np.int64) // self.side
        return Boxes(matrix, *sides[:2], *-sides[2:])

    def in_rows(self, matrix: Array, paths: Paths) -> tuple[Array, Array]:
        """Returns the rows in which these paths start and stop."""
        reverse, rows = self.matrices.reverse[matrix], self.rows[matrix]
        start = np.where(reverse, rows - paths.query_end, paths.query_start)
        return start, start + paths.query_span

    def numbers(self, matrix: Array, row: Array, column: Array) -> Array:
        """Returns the numbers of the tiles in these rows and columns of tiles."""
        return np.asarray(self._first_tiles[matrix] + row * self.whole.right[matrix] + column)

    def tiles(self, numbers: Array) -> Boxes:
        """Returns the tiles that have these numbers."""
        matrix = np.searchsorted(self._first_tiles, numbers, "right") - 1
        top, left = np.divmod(numbers - self._first_tiles[matrix], self.whole.right[matrix])
        return Boxes(matrix, top, left, top + 1, left + 1)

    def by_lines(self, boxes: Boxes, numbers: Array) -> tuple[Array, Array, Array]:
        """Returns, for each row of tiles of each box, the row of the box, and the start and stop of
        those of the sorted `numbers` whose tiles lie there."""
        owner, lines = boxes.lines()
        first = self.numbers(lines.matrix, lines.top, lines.left)
        start, stop = np.searchsorted(numbers, [first, first + lines.width])
        return owner, start, stop

    def within(self, boxes: Boxes, numbers: Array) -> tuple[Array, Array]:
        """Returns, box by box, the row of the box and the index of each of the sorted `numbers`
        whose tile lies in it."""
        owner, start, stop = self.by_lines(boxes, numbers)
        counts = stop - start
        return np.repeat(owner, counts), np.repeat(start, counts) + ranks_within(counts)

    def _aligned(self, matrix: Array, paths: Paths) -> tuple[Ragged, Array]:
        """Returns the cells that these paths align, and the number of each one's tile."""
        cells = blocking.aligned_cells(
            paths.runs, self.in_rows(matrix, paths)[0], paths.target_start
        )
        rows, columns = (cells.data >> 32) // self.side, (cells.data & 0xFFFFFFFF) // self.side
        return cells, self.numbers(np.repeat(matrix, cells.lengths), rows, columns)

    def trespass(self, matrix: Array, paths: Paths) -> Array:
        """Tells which of these paths align a blocked cell."""
        cells, tiles = self._aligned(matrix, paths)
        numbers, first, lengths = self._blocked[:, np.isin(self._blocked[0], tiles)]

        def named(tiles: Array, cells: Array) -> Array:
            rows = tiles * self.side + (cells >> 32) % self.side
            return np.asarray(rows * self.side + (cells & 0xFFFFFFFF) % self.side)

        blocked = named(np.repeat(numbers, lengths), _along(first, lengths, 1))
        return cells.sums(np.isin(named(tiles, cells.data), blocked, kind="sort")) > 0

    def block(self, matrix: Array, paths: Paths) -> Array:
        """Blocks the cells that these paths align, and returns the numbers of their tiles."""
        aligned, tiles = self._aligned(matrix, paths)
        cells = aligned.data
        begins = (np.diff(tiles, prepend=-1) != 0) | (np.diff(cells, prepend=0) != _DIAGONAL_STEP)
        firsts = np.flatnonzero(begins)
        new = np.array([tiles[firsts], cells[firsts], np.diff(firsts, append=len(cells))])
        new = new[:, np.argsort(new[0])]
        self._blocked = np.insert(self._blocked, np.searchsorted(self._blocked[0], new[0]), new, 1)
        return np.unique(new[0])

    def pairs(self, boxes: Boxes) -> tuple[Pairs, tuple[Array, Array]]:
        """Returns each box as a pair, and the start and stop of its interval of the query as
        given."""
        own, rows = self.matrices[boxes.matrix], self.rows[boxes.matrix]
        top, bottom = boxes.top * self.side, np.minimum(boxes.bottom * self.side, rows)
        right = np.minimum(boxes.right * self.side, self.columns[boxes.matrix])
        start = np.where(own.reverse, rows - bottom, top)
        pairs = Pairs(own.query, own.target, own.reverse, boxes.left * self.side, right)
        return pairs, (start, start + bottom - top)

    def blocked_counts(self, boxes: Boxes) -> Array:
        owner, at = self.within(boxes, self._blocked[0])
        return np.bincount(owner, self._blocked[2, at], len(boxes))

    def blocked(self, boxes: Boxes, strides: Array | None = None) -> tuple[Ragged, Ragged]:
        """Returns the blocked cells in each box, counted from its corner, as those of the forward
        and of the reverse strand. With `strides`, a box has only one in so many along a
        diagonal."""
        owner, at = self.within(boxes, self._blocked[0])
        (first, lengths), stride = self._blocked[1:, at], 1 if strides is None else strides[owner]
        first -= (((boxes.top << 32) + boxes.left) * self.side)[owner]
        counts = -(-lengths // stride)
        own = Ragged.packed(
            _along(first, counts, stride), np.bincount(owner, counts, len(boxes)).astype(np.int64)
        )
        return blocking.by_strand(own, self.matrices.reverse[boxes.matrix])

    def jobs(self, boxes: Boxes, flags: Array, least: Array) -> tuple[Pairs, Jobs]:
        """Returns the boxes as pairs, and as jobs with these `flags` beside that of their
        strand."""
        task, (pairs, rows) = self.task, self.pairs(boxes)
        queries = task.queries.letters[pairs.query].part(*rows)
        targets = task.targets.letters[pairs.target].part(pairs.target_start, pairs.target_stop)
        flags = (flags | np.where(pairs.reverse, REVERSE, FORWARD)).astype(np.uint8)
        guessing = np.zeros(len(boxes), bool)
        return pairs, Jobs(queries, targets, flags, least, guessing, *self.blocked(boxes), None)


def _along(first: Array, counts: Array, strides: Array | int) -> Array:
    """Returns so many cells from each first one on, which lie a stride apart along its diagonal."""
    steps = ranks_within(counts) * _DIAGONAL_STEP
    steps *= strides if isinstance(strides, int) else np.repeat(strides, counts)
    return np.asarray(np.repeat(first, counts) + steps)
