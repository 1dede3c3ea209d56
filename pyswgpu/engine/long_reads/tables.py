"""Defines the tables that pass between the steps for long reads."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table


@dataclass(frozen=True)
class Parts(Table):
    """Each is an interval of a `query` as it was given."""

    query: Array
    start: Array
    stop: Array


@dataclass(frozen=True)
class Boxes(Table):
    """Each is some rows of one strand of a `query`, which has `length` letters, against some
    columns of a `record`. The ends are excluded."""

    query: Array
    length: Array
    record: Array
    reverse: Array
    row: Array
    row_end: Array
    column: Array
    column_end: Array

    @property
    def rows(self) -> Array:
        return np.asarray(self.row_end - self.row)

    @property
    def columns(self) -> Array:
        return np.asarray(self.column_end - self.column)

    @property
    def interval(self) -> tuple[Array, Array]:
        """Returns where the rows start and stop in the read as it was given."""
        return self.turned(self.row, self.row_end)

    def turned(self, start: Array, stop: Array) -> tuple[Array, Array]:
        """Turns intervals of the reads into rows of these boxes' strands, or back."""
        return (
            np.where(self.reverse, self.length - stop, start),
            np.where(self.reverse, self.length - start, stop),
        )

    def between(self, first: tuple[Array, Array], last: tuple[Array, Array]) -> "Boxes":
        """Returns the boxes with other corners, each of which is a row and a column."""
        return replace(self, row=first[0], column=first[1], row_end=last[0], column_end=last[1])


@dataclass(frozen=True)
class Routes(Table):
    """Each has `anchors` that rise in both rows and columns, and a `score` that is about the
    letters in those. Of its seeds, so many thousandths were `common`. Chains for which there was no
    room may have scored so many thousandths as much, which is its `crowding`. It may not be
    extended beyond the rows from `lowest` to `highest`. If it is `vouched` for by a neighbour, it
    may be short."""

    boxes: Boxes
    anchors: Ragged
    score: Array
    common: Array
    crowding: Array
    lowest: Array
    highest: Array
    vouched: Array

    def anchors_up_to(self, positions: Array, side: str = "row") -> Array:
        """Returns how many anchors of each route begin in this row, or column, or earlier."""
        starts, begun = self.anchors.data[side], np.zeros(len(self), np.int64)
        for bit in reversed(range(self.anchors.longest.bit_length())):
            more = np.minimum(begun + (1 << bit), self.anchors.lengths)
            begun = np.where(starts[self.anchors.starts + more - 1] <= positions, more, begun)
        return begun

    def start_of(self, numbers: Array) -> tuple[Array, Array]:
        """Returns the row and the column at which each route's anchor of this number begins."""
        anchors = self.anchors.data[self.anchors.starts + numbers]
        return anchors["row"].astype(np.int64), anchors["column"].astype(np.int64)

    def end_of(self, numbers: Array) -> tuple[Array, Array]:
        anchors = self.anchors.data[self.anchors.starts + numbers]
        lengths = anchors["length"].astype(np.int64)
        return anchors["row"] + lengths, anchors["column"] + lengths

    def fitted(self) -> "Routes":
        """Returns the routes with boxes that reach from their first anchors to their last."""
        corners = self.start_of(0 * self.anchors.lengths), self.end_of(self.anchors.lengths - 1)
        return replace(self, boxes=self.boxes.between(*corners))

    def within(self, boxes: Boxes) -> "Routes":
        """Returns the routes with these boxes, and only the anchors that may lie in their rows."""
        first, stop = (self.anchors_up_to(row) for row in (boxes.row, boxes.row_end - 1))
        first = (first - 1).clip(0)
        return replace(self, boxes=boxes, anchors=self.anchors.part(first, stop.clip(first + 1)))


@dataclass(frozen=True)
class Alignments(Table):
    """Each goes from one corner of its box to the other, with `runs` as in model/cigars.py. It
    comes from the `route` of that number."""

    boxes: Boxes
    score: Array
    runs: Ragged
    route: Array


def keys(owners: Array, positions: Array) -> Array:
    """Returns numbers that sort by owner and then by position, which may be a little below 0."""
    return np.asarray((owners.astype(np.int64) << 33) + (1 << 31) + positions)


def in_keys(numbers: Array) -> tuple[Array, Array]:
    """Returns what `keys` took."""
    return numbers >> 33, (numbers & (1 << 33) - 1) - (1 << 31)
