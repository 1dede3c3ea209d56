"""Lays the sweep's row sequences end to end on tapes, and cuts the tapes into bands."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pyswgpu.base.arrays import Array, ranks_within, starts_of
from pyswgpu.plan.shapes import SweepShape

SLOT = np.dtype([("sequence", "i4"), ("row", "i4")])
BAND_STRIPS = 128  # tall enough to pack well, short enough to share out evenly


def strips_of(lengths: Array, shape: SweepShape) -> Array:
    strips: Array = np.maximum(-(-lengths // shape.rows), 1)
    return strips


def lay_out(lengths: Array, shape: SweepShape) -> tuple[Array, Array]:
    """The slots, as [strip][tape], and the tiles at which the bands begin, tallest band first."""
    strips = strips_of(lengths, shape)
    heights, places, sizes = [], [], []
    top = 0
    for height, placed, repeats in sorted(_bands(strips, shape), key=lambda band: -band[0]):
        band_tops = top + height * np.arange(repeats)
        places.append(np.add.outer(band_tops * shape.tapes, [at for at, _ in placed]).ravel())
        sizes.append(np.tile([size for _, size in placed], repeats))
        heights.append(np.full(repeats, height))
        top += height * repeats
    first_slots = np.empty_like(strips)
    by_size = np.argsort(np.concatenate(sizes), kind="stable")
    first_slots[np.argsort(strips, kind="stable")] = np.concatenate(places)[by_size]

    slots = np.zeros(top * shape.tapes, SLOT)
    slots["sequence"] = -1
    ranks = ranks_within(strips)
    used = np.repeat(first_slots, strips) + ranks * shape.tapes
    slots["sequence"][used] = np.repeat(np.arange(len(strips), dtype=np.int32), strips)
    slots["row"][used] = np.repeat(lengths - strips * shape.rows, strips) + ranks * shape.rows
    band_tiles = np.append(starts_of(np.concatenate(heights)), top) // shape.lanes
    return slots, band_tiles.astype(np.int32)


def _bands(strips: Array, shape: SweepShape) -> Iterator[tuple[int, list[tuple[int, int]], int]]:
    """Fills one band, largest sequence first, and repeats it while those sizes last, so the work
    grows with the number of sizes. Yields its height, (slot, size) of each place, and repeats."""
    distinct, counts = np.unique(strips, return_counts=True)
    left = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    sizes = list(left)
    strips_left = int(strips.sum())
    while sizes:
        # A GPU's bands get lower towards the end, so that its blocks finish together.
        share = -(-strips_left // (shape.tapes * min(shape.lanes, 2)))
        height = -(-max(sizes[-1], min(BAND_STRIPS, share)) // shape.lanes) * shape.lanes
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
