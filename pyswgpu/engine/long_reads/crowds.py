"""Picks the routes of reads that lie in a repeat of many copies.

Seeds are thinned out there, so they hardly tell the copies apart. Each route is therefore given a
*trial*, which is an extension both ways from one anchor, and costs far less than its alignment.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.engine.long_reads import covering, extending
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Boxes, Routes

# Results depend on these. They were chosen for accuracy on tandem and scattered repeats.
_CROWDED = 250  # a route with this crowding gets a trial before it is aligned
_MOST_TRIED = 64  # if a read's best route is crowded, so many of its best all get one
_MOST_RIVALS = 2  # for each part of a read
_NEAR = 16_000  # the rows by which a lesser route may be extended
_DROP_MATCHES = 25  # a trial gives up sooner than an extension, so its band is narrower


def candidates(job: Job, routes: Routes) -> Routes:
    """Returns the routes that are worth aligning."""
    is_kept, is_crowded = covering.are_candidates(routes), routes.crowding >= _CROWDED
    order = np.lexsort((-routes.score, routes.boxes.query))
    ranks = ranks_in_groups(routes.boxes.query[order])
    has_crowded_best = is_crowded[order[np.arange(len(order)) - ranks]]
    routes = _kept_near(routes, order[(ranks > 0) & ~has_crowded_best])
    is_tried = (has_crowded_best & (ranks < _MOST_TRIED)) | (is_kept & is_crowded)[order]
    if not is_tried.any():
        return routes[is_kept]
    # A read's best route stays whatever its trial shows, since a long gap may cut that short.
    dropped, tried = order[is_tried & (ranks > 0)], order[is_tried]
    is_kept[dropped] = routes.vouched[dropped]
    boxes, scores = _trials(job, routes[tried])
    own = extending.unlike(boxes, scores)
    is_kept[tried[own[_best_in_each_part(boxes[own], scores[own])]]] = True
    return routes[is_kept]


def _kept_near(routes: Routes, lesser: Array) -> Routes:
    """Beside a good route, a lesser one is not worth following through a whole tandem array."""
    lowest, highest, boxes = routes.lowest.copy(), routes.highest.copy(), routes.boxes
    lowest[lesser] = np.maximum(lowest, boxes.row - _NEAR)[lesser]
    highest[lesser] = np.minimum(highest, boxes.row_end + _NEAR)[lesser]
    return replace(routes, lowest=lowest, highest=highest)


def _trials(job: Job, routes: Routes) -> tuple[Boxes, Array]:
    """Returns how far each route's trial gets, and its score."""
    corner = routes.start_of(routes.anchors.lengths // 2)
    impatient = replace(job, rules=replace(job.rules, drop_matches=_DROP_MATCHES))
    return extending.both_ways(impatient, routes, routes.boxes.between(corner, corner))


def _best_in_each_part(boxes: Boxes, scores: Array) -> Array:
    """Returns the trials that win a part of their read, and those that score most there after
    them."""
    winners, start, stop = covering.painted(boxes, scores)
    part, trial = covering.overlaps(boxes, boxes.query[winners], start, stop)
    first, last = (end[trial] for end in boxes.interval)
    shared = np.minimum(stop[part], last) - np.maximum(start[part], first)
    there = scores[trial] * shared // (last - first).clip(1)
    order = np.lexsort((covering.lots(boxes)[trial], -there, trial != winners[part], part))
    return np.asarray(trial[order[ranks_in_groups(part[order]) <= _MOST_RIVALS]])
