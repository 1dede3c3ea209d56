"""Finds further domains in a protein target, in the intervals that its earlier hits leave free."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, distinct
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable

# A function that takes alignments and returns three things: their hits, the row of the alignment
# that each hit came from, and for each alignment whether to search the intervals beside it.
Judging = Callable[[HitTable], tuple[HitTable, Array, Array]]


def from_best(task: Task, best: HitTable, thresholds: Array, judged: Judging) -> Iterator[HitTable]:
    """Yields the hits of each pair's `best` alignment, then those of the best alignment in each
    interval of the target that is still free, and so on. An alignment must reach its query's
    threshold."""
    free = aligning.whole_pairs(task, best.query, best.target)
    while len(best):
        hits, origins, goes_on = judged(best)
        yield hits
        beside = np.flatnonzero(goes_on[origins])
        covered = hits.traced.target_start[beside], hits.traced.target_end[beside]
        free = _left_free(free, *covered, origins[beside])
        widths = free.target_stop - free.target_start
        free = free[widths * task.scoring.best_pair >= thresholds[free.query]]
        if not len(free):
            return
        parts, reached = [], []
        for at in range(0, len(free), LIMITS.batch_paths):
            some = free[at : at + LIMITS.batch_paths]
            align = partial(solve, task, some, thresholds[some.query], paths=True, guessing=False)
            ends, forward = task.device.replanning(align), np.ones(len(some), np.int8)
            rows = np.flatnonzero(ends.score >= thresholds[some.query])
            found = HitTable(some.query, some.target, forward, ends.score, ends.paths)
            parts.append(found[rows].compacted())
            reached.append(at + rows)
        best, free = HitTable.concatenate(parts), free[np.concatenate(reached)]


def _left_free(free: Pairs, begins: Array, ends: Array, origins: Array) -> Pairs:
    """Returns the intervals of the targets before, between and after some hits, which have these
    `begins` and `ends`. `origins` has the row of `free` in which each hit lies, and rows without a
    hit are dropped."""
    rows = distinct(origins)
    owners = np.concatenate([rows, origins])
    starts = np.concatenate([free.target_start[rows], ends])
    stops = np.concatenate([free.target_stop[rows], begins])
    return replace(
        free[np.sort(owners)],
        target_start=starts[np.lexsort((starts, owners))],
        target_stop=stops[np.lexsort((stops, owners))],
    )
