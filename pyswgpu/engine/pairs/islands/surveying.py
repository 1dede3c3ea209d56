"""Runs kernels/survey.h, which finds the *spots*: the tiles in which a hit may end."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blockwise
from pyswgpu.engine.pairs.islands.boxes import Boxes
from pyswgpu.engine.pairs.islands.grid import Grid
from pyswgpu.engine.pairs.kernels import FREE_LEFT, FREE_TOP
from pyswgpu.plan.blockwise import survey_needs


def spots_in(grid: Grid, boxes: Boxes) -> tuple[Array, Array]:
    """Returns the sorted numbers of the spots in these boxes, and each one's *gain*: the most by
    which a hit can raise its peak there, beyond the threshold."""
    patches = boxes.pieces(LIMITS.surveyed_tiles)
    numbers, gains = [np.arange(0)], [np.arange(0)]
    for part in cut_by_cost((patches.height * patches.width, LIMITS.batch_candidates)):
        own = patches[part]
        # The tiles above and to the left are a warm-up, in which the borders' head start fades.
        wider = replace(own, top=(own.top - 1).clip(0), left=(own.left - 1).clip(0))
        least, sizes = grid.matrices.least[own.matrix], wider.height * wider.width
        gained = _peaks(grid, wider, least) - np.repeat(least, sizes)
        at = np.flatnonzero(gained >= 0)
        owner = np.searchsorted(np.cumsum(sizes), at, "right")
        row, column = np.divmod(at - starts_of(sizes)[owner], wider.width[owner])
        row, column = row + wider.top[owner], column + wider.left[owner]
        counted = (row >= own.top[owner]) & (column >= own.left[owner])
        numbers.append(grid.numbers(own.matrix[owner], row, column)[counted])
        gains.append(gained[at][counted])
    unique, firsts = np.unique(np.concatenate(numbers), return_index=True)
    return unique, np.concatenate(gains)[firsts]


def _peaks(grid: Grid, patches: Boxes, least: Array) -> Array:
    """Returns the best capped score in each tile, patch by patch and row by row. A patch whose
    blocked cells do not fit the device gets the most that a tile could reach."""
    free = FREE_TOP * (patches.top == 0) | FREE_LEFT * (patches.left == 0)
    task, kernels, tiles = grid.task, grid.kernels, patches.height * patches.width
    peaks = Ragged.packed(np.repeat(least + grid.side * task.scoring.best_pair, tiles), tiles)
    needs = partial(survey_needs, tiles=tiles, shape=kernels.shapes[-1])
    pairs, jobs = grid.jobs(patches, free, least)
    for rows, found in blockwise.results(task, pairs, jobs, kernels, "survey", needs, grid.side):
        peaks.data[np.repeat(peaks.starts[rows], tiles[rows]) + ranks_within(tiles[rows])] = (
            found.data
        )
    return peaks.data
