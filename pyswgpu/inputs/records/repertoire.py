"""Which letters a block holds. Knowing that spares a later check of them all, on one thread."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.sequences import TERMINATOR

# These sizes are estimates, not tuned, and no result depends on them.
_SCANNED_AT_ONCE = 1 << 21  # letters; they stay in the cache, and few steps must win the GIL back
_GLANCE = 1 << 16  # the first letters, which are enough to give up on proteins


def mostly_bases(letters: Array, terminators: int) -> bytes | None:
    """Returns the letters that may occur, if all are capitals and nearly all are bases. For any
    others, finding out would be slow, so it returns None."""
    others = [np.zeros(0, np.uint8)]
    for chunk in np.split(letters, range(_GLANCE, len(letters), _SCANNED_AT_ONCE)):
        unusual = chunk | 2 != ord("C")  # nor A
        for letter in b"GTN":
            unusual &= chunk != letter
        count, ends = np.count_nonzero(unusual), np.count_nonzero(chunk == ord(TERMINATOR))
        if 16 * count > len(chunk):
            return None
        if count == ends:  # as a rule, and then they need not be picked out
            terminators -= int(ends)
        else:
            others.append(chunk[np.flatnonzero(unusual)])
    counts = np.bincount(np.concatenate(others), minlength=256)
    counts[ord(TERMINATOR)] -= terminators
    found = b"ACGTN" + bytes(np.flatnonzero(counts).tolist())
    return found if found.isalpha() and found.isupper() else None
