"""Finds adapters in a block of reads."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from fractions import Fraction

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.engine.selection import Selection
from pyswgpu.model.scoring.source import FixedScoring
from pyswgpu.model.sequences import TERMINATOR, Sequences, terminated, terminated_words
from pyswgpu.pipeline.pipeline import Pipeline
from pyswgpu.pipeline.workers.base import Workers
from pyswgpu.trimming.adapters import Adapter
from pyswgpu.trimming.edits import ANCHOR, FILLER, EditScores

NO_ADAPTER = -1
_SHORTEST_PROBED = 12  # below this, chance would pass too many reads for a probe to pay
_NO_SCORE = -(2**31)


@dataclass(frozen=True)
class Copies(Table):
    """For each read, a copy of an adapter: `length` of its letters, at read[start:end]. `score` is
    1 for each match, -1 for each mismatch and -2 for each letter in a gap."""

    adapter: Array
    start: Array
    end: Array
    length: Array
    errors: Array
    score: Array

    @classmethod
    def none(cls, reads: int) -> "Copies":
        return cls(*(np.full(reads, value) for value in (NO_ADAPTER, 0, 0, 0, 0, _NO_SCORE)))

    def put(self, rows: Array, copies: "Copies") -> None:
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(copies, column.name)

    def improve(self, rows: Array, copies: "Copies") -> None:
        """Takes those with a higher score, or with the same and fewer errors."""
        gain = copies.score - self.score[rows]
        better = (gain > 0) | ((gain == 0) & (copies.errors < self.errors[rows]))
        self.put(rows[better], copies[better])


class Finder:
    def __init__(
        self, workers: Workers, adapters: list[Adapter], min_overlap: int, error_rate: Fraction
    ) -> None:
        self._adapters, self._min_overlap = adapters, min_overlap
        self._allowed = [adapter.allowed_errors(error_rate) for adapter in adapters]
        self._edits = EditScores.counting_to(max(int(errors[-1]) for errors in self._allowed))
        self._pipeline = Pipeline(workers, FixedScoring(self._edits.scoring()))

    def best_copies(self, reads: Sequences) -> Copies:
        best, every = Copies.none(len(reads)), np.arange(len(reads))
        for number, adapter in enumerate(self._adapters):
            copies = self._whole(number, reads)
            # A partial copy is no rival to a whole one that lies further in.
            at_edge = copies.start == 0 if adapter.five_prime else copies.end == reads.lengths
            open_rows = np.flatnonzero((copies.adapter == NO_ADAPTER) | at_edge)
            for rows, partial in self._partial(number, reads.letters[open_rows]):
                copies.improve(open_rows[rows], partial)
            best.improve(every, copies)
        return best

    def _whole(self, number: int, reads: Sequences) -> Copies:
        """Each read's first copy. The engine finds the best, so what is before that is searched
        again."""
        letters, allowed = self._adapters[number].letters, int(self._allowed[number][-1])
        perfect = self._edits.perfect(len(letters), anchored=False)
        least = int(perfect - self._edits.highest_cost(allowed))
        copies, rows = Copies.none(len(reads)), np.arange(len(reads))
        pipeline = replace(self._pipeline, selection=Selection(min_score=Fraction(least)))
        searched = reads
        while len(rows):
            hits = pipeline.whole(_of_words([letters]), searched).hits
            rows = rows[hits.target]
            lengths = np.full(len(rows), len(letters))
            found = self._copies(number, lengths, perfect - hits.score, hits.traced.target_start)
            copies.put(rows, found)
            rows = np.sort(rows[found.start >= len(letters) - allowed])
            searched = _nameless(_copied(reads.letters[rows].part(0, copies.start[rows])))
        return copies

    def _partial(self, number: int, reads: Ragged) -> Iterator[tuple[Array, Copies]]:
        """Rows of the reads, with the best copy among some lengths that runs off their end."""
        adapter, allowed = self._adapters[number], self._allowed[number]
        longest = min(len(adapter.letters) - 1, int(reads.lengths.max(initial=0) + allowed[-1]))
        for lengths in _length_classes(self._min_overlap, longest):
            rows, errors = np.arange(len(reads)), int(allowed[lengths[-1]])
            if lengths[0] >= _SHORTEST_PROBED:
                # One letter more or less changes the errors by at most one, so the middle length
                # rules a read out for the whole class.
                middle = len(lengths) // 2
                probed = self._costs(adapter, lengths[[middle]], reads, errors + middle)
                rows = np.flatnonzero(probed[0] <= self._edits.highest_cost(errors + middle))
            costs = self._costs(adapter, lengths, reads[rows], errors)
            passing = costs <= self._edits.highest_cost(allowed[lengths])[:, None]
            for at in np.flatnonzero(passing.any(axis=1)):
                some = rows[passing[at]]
                found = self._copies(
                    number, np.full(len(some), lengths[at]), costs[at, passing[at]], 0 * some
                )
                covered, sizes = np.minimum(found.end, reads.lengths[some]), reads.lengths[some]
                start = 0 * some if adapter.five_prime else sizes - covered
                yield some, replace(found, start=start, end=start + covered)

    def _costs(self, adapter: Adapter, lengths: Array, reads: Ragged, errors: int) -> Array:
        """Lengths by reads: of so much of the adapter at the read's very end. Only what `errors`
        can reach of each read is looked at."""
        if not len(reads):
            return np.zeros((len(lengths), 0), np.int64)
        prefixes = _of_words([adapter.inner_first[:length] + ANCHOR for length in lengths])
        ends = _read_ends(reads, int(lengths[-1]) + errors, adapter.five_prime)
        perfect = self._edits.perfect(lengths, anchored=True)
        costs: Array = perfect[:, None] - self._pipeline.scores(prefixes, ends)
        return costs

    def _copies(self, number: int, lengths: Array, costs: Array, starts: Array) -> Copies:
        errors, missing, extra = self._edits.counts(costs)
        ends, score = starts + lengths - missing + extra, lengths - 2 * errors - missing
        return Copies(np.full(len(starts), number), starts, ends, lengths, errors, score)


def _length_classes(shortest: int, longest: int) -> Iterator[Array]:
    while shortest <= longest:
        stop = min(max(_SHORTEST_PROBED, shortest * 7 // 5), longest + 1)
        yield np.arange(shortest, stop)
        shortest = stop


def _read_ends(reads: Ragged, width: int, five_prime: bool) -> Sequences:
    """The `width` letters at that end of each read, running outwards, and then the anchor."""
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


def _copied(parts: Ragged) -> Ragged:
    """Parts of records, as records of their own."""
    copy = terminated(parts)
    copy.data[copy.starts + copy.lengths] = ord(TERMINATOR)
    return copy


def _of_words(words: list[bytes]) -> Sequences:
    return _nameless(terminated_words(words))


def _nameless(letters: Ragged) -> Sequences:
    return Sequences.nameless("the reads and adapters", letters)
