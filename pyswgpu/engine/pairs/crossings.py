"""Reads and writes the cells of the pair kernels' borders. See `Border` in kernels/pairs.h.

A cell is two numbers: its score, and that of the gap that crosses the border there. With long gaps
there are two such gaps, and the second number holds how far each lags behind the cell's score.
"""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.scoring.scheme import Scoring

_LONG_GAP = 4  # marks the kind of gap that a traceback is in, as in kernels/walk.h


def closed(scoring: Scoring, scores: Array | int) -> Array | int:
    """Returns the second number of cells with these scores that no gap crosses."""
    if scoring.long_open is None:
        return scores - scoring.open
    lags = scoring.long_open << scoring.open.bit_length() | scoring.open
    return int(np.uint32(lags).view(np.int32))


def score_in(scoring: Scoring, cell: Array, gap: int) -> int:
    """Returns a cell's score for a traceback that is in this kind of gap, or in none if it is 0."""
    score, second = map(int, cell)
    if not gap or not scoring.has_long_gaps:
        return second if gap else score
    long_lag, lag = divmod(second % 2**32, 1 << scoring.open.bit_length())
    return score - (long_lag if gap & _LONG_GAP else lag)
