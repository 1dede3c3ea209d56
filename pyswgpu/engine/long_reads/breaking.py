"""Breaks routes where the letters between two anchors do not align, or are an inversion."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, distinct
from pyswgpu.engine.long_reads import covering, extending
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Boxes, Routes, keys

_LEAST_INVERSION = 28  # the score of its route, which is about its letters; results depend on it


def broken(job: Job, routes: Routes) -> Routes:
    """What counts between two anchors is what is left after extending into it from both sides."""
    routes = replace(routes, anchors=_packed(routes.anchors))
    inner, before = _turned_between_anchors(routes)
    gaps = _gaps_before(routes, far := np.append(before, _far_apart(job, routes)))
    after, until = extending.from_corners(job, gaps, gaps)
    unexplained = np.minimum(
        gaps.rows - after["row"] - until["row"], gaps.columns - after["column"] - until["column"]
    )
    most = np.full(len(far), job.rules.preset.unexplained)
    most[: len(inner)] = routes.boxes.rows[inner] // 2
    vouched = np.isin(np.arange(len(routes)), inner[(unexplained > most)[: len(inner)]])
    return _split(replace(routes, vouched=vouched), distinct(far[unexplained > most]))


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


def _turned_between_anchors(routes: Routes) -> tuple[Array, Array]:
    """Returns the routes that lie between two anchors of a better one on the other strand, in both
    the read and the record. The later of those anchors is returned too."""
    boxes = routes.boxes
    winners, start, _ = covering.painted(boxes, routes.score)
    middle = np.add(*boxes.interval) // 2
    hosts = winners[
        np.searchsorted(keys(boxes.query[winners], start), keys(boxes.query, middle), "right") - 1
    ]
    is_turned = (boxes.record == boxes.record[hosts]) & (boxes.reverse != boxes.reverse[hosts])
    inner = np.flatnonzero(is_turned & (routes.score >= _LEAST_INVERSION))
    own, host = boxes[inner], routes[hosts[inner]]
    start, stop = host.boxes.turned(*own.interval)
    after = host.anchors_up_to((start + stop) // 2)
    is_inside = (after > 0) & (after < host.anchors.lengths)
    after = after.clip(1).clip(max=host.anchors.lengths - 1)
    (row, column), (row_end, column_end) = host.end_of((after - 1).clip(0)), host.start_of(after)
    is_inside &= 2 * (np.minimum(stop, row_end) - np.maximum(start, row)) > own.rows
    is_inside &= (
        2 * (np.minimum(own.column_end, column_end) - np.maximum(own.column, column)) > own.columns
    )
    return inner[is_inside], (host.anchors.starts + after)[is_inside]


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
