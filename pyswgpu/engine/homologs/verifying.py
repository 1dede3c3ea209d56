"""From the candidates that the sweep lists to their hits."""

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

_CROWD = 3  # hits, each of which took a pass over its region; dividing that takes two
_TALL = 4  # times the target's length, and a slice's


def hits(task: Task, candidates: Candidates, least: Array, count: int) -> HitTable:
    """Among them are each pair's `count` best (0 for all) that reach its least score, which is
    given for each place."""
    parts: list[HitTable] = []
    if len(candidates):
        regions, windows = around(task, candidates, least)
        if count == 1:
            parts += _best(task, regions, windows)
        else:
            parts += _several(task, regions, windows, count)
    return HitTable.concatenate(parts or [HitTable.empty(paths=True)])


def _best(task: Task, regions: Regions, windows: Windows) -> Iterator[HitTable]:
    own = _of_regions(task, regions)
    for at in range(0, len(windows), LIMITS.batch_paths):
        pairs = regions.pairs(windows[at : at + LIMITS.batch_paths])
        least, bounds = regions.least[pairs.query], regions.bound[pairs.query]
        ends = solve(own, pairs, least, paths=True, bounds=bounds)
        if (ends.score > np.maximum(bounds, least - 1)).any():
            task.device.fail("its score exceeds that of the sweep")
        forward = np.ones(len(pairs), np.int8)
        found = HitTable(pairs.query, pairs.target, forward, ends.score, ends.paths, None)
        yield _on_queries(found[ends.score >= least].compacted(), regions)


def _several(task: Task, regions: Regions, windows: Windows, count: int) -> Iterator[HitTable]:
    """A tall region that proves crowded, as against a repeat, is divided and begun again."""
    warm_up = listing.warm_up_for(task, regions.least)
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
    every, forward = np.arange(len(regions)), np.ones(len(regions), np.int8)
    bounds = HitTable(every, regions.target, forward, regions.bound, Paths.blank(len(every)), None)
    own = _of_regions(task, regions)
    return further.in_windows(own, bounds, regions.least, regions.own(windows), count)


def _of_regions(task: Task, regions: Regions) -> Task:
    return task.derived(queries=Sequences.nameless("regions", regions.rows(task)))


def _on_queries(found: HitTable, regions: Regions) -> HitTable:
    paths = found.traced.further_down(regions.start[found.query])
    return replace(found, query=regions.query[found.query], paths=paths)
