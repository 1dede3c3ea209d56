"""Breaks routes where the letters between two anchors do not align, are an inversion, or have moved
there from between two others."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, distinct
from pyswgpu.engine.long_reads import covering, extending
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Boxes, Routes, keys

# These are scores of routes, which are about their letters. Results depend on them.
_LEAST_INVERSION, _LEAST_MOVED = 28, 100


def broken(job: Job, routes: Routes) -> Routes:
    """What counts between two anchors is what is left after extending into it from both sides."""
    routes = replace(routes, anchors=_packed(routes.anchors))
    inner, in_read, in_record = _between_anchors(routes)
    moves = _moves(routes, inner, in_read, in_record)
    inner, before = inner[in_read == in_record], in_read[in_read == in_record]
    gaps = _gaps_before(routes, far := np.append(before, _far_apart(job, routes)))
    after, until = extending.from_corners(job, gaps, gaps)
    unexplained = np.minimum(
        gaps.rows - after["row"] - until["row"], gaps.columns - after["column"] - until["column"]
    )
    most = np.full(len(far), job.rules.preset.unexplained)
    most[: len(inner)] = routes.boxes.rows[inner] // 2
    vouched = np.isin(np.arange(len(routes)), inner[(unexplained > most)[: len(inner)]])
    return _split(replace(routes, vouched=vouched), distinct(far[unexplained > most], moves))


def _moves(routes: Routes, inner: Array, in_read: Array, in_record: Array) -> Array:
    """Returns the anchors after an insertion and after a deletion that are one moved block. A
    repeat that merely has no anchors at two of its copies is none."""
    inserted, deleted = _gaps_before(routes, in_read), _gaps_before(routes, in_record)
    excess = np.minimum(inserted.rows - inserted.columns, deleted.columns - deleted.rows)
    is_moved = (2 * excess > routes.boxes.rows[inner]) & (routes.score[inner] >= _LEAST_MOVED)
    return np.append(in_read[is_moved], in_record[is_moved])


def _packed(anchors: Ragged) -> Ragged:
    is_packed = anchors.total == len(anchors.data) and (np.diff(anchors.starts) > 0).all()
    return anchors if is_packed else anchors.compacted()


def _gaps_before(routes: Routes, anchors: Array) -> Boxes:
    """Returns the boxes between these anchors, numbered through all routes, and the ones before."""
    owners = np.searchsorted(routes.anchors.starts, anchors, "right") - 1
    own, numbers = routes[owners], anchors - routes.anchors.starts[owners]
    return own.boxes.between(own.end_of(numbers - 1), own.start_of(numbers))


def _far_apart(job: Job, routes: Routes) -> Array:
    """Returns the anchors before which both sequences have more letters than may go unexplained."""
    anchors, most = routes.anchors.data, job.rules.preset.unexplained
    is_far = np.zeros(len(anchors), bool)
    is_far[1:] = anchors["row"][1:] - anchors["row"][:-1] - anchors["length"][:-1] > most
    is_far[routes.anchors.starts] = False
    far = np.flatnonzero(is_far)
    return np.asarray(far[_gaps_before(routes, far).columns > most])


def _between_anchors(routes: Routes) -> tuple[Array, Array, Array]:
    """Returns the routes that lie between two anchors of a better one in the read, and between two
    of its anchors in the record. The later anchor of each two is returned too."""
    boxes = routes.boxes
    winners, start, _ = covering.painted(boxes, routes.score)
    middles = keys(boxes.query, np.add(*boxes.interval) // 2)
    hosts = winners[np.searchsorted(keys(boxes.query[winners], start), middles, "right") - 1]
    is_near = (boxes.column < boxes.column_end[hosts]) & (boxes.column_end > boxes.column[hosts])
    is_near &= (boxes.record == boxes.record[hosts]) & (hosts != np.arange(len(routes)))
    inner = np.flatnonzero(is_near & (routes.score >= _LEAST_INVERSION))
    own, host, is_inside, later = boxes[inner], routes[hosts[inner]], np.ones(len(inner), bool), []
    sides = ("row", host.boxes.turned(*own.interval)), ("column", (own.column, own.column_end))
    for side, (name, (start, stop)) in enumerate(sides):
        after = host.anchors_up_to((start + stop) // 2, name)
        is_inside &= (after > 0) & (after < host.anchors.lengths)
        after = after.clip(1).clip(max=host.anchors.lengths - 1)
        gap = host.end_of((after - 1).clip(0))[side], host.start_of(after)[side]
        is_inside &= 2 * (np.minimum(stop, gap[1]) - np.maximum(start, gap[0])) > stop - start
        later.append(host.anchors.starts + after)
    is_inside &= (later[0] != later[1]) | (own.reverse != host.boxes.reverse)
    return inner[is_inside], later[0][is_inside], later[1][is_inside]


def _split(routes: Routes, breaks: Array) -> Routes:
    """Begins a new route at each of these anchors. No part may be extended over the next."""
    if not len(breaks):
        return routes
    data, firsts = routes.anchors.data, distinct(routes.anchors.starts, breaks)
    owners = np.searchsorted(routes.anchors.starts, firsts, "right") - 1
    parts = replace(
        routes[owners], anchors=Ragged(data, firsts, np.diff(firsts, append=len(data)))
    ).fitted()
    follows = np.isin(firsts, breaks)
    precedes = np.roll(follows, -1)
    letters = np.add.reduceat(data["length"], firsts, dtype=np.int64)
    return replace(
        parts,
        score=np.where(follows | precedes, letters, parts.score),
        lowest=np.where(follows, np.roll(parts.boxes.row_end, 1), parts.lowest),
        highest=np.where(precedes, np.roll(parts.boxes.row, -1), parts.highest),
    )
