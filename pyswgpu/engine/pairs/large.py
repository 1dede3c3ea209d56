"""Aligns the pairs that are too large for a warp or a core, by spreading each over the device in
tiles.

Each pair's work is a generator of requests (see tiles.py), so that several pairs can share their
launches.
"""

from collections.abc import Iterator

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import kernels as pair
from pyswgpu.engine.pairs import walking
from pyswgpu.engine.pairs.kernels import NO_SCORE, PairKernels
from pyswgpu.engine.pairs.regions import Bordered, Goal, Search, Strand
from pyswgpu.engine.pairs.tables import Ends, Jobs
from pyswgpu.engine.pairs.tiles import End, Steps, best_of, carried_out, side_by_side
from pyswgpu.engine.pairs.walking import Lines
from pyswgpu.model import cigars
from pyswgpu.model.tables import Paths
from pyswgpu.plan.budget import Budget
from pyswgpu.plan.regions import Region

WRONG_PATH = "a traceback does not add up to its score"
# No result depends on these. They are estimates: no benchmark of them is on record.
_PAIRS_AT_ONCE = 64  # that share their launches
_LETTERS_AT_ONCE = 1 << 25  # of those pairs together, since the host holds their lines
# A target with a free start, and over so many times its query's length, lies mostly beside the
# path. So the first fill keeps no lines for the traceback.
_WIDE = 4
_LEAST_SHARE_BYTES = 64 << 20  # the budget is not divided among the pairs into smaller shares


def groups(jobs: Jobs, rows: Array) -> Iterator[Array]:
    """Divides these `rows` of the jobs into groups that share their launches. Those should be alike
    in size, so the jobs are sorted, largest first."""
    letters = jobs.queries.lengths[rows] + jobs.targets.lengths[rows]
    order = np.argsort(-letters, kind="stable")
    for part in cut_by_cost((letters[order], _LETTERS_AT_ONCE), (order >= 0, _PAIRS_AT_ONCE)):
        yield rows[order[part]]


