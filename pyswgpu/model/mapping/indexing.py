"""Builds a genome's index on the host, with NumPy on several threads.

The entries are first divided into *bins* by their first few letters, and then each bin is sorted
while it fits the processor's cache. Equal keys stay in order of position, so the index is the same
bytes wherever it is built.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from pyswgpu.base import cores
from pyswgpu.base.arrays import Array, ranks_within
from pyswgpu.base.background import bounded, in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.mapping.index import (
    KEY_LETTERS,
    NARROW,
    PLANE_LETTERS,
    SPELLED_LETTERS,
    SPELLING,
    WIDE,
    WORDS_BEFORE,
    GenomeIndex,
    prefix_letters,
)
from pyswgpu.model.mapping.packing import Packed, Packer

T = TypeVar("T")
R = TypeVar("R")

# No stored byte depends on these. They were timed on the genomes of benchmarks/mapping.py.
_MOST_THREADS = 16
_BIN_ENTRIES = 1 << 18  # a bin should hold no more
_MOST_BIN_LETTERS = 6  # more bins would cost more in Python than they save in the cache
_LEAST_CHUNKS = 16  # into which a small genome is cut, so that every thread has some
_SPELLED_AT_ONCE = 1 << 14  # positions

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
# Takes a byte of a plane to every other bit of 16, with its first letter highest.
_SPREAD = (_BITS @ 4 ** np.arange(7, -1, -1)).astype(np.uint16)
_Binned = tuple[Array, Array]  # some entries in the order of their bins, and where each bin begins


def index_of(letters: Array) -> GenomeIndex:
    """Returns the index of these letters, in which each record is followed by its terminator."""
    packer = Packer()
    packer.add(letters)
    builder = Builder(packed := packer.finish())
    room, count = np.empty(packed.length + len(builder.spellings), builder.table.dtype), 0
    for entries in builder.entries():
        room[count : count + len(entries)] = entries
        count += len(entries)
    parts = packed.planes, builder.spellings, packed.odd_letters, room[:count], builder.table
    return GenomeIndex(packed.length, *parts)


class Builder:
    """Makes the `spellings` at once, and fills the `table` while it yields the entries."""

    def __init__(self, genome: Packed) -> None:
        self._genome, self._prefix_letters = genome, prefix_letters(genome.length)
        size = min(LIMITS.indexed_at_once, genome.length // _LEAST_CHUNKS)
        size += PLANE_LETTERS - size % PLANE_LETTERS
        self._chunks = [
            range(start, min(start + size, genome.length))
            for start in range(0, genome.length, size)
        ]
        bin_letters = ((genome.length // _BIN_ENTRIES).bit_length() + 1) // 2
        self._bin_letters = min(max(bin_letters, 1), _MOST_BIN_LETTERS)
        self._words = _two_bit_words(genome.planes[WORDS_BEFORE:])
        spelled = [part for parts in _mapped(self._spelled, self._chunks) for part in parts]
        self.spellings = np.concatenate([np.zeros(0, SPELLING), *(own for own, _ in spelled)])
        self._spelled_keys = np.concatenate([np.zeros(0, np.uint64), *(own for _, own in spelled)])
        is_narrow = genome.length + len(self.spellings) < LIMITS.narrow_entries
        self.table = np.zeros(4**self._prefix_letters + 1, NARROW if is_narrow else WIDE)

    def entries(self) -> Iterator[Array]:
        """Yields all the entries in order. Only so many are held at once as `LIMITS` allows, so a
        large genome is gone through several times."""
        bins, done = 4**self._bin_letters, 0
        passes = min(-(-self._genome.length // LIMITS.held_entries) or 1, bins)
        rows = self.table[1:].reshape(bins, -1)
        for first, stop in pairwise(bins * at // passes for at in range(passes + 1)):
            own = range(first, stop)
            binned = [*_mapped(partial(self._binned, own), self._chunks), self._spelled_bins(own)]
            each_bin = _mapped(partial(self._sorted, binned), range(len(own)))
            for number, (entries, ends) in enumerate(each_bin, first):
                rows[number] = done + ends
                done += len(entries)
                yield entries
            del binned

    def _bits(self, plane: Array, chunk: range) -> Array:
        """Returns a plane's bits for the chunk and for the word that follows it."""
        words = plane[WORDS_BEFORE + chunk.start // PLANE_LETTERS :]
        own = np.ascontiguousarray(words[: -(-len(chunk) // PLANE_LETTERS) + 1])
        return np.unpackbits(own.view(np.uint8), bitorder="little").view(bool)

    def _unknown(self, chunk: range) -> tuple[Array, Array, Array]:
        """Marks the ambiguous letters, the positions whose keys have one, and the terminators."""
        ends = self._bits(self._genome.terminators, chunk)
        within_a_key = unknown = self._bits(self._genome.planes["ambiguous"], chunk) & ~ends
        if unknown.any():
            for doubling in range(KEY_LETTERS.bit_length() - 1):
                within_a_key = within_a_key[: -(1 << doubling)] | within_a_key[1 << doubling :]
        return unknown, within_a_key[: len(chunk)], ends[: len(chunk)]

    def _spelled(self, chunk: range) -> list[tuple[Array, Array]]:
        """Returns the spellings of the chunk's keys that have ambiguous letters, and their keys. A
        position that begins with more of those than are spelled is left out."""
        unknown, within_a_key, ends = self._unknown(chunk)
        hopeless = [unknown[at : at + len(chunk)] for at in range(SPELLED_LETTERS + 1)]
        rows = np.flatnonzero(within_a_key & ~ends & ~np.logical_and.reduce(hopeless))
        windows = np.lib.stride_tricks.sliding_window_view(unknown, KEY_LETTERS)
        return [
            _spellings(some + chunk.start, self._keys(some + chunk.start), windows[some])
            for some in np.split(rows, range(_SPELLED_AT_ONCE, len(rows), _SPELLED_AT_ONCE))
        ]

    def _binned(self, bins: range, chunk: range) -> _Binned:
        """Returns the chunk's positions that belong in these bins, and need no spelling."""
        words = self._words[chunk.start // KEY_LETTERS :][: len(chunk) // KEY_LETTERS + 2]
        quads = words.astype(">u8").view(np.uint8).astype(np.uint32)
        dozens = quads[:-2] << 16 | quads[1:-1] << 8 | quads[2:]
        numbers = np.empty((len(dozens), 4), np.uint16)
        for at in range(4):
            numbers[:, at] = dozens >> 24 - 2 * (at + self._bin_letters)
        numbers = numbers.ravel()[: len(chunk)] & 4**self._bin_letters - 1
        _, within_a_key, ends = self._unknown(chunk)
        return self._in_bins(numbers, ~(within_a_key | ends), bins, chunk.start)

    def _spelled_bins(self, bins: range) -> _Binned:
        numbers = (self._spelled_keys >> 64 - 2 * self._bin_letters).astype(np.uint16)
        return self._in_bins(numbers, True, bins, self._genome.length)

    def _in_bins(self, numbers: Array, listed: Array | bool, bins: range, first: int) -> _Binned:
        rows = np.flatnonzero(listed & (numbers >= bins.start) & (numbers < bins.stop))
        numbers = numbers[rows] - bins.start
        entries = (rows + first).astype(self.table.dtype)[np.argsort(numbers, kind="stable")]
        return entries, np.append(0, np.cumsum(np.bincount(numbers, minlength=len(bins))))

    def _sorted(self, binned: list[_Binned], number: int) -> tuple[Array, Array]:
        """Returns one bin's entries in order, and where those of each of its prefixes end."""
        parts = [entries[starts[number] : starts[number + 1]] for entries, starts in binned]
        entries = np.concatenate(parts)
        positions, spelled = np.split(entries.astype(np.int64), [len(entries) - len(parts[-1])])
        keys = np.append(self._keys(positions), self._spelled_keys[spelled - self._genome.length])
        keys <<= 2 * self._bin_letters
        letters = self._prefix_letters - self._bin_letters
        counts = np.bincount((keys >> 64 - 2 * letters).view(np.int64), minlength=4**letters)
        return entries[_stable_order(keys)], np.cumsum(counts)

    def _keys(self, positions: Array) -> Array:
        """Returns the keys as numbers, with two bits for each letter and the first highest."""
        words, shifts = positions >> 5, (positions.astype(np.uint8) & 31) << 1
        return np.asarray(self._words[words] << shifts | self._words[1:][words] >> 64 - shifts)


def _mapped(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    threads = bounded(min(cores.available(), _MOST_THREADS))
    with closing(in_order(function, (item for item in items), threads)) as results:
        yield from results


def _two_bit_words(planes: Array) -> Array:
    """Returns the letters in words of 32, with the first highest."""
    words = np.empty((len(planes), PLANE_LETTERS // KEY_LETTERS), np.uint64)
    step = LIMITS.indexed_at_once // PLANE_LETTERS + 1

    def fill(start: int) -> None:
        some = planes[start : start + step]
        low, high = (_SPREAD[some[name].copy().view(np.uint8)] for name in ("low", "high"))
        words[start : start + step] = (2 * high + low).astype(">u2").view(">u8").reshape(-1, 2)

    list(_mapped(fill, range(0, len(planes), step)))
    return words.ravel()


def _spellings(positions: Array, keys: Array, unknown: Array) -> tuple[Array, Array]:
    """Returns every spelling of these keys, and its key. `unknown` marks the ambiguous letters."""
    ranks = np.cumsum(unknown, axis=1, dtype=np.uint8)
    counts = 4 ** np.minimum(ranks[:, -1], SPELLED_LETTERS).astype(np.int64)
    keys, choices = np.repeat(keys, counts), ranks_within(counts).astype(np.uint64)
    for rank in range(SPELLED_LETTERS):
        shifts = 62 - 2 * (ranks > rank).argmax(axis=1).astype(np.uint64)
        keys |= (choices >> 2 * rank & 3) << np.repeat(shifts, counts)
    bits = np.unpackbits(keys.astype(">u8").view(np.uint8)).reshape(-1, 2)
    spellings = np.empty(len(keys), SPELLING)
    spellings["high"], spellings["low"] = (
        np.packbits(plane, bitorder="little").view("<u4") for plane in bits.T
    )
    spellings["position"] = np.repeat(positions, counts)
    return spellings, keys


def _stable_order(keys: Array) -> Array:
    """Returns the order that sorts the keys. NumPy sorts numbers several times as fast as it finds
    an order, so each key's row takes the place of its last bits, and the few ties are mended."""
    mask = np.uint64((1 << len(keys).bit_length()) - 1)
    marked = keys & ~mask | np.arange(len(keys), dtype=np.uint64)
    marked.sort()
    order = (marked & mask).view(np.int64)
    tied = np.zeros(len(keys) + 1, bool)
    tied[1:-1] = marked[1:] ^ marked[:-1] <= mask
    rows = np.flatnonzero(tied[1:] | tied[:-1])
    order[rows] = order[rows][np.argsort(keys[order[rows]], kind="stable")]
    return order
