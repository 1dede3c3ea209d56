"""Plans the work of kernels/tiles.h on a pair that is too large for one warp or core.

The matrix is filled in regions that fit the memory, and a region is spread over the device in
*tiles*: rectangles that one thread block fills, a stripe of rows at a time. For the traceback a
fill keeps the scores of some rows, its *lines*. The rows between two lines are a *band*.
"""

from dataclasses import dataclass, replace
from itertools import accumulate

from pyswgpu.base.limits import LIMITS
from pyswgpu.plan import pairs
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.pairs import ITEM_BYTES
from pyswgpu.plan.shapes import PairShape

REGION_BYTES = 256  # the size of the kernel's Region struct
_ROW_GRAIN = 512  # rows are cut at multiples of this, which every shape's stripe divides
# No result depends on the next seven. They are estimates: no benchmark of them is on record.
_TILE = 256  # columns of the smallest tile
_LARGEST_TILE = 2048  # columns
_TILES_FOR_A_SLOT = 4  # tiles grow only if an anti-diagonal has plenty for each thread block
_BANDS_AT_ONCE = 32  # traced together, of all pairs; more would cost the host more than they save
_MOST_BANDS = 64  # of one region
_MOST_LINE_ITEMS = 1 << 27  # cells in a region's lines, which the host may have to hold
# The lines of a region that is traced at once get so many bytes on a GPU (False), and fewer on a
# CPU (True), which must clear them.
_USEFUL_LOG_BYTES = {False: 1 << 31, True: 1 << 25}
_NO_LINES = 2**31 - 1  # a spacing so wide that only the first border is kept


@dataclass(frozen=True)
class Region:
    """Describes a rectangle of a large pair's matrix: `rows` of the query by `columns` of the
    target."""

    rows: range
    columns: range

    @property
    def sides(self) -> tuple[range, range]:
        """Returns the rows and the columns."""
        return self.rows, self.columns

    def halves(self) -> tuple["Region", "Region"]:
        """Cuts the region across its longer side. Rows are cut only where a stripe ends."""
        if len(self.rows) > max(len(self.columns), _ROW_GRAIN):
            cut = -(-len(self.rows) // (2 * _ROW_GRAIN)) * _ROW_GRAIN
            return replace(self, rows=self.rows[:cut]), replace(self, rows=self.rows[cut:])
        cut = len(self.columns) // 2
        return replace(self, columns=self.columns[:cut]), replace(self, columns=self.columns[cut:])


@dataclass(frozen=True)
class Tiling:
    """Says how one region is cut into tiles, what is kept of it, and which buffers that takes.

    There are so many tiles `down` and `across`. Every `row_spacing`th row and every
    `column_spacing`th column is kept. `offsets` has where each of the region's arrays begins in the
    *arena*, the kernel's scratch buffer, and as "stop" where the last one ends.
    """

    tile_rows: int
    tile_columns: int
    down: int
    across: int
    row_spacing: int
    column_spacing: int
    offsets: dict[str, int]
    sizes: Sizes


def together(tilings: list[Tiling], shape: PairShape) -> Sizes:
    """Returns the buffers that these regions need to share their launches."""
    sizes = {name: sum(each.sizes[name] for each in tilings) for name in tilings[0].sizes}
    return sizes | {"packet": pairs.scoring_bytes(shape) + REGION_BYTES * len(tilings)}


@dataclass(frozen=True)
class Planner:
    """Tiles a region for one of three purposes. Each method returns None if the region must be
    divided first.

    The region has so many `blocked` cells, and the cells that escape pruning may lie on a band of
    diagonals this `wide`. `company` counts the pairs that share the launches, its own included.
    """

    shape: PairShape
    budget: Budget
    blocked: int
    wide: int
    company: int

    def borders(self, region: Region, bottom: bool, right: bool) -> Tiling | None:
        """Returns a tiling that keeps only the region's `bottom` row and `right` column, if
        asked."""
        rows, columns = len(region.rows), len(region.columns)
        return self._tiling(region, rows if bottom else _NO_LINES, columns if right else _NO_LINES)

    def walk(self, region: Region) -> Tiling | None:
        """Returns a tiling that keeps the line above every stripe, so that the kernel can trace
        back through the whole region."""
        if max(len(region.rows), _ROW_GRAIN) * len(region.columns) > self._useful_side() ** 2:
            return None
        return self._tiling(region, self.shape.stripe_rows, _NO_LINES, walks=True)

    def lines(self, region: Region) -> Tiling | None:
        """Returns a tiling that keeps a few lines, if possible so many that each band between two
        of them can be traced back at once."""
        rows = len(region.rows)
        grain = max(self._tile_side(region) * self.shape.vectors, _ROW_GRAIN)
        side_by_side = min(_BANDS_AT_ONCE // self.company, rows // LIMITS.band_rows)
        bands = max(side_by_side, -(-3 * rows // (2 * self._useful_side())))
        bands = min(bands, _MOST_BANDS, _MOST_LINE_ITEMS // len(region.columns))
        while bands > 1:
            spacing = -(-rows // (bands * grain)) * grain
            if spacing < rows and (tiling := self._tiling(region, spacing, _NO_LINES)):
                return tiling
            bands //= 2
        return None

    def _useful_side(self) -> int:
        """Returns the side of the largest square region for which every stripe's line is kept."""
        room = min(self.budget.size // 2, self.budget.largest_buffer * 3 // 4)
        items = min(room, _USEFUL_LOG_BYTES[self.shape.vectors]) // ITEM_BYTES
        return min(int((items * self.shape.stripe_rows) ** 0.5), LIMITS.walked_side)

    def _tile_side(self, region: Region) -> int:
        """Returns the width of the tiles, a power of two. A launch takes as long as one tile, so
        tiles grow only when there are many."""
        wide = min(self.wide, len(region.rows), len(region.columns))
        side = wide // (_TILES_FOR_A_SLOT * self.shape.slots * (1 + 3 * self.shape.vectors)) * 8
        return min(max(1 << max(side, 1).bit_length() - 1, _TILE), _LARGEST_TILE)

    def _tiling(
        self, region: Region, row_spacing: int, column_spacing: int, walks: bool = False
    ) -> Tiling | None:
        """Returns the tiling that keeps rows and columns at these spacings, or None if it does not
        fit. If it `walks`, there is room for a traceback too."""
        rows, columns, shape = len(region.rows), len(region.columns), self.shape
        if max(rows, columns) > LIMITS.region_side:
            return None
        tile_columns = self._tile_side(region)
        tile_rows = max(tile_columns if shape.vectors else 0, shape.stripe_rows)
        down, across = -(-rows // tile_rows), -(-columns // tile_columns)
        items = {
            "stamps": (down + across + 1) // 2,
            "ends": 2 * down,
            "log": (rows // row_spacing + 1) * (columns + 3),
            "sides": (columns // column_spacing + 1) * (rows + 1),
            "top": columns + 1,
            "left": rows + 1,
            "corners": rows // shape.stripe_rows + 1,
            "runs": (pairs.most_runs(rows, columns) // 2 + 1) * walks,
            "moves": pairs.window_moves(shape) * walks,
        }
        offsets = dict(zip([*items, "stop"], accumulate(items.values(), initial=0), strict=True))
        sizes = {
            "arena": ITEM_BYTES * offsets["stop"],
            "letters": -(-(rows * shape.position_bytes + columns) // 16) * 16,
            "blocked": 8 * self.blocked,
        }
        tiling = Tiling(
            tile_rows, tile_columns, down, across, row_spacing, column_spacing, offsets, sizes
        )
        return tiling if self.budget.holds(together([tiling], shape)) else None
