"""Aligns each route optimally, at a cost that grows only with its length.

A route that is long, or has a long gap, is first aligned in *parts* that meet within its anchors.
Together they are a draft, in which pinching.py finds the pairs that any optimum has. Only the
*window* from the pinch before each border of two parts to the pinch after it is then in doubt.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, distinct, ranks_within
from pyswgpu.engine.long_reads import boxes, pinching, ruler
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments, Routes, in_keys, keys

# Results depend on these. The last two end a piece where its read goes on.
LONGEST_WHOLE, PART_ROWS, LONG_GAP = 1 << 15, 1 << 12, 256
LONGEST_WINDOW = 1 << 18  # beyond which the time to align it would grow as its square
LONGEST_PIECE = 1 << 27  # so that its score and its runs fit SAM and BAM


def aligned(job: Job, routes: Routes) -> Alignments:
    """Returns one alignment for each route, or several if the limits above divide it."""
    borders = _borders(routes)
    owner, row = in_keys(borders)
    own = routes[owner]
    number = (own.anchors_up_to(row - 1) - 1).clip(0)
    anchor_row, anchor_column = own.start_of(number)
    column = np.where(row == own.boxes.row, own.boxes.column, anchor_column + row - anchor_row)
    column = np.where(row == own.boxes.row_end, own.boxes.column_end, column)
    at = np.flatnonzero(owner[:-1] == owner[1:])
    parts = own[at].within(
        own.boxes[at].between((row[at], column[at]), (row[at + 1], column[at + 1]))
    )
    found = replace(boxes.aligned(job, parts), route=owner[at])
    is_part = np.bincount(found.route, minlength=len(routes))[found.route] > 1
    if not is_part.any():
        return found
    return Alignments.concatenate([found[~is_part], _mended(job, routes, found[is_part])])


def _borders(routes: Routes) -> Array:
    """Returns the keys of the rows at which the routes' parts begin and end."""
    whole, every, anchors = routes.boxes, np.arange(len(routes)), routes.anchors.compacted()
    shifts = np.abs(np.diff(anchors.data["column"] - anchors.data["row"]))
    after = np.setdiff1d(np.flatnonzero(shifts >= LONG_GAP) + 1, anchors.starts)
    gapped = np.searchsorted(anchors.starts, after, "right") - 1
    is_divided = (whole.rows > LONGEST_WHOLE) | np.isin(every, gapped)
    owner, row = in_keys(
        _spaced(keys(every, whole.row)[is_divided], whole.rows[is_divided], PART_ROWS)
    )
    near = anchors.starts[owner] + (routes[owner].anchors_up_to(row) - 1).clip(0)

    owner, chosen = (
        np.concatenate([owner, gapped, gapped]),
        anchors.data[np.concatenate([near, after - 1, after])],
    )
    offsets = (chosen["length"] + 1) // 2
    offsets[: len(row)] = (row - chosen["row"][: len(row)]).clip(
        offsets[: len(row)], chosen["length"][: len(row)]
    )
    row, column = chosen["row"] + offsets, chosen["column"] + offsets
    is_inside = (offsets > 0) & (row < whole.row_end[owner]) & (column < whole.column_end[owner])
    ends = keys(every, whole.row), keys(every, whole.row_end)
    return distinct(*ends, keys(owner, row)[is_inside])


def _spaced(starts: Array, lengths: Array, most: int) -> Array:
    """Returns the points that cut intervals into equal parts of at most so many rows."""
    cuts = (lengths - 1).clip(0) // most
    own = np.repeat(np.arange(len(cuts)), cuts)
    return np.asarray(starts[own] + lengths[own] * (ranks_within(cuts) + 1) // (cuts[own] + 1))


def _mended(job: Job, routes: Routes, parts: Alignments) -> Alignments:
    """Aligns the windows around the parts' borders, and joins them with what lies between."""
    begins = begins_group(
        parts.route, (parts.boxes.row - routes.boxes.row[parts.route]) // LONGEST_PIECE
    )
    draft = Ruler(job, ruler.joined(parts, begins))
    flawless, is_pinch = pinching.flawless(job, draft.rescored())
    starts, stops = (
        keys(np.arange(len(draft.boxes)), row) for row in (draft.boxes.row, draft.boxes.row_end)
    )
    fixed = np.sort(np.concatenate([starts, stops, flawless[is_pinch]]))
    seams = keys(np.cumsum(begins) - 1, parts.boxes.row)[~begins]
    windows = distinct(np.searchsorted(fixed, seams[~np.isin(seams, fixed)])) - 1

    first, last = doubted = fixed[windows], fixed[windows + 1]
    nominal = _spaced(first, last - first, LONGEST_WINDOW)
    ends = np.append(flawless, stops[-1])[np.searchsorted(flawless, nominal)]
    ends = ends[ends < last[np.searchsorted(first, nominal) - 1]]
    points = distinct(starts, stops, ends, *doubted)
    which, rows = in_keys(points)
    at = np.flatnonzero(which[:-1] == which[1:])
    found = draft.between(which[at], rows[at], rows[at + 1])
    is_window = np.isin(np.searchsorted(fixed, points[at], "right") - 1, windows)
    drafted = Ruler(job, found[is_window]).rescored()
    again = boxes.aligned(job, routes[drafted.route].within(drafted.boxes), drafted.score)
    found = Alignments.concatenate([found[~is_window], replace(again, route=drafted.route)])
    found = found[np.argsort(np.argsort(is_window, kind="stable"))]
    return Ruler(job, ruler.joined(found, np.isin(points[at], np.append(starts, ends)))).rescored()
