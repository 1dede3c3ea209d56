"""Groups spots into islands, and guesses how far back the hits that end there begin.

Any grouping gives the same hits, and a margin that was guessed too narrow is found out. Only the
bound on what a hit brings into an island must be right.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.islands.boxes import Boxes, overlapping
from pyswgpu.engine.pairs.islands.grid import Grid

# No result depends on these. They are estimates, not tuned.
# Among unrelated letters an alignment loses a gap's extension in about so many letters.
_LETTERS_PER_EXTENSION = 4
_SUMMED_LINES = 256  # the most rows of tiles whose gains are summed one by one
_MERGES = 6  # islands are merged so many times at most, since each merge can bring more in reach
_MARGINS_IN_A_PIECE = 2  # an island of many short hits is cut into pieces of so many margins


@dataclass(frozen=True)
class Islands(Table):
    """Holds boxes in which hits may end, the `inner` ones, each with the box to align for them.

    That `outer` box adds margins above and to the left. No hit that ends in the inner box scores
    above `bound`, nor begins before the tiles `first_top` and `first_left`. Before it gets there,
    it has scored at most `brought`.
    """

    inner: Boxes
    outer: Boxes
    first_top: Array
    first_left: Array
    bound: Array
    brought: Array

    @classmethod
    def whole(cls, grid: Grid) -> "Islands":
        """Returns each matrix as one island."""
        whole, shorter = grid.whole, np.minimum(grid.rows, grid.columns)
        bound = np.minimum(grid.matrices.bound, shorter * grid.task.scoring.best_pair)
        return cls(whole, whole, whole.top, whole.left, bound, 0 * bound)

    def are_small(self, grid: Grid) -> Array:
        """Tells which are aligned sooner than they would be surveyed and divided."""
        sides = self.outer.height + self.outer.width
        return np.asarray(sides * grid.side <= 2 * LIMITS.undivided_island_side)

    def with_margins(self, above: Array, beside: Array) -> "Islands":
        """Returns the islands with margins of so many tiles. One that would reach halfway to where
        hits can first begin goes all the way, which spares its test."""
        inner = self.inner
        top = np.where(inner.top - 2 * above <= self.first_top, self.first_top, inner.top - above)
        is_near = inner.left - 2 * beside <= self.first_left
        left = np.where(is_near, self.first_left, inner.left - beside)
        return replace(self, outer=replace(inner, top=top, left=left))


def divided(grid: Grid, parents: Islands, numbers: Array, gains: Array) -> Islands:
    """Returns the islands that the spots within each of the `parents` make. `numbers` and `gains`
    are those of all the spots."""
    parent, at = grid.within(parents.inner, numbers)
    if not len(at):
        return parents[:0]
    spots = replace(grid.tiles(numbers[at]), matrix=parent)  # so that only siblings are merged
    groups, is_tall = spots.runs(), grid.is_tall[parents.inner.matrix]
    boxes, gained = spots.around(groups), np.bincount(groups, gains[at])
    above, beside = _margins(grid, parents, boxes, gained)
    for _ in range(_MERGES):
        merged = _components(len(boxes), *_in_reach(boxes, above, beside, is_tall))
        if merged.max() + 1 == len(boxes):
            break
        groups, boxes, gained = merged[groups], boxes.around(merged), np.bincount(merged, gained)
        above, beside = _margins(grid, parents, boxes, gained)

    least_piece = LIMITS.undivided_island_side // grid.side
    down, across = (
        (side // np.maximum(_MARGINS_IN_A_PIECE * margin, least_piece)).clip(1)
        for side, margin in ((boxes.height, above), (boxes.width, beside))
    )
    if (counts := down * across).max() > 1:
        own = boxes[groups]
        row = (spots.top - own.top) * down[groups] // own.height
        column = (spots.left - own.left) * across[groups] // own.width
        pieces = (np.cumsum(counts) - counts)[groups] + row * across[groups] + column
        _, firsts, pieces = np.unique(pieces, return_index=True, return_inverse=True)
        boxes, above, beside = spots.around(pieces), above[groups[firsts]], beside[groups[firsts]]
    islands = parents[boxes.matrix]
    islands = replace(islands, inner=replace(boxes, matrix=islands.inner.matrix))
    islands = replace(islands, brought=_brought(grid, islands, numbers, gains))
    enough = margins(grid, islands, islands.brought)
    return islands.with_margins(np.minimum(above, enough[0]), np.minimum(beside, enough[1]))


def _brought(grid: Grid, islands: Islands, numbers: Array, gains: Array) -> Array:
    """Returns the most that a hit can have scored before it reaches each inner box: the threshold,
    plus the gains of all the other spots that it can have passed."""
    inner, totals = islands.inner, np.append(0, np.cumsum(gains))
    before = replace(inner, top=islands.first_top, left=islands.first_left)
    # The tiles of a tall box are taken as one long line, with all those to its sides.
    is_tall, width = before.height > _SUMMED_LINES, grid.whole.right[inner.matrix]
    bottom = np.where(is_tall, before.top + 1, before.bottom)
    before = replace(before, bottom=bottom, right=before.right + width * (before.bottom - bottom))
    gained = []
    for boxes in (before, inner):
        owner, start, stop = grid.by_lines(boxes, numbers)
        gained.append(np.bincount(owner, totals[stop] - totals[start]).astype(np.int64))
    return np.asarray(grid.matrices.least[inner.matrix] + gained[0] - gained[1])


def margins(grid: Grid, islands: Islands, scores: Array) -> tuple[Array, Array]:
    """Returns the tiles above and to the left of each island, across which an alignment is likely
    to lose more than these scores. Where the matrix is narrow, crossing it soon takes a gap."""
    scoring, inner = grid.task.scoring, islands.inner
    opening, extending = scoring.long_costs
    in_a_gap = (scores + 2 * opening) / max(extending, 1e-3) / grid.side
    above, beside = (
        np.ceil(np.minimum(_LETTERS_PER_EXTENSION * in_a_gap, room + 1.25 * in_a_gap))
        for room in (inner.right - islands.first_left, inner.bottom - islands.first_top)
    )
    return above.astype(np.int64), beside.astype(np.int64)


def _margins(grid: Grid, parents: Islands, boxes: Boxes, gained: Array) -> tuple[Array, Array]:
    """Returns the margins for boxes whose spots have `gained` so much together. A box's matrix is
    its row among the `parents`."""
    own = parents[boxes.matrix]
    most = np.minimum(boxes.height, boxes.width) * grid.side * grid.task.scoring.best_pair
    scores = grid.matrices.least[own.inner.matrix] + np.minimum(gained, most)
    return margins(grid, replace(own, inner=boxes), np.minimum(scores, own.bound))


def _in_reach(boxes: Boxes, above: Array, beside: Array, is_tall: Array) -> tuple[Array, Array]:
    """Returns every two boxes that one hit may join: each must gain more than is lost between
    them."""
    outer = replace(boxes, top=(boxes.top - above).clip(0), left=(boxes.left - beside).clip(0))
    later, earlier = overlapping(outer, boxes, is_tall)
    joined = boxes.top[later] - boxes.bottom[earlier] < above[earlier]
    joined &= boxes.left[later] - boxes.right[earlier] < beside[earlier]
    return later[joined], earlier[joined]


def _components(count: int, ones: Array, others: Array) -> Array:
    """Numbers the connected parts of a graph, whose edges lead from `ones` to `others`."""
    roots = np.arange(count)
    while (apart := roots[ones] != roots[others]).any():
        ones, others = ones[apart], others[apart]
        ends = roots[ones], roots[others]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while not np.array_equal(further := roots[roots], roots):
            roots = further
    return np.asarray(np.cumsum(roots == np.arange(count))[roots] - 1)
