"""Plans work on given pairs: small ones in batches, large ones in regions and tiles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.arrays import Array, cut_by_cost, starts_of
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import PairShape

# The structures of kernels/moves.h and kernels/walk.h.
JOB = np.dtype(
    [(name, "i8") for name in ("query", "target", "edges", "moves", "first_blocked", "end_blocked")]
    + [(name, "i4") for name in ("rows", "columns", "flags", "gap")]
)
END = np.dtype([(name, "i4") for name in ("score", "row", "column", "last_column")])
PATH = np.dtype(
    [("score", "i8")]
    + [(name, "i4") for name in ("row", "column", "gap", "stopped", "first_run", "runs")]
)
# Letters go up as the whole stretch that holds them, if that is at most this many times as long.
STRETCH_FACTOR = 2
TILE_GRAIN = 256  # a multiple of every shape's pass
_LARGEST_TILE = 4096
_LARGEST_REGION = 1 << 21
_ROUNDING_RESERVE = 1 << 14
_UNEVEN = 8


def _job_bytes(
    rows: Array, columns: Array, blocked: Array, shape: PairShape, trace: bool
) -> dict[str, Array]:
    each = np.ones_like(rows)
    passes = -(-rows // shape.pass_rows)
    sizes = {
        "jobs": each * JOB.itemsize,
        "queries": 2 * STRETCH_FACTOR * (rows + 1),  # on both strands
        "targets": STRETCH_FACTOR * (columns + 1),
        "top": 8 * columns * (passes > 1),
        "blocked": 8 * blocked,
    }
    if not trace:
        return {**sizes, "ends": each * END.itemsize}
    return {
        **sizes,
        "moves": 4 * passes * (columns + shape.lanes - 1) * shape.lanes,
        "paths": each * PATH.itemsize,
        # Gaps of both kinds can touch, but no two runs along the longer side can.
        "runs": 8 * np.minimum(rows + columns, 2 * np.minimum(rows, columns) + 1),
    }


def _fixed_bytes(shape: PairShape) -> dict[str, int]:
    return {"matrix": 4 * shape.letters**2, "count": 4}


@dataclass(frozen=True)
class Batch:
    """The pairs of one launch. `jobs` lacks only the letters' offsets and the flags."""

    members: Array
    jobs: Array
    sizes: Sizes


def plan_pairs(
    rows: Array, columns: Array, blocked: Array, shape: PairShape, budget: Budget, trace: bool
) -> tuple[Iterator[Batch], Array]:
    """Batches of the pairs that one block can take, and the pairs that are too large for that.
    `blocked` counts each pair's blocked cells."""
    sizes = _job_bytes(rows, columns, blocked, shape, trace)
    costs = np.sum(list(sizes.values()), axis=0)
    cells = (rows + -rows % shape.pass_rows) * (columns + shape.lanes)
    room = budget.room_beside(_fixed_bytes(shape)) - _ROUNDING_RESERVE
    large = (cells > shape.job_cells) | (costs > room)
    small = np.flatnonzero(~large)
    if len(small) and cells[small].max() > _UNEVEN * cells[small].mean():
        small = small[np.argsort(-cells[small], kind="stable")]  # so that no long job starts last

    def batch(members: Array) -> Batch:
        jobs = np.zeros(len(members), JOB)
        jobs["rows"], jobs["columns"] = rows[members], columns[members]
        jobs["edges"] = starts_of(sizes["top"][members] // 8)
        jobs["end_blocked"] = np.cumsum(blocked[members])
        jobs["first_blocked"] = jobs["end_blocked"] - blocked[members]
        if trace:
            jobs["moves"] = starts_of(sizes["moves"][members] // 4)
        totals = {name: int(each[members].sum()) for name, each in sizes.items()}
        return Batch(members, jobs, {**totals, **_fixed_bytes(shape)})

    parts = cut_by_cost((costs[small], room), (cells[small], shape.launch_cells))
    return (batch(small[part]) for part in parts), np.flatnonzero(large)


@dataclass(frozen=True)
class Region:
    """A rectangle of one large pair's matrix: query letters by target letters."""

    rows: range
    columns: range

    def halves(self) -> tuple["Region", "Region"]:
        """Cut across the longer side. Rows are cut only where a pass ends."""
        if len(self.rows) > max(len(self.columns), TILE_GRAIN):
            cut = -(-len(self.rows) // (2 * TILE_GRAIN)) * TILE_GRAIN
            return replace(self, rows=self.rows[:cut]), replace(self, rows=self.rows[cut:])
        cut = len(self.columns) // 2
        return replace(self, columns=self.columns[:cut]), replace(self, columns=self.columns[cut:])


@dataclass(frozen=True)
class Tiling:
    rows: int
    columns: int
    down: int
    across: int
    sizes: Sizes

    def diagonals(self) -> Iterator[tuple[int, range]]:
        """Each anti-diagonal's number and tile rows. Its tiles need only earlier diagonals."""
        for diagonal in range(self.down + self.across - 1):
            yield diagonal, range(max(diagonal - self.across + 1, 0), min(diagonal + 1, self.down))


def plan_region(
    region: Region, blocked: int, shape: PairShape, budget: Budget, trace: bool
) -> Tiling | None:
    """None if the region must be halved first."""
    rows, columns = len(region.rows), len(region.columns)
    if max(rows, columns) > _LARGEST_REGION:
        return None
    abreast = max(min(shape.slots, min(rows, columns) // TILE_GRAIN), 1)
    tile_rows, tile_columns = (
        min(max(side // abreast // TILE_GRAIN, 1) * TILE_GRAIN, _LARGEST_TILE)
        for side in (rows, columns)
    )
    down, across = -(-rows // tile_rows), -(-columns // tile_columns)
    one_job = _job_bytes(np.array([rows]), np.array([columns]), np.array([blocked]), shape, trace)
    sizes = {
        **{name: int(size[0]) for name, size in one_job.items()},
        **_fixed_bytes(shape),
        "queries": rows,
        "targets": columns,
        "top": 8 * columns,
        "left": 8 * rows,
        "corners": 4 * -(-rows // shape.rows),
        "ends": END.itemsize * down,
    }
    longest_launch = min(down, across) * tile_rows * tile_columns
    if not budget.holds(sizes) or longest_launch > shape.launch_cells:
        return None
    return Tiling(tile_rows, tile_columns, down, across, sizes)
