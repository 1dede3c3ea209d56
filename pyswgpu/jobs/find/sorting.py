"""Sorts any number of sites in bounded memory: sorted series wait in a file, and are merged."""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool
from pyswgpu.model.sites import Sites

_HEAD_BYTES = 24  # of a block: how many sites and runs it has, and the bytes of a key


class Store:
    """Holds sorted series of sites, on disk if they are many. All are added before any is read."""

    def __init__(self) -> None:
        self._spool = Spool(np.uint8, LIMITS.unspilled_site_bytes)
        weakref.finalize(self, self._spool.close)

    def add(self, ordered: Iterable[Sites]) -> "Series":
        start, size = (
            self._spool.length,
            LIMITS.sites_in_a_part // LIMITS.series_merged_at_once * 4 + 1,
        )
        for sites in ordered:
            for at in range(0, len(sites), size):
                block = sites[at : at + size]
                head = np.array([len(block), block.runs.total, block.keys.itemsize], np.int64)
                columns = head, block.runs.lengths.astype(np.int32), block.runs.flat(), block.keys
                self._spool.append(np.concatenate([each.view(np.uint8) for each in columns]))
        return Series(self, start, self._spool.length)

    def blocks(self, start: int, stop: int) -> Iterator[Sites]:
        def read(size: int) -> Array:
            nonlocal start
            start += size
            return self._spool.read(start - size, start).copy()

        while start < stop:
            count, total, key_bytes = read(_HEAD_BYTES).view(np.int64).tolist()
            lengths, runs = np.split(read(4 * (count + total)).view(np.int32), [count])
            keys = read(key_bytes * count).view(f"S{key_bytes}")
            yield Sites(keys, Ragged.packed(runs, lengths.astype(np.int64)))


@dataclass(frozen=True)
class Series:
    store: Store
    start: int
    stop: int


def merged(series: list[Series]) -> Iterator[Sites]:
    """Yields all the sites in order, a few at a time. A long list is emptied as it is merged, so
    that each temporary file goes once it has been read."""
    while len(series) > LIMITS.series_merged_at_once:
        store, longer = Store(), []
        while some := series[: LIMITS.series_merged_at_once]:
            del series[: LIMITS.series_merged_at_once]
            longer.append(store.add(_merged(some)))
        series = longer
    return _merged(series)


def _merged(series: list[Series]) -> Iterator[Sites]:
    readers = (each.store.blocks(each.start, each.stop) for each in series)
    heads = {reader: block for reader in readers if (block := next(reader, None))}
    while heads:
        certain, parts = min(block.keys[-1] for block in heads.values()), []
        for reader, block in list(heads.items()):
            if count := int(np.searchsorted(block.keys, certain, "right")):
                parts.append(block[:count])
                if rest := block[count:] or next(reader, None):
                    heads[reader] = rest
                else:
                    del heads[reader]
        yield parts[0] if len(parts) == 1 else Sites.joined(parts).ordered()
