"""Plans work on one large pair, in regions and tiles. See kernels/tiles.h."""

from dataclasses import dataclass, replace
from itertools import accumulate

from pyswgpu.base.limits import LIMITS
from pyswgpu.plan import pairs
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.pairs import ITEM_BYTES
from pyswgpu.plan.shapes import PairShape

REGION_BYTES = 256
_ROW_GRAIN = 512  # a multiple of every shape's stripe
_TILE = 256
_LARGEST_TILE = 2048
_TILES_FOR_A_SLOT = 4  # on a diagonal, before tiles grow
_BANDS_AT_ONCE = 32  # of all pairs; more would cost the host more than they save
_MOST_BANDS = 64
_MOST_LINE_ITEMS = 1 << 27  # the host may have to hold them
_USEFUL_LOG_BYTES = {False: 1 << 31, True: 1 << 25}  # on a GPU, and on a CPU, which must clear it
_NO_LINES = 2**31 - 1


@dataclass(frozen=True)
class Region:
    """A rectangle of one large pair's matrix: query letters by target letters."""

    rows: range
    columns: range

    @property
    def sides(self) -> tuple[range, range]:
        return self.rows, self.columns

    def halves(self) -> tuple["Region", "Region"]:
        """Cut across the longer side. Rows are cut only where a stripe ends."""
        if len(self.rows) > max(len(self.columns), _ROW_GRAIN):
            cut = -(-len(self.rows) // (2 * _ROW_GRAIN)) * _ROW_GRAIN
            return replace(self, rows=self.rows[:cut]), replace(self, rows=self.rows[cut:])
        cut = len(self.columns) // 2
        return replace(self, columns=self.columns[:cut]), replace(self, columns=self.columns[cut:])


@dataclass(frozen=True)
class Tiling:
    """`offsets` are those of the region's parts in the arena, with "stop" last."""

    tile_rows: int
    tile_columns: int
    down: int
    across: int
    row_spacing: int
    column_spacing: int
    offsets: dict[str, int]
    sizes: Sizes


def together(tilings: list[Tiling], shape: PairShape) -> Sizes:
    sizes = {name: sum(each.sizes[name] for each in tilings) for name in tilings[0].sizes}
    return sizes | {"packet": pairs.scoring_bytes(shape.letters) + REGION_BYTES * len(tilings)}


@dataclass(frozen=True)
class Planner:
    """For regions with so many `blocked` cells, of which a band this `wide` may be alive, of one
    of `company` pairs. Each method gives None if the region must be divided first."""

    shape: PairShape
    budget: Budget
    blocked: int
    wide: int
    company: int

    def borders(self, region: Region, bottom: bool, right: bool) -> Tiling | None:
        rows, columns = len(region.rows), len(region.columns)
        return self._tiling(region, rows if bottom else _NO_LINES, columns if right else _NO_LINES)

    def walk(self, region: Region) -> Tiling | None:
        if max(len(region.rows), _ROW_GRAIN) * len(region.columns) > self._useful_side() ** 2:
            return None
        return self._tiling(region, self.shape.stripe_rows, _NO_LINES, walks=True)

    def lines(self, region: Region) -> Tiling | None:
        """It keeps a few lines, if possible so that each band between can be walked at once."""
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
        room = min(self.budget.size // 2, self.budget.largest_buffer * 3 // 4)
        items = min(room, _USEFUL_LOG_BYTES[self.shape.vectors]) // ITEM_BYTES
        return min(int((items * self.shape.stripe_rows) ** 0.5), LIMITS.walked_side)

    def _tile_side(self, region: Region) -> int:
        """A power of two. A launch takes as long as a tile, so tiles grow only when many."""
        wide = min(self.wide, len(region.rows), len(region.columns))
        side = wide // (_TILES_FOR_A_SLOT * self.shape.slots * (1 + 3 * self.shape.vectors)) * 8
        return min(max(1 << max(side, 1).bit_length() - 1, _TILE), _LARGEST_TILE)

    def _tiling(
        self, region: Region, row_spacing: int, column_spacing: int, walks: bool = False
    ) -> Tiling | None:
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
