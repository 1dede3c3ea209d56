"""Plans the launches of kernels/align.h, in which one thread, warp or core aligns a whole pair.

The kernel fills a matrix in *stripes* of rows, and a *step* is one column of a stripe. For the
traceback it keeps a *log*, which has the *line* of scores above each stripe. A *turn* is the pairs
that one thread block aligns at the same time, and a *slot* is that block's part of the scratch
memory, which is counted in *items*. The *packet* is the buffer that takes the jobs to the device
and the results back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pyswgpu.base.arrays import Array, Index, Table, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import PairShape

# The kernel's structs fix these sizes.
ITEM_BYTES = 8  # a cell's score and its gap score
ORDERS_BYTES = 80  # the head of a packet
JOB_BYTES = 32  # the description of one pair
FOUND_COLUMNS = 11  # numbers reported for each pair

# No result depends on the rest. They are estimates: no benchmark of them is on record.
# A pair's log gets these shares, in turn, of the room that it would need if no cell were pruned.
# Few pairs run out of room and need a later, larger share.
LOG_SHARES = (1 / 16, 1 / 4, 1)
_ROUNDING_RESERVE = 1 << 13  # bytes set aside, since the sizes of buffers are rounded up
# Pairs are sorted by size if waiting for each turn's largest would multiply the work by more than
# this. It is low, as unequal neighbours also keep a warp's loads and stores from coalescing.
_MOST_IDLE = 1.1
_UNEVEN = 2  # they are also sorted if the longest turn takes over so many times the mean
_MOST_SINGLE_LETTERS = 1 << 17  # of both sequences, for the shortcut that aligns a lone pair
# These are the host's time, in steps, for a pair that goes to a GPU's tiles, and for each of its
# letters. It takes longer if the score must be guessed, since anchors are then sought.
_TILED_STEPS, _GUESSED_TILED_STEPS = (2000, 1 / 8), (4000, 1 / 4)
_BRIEF_TRIAL_STEPS = 1 << 18  # may be risked on a long pair in a warp, however little it saves
_CARRIED_FOR_A_STEP = (
    8  # bytes, of blocked cells above all, that the host lays out in a step's time
)
_WINDOW_STRIPES = 6  # a traceback seldom refills more of a stripe than so many times its height

Counts = TypeVar("Counts", int, Array)


@dataclass(frozen=True)
class Dimensions(Table):
    """Holds what planning needs to know of each pair.

    `rows` and `columns` are the lengths of its query and target. `carried` is the bytes of letters
    and blocked cells that must be uploaded with it. `guessing` tells whether its score is to be
    guessed.
    """

    rows: Array
    columns: Array
    carried: Array
    guessing: Array

    def steps(self, shape: PairShape) -> Array:
        """Returns the steps that each pair takes if no cell is pruned."""
        steps: Array = (self.rows // shape.stripe_rows + 1) * (self.columns + shape.lanes)
        return steps

    def in_turns(self, shape: PairShape) -> "Dimensions":
        """Returns a row for each turn, with the largest dimensions among that turn's pairs."""
        if shape.pairs_per_block == 1:
            return self
        firsts = np.arange(0, len(self), shape.pairs_per_block)
        return Dimensions(*(np.maximum.reduceat(column, firsts) for column in self._columns()))


@dataclass(frozen=True)
class PairBlock:
    """Describes the pairs that go to the device in one packet.

    `members` numbers them in the order that they are taken. `slots` has the offsets, in items, that
    divide the scratch memory. A pair that needs more than `job_steps` may be given up, and left to
    the tiles.
    """

    members: Index
    slots: Array
    job_steps: int
    sizes: Sizes


