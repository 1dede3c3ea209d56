"""Aligns the candidates that the sweep has listed, and returns their hits with tracebacks."""

from collections.abc import Iterator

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


def hits(task: Task, candidates: Candidates, threshold: Array, count: int) -> HitTable:
    """Returns each pair's `count` best hits (0 for all) that reach its threshold, with their
    tracebacks. `threshold` has one entry for each candidate."""
    if not len(candidates):
        return HitTable.empty(paths=True)
    order = np.argsort(keys := pair_keys(candidates.pairs.query, candidates.pairs.target))
    candidates, begins = candidates[order], begins_group(keys[order])
    firsts, matrix, pairs = np.flatnonzero(begins), np.cumsum(begins) - 1, candidates.pairs
    own, bound = pairs[firsts], np.maximum.reduceat(candidates.bound, firsts)
    least = threshold[order[firsts]]
    matrices = Matrices(matrix[firsts], own.query, own.target, own.reverse, least, bound)

    # A lone hit is sought in the whole matrix, if the candidates cover much of that anyway.
    ends = np.array(
        [candidates.first_row, pairs.target_start, candidates.stop_row, pairs.target_stop]
    )
    covered = np.bincount(matrix, (ends[2:] - ends[:2]).prod(axis=0, dtype=float))
    cells = task.queries.lengths[own.query] * 1.0 * task.targets.lengths[own.target]
    is_whole = (count == 1) & (2 * covered >= cells)
    parts = [*_best(task, matrices[is_whole])]
    if not is_whole.all():
        grid, others = Grid(task, matrices[~is_whole]), ~is_whole[matrix]
        boxes = grid.covering((np.cumsum(~is_whole) - 1)[matrix[others]], *ends[:, others])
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
