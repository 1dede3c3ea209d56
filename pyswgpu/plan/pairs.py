"""Plans work on given pairs that one thread or warp can take, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pyswgpu.base.arrays import Array, Index, Table, cut_by_cost, starts_of
from pyswgpu.plan.budget import Budget, Sizes, total
from pyswgpu.plan.shapes import PairShape

# The structures of kernels/moves.h and kernels/walk.h.
JOB = np.dtype(
    [("query", "i8"), ("target", "i8")]
    + [(name, "i4") for name in ("rows", "columns", "flags", "score")]
)
SCRATCH = np.dtype([("edges", "i8"), ("moves", "i8")])
END = np.dtype([(name, "i4") for name in ("score", "row", "column", "last_column")])
PATH = np.dtype(
    [("score", "i8")]
    + [(name, "i4") for name in ("row", "column", "gap", "stopped", "first_run", "runs")]
)
BAND_SHIFT = 5  # in a job's flags
NO_BAND = 1 << 25  # wider than any job
_ROUNDING_RESERVE = 1 << 14
_UNEVEN = 8
_MOST_IDLE = 1.1  # unequal neighbours also keep a warp's loads and stores from coalescing
_STRETCH_FACTOR = 16
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread most evenly


@dataclass(frozen=True)
class Dimensions(Table):
    """Of each pair's rectangle. `bands` is as in kernels/moves.h; `blocked` counts cells."""

    rows: Array
    columns: Array
    bands: Array
    blocked: Array

    def steps(self, shape: PairShape) -> Array:
        passes = ((self.rows + (shape.pass_rows - 1)) // shape.pass_rows).clip(1)
        widths = np.minimum(self.columns, 2 * self.bands + shape.pass_rows)
        steps: Array = passes * (widths + shape.lanes)
        return steps

    def largest(self, firsts: Array) -> "Dimensions":
        """Of each run of pairs that begins at one of `firsts`."""
        return Dimensions(*(np.maximum.reduceat(column, firsts) for column in self._columns()))


def block_bytes(most: Dimensions, steps: Array, shape: PairShape, trace: bool) -> dict[str, Array]:
    """For blocks none of whose jobs is larger than this."""
    rows, columns, each = most.rows, most.columns, np.ones_like(steps)
    per_job = {
        "jobs": each * JOB.itemsize,
        "order": each * 4,
        "queries": 2 * rows + 1,  # on both strands
        "targets": columns,
        "top": 8 * columns * (rows > shape.pass_rows),
        "blocked": 8 * most.blocked,
        "first_blocked": 16 * each,
    }
    if trace:
        per_job["moves"] = steps * (shape.pass_rows // 2)
        per_job["paths"] = each * PATH.itemsize
        # Gaps of both kinds can touch, but no two runs along the longer side can.
        per_job["runs"] = 4 * np.minimum(rows + columns, 2 * np.minimum(rows, columns) + 1)
        per_job["loose_runs"] = per_job["runs"]
    else:
        per_job["ends"] = each * END.itemsize
    sizes = {name: size * shape.jobs_per_block for name, size in per_job.items()}
    return {**sizes, "scratch": each * SCRATCH.itemsize}


def fixed_bytes(shape: PairShape) -> dict[str, int]:
    return {"matrix": 4 * shape.letters**2, "count": 8}


@dataclass(frozen=True)
class PairBlock:
    """The pairs of one launch, which its blocks take in `order`. `sizes` has room for their
    letters packed end to end."""

    shape: PairShape
    members: Index
    order: Array
    scratch: Array
    sizes: Sizes
    budget: Budget

    def stretch_bytes(self, name: str, stretch: int, mirrored: bool) -> int | None:
        """The size of that buffer if the whole stretch that holds the letters should go up, which
        saves the host gathering them."""
        size = 2 * stretch + 1 if mirrored else stretch
        spare = (self.budget.size - total(self.sizes)) // 3
        limit = min(_STRETCH_FACTOR * self.sizes[name], self.sizes[name] + spare * 7 // 8)
        return size if size <= min(limit, self.budget.largest_buffer) else None


def plan_pairs(
    pairs: Dimensions, shapes: list[PairShape], budget: Budget, trace: bool
) -> tuple[Iterator[PairBlock], Array]:
    """Batches, and the pairs that are too large for any."""
    room = budget.room_beside(fixed_bytes(shapes[0])) * 7 // 8 - _ROUNDING_RESERVE
    left, shares = np.arange(len(pairs)), []
    for shape in shapes:
        if not len(left):
            break
        some = pairs if len(left) == len(pairs) else pairs[left]
        steps = some.steps(shape)
        taken = _taken(some, steps, shape, shapes[-1], room, trace)
        if taken.all():
            shares.append(_blocks(left, some, steps, shape, budget, room, trace))
        elif taken.any():
            shares.append(
                _blocks(left[taken], some[taken], steps[taken], shape, budget, room, trace)
            )
        left = left[~taken]
    return chain.from_iterable(shares), left


def _taken(
    pairs: Dimensions, steps: Array, shape: PairShape, widest: PairShape, room: int, trace: bool
) -> Array:
    taken: Array = steps <= shape.job_cells // shape.pass_rows
    if shape is not widest:
        # A lone thread is slow. It may take no longer than the warps would for all these pairs.
        rows = max(int(pairs.rows.mean()), 1)
        padding = (rows + -rows % widest.pass_rows) / (rows + -rows % shape.pass_rows)
        taken &= steps <= steps.sum(where=taken) * padding / (shape.slots * shape.threads)
        if np.count_nonzero(taken) < shape.slots:
            return np.zeros_like(taken)
    largest = block_bytes(pairs.largest(np.arange(1)), steps.max(keepdims=True), shape, trace)
    if sum(int(size[0]) for size in largest.values()) > room:
        # Each of a block's sizes may come from another of its jobs, and any of them may need `top`.
        costs = np.sum(list(block_bytes(pairs, steps, shape, trace).values()), axis=0)
        costs += 8 * (shape.jobs_per_block - 1) * pairs.columns
        taken &= costs <= room // min(shape.jobs_per_block, 5)
    return taken


def _blocks(
    members: Array,
    pairs: Dimensions,
    steps: Array,
    shape: PairShape,
    budget: Budget,
    room: int,
    trace: bool,
) -> Iterator[PairBlock]:
    width = shape.jobs_per_block
    firsts = np.arange(0, len(members), width)
    longest, order = np.maximum.reduceat(steps, firsts), np.arange(len(members))
    idle = (longest[:-1].sum() * width + longest[-1]) / steps.sum()
    on_a_cpu = shape.threads == 1
    if on_a_cpu or idle > _MOST_IDLE or longest.max() > _UNEVEN * longest.mean():
        # Like goes with like, and no long job starts last. Sixteen bits sort in linear time.
        order = np.argsort((np.log2(steps) * -1000).astype(np.int16), kind="stable")
        if on_a_cpu:  # PoCL gives each core a long run of blocks, so every run gets all sizes
            order = order[np.argsort(np.arange(len(order)) * _GOLDEN_RATIO % 1)]
        pairs = pairs[order]
        longest = np.maximum.reduceat(steps[order], firsts)
    sizes = block_bytes(pairs.largest(firsts), longest, shape, trace)
    costs, cells = np.sum(list(sizes.values()), axis=0), longest * (shape.pass_rows * width)
    parts = max(-(-int(costs.sum()) // room), 1)  # even ones, as a small last one would idle
    even_room = min(room, costs.sum() / parts + costs.max())
    for blocks in cut_by_cost((costs, even_room), (cells, shape.launch_cells)):
        scratch = np.zeros(blocks.stop - blocks.start, SCRATCH)
        scratch["edges"] = starts_of(sizes["top"][blocks] // 8)
        if trace:
            scratch["moves"] = starts_of(sizes["moves"][blocks] // 4)
        totals = {name: int(each[blocks].sum()) for name, each in sizes.items()}
        chosen: Index = slice(0, len(members))
        own_order = order[blocks.start * width : blocks.stop * width]
        if len(own_order) <= members[-1]:  # else they are all the pairs, and need no gathering
            chosen, own_order = members[own_order], np.arange(len(own_order))
        own_order = own_order.astype(np.int32)
        yield PairBlock(shape, chosen, own_order, scratch, totals | fixed_bytes(shape), budget)
