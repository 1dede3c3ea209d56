"""Gathers and encodes the letters that a launch needs."""

import numpy as np

from pyswgpu.arrays import Array, Ragged, starts_of
from pyswgpu.plan.pairs import STRETCH_FACTOR
from pyswgpu.scoring import Scoring


def both_strands(letters: Array, scoring: Scoring, with_reverse: bool) -> Array:
    """The codes, and if asked a separator and their reverse complement."""
    if not with_reverse:
        return scoring.encode(letters)
    parts = [
        scoring.encode(letters),
        np.zeros(1, np.uint8),
        scoring.encode_reverse_complement(letters),
    ]
    return np.concatenate(parts)


def staged(items: Ragged, reverse: Array, scoring: Scoring) -> tuple[Array, Array]:
    """Codes that hold every item, on its strand, and where each begins in them."""
    extent = items.extent()
    if extent.stop - extent.start < STRETCH_FACTOR * (int(items.lengths.sum()) + len(items)):
        letters, starts = items.data[extent], items.starts - extent.start
    else:
        letters, starts = items.flat(), starts_of(items.lengths)
    if not reverse.any():
        return scoring.encode(letters), starts
    mirrored = 2 * len(letters) + 1 - starts - items.lengths
    return both_strands(letters, scoring, True), np.where(reverse, mirrored, starts)
