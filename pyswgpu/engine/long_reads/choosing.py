"""Chooses the pieces among a read's alignments, and finds each piece's best rival.

Alignments are compared by their *merit*, which is their score with the lenient costs of gaps. Any
part of an optimal alignment is the optimum of its own box, so a piece is simply cut out.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group
from pyswgpu.engine.long_reads import covering
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments, Routes
from pyswgpu.model.cigars import DELETION, IDENTICAL
from pyswgpu.model.mapping.long_rules import UNALIGNED_GAP

_SAMPLES = 8  # two alignments are at the same place if they meet in one of so many rows


@dataclass(frozen=True)
class Pieces(Table):
    """A piece's best `rival` in its rows has that merit, or 0, and the piece has so much `lead`."""

    alignments: Alignments
    rival: Array
    lead: Array


def pieces(job: Job, routes: Routes, found: Alignments) -> Pieces:
    """Returns the pieces by read, and along each read as it was given."""
    least = np.where(routes.vouched, job.rules.least_vouched, job.rules.least)
    runs = found.runs
    is_rough = (runs.data[runs.starts] | runs.data[runs.starts + runs.lengths - 1]) & 3 != IDENTICAL
    is_plain = ~is_rough & ~covering.are_contested(found.boxes)
    alone = found[is_plain]
    chosen = Pieces(alone, 0 * alone.score, alone.score)
    if not is_plain.all():
        chosen = Pieces.concatenate([chosen, _contest(job, Ruler(job, found[~is_plain]), least)])
    is_low = chosen.alignments.score < least[chosen.alignments.route]
    own = (
        chosen := Pieces.concatenate([chosen[~is_low], _without_long_gaps(job, chosen[is_low])])
    ).alignments
    order = np.lexsort((own.boxes.interval[0], own.boxes.query))
    return chosen[order[(own.score >= least[own.route])[order]]]


def _without_long_gaps(job: Job, dear: Pieces) -> Pieces:
    """Cuts pieces at their long gaps, which have cost them too much to be reported whole."""
    ruler = Ruler(job, dear.alignments)
    runs = ruler.runs
    gaps = np.flatnonzero((ruler.operations >= DELETION) & (runs.data >> 2 >= UNALIGNED_GAP))
    first, stop = (
        np.sort(np.append(runs.starts, gaps + 1)),
        np.sort(np.append(runs.starts + runs.lengths, gaps)),
    )
    which = np.searchsorted(runs.starts, stop - 1, "right") - 1
    start, stop = (ruler.start_of(which, run)[0] for run in (first, stop))
    which, start, stop = (each[start < stop] for each in (which, start, stop))
    kept, found = _cut_out(job, ruler, which, *ruler.boxes[which].turned(start, stop))
    return replace(dear[which[kept]], alignments=found)


def _contest(job: Job, ruler: Ruler, least: Array) -> Pieces:
    boxes, least = ruler.boxes, least[ruler.alignments.route]
    merits = ruler.runs.sums(np.diff(ruler.merits))
    able = np.flatnonzero(merits >= least)
    winners, start, stop = covering.painted(boxes[able], merits[able])
    winners = able[winners]

    # What is left of an alignment beside a better one may fit better somewhere else.
    part, which, merit, _ = _merits_in(ruler, winners, start, stop)
    order = np.lexsort(
        (covering.lots(boxes)[which], which != winners[part], -merit, merit < least[which], part)
    )
    winners = which[order[begins_group(part[order])]]
    firsts = np.flatnonzero(begins_group(winners))
    winners, start, stop = winners[firsts], start[firsts], np.maximum.reduceat(stop, firsts)

    kept, found = _cut_out(job, ruler, winners, start, stop)
    winners = winners[kept]
    part, which, merit, rows = _merits_in(ruler, winners, *found.boxes.interval)
    own, rival = np.zeros((2, len(winners)), np.int64)
    own[part[which == winners[part]]] = merit[which == winners[part]]
    is_rival = ~_meet(ruler, winners[part], which, *rows)
    np.maximum.at(rival, part[is_rival], merit[is_rival])
    return Pieces(found, rival, own - rival)


def _merits_in(
    ruler: Ruler, winners: Array, start: Array, stop: Array
) -> tuple[Array, Array, Array, tuple[Array, Array]]:
    """Returns each pair of a part of a read and an alignment that overlap, the alignment's merit
    there, and the rows that it has there."""
    part, which = covering.overlaps(ruler.boxes, ruler.boxes.query[winners], start, stop)
    first, last = _rows_in(ruler, which, start[part], stop[part])
    return part, which, ruler.merit_at(which, last) - ruler.merit_at(which, first), (first, last)


def _rows_in(ruler: Ruler, which: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    own = ruler.boxes[which]
    first, last = own.turned(start, stop)
    return np.maximum(first, own.row), np.minimum(last, own.row_end)


def _cut_out(
    job: Job, ruler: Ruler, which: Array, start: Array, stop: Array
) -> tuple[Array, Alignments]:
    """Returns the best that these alignments have within these parts of their reads, after the
    numbers of the parts in which they have anything."""
    first, last = _rows_in(ruler, which, start, stop)
    cut = Ruler(job, ruler.between(which, first, last))
    first, last = cut.best_rows((first > ruler.boxes.row[which], last < ruler.boxes.row_end[which]))
    kept = np.flatnonzero(first < last)
    return kept, Ruler(job, cut.between(kept, first[kept], last[kept])).rescored()


def _meet(ruler: Ruler, one: Array, other: Array, first: Array, last: Array) -> Array:
    boxes, meet = ruler.boxes, np.zeros(len(one), bool)
    at = np.flatnonzero(
        (boxes.record[one] == boxes.record[other]) & (boxes.reverse[one] == boxes.reverse[other])
    )
    rows = first[at] + (last - first)[at] * np.arange(1, 2 * _SAMPLES, 2)[:, None] // (2 * _SAMPLES)
    meet[at] = (ruler.column_at(one[at], rows) == ruler.column_at(other[at], rows)).any(axis=0)
    return meet
