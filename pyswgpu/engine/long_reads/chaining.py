"""Cuts reads into segments, and has the device find each segment's chains."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Ragged, ranks_within
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.tables import Boxes, Routes
from pyswgpu.plan import long_reads as plans
from pyswgpu.plan.long_reads import ANCHOR, BOX, CHAIN, SEGMENT_LETTERS


def chains(job: Job) -> Routes:
    """Returns each chain as a route of its own, in the order of the segments."""
    letters = job.task.queries.letters
    counts = -(-letters.lengths // SEGMENT_LETTERS)
    query, rank = np.repeat(np.arange(len(counts)), counts), ranks_within(counts)
    lengths = letters.lengths.astype(np.int64)[query]
    start, stop = (lengths * border // counts[query] for border in (rank, rank + 1))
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
    listed = Ragged.gathered(lists, ANCHOR)
    routes = Routes(
        boxes, listed, zeros + found["score"], zeros, zeros, lengths[own], zeros > 0
    ).fitted()
    seeds = routes.boxes.rows // job.rules.preset.stride + 1
    return replace(routes, common=(1000 * found["common"] // seeds).clip(max=1000))
