"""Finds the sequences that are *copies* of an earlier one, their *original*."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within, starts_of

# No result depends on these, since a copy that is missed is merely aligned by itself.
_SAMPLES = 4  # words of eight letters that a sequence's fingerprint is made from
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_COMPARED_AT_ONCE = 1 << 16  # sequences, which limits the memory for their letters


@dataclass(frozen=True, eq=False)
class Copies:
    """Holds the `original` of each sequence. That is its own number, unless it is a copy."""

    original: Array

    @classmethod
    def among(cls, letters: Ragged, least_share: float) -> "Copies | None":
        """Returns the copies, or None if they have under `least_share` of the letters."""
        rows = np.flatnonzero(letters.lengths >= 8)
        if not len(rows):
            return None
        prints = _fingerprints(letters[rows])
        order = np.argsort(prints, kind="stable")
        rows, repeats = rows[order], ~begins_group(prints[order])
        if letters.lengths[rows[repeats]].sum() <= least_share * letters.total:
            return None
        suspects, original = rows[repeats | np.roll(repeats, -1)], np.arange(len(letters))
        for at in range(0, len(suspects), _COMPARED_AT_ONCE):
            some = suspects[at : at + _COMPARED_AT_ONCE]
            original[some] = some[_first_equals(letters[some])]
        found = cls(original)
        return found if letters.lengths[found.is_copy].sum() > least_share * letters.total else None

    @cached_property
    def is_copy(self) -> Array:
        return np.asarray(self.original != np.arange(len(self.original)))

    @cached_property
    def _groups(self) -> Ragged:
        """Returns an item for each sequence: itself and its copies, or nothing if it is a copy."""
        sizes = np.bincount(self.original, minlength=len(self.original))
        return Ragged(np.argsort(self.original, kind="stable"), starts_of(sizes), sizes)

    def spread(self, originals: Array, most: int = 0) -> tuple[Array, Array]:
        """Lists each of these originals and then its copies, at `most` so many in all (0 for no
        limit). Returns for each its row in `originals`, and its own number."""
        sizes = self._groups.lengths[originals].clip(max=most or len(self.original))
        rows = np.repeat(np.arange(len(originals)), sizes)
        return rows, self._groups.data[self._groups.starts[originals][rows] + ranks_within(sizes)]


def _fingerprints(letters: Ragged) -> Array:
    """Returns a number for each sequence of at least eight letters. Equal ones get the same."""
    words = np.lib.stride_tricks.sliding_window_view(letters.data, 8).view(np.uint64)[:, 0]
    prints = letters.lengths.astype(np.uint64)
    for sample in range(_SAMPLES):
        at = letters.starts + (letters.lengths - 8) * sample // (_SAMPLES - 1)
        prints = (prints ^ prints >> np.uint64(29) ^ words[at]) * _MIXER
    return prints


def _first_equals(letters: Ragged) -> list[int]:
    """Returns the first row that has the same letters as each."""
    text, seen = letters.data.data, dict[bytes, int]()
    ends = zip(letters.starts.tolist(), (letters.starts + letters.lengths).tolist(), strict=True)
    return [seen.setdefault(bytes(text[start:stop]), row) for row, (start, stop) in enumerate(ends)]
