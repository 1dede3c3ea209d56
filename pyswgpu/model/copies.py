"""Finds the sequences that are *copies* of an earlier one, their *original*."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.base import copying
from pyswgpu.base.arrays import Array, Ragged, begins_group, cut_by_cost, ranks_within, starts_of
from pyswgpu.base.background import THREADS, Pool

# No result depends on these, since a copy that is missed is merely aligned by itself.
_SAMPLES = 3  # words of eight letters that a sequence's first fingerprint is made from
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LETTERS_AT_ONCE = 1 << 23  # for one thread


@dataclass(frozen=True, eq=False)
class Copies:
    """Holds the `original` of each sequence. That is its own number, unless it is a copy."""

    original: Array

    @classmethod
    def among(cls, letters: Ragged, least_share: float) -> "Copies | None":
        """Returns the copies, or None if they have under `least_share` of the letters."""
        least, rows = least_share * letters.total, np.flatnonzero(letters.lengths >= 8)
        for fingerprints in (_of_samples, _of_all_words):
            if letters.lengths[rows].sum() <= least:
                return None
            grouped, repeats = _grouped(rows, _in_parts(fingerprints, letters[rows]))
            rows = np.sort(grouped[repeats | np.roll(repeats, -1)])
        firsts = grouped[np.maximum.accumulate(np.arange(len(grouped)) * ~repeats)]
        alike = repeats & (letters.lengths[grouped] == letters.lengths[firsts])
        rows, firsts, original = grouped[alike], firsts[alike], np.arange(len(letters))
        if len(rows):
            are_equal = _in_parts(_are_equal, letters[rows], letters[firsts])
            original[rows[are_equal]] = firsts[are_equal]
        found = cls(original)
        return found if letters.lengths[found.is_copy].sum() > least else None

    @cached_property
    def is_copy(self) -> Array:
        return np.asarray(self.original != np.arange(len(self.original)))

    @cached_property
    def _groups(self) -> Ragged:
        """Returns an item for each sequence: itself and its copies, or nothing if it is a copy."""
        sizes = np.bincount(self.original, minlength=len(self.original))
        return Ragged(np.argsort(self.original, kind="stable"), starts_of(sizes), sizes)

    def sizes(self, originals: Array) -> Array:
        """Returns how many sequences each of these originals stands for."""
        return np.asarray(self._groups.lengths[originals])

    def spread(self, originals: Array, most: Array | int | None = None) -> tuple[Array, Array]:
        """Lists each of these originals and then its copies, at `most` so many in all.
        Returns for each its row in `originals`, and its own number."""
        sizes = self.sizes(originals).clip(0, most)
        rows = np.repeat(np.arange(len(originals)), sizes)
        return rows, self._groups.data[self._groups.starts[originals][rows] + ranks_within(sizes)]


def _in_parts(work: Callable[..., Array], *sides: Ragged) -> Array:
    """Does the work for some rows at a time. It waits mostly for memory, so threads speed it up."""
    if sides[0].total <= _LETTERS_AT_ONCE:
        return work(*sides)
    with Pool(THREADS) as pool:
        parts = cut_by_cost((sides[0].lengths, _LETTERS_AT_ONCE))
        done = [pool.submit(work, *(side[rows] for side in sides)) for rows in parts]
        return np.concatenate([each.result() for each in done])


def _are_equal(some: Ragged, others: Ragged) -> Array:
    """Compares sequences of the same lengths."""
    return ~np.logical_or.reduceat(some.flat() != others.flat(), starts_of(some.lengths))


def _of_samples(letters: Ragged) -> Array:
    """Returns a cheap fingerprint of each sequence, from its length and a few words."""
    prints = letters.lengths.astype(np.uint64)
    for sample in range(_SAMPLES):
        at = letters.starts + (letters.lengths - 8) * sample // (_SAMPLES - 1)
        prints = _mixed(prints ^ copying.gathered(letters.data, at, 8).view(np.uint64))
    return prints


def _of_all_words(letters: Ragged) -> Array:
    """Returns a fingerprint that tells apart even sequences which differ in one letter."""
    counts = letters.lengths // 8
    words = _mixed(letters.part(0, 8 * counts).flat().view(np.uint64))
    last = copying.gathered(letters.data, letters.starts + letters.lengths - 8, 8).view(np.uint64)
    return _mixed(
        np.add.reduceat(words, starts_of(counts)) + _mixed(last) + letters.lengths.astype(np.uint64)
    )


def _mixed(words: Array) -> Array:
    spread = (words ^ words >> np.uint64(32)) * _MIXER
    return np.asarray((spread ^ spread >> np.uint64(32)) * _MIXER)


def _grouped(rows: Array, prints: Array) -> tuple[Array, Array]:
    """Sorts the rows by fingerprint, keeping their order within a group. Returns them, and for each
    whether it has the fingerprint of the one before."""
    bits = np.uint64(int(rows[-1]).bit_length())
    keys = np.sort(prints >> bits << bits | rows.astype(np.uint64))
    return (keys - (keys >> bits << bits)).astype(np.int64), ~begins_group(keys >> bits)
