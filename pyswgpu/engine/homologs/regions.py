"""Intervals of a query that no hit of a pair reaches out of, and so are aligned apart."""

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

_BOOST_PER_LEAST = 2  # about what chance alignments lose in a slice


@dataclass(frozen=True)
class Regions(Table):
    """Their hits score from `least` to `bound`, and lie in the windows that `origin` owns."""

    query: Array
    target: Array
    start: Array
    stop: Array
    least: Array
    bound: Array
    origin: Array

    def rows(self, task: Task) -> Ragged:
        return task.queries.letters[self.query].part(self.start, self.stop)

    def pairs(self, own: Windows) -> Pairs:
        return Pairs(own.owner, self.target[own.owner], own.reverse, own.start, own.stop)

    def own(self, windows: Windows) -> Windows:
        """With these regions as their owners."""
        first = np.searchsorted(windows.owner, self.origin)
        counts = np.searchsorted(windows.owner, self.origin, "right") - first
        owner = np.repeat(np.arange(len(self)), counts)
        chosen = windows[first[owner] + ranks_within(counts)]
        return replace(chosen, owner=owner, bound=self.bound[owner])


def around(task: Task, candidates: Candidates, least: Array) -> tuple[Regions, Windows]:
    """Each place has its pair's least score. A pair's regions do not overlap."""
    span = task.scoring.longest_span(task.targets.lengths[candidates.pairs.target], least)
    start = candidates.first_row - np.minimum(span, candidates.first_row)
    keys = pair_keys(candidates.pairs.query, candidates.pairs.target)
    pair = np.unique(keys, return_inverse=True)[1]
    order, firsts = merged_intervals(pair, start, candidates.stop_row)
    candidates, start, least = candidates[order], start[order], least[order]
    pairs = candidates.pairs
    owners = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(order)))
    regions = Regions(
        pairs.query[firsts],
        pairs.target[firsts],
        start[firsts],
        np.maximum.reduceat(candidates.stop_row, firsts),
        least[firsts],
        np.maximum.reduceat(candidates.bound, firsts),
        owners[firsts],
    )
    windows = Windows(
        owners, pairs.reverse, pairs.target_start, pairs.target_stop, candidates.bound
    )
    return regions, _joined(windows)


def divided(task: Task, regions: Regions, windows: Windows, slice_rows: int) -> Regions:
    """At each border between slices that no alignment with the least score can cross. That takes
    one pass over the regions."""
    counts = np.maximum((regions.stop - regions.start) // slice_rows, 1)
    owner, ranks = np.repeat(np.arange(len(regions)), counts), ranks_within(counts)
    slices = regions[owner]
    start = slices.start + ranks * slice_rows
    is_last = ranks == counts[owner] - 1
    slices = replace(slices, start=start, stop=np.where(is_last, slices.stop, start + slice_rows))

    boost = min(_BOOST_PER_LEAST * int(regions.least.max()), positions.LARGEST_SCORE)
    jobs = np.bincount(windows.owner)[slices.origin]
    costs = (slices.stop - slices.start, LIMITS.row_letters), (jobs, LIMITS.batch_paths)
    leaving = np.concatenate(
        [_at_borders(task, slices[some], windows, boost) for some in cut_by_cost(*costs)]
    )
    entering = leaving + task.scoring.open  # a gap may be open already
    before = _carried(leaving, entering - boost, owner)
    after = _carried(entering[::-1], entering[::-1] - boost, -owner[::-1])[::-1]
    ends = is_last.copy()
    ends[:-1] |= before[:-1] + after[1:] < slices.least[:-1]
    lasts = np.flatnonzero(ends)
    return replace(slices[np.append(0, lasts[:-1] + 1)], stop=slices.stop[lasts])


def _at_borders(task: Task, slices: Regions, windows: Windows, boost: int) -> Array:
    """For each slice, a score that no alignment from or to one of its borders exceeds. One from
    border to border stays `boost` below it. Rows that boost any letter mark the borders."""
    rows, scoring = slices.rows(task), task.scoring
    marked = Ragged.packed(np.empty(rows.total + 2 * len(rows), rows.data.dtype), rows.lengths + 2)
    rows.copy_into(marked.data, marked.starts + 1)
    mark = positions.packed(np.ones(1), np.full((1, scoring.letters - 1), boost))
    marked.data[marked.starts] = marked.data[marked.starts + marked.lengths - 1] = mark
    scoring = replace(scoring, row_range=(scoring.worst_pair, max(scoring.best_pair, boost)))
    own = task.derived(scoring=scoring, queries=Sequences.nameless("the slices", marked))
    pairs = slices.pairs(slices.own(windows))
    scores = solve(own, pairs, boost, guessing=False).score
    return np.maximum.reduceat(scores, np.flatnonzero(begins_group(pairs.query))) - boost


def _carried(starting: Array, crossing: Array, owner: Array) -> Array:
    """The most that an alignment has at each slice's far border, if it may start in any of its
    owner's slices so far. Owners rise."""
    crossed = np.cumsum(crossing)
    gained = starting - crossed
    apart = np.cumsum(begins_group(owner)) * (np.ptp(gained) + 1)
    return np.asarray(np.maximum.accumulate(gained + apart) - apart + crossed)


def _joined(windows: Windows) -> Windows:
    """In order, and with those that overlap as one."""
    strands = 2 * windows.owner + windows.reverse
    order, firsts = merged_intervals(strands, windows.start, windows.stop)
    return replace(windows[order[firsts]], stop=np.maximum.reduceat(windows.stop[order], firsts))
