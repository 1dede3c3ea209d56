"""Estimates which insert sizes make a proper pair. Results depend on every number here."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from pyswgpu.base.arrays import Array

LONGEST_INSERT = 100_000  # mates that lie further apart say nothing about the library
_SURE_QUALITY = 30  # only pairs count whose mates each have this mapping quality alone
_FEWEST_PAIRS = 20
# Amplicons are all of one size, but a pair with an indel is still proper.
_LEAST_DEVIATION = 10


@dataclass(frozen=True)
class Inserts:
    """An insert reaches from the 5' end of the forward mate to that of the reverse one, so it is
    negative where mates face outwards. With no `deviation`, all sizes in the range are as likely.
    `pairs` counts those from which it was estimated."""

    shortest: int = 1
    longest: int = 1000
    mean: int = 0
    deviation: int = 0
    pairs: int = 0

    @classmethod
    def normal(cls, mean: int, deviation: int) -> "Inserts":
        return cls(*_around(mean, mean - 4 * deviation, mean + 4 * deviation), mean, deviation)


def sizes_of(placed: Array, lengths: Array) -> Array:
    """Returns the insert sizes of the pairs whose mates were each placed surely by themselves."""
    (sizes, facing), sure = _sizes(placed, lengths), placed["quality"] >= _SURE_QUALITY
    return np.asarray(sizes[sure[::2] & sure[1::2] & facing & (np.abs(sizes) <= LONGEST_INSERT)])


def proper_on_circles(inserts: Inserts, placed: Array, lengths: Array, circles: Array) -> Array:
    """Marks the pairs that have a likely size if records of these lengths are read round."""
    sizes, facing = _sizes(placed, lengths)
    excess = (sizes - inserts.shortest) % circles[placed["record"][::2]].clip(1)
    return np.asarray(facing & (excess <= inserts.longest - inserts.shortest))


def _sizes(placed: Array, lengths: Array) -> tuple[Array, Array]:
    """Returns each pair's insert size, and whether it has one: lies on both strands of a record."""
    reverse = placed["reverse"].astype(bool)
    starts, stops = placed["start"].astype(np.int64), placed["stop"].astype(np.int64)
    ends = np.where(reverse, stops + lengths - placed["last"], placed["first"] - starts)
    facing = (placed["record"][::2] == placed["record"][1::2]) & (reverse[::2] != reverse[1::2])
    return ends[::2] + ends[1::2], facing


def estimated(sizes: Array) -> Inserts:
    """Returns the range that bwa would: three quartile distances beyond the quartiles, or four
    standard deviations if that is wider. Whole numbers give the same on every machine."""
    # A library whose mates face outwards has some that face inwards, and the other way round.
    sizes = np.sort(max(sizes[sizes > 0], sizes[sizes <= 0], key=len))
    if len(sizes) < _FEWEST_PAIRS:
        return Inserts()
    low, high = int(sizes[len(sizes) // 4]), int(sizes[3 * len(sizes) // 4])
    spread = high - low
    usual = sizes[(sizes >= low - 2 * spread) & (sizes <= high + 2 * spread)]
    mean = (2 * int(usual.sum()) + len(usual)) // (2 * len(usual))
    deviation = max(isqrt(int(((usual - mean) ** 2).sum()) // len(usual)), _LEAST_DEVIATION)
    shortest = min(low - 3 * spread, mean - 4 * deviation)
    longest = max(high + 3 * spread, mean + 4 * deviation)
    return Inserts(*_around(mean, shortest, longest), mean, deviation, len(sizes))


def _around(mean: int, shortest: int, longest: int) -> tuple[int, int]:
    """Keeps a range to the side of 0 on which its mean lies."""
    return (max(shortest, 1), longest) if mean > 0 else (shortest, min(longest, 0))
