"""Gives each piece its MAPQ. docs/long-reads.md has the formula, on which results depend."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.long_reads import covering
from pyswgpu.engine.long_reads.choosing import Pieces
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.stretches import bit_lengths
from pyswgpu.engine.long_reads.tables import Routes
from pyswgpu.model.quality import HIGHEST

# These were calibrated in benchmarks/long_reads.py.
_MOST_FOR_A_MISMATCH = 15
_FOR_A_SURE_LETTER = 1


def qualities(
    job: Job, routes: Routes, pieces: Pieces, matches: Array, edits: Array, is_optimal: Array
) -> Array:
    """The pieces have so many `matches`, and so many `edits` outside their long gaps."""
    scores, own = job.rules.scores, pieces.alignments.route
    common, crowding = routes.common[own], routes.crowding[own]
    # The rarer a piece's errors are, the more a mismatch of its rival tells.
    worth = (2 * bit_lengths(matches // (edits + 1)) - 4).clip(2, _MOST_FOR_A_MISMATCH)
    by_lead = np.where(
        pieces.rival > 0, pieces.lead * worth // (scores.match + scores.mismatch), 2 * HIGHEST
    )
    # A rival may have gone unseen unless enough of the piece's seeds were rare.
    rare = (matches - 2 * edits).clip(matches // 8) * (1000 - common * ~is_optimal) // 1000
    by_chance = _FOR_A_SURE_LETTER * (rare - job.genome.index.prefix_letters)
    # Among more copies than are listed, a lead tells only as far as the seeds set this one apart.
    by_seeds = by_lead.clip(max=2 * HIGHEST) * (1000 - crowding) // 1000
    quality = np.minimum(by_seeds, by_chance).clip(0, HIGHEST)
    return _shared(job, routes, pieces, quality)


def _shared(job: Job, routes: Routes, pieces: Pieces, quality: Array) -> Array:
    """A piece that is vouched for is as sure as a neighbour in the read that it adjoins."""
    one, other = covering.adjoining(job, pieces.alignments.boxes)
    inherits = routes.vouched[pieces.alignments.route[one]] & (np.abs(one - other) == 1)
    shared = quality.copy()
    np.maximum.at(shared, one[inherits], quality[other[inherits]])
    return shared
