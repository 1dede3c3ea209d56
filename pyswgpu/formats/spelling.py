"""U and T are one base to the aligner, but a printed row should not mix them."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.model.sequences import Sequences

_T, _U = b"TU"
# RNA is told from so many first letters of a record, and after a tie from so many times more. They
# are estimates, not tuned, and how a record with both T and U is spelled depends on them.
_FIRST_GLANCE, _GROWTH = 32, 16


def is_rna(side: Sequences, rows: Array) -> Array:
    """Whether each of these records has more U than T near its beginning. Only a record with as
    many of each is read further, and if that lasts to its end, its source's beginning decides."""
    records, inverse = np.unique(rows, return_inverse=True)
    letters, excess = side.letters[records], np.zeros(len(records), np.int64)
    undecided, glance = np.arange(len(records)), _FIRST_GLANCE
    while len(undecided):
        lengths = letters.lengths[undecided]
        seen = letters[undecided].part(0, lengths.clip(max=glance)).compacted()
        excess[undecided] = seen.sums((seen.data == _U).astype(np.int8) - (seen.data == _T))
        undecided = undecided[(excess[undecided] == 0) & (lengths > glance)]
        glance *= _GROWTH
    if not excess.all():
        excess[excess == 0] = side.sample.count(_U) - side.sample.count(_T)
    return np.asarray(excess[inverse] > 0)


def with_u(letters: Ragged, rows: Array) -> Ragged:
    """The same items, with U for T on the `rows` that are True."""
    return _replaced(letters, rows, _T, _U)


def with_t(letters: Ragged, rows: Array) -> Ragged:
    """The same items, with T for U on the `rows` that are True."""
    return _replaced(letters, rows, _U, _T)


def _replaced(letters: Ragged, rows: Array, old: int, new: int) -> Ragged:
    if not rows.any():
        return letters
    packed = letters.compacted()
    found = (packed.data == old) & np.repeat(rows, packed.lengths)
    return replace(packed, data=np.where(found, np.uint8(new), packed.data))
