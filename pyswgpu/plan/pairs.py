"""Plans work on the pairs that one thread or warp can take whole. See kernels/align.h."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pyswgpu.base.arrays import Array, Index, Table, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import PairShape

ITEM_BYTES = 8
ORDERS_BYTES = 80
JOB_BYTES = 32
FOUND_COLUMNS = 11
# Of the lines that a pair would log if no cell were left out. Few pairs need a later, larger one.
LOG_SHARES = (1 / 16, 1 / 4, 1)
_ROUNDING_RESERVE = 1 << 13
_MOST_IDLE = 1.1  # unequal neighbours also keep a warp's loads and stores from coalescing
_UNEVEN = 2
_MOST_SINGLE_LETTERS = 1 << 17
# The host's time for a pair in a GPU's tiles, and for each letter. Guessing adds finding anchors.
_TILED_STEPS, _GUESSED_TILED_STEPS = (2000, 1 / 8), (4000, 1 / 2)
_BRIEF_TRIAL_STEPS = 1 << 18
_WINDOW_STRIPES = 6  # a walk's window is seldom wider, in the stripes' own height

Counts = TypeVar("Counts", int, Array)


@dataclass(frozen=True)
class Dimensions(Table):
    """`carried` is the bytes of letters and blocked cells that must go up with each pair."""

    rows: Array
    columns: Array
    carried: Array
    guessing: Array

    def steps(self, shape: PairShape) -> Array:
        """If no cell is left out."""
        steps: Array = (self.rows // shape.stripe_rows + 1) * (self.columns + shape.lanes)
        return steps

    def in_turns(self, shape: PairShape) -> "Dimensions":
        """The largest of each turn's pairs."""
        if shape.pairs_per_block == 1:
            return self
        firsts = np.arange(0, len(self), shape.pairs_per_block)
        return Dimensions(*(np.maximum.reduceat(column, firsts) for column in self._columns()))


@dataclass(frozen=True)
class PairBlock:
    """The pairs of one packet, in the order that they are taken. `slots` divides the scratch."""

    members: Index
    slots: Array
    job_steps: int
    sizes: Sizes


