"""Divides the targets among several devices."""

import math
from itertools import pairwise

import numpy as np

from pyswgpu.model.sequences import Sequences

_QUERY_LETTERS_PER_DEVICE = 1 << 14  # fewer fill a device's tapes poorly
_BATCHES_PER_DEVICE = 4  # enough for devices to end together


def of_targets(
    targets: Sequences,
    first_queries: Sequences,
    devices: int,
    batch_cells: float,
    most_letters: float,
) -> list[Sequences]:
    """Whole records, about as many letters in each. Each shard traces its own best hits, so there
    are only as many as size demands, or as it takes to spread a few queries."""
    if len(targets) < 2:
        return [targets]
    query_letters = min(first_queries.letters.total + first_queries.letters_after, 2.0**62)
    batch_letters = batch_cells / max(targets.letters.total, 1)
    per_device = min(_QUERY_LETTERS_PER_DEVICE, _BATCHES_PER_DEVICE * batch_letters)
    sharing_a_shard = max(min(int(query_letters / per_device), len(first_queries)), 1)
    count = max(-(-devices // sharing_a_shard), math.ceil(targets.letters.total / most_letters))

    def cut() -> list[Sequences]:
        extent, letters = targets.letters.extent, targets.letters
        middles = letters.starts + letters.lengths // 2
        cuts = np.searchsorted(middles, np.linspace(extent.start, extent.stop, count + 1)[1:-1])
        return [targets[a:b] for a, b in pairwise(np.unique([0, *cuts, len(targets)]).tolist())]

    return targets.letters.remembered(("shards", count), cut) if count > 1 else [targets]
