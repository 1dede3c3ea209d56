"""Cuts reads into segments, and has the device find each segment's chains."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.tables import Boxes, Parts, Routes
from pyswgpu.plan import long_reads as plans
from pyswgpu.plan.long_reads import ANCHOR, BOX, CHAIN, SEGMENT_LETTERS


def chains(job: Job, parts: Parts) -> Routes:
    """Returns each chain in these parts as a route of its own."""
    letters = job.task.queries.letters
    counts = -(-(parts.stop - parts.start) // SEGMENT_LETTERS)
    part, rank = np.repeat(np.arange(len(counts)), counts), ranks_within(counts)
    parts = parts[part]
    query, lengths = parts.query, letters.lengths.astype(np.int64)[parts.query]
    start, stop = (
        parts.start + (parts.stop - parts.start) * border // counts[part]
        for border in (rank, rank + 1)
    )
    segments = np.zeros(len(query), BOX)
    segments["row"], segments["rows"], segments["columns"] = start, stop - start, lengths
    matches = ((stop - start) * plans.MOST_MATCHES // SEGMENT_LETTERS).clip(plans.FEWEST_MATCHES)
    outputs = Output(CHAIN, plans.MOST_CHAINS, 1), Output(ANCHOR, matches, 2)
    work = Work(
        "chain", segments, letters[query].part(start, stop), None, outputs, plans.CHAINING_BYTES
    )

    tables, lists = [np.zeros(0, CHAIN)], []
    for rows, (found, anchors) in job.launches(work):
        found = found[np.argsort(found["segment"], kind="stable")]
        found["segment"] += rows.start
        tables.append(found)
        lists.append(Ragged(anchors, found["first_anchor"], found["anchors"]))
    found = np.concatenate(tables)
    own, zeros = found["segment"], np.zeros(len(found), np.int64)
    boxes = Boxes(
        query[own], lengths[own], zeros + found["record"], found["reverse"] > 0, *[zeros] * 4
    )
    listed, scores = Ragged.gathered(lists, ANCHOR), zeros + found["score"]
    routes = Routes(
        boxes, listed, scores, zeros, _crowding(own, scores), zeros, lengths[own], zeros > 0
    ).fitted()
    seeds = routes.boxes.rows // job.rules.preset.stride + 1
    return replace(routes, common=(1000 * found["common"] // seeds).clip(max=1000))


def _crowding(segment: Array, scores: Array) -> Array:
    """Where a segment's list is full, a chain that was left out may equal the worst in it."""
    firsts = np.flatnonzero(begins_group(segment))
    counts = np.diff(firsts, append=len(segment))
    worst = np.minimum.reduceat(scores, firsts) * (counts == plans.MOST_CHAINS)
    return np.asarray(1000 * np.repeat(worst, counts) // scores)
