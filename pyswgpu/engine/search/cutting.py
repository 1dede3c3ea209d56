"""Cuts long queries into overlapping pieces, so that they fit any memory cap and fill the lanes of
a CPU's vectors. It is for queries that are score rows (a PSSM).

Like a target's window, each piece but the first begins with a *warm-up*: rows that overlap the
piece before. Its first row scores the threshold against any letter, which is more than an alignment
can bring along unless an earlier piece has reported it. The sweep gives a score for each *part* of
`shapes.PART_ROWS` rows. The warm-up is a piece's first part, and its score does not count.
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

# On a CPU, a piece should be this many times as long as its warm-up, whose rows are swept twice. No
# result depends on it, and no benchmark for it is on record.
_ROWS_PER_WARM_UP = 8


@dataclass(frozen=True)
class Cut:
    """Describes the pieces of some queries. The pieces are the queries of `task`.

    Each piece comes from the query `owner`, where it begins at row `start`. Its first `warm_up`
    rows do not count. A piece `is_whole` if its query was not cut.
    """

    task: Task
    owner: Array
    start: Array
    warm_up: Array
    is_whole: Array


def in_pieces(task: Task, warm_up: WarmUp | None) -> Cut | None:
    """Cuts the task's queries into pieces. Returns None if they are short enough as they are, or if
    the scoring or the warm-up does not allow cutting."""
    queries, device, scoring = task.queries.letters, task.device, task.scoring
    part = shapes.PART_ROWS
    if not warm_up or warm_up.columns >= part or not scoring.row_range or not scoring.extend:
        return None
    most = sweeps.longest_rows(device.info, device.budget, queries.data.itemsize)
    # Pieces of no more rows than this are swept in 16-bit cells, which is twice as quick.
    highest = 2 ** (device.info.packing.exact_bits - 1) - 1
    narrow = (highest - 2 * warm_up.boost) // max(scoring.best_pair, 1)
    if 2 * part <= narrow < task.targets.letters.longest:
        most = min(most, narrow)
    tapes = device.info.vector_bits // 8
    useful = -(-_ROWS_PER_WARM_UP * warm_up.columns // part) * part
    wanted = most if device.info.wavefront else max(queries.total // tapes, useful)
    strides = part * np.arange(1, max(min(2 * wanted, most - warm_up.columns) // part, 1) + 1)
    if queries.longest <= min(most, 2 * max(wanted // part, 1) * part):
        return None
    stride = int(strides[-1])
    if not device.info.wavefront:
        stride = min(strides.tolist(), key=partial(_height, queries, warm_up.columns, tapes))

    # The sweep counts parts from a piece's end, so pieces are laid out from the query's end.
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
    """Returns how many pieces each query gives, if they begin `stride` rows apart."""
    return np.asarray((-(-(queries.lengths - warm_up) // stride)).clip(1))


def _height(queries: Ragged, warm_up: int, tapes: int, stride: int) -> int:
    """Estimates the length of the sweep's tapes under this stride. A tape is one lane of the
    vectors, and holds whole pieces end to end; shorter tapes are swept sooner."""
    rows = queries.total + warm_up * int((_counts(queries, warm_up, stride) - 1).sum())
    tallest = min(stride + warm_up, queries.longest)
    return -(-rows // (tapes * tallest)) * tallest