def solve(kernels: PairKernels, jobs: Jobs, paths: bool, reverse_first: Array) -> Ends:
    """Returns each job's best alignment, with its traceback if `paths` are wanted.

    The nearer a job's threshold, `least`, is to its score, the sooner this is done. One strand's
    score is the threshold for the other, so `reverse_first` marks the jobs whose reverse strand is
    likely to be the better.
    """
    budget = kernels.device.budget
    share = budget.share(1, max(min(len(jobs), budget.size // _LEAST_SHARE_BYTES), 1))
    every = []
    for at in range(len(jobs)):
        strands = _strands(kernels, jobs[at : at + 1], share, len(jobs))
        every.append(_solved(strands[:: -1 if reverse_first[at] else 1], jobs.least[at], paths))
    return Ends.concatenate(carried_out(kernels, side_by_side(every)))


def _strands(kernels: PairKernels, job: Jobs, budget: Budget, company: int) -> list[Strand]:
    """Returns a Strand for each one that this job's flags name, the forward one first."""
    flags, letters = int(job.flags[0]), (job.queries.item(0), job.targets.item(0))
    sides = (pair.FORWARD, job.forward_blocked), (pair.REVERSE, job.reverse_blocked)
    return [
        Strand(
            *letters,
            flags & ~(pair.FORWARD | pair.REVERSE) | flag,
            Ragged.blank(1, np.int64) if blocked is None else blocked,
            None if job.band is None else job.band[0],
            kernels,
            budget,
            company,
        )
        for flag, blocked in sides
        if flags & flag
    ]


def _solved(strands: list[Strand], threshold: int, paths: bool) -> Steps[Ends]:
    """Finds one pair's best end, and traces back from it if a path is wanted and it reaches the
    threshold."""
    strand, end, lines = yield from _best_end(strands, int(threshold), paths)
    reverse, path = bool(strand.flags & pair.REVERSE), Paths.blank(1) if paths else None
    if paths and end.score >= threshold:
        start, runs = yield from walking.path(strand, end, lines)
        if start.score:
            strand.kernels.device.fail(WRONG_PATH)
        if len(runs):
            length, packed = len(strand.query), Ragged.packed(runs, np.array([len(runs)]))
            query = (length - end.row, length - start.row) if reverse else (start.row, end.row)
            counts = cigars.columns(packed, cigars.IDENTICAL), cigars.columns(packed)
            first, last, begin, stop = np.array([*query, start.column, end.column])[:, None]
            drop = np.array([end.score])  # the path's worst drop is not known here
            path = Paths(first, last, begin, stop, *counts, drop, np.zeros(1, bool), packed)
    score, column = np.array([end.score, end.column])[:, None]
    return Ends(score, np.array([reverse]), column, path)


def _best_end(
    strands: list[Strand], threshold: int, paths: bool
) -> Steps[tuple[Strand, End, Lines | None]]:
    """Fills each strand, and returns the better one with its best end and any lines kept for the
    traceback. The forward strand wins a tie."""
    scoring = strands[0].scoring
    corner = len(strands[0].query), len(strands[0].target)
    right_cost = scoring.best_pair + (0 if scoring.mode.free_query_ends else scoring.least_extend)
    left_cost = 0 if scoring.mode.free_target_ends else scoring.least_extend
    threshold = max(threshold, 1) if scoring.mode.local else threshold
    tried: list[tuple[Strand, End, Lines | None]] = []
    for strand in strands:
        search = Search(Goal(*corner, threshold, right_cost, left_cost, True), _outer_end(strand))
        lines = yield from _filled(strand, search, paths)
        tried.append((strand, search.end, lines))
        threshold = max(threshold, search.end.score)
    strand, end, lines = max(tried, key=lambda each: (each[1].score, -each[0].flags))
    return strand, End(0) if scoring.mode.local and not end.score else end, lines


def _filled(strand: Strand, search: Search, paths: bool) -> Steps[Lines | None]:
    """Fills one strand's matrix, and leaves its best end in `search`. Returns the lines that it
    kept for the traceback, or None if it kept none or the strand falls short."""
    whole, rows, columns = Bordered(strand.whole), len(strand.query), len(strand.target)
    if not rows or not columns:
        return None
    mostly_beside_the_path = columns > _WIDE * rows and strand.flags & pair.FREE_TOP
    planner = strand.planner(whole.region, search.goal)
    if paths and not mostly_beside_the_path and (tiling := planner.lines(whole.region)):
        answer = yield from strand.fill_at_once(whole, search, tiling)
        reached = answer.end.score >= max(search.goal.least, search.end.score)
        return Lines(strand, whole, tiling.row_spacing, answer) if reached else None
    yield from side_by_side([strand.fill(part, search) for part in _windows(strand, search.goal)])
    return None


def _windows(strand: Strand, goal: Goal) -> list[Bordered]:
    """Cuts a target with a free start into overlapping windows, one of which holds any alignment
    that reaches the goal. Their tiles share launches, of which a whole genome would take very
    many."""
    rows, columns = strand.whole.sides
    span = int(strand.scoring.longest_span(np.array(len(rows)), goal.least))
    most = LIMITS.tiled_windows[strand.kernels.device.info.planned_as] // strand.company
    count = min(len(columns) // (_WIDE * span), most)
    if count < 2 or not strand.flags & pair.FREE_TOP:
        return [Bordered(strand.whole)]
    stride = -(-len(columns) // count)
    return [
        Bordered(Region(rows, columns[max(start - span, 0) : start + stride]))
        for start in columns[::stride]
    ]


def _outer_end(strand: Strand) -> End:
    """Returns the best end on the matrix's own top and left borders, which no tile sees."""
    rows, columns = len(strand.query), len(strand.target)
    flags, scoring = strand.flags, strand.scoring
    if scoring.mode.local:
        return End(0)
    down, across = -scoring.gap_cost(np.array([rows, columns]))
    ends = [End(NO_SCORE)]
    if flags & pair.ENDS_IN_LAST_ROW or not columns:
        ends.append(End(0 if flags & pair.FREE_LEFT else int(down), rows))
    if flags & pair.ENDS_IN_LAST_COLUMN or not rows:
        ends.append(End(0 if flags & pair.FREE_TOP else int(across), 0, columns))
    return best_of(ends, last=False)
