"""Which letters a block holds. Knowing that spares a later check of them all, on one thread."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.sequences import TERMINATOR

_SCANNED_AT_ONCE = 1 << 22
_GLANCE = 1 << 16  # enough to tell proteins


def mostly_bases(letters: Array, terminators: int) -> bytes | None:
    """Their repertoire, if it is of capitals and quickly found."""
    others = []
    for chunk in np.split(letters, range(_GLANCE, len(letters), _SCANNED_AT_ONCE)):
        unusual = chunk | 2 != ord("C")  # nor A
        for letter in b"GTN":
            unusual &= chunk != letter
        if 16 * np.count_nonzero(unusual) > len(chunk):
            return None
        others.append(chunk[np.flatnonzero(unusual)])
    counts = np.bincount(np.concatenate(others), minlength=256)
    counts[ord(TERMINATOR)] -= terminators
    found = b"ACGTN" + bytes(np.flatnonzero(counts).tolist())
    return found if found.isalpha() and found.isupper() else None
