"""From the places that the sweep lists to their hits."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import further
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search.listing import Places
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable, Paths


def hits(task: Task, places: Places, min_scores: Array, count: int, paths: bool) -> HitTable:
    """Among them are each pair's `count` best (0 for all) that reach their query's least score."""
    parts = [HitTable.empty(paths or count != 1, tied=False)]
    if not len(places):
        return parts[0]
    places, owners, start, stop = _in_regions(task, places, min_scores)
    firsts = np.flatnonzero(begins_group(owners))
    queries, targets = places.pairs.query[firsts], places.pairs.target[firsts]
    letters = task.queries.letters[queries].part(start, stop)
    task, least = replace(task, queries=Sequences.nameless("regions", letters)), min_scores[queries]
    pairs, every = places.pairs, np.arange(len(firsts))
    windows = Windows(owners, pairs.reverse, pairs.target_start, pairs.target_stop, places.bound)
    windows = _joined(windows)
    highest, forward = np.maximum.reduceat(places.bound, firsts), np.ones(len(firsts), np.int8)
    if count != 1:
        bounds = HitTable(every, targets, forward, highest, Paths.blank(len(every)), None)
        parts.append(further.in_windows(task, bounds, least, windows, count))
    for at in range(0, len(windows) * (count == 1), LIMITS.batch_paths):
        some = windows[at : at + LIMITS.batch_paths]
        own = Pairs(some.owner, targets[some.owner], some.reverse, some.start, some.stop)
        ends = solve(task, own, least[own.query], paths=paths)
        if (ends.score > np.maximum(highest, least - 1)[own.query]).any():
            task.device.fail("its score exceeds that of the sweep")
        found = HitTable(own.query, own.target, forward[own.query], ends.score, ends.paths, None)
        parts.append(found[ends.score >= least[own.query]].compacted())
    found = HitTable.concatenate(parts)
    if (traced := found.paths) is not None:
        shift = start[found.query]
        moved = replace(
            traced, query_start=traced.query_start + shift, query_end=traced.query_end + shift
        )
        found = replace(found, paths=moved)
    return replace(found, query=queries[found.query])


def _in_regions(
    task: Task, places: Places, min_scores: Array
) -> tuple[Places, Array, Array, Array]:
    """The places in order and the region of each; and where each region of a query starts and
    stops. A pair's regions do not overlap, and no hit reaches out of one."""
    pairs, lengths = places.pairs, task.targets.lengths[places.pairs.target]
    span = task.scoring.longest_span(lengths, min_scores[pairs.query])
    start = places.first_row - np.minimum(span, places.first_row)
    order = np.lexsort((start, pairs.target, pairs.query))
    places, start = places[order], start[order]
    origins = np.cumsum(begins_group(places.pairs.query, places.pairs.target)) << 32
    reached = np.maximum.accumulate(origins + places.stop_row)
    begins = origins + start >= np.append(0, reached[:-1])
    firsts = np.flatnonzero(begins)
    return (
        places,
        np.cumsum(begins) - 1,
        start[firsts],
        np.maximum.reduceat(places.stop_row, firsts),
    )


def _joined(windows: Windows) -> Windows:
    """In order, and with those that overlap as one."""
    windows = windows[np.argsort(windows.places(windows.start))]
    reached = np.maximum.accumulate(windows.places(windows.stop))
    firsts = np.flatnonzero(windows.places(windows.start) >= np.append(0, reached[:-1]))
    return replace(windows[firsts], stop=np.maximum.reduceat(windows.stop, firsts))
