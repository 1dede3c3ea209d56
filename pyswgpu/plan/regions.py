"""Plans work on one large pair, in regions and tiles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.pairs import END, NO_BAND, Dimensions, block_bytes, fixed_bytes
from pyswgpu.plan.shapes import PairShape

_ROW_GRAIN = 512  # a multiple of every shape's pass
_COLUMN_GRAIN = 256
_LARGEST_TILE = 4096
_GRID_CELLS = (16, 8, 4)  # along the longer side


@dataclass(frozen=True)
class Region:
    """A rectangle of one large pair's matrix: query letters by target letters."""

    rows: range
    columns: range

    def halves(self) -> tuple["Region", "Region"]:
        """Cut across the longer side. Rows are cut only where a pass ends."""
        if len(self.rows) > max(len(self.columns), _ROW_GRAIN):
            cut = -(-len(self.rows) // (2 * _ROW_GRAIN)) * _ROW_GRAIN
            return replace(self, rows=self.rows[:cut]), replace(self, rows=self.rows[cut:])
        cut = len(self.columns) // 2
        return replace(self, columns=self.columns[:cut]), replace(self, columns=self.columns[cut:])


@dataclass(frozen=True)
class Tiling:
    shape: PairShape
    rows: int
    columns: int
    down: int
    across: int
    sizes: Sizes
    spacing: int = 0  # of the grid whose borders are kept, if any

    def diagonals(self) -> Iterator[tuple[int, range]]:
        """Each anti-diagonal's number and tile rows. Its tiles need only earlier diagonals."""
        for diagonal in range(self.down + self.across - 1):
            yield diagonal, range(max(diagonal - self.across + 1, 0), min(diagonal + 1, self.down))


def plan_region(
    region: Region, blocked: int, shape: PairShape, budget: Budget, trace: bool
) -> Tiling | None:
    """None if the region must be halved first."""
    rows, columns = len(region.rows), len(region.columns)
    if max(rows, columns) > LIMITS.region_side:
        return None
    row_grain = max(shape.pass_rows, _COLUMN_GRAIN)
    abreast = max(min(shape.slots, rows // row_grain, columns // _COLUMN_GRAIN), 1)
    tile_rows, tile_columns = (  # powers of two, so that a grid's lines lie between tiles
        min(grain << max(side // abreast // grain, 1).bit_length() - 1, _LARGEST_TILE)
        for side, grain in ((rows, row_grain), (columns, _COLUMN_GRAIN))
    )
    if abreast < shape.slots:  # a launch takes as long as a tile is wide
        tile_columns = _COLUMN_GRAIN
    down, across = -(-rows // tile_rows), -(-columns // tile_columns)
    pair = Dimensions(*np.array([[rows], [columns], [NO_BAND], [blocked]]))
    one_job = block_bytes(pair, pair.steps(shape), shape, trace)
    sizes = {
        **{name: int(size[0]) for name, size in one_job.items()},
        **fixed_bytes(shape),
        "top": 8 * columns,
        "left": 8 * rows,
        "corners": 4 * -(-rows // shape.rows),
        "ends": END.itemsize * down,
    }
    longest_launch = min(down, across) * tile_rows * tile_columns
    if not budget.holds(sizes) or longest_launch > shape.launch_cells:
        return None
    return Tiling(shape, tile_rows, tile_columns, down, across, sizes)


def plan_grid(region: Region, blocked: int, shape: PairShape, budget: Budget) -> Tiling | None:
    """A fill that keeps the borders of the finest grid that fits, if any does."""
    if not (tiling := plan_region(region, blocked, shape, budget, trace=False)):
        return None
    rows, columns = len(region.rows), len(region.columns)
    grain = max(tiling.rows, tiling.columns, _ROW_GRAIN)
    for cells in _GRID_CELLS:
        spacing = -(-max(rows, columns) // (cells * grain)) * grain
        sizes = {
            **tiling.sizes,
            "grid_rows": 8 * columns * ((rows - 1) // spacing),
            "grid_columns": 8 * rows * ((columns - 1) // spacing),
        }
        if spacing < max(rows, columns) and budget.holds(sizes):
            return replace(tiling, sizes=sizes, spacing=spacing)
    return None
