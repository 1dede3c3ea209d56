"""Pairs that are too large for a warp or a core. Their scores are guessed as in kernels/align.h."""

import math
from collections.abc import Iterator

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.engine.pairs.kernels import NO_SCORE, PairKernels
from pyswgpu.engine.pairs.regions import Bordered, Goal, Search, Strand
from pyswgpu.engine.pairs.tables import Ends, Jobs
from pyswgpu.engine.pairs.tiles import End, Steps, best_of, run_together
from pyswgpu.engine.pairs.walking import Grid, Walk
from pyswgpu.model import cigars
from pyswgpu.model.tables import Paths
from pyswgpu.plan.budget import Budget

WRONG_PATH = "a traceback does not add up to its score"
_PAIRS_AT_ONCE = 64
_LETTERS_AT_ONCE = 1 << 25  # the host holds their grids
_LEAST_SHARE_BYTES = 64 << 20


def groups(jobs: Jobs, rows: Array) -> Iterator[Array]:
    """Of pairs that share their launches, and so should be alike."""
    letters = jobs.queries.lengths[rows] + jobs.targets.lengths[rows]
    order = np.argsort(-letters, kind="stable")
    for part in cut_by_cost((letters[order], _LETTERS_AT_ONCE), (order >= 0, _PAIRS_AT_ONCE)):
        yield rows[order[part]]


def solve(kernels: PairKernels, jobs: Jobs, paths: bool, guessing: bool) -> Ends:
    budget = kernels.device.budget
    share = budget.share(1, max(min(len(jobs), budget.size // _LEAST_SHARE_BYTES), 1))
    every = [_solved(kernels, jobs[at : at + 1], share, paths, guessing) for at in range(len(jobs))]
    return Ends.concatenate(run_together(kernels, every))


def _solved(
    kernels: PairKernels, job: Jobs, budget: Budget, paths: bool, guessing: bool
) -> Steps[Ends]:
    flags, least = int(job.flags[0]), int(job.least[0])
    strands = [
        Strand(
            job.queries.item(0),
            job.targets.item(0),
            flags & ~(pair.FORWARD | pair.REVERSE) | flag,
            Ragged.blank(1, np.int64) if blocked is None else blocked,
            kernels,
            budget,
        )
        for flag, blocked in (
            (pair.FORWARD, job.forward_blocked),
            (pair.REVERSE, job.reverse_blocked),
        )
        if flags & flag
    ]
    strand, end, grid, tie = yield from _best_end(strands, least, paths, guessing)
    reverse, path = bool(strand.flags & pair.REVERSE), Paths.blank(1) if paths else None
    if paths and end.score >= least:
        walk = Walk(strand, end)
        runs = yield from walk.runs(grid)
        if walk.score:
            kernels.device.fail(WRONG_PATH)
        if len(runs):
            length, packed = len(strand.query), Ragged.packed(runs, np.array([len(runs)]))
            query = (length - end.row, length - walk.row) if reverse else (walk.row, end.row)
            counts = cigars.columns(packed, cigars.IDENTICAL), cigars.columns(packed)
            first, last, start, stop = np.array([*query, walk.column, end.column])[:, None]
            path = Paths(first, last, start, stop, *counts, packed)
    score, column, last_column = np.array([end.score, end.column, end.last_column])[:, None]
    return Ends(score, np.array([reverse]), np.array([tie]), column, last_column, path)


def _best_end(
    strands: list[Strand], least: int, paths: bool, guessing: bool
) -> Steps[tuple[Strand, End, Grid | None, bool]]:
    """And whether the strands tie, in which case the forward one is chosen."""
    scoring, flags = strands[0].scoring, strands[0].flags
    rows, columns = len(strands[0].query), len(strands[0].target)
    right_cost = scoring.best_pair + (0 if flags & pair.ENDS_IN_LAST_COLUMN else scoring.extend)
    left_cost = 0 if flags & pair.ENDS_IN_LAST_ROW else scoring.extend
    top = int(
        Goal(rows, columns, 0, right_cost, left_cost, True).most_to_follow(scoring.best_pair, 0, 0)
    )
    per_column = scoring.best_pair + scoring.extend
    may_be_empty = flags & pair.FREE_LEFT and flags & pair.ENDS_IN_LAST_ROW
    least, misses = max(least, 1) if scoring.mode.local else least, 0
    deficit = per_column * LIMITS.first_band + scoring.open + 1 if guessing else math.inf
    while True:
        guess = int(max(top - deficit, least))
        tried: list[tuple[Strand, Search, Grid | None]] = []
        for strand in strands:
            bar = max([guess, *(search.end.score for _, search, _ in tried)])
            search = Search(
                Goal(rows, columns, bar, right_cost, left_cost, True), _outer_end(strand)
            )
            tried.append((strand, search, (yield from _attempt(strand, search, paths))))
        strand, search, grid = max(tried, key=lambda each: (each[1].end.score, -each[0].flags))
        scores = [each.end.score for _, each, _ in tried]
        if search.end.score >= guess or guess == least:
            end = End(0) if scoring.mode.local and not search.end.score else search.end
            return strand, end, grid, scores.count(end.score) > 1
        least = max(least, search.end.score)
        strands = [each[0] for each in sorted(tried, key=lambda each: -_share_seen(each[1]))]
        seen = max(_share_seen(each) for _, each, _ in tried)
        expected = deficit * (1 + (1 / seen - 1) * (1.05 + 1.5 * (per_column / deficit) ** 0.5))
        if 32 * deficit < expected and 128 * deficit <= per_column * min(rows, columns):
            deficit *= 8
            continue
        deficit, misses = max(expected, deficit * (1 + 4 ** min(misses, 2) / 4)), misses + 1
        if misses > 8 or (may_be_empty and 5 * deficit > 3 * top):
            deficit = math.inf


def _share_seen(search: Search) -> float:
    goal = search.goal
    return min((search.row + 1) / (goal.row + 1), (search.column + 1) / (goal.column + 1))


def _attempt(strand: Strand, search: Search, paths: bool) -> Steps[Grid | None]:
    whole = Bordered(strand.whole)
    if not len(strand.query) or not len(strand.target):
        return None
    if paths and (tiling := strand.planner(whole.region, search.goal).grid(whole.region)):
        answer = yield from strand.fill_at_once(whole, search, tiling)
        reached = answer.end.score >= max(search.goal.least, search.end.score)
        return Grid(strand, whole, tiling.row_spacing, answer) if reached else None
    yield from strand.fill(whole, search)
    return None


def _outer_end(strand: Strand) -> End:
    """No tile sees the ends on the matrix's own borders."""
    rows, columns, flags, scoring = (
        len(strand.query),
        len(strand.target),
        strand.flags,
        strand.scoring,
    )
    if scoring.mode.local:
        return End(0)
    down, across = -scoring.gap_cost(np.array([rows, columns]))
    ends = [End(NO_SCORE)]
    if flags & pair.ENDS_IN_LAST_ROW or not columns:
        ends.append(End(0 if flags & pair.FREE_LEFT else int(down), rows))
    if flags & pair.ENDS_IN_LAST_COLUMN or not rows:
        ends.append(End(0 if flags & pair.FREE_TOP else int(across), 0, columns, columns))
    return best_of(ends, last=False)
