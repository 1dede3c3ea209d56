"""Lays overlapping windows along the target of each pair, and aligns them, in the search for
further hits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking, series
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.tables import HitTable

# Windows start so many overlaps apart. No result depends on it, and no benchmark is on record.
_STRIDE_PER_OVERLAP = 2


@dataclass(frozen=True)
class Windowing:
    """Makes and aligns windows along the targets of some pairs.

    `best` has a row for each pair, with a score that none of its hits exceeds. A window's `owner`
    is such a row. `least` has each pair's threshold.
    """

    task: Task
    best: HitTable
    least: Array

    @cached_property
    def lengths(self) -> Array:
        """Returns the length of each pair's target."""
        return np.asarray(self.task.targets.lengths[self.best.target])

    @cached_property
    def _overlaps(self) -> Array:
        """Returns, for each pair, the most letters of the target that a hit can cover."""
        reach = self.task.scoring.reach(self.task.queries.letters)
        if reach is None:
            return self.lengths
        return np.asarray(np.minimum(reach[self.best.query], self.lengths))

    @cached_property
    def _strides(self) -> Array:
        """Returns, for each pair, the letters from the start of one window to the start of the
        next."""
        return np.asarray((_STRIDE_PER_OVERLAP * self._overlaps).clip(LIMITS.least_window_stride))

    def whole(self, owners: Array) -> Windows:
        """Returns a window over the whole target for each of these pairs and each strand."""
        strands = self.task.strands
        owners, reverse = np.repeat(owners, len(strands)), np.tile(strands, len(owners))
        return Windows(owners, reverse, 0 * owners, self.lengths[owners], self.best.score[owners])

    def refined(self, coarse: Windows) -> Windows:
        """Returns the narrow windows that cover these, each once. Their upper bound is their
        pair's."""
        lengths, overlap, stride = self.lengths, self._overlaps, self._strides
        most = (-(-(lengths - overlap) // stride)).clip(1)
        first = np.minimum(coarse.start // stride[coarse.owner], most[coarse.owner] - 1)
        counts = np.minimum(coarse.stop // stride[coarse.owner] + 1, most[coarse.owner]) - first
        numbers = np.unique(np.repeat(coarse.keys(first), counts) + ranks_within(counts))
        owners = numbers >> 33
        start = (numbers & 0xFFFFFFFF) * stride[owners]
        stop = np.minimum(start + (stride + overlap)[owners], lengths[owners])
        return Windows(owners, numbers >> 32 & 1 > 0, start, stop, self.best.score[owners])

    def solve(self, windows: Windows, blocked: Ragged | None = None) -> Ends:
        """Returns each window's best alignment. If each one's `blocked` cells are given, it avoids
        those and is traced back too."""
        least, pairs = self.least[windows.owner], self._pairs(windows)
        sides = None if blocked is None else blocking.by_strand(blocked, windows.reverse)
        return solve(self.task, pairs, least, paths=bool(sides), guessing=False, blocked=sides)

    def series(
        self, windows: Windows, blocked: Ragged, least: Array, most_hits: int
    ) -> tuple[Array, Ends]:
        """Returns some next hits of each window that reach `least`, after the window's row for
        each."""
        sides = blocking.by_strand(blocked, windows.reverse)
        return series.hits(self.task, self._pairs(windows), least, sides, most_hits)

    def _pairs(self, windows: Windows) -> Pairs:
        queries, targets = self.best.query[windows.owner], self.best.target[windows.owner]
        return Pairs(queries, targets, windows.reverse, windows.start, windows.stop)

    def cells(self, found: HitTable, owners: Array) -> tuple[Ragged, Windows]:
        """Returns the cells that these hits align, and the interval that each covers in its
        target."""
        paths, lengths = found.traced, self.task.queries.lengths[found.query]
        first_rows = np.where(found.reverse, lengths - paths.query_end, paths.query_start)
        cells = blocking.aligned_cells(paths.runs, first_rows, paths.target_start)
        ends = paths.target_start, paths.target_end
        return cells, Windows(owners, found.reverse, *ends, found.score)

    def inside(self, cells: Ragged, windows: Windows) -> Ragged:
        """Returns the cells of each list that lie in its window, counted from that window's
        corner."""
        all_rows = 0 * windows.start, np.full(len(windows), 2**31)
        return blocking.cropped(cells, *all_rows, windows.start, windows.stop - windows.start)
