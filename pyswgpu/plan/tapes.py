"""Lays the sweep's row sequences end to end on tapes, and cuts the tapes into bands.

A register holds several cells, and each belongs to another *tape*: a run of sequences, each padded
at its top to whole strips. A *strip* is the consecutive rows that one lane holds, across all the
tapes, and a *slot* is one strip of one tape. A *tile* is a strip for each lane of a group of
threads. A *band* is a run of tiles that no sequence leaves, so that it can be swept by itself.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pyswgpu.base.arrays import Array, ranks_within, starts_of
from pyswgpu.plan.shapes import SweepShape

# A slot has its sequence, or -1 if it is empty, and the number of that one's letters above it.
SLOT = np.dtype([("sequence", "i4"), ("row", "i4")])
# The usual height of a band is tall enough to pack well, and short enough to share out evenly. No
# result depends on it. It is an estimate: no benchmark of it is on record.
BAND_STRIPS = 128


def strips_of(lengths: Array, shape: SweepShape) -> Array:
    """Returns how many strips each sequence takes, which is at least one."""
    strips: Array = np.maximum(-(-lengths // shape.rows), 1)
    return strips


def lay_out(lengths: Array, shape: SweepShape) -> tuple[Array, Array]:
    """Places sequences of these lengths on the tapes. Returns the slots, indexed as [strip][tape],
    and the tile at which each band begins, followed by the number of tiles. The tallest band comes
    first."""
    strips = strips_of(lengths, shape)
    heights, starts, sizes = [], [], []
    top = 0
    for height, placed, repeats in sorted(_bands(strips, shape), key=lambda band: -band[0]):
        band_tops = top + height * np.arange(repeats)
        starts.append(np.add.outer(band_tops * shape.tapes, [at for at, _ in placed]).ravel())
        sizes.append(np.tile([size for _, size in placed], repeats))
        heights.append(np.full(repeats, height))
        top += height * repeats
    first_slots = np.empty_like(strips)
    by_size = np.argsort(np.concatenate(sizes), kind="stable")
    first_slots[np.argsort(strips, kind="stable")] = np.concatenate(starts)[by_size]

    slots = np.zeros(top * shape.tapes, SLOT)
    slots["sequence"] = -1
    ranks = ranks_within(strips)
    used = np.repeat(first_slots, strips) + ranks * shape.tapes
    slots["sequence"][used] = np.repeat(np.arange(len(strips), dtype=np.int32), strips)
    slots["row"][used] = np.repeat(lengths - strips * shape.rows, strips) + ranks * shape.rows
    band_tiles = np.append(starts_of(np.concatenate(heights)), top) // shape.lanes
    return slots, band_tiles.astype(np.int32)


def _bands(strips: Array, shape: SweepShape) -> Iterator[tuple[int, list[tuple[int, int]], int]]:
    """Packs sequences of so many `strips` into bands. Yields a band's height, the first slot and
    the size of each sequence in it, and how many bands are laid out like it.

    It fills one band, largest sequence first, and repeats that while sequences of those sizes last.
    So the work grows with the number of distinct sizes, not of sequences.
    """
    distinct, counts = np.unique(strips, return_counts=True)
    left = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    sizes = list(left)
    strips_left = int(strips.sum())
    # Short sequences pack well in a low band, which keeps a GPU's block less long on a long column.
    usual = BAND_STRIPS if shape.lanes == 1 else min(8 * strips_left // len(strips), BAND_STRIPS)
    while sizes:
        # A GPU's bands get lower towards the end, so that its blocks finish together.
        share = -(-strips_left // (shape.tapes * min(shape.lanes, 2)))
        height = -(-max(sizes[-1], min(usual, share)) // shape.lanes) * shape.lanes
        placed = []
        for tape in range(shape.tapes):
            strip = 0
            while (fitting := bisect_right(sizes, height - strip)) > 0:
                size = sizes[fitting - 1]
                placed.append((strip * shape.tapes + tape, size))
                strip += size
                left[size] -= 1
                if not left[size]:
                    del sizes[fitting - 1]
        uses = Counter(size for _, size in placed)
        more = min(left[size] // used for size, used in uses.items())
        for size, used in uses.items():
            strips_left -= size * used * (more + 1)
            left[size] -= used * more
            if more and not left[size]:
                sizes.remove(size)
        yield height, placed, more + 1
