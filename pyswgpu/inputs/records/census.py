"""Counts a source's empty records and repeated ids, in memory that does not grow with it."""

import logging
from contextlib import closing

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.copying import records_at_every_offset
from pyswgpu.base.spool import Spool
from pyswgpu.model.sequences import Sequences, printable

log = logging.getLogger(__name__)

# These two sizes are estimates, not tuned, and no result depends on them.
_BYTES_IN_MEMORY = 1 << 25  # more hashes wait in a temporary file
_HASHES_AT_ONCE = 1 << 21  # about so many are sorted together, to find the repeats
_BUCKET_STARTS = np.arange(-128, 128, dtype=np.int64) << 56
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads bits well


def _hashes(ids: Ragged) -> Array:
    """Returns a 64-bit hash of each id, taking eight bytes at a time."""
    words = records_at_every_offset(np.append(ids.data, np.zeros(8, np.uint8)), 8)
    hashes, rows = np.zeros(len(ids), np.uint64), np.arange(len(ids))
    for offset in range(0, ids.longest, 8):
        rows = rows[ids.lengths[rows] > offset]
        word = words[ids.starts[rows] + offset].view("<u8")
        mixed = (
            hashes[rows] ^ word & _LOW_BYTES[(ids.lengths[rows] - offset).clip(max=8)]
        ) * _MIXER
        hashes[rows] = (mixed ^ mixed >> 32) * _MIXER
    return hashes.view(np.int64)


class Census:
    """Counts empty records and repeated ids. Ids are kept as 64-bit hashes, sorted block by block,
    and compared one bucket at a time."""

    def __init__(self, source: str, counts_repeats: bool = True) -> None:
        self._source, self._counts_repeats = source, counts_repeats
        self._empty = 0
        self._first_empty = ""
        self._hashes = Spool(np.int64, _BYTES_IN_MEMORY)
        self._bucket_bounds: list[Array] = []

    def add(self, block: Sequences) -> None:
        empty = np.flatnonzero(block.lengths == 0)
        if len(empty) and not self._empty:
            self._first_empty = printable(block.ids.text(int(empty[0])))
        self._empty += len(empty)
        if not self._counts_repeats:
            return
        hashes = np.sort(_hashes(block.ids))
        bounds = np.append(np.searchsorted(hashes, _BUCKET_STARTS), len(hashes))
        self._bucket_bounds.append(bounds + self._hashes.length)
        self._hashes.append(hashes)

    def report(self) -> None:
        if self._empty:
            log.warning(
                "%s: %d empty record(s), the first being %s; all are kept",
                self._source,
                self._empty,
                self._first_empty,
            )
        if repeats := self._repeats():
            log.warning("%s: %d duplicate id(s); all records are kept", self._source, repeats)

    def close(self) -> None:
        self._hashes.close()

    def _repeats(self) -> int:
        buckets = len(_BUCKET_STARTS)
        step = max(1, min(buckets, buckets * _HASHES_AT_ONCE // max(self._hashes.length, 1)))
        repeats = 0
        with closing(self):
            for bucket in range(0, buckets if self._bucket_bounds else 0, step):
                last = min(bucket + step, buckets)
                parts = [self._hashes.read(at[bucket], at[last]) for at in self._bucket_bounds]
                hashes = np.sort(np.concatenate(parts), kind="stable")  # which merges sorted runs
                repeats += int(np.count_nonzero(hashes[1:] == hashes[:-1]))
        return repeats
