"""Measures along alignments, and cuts and joins them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.engine.long_reads.launching import Job
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.model.cigars import DELETION, IDENTICAL, INSERTION, MISMATCH

_IS_AMBIGUOUS = ~np.isin(np.arange(256), list(b"ACGTU"))


class Ruler:
    """Numbers the runs through all the alignments. Its arrays say what has been passed before each
    run, and after the last. `which` always names some of the alignments, and `rows` a row in
    each."""

    def __init__(self, job: Job, alignments: Alignments) -> None:
        self._job, self.boxes = job, alignments.boxes
        self.alignments, self.runs = alignments, alignments.runs.compacted()
        self._lengths, self.operations = self.runs.data >> 2, self.runs.data & 3
        self._rows = _summed(self._lengths * (self.operations != DELETION))
        self._columns = _summed(self._lengths * (self.operations != INSERTION))
        self._row_origins = self._rows[self.runs.starts] - self.boxes.row
        self._column_origins = self._columns[self.runs.starts] - self.boxes.column

    @cached_property
    def _run_scores(self) -> Array:
        """Looks at the letters of every mismatch, since one with an ambiguous letter costs less."""
        task, rules = self._job.task, self._job.rules
        scores, wrong = (
            rules.run_scores(self.runs.data),
            np.flatnonzero(self.operations == MISMATCH),
        )
        counts = self._lengths[wrong]
        which = np.repeat(np.searchsorted(self.runs.starts, wrong, "right") - 1, counts)
        run, boxes = np.repeat(wrong, counts), self.boxes
        row, column = (start + ranks_within(counts) for start in self.start_of(which, run))
        row = np.where(boxes.reverse[which], boxes.length[which] - 1 - row, row)
        reads, records = task.queries.letters, task.targets.letters
        is_odd = _IS_AMBIGUOUS[reads.data[reads.starts[boxes.query[which]] + row]]
        is_odd |= _IS_AMBIGUOUS[records.data[records.starts[boxes.record[which]] + column]]
        np.add.at(scores, run[is_odd], rules.scores.mismatch - rules.scores.unknown)
        return scores

    @cached_property
    def merits(self) -> Array:
        """These are the scores so far, but with the lenient costs of gaps."""
        scores, gaps = self._run_scores.copy(), np.flatnonzero(self.operations >= DELETION)
        scores[gaps] = -self._job.rules.lenient_costs(self._lengths[gaps].astype(np.int64))
        return _summed(scores)

    @cached_property
    def _earnings(self) -> Array:
        """In these, no gap costs more than a split does."""
        capped = self._run_scores.clip(-self._job.rules.split_cost)
        return _summed(np.where(self.operations >= DELETION, capped, self._run_scores))

    def rescored(self) -> Alignments:
        return replace(self.alignments, score=self.runs.sums(self._run_scores), runs=self.runs)

    def start_of(self, which: Array, runs: Array) -> tuple[Array, Array]:
        """Returns the row and the column at which these runs begin."""
        return self._rows[runs] - self._row_origins[which], self._columns[
            runs
        ] - self._column_origins[which]

    def run_after(self, which: Array, rows: Array) -> Array:
        """Returns the run that goes on from this row, beyond any deletion there, or the last."""
        found = np.searchsorted(self._rows, rows + self._row_origins[which], "right") - 1
        return np.asarray(np.minimum(found, self.runs.starts[which] + self.runs.lengths[which] - 1))

    def column_at(self, which: Array, rows: Array) -> Array:
        """Returns the last column that the alignment passes in this row."""
        run = self.run_after(which, rows)
        row, column = self.start_of(which, run)
        steps = np.where(self.operations[run] == DELETION, self._lengths[run], rows - row)
        return np.asarray(column + steps * (self.operations[run] != INSERTION))

    def earned_at(self, which: Array, rows: Array) -> Array:
        """Returns the earnings up to this row, with a share of those of a run that it divides."""
        run = self.run_after(which, rows)
        done, before, after = rows - self.start_of(which, run)[0], *self._earnings[[run, run + 1]]
        return np.asarray(before + (after - before) * done // self._lengths[run])

    def between(self, which: Array, start: Array, stop: Array) -> Alignments:
        """Returns the alignments from one row to a later one, which have no score yet. A deletion
        in either of those rows is left out."""
        first, last = self.run_after(which, start), self.run_after(which, stop - 1)
        row_end, column_end = self.start_of(which, last + 1)
        runs = Ragged(self.runs.data, first, last + 1 - first).compacted()
        runs.data[runs.starts] -= 4 * (start - self.start_of(which, first)[0])
        runs.data[runs.starts + runs.lengths - 1] -= 4 * (row_end - stop)
        column_end -= (row_end - stop) * (self.operations[last] != INSERTION)
        boxes = self.boxes[which].between((start, self.column_at(which, start)), (stop, column_end))
        return Alignments(boxes, 0 * start, runs, self.alignments.route[which])

    def best_rows(self, is_open: tuple[Array, Array]) -> tuple[Array, Array]:
        """Returns the rows at which each alignment had best start and stop, on identical letters.
        An end that is not open is moved only as far as that. Both are equal if nothing is left."""
        counts, which = self.runs.lengths, np.arange(len(self.boxes))
        owner, number = np.repeat(which, counts), np.arange(len(self.operations))
        is_flawed, worst = self.operations != IDENTICAL, np.int64(1) << 62

        def best(values: Array, barred: Array) -> Array:
            values = np.where(barred, -worst, values)
            highest = np.maximum.reduceat(values, self.runs.starts)
            return np.asarray(
                np.minimum.reduceat(
                    np.where(values == highest[owner], number, worst), self.runs.starts
                )
            )

        first = best(-np.where(is_open[0][owner], self.merits[:-1], number), is_flawed)
        last = best(
            np.where(is_open[1][owner], self.merits[1:], number),
            is_flawed | (number < first[owner]),
        )
        start = self.start_of(which, first)[0]
        return start, np.where(is_flawed[first], start, self.start_of(which, last + 1)[0])


def joined(parts: Alignments, begins: Array) -> Alignments:
    """Makes one alignment, which has no score yet, of each series of parts that meet."""
    firsts, runs = np.flatnonzero(begins), parts.runs.compacted()
    lasts = np.append(firsts[1:], len(parts))[: len(firsts)] - 1
    is_new = begins_group(runs.data & 3)
    is_new[runs.starts[firsts]] = True
    kept = np.flatnonzero(is_new)
    merged = np.add.reduceat(runs.data & ~3, kept, dtype=np.int32) | runs.data[kept] & 3
    starts = np.searchsorted(kept, runs.starts[firsts])
    boxes = replace(
        parts.boxes[firsts],
        row_end=parts.boxes.row_end[lasts],
        column_end=parts.boxes.column_end[lasts],
    )
    listed = Ragged(merged, starts, np.diff(starts, append=len(merged)))
    return Alignments(boxes, 0 * firsts, listed, parts.route[firsts])


def _summed(values: Array) -> Array:
    totals = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=totals[1:])
    return totals
