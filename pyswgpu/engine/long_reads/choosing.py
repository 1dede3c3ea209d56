"""Chooses the pieces among a read's alignments, and finds each piece's best rival.

The pieces are the series of alignments along the read that earns most, if each costs something to
begin. So the two sides of a break compete together against a whole copy elsewhere. A long gap
counts as no more than such a break. A piece's rival is the best such series of the other
alignments.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, distinct, ranks_within
from pyswgpu.engine.long_reads import covering, series, trimming
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments, Routes, in_keys, keys

_SAMPLES = 8  # two alignments are at the same place if they meet in one of so many rows
_POINT = 1 << 20  # a point of score, beside which a trifle gives shared letters to the better piece


@dataclass(frozen=True)
class Pieces(Table):
    """A piece's best `rival` earns so much in its rows, or 0, and the piece has so much `lead`."""

    alignments: Alignments
    rival: Array
    lead: Array


def pieces(job: Job, routes: Routes, found: Alignments) -> Pieces:
    """Returns the pieces by read, and along each read as it was given."""
    _, found = trimming.trimmed(job, found)
    is_contested = covering.are_contested(found.boxes)
    alone = found[~is_contested]
    chosen = Pieces(alone, 0 * alone.score, alone.score)
    if is_contested.any():
        won = _Contest(job, found[is_contested]).pieces()
        rows, parts = trimming.trimmed(job, won.alignments)  # a flank may have been cut off
        chosen = Pieces.concatenate([chosen, replace(won[rows], alignments=parts)])
    own, rules = chosen.alignments, job.rules
    is_enough = own.score >= np.where(routes.vouched[own.route], rules.least_vouched, rules.least)
    order = np.lexsort((own.boxes.interval[0], own.boxes.query))
    return chosen[order[is_enough[order]]]


class _Contest:
    def __init__(self, job: Job, found: Alignments) -> None:
        # Of equals the first wins, so their order is drawn by lot.
        found = found[np.argsort(covering.lots(found.boxes), kind="stable")]
        self._job, self._ruler, self._boxes = job, Ruler(job, found), found.boxes
        self._neighbours: dict[int, list[int]] = {}
        for one, other in zip(
            *(each.tolist() for each in covering.adjoining(job, found.boxes)), strict=True
        ):
            self._neighbours.setdefault(one, []).append(other)

    def pieces(self) -> Pieces:
        boxes, ruler = self._boxes, self._ruler
        every = np.arange(len(boxes))
        best, borders = self._best_series(boxes.query, every, *boxes.interval, 0)
        which, first, last = (
            np.array([each for one in best for each in one.pieces()], np.int64).reshape(-1, 3).T
        )
        kept, found = trimming.cut_out(
            self._job, ruler, which, *self._rows_in(which, borders[first], borders[last + 1])
        )
        winners, (start, stop) = which[kept], found.boxes.interval

        piece, other = covering.overlaps(boxes, found.boxes.query, start, stop)
        is_rival = ~self._meet(
            winners[piece], other, *self._rows_in(other, start[piece], stop[piece])
        )
        piece, other, rival = piece[is_rival], other[is_rival], np.zeros(len(winners), np.int64)
        best, _ = self._best_series(
            piece, other, start[piece], stop[piece], self._job.rules.split_cost
        )
        rival[distinct(piece)] = [one.earned // _POINT for one in best]
        return Pieces(found, rival, self._earned(winners, start, stop) - rival)

    def _best_series(
        self, group: Array, which: Array, start: Array, stop: Array, credit: int
    ) -> tuple[list[series.Series], Array]:
        """Returns each group's best series of these alignments within these intervals, and the
        borders of the cells into which their ends cut the reads. A series begins with `credit`."""
        boxes = self._boxes[which]
        ends = [keys(group, end) for end in boxes.turned(*self._rows_in(which, start, stop))]
        borders = distinct(*ends)
        first, last = np.searchsorted(borders, ends)
        which, cell = (
            np.repeat(which, last - first),
            np.repeat(first, last - first) + ranks_within(last - first),
        )
        order = np.lexsort((which, cell))
        which, cell, (groups, positions) = which[order], cell[order], in_keys(borders)
        trifle = (self._ruler.alignments.score[which] >> 4).clip(0, 1 << 10)
        earned = self._earned(which, positions[cell], positions[cell + 1]) * _POINT + trifle

        rules = self._job.rules
        costs = series.Costs(
            rules.split_cost * _POINT, rules.adjoining_cost * _POINT, credit * _POINT
        )
        return series.best(groups[cell], cell, which, earned, self._neighbours, costs), positions

    def _rows_in(self, which: Array, start: Array, stop: Array) -> tuple[Array, Array]:
        own = self._boxes[which]
        first, last = own.turned(start, stop)
        return np.maximum(first, own.row), np.minimum(last, own.row_end)

    def _earned(self, which: Array, start: Array, stop: Array) -> Array:
        first, last = self._rows_in(which, start, stop)
        return np.asarray(self._ruler.earned_at(which, last) - self._ruler.earned_at(which, first))

    def _meet(self, one: Array, other: Array, first: Array, last: Array) -> Array:
        boxes, ruler, meet = self._boxes, self._ruler, np.zeros(len(one), bool)
        at = np.flatnonzero(
            (boxes.record[one] == boxes.record[other])
            & (boxes.reverse[one] == boxes.reverse[other])
        )
        rows = first[at] + (last - first)[at] * np.arange(1, 2 * _SAMPLES, 2)[:, None] // (
            2 * _SAMPLES
        )
        meet[at] = (ruler.column_at(one[at], rows) == ruler.column_at(other[at], rows)).any(axis=0)
        return meet
