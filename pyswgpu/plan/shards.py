"""Divides the targets into *shards*, so that several devices can each search a part of them."""

import math
from itertools import pairwise

import numpy as np

from pyswgpu.model.sequences import Sequences

# A device shares a shard with others only if it gets so many query letters, or so many batches.
# No result depends on these. They are estimates: no benchmark of them is on record.
_QUERY_LETTERS_PER_DEVICE = 1 << 14  # fewer fill a device's tapes poorly
_BATCHES_PER_DEVICE = 4  # enough for the devices to finish together


def of_targets(
    targets: Sequences,
    first_queries: Sequences,
    devices: int,
    batch_cells: float,
    most_letters: float,
) -> list[Sequences]:
    """Returns the shards: runs of whole records, with about as many letters in each.

    Each shard traces its own best hits, which repeats work. So there are only as many as it takes
    to keep each to about `most_letters`, or to spread a few queries over all the `devices`.
    `first_queries` is the first block of queries, and `batch_cells` is the size of a batch.
    """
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