def scoring_bytes(shape: PairShape) -> int:
    """Returns the size of the kernels' Scoring struct."""
    numbers = 6 + 3 * shape.long_gaps + shape.letters * (shape.letters + 1)
    return -(-(768 + 4 * numbers) // 16) * 16


def least_moves(shape: PairShape) -> int:
    """Returns the fewest items in which a traceback can keep its moves, as in kernels/walk.h."""
    return (shape.stripe_rows + 2 * shape.lanes) * shape.stripe_rows // 16 * (1 + shape.long_gaps)


def window_moves(shape: PairShape) -> int:
    """Returns the items with which a traceback can nearly always cross a stripe in one fill."""
    return _WINDOW_STRIPES * least_moves(shape)


def most_runs(rows: Counts, columns: Counts) -> Counts:
    """Returns an upper bound on a pair's CIGAR runs, which is no lower than that of
    kernels/walk.h."""
    runs: Counts = rows + columns - abs(rows - columns) + 1
    return runs


def scratch_items(
    rows: Counts, columns: Counts, shape: PairShape, strands: int, paths: bool
) -> tuple[Counts, Counts]:
    """Returns the items of scratch memory that a pair surely needs, and the most that it can use
    beyond those. `paths` tells whether it is traced back."""
    lines = rows // shape.stripe_rows
    if not paths:
        return columns * (lines > 0) + 1, 0 * rows
    fixed = most_runs(rows, columns) // 2 + 1 + least_moves(shape) + 2 * strands * (lines + 1)
    return fixed, strands * lines * columns + window_moves(shape)


def plan_single(rows: int, columns: int, shape: PairShape, budget: Budget) -> Sizes | None:
    """Returns the buffers for aligning one small pair, or None if it is too large for that
    shortcut.

    The packet also holds the letters. Sizes are powers of two, so that calls can share buffers.
    """
    if rows + columns > min(shape.lone_steps, _MOST_SINGLE_LETTERS):
        return None
    fixed, spare = scratch_items(rows, columns, shape, 2, paths=True)
    packet = ORDERS_BYTES + scoring_bytes(shape) + 128 + rows + columns
    packet += 4 * most_runs(rows, columns)
    scratch = ITEM_BYTES * (fixed + min(spare, 2 * shape.lone_steps + window_moves(shape)))
    sizes = {"packet": 1 << packet.bit_length(), "scratch": 1 << scratch.bit_length()}
    return sizes if budget.holds(sizes) else None


def plan_pairs(
    pairs: Dimensions, shape: PairShape, share: float, budget: Budget, strands: int, paths: bool
) -> tuple[Iterator[PairBlock], Array]:
    """Returns the blocks of pairs that this shape should take, and the numbers of the pairs left
    out.

    Each pair has room for at least that `share` of its unpruned log. A pair is left out if it does
    not fit, or if a wider shape or the tiles would do it sooner.
    """
    width, order = shape.pairs_per_block, None
    turns = pairs.in_turns(shape)
    steps = turns.steps(shape)
    idle = width > 1 and width * _area(turns) > _MOST_IDLE * _area(pairs)
    if idle or steps.max() > _UNEVEN * steps.mean():
        # Longest first, so that a turn's pairs are alike and no long pair starts last. Keys of
        # sixteen bits sort in linear time.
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

    head = ORDERS_BYTES + scoring_bytes(shape) + 16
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
    """Returns the steps of the longest turn that should go to a thread for each pair. Such threads
    fill more cells a second than warps do, but all must wait for the slowest."""
    steps = np.append(0, np.sort(steps))
    spread = np.cumsum(steps) / shape.slots
    in_warps = spread * shape.pairs_per_block / LIMITS.threads_for_a_warp
    return int(steps[np.argmax(in_warps - np.maximum(steps, spread))])


def _patience(turns: Dimensions, steps: Array, shape: PairShape, paths: bool) -> int:
    """Returns the steps after which a pair is better left to the tiles. The more long pairs there
    are, the longer each may take: they keep a CPU's cores busy, and in tiles each would cost a
    GPU's host some time."""
    long = np.flatnonzero(steps > shape.lone_steps)
    if shape.vectors or not len(long):
        return (len(long) // 2 + 1) * shape.lone_steps
    # For each n, add the time of the n longest in tiles to that of the next one in its warp.
    long = long[np.argsort(-steps[long])]
    sides = turns.rows[long] + turns.columns[long]
    of_pair, of_letter = np.where(turns.guessing[long, None], _GUESSED_TILED_STEPS, _TILED_STEPS).T
    on_host = np.cumsum(of_pair * (1 + paths) + of_letter * sides)
    in_tiles = on_host + (1 + paths) * np.maximum.accumulate(sides)
    in_warp = np.append(steps[long[1:]], shape.lone_steps)
    return int(max((in_tiles + in_warp).min(), steps.sum() // shape.slots))


def _worth_starting(turns: Dimensions, steps: Array, shape: PairShape, job_steps: int) -> Array:
    """Marks the turns that should be tried before they are left to the tiles.

    A pair of more than `job_steps` ends in time only if its sequences are alike, so that most cells
    are pruned. Even then a warp is hardly quicker than tiles, so a long trial must stand to save
    the host as much time as it takes.
    """
    sure, sides = steps <= job_steps, turns.rows + turns.columns
    at_stake = _BRIEF_TRIAL_STEPS + int(sides.sum(where=~sure) * _GUESSED_TILED_STEPS[1])
    trial_steps = job_steps if shape.vectors else min(job_steps, at_stake)
    return np.asarray(sure | (2 * sides + turns.carried // _CARRIED_FOR_A_STEP <= trial_steps))


def _area(pairs: Dimensions) -> float:
    return float(pairs.rows.sum()) * float(pairs.columns.sum()) / len(pairs)


def _slots(fixed: Array, spare: Array, share: float, items: int, shape: PairShape) -> Array:
    """Divides so many `items` of scratch memory into slots, and returns their offsets. Each slot
    has room for its first turn and for every later one, since it may take any of those next."""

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
