"""Holds rectangles of tiles, and finds out which of them overlap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS


@dataclass(frozen=True)
class Boxes(Table):
    """Holds rectangles, each in one `matrix`: its tiles from `top` up to `bottom`, and from `left`
    up to `right`."""

    matrix: Array
    top: Array
    left: Array
    bottom: Array
    right: Array

    @property
    def height(self) -> Array:
        return np.asarray(self.bottom - self.top)

    @property
    def width(self) -> Array:
        return np.asarray(self.right - self.left)

    def lines(self) -> tuple[Array, "Boxes"]:
        """Returns each row of tiles as a box of its own, after the box that it came from."""
        owner = np.repeat(np.arange(len(self)), self.height)
        top = self.top[owner] + ranks_within(self.height)
        return owner, replace(self[owner], top=top, bottom=top + 1)

    def pieces(self, side: int) -> "Boxes":
        """Cuts the boxes evenly into pieces that are at most `side` tiles high and wide."""
        down, across = -(-self.height // side), -(-self.width // side)
        owner = np.repeat(np.arange(len(self)), down * across)
        own, down, across = self[owner], down[owner], across[owner]
        row, column = np.divmod(ranks_within(np.bincount(owner)), across)
        top, bottom = (own.top + own.height * at // down for at in (row, row + 1))
        left, right = (own.left + own.width * at // across for at in (column, column + 1))
        return Boxes(own.matrix, top, left, bottom, right)

    def around(self, groups: Array) -> "Boxes":
        """Returns the box around each group of boxes. The groups are numbered from 0, with none
        left out."""
        order = np.argsort(groups, kind="stable")
        own, firsts = self[order], np.flatnonzero(begins_group(groups[order]))
        top, left = (np.minimum.reduceat(side, firsts) for side in (own.top, own.left))
        bottom, right = (np.maximum.reduceat(side, firsts) for side in (own.bottom, own.right))
        return Boxes(own.matrix[firsts], top, left, bottom, right)

    def runs(self) -> Array:
        """Numbers the runs of boxes in which each begins where the one before it ends."""
        begins = begins_group(self.matrix, self.top)
        begins[1:] |= self.left[1:] != self.right[:-1]
        return np.asarray(np.cumsum(begins) - 1)


def overlapping(ones: Boxes, others: Boxes, is_tall: Array) -> tuple[Array, Array]:
    """Returns the rows, in `ones` and in `others`, of every two boxes that share a tile. Boxes are
    sought along the longer side of their matrix, which is down if it `is_tall`."""
    sides = [_along(boxes, is_tall[boxes.matrix]) for boxes in (ones, others)]
    found = [(np.arange(0), np.arange(0)), *_beginning_in(sides[0], sides[1], 0)]
    found += [pair[::-1] for pair in _beginning_in(sides[1], sides[0], 1)]
    one, other = map(np.concatenate, zip(*found, strict=True))
    return one, other


def _along(boxes: Boxes, is_tall: Array) -> Boxes:
    """Turns the boxes of tall matrices on their side, and lays the matrices out from left to
    right."""
    origin, rows, columns = boxes.matrix << 32, (boxes.top, boxes.bottom), (boxes.left, boxes.right)
    (top, bottom), (left, right) = np.where(is_tall, (columns, rows), (rows, columns))
    return Boxes(boxes.matrix, top, origin + left, bottom, origin + right)


def _beginning_in(ones: Boxes, others: Boxes, skipped: int) -> Iterator[tuple[Array, Array]]:
    """Yields the overlapping boxes of which the other begins in the one's columns, after so many
    `skipped` ones."""
    order = np.argsort(others.left)
    lefts = others.left[order]
    first = np.searchsorted(lefts, ones.left + skipped)
    counts = np.searchsorted(lefts, ones.right) - first
    for part in cut_by_cost((counts, LIMITS.batch_candidates)):
        one = np.repeat(np.arange(part.start, part.stop), counts[part])
        other = order[first[one] + ranks_within(counts[part])]
        meet = (ones.top[one] < others.bottom[other]) & (others.top[other] < ones.bottom[one])
        yield one[meet], other[meet]
