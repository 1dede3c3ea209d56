"""One large pair, spread over the device in tiles and traced back in bounded memory.

A region whose moves do not fit is filled once for the borders of a grid, and then only the grid's
cells on the path are filled again. If even that does not fit it is halved: the first half is filled
for the border between the two, then the second half is walked, and then as much of the first as the
path can still reach. Borders hold exact scores, so the path is the one that a whole matrix gives.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Ragged
from pyswgpu.backends.base import Buffer
from pyswgpu.engine import blocking, tables
from pyswgpu.engine.pair_kernels import PairKernels
from pyswgpu.engine.tables import Rectangles
from pyswgpu.plan.pairs import BAND_SHIFT, END, JOB, NO_BAND, PATH, SCRATCH
from pyswgpu.plan.regions import Region, Tiling, plan_grid, plan_region

# Rows of (H, gap score) from the region's corner on. None is the matrix's own border.
Border = Array | None

_End = tuple[int, int, int, int]
_NO_END = (-(2**31), 0, 0, 0)


@dataclass
class _Walker:
    """The walk back has `row` and `column` letters left, and is in `gap`."""

    row: int
    column: int
    runs: list[Array]
    gap: int = 0
    score: int = 0
    stopped: bool = False


class LargePair:
    def __init__(self, kernels: PairKernels, rectangles: Rectangles, at: int) -> None:
        self._kernels, self._device, self._scoring = kernels, kernels.device, kernels.scoring
        self._query, self._target = rectangles.queries.item(at), rectangles.targets.item(at)
        self._reverse, self._flags = bool(rectangles.reverse[at]), int(rectangles.flags[at])
        self._whole = Region(range(len(self._query)), range(len(self._target)))
        self._blocked = rectangles.blocked[at : at + 1]
        self._score = int(rectangles.scores[at])
        self._ends = [_NO_END]

    def best_end(self) -> _End:
        """What the fill kernel would give for the whole pair."""
        if self._whole.rows and self._whole.columns:
            self._fill(self._whole, None, None, keep_bottom=False, keep_right=False)
        return self._ends[0]

    def walk(self) -> tuple[Array, Array]:
        """Back from the last cell. Returns what the walk kernel would."""
        walker = _Walker(len(self._query), len(self._target), [np.arange(0)])
        self._walk(self._whole, None, None, walker)
        rest = walker.row + walker.column
        free = self._flags & (tables.FREE_LEFT if walker.row else tables.FREE_TOP)
        if rest and not free:
            operation = cigars.INSERTION if walker.row else cigars.DELETION
            walker.runs.append(np.array([cigars.run(rest, operation)]))
            walker.score -= self._scoring.open + rest * self._scoring.extend
            walker.row = walker.column = 0
        runs = cigars.merged(np.concatenate(walker.runs[::-1]))
        return np.array([(walker.score, walker.row, walker.column, 0, 1, 0, len(runs))], PATH), runs

    def _walk(self, region: Region, top: Border, left: Border, walker: _Walker) -> None:
        region = Region(
            range(region.rows.start, min(region.rows.stop, walker.row)),
            range(region.columns.start, min(region.columns.stop, walker.column)),
        )
        if walker.stopped or not region.rows or not region.columns:
            return
        tiling = self._plan(region, trace=True)
        if tiling:
            stop_at_borders = tables.FREE_TOP | tables.FREE_LEFT
            score = self._score - walker.score if self._scoring.mode.local else 0
            with self._filled(region, tiling, top, left, stop_at_borders, score) as buffers:
                (path,), runs = self._kernels.walk(buffers, tiling.shape, 1, walker.gap)
            walker.row = region.rows.start + int(path["row"])
            walker.column = region.columns.start + int(path["column"])
            walker.gap, walker.stopped = int(path["gap"]), bool(path["stopped"])
            walker.score += int(path["score"])
            walker.runs.append(runs)
            return
        shape, blocked = self._kernels.shapes(False)[-1], self._blocked_in(region).total
        if grid := plan_grid(region, blocked, shape, self._device.budget):
            self._walk_grid(region, grid, *self._explicit(region, top, left), walker)
            return
        first, second = region.halves()
        stacked = first.columns == second.columns
        bottom, right = self._fill(first, top, left, keep_bottom=stacked, keep_right=not stacked)
        if stacked:
            self._walk(second, bottom, _from(left, len(first.rows)), walker)
        else:
            self._walk(second, _from(top, len(first.columns)), right, walker)
        self._walk(first, top, left, walker)

    def _walk_grid(
        self, region: Region, grid: Tiling, top: Array, left: Array, walker: _Walker
    ) -> None:
        rows, columns, spacing = region.rows, region.columns, grid.spacing
        with self._filled(region, grid, top, left, 0) as buffers:
            across, down = (
                self._device.download(buffers[name], np.int32, grid.sizes[name] // 4).reshape(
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

        while not walker.stopped and walker.row > rows.start and walker.column > columns.start:
            row = (walker.row - 1 - rows.start) // spacing * spacing
            column = (walker.column - 1 - columns.start) // spacing * spacing
            cell = Region(rows[row : row + spacing], columns[column : column + spacing])
            self._walk(
                cell,
                line(across, top, left, row, column),
                line(down, left, top, column, row),
                walker,
            )

    def _fill(
        self, region: Region, top: Border, left: Border, keep_bottom: bool, keep_right: bool
    ) -> tuple[Border, Border]:
        """Notes the best end, and returns those of the far borders that are asked for."""
        tiling = self._plan(region, trace=False)
        if tiling:
            return self._fill_at_once(region, tiling, top, left, keep_bottom, keep_right)
        first, second = region.halves()
        if first.columns == second.columns:
            middle, upper = self._fill(first, top, left, True, keep_right)
            left = _from(left, len(first.rows))
            bottom, lower = self._fill(second, middle, left, keep_bottom, keep_right)
            return bottom, _joined(upper, lower)
        before, middle = self._fill(first, top, left, keep_bottom, True)
        top = _from(top, len(first.columns))
        after, right = self._fill(second, top, middle, keep_bottom, keep_right)
        return _joined(before, after), right

    def _fill_at_once(
        self,
        region: Region,
        tiling: Tiling,
        top: Border,
        left: Border,
        keep_bottom: bool,
        keep_right: bool,
    ) -> tuple[Border, Border]:
        flags = self._flags
        if region.rows.stop < len(self._query):
            flags &= ~(tables.ENDS_IN_LAST_ROW | tables.ENDS_IN_CORNER)
        if region.columns.stop < len(self._target):
            flags &= ~(tables.ENDS_IN_LAST_COLUMN | tables.ENDS_IN_CORNER)
        top, left = self._explicit(region, top, left)

        def border(buffer: Buffer, corner: Array, length: int) -> Array:
            cells = self._device.download(buffer, np.int32, 2 * length)
            return np.vstack([corner, cells.reshape(length, 2)])

        with self._filled(region, tiling, top, left, flags) as buffers:
            ends = self._device.download(buffers["ends"], END, tiling.down).tolist()
            bottom = border(buffers["top"], left[-1], len(region.columns)) if keep_bottom else None
            right = border(buffers["left"], top[-1], len(region.rows)) if keep_right else None
        above, before = region.rows.start, region.columns.start
        self._ends += [
            (score, row + above, column + before, last + before)
            for score, row, column, last in ends
        ]
        self._ends = [_best_of(self._ends, self._scoring.ties.last_end)]
        return bottom, right

    @contextmanager
    def _filled(
        self, region: Region, tiling: Tiling, top: Border, left: Border, flags: int, score: int = 0
    ) -> Iterator[dict[str, Buffer]]:
        rows, columns, scoring = region.rows, region.columns, self._scoring
        top, left = self._explicit(region, top, left)
        device, shape, length = self._device, tiling.shape, len(self._query)
        if self._reverse:
            query, start = self._query[length - rows.stop : length - rows.start], len(rows) + 1
        else:
            query, start = self._query[rows.start : rows.stop], 0
        job = np.array(
            [(start, 0, len(rows), len(columns), NO_BAND << BAND_SHIFT | flags, score)], JOB
        )
        with device.workspace(tiling.sizes) as buffers:
            device.upload_letters(buffers["queries"], query, scoring, self._reverse)
            target = self._target[columns.start : columns.stop]
            device.upload_letters(buffers["targets"], target, scoring)
            self._kernels.upload(
                buffers,
                shape,
                self._blocked_in(region),
                jobs=job,
                order=np.zeros(1, np.int32),
                scratch=np.zeros(1, SCRATCH),
                top=top[1:],
                left=left[1:],
                corners=left[: -1 : shape.rows, 0],
            )
            launch, queued = self._kernels.filler(buffers, shape, 1, tiling.spacing), 0
            for diagonal, tile_rows in tiling.diagonals():
                if queued > shape.launch_cells:
                    device.wait()
                    queued = 0
                launch(len(tile_rows), tiling.rows, tiling.columns, diagonal, tile_rows.start)
                queued += max(len(tile_rows), shape.slots) * tiling.rows * tiling.columns
            self._device.wait()
            yield buffers

    def _plan(self, region: Region, trace: bool) -> Tiling | None:
        blocked = self._blocked_in(region).total
        return plan_region(
            region, blocked, self._kernels.shapes(trace)[-1], self._device.budget, trace
        )

    def _blocked_in(self, region: Region) -> Ragged:
        rows, columns = region.rows, region.columns
        return blocking.cropped(
            self._blocked, *np.array([[rows.start], [len(rows)], [columns.start], [len(columns)]])
        )

    def _explicit(self, region: Region, top: Border, left: Border) -> tuple[Array, Array]:
        def cells(border: Border, along: range, free: int) -> Array:
            if border is not None:
                return border[: len(along) + 1]
            costs = self._scoring.gap_cost(np.arange(along.start, along.stop + 1))
            scores = 0 * costs if self._flags & free else -costs
            return np.column_stack([scores, scores - self._scoring.open]).astype(np.int32)

        return cells(top, region.columns, tables.FREE_TOP), cells(
            left, region.rows, tables.FREE_LEFT
        )


def _best_of(ends: list[_End], last: bool) -> _End:
    sign = 1 if last else -1
    score, row, column, _ = max(ends, key=lambda end: (end[0], sign * end[2], sign * end[1]))
    return score, row, column, max(end[3] for end in ends if end[0] == score)


def _from(border: Border, start: int) -> Border:
    return None if border is None else border[start:]


def _joined(first: Border, second: Border) -> Border:
    return None if first is None or second is None else np.vstack([first, second[1:]])
