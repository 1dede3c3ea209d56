"""Counts a source's empty records and repeated ids, in memory that does not grow with it."""

import logging
from contextlib import closing

import numpy as np

from pyswgpu.arrays import Array, ranks_within, starts_of
from pyswgpu.inputs.spool import Spool
from pyswgpu.sequences import Sequences, printable

log = logging.getLogger(__name__)

_BUCKET_STARTS = np.arange(-128, 128, dtype=np.int64) << 56


class Census:
    """Ids are kept as 64-bit hashes, sorted block by block, and compared one bucket at a time."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._empty = 0
        self._first_empty = ""
        self._hashes = Spool(np.int64, 1 << 20)
        self._bucket_bounds: list[Array] = []

    def add(self, block: Sequences) -> None:
        empty = np.flatnonzero(block.lengths == 0)
        if len(empty) and not self._empty:
            self._first_empty = printable(block.ids.text(int(empty[0])))
        self._empty += len(empty)

        # A sum with a random odd factor for each place, which two ids share with a chance of 2^-56.
        factors = np.random.PCG64(0).random_raw(int(block.ids.lengths.max(initial=1))) | 1
        terms = block.ids.flat() * factors[ranks_within(block.ids.lengths)]
        hashes = np.sort(np.add.reduceat(terms, starts_of(block.ids.lengths)).view(np.int64))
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
        step = max(1, min(buckets, buckets * (1 << 17) // max(self._hashes.length, 1)))
        repeats = 0
        with closing(self):
            for bucket in range(0, buckets if self._bucket_bounds else 0, step):
                last = min(bucket + step, buckets)
                parts = [self._hashes.read(at[bucket], at[last]) for at in self._bucket_bounds]
                hashes = np.sort(np.concatenate(parts))
                repeats += int(np.count_nonzero(hashes[1:] == hashes[:-1]))
        return repeats
