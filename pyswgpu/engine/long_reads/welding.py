"""Makes one route of pieces that go on from each other, in both the read and the record.

Such pieces come from routes that had too many letters without seeds between them, as in a tandem
array. The read does not break there.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.long_reads import covering, extending
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments, Routes
from pyswgpu.model.cigars import IDENTICAL
from pyswgpu.plan.long_reads import ANCHOR

_MOST_BETWEEN = 32  # the letters that may stay between two pieces; results depend on it


def welded(job: Job, routes: Routes, pieces: Alignments) -> Routes:
    """Returns a route for each series of such pieces. Its anchors are their identical runs."""
    pieces = pieces[covering.are_contested(pieces.boxes)]
    boxes = pieces.boxes
    pieces = pieces[np.lexsort((boxes.row, boxes.reverse, boxes.query))]
    # Where neither route was extended far enough, another copy's piece may lie between them.
    is_stopgap = np.zeros(len(pieces), bool)
    is_stopgap[1:-1] = _goes_on(job, pieces[:-2], pieces[2:])
    pieces = pieces[~is_stopgap]
    goes_on = _goes_on(job, pieces[:-1], pieces[1:])
    if not goes_on.any():
        return routes[:0]
    follows, precedes = np.append(False, goes_on), np.append(goes_on, False)
    pieces, firsts = pieces[follows | precedes], np.flatnonzero(~follows[follows | precedes])

    ruler = Ruler(job, pieces)
    runs = np.flatnonzero(ruler.operations == IDENTICAL)
    which = np.searchsorted(ruler.runs.starts, runs, "right") - 1
    anchors = np.zeros(len(runs), ANCHOR)
    anchors["row"], anchors["column"] = ruler.start_of(which, runs)
    anchors["length"] = ruler.runs.data[runs] >> 2
    own = routes[pieces.route]
    return replace(
        own[firsts],
        anchors=Ragged.packed(anchors, np.add.reduceat(np.bincount(which), firsts)),
        common=np.minimum.reduceat(own.common, firsts),
        crowding=np.minimum.reduceat(own.crowding, firsts),
    ).fitted()


def _goes_on(job: Job, earlier: Alignments, later: Alignments) -> Array:
    """Marks the pairs where an extension of the earlier piece gets to the later one. Two pieces of
    one route were cut apart on purpose."""
    one, other = earlier.boxes, later.boxes
    gaps = one.between((one.row_end, one.column_end), (other.row, other.column))
    is_in_line = (one.query == other.query) & (one.record == other.record)
    is_in_line &= (one.reverse == other.reverse) & (earlier.route != later.route)
    is_in_line &= (np.minimum(gaps.rows, gaps.columns) >= 0) & (
        np.abs(gaps.rows - gaps.columns) <= _MOST_BETWEEN + gaps.rows // 8
    )
    gaps = gaps[is_in_line]
    ends, _ = extending.from_corners(job, gaps, gaps[:0])
    left = np.maximum(gaps.rows - ends["row"], gaps.columns - ends["column"])
    is_in_line[is_in_line] = left <= _MOST_BETWEEN
    return np.asarray(is_in_line)
