"""Copies many intervals of bytes at memcpy's speed, without the GIL.

Indexing byte by byte is ten times slower. Here NumPy copies whole records of one size, from and to
any offset, and two such records that overlap cover any interval of up to twice that size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyswgpu.base.limits import LIMITS

_Array = NDArray[Any]


def gathered(source: _Array, starts: _Array, size: int) -> _Array:
    """Returns intervals of one size end to end, with one copy of each byte."""
    return np.asarray(records_at_every_offset(source, size)[starts].view(np.uint8))


def copy_intervals(
    source: _Array, destination: _Array, starts: _Array, places: _Array, lengths: _Array
) -> None:
    size, longest = int(lengths.min()), int(lengths.max())
    if size < longest <= LIMITS.long_interval_bytes:
        # Full lines and untrimmed reads are the most of their kind, and need only one record each.
        is_full = lengths == longest
        if 2 * np.count_nonzero(is_full) > np.count_nonzero(lengths):
            rows, rest = np.flatnonzero(is_full), np.flatnonzero(~is_full & (lengths > 0))
            _copy_alike(source, destination, starts[rows], places[rows], lengths[rows], longest)
            if len(rest):
                copy_intervals(source, destination, starts[rest], places[rest], lengths[rest])
            return
    if longest <= min(2 * size, LIMITS.long_interval_bytes):
        _copy_alike(source, destination, starts, places, lengths, size)
        return
    size = size or int(lengths.min(where=lengths > 0, initial=longest))
    while size <= min(longest, LIMITS.long_interval_bytes):
        rows = np.flatnonzero((lengths >= size) & (lengths <= 2 * size))
        if len(rows):
            _copy_alike(source, destination, starts[rows], places[rows], lengths[rows], size)
        size = 2 * size + 1
    for row in np.flatnonzero(lengths >= size).tolist() if size <= longest else ():
        start, place, length = starts[row], places[row], lengths[row]
        destination[place : place + length] = source[start : start + length]


def _copy_alike(
    source: _Array, destination: _Array, starts: _Array, places: _Array, lengths: _Array, size: int
) -> None:
    reading, writing = (
        records_at_every_offset(source, size),
        records_at_every_offset(destination, size),
    )
    step = LIMITS.copied_bytes // size
    for first in range(0, len(starts), step):
        part = slice(first, first + step)
        writing[places[part]] = reading[starts[part]]
        if (beyond := lengths[part] - size).any():
            writing[places[part] + beyond] = reading[starts[part] + beyond]


def records_at_every_offset(data: _Array, size: int) -> _Array:
    return np.ndarray(len(data) - size + 1, (np.void, size), data, 0, (1,))
