"""One large pair, filled in tiles that spread over the device. What does not fit is halved."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs import blocking, tables
from pyswgpu.engine.pairs.kernels import PairKernels
from pyswgpu.engine.pairs.tables import Rectangles
from pyswgpu.plan.pairs import BAND_SHIFT, END, JOB, NO_BAND, SCRATCH
from pyswgpu.plan.regions import Region, Tiling, plan_region

# Rows of (H, gap score) from the region's corner on. None is the matrix's own border.
Border = Array | None

_End = tuple[int, int, int, int]
_NO_END = (-(2**31), 0, 0, 0)


class LargePair:
    def __init__(self, kernels: PairKernels, rectangles: Rectangles, at: int) -> None:
        self.kernels, self.device, self.scoring = kernels, kernels.device, kernels.scoring
        self._query, self._target = rectangles.queries.item(at), rectangles.targets.item(at)
        self._reverse, self.flags = bool(rectangles.reverse[at]), int(rectangles.flags[at])
        self.whole = Region(range(len(self._query)), range(len(self._target)))
        self._blocked = rectangles.blocked[at : at + 1]
        self.score = int(rectangles.scores[at])
        self._ends = [_NO_END]

    def best_end(self) -> _End:
        """What the fill kernel would give for the whole pair."""
        if self.whole.rows and self.whole.columns:
            self.fill(self.whole, None, None, keep_bottom=False, keep_right=False)
        return self._ends[0]

    def fill(
        self, region: Region, top: Border, left: Border, keep_bottom: bool, keep_right: bool
    ) -> tuple[Border, Border]:
        """Notes the best end, and returns those of the far borders that are asked for."""
        tiling = self.plan(region, trace=False)
        if tiling:
            return self._fill_at_once(region, tiling, top, left, keep_bottom, keep_right)
        first, second = region.halves()
        if first.columns == second.columns:
            middle, upper = self.fill(first, top, left, True, keep_right)
            left = border_from(left, len(first.rows))
            bottom, lower = self.fill(second, middle, left, keep_bottom, keep_right)
            return bottom, _joined(upper, lower)
        before, middle = self.fill(first, top, left, keep_bottom, True)
        top = border_from(top, len(first.columns))
        after, right = self.fill(second, top, middle, keep_bottom, keep_right)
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
        flags = self.flags
        if region.rows.stop < len(self._query):
            flags &= ~(tables.ENDS_IN_LAST_ROW | tables.ENDS_IN_CORNER)
        if region.columns.stop < len(self._target):
            flags &= ~(tables.ENDS_IN_LAST_COLUMN | tables.ENDS_IN_CORNER)
        top, left = self.explicit(region, top, left)

        def border(buffer: Buffer, corner: Array, length: int) -> Array:
            cells = self.device.download(buffer, np.int32, 2 * length)
            return np.vstack([corner, cells.reshape(length, 2)])

        with self.filled(region, tiling, top, left, flags) as buffers:
            ends = self.device.download(buffers["ends"], END, tiling.down).tolist()
            bottom = border(buffers["top"], left[-1], len(region.columns)) if keep_bottom else None
            right = border(buffers["left"], top[-1], len(region.rows)) if keep_right else None
        above, before = region.rows.start, region.columns.start
        self._ends += [
            (score, row + above, column + before, last + before)
            for score, row, column, last in ends
        ]
        self._ends = [_best_of(self._ends, self.scoring.ties.last_end)]
        return bottom, right

    @contextmanager
    def filled(
        self, region: Region, tiling: Tiling, top: Border, left: Border, flags: int, score: int = 0
    ) -> Iterator[dict[str, Buffer]]:
        rows, columns, scoring = region.rows, region.columns, self.scoring
        top, left = self.explicit(region, top, left)
        device, shape, length = self.device, tiling.shape, len(self._query)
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
            self.kernels.upload(
                buffers,
                shape,
                self.blocked_in(region),
                jobs=job,
                order=np.zeros(1, np.int32),
                scratch=np.zeros(1, SCRATCH),
                top=top[1:],
                left=left[1:],
                corners=left[: -1 : shape.rows, 0],
            )
            launch, queued = self.kernels.filler(buffers, shape, 1, tiling.spacing), 0
            for diagonal, tile_rows in tiling.diagonals():
                if queued > shape.launch_cells:
                    device.wait()
                    queued = 0
                launch(len(tile_rows), tiling.rows, tiling.columns, diagonal, tile_rows.start)
                queued += max(len(tile_rows), shape.slots) * tiling.rows * tiling.columns
            self.device.wait()
            yield buffers

    def plan(self, region: Region, trace: bool) -> Tiling | None:
        blocked = self.blocked_in(region).total
        return plan_region(
            region, blocked, self.kernels.shapes(trace)[-1], self.device.budget, trace
        )

    def blocked_in(self, region: Region) -> Ragged:
        rows, columns = region.rows, region.columns
        return blocking.cropped(
            self._blocked, *np.array([[rows.start], [len(rows)], [columns.start], [len(columns)]])
        )

    def explicit(self, region: Region, top: Border, left: Border) -> tuple[Array, Array]:
        def cells(border: Border, along: range, free: int) -> Array:
            if border is not None:
                return border[: len(along) + 1]
            costs = self.scoring.gap_cost(np.arange(along.start, along.stop + 1))
            scores = 0 * costs if self.flags & free else -costs
            return np.column_stack([scores, scores - self.scoring.open]).astype(np.int32)

        above = cells(top, region.columns, tables.FREE_TOP)
        return above, cells(left, region.rows, tables.FREE_LEFT)


def _best_of(ends: list[_End], last: bool) -> _End:
    sign = 1 if last else -1
    score, row, column, _ = max(ends, key=lambda end: (end[0], sign * end[2], sign * end[1]))
    return score, row, column, max(end[3] for end in ends if end[0] == score)


def border_from(border: Border, start: int) -> Border:
    return None if border is None else border[start:]


def _joined(first: Border, second: Border) -> Border:
    return None if first is None or second is None else np.vstack([first, second[1:]])
