"""Reads the list of kernels/listed.h."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, distinct
from pyswgpu.device.device import Device


@dataclass(frozen=True)
class PairList:
    """A list on the device, in which each of so many `queries` may have `most` targets."""

    queries: int
    most: int

    @property
    def sizes(self) -> dict[str, int]:
        return {"totals": 4 * (self.queries + 1), "listed": 8 * self.queries * self.most}

    def emptied(self, device: Device, buffers: dict[str, Buffer]) -> tuple[Buffer, Buffer, int]:
        """Empties the list, and returns the kernel's arguments for it."""
        totals = device.upload(buffers["totals"], np.zeros(self.queries + 1, np.int32))
        return totals, buffers["listed"], self.most

    def read(self, device: Device, buffers: dict[str, Buffer]) -> tuple[Array, Array, Array]:
        """Marks the queries that have no more than `most`. Their pairs follow, in order and each
        once: the queries, and the targets."""
        totals = device.download(buffers["totals"], np.int32, self.queries + 1)
        pairs = device.download(buffers["listed"], np.int32, 2 * int(totals[0])).reshape(-1, 2)
        is_complete = totals[1:] <= self.most
        pairs = pairs[is_complete[pairs[:, 0]]].astype(np.int64)
        keys = distinct(pairs[:, 0] << 32 | pairs[:, 1])
        return is_complete, keys >> 32, keys & 2**32 - 1
