"""Traces a large pair back in bounded memory.

A region whose lines do not fit is filled once for the lines of a grid, and then only the grid's
cells on the path are filled again. If even that does not fit it is halved: the first half is filled
for the border between the two, then the second half is walked, and then as much of the first as the
path can still reach. The path's own scores are always exact, so it is that of the whole matrix.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs.kernels import FREE_LEFT, FREE_TOP
from pyswgpu.engine.pairs.regions import Bordered, Goal, Search, Strand, second_half
from pyswgpu.engine.pairs.tiles import Answer, End, Steps
from pyswgpu.model import cigars
from pyswgpu.plan.regions import Region


class Grid:
    """A filled region, and the lines that it kept."""

    def __init__(self, strand: Strand, part: Bordered, spacing: int, answer: Answer) -> None:
        self.region, self._spacing = part.region, spacing
        top, left = strand.explicit(part)
        answer.rows[:, 0], answer.sides[:, 0] = left[spacing::spacing], top[spacing::spacing]
        self._rows, self._sides = [top, *answer.rows], [left, *answer.sides]

    def cell_before(self, row: int, column: int) -> Bordered:
        rows, columns, spacing = self.region.rows, self.region.columns, self._spacing
        down, across = (row - 1 - rows.start) // spacing, (column - 1 - columns.start) // spacing
        region = Region(rows[down * spacing :][:spacing], columns[across * spacing :][:spacing])
        top, left = self._rows[down][across * spacing :], self._sides[across][down * spacing :]
        return Bordered(region, top, left)


class Walk:
    """It has `row` and `column` letters left and `score` to account for, and is in `gap`."""

    def __init__(self, strand: Strand, end: End) -> None:
        self._strand, self._runs = strand, [np.arange(0)]
        self.score, self.row, self.column, _ = end
        self._gap, self._stopped = 0, False

    def runs(self, grid: Grid | None) -> Steps[Array]:
        """`grid` is that of the whole matrix, if the search for the end kept one."""
        scoring = self._strand.scoring
        if grid:
            yield from self._through_grid(grid)
        else:
            span = int(scoring.longest_span(np.array(min(self.row, self.column)), self.score))
            rows, columns = range(self.row)[-span:], range(self.column)[-span:]
            yield from self._through(Bordered(Region(rows, columns)))
        rest = self.row + self.column
        free = self._strand.flags & (FREE_LEFT if self.row else FREE_TOP)
        if rest and not free and not (self.row and self.column):
            operation = cigars.INSERTION if self.row else cigars.DELETION
            self._runs.append(np.array([cigars.run(rest, operation)]))
            self.score += scoring.open + rest * scoring.extend
            self.row = self.column = 0
        return cigars.merged(np.concatenate(self._runs[::-1]))

    def _is_inside(self, region: Region) -> bool:
        inside = self.row > region.rows.start and self.column > region.columns.start
        return inside and not self._stopped

    def _through_grid(self, grid: Grid) -> Steps[None]:
        while self._is_inside(grid.region):
            before = self.row + self.column
            yield from self._through(grid.cell_before(self.row, self.column))
            self._stopped |= self.row + self.column == before  # only wrong scores lead there

    def _through(self, part: Bordered) -> Steps[None]:
        if not self._is_inside(part.region):
            return
        strand, scoring = self._strand, self._strand.scoring
        rows, columns = part.region.rows, part.region.columns
        region = Region(range(rows.start, self.row), range(columns.start, self.column))
        costs = scoring.best_pair + scoring.extend, scoring.extend
        search = Search(Goal(self.row, self.column, self.score, *costs, seeks=False), End())
        part = replace(part, region=region)
        if strand.planner(region, search.goal).borders(region, False, False):
            part = strand.live_part(part, search.goal) or part
        planner = strand.planner(part.region, search.goal)
        if tiling := planner.walk(part.region):
            place = {"row": len(part.region.rows), "column": len(part.region.columns)}
            walk = {"walks": 1, "score": self.score, "gap": self._gap, **place}
            self._follow(part.region, (yield from strand.fill_at_once(part, search, tiling, walk)))
        elif tiling := planner.grid(part.region):
            answer = yield from strand.fill_at_once(part, search, tiling)
            yield from self._through_grid(Grid(strand, part, tiling.row_spacing, answer))
        else:
            first, second = part.region.halves()
            stacked, one = first.columns == second.columns, replace(part, region=first)
            below, beside = yield from strand.fill(one, search, stacked, not stacked)
            yield from self._through(second_half(part, below if stacked else beside))
            yield from self._through(one)

    def _follow(self, region: Region, answer: Answer) -> None:
        state = answer.state
        self.row = region.rows.start + int(state["row"])
        self.column = region.columns.start + int(state["column"])
        self.score, self._gap = int(state["score"]), int(state["gap"])
        self._stopped = bool(state["stopped"])
        self._runs.append(answer.runs)