def scoring_bytes(letters: int) -> int:
    return -(-(24 + 768 + 4 * letters * (letters + 1)) // 16) * 16


def least_moves(shape: PairShape) -> int:
    return (shape.stripe_rows + 2 * shape.lanes) * shape.stripe_rows // 16


def window_moves(shape: PairShape) -> int:
    return _WINDOW_STRIPES * least_moves(shape)


def most_runs(rows: Counts, columns: Counts) -> Counts:
    """No fewer than kernels/walk.h reckons with."""
    runs: Counts = rows + columns - abs(rows - columns) + 1
    return runs


def scratch_items(
    rows: Counts, columns: Counts, shape: PairShape, strands: int, paths: bool
) -> tuple[Counts, Counts]:
    """What a pair surely needs, and the most that it can use beyond that."""
    lines = rows // shape.stripe_rows
    if not paths:
        return columns * (lines > 0) + 1, 0 * rows
    fixed = most_runs(rows, columns) // 2 + 1 + least_moves(shape) + 2 * strands * (lines + 1)
    return fixed, strands * lines * columns + window_moves(shape)


def plan_single(rows: int, columns: int, shape: PairShape, budget: Budget) -> Sizes | None:
    """The packet also holds the letters. Sizes are powers of two, so that calls share buffers."""
    if rows + columns > min(shape.lone_steps, _MOST_SINGLE_LETTERS):
        return None
    fixed, spare = scratch_items(rows, columns, shape, 2, paths=True)
    packet = ORDERS_BYTES + scoring_bytes(shape.letters) + 128 + rows + columns
    packet += 4 * most_runs(rows, columns)
    scratch = ITEM_BYTES * (fixed + min(spare, 2 * shape.lone_steps + window_moves(shape)))
    sizes = {"packet": 1 << packet.bit_length(), "scratch": 1 << scratch.bit_length()}
    return sizes if budget.holds(sizes) else None


def plan_pairs(
    pairs: Dimensions, shape: PairShape, share: float, budget: Budget, strands: int, paths: bool
) -> tuple[Iterator[PairBlock], Array]:
    """Blocks in which each pair has at least that `share` for its log, and the pairs left out."""
    width, order = shape.pairs_per_block, None
    turns = pairs.in_turns(shape)
    steps = turns.steps(shape)
    idle = width > 1 and width * _area(turns) > _MOST_IDLE * _area(pairs)
    if idle or steps.max() > _UNEVEN * steps.mean():
        # Like goes with like, and no long pair starts last. Sixteen bits sort in linear time.
        order = np.argsort((np.log2(pairs.steps(shape)) * -500).astype(np.int16), kind="stable")
        turns = pairs[order].in_turns(shape)
        steps = turns.steps(shape)

    job_steps = min(_patience(turns, steps, shape, paths), 2 * shape.launch_steps)
    fixed, spare = scratch_items(turns.rows, turns.columns, shape, strands, paths)
    spare = np.minimum(spare, strands * job_steps + window_moves(shape))
    fixed, spare = fixed * width, spare * width
    runs = 4 * most_runs(turns.rows, turns.columns) * paths
    own = (JOB_BYTES + 4 * FOUND_COLUMNS + runs) * width + ITEM_BYTES
    carried = own + turns.carried * width

    head = ORDERS_BYTES + scoring_bytes(shape.letters) + 16
    room = min(budget.size, budget.largest_buffer) * 7 // 8 - head - _ROUNDING_RESERVE
    taken = (carried <= room // 3) & ((fixed + share * spare) * ITEM_BYTES <= room * 2 // 3)
    taken &= _worth_starting(turns, steps, shape, job_steps)
    if width > 1:
        taken &= (turns.rows <= LIMITS.thread_rows) & (4 * steps <= job_steps)
        taken &= steps <= _most_thread_steps(steps[taken], shape)
        taken &= np.count_nonzero(taken) * width >= shape.slots

    left = np.arange(0)
    if not taken.all():
        order = np.arange(len(pairs)) if order is None else order
        each_taken = np.repeat(taken, width)[: len(pairs)]
        order, left = order[each_taken], order[~each_taken]
        fixed, spare, own, carried = fixed[taken], spare[taken], own[taken], carried[taken]

    def blocks() -> Iterator[PairBlock]:
        for part in cut_by_cost((carried, room // 3)):
            items = (room - int(carried[part].sum())) // ITEM_BYTES
            slots = _slots(fixed[part], spare[part], share, min(items, 2**31), shape)
            sizes = {"packet": head + int(own[part].sum()), "scratch": ITEM_BYTES * int(slots[-1])}
            members = slice(part.start * width, part.stop * width)
            yield PairBlock(members if order is None else order[members], slots, job_steps, sizes)

    return blocks(), left


def _most_thread_steps(steps: Array, shape: PairShape) -> int:
    """Of the longest turn that lone threads should take. They fill more cells a second than warps,
    but all must wait for the slowest."""
    steps = np.append(0, np.sort(steps))
    spread = np.cumsum(steps) / shape.slots
    in_warps = spread * shape.pairs_per_block / LIMITS.threads_for_a_warp
    return int(steps[np.argmax(in_warps - np.maximum(steps, spread))])


def _patience(turns: Dimensions, steps: Array, shape: PairShape, paths: bool) -> int:
    """The steps after which a pair is better left to the tiles. The more long pairs, the longer
    each may take: they keep a CPU's cores busy, and each would cost a GPU's host some time."""
    long = np.flatnonzero(steps > shape.lone_steps)
    if shape.vectors or not len(long):
        return (len(long) // 2 + 1) * shape.lone_steps
    # For each count of the longest: their time in tiles, and that of the next in its warp.
    long = long[np.argsort(-steps[long])]
    sides = turns.rows[long] + turns.columns[long]
    of_pair, of_letter = np.where(turns.guessing[long, None], _GUESSED_TILED_STEPS, _TILED_STEPS).T
    on_host = np.cumsum(of_pair * (1 + paths) + of_letter * sides)
    in_tiles = on_host + (1 + paths) * np.maximum.accumulate(sides)
    in_warp = np.append(steps[long[1:]], shape.lone_steps)
    return int(max((in_tiles + in_warp).min(), steps.sum() // shape.slots))


def _worth_starting(turns: Dimensions, steps: Array, shape: PairShape, job_steps: int) -> Array:
    """A pair of more than `job_steps` ends in time only if its sequences are alike. Even then, a
    warp is hardly quicker than tiles, so a long trial must stand to save the host as much."""
    sure, sides = steps <= job_steps, turns.rows + turns.columns
    at_stake = _BRIEF_TRIAL_STEPS + int(sides.sum(where=~sure) * _GUESSED_TILED_STEPS[1])
    trial_steps = job_steps if shape.vectors else min(job_steps, at_stake)
    return np.asarray(sure | (2 * sides <= trial_steps))


def _area(pairs: Dimensions) -> float:
    return float(pairs.rows.sum()) * float(pairs.columns.sum()) / len(pairs)


def _slots(fixed: Array, spare: Array, share: float, items: int, shape: PairShape) -> Array:
    """Each slot has room for its first turn and for every later one, which it may take next."""

    def from_here_on(needs: Array) -> Array:
        most: Array = np.maximum.accumulate(needs[::-1])[::-1][: shape.slots]
        return most

    least, most = (
        from_here_on(fixed + (share * spare).astype(np.int64)),
        from_here_on(fixed + spare),
    )
    count = int(np.searchsorted(np.cumsum(least), items, "right"))
    least, more = least[:count], (most - least)[:count]
    extra = (more * min((items - least.sum()) / max(more.sum(), 1), 1)).astype(np.int64)
    return np.append(0, np.cumsum(least + extra - extra % shape.pairs_per_block))
