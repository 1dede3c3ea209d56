"""Packs a genome's letters into the bit planes of its index, as they stream past."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.background import THREADS, Pool
from pyswgpu.model.mapping.index import (
    ODD_LETTER,
    PLANE_LETTERS,
    PLANES,
    WORDS_AFTER,
    WORDS_BEFORE,
)
from pyswgpu.model.sequences import TERMINATOR

# So many letters stay in the processor's cache. It is an estimate, and no result depends on it.
_PACKED_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Packed:
    """Holds a genome of `length` positions. `terminators` is a further plane, which tells the ends
    of the records, and the padding, from the other ambiguous letters."""

    length: int
    planes: Array
    terminators: Array
    odd_letters: Array


class Packer:
    """Takes the letters of whole records, with their terminators, in any number of parts."""

    def __init__(self) -> None:
        self._length = 0
        self._left_over = np.zeros(0, np.uint8)  # too few for a word
        self._parts = [_packed(_padding(WORDS_BEFORE * PLANE_LETTERS), 0)]

    def add(self, letters: Array) -> None:
        filling = -len(self._left_over) % PLANE_LETTERS
        self._add_words(np.append(self._left_over, letters[:filling]))
        if len(letters) > filling:
            self._add_words(letters[filling:])

    def finish(self) -> Packed:
        length = self._length + len(self._left_over)
        self.add(_padding(-length % PLANE_LETTERS + WORDS_AFTER * PLANE_LETTERS))
        parts, self._parts = self._parts, []
        return Packed(length, *map(np.concatenate, zip(*parts, strict=True)))

    def _add_words(self, letters: Array) -> None:
        whole = len(letters) - len(letters) % PLANE_LETTERS
        with Pool(THREADS) as pool:
            parts = [
                pool.submit(_packed, letters[:whole][at : at + _PACKED_AT_ONCE], self._length + at)
                for at in range(0, whole, _PACKED_AT_ONCE)
            ]
            self._parts += [part.result() for part in parts]
        self._length, self._left_over = self._length + whole, letters[whole:].copy()


def _padding(count: int) -> Array:
    return np.full(count, ord(TERMINATOR), np.uint8)


def _packed(letters: Array, position: int) -> tuple[Array, Array, Array]:
    """Returns the planes, the terminators and the odd letters of whole words."""

    def plane(bits: Array) -> Array:
        return np.packbits(bits, bitorder="little").view("<u8")

    c, g, t = letters == ord("C"), letters == ord("G"), letters | 1 == ord("U")
    ambiguous, ends = ~((letters == ord("A")) | c | g | t), letters == ord(TERMINATOR)
    planes = np.empty(len(letters) // PLANE_LETTERS, PLANES)
    planes["low"], planes["high"], planes["ambiguous"] = map(plane, (c | t, g | t, ambiguous))
    odd = np.flatnonzero(ambiguous & ~ends & (letters != ord("N")))
    return planes, plane(ends), ((odd + position) * 256 + letters[odd]).astype(ODD_LETTER)
