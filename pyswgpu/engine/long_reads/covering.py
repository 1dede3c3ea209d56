"""Gives each part of a read to the best box that covers it, and picks the routes worth aligning."""

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, distinct, ranks_in_groups, ranks_within
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Boxes, Routes, in_keys, keys
from pyswgpu.plan.long_reads import LEAST_CHAIN

# Results depend on these. They were chosen for time and accuracy in benchmarks/long_reads.py.
_CLOSE_PERCENT = 70  # a rival is aligned if it matches this share of the winner's letters
_MOST_RIVALS = 4  # for each part of a read, and as many again that cover only some of it
_LEAST_SHARE = 8  # those must have one in so many of the winner's letters
_ADJOINING = 200  # the most columns between two boxes that adjoin
_LEAST_HIDDEN = 100  # the letters of a route that is worth finding behind a winner


def lots(boxes: Boxes) -> Array:
    """Returns numbers that break ties at random, so that reads spread over a repeat's copies."""
    mixed = (boxes.length * 1_000_003 + boxes.column * 8191 + boxes.record).astype(np.uint64)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.asarray(mixed)


def painted(boxes: Boxes, scores: Array) -> tuple[Array, Array, Array]:
    """Returns the winning box, the start and the stop of each part, along the reads as given."""
    starts, stops = (keys(boxes.query, end) for end in boxes.interval)
    borders, order = distinct(starts, stops), np.lexsort((lots(boxes), -scores))
    first, stop = np.searchsorted(borders, starts[order]), np.searchsorted(borders, stops[order])
    ranks = np.repeat(np.arange(len(order)), stop - first)
    best = np.full(len(borders), len(order))
    np.minimum.at(best, first[ranks] + ranks_within(stop - first), ranks)
    changes = np.flatnonzero(begins_group(best))
    won = np.flatnonzero(best[changes] < len(order))
    positions = in_keys(borders[changes])[1]
    return order[best[changes[won]]], positions[won], positions[won + 1]


def overlaps(boxes: Boxes, query: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    """Returns each pair of a part of a read and a box that overlap. The parts must be in order."""
    starts, stops = (keys(boxes.query, end) for end in boxes.interval)
    first = np.searchsorted(keys(query, stop), starts, "right")
    counts = np.searchsorted(keys(query, start), stops) - first
    return np.repeat(first, counts) + ranks_within(counts), np.repeat(np.arange(len(boxes)), counts)


def adjoining(job: Job, boxes: Boxes) -> tuple[Array, Array]:
    """Returns every two boxes of a read, both ways round, of which one begins in the genome about
    where the other ends. On a circle that may be across the origin."""
    order = np.lexsort((boxes.record, boxes.query))
    groups, every = np.empty_like(order), np.arange(len(boxes))
    groups[order] = np.cumsum(begins_group(boxes.query[order], boxes.record[order]))
    starts, stops = keys(groups, boxes.column), keys(groups, boxes.column_end)
    if job.rules.circular:
        stops = np.append(stops, stops - job.task.targets.lengths[boxes.record])
        every = np.tile(every, 2)
    order = np.argsort(starts, kind="stable")
    first, stop = np.searchsorted(starts[order], [stops - _ADJOINING, stops + _ADJOINING + 1])
    one, other = (
        np.repeat(every, stop - first),
        order[np.repeat(first, stop - first) + ranks_within(stop - first)],
    )
    one, other = one[one != other], other[one != other]
    return np.append(one, other), np.append(other, one)


def are_contested(boxes: Boxes) -> Array:
    """Marks the boxes whose read has another."""
    return np.asarray(np.bincount(boxes.query)[boxes.query] > 1)


def are_candidates(routes: Routes) -> Array:
    """Marks the routes that win a part of their read, and their closest rivals there. Where a
    winner matches next to nothing, as in a long gap, the routes that it hides compete again."""
    is_kept = ~are_contested(routes.boxes) | routes.vouched
    contested = np.flatnonzero(are_contested(routes.boxes))
    for _ in range(2):
        best, hidden = _best_and_hidden(routes[contested])
        is_kept[contested[best]], contested = True, contested[hidden]
    return np.asarray(is_kept)


def _best_and_hidden(routes: Routes) -> tuple[Array, Array]:
    boxes = routes.boxes
    winners, start, stop = painted(boxes, routes.score)
    part, route = overlaps(boxes, boxes.query[winners], start, stop)
    start, stop = (
        np.maximum(start[part], boxes.interval[0][route]),
        np.minimum(stop[part], boxes.interval[1][route]),
    )
    # The winner's letters are counted only where each route lies too.
    letters, there = np.split(
        _letters_in(routes, np.append(route, winners[part]), np.tile(start, 2), np.tile(stop, 2)), 2
    )
    won, wins = np.zeros(len(winners), np.int64), route == winners[part]
    won[part[wins]] = letters[wins]

    def closest(is_close: Array, most: int) -> Array:
        at = np.flatnonzero(is_close & (won[part] >= LEAST_CHAIN))
        at = at[np.lexsort((lots(boxes)[route[at]], -letters[at], ~wins[at], part[at]))]
        return np.asarray(route[at[ranks_in_groups(part[at]) < most]])

    is_whole = 100 * letters >= _CLOSE_PERCENT * won[part]
    is_partial = (
        ~is_whole
        & (100 * letters >= _CLOSE_PERCENT * there)
        & (_LEAST_SHARE * letters >= won[part])
    )
    best = np.append(closest(is_whole, 1 + _MOST_RIVALS), closest(is_partial, _MOST_RIVALS))
    return best, distinct(route[(letters >= _LEAST_HIDDEN) & (letters > 4 * there)])


def _letters_in(routes: Routes, numbers: Array, start: Array, stop: Array) -> Array:
    """Returns the letters that these routes' anchors match in these intervals of their reads."""
    anchors = routes.anchors.compacted()
    before, own = np.append(0, np.cumsum(anchors.data["length"])), routes[numbers]

    def up_to(rows: Array) -> Array:
        begun = own.anchors_up_to(rows)
        beyond = (own.end_of((begun - 1).clip(0))[0] - rows).clip(0) * (begun > 0)
        return np.asarray(before[anchors.starts[numbers] + begun] - beyond)

    first, last = own.boxes.turned(start, stop)
    return np.asarray(up_to(last) - up_to(first))
