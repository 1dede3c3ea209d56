"""Fills the matrix of one strand of a large pair, region by region. A region that does not fit the
device is halved.

A cell is *alive* if a path through it could still reach the threshold. The other cells may be left
out. The methods that fill are generators of requests, which tiles.py carries out.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs import blocking, crossings
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.engine.pairs.tiles import SEEKS_END, Answer, End, Line, Request, Steps, best_of
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.plan.budget import Budget
from pyswgpu.plan.regions import Planner, Region, Tiling

# A border has the two numbers of crossings.py for each cell, from the region's corner on. None
# stands for the matrix's own border if it lies there, and otherwise for one that was left out.
Border = Array | None


@dataclass(frozen=True)
class Goal:
    """Says which cells are alive: those from which a path can get to (`row`, `column`) with a score
    of `least`.

    If it `seeks` an end, then any end that the mode allows will do. A path loses at least
    `right_cost` for each column that it lies to the right of the goal's diagonal, and `left_cost`
    for each to the left. See kernels/pruning.h.
    """

    row: int
    column: int
    least: int
    right_cost: int
    left_cost: int
    seeks: bool

    def most_to_follow(self, value: int, rows: Array | int, columns: Array | int) -> Array:
        """Returns an upper bound on what a path can gain from these cells to the goal, if no query
        letter scores more than `value`."""
        right = columns - rows + (self.row - self.column)
        cost = np.maximum(right * self.right_cost, -right * self.left_cost)
        return np.asarray((self.row - rows) * value - cost)


@dataclass(frozen=True)
class Bordered:
    """Holds a region with the scores along its `top` and `left` borders, from which it can be
    filled."""

    region: Region
    top: Border = None
    left: Border = None


@dataclass
class Search:
    """Holds the `goal` of a fill, and the best `end` that it has found so far."""

    goal: Goal
    end: End


@dataclass(frozen=True)
class Strand:
    """Holds one strand of a large pair, and fills regions of its matrix.

    `query` is as given, even if the `flags` name the reverse strand. No letters are aligned in the
    `blocked` cells, or in the `band` from one diagonal to another. `company` counts the pairs that
    share its launches.
    """

    query: Array
    target: Array
    flags: int
    blocked: Ragged
    band: Array | None
    kernels: pair.PairKernels
    budget: Budget
    company: int

    @property
    def scoring(self) -> Scoring:
        return self.kernels.scoring

    @property
    def whole(self) -> Region:
        """Returns the region that is the whole matrix."""
        return Region(range(len(self.query)), range(len(self.target)))

    def planner(self, region: Region, goal: Goal) -> Planner:
        """Returns a planner for this region. If the goal seeks an end, it is told how wide the band
        of live cells may be."""
        corner = region.rows.start, region.columns.start
        wide = 0
        if goal.seeks:
            deficit = int(goal.most_to_follow(self.scoring.best_pair, *corner)) - goal.least
            wide = deficit // max(goal.right_cost + goal.left_cost, 1)
        blocked = self._blocked_in(region).total
        return Planner(self.kernels.shapes[-1], self.budget, blocked, wide, self.company)

    def fill(
        self, part: Bordered, search: Search, bottom: bool = False, right: bool = False
    ) -> Steps[tuple[Border, Border]]:
        """Fills a region of any size, in halves if need be, and notes its best end in `search`.
        Returns its `bottom` and `right` borders where they are asked for, or None for one that was
        left out."""
        region = part.region
        if tiling := self.planner(region, search.goal).borders(region, bottom, right):
            is_alive = region == self.whole or self._may_start_in(region, search.goal)
            if not is_alive and self.live_part(part, search.goal) is None:
                return None, None
            top, left = self.explicit(part)
            answer = yield from self.fill_at_once(Bordered(region, top, left), search, tiling)
            below = self.widened(answer.rows[0], range(len(region.columns))) if bottom else None
            for border, corner in ((below, left[-1]), (answer.side, top[-1])):
                if border is not None:
                    border[0] = corner
            return below, answer.side
        first, second = region.halves()
        stacked = first.columns == second.columns
        one = replace(part, region=first)
        below, beside = yield from self.fill(one, search, bottom or stacked, right or not stacked)
        other = second_half(part, below if stacked else beside)
        last_below, last_beside = yield from self.fill(other, search, bottom, right)
        if stacked:
            return last_below, self._joined(beside, last_beside, first.rows, second.rows)
        return self._joined(below, last_below, first.columns, second.columns), last_beside

    def fill_at_once(
        self, part: Bordered, search: Search, tiling: Tiling, walk: dict[str, int] | None = None
    ) -> Steps[Answer]:
        """Fills a region that fits the device in one request, and notes its best end in `search`.
        Returns the kernel's answer. With the starting state of a traceback as `walk`, the kernel
        also traces back."""
        rows, columns, goal = part.region.rows, part.region.columns, search.goal
        flags, length = self.flags & pair.REVERSE, len(self.query)
        if goal.seeks:
            flags = self.flags | SEEKS_END
            if rows.stop < length:
                flags &= ~(pair.ENDS_IN_LAST_ROW | pair.ENDS_IN_CORNER)
            if columns.stop < len(self.target):
                flags &= ~(pair.ENDS_IN_LAST_COLUMN | pair.ENDS_IN_CORNER)
        settings = {
            "flags": flags,
            "goal_rows": goal.row - rows.start,
            "goal_diagonal": goal.column - goal.row + rows.start - columns.start,
            "right_cost": goal.right_cost,
            "left_cost": goal.left_cost,
            "least": max(goal.least, search.end.score),
            **(walk or {}),
        }
        if self.band is not None:
            band = self.band - (columns.start - rows.start)
            settings["first_diagonal"], settings["last_diagonal"] = band.tolist()
        first_letter = length - rows.stop if flags & pair.REVERSE else rows.start
        query, target = (
            self.query[first_letter:][: len(rows)],
            self.target[columns.start : columns.stop],
        )
        whole = goal.seeks and part.region == self.whole
        blocked = self._blocked_in(part.region)
        borders = self.explicit(part)
        (answer,) = yield [Request(query, target, blocked, *borders, tiling, settings, whole)]
        if goal.seeks:
            score, row, column = answer.end
            end = End(score, row + rows.start, column + columns.start)
            search.end = best_of([search.end, end], self.scoring.ties.last_end)
        return answer

    def live_part(self, part: Bordered, goal: Goal) -> Bordered | None:
        """Returns the region without its first rows or columns, where no live path can enter
        through them. Returns None if no live path can enter it or start in it at all."""
        rows, columns, value = part.region.rows, part.region.columns, self.scoring.best_pair
        top, left = self.explicit(part)
        across, down = (np.arange(side.start, side.stop + 1) for side in (columns, rows))
        on_top = top[:, 0] + goal.most_to_follow(value, rows.start, across) >= goal.least
        on_left = left[:, 0] + goal.most_to_follow(value, down, columns.start) >= goal.least
        if self._may_start_in(part.region, goal) or (on_top.any() and on_left.any()):
            return Bordered(part.region, top, left)
        if on_top.any():
            cut = max(int(on_top.argmax()) - 1, 0)
            return Bordered(Region(rows, columns[cut:]), top[cut:], None if cut else left)
        if on_left.any():
            cut = max(int(on_left.argmax()) - 1, 0)
            return Bordered(Region(rows[cut:], columns), None if cut else top, left[cut:])
        return None

    def _may_start_in(self, region: Region, goal: Goal) -> bool:
        """Tells whether a local alignment that starts afresh in the region can reach the goal."""
        most_pairs = min(goal.row - region.rows.start, goal.column - region.columns.start)
        return self.scoring.mode.local and most_pairs * self.scoring.best_pair >= goal.least

    def explicit(self, part: Bordered) -> tuple[Array, Array]:
        """Returns the top and left borders as arrays, with the scores that a None stands for."""
        rows, columns = part.region.rows, part.region.columns
        top = self._cells(part.top, columns, rows.start == 0, pair.FREE_TOP)
        left = self._cells(part.left, rows, columns.start == 0, pair.FREE_LEFT)
        top[0, 0] = left[0, 0] = max(top[0, 0], left[0, 0])  # one of the two may have been left out
        return top, left

    def widened(self, line: Line, columns: range) -> Array:
        """Returns a kept line as the top border of these `columns`, which count from its region's
        corner. The cells that the line lacks count as left out."""
        cells, shift = self._cells(None, columns), line.first - columns.start
        known = line.cells[max(-shift, 0) : max(len(cells) - shift, 0)]
        cells[max(shift, 0) :][: len(known)] = known
        return cells

    def _cells(self, border: Border, along: range, outer: bool = False, free: int = 0) -> Array:
        """Returns a border as an array. One that is None becomes the matrix's own if it is `outer`,
        and otherwise cells that were left out. `free` is the flag under which the matrix's own
        border costs nothing."""
        if border is not None:
            return border[: len(along) + 1]
        cells, scoring = np.empty((len(along) + 1, 2), np.int32), self.scoring
        if outer and not self.flags & free:
            cells[:, 0] = -scoring.gap_cost(np.arange(along.start, along.stop + 1))
            cells[:, 1] = crossings.closed(scoring, cells[:, 0])
        else:
            score = 0 if outer else self.kernels.floor
            cell = np.array([score, crossings.closed(scoring, score)], np.int32)
            cells.view(np.int64)[:] = cell.view(np.int64)
        return cells

    def _joined(self, first: Border, second: Border, *along: range) -> Border:
        """Joins the borders of two halves, which share one cell."""
        if first is None and second is None:
            return None
        return np.vstack([self._cells(first, along[0]), self._cells(second, along[1])[1:]])

    def _blocked_in(self, region: Region) -> Ragged:
        """Returns the blocked cells in a region, counted from its corner."""
        rows, columns = region.rows, region.columns
        rectangle = np.array([[rows.start], [len(rows)], [columns.start], [len(columns)]])
        return self.blocked.remembered(region, partial(blocking.cropped, self.blocked, *rectangle))


def second_half(part: Bordered, middle: Border) -> Bordered:
    """Returns the second half of a region with its borders. `middle` is the one between the halves,
    from the fill of the first."""
    first, second = part.region.halves()
    if first.columns == second.columns:
        return Bordered(second, middle, None if part.left is None else part.left[len(first.rows) :])
    return Bordered(second, None if part.top is None else part.top[len(first.columns) :], middle)
