"""Lays overlapping windows along one sequence of each pair, and aligns them, in the search for
further hits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.tables import HitTable

# Windows start so many overlaps apart, or one for score rows (a PSSM). No result depends on it, and
# no benchmark of it is on record.
_STRIDE_PER_OVERLAP = 2


@dataclass(frozen=True)
class Windowing:
    """Makes and aligns windows along the targets of some pairs, or if `down` along the strands of
    their queries.

    `best` has a row for each pair, with a score that none of its hits exceeds. A window's `owner`
    is such a row. `least` has each pair's threshold.
    """

    task: Task
    best: HitTable
    least: Array
    down: bool = False

    @cached_property
    def lengths(self) -> Array:
        """Returns, for each pair, the length of the sequence that its windows lie along."""
        task, best = self.task, self.best
        lengths = task.queries.lengths[best.query], task.targets.lengths[best.target]
        return np.asarray(lengths[not self.down])

    @cached_property
    def _overlaps(self) -> Array:
        """Returns, for each pair, the most letters of that sequence that a hit can cover."""
        task, best = self.task, self.best
        reach = task.scoring.reach(task.queries.letters)
        if reach is None or (self.down and not task.scoring.mode.local):
            return self.lengths
        spans = reach[best.query]
        if self.down:
            spans = task.scoring.longest_span(task.targets.lengths[best.target], self.least)
        return np.asarray(np.minimum(spans, self.lengths))

    @cached_property
    def _strides(self) -> Array:
        """Returns, for each pair, the letters from the start of one window to the start of the
        next."""
        factor = 1 if self.task.scoring.positional else _STRIDE_PER_OVERLAP
        return np.asarray(np.maximum(factor * self._overlaps, LIMITS.least_window_stride))

    def pays(self, coarse: Windows) -> Array:
        """Tells for each window whether it is long enough to be worth cutting into narrow ones."""
        enough = LIMITS.least_further_windows * self._strides + self._overlaps
        return np.asarray(coarse.stop - coarse.start > enough[coarse.owner])

    def whole(self, owners: Array) -> Windows:
        """Returns a window over the whole sequence for each of these pairs and each strand."""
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
        owners, reverse = windows.owner, windows.reverse
        queries, targets = self.best.query[owners], self.best.target[owners]
        rows, columns, sides = None, (windows.start, windows.stop), None
        if self.down:
            first = np.where(reverse, self.lengths[owners] - windows.stop, windows.start)
            rows = first, first + windows.stop - windows.start
            columns = 0 * first, self.task.targets.lengths[targets]
        if blocked is not None:
            ahead, back = (blocked.part(0, blocked.lengths * own) for own in (~reverse, reverse))
            sides = ahead, back
        pairs, thresholds = Pairs(queries, targets, reverse, *columns), self.least[owners]
        return solve(
            self.task,
            pairs,
            thresholds,
            paths=bool(sides),
            guessing=False,
            blocked=sides,
            rows=rows,
        )

    def cells(self, found: HitTable, owners: Array) -> tuple[Ragged, Windows]:
        """Returns the cells that these hits align, and the interval that each covers along the
        windows' sequence."""
        paths, lengths = found.traced, self.task.queries.lengths[found.query]
        first_rows = np.where(found.reverse, lengths - paths.query_end, paths.query_start)
        cells = blocking.aligned_cells(paths.runs, first_rows, paths.target_start)
        ends = paths.target_start, paths.target_end
        if self.down:
            ends = first_rows, first_rows + paths.query_span
        return cells, Windows(owners, found.reverse, *ends, found.score)

    def inside(self, cells: Ragged, windows: Windows) -> Ragged:
        """Returns the cells of each list that lie in its window, counted from that window's
        corner."""
        along = windows.start, windows.stop - windows.start
        across = 0 * windows.start, np.full(len(windows), 2**31)
        return blocking.cropped(cells, *(along + across if self.down else across + along))

    def merits(self, scores: Array, reverse: Array, columns: Array | int) -> Array:
        """Returns the numbers by which hits are ranked, highest first. Of equal ones, the earlier
        window's comes first.

        Along a target they are just the scores. But the rule for ties looks at the target's end
        before the query's, so along a query they also count the strand and that end, which is in
        `columns`.
        """
        if not self.down:
            return scores
        return np.asarray((scores.astype(np.int64) << 32) - (reverse << np.int64(31)) - columns)
