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
    routes, crowded = _routes_in(job, Parts(np.arange(len(lengths)), 0 * lengths, lengths))
    choice, known = _Choice(job, routes), 0
    for _ in range(1, _MOST_ROUNDS):
        found = choice.pieces.alignments
        again = crowded[np.isin(crowded, found.boxes.query[found.route >= known])]
        left = _left(found.boxes, again, lengths)
        if not len(left := left[(left.stop - left.start) * job.rules.match >= job.rules.least]):
            break
        (routes, crowded), known = _routes_in(job, left), len(choice.routes)
        choice.add(routes)
    choice.add(welding.welded(job, choice.routes, choice.pieces.alignments))
    return choice.routes, choice.pieces


def _routes_in(job: Job, parts: Parts) -> tuple[Routes, Array]:
    """Returns the routes that are worth aligning, and the reads with a full list of chains."""
    chains = chaining.chains(job, parts)
    routes = breaking.broken(job, joining.routes(chains, job.rules))
    routes = extending.extended(job, crowds.candidates(job, routes))
    return routes, distinct(chains.boxes.query[chains.crowding > 0])


class _Choice:
    """Holds the `routes` that have been aligned so far, and the best `pieces` among them."""

    def __init__(self, job: Job, routes: Routes) -> None:
        self._job, self.routes, self._found = job, routes, aligning.aligned(job, routes)
        self.pieces = choosing.pieces(job, routes, self._found)

    def add(self, routes: Routes) -> None:
        """Aligns more routes, and chooses the pieces of their reads afresh."""
        if not len(routes):
            return
        found, reads = aligning.aligned(self._job, routes), routes.boxes.query
        found = replace(found, route=found.route + len(self.routes))
        self.routes = Routes.concatenate([self.routes, routes])
        self._found = found = Alignments.concatenate([self._found, found])
        fresh = choosing.pieces(self._job, self.routes, found[np.isin(found.boxes.query, reads)])
        kept = self.pieces[~np.isin(self.pieces.alignments.boxes.query, reads)]
        every = Pieces.concatenate([kept, fresh])
        self.pieces = every[np.argsort(every.alignments.boxes.query, kind="stable")]


def _left(boxes: Boxes, reads: Array, lengths: Array) -> Parts:
    """Returns the parts of these reads before, between and after their boxes."""
    boxes = boxes[np.isin(boxes.query, reads)]
    starts, stops = (keys(boxes.query, end) for end in boxes.interval)
    query, start = in_keys(np.sort(np.append(keys(reads, 0 * reads), stops)))
    _, stop = in_keys(np.sort(np.append(starts, keys(reads, lengths[reads]))))
    return Parts(query, start, stop)
