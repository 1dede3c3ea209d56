"""Finds the pieces of a batch of reads, from their chains to the choice among their alignments."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, distinct
from pyswgpu.engine.long_reads import (
    aligning,
    breaking,
    chaining,
    choosing,
    crowds,
    extending,
    joining,
    welding,
)
from pyswgpu.engine.long_reads.choosing import Pieces
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Alignments, Boxes, Parts, Routes, in_keys, keys

_MOST_ROUNDS = 4  # results depend on it


def pieces(job: Job) -> tuple[Routes, Pieces]:
    """Returns the aligned routes, and the pieces by read and along each read as it was given.

    A repeat's copies can fill a list of chains, and crowd out those of the letters beside it. So
    what is left of such a read gets another round, as long as that finds anything.
    """
    lengths = job.task.queries.letters.lengths.astype(np.int64)
    routes, chosen, again = _in_parts(job, Parts(np.arange(len(lengths)), 0 * lengths, lengths))
    # Going on beyond a circle's origin could lead into a piece that is already chosen.
    linear, shortest = replace(job, rules=replace(job.rules, circular=False)), job.rules.least
    for _ in range(1, _MOST_ROUNDS):
        left = _left(chosen.alignments.boxes, again, lengths)
        if not len(left := left[(left.stop - left.start) * job.rules.match >= shortest]):
            break
        more_routes, more, again = _in_parts(linear, left)
        chosen = _together(chosen, replace(more, alignments=_after(routes, more.alignments)))
        routes = Routes.concatenate([routes, more_routes])
    return routes, chosen


def _in_parts(job: Job, parts: Parts) -> tuple[Routes, Pieces, Array]:
    """Also returns the reads that have got a piece, and have had a full list of chains."""
    chains = chaining.chains(job, parts)
    routes = breaking.broken(job, joining.routes(chains, job.rules))
    routes = extending.extended(job, crowds.candidates(job, routes))
    found = aligning.aligned(job, routes)
    chosen = choosing.pieces(job, routes, found)
    if len(welded := welding.welded(job, routes, chosen.alignments)):
        found = found[np.isin(found.boxes.query, welded.boxes.query)]
        found = Alignments.concatenate([found, _after(routes, aligning.aligned(job, welded))])
        routes = Routes.concatenate([routes, welded])
        stays = ~np.isin(chosen.alignments.boxes.query, welded.boxes.query)
        chosen = _together(chosen[stays], choosing.pieces(job, routes, found))
    crowded = distinct(chains.boxes.query[chains.crowding > 0])
    return routes, chosen, crowded[np.isin(crowded, chosen.alignments.boxes.query)]


def _after(routes: Routes, found: Alignments) -> Alignments:
    """Returns the alignments as they are once their own routes follow these."""
    return replace(found, route=found.route + len(routes))


def _together(*lists: Pieces) -> Pieces:
    every = Pieces.concatenate(lists)
    boxes = every.alignments.boxes
    return every[np.lexsort((boxes.interval[0], boxes.query))]


def _left(boxes: Boxes, reads: Array, lengths: Array) -> Parts:
    """Returns the parts of these reads before, between and after their boxes."""
    boxes = boxes[np.isin(boxes.query, reads)]
    starts, stops = (keys(boxes.query, end) for end in boxes.interval)
    query, start = in_keys(np.sort(np.append(keys(reads, 0 * reads), stops)))
    _, stop = in_keys(np.sort(np.append(starts, keys(reads, lengths[reads]))))
    return Parts(query, start, stop)
