"""Runs kernels/survey.h, which finds the *spots*: the tiles in which a hit may end."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost, ranks_within, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.islands.boxes import Boxes
from pyswgpu.engine.pairs.islands.grid import Grid
from pyswgpu.engine.pairs.kernels import FREE_LEFT, FREE_TOP
from pyswgpu.engine.pairs.packets import Packets
from pyswgpu.engine.pairs.tables import Jobs
from pyswgpu.plan.surveys import SurveyBlock, plan_surveys


def spots_in(grid: Grid, boxes: Boxes) -> tuple[Array, Array]:
    """Returns the sorted numbers of the spots in these boxes, and for each about how many points a
    hit gains there."""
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
    blocked cells do not fit the device is taken to reach its threshold everywhere."""
    free = FREE_TOP * (patches.top == 0) | FREE_LEFT * (patches.left == 0)
    pairs, jobs = grid.jobs(patches, free, least)
    packets, sizes = Packets(grid.kernels, jobs, paths=False), patches.height * patches.width
    peaks, firsts = np.repeat(least, sizes), starts_of(sizes)
    for block in plan_surveys(packets.dimensions(), sizes, grid.kernels.shapes[-1], packets.budget):
        rows = block.members
        with grid.task.in_flight(pairs.query[rows], pairs.target[rows]):
            found = _launched(grid, packets, jobs[rows], block)
        peaks[np.repeat(firsts[rows], sizes[rows]) + ranks_within(sizes[rows])] = found
    return peaks


def _launched(grid: Grid, packets: Packets, jobs: Jobs, block: SurveyBlock) -> Array:
    """Surveys the patches of one planned block in one launch, and returns their tiles' peaks."""
    device, shape = grid.task.device, grid.kernels.shapes[-1]
    table, arrays, buffers = packets.staged(jobs, shape)
    coded = "query" in buffers, "target" in buffers
    packet = grid.kernels.packed + table.tobytes() + block.places.tobytes()
    arrays["packet"] = np.frombuffer(packet, np.uint8)
    sizes = {**block.sizes, **{name: array.nbytes for name, array in arrays.items()}}
    with device.workspace(sizes) as own:
        buffers |= own
        for name, array in arrays.items():
            device.upload(buffers[name], array)
        names = "packet", "query", "target", "scratch", "blocked", "peaks"
        kernel = grid.kernels.kernel("survey", "survey", shape)
        device.run(kernel, len(jobs), *map(buffers.get, names), len(jobs), grid.side, *coded)
        return device.download(buffers["peaks"], np.int32, block.sizes["peaks"] // 4)
