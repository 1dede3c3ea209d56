"""Traces one large pair back in bounded memory.

A region whose moves do not fit is filled once for the borders of a grid, and then only the grid's
cells on the path are filled again. If even that does not fit it is halved: the first half is filled
for the border between the two, then the second half is walked, and then as much of the first as the
path can still reach. Borders hold exact scores, so the path is the one that a whole matrix gives.
"""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs import tables
from pyswgpu.engine.pairs.tiled import Border, LargePair, border_from
from pyswgpu.model import cigars
from pyswgpu.plan.pairs import PATH
from pyswgpu.plan.regions import Region, Tiling, plan_grid


class Walk:
    """It has `row` and `column` letters left, and is in `gap`."""

    def __init__(self, pair: LargePair) -> None:
        self._pair = pair
        self.row, self.column = len(pair.whole.rows), len(pair.whole.columns)
        self.runs = [np.arange(0)]
        self.gap, self.score, self.stopped = 0, 0, False

    def run(self) -> tuple[Array, Array]:
        """Back from the last cell. Returns what the walk kernel would."""
        self._walk(self._pair.whole, None, None)
        rest = self.row + self.column
        free = self._pair.flags & (tables.FREE_LEFT if self.row else tables.FREE_TOP)
        if rest and not free:
            operation = cigars.INSERTION if self.row else cigars.DELETION
            self.runs.append(np.array([cigars.run(rest, operation)]))
            self.score -= self._pair.scoring.open + rest * self._pair.scoring.extend
            self.row = self.column = 0
        runs = cigars.merged(np.concatenate(self.runs[::-1]))
        return np.array([(self.score, self.row, self.column, 0, 1, 0, len(runs))], PATH), runs

    def _walk(self, region: Region, top: Border, left: Border) -> None:
        region = Region(
            range(region.rows.start, min(region.rows.stop, self.row)),
            range(region.columns.start, min(region.columns.stop, self.column)),
        )
        if self.stopped or not region.rows or not region.columns:
            return
        tiling = self._pair.plan(region, trace=True)
        if tiling:
            stop_at_borders = tables.FREE_TOP | tables.FREE_LEFT
            score = self._pair.score - self.score if self._pair.scoring.mode.local else 0
            with self._pair.filled(region, tiling, top, left, stop_at_borders, score) as buffers:
                (path,), runs = self._pair.kernels.walk(buffers, tiling.shape, 1, self.gap)
            self.row = region.rows.start + int(path["row"])
            self.column = region.columns.start + int(path["column"])
            self.gap, self.stopped = int(path["gap"]), bool(path["stopped"])
            self.score += int(path["score"])
            self.runs.append(runs)
            return
        shape, blocked = self._pair.kernels.shapes(False)[-1], self._pair.blocked_in(region).total
        if grid := plan_grid(region, blocked, shape, self._pair.device.budget):
            self._walk_grid(region, grid, *self._pair.explicit(region, top, left))
            return
        first, second = region.halves()
        stacked = first.columns == second.columns
        bottom, right = self._pair.fill(
            first, top, left, keep_bottom=stacked, keep_right=not stacked
        )
        if stacked:
            self._walk(second, bottom, border_from(left, len(first.rows)))
        else:
            self._walk(second, border_from(top, len(first.columns)), right)
        self._walk(first, top, left)

    def _walk_grid(self, region: Region, grid: Tiling, top: Array, left: Array) -> None:
        rows, columns, spacing = region.rows, region.columns, grid.spacing
        with self._pair.filled(region, grid, top, left, 0) as buffers:
            across, down = (
                self._pair.device.download(buffers[name], np.int32, grid.sizes[name] // 4).reshape(
                    -1, length, 2
                )
                for name, length in (("grid_rows", len(columns)), ("grid_columns", len(rows)))
            )

        def line(lines: Array, own: Array, crossing: Array, at: int, start: int) -> Array:
            """The border before row or column `at`, from `start` on."""
            if at == 0:
                return own[start : start + spacing + 1]
            cells = lines[at // spacing - 1]
            corner = cells[start - 1] if start else crossing[at]
            return np.vstack([corner, cells[start : start + spacing]])

        while not self.stopped and self.row > rows.start and self.column > columns.start:
            row = (self.row - 1 - rows.start) // spacing * spacing
            column = (self.column - 1 - columns.start) // spacing * spacing
            cell = Region(rows[row : row + spacing], columns[column : column + spacing])
            self._walk(
                cell,
                line(across, top, left, row, column),
                line(down, left, top, column, row),
            )
