"""Aligns the candidates that the sweep has listed, and returns their hits with tracebacks."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.islands import search
from pyswgpu.engine.pairs.islands.grid import Grid, Matrices
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable, pair_keys


def hits(
    task: Task,
    candidates: Candidates,
    thresholds: Array,
    in_pairs: Callable[[Candidates, Array], Array],
    count: int,
) -> HitTable:
    """Returns traced hits, among which are each pair's `count` best (0 for all) that can pass.

    `thresholds` has one for each query. `in_pairs` raises those of some candidates to what their
    own targets demand, and no candidate that reaches that may have been left out.
    """
    if not len(candidates):
        return HitTable.empty(paths=True)
    order = np.argsort(keys := pair_keys(candidates.pairs.query, candidates.pairs.target))
    candidates, begins = candidates[order], begins_group(keys[order])
    firsts, matrix, pairs = np.flatnonzero(begins), np.cumsum(begins) - 1, candidates.pairs
    own, bound = pairs[firsts], np.maximum.reduceat(candidates.bound, firsts)
    least = thresholds[own.query]
    matrices = Matrices(matrix[firsts], own.query, own.target, own.reverse, least, bound)

    # A lone hit is sought in the whole matrix, if the candidates cover much of that anyway.
    ends = candidates.first_row, pairs.target_start, candidates.stop_row, pairs.target_stop
    covered = np.bincount(matrix, (ends[2] - ends[0]) * 1.0 * (ends[3] - ends[1]))
    cells = task.queries.lengths[own.query] * 1.0 * task.targets.lengths[own.target]
    is_whole = (count == 1) & (2 * covered >= cells)
    parts = [*_best(task, matrices[is_whole])]
    if len(rest := np.flatnonzero(~is_whole)):
        raised = in_pairs(candidates[firsts[rest]], least[rest])
        grid, others = Grid(task, replace(matrices[rest], least=raised)), ~is_whole[matrix]
        boxes = grid.covering(np.searchsorted(rest, matrix[others]), *np.array(ends)[:, others])
        parts.append(search.hits(grid, boxes, count)[1])
    return HitTable.concatenate(parts)


def _best(task: Task, matrices: Matrices) -> Iterator[HitTable]:
    """Yields the best alignment in each matrix, if it reaches the threshold."""
    for at in range(0, len(matrices), LIMITS.batch_paths):
        own = matrices[at : at + LIMITS.batch_paths]
        pairs = aligning.whole_pairs(task, own.query, own.target)
        ends = solve(task, pairs, own.least, paths=True, bounds=own.bound)
        if (ends.score > np.maximum(own.bound, own.least - 1)).any():
            task.device.fail("its score exceeds that of the sweep")
        found = HitTable(own.query, own.target, np.ones(len(own), np.int8), ends.score, ends.paths)
        yield found[ends.score >= own.least].compacted()
