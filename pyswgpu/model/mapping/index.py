"""A genome's index, which finds every copy of any word of up to 32 letters.

docs/databases.md gives its arrays as a stored format, so the numbers here are fixed. A *position*
counts the letters of all the records, with a terminator after each.
"""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array

KEY_LETTERS = 32  # a position is sorted by so many letters, its *key*
PLANE_LETTERS = 64  # each has one bit in a word of each plane
# The planes have so many words of padding, so that reading any 128 letters needs no special case.
# Those after also stand for whatever lies outside the genome.
WORDS_BEFORE, WORDS_AFTER = 2, 3
# A, C, G and T are 0 to 3, in a low and a high bit. Any other letter is 0, and `ambiguous`.
PLANES = np.dtype([("low", "<u8"), ("high", "<u8"), ("ambiguous", "<u8")])
# A key is listed in every spelling of its first so many ambiguous letters.
SPELLED_LETTERS = 2
SPELLING = np.dtype([("low", "<u4"), ("high", "<u4"), ("position", "<i8")])
ODD_LETTER = np.dtype("<i8")  # 256 times the position, plus the letter
NARROW, WIDE = np.dtype("<u4"), np.dtype("<u8")  # the two sizes of an entry
_PREFIX_LETTERS = 4, 14  # the fewest and the most; the table has 4 to that power of rows


@dataclass(frozen=True, eq=False)
class GenomeIndex:
    """Indexes `length` positions.

    `entries` are sorted by their keys. One below `length` is a position, whose key the `planes`
    hold. Any other, less `length`, numbers one of the `spellings` of a key with ambiguous letters.
    For each prefix of a key, the `table` has its first entry. `odd_letters` lists the ambiguous
    letters other than N, which only an alignment's description needs.
    """

    length: int
    planes: Array
    spellings: Array
    odd_letters: Array
    entries: Array
    table: Array

    @property
    def prefix_letters(self) -> int:
        return (len(self.table) - 1).bit_length() // 2


def plane_words(length: int) -> int:
    return WORDS_BEFORE + -(-length // PLANE_LETTERS) + WORDS_AFTER


def prefix_letters(length: int) -> int:
    """Returns the length of prefix that leaves a few positions for each row of the table."""
    fewest, most = _PREFIX_LETTERS
    return min(max((length.bit_length() - 1) // 2, fewest), most)
