"""Plans the count of the *words* that queries share with targets: runs of a few letters."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, Ragged, distinct

# No result depends on this module's numbers.
LENGTHS = {"protein": 5, "dna": 12}  # two unrelated genes seldom share a word so long
# How often a word of a query is that of a target by chance, with an allowance for biased ones.
CHANCE = {"protein": 2e-6, "dna": 2e-7}
QUERY_BITS = 12  # a block's counters, one for each query of a launch, then take 16 KB
_HASH_BASE, _HASH_MIXER = 33, 0x9E3779B1
_BUCKET_BITS = range(16, 23)
_SAMPLED = 1 << 12  # words, to estimate how many queries share one
# These are in the cells that the sweep takes meanwhile. They are the costs of looking up a word of
# a target, and of counting it for one query.
_LOOKUP_CELLS = {"gpu": 400, "cpu": 80}
_COUNT_CELLS = {"gpu": 60, "cpu": 25}


def word_constants(info: DeviceInfo, alphabet: str) -> dict[str, int]:
    return {
        "THREADS": min(128, info.max_threads) if info.wavefront else 1,
        "WORD": LENGTHS[alphabet],
        "QUERY_BITS": QUERY_BITS,
        "HASH_BASE": _HASH_BASE,
        "HASH_MIXER": _HASH_MIXER,
    }


@dataclass(frozen=True)
class WordIndex:
    """Holds the `buckets` and `entries` of kernels/shared_words.h for some queries.

    `words` counts, for each strand and query, the positions whose word is in the index. `sharers`
    is the number of queries that have the word at such a position, on average.
    """

    buckets: Array
    entries: Array
    words: Array
    sharers: float

    @classmethod
    def of(cls, strands: list[Ragged], length: int) -> "WordIndex":
        """Takes the codes of the queries on each strand, which must lie end to end."""
        keys, words = [], []
        for codes in strands:
            hashes, is_telling = _hashed(codes.data, length)
            stops = codes.starts + codes.lengths
            crossing = (stops[:, None] - np.arange(1, length)).ravel()
            is_telling[crossing[(crossing >= 0) & (crossing < len(hashes))]] = False
            left_out = np.append(np.flatnonzero(~is_telling), np.arange(len(hashes), codes.total))
            words.append(codes.lengths - np.diff(np.searchsorted(left_out, stops), prepend=0))
            keys.append(np.left_shift(hashes[is_telling], QUERY_BITS, dtype=np.int64))
            keys[-1] |= np.repeat(np.arange(len(codes), dtype=np.int16), words[-1])
        every = distinct(*keys)
        bits = int(np.clip(len(every).bit_length() + 1, _BUCKET_BITS[0], _BUCKET_BITS[-1]))
        sizes = np.zeros(2**bits + 1, np.int32)
        np.add.at(sizes[1:], every >> (32 + QUERY_BITS - bits), np.int32(1))
        sample = every[:: len(every) // _SAMPLED + 1] >> QUERY_BITS << QUERY_BITS
        sharers = np.searchsorted(every, sample + 2**QUERY_BITS) - np.searchsorted(every, sample)
        return cls(
            np.cumsum(sizes, dtype=np.int32),
            every.astype(np.uint32),
            np.array(words),
            float(sharers.sum()) / max(len(sharers), 1),
        )

    @property
    def bucket_bits(self) -> int:
        return len(self.buckets).bit_length() - 1

    def cost_in_rows(self, info: DeviceInfo) -> float:
        """Estimates how many rows could be swept in the time that looking up every word of the
        targets takes, if those are as alike as the queries are."""
        return _LOOKUP_CELLS[info.planned_as] + _COUNT_CELLS[info.planned_as] * self.sharers


def least_cost_in_rows(info: DeviceInfo) -> int:
    return _LOOKUP_CELLS[info.planned_as]


def _hashed(codes: Array, length: int) -> tuple[Array, Array]:
    """Returns the hash of the word at each position, and whether it tells anything. One that
    repeats one or two letters is shared by many unrelated sequences."""
    count = max(len(codes) - length + 1, 0)
    hashes, is_telling = np.zeros(count, np.uint32), np.zeros(count, bool)
    for at in range(length):
        hashes *= _HASH_BASE
        hashes += codes[at : at + count]
        if at >= 2:
            is_telling |= codes[at : at + count] != codes[at - 2 : at - 2 + count]
    return hashes * np.uint32(_HASH_MIXER), is_telling
