"""Cuts long queries with score rows into pieces, which fill a CPU's tapes and fit any cap.

As with a target's windows, a piece begins with a warm-up. Its first row scores the threshold
against any letter, and its first part, which is that warm-up, does not count.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.plan import shapes, sweeps
from pyswgpu.plan.classes import WarmUp

_ROWS_PER_WARM_UP = 8


@dataclass(frozen=True)
class Cut:
    """The queries of `task` are the pieces. Each is of an `owner`, from some `start` on; of its
    rows, the first `warm_up` do not count."""

    task: Task
    owner: Array
    start: Array
    warm_up: Array
    is_whole: Array


def in_pieces(task: Task, warm_up: WarmUp | None) -> Cut | None:
    """None if that is of no use."""
    queries, device, scoring = task.queries.letters, task.device, task.scoring
    part = shapes.PART_ROWS
    if not warm_up or warm_up.columns >= part or not scoring.row_range or not scoring.extend:
        return None
    most = sweeps.longest_rows(device.info, device.budget, queries.data.itemsize)
    tapes = device.info.vector_bits // 8
    useful = -(-_ROWS_PER_WARM_UP * warm_up.columns // part) * part
    wanted = most if device.info.wavefront else max(queries.total // tapes, useful)
    strides = part * np.arange(1, max(min(2 * wanted, most - warm_up.columns) // part, 1) + 1)
    if queries.longest <= min(most, 2 * max(wanted // part, 1) * part):
        return None
    stride = int(strides[-1])
    if not device.info.wavefront:
        stride = min(strides.tolist(), key=partial(_height, queries, warm_up.columns, tapes))

    # Parts are counted from a piece's end, and so are the pieces.
    counts = _counts(queries, warm_up.columns, stride)
    owner, ranks = np.repeat(np.arange(len(queries)), counts), ranks_within(counts)
    stop = queries.lengths[owner] - (counts[owner] - 1 - ranks) * stride
    start = (stop - stride - warm_up.columns) * (ranks > 0)
    pieces = terminated(queries[owner].part(start, stop))
    boost = np.full((1, scoring.letters - 1), warm_up.boost)
    pieces.data[pieces.starts[ranks > 0]] = positions.packed(np.ones(1), boost)
    scoring = replace(scoring, row_boost=warm_up.boost)
    own = task.derived(scoring=scoring, queries=Sequences.nameless("the pieces", pieces))
    return Cut(own, owner, start, warm_up.columns * (ranks > 0), counts[owner] == 1)


def _counts(queries: Ragged, warm_up: int, stride: int) -> Array:
    return np.asarray((-(-(queries.lengths - warm_up) // stride)).clip(1))


def _height(queries: Ragged, warm_up: int, tapes: int, stride: int) -> int:
    """Of the tapes, which are as long as whole pieces make them."""
    rows = queries.total + warm_up * int((_counts(queries, warm_up, stride) - 1).sum())
    tallest = min(stride + warm_up, queries.longest)
    return -(-rows // (tapes * tallest)) * tallest
