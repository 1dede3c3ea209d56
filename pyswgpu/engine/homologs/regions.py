"""Finds regions of a pair's matrix that no hit reaches out of, so that each can be aligned alone.

A region is an interval of the query's score rows (its PSSM) against some windows of the target.
Each further hit takes another pass over its region, so small regions keep long queries quick.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import (
    Array,
    Ragged,
    Table,
    begins_group,
    cut_by_cost,
    merged_intervals,
    ranks_within,
)
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.scoring import positions
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import pair_keys

# The bonus for touching a border, in thresholds. It is about what a chance alignment loses from one
# border to the next. No result depends on it, and no benchmark for it is on record.
_BOOST_PER_THRESHOLD = 2


@dataclass(frozen=True)
class Regions(Table):
    """Holds intervals of queries, from `start` to `stop`, each against one target.

    A region's hits score from `threshold` to `bound`. They lie in those windows of the target whose
    owner is the region's `origin`, which stays the same when a region is divided.
    """

    query: Array
    target: Array
    start: Array
    stop: Array
    threshold: Array
    bound: Array
    origin: Array

    def rows(self, task: Task) -> Ragged:
        """Returns the score rows of each region's interval of its query."""
        return task.queries.letters[self.query].part(self.start, self.stop)

    def pairs(self, own: Windows) -> Pairs:
        """Returns a pair for each window, whose query is the region that owns the window."""
        return Pairs(own.owner, self.target[own.owner], own.reverse, own.start, own.stop)

    def own(self, windows: Windows) -> Windows:
        """Returns each region's windows, with the region's row as their owner and its upper bound
        as theirs. `windows` must be sorted by owner."""
        first = np.searchsorted(windows.owner, self.origin)
        counts = np.searchsorted(windows.owner, self.origin, "right") - first
        owner = np.repeat(np.arange(len(self)), counts)
        chosen = windows[first[owner] + ranks_within(counts)]
        return replace(chosen, owner=owner, bound=self.bound[owner])


def around(task: Task, candidates: Candidates, threshold: Array) -> tuple[Regions, Windows]:
    """Returns the regions that hold the candidates' hits whole, and their windows of the targets.

    `threshold` has that of each candidate's pair. A candidate's rows are extended back to where a
    hit may begin, and those that then overlap are merged, so a pair's regions do not overlap.
    """
    span = task.scoring.longest_span(task.targets.lengths[candidates.pairs.target], threshold)
    start = candidates.first_row - np.minimum(span, candidates.first_row)
    keys = pair_keys(candidates.pairs.query, candidates.pairs.target)
    pair = np.unique(keys, return_inverse=True)[1]
    order, firsts = merged_intervals(pair, start, candidates.stop_row)
    candidates, start, threshold = candidates[order], start[order], threshold[order]
    pairs = candidates.pairs
    owners = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(order)))
    regions = Regions(
        pairs.query[firsts],
        pairs.target[firsts],
        start[firsts],
        np.maximum.reduceat(candidates.stop_row, firsts),
        threshold[firsts],
        np.maximum.reduceat(candidates.bound, firsts),
        owners[firsts],
    )
    windows = Windows(
        owners, pairs.reverse, pairs.target_start, pairs.target_stop, candidates.bound
    )
    return regions, _joined(windows)


def divided(task: Task, regions: Regions, windows: Windows, interval_rows: int) -> Regions:
    """Divides regions where no alignment that reaches the threshold can cross.

    Each region is cut into intervals of about `interval_rows` rows, and the borders between those
    are tested. That takes one pass over the regions.
    """
    counts = np.maximum((regions.stop - regions.start) // interval_rows, 1)
    owner, ranks = np.repeat(np.arange(len(regions)), counts), ranks_within(counts)
    intervals = regions[owner]
    start = intervals.start + ranks * interval_rows
    is_last = ranks == counts[owner] - 1
    intervals = replace(
        intervals, start=start, stop=np.where(is_last, intervals.stop, start + interval_rows)
    )

    boost = min(_BOOST_PER_THRESHOLD * int(regions.threshold.max()), positions.LARGEST_SCORE)
    jobs = np.bincount(windows.owner)[intervals.origin]
    costs = (intervals.stop - intervals.start, LIMITS.row_letters), (jobs, LIMITS.batch_paths)
    leaving = np.concatenate(
        [_at_borders(task, intervals[some], windows, boost) for some in cut_by_cost(*costs)]
    )
    entering = leaving + task.scoring.open  # a gap may be open already
    before = _carried(leaving, entering - boost, owner)
    after = _carried(entering[::-1], entering[::-1] - boost, -owner[::-1])[::-1]
    ends = is_last.copy()
    ends[:-1] |= before[:-1] + after[1:] < intervals.threshold[:-1]
    lasts = np.flatnonzero(ends)
    return replace(intervals[np.append(0, lasts[:-1] + 1)], stop=intervals.stop[lasts])


def _at_borders(task: Task, intervals: Regions, windows: Windows, boost: int) -> Array:
    """Returns, for each interval, an upper bound on any alignment that begins or ends at one of its
    borders. An alignment from border to border stays at least `boost` below that bound. To find it,
    each border is marked with a row that scores `boost` against any letter."""
    rows, scoring = intervals.rows(task), task.scoring
    marked = Ragged.packed(np.empty(rows.total + 2 * len(rows), rows.data.dtype), rows.lengths + 2)
    rows.copy_into(marked.data, marked.starts + 1)
    mark = positions.packed(np.ones(1), np.full((1, scoring.letters - 1), boost))
    marked.data[marked.starts] = marked.data[marked.starts + marked.lengths - 1] = mark
    scoring = replace(scoring, row_range=(scoring.worst_pair, max(scoring.best_pair, boost)))
    own = task.derived(scoring=scoring, queries=Sequences.nameless("the slices", marked))
    pairs = intervals.pairs(intervals.own(windows))
    scores = solve(own, pairs, boost, guessing=False).score
    return np.maximum.reduceat(scores, np.flatnonzero(begins_group(pairs.query))) - boost


def _carried(starting: Array, crossing: Array, owner: Array) -> Array:
    """Returns the most that an alignment can have scored at each interval's far border, if it may
    start in that interval or an earlier one of the same `owner`. `starting` bounds its score in the
    interval where it starts, and `crossing` its gain across a whole one. `owner` must rise."""
    crossed = np.cumsum(crossing)
    gained = starting - crossed
    apart = np.cumsum(begins_group(owner)) * (np.ptp(gained) + 1)
    return np.asarray(np.maximum.accumulate(gained + apart) - apart + crossed)


def _joined(windows: Windows) -> Windows:
    """Sorts the windows, and merges those of one owner and strand that overlap."""
    strands = 2 * windows.owner + windows.reverse
    order, firsts = merged_intervals(strands, windows.start, windows.stop)
    return replace(windows[order[firsts]], stop=np.maximum.reduceat(windows.stop[order], firsts))
