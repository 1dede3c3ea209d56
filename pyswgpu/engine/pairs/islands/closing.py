"""Aligns islands, and proves that their margins hold every hit that ends in them.

A hit ends at its peak, so it loses nothing from any of its cells to its end. One that begins beyond
an island's margins must cross one of them, and can then gain no more than the best score in the
outer box. Nor can it lose more than it has brought along. So there is no such hit if every way
across a margin loses more than the lower of those two.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.engine.pairs.islands import grouping
from pyswgpu.engine.pairs.islands.boxes import Boxes
from pyswgpu.engine.pairs.islands.grid import Grid
from pyswgpu.engine.pairs.islands.grouping import Islands
from pyswgpu.engine.pairs.solving import solve, solve_jobs
from pyswgpu.engine.pairs.tables import Ends
from pyswgpu.model.scoring.scheme import MODES, Scoring, Ties
from pyswgpu.model.tables import Paths


@dataclass(frozen=True)
class Aligned(Table):
    """Holds islands whose margins are proved, each with the `paths` of the best alignment in its
    outer box. That alignment's score is the island's bound."""

    islands: Islands
    paths: Paths

    def compacted(self) -> "Aligned":
        """Returns the same rows, with no CIGAR runs left of those that were dropped."""
        return replace(self, paths=replace(self.paths, runs=self.paths.runs.compacted()))


def aligned(grid: Grid, islands: Islands) -> Aligned:
    """Returns those of the islands in which an alignment reaches the threshold. A margin that
    fails its test is widened, and its island is aligned again."""
    parts = [Aligned(islands[:0], Paths.blank(0))]
    sides = (islands.outer.height + islands.outer.width) * grid.side
    for rows in cut_by_cost((sides > 0, LIMITS.batch_paths), (sides, LIMITS.island_letters)):
        some = islands[rows]
        least = grid.matrices.least[some.inner.matrix]
        while len(some):
            scores, paths = _best(grid, some.outer, least)
            most = np.minimum(np.maximum(scores, least - 1), some.brought)
            open_above, open_beside = _open_margins(grid, some, most)
            is_open, outer = open_above | open_beside, some.outer
            closed = replace(some, first_top=outer.top, first_left=outer.left, bound=scores)
            parts.append(Aligned(closed, paths)[~is_open & (scores >= least)].compacted())
            above, beside = some.inner.top - outer.top, some.inner.left - outer.left
            needed = grouping.margins(grid, some, most)
            above = np.where(open_above, np.maximum(2 * above, needed[0]), above)
            beside = np.where(open_beside, np.maximum(2 * beside, needed[1]), beside)
            some = some.with_margins(above, beside)[is_open]
            least = np.maximum(scores, least)[is_open]
    return Aligned.concatenate(parts)


def _best(grid: Grid, boxes: Boxes, least: Array) -> tuple[Array, Paths]:
    """Returns the score and the path of the best alignment in each box.

    A satellite has millions of blocked cells, which take the host longer than the device needs for
    the alignment. Every few of them are enough to spoil an earlier hit, and if the best alignment
    then avoids the others too, it is the true one.
    """
    is_crowded = grid.blocked_counts(boxes) > LIMITS.thinned_island_cells * (
        boxes.height + boxes.width
    )
    strides = np.where(is_crowded, _spoiling_stride(grid.task.scoring), 1)
    ends = _solved(grid, boxes, least, strides)
    doubted = np.flatnonzero((strides > 1) & (ends.score >= least))
    if len(doubted) and ends.paths is not None:
        again = doubted[grid.trespass(boxes.matrix[doubted], ends.paths[doubted])]
        order = np.arange(len(boxes))
        order[again] = len(boxes) + np.arange(len(again))
        ends = Ends.concatenate([ends, _solved(grid, boxes[again], least[again], None)])[order]
    assert ends.paths is not None
    return ends.score, ends.paths


def _spoiling_stride(scoring: Scoring) -> int:
    """Returns a distance between blocked cells at which going round each costs more than the
    letters between them earn."""
    return 3 * (scoring.open + scoring.extend) // (2 * max(scoring.best_pair, 1)) + 1


def _solved(grid: Grid, boxes: Boxes, least: Array, strides: Array | None) -> Ends:
    (pairs, rows), blocked = grid.pairs(boxes), grid.blocked(boxes, strides)
    any_blocked = blocked if len(blocked[0].data) else None  # the kernel is quicker without
    return solve(
        grid.task, pairs, least, paths=True, guessing=False, blocked=any_blocked, rows=rows
    )


def _open_margins(grid: Grid, islands: Islands, most: Array) -> tuple[Array, Array]:
    """Tells for each island whether a hit may come across its margin above, and across that to its
    left, if it can lose no more than `most` on the way."""
    inner, outer, scoring = islands.inner, islands.outer, grid.task.scoring
    is_open = np.concatenate([outer.top > islands.first_top, outer.left > islands.first_left])
    if is_open.any():
        strips = [replace(outer, bottom=inner.top), replace(outer, right=inner.left)]
        ways = pair.FREE_TOP | pair.ENDS_IN_LAST_ROW, pair.FREE_LEFT | pair.ENDS_IN_LAST_COLUMN
        flags = np.repeat(ways, len(islands)) | pair.ENDS_IN_CORNER
        least = np.tile(-most - scoring.long_costs[0], 2)  # a gap may be open on entering
        pairs, jobs = grid.jobs(Boxes.concatenate(strips)[is_open], flags[is_open], least[is_open])
        across = replace(scoring, mode=MODES["overlap"], ties=Ties())
        # A margin stays open if its scores could overflow, which they do soonest in global mode.
        fits = replace(scoring, mode=MODES["global"]).fits(32, jobs.queries, jobs.targets.lengths)
        if fits.any():
            scores = solve_jobs(grid.task, pairs[fits], across, jobs[fits], paths=False).score
            is_open[np.flatnonzero(is_open)[fits]] = scores >= jobs.least[fits]
    return is_open[: len(islands)], is_open[len(islands) :]
