"""Proves that no alignment of a piece's letters scores more, anywhere in the genome.

The piece's rows are cut into seeds. An alignment that shares no pair of letters with the piece
matches only seeds whose hits lie on nearby diagonals, and loses at least the `break_cost` for each
of the others. If that is as much as the piece loses, it is no better.

An alignment that does share a pair is no better between the pairs that it shares, since the piece
is the optimum of its box. It could only begin or end better. Far from an end the seeds rule that
out too, and near an end the kernel tries every way.
"""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.long_reads import covering, stretches
from pyswgpu.engine.long_reads.launching import Job, Output
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.model.mapping.index import KEY_LETTERS
from pyswgpu.model.mapping.long_rules import SHORTEST_SEED
from pyswgpu.plan.long_reads import COUNT, MOST_CHECKED_ROWS

_NEEDED_PERCENT = 60  # seeds are so long that breaking this share of them would do


def are_optimal(job: Job, pieces: Alignments) -> Array:
    """Marks the proven pieces. For a read's only piece, the proof is for the whole read."""
    rules, boxes, cost = job.rules, pieces.boxes, job.rules.break_cost()
    is_whole = ~covering.are_contested(boxes)
    before, after = boxes.row * is_whole, (boxes.length - boxes.row_end) * is_whole
    losses = rules.match * (before + boxes.rows + after) - pieces.score
    shortest = max(job.genome.index.prefix_letters - 1, SHORTEST_SEED, -(-cost // rules.match))
    letters = (cost * boxes.rows * _NEEDED_PERCENT // (100 * losses.clip(1))).clip(
        shortest, KEY_LETTERS
    )
    # Clipping can break a seed at each end for as little as a match.
    needed, proven = losses + 2 * max(cost - rules.match, 0), losses == 0
    has_hope = (boxes.rows // letters * cost >= needed) & (
        np.maximum(before, after) <= MOST_CHECKED_ROWS
    )
    tried = np.flatnonzero(has_hope & ~proven & (shortest <= KEY_LETTERS))
    if not len(tried):
        return np.asarray(proven)

    reach, clips = losses[tried] // rules.long_extend, (before[tried], after[tried])
    parts = stretches.of(job, pieces[tried], letters[tried], reach, clips)
    counts = job.results(parts.work("count", Output(COUNT)))
    is_first, is_last = parts.tasks["ends"] & 1 > 0, parts.tasks["ends"] & 2 > 0
    firsts, owner = np.flatnonzero(is_first), parts.owner
    broken = np.minimum(
        *(
            np.add.reduceat(counts[name], firsts, dtype=np.int64)
            for name in ("broken", "other_broken")
        )
    )

    up_to = np.cumsum(counts["gain"], dtype=np.int64)
    earlier = up_to - counts["gain"]
    head_starts = [rules.match * (clip[owner] - 1) + cost for clip in clips]
    from_start = head_starts[0] + earlier - earlier[is_first][owner] + counts["gain_from_start"]
    to_end = head_starts[1] + up_to[is_last][owner] - up_to + counts["gain_to_end"]
    holds = (counts["ends_hold"] > 0) & (is_first | (from_start <= 0)) & (is_last | (to_end <= 0))
    proven[tried] = np.logical_and.reduceat(holds, firsts) & (broken * cost >= needed[tried])
    return np.asarray(proven)
