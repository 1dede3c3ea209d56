"""Finds the copies of one part of an adapter with the general aligner, which takes any size."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine import flow
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.jobs.trim.adapters import Part, Placement
from pyswgpu.jobs.trim.edits import ANCHOR, FILLER, EditScores
from pyswgpu.jobs.trim.matches import Copies
from pyswgpu.model.sequences import TERMINATOR, Sequences, terminated, terminated_words

# No result depends on these. They are estimates, not tuned.
_SHORTEST_PROBED = 12  # below this, chance would pass too many reads for a probe to pay
_MOST_LENGTHS_AT_ONCE = 24  # of partial copies, tried in one sweep; more are halved first


class AligningSearch:
    def __init__(self, task: Task, part: Part) -> None:
        self.part = part
        self._edits = EditScores.for_adapter(len(part.letters), part.most_errors)
        self._task = task.derived(scoring=self._edits.scoring())

    def copies(self, reads: Sequences) -> Copies:
        anywhere = self.part.placement is Placement.ANYWHERE
        copies = self._whole(reads) if anywhere else Copies.none(len(reads))
        # A partial copy is no rival to a whole one that lies further in.
        at_end = copies.start == 0 if self.part.five_prime else copies.end == reads.lengths
        rows = np.flatnonzero(~copies.found | at_end)
        copies.improve(rows, self._at_end(reads.letters[rows], copies.score[rows]))
        return copies

    def _whole(self, reads: Sequences) -> Copies:
        """Returns each read's first whole copy. The engine finds the best one, so what lies before
        that is searched again."""
        letters, allowed = self.part.letters, self.part.most_errors
        perfect = self._edits.perfect(len(letters), anchored=False)
        least = int(perfect - self._edits.highest_cost(allowed))
        selection = Selection(min_score=Fraction(least))
        copies, shortest = Copies.none(len(reads)), len(letters) - allowed
        rows = np.flatnonzero(reads.lengths >= shortest)
        stops = reads.lengths
        while len(rows):
            searched = as_records(reads.letters[rows].part(0, stops[rows]))
            hits = flow.search(selection, self._against(of_words([letters]), searched)).hits
            rows = rows[hits.target]
            found = self._copies(np.full(len(rows), len(letters)), perfect - hits.score)
            found = replace(found, start=hits.traced.target_start, end=hits.traced.target_end)
            copies.put(rows, found)
            rows, stops = np.sort(rows[found.start >= shortest]), copies.start
        return copies

    def _at_end(self, reads: Ragged, to_beat: Array) -> Copies:
        """Returns the best copy at each read's very end, if it scores at least `to_beat`."""
        best, allowed = Copies.none(len(reads)), self.part.allowed_errors
        every = np.arange(len(reads))
        classes = deque((lengths, every) for lengths in _length_classes(self.part.lengths_at_end))
        while classes:
            lengths, rows = classes.popleft()
            errors, least = int(allowed[lengths[-1]]), np.maximum(best.score[rows], to_beat[rows])
            affordable = np.minimum(errors, (lengths[-1] - least) // 2)  # an error costs 2 or more
            in_reach = (affordable >= 0) & (reads.lengths[rows] >= lengths[0] - errors)
            rows, middle = rows[in_reach], len(lengths) // 2
            if len(rows) and middle and lengths[0] >= _SHORTEST_PROBED:
                # One letter more or less changes the errors by at most one, so the middle length
                # rules a read out for the whole class.
                (probed,) = self._try(lengths[[middle]], reads, rows, errors + middle, best)
                rows = rows[probed <= self._edits.highest_cost(affordable[in_reach] + middle)]
            if len(rows) and len(lengths) > _MOST_LENGTHS_AT_ONCE:
                classes += [(lengths[:middle], rows), (lengths[middle:], rows)]
            elif len(rows):
                self._try(lengths, reads, rows, errors, best)
        covered = best.end if self._edits.counts_extra else self._traced_spans(reads, best)
        start = 0 * covered if self.part.five_prime else reads.lengths - covered
        return replace(best, start=start, end=start + covered)

    def _try(self, lengths: Array, reads: Ragged, rows: Array, errors: int, best: Copies) -> Array:
        """Improves `best` with so much of the adapter at the very end of these reads, and returns
        the costs, lengths by reads."""
        perfect = self._edits.perfect(lengths, anchored=True)
        scores = flow.score_table(self._against(*self._anchored(lengths, reads[rows], errors)))
        costs: Array = perfect[:, None] - scores
        passing = costs <= self._edits.highest_cost(self.part.allowed_errors[lengths])[:, None]
        for at in np.flatnonzero(passing.any(axis=1)):
            some = rows[passing[at]]
            found = self._copies(np.full(len(some), lengths[at]), costs[at, passing[at]])
            best.improve(some, found, wins_tie=lengths[at] < best.length[some])
        return costs

    def _traced_spans(self, reads: Ragged, copies: Copies) -> Array:
        """Traces how many letters each copy covers at its read's end, where costs do not tell."""
        spans = np.zeros(len(reads), np.int64)
        for length in np.unique(copies.length[copies.found]):
            rows = np.flatnonzero(copies.length == length)
            prefix, ends = self._anchored(length[None], reads[rows], copies.errors[rows].max())
            hits = flow.search(Selection(), self._against(prefix, ends)).hits
            spans[rows[hits.target]] = hits.traced.target_span - len(ANCHOR)
        return spans.clip(max=reads.lengths)

    def _anchored(self, lengths: Array, reads: Ragged, errors: int) -> tuple[Sequences, Sequences]:
        """Returns these lengths of the adapter, and as much of each read as they can cover."""
        prefixes = of_words([self.part.inner_first[:length] + ANCHOR for length in lengths])
        return prefixes, _read_ends(reads, int(lengths[-1] + errors), self.part.five_prime)

    def _against(self, adapters: Sequences, reads: Sequences) -> Task:
        self._task.scoring.check_range(adapters, reads, paired=False)
        return self._task.derived(queries=adapters, targets=reads)

    def _copies(self, lengths: Array, costs: Array) -> Copies:
        """Turns costs into copies, each as if it began at its read's start."""
        errors, missing, extra = self._edits.counts(costs)
        score, ends = lengths - 2 * errors - missing, lengths - missing + extra
        return Copies(score, errors, lengths, 0 * lengths, ends)


def _length_classes(lengths: range) -> Iterator[Array]:
    shortest = lengths.start
    while shortest < lengths.stop:
        stop = min(max(_SHORTEST_PROBED, shortest * 7 // 5), lengths.stop)
        yield np.arange(shortest, stop)
        shortest = stop


def _read_ends(reads: Ragged, width: int, five_prime: bool) -> Sequences:
    """Returns `width` letters at that end of each read, running outwards, and then the anchor."""
    room = np.zeros(width, np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.concatenate([room, reads.data, room]), width
    )
    ends = np.empty((len(reads), width + 2), np.uint8)
    ends[:, :width] = (
        windows[reads.starts + width, ::-1] if five_prime else windows[reads.starts + reads.lengths]
    )
    ends[:, width:] = list(ANCHOR + TERMINATOR)
    short = np.flatnonzero(reads.lengths < width)
    beyond = np.arange(width + 2) < width - reads.lengths[short, None]
    ends[short] = np.where(beyond, ord(FILLER), ends[short])
    lengths = np.full(len(reads), width + 1)
    return _nameless(Ragged.packed(ends.ravel(), lengths + 1).part(0, lengths))


def as_records(parts: Ragged) -> Sequences:
    """Copies parts of records into records of their own."""
    copy = terminated(parts)
    copy.data[copy.starts + copy.lengths] = ord(TERMINATOR)
    return _nameless(copy)


def of_words(words: list[bytes]) -> Sequences:
    return _nameless(terminated_words(words))


def _nameless(letters: Ragged) -> Sequences:
    return Sequences.nameless("the reads and adapters", letters)
