"""Finds where the alignments along routes had best begin and end."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.tables import Boxes, Routes
from pyswgpu.plan.long_reads import ANCHOR, END, EXTENDING_BYTES

# Results depend on these. They are estimates, not tuned.
_LONGEST, _MOST_STEPS = 1 << 14, 4  # an extension takes steps of at most so many rows
_DOUBTED = 100  # an anchor so near a route's end may be there by chance, so it is not relied on
_NEAR_THE_ORIGIN = 32  # a route that ends so near a circle's end is tried at its start too


def from_corners(job: Job, forwards: Boxes, backwards: Boxes) -> tuple[Array, Array]:
    """Returns the best END from the first corner of some boxes, and from the last one of others. It
    counts its rows and columns from that corner."""
    boxes = Boxes.concatenate([forwards, backwards])
    is_backwards = np.arange(len(boxes)) >= len(forwards)
    ends, left = np.zeros(len(boxes), END), np.flatnonzero((boxes.rows > 0) & (boxes.columns > 0))
    excess = (boxes.rows - _LONGEST).clip(0)
    boxes = replace(
        boxes, row=boxes.row + excess * is_backwards, row_end=boxes.row_end - excess * ~is_backwards
    )
    tasks = job.records(boxes[left])
    tasks["count"] = is_backwards[left]
    ends[left] = job.results(
        Work("extend", tasks, job.letters_of(boxes[left]), None, [Output(END)], EXTENDING_BYTES)
    )
    return ends[: len(forwards)], ends[len(forwards) :]


def extended(job: Job, routes: Routes) -> Routes:
    """Returns the routes with boxes that end where their alignments had best end."""
    boxes = routes.boxes
    first = routes.anchors_up_to(boxes.row + _DOUBTED) - 1
    last = (routes.anchors_up_to(boxes.row_end - _DOUBTED) - 1).clip(0)
    last += routes.end_of(last)[0] < boxes.row_end - _DOUBTED
    first, last = (
        np.where(first <= last, first, 0),
        np.where(first <= last, last, routes.anchors.lengths - 1),
    )
    routes = _grown(job, replace(routes, anchors=routes.anchors.part(first, last + 1)).fitted())
    if job.rules.circular and len(overhangs := _overhangs(job, routes)):
        overhangs = _grown(job, overhangs)
        overhangs = overhangs[(overhangs.boxes.rows > 0) & (overhangs.boxes.columns > 0)]
        routes = Routes.concatenate([routes, overhangs])
    return routes[unlike(routes.boxes, routes.score)]


def unlike(boxes: Boxes, scores: Array) -> Array:
    """Returns all boxes but those that share a corner with a better one, and are no longer."""
    kept = np.arange(len(boxes))
    for corner in (("row", "column"), ("row_end", "column_end")):
        own = boxes[kept]
        place = own.query, own.record, own.reverse, *(getattr(own, name) for name in corner)
        order = np.lexsort((-scores[kept], *place[::-1]))
        is_best = begins_group(*(each[order] for each in place))
        rows = own.rows[order]
        kept = kept[order[is_best | (rows > rows[is_best][np.cumsum(is_best) - 1])]]
    return kept


def _grown(job: Job, routes: Routes) -> Routes:
    return replace(routes, boxes=both_ways(job, routes, routes.boxes)[0])


def both_ways(job: Job, routes: Routes, boxes: Boxes) -> tuple[Boxes, Array]:
    """Extends a box of each route as far as the route may go. Returns it, and what that earns."""
    record_ends, earned = job.task.targets.lengths[boxes.record], np.zeros(len(boxes), np.int64)
    lowest, highest = routes.lowest, routes.highest
    for _ in range(_MOST_STEPS):
        after, before = from_corners(
            job,
            boxes.between((boxes.row_end, boxes.column_end), (highest, record_ends)),
            boxes.between((lowest, 0 * boxes.column), (boxes.row, boxes.column)),
        )
        first = boxes.row - before["row"], boxes.column - before["column"]
        last = boxes.row_end + after["row"], boxes.column_end + after["column"]
        boxes, earned = boxes.between(first, last), earned + before["score"] + after["score"]
        goes_back, goes_on = (end["row"] > _LONGEST - _DOUBTED for end in (before, after))
        if not (goes_back | goes_on).any():
            break
        lowest = np.where(goes_back, lowest, boxes.row)
        highest = np.where(goes_on, highest, boxes.row_end)
    return boxes, earned


def _overhangs(job: Job, routes: Routes) -> Routes:
    """Returns an empty route beyond the origin, for each end of a route that reaches a circle's end
    before its read's."""
    boxes, size = routes.boxes, job.task.targets.lengths[routes.boxes.record]
    distances = np.append(size - boxes.column_end, boxes.column)
    rows = np.append(boxes.row_end + size - boxes.column_end, boxes.row - boxes.column)
    columns, twice = np.append(0 * size, size), np.tile(np.arange(len(routes)), 2)
    kept = np.flatnonzero(
        (distances <= _NEAR_THE_ORIGIN) & (rows > 0) & (rows < boxes.length[twice])
    )
    own, corner, anchors = (
        routes[twice[kept]],
        (rows[kept], columns[kept]),
        np.zeros(len(kept), ANCHOR),
    )
    anchors["row"], anchors["column"] = corner
    return replace(
        own,
        boxes=own.boxes.between(corner, corner),
        anchors=Ragged.packed(anchors, np.ones(len(kept), np.int64)),
        score=0 * own.score,
        lowest=0 * own.lowest,
        highest=own.boxes.length,
        vouched=np.ones(len(kept), bool),
    )
