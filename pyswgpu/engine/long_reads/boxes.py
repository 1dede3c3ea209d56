"""Aligns boxes from corner to corner, exactly.

The kernel of kernels/long_reads/align.h takes a box in a band that it proves. If that is too wide,
the pair engine does. Both choose the same path among equals, so no result depends on which it was.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.tables import Alignments, Routes
from pyswgpu.engine.pairs import solving
from pyswgpu.engine.pairs.kernels import NO_SCORE
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.model.scoring.scheme import MODES
from pyswgpu.plan import long_reads as plans
from pyswgpu.plan.long_reads import ALIGNED

_TOO_MUCH = 1 << 62
_NO_DRAFT = -(1 << 29)  # the kernel gives a lower score if it had no room for a draft


def aligned(job: Job, routes: Routes, known: Array | int = NO_SCORE) -> Alignments:
    """Returns the optimal alignment of each route's box. The anchors only make it quicker, and so
    does the score of a `known` alignment."""
    parts = job.task.device.replanning(partial(_in_rounds, job, routes, known))
    none = np.arange(0)
    found = Alignments.concatenate(
        parts or [Alignments(routes.boxes, none, Ragged.blank(0, np.int32), none)]
    )
    return found[np.argsort(found.route)]


def _in_rounds(job: Job, routes: Routes, known: Array | int) -> list[Alignments]:
    """Tries the boxes with as much scratch memory as they are known to need, until all are done."""
    device, boxes, parts = job.task.device, routes.boxes, []
    job.genome.on(device)  # which changes the budget
    most = plans.most_scratch(device.info, device.budget, boxes.rows)
    needs = plans.first_scratch(device.info, boxes.rows).clip(max=most)
    needs[(most == 0) | (_work(job, routes, 0).costs > job.room())] = _TOO_MUCH
    least, left = np.zeros(len(boxes), np.int64) + known, np.ones(len(boxes), bool)
    while len(rows := np.flatnonzero(left & (needs <= most))):
        rows = rows[np.argsort(-needs[rows], kind="stable")]  # so that no long task comes last
        for some, (found, runs) in job.planned(_work(job, routes[rows], int(needs[rows[0]]))):
            own, is_done = rows[some], found["needs"] == 0
            needs[own], left[own] = found["needs"].astype(np.int64) << 10, ~is_done
            least[own] = np.where(found["score"] > _NO_DRAFT, found["score"], least[own])
            listed = Ragged(runs, *(found[name].astype(np.int64) for name in ("first_run", "runs")))
            parts.append(Alignments(boxes[own], least[own], listed, own)[is_done])
    for guessing in (False, True):
        if len(rows := np.flatnonzero(left & ((least == NO_SCORE) == guessing))):
            parts.append(_by_the_pair_engine(job, routes, rows, least[rows], guessing))
    return parts


def _work(job: Job, routes: Routes, scratch: int) -> Work:
    boxes = routes.boxes
    outputs = Output(ALIGNED), Output(np.int32, 2 * boxes.rows + 2, 1)
    return Work(
        "align", job.records(boxes), job.letters_of(boxes), routes.anchors, outputs, scratch
    )


def _by_the_pair_engine(
    job: Job, routes: Routes, rows: Array, least: Array, guessing: bool
) -> Alignments:
    boxes, task = routes.boxes[rows], job.task
    task = replace(
        task, setup=replace(task.setup, scoring=replace(task.scoring, mode=MODES["global"]))
    )
    pairs = Pairs(boxes.query, boxes.record, boxes.reverse, boxes.column, boxes.column_end)
    ends = solving.solve(task, pairs, least, paths=True, guessing=guessing, rows=boxes.interval)
    if (ends.score < least).any():
        task.device.fail("its score is below that of a known alignment")
    assert ends.paths is not None
    runs = replace(ends.paths.runs, data=ends.paths.runs.data.astype(np.int32, copy=False))
    return Alignments(boxes, ends.score.astype(np.int64), runs, rows)
