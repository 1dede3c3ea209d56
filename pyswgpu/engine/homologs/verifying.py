"""Aligns the candidates that the sweep has listed, and returns their hits with tracebacks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs.regions import Regions, around, divided
from pyswgpu.engine.pairs import further
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.search import listing
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable, Paths

# No result depends on these, and no benchmark for them is on record.

# A region with this many hits is crowded. Each hit takes a pass over it, and dividing it takes two.
_CROWD = 3
# A region is tall if its rows are this many times its target's length, and also this many times the
# rows of one of the intervals into which it would be cut.
_TALL = 4


def hits(task: Task, candidates: Candidates, threshold: Array, count: int) -> HitTable:
    """Returns traced hits, among which are each pair's `count` best (0 for all) that reach its
    threshold. `threshold` has one entry for each candidate."""
    parts: list[HitTable] = []
    if len(candidates):
        regions, windows = around(task, candidates, threshold)
        if count == 1:
            parts += _best(task, regions, windows)
        else:
            parts += _several(task, regions, windows, count)
    return HitTable.concatenate(parts or [HitTable.empty(paths=True)])


def _best(task: Task, regions: Regions, windows: Windows) -> Iterator[HitTable]:
    """Yields the best alignment in each window, if it reaches its region's threshold."""
    own = _of_regions(task, regions)
    for at in range(0, len(windows), LIMITS.batch_paths):
        pairs = regions.pairs(windows[at : at + LIMITS.batch_paths])
        threshold, bounds = regions.threshold[pairs.query], regions.bound[pairs.query]
        ends = solve(own, pairs, threshold, paths=True, bounds=bounds)
        if (ends.score > np.maximum(bounds, threshold - 1)).any():
            task.device.fail("its score exceeds that of the sweep")
        forward = np.ones(len(pairs), np.int8)
        found = HitTable(pairs.query, pairs.target, forward, ends.score, ends.paths, None)
        yield _on_queries(found[ends.score >= threshold].compacted(), regions)


def _several(task: Task, regions: Regions, windows: Windows, count: int) -> Iterator[HitTable]:
    """Yields up to `count` hits for each region. A tall region that proves crowded, as against a
    repeat, is divided, and its parts are searched afresh."""
    warm_up = listing.warm_up_for(task, regions.threshold)
    if warm_up and not 0 < count <= _CROWD:
        widths = task.targets.lengths[regions.target].clip(warm_up.columns)
        is_tall = regions.stop - regions.start >= _TALL * widths
        tall, regions = regions[is_tall], regions[~is_tall]
        if len(tall):
            found = _further(task, tall, windows, _CROWD)
            crowded = np.bincount(found.query, minlength=len(tall)) == _CROWD
            yield _on_queries(found[~crowded[found.query]], tall)
            if crowded.any():
                parts = divided(task, tall[crowded], windows, warm_up.columns)
                regions = Regions.concatenate([regions, parts])
    if len(regions):
        yield _on_queries(_further(task, regions, windows, count), regions)


def _further(task: Task, regions: Regions, windows: Windows, count: int) -> HitTable:
    """Returns each region's `count` best hits, with the region's row for their query."""
    every, forward = np.arange(len(regions)), np.ones(len(regions), np.int8)
    bounds = HitTable(every, regions.target, forward, regions.bound, Paths.blank(len(every)), None)
    own = _of_regions(task, regions)
    return further.in_windows(own, bounds, regions.threshold, regions.own(windows), count)


def _of_regions(task: Task, regions: Regions) -> Task:
    """Returns a task whose queries are the regions' intervals of the queries."""
    return task.derived(queries=Sequences.nameless("regions", regions.rows(task)))


def _on_queries(found: HitTable, regions: Regions) -> HitTable:
    """Converts hits of regions to the numbers and coordinates of the whole queries."""
    paths = found.traced.further_down(regions.start[found.query])
    return replace(found, query=regions.query[found.query], paths=paths)
