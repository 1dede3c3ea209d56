"""Turns alignments of DNA into substitutions and indels, each as far left as its target allows.

An alignment stands for its target with the aligned interval replaced by the query's letters. Gaps
move only in ways that keep that sequence, so all the variants of a hit can be applied together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, begins_group, starts_of
from pyswgpu.model import cigars

# VCF has only these letters. bcftools too reads every ambiguity code as N.
SPELLED = bytes(dict(zip(b"ACGTU", b"ACGTT", strict=True)).get(at, ord("N")) for at in range(256))
_SPELLED = np.frombuffer(SPELLED, np.uint8)
# So many N within so many letters of a gap count as a run. The output depends on both.
_UNKNOWN_RUN, _NEAR = 10, 25
_COMPARED_AT_ONCE = 1 << 20  # letters, to limit memory; no result depends on it; not tuned


@dataclass(frozen=True)
class Variants(Table):
    """In each, an interval of the target gives way to one of the `hit`'s aligned query letters.
    A gap that has moved out of its hit has negative positions there: they stand for the target's
    letters before the hit."""

    hit: Array
    target_start: Array
    target_end: Array
    query_start: Array
    query_end: Array

    @property
    def deleted(self) -> Array:
        return np.asarray(self.target_end - self.target_start)

    @property
    def inserted(self) -> Array:
        return np.asarray(self.query_end - self.query_start)

    @property
    def is_indel(self) -> Array:
        return np.asarray((self.deleted == 0) | (self.inserted == 0))

    def moved(self, starts: Array | int, ends: Array | int) -> "Variants":
        """Returns them with their borders so many columns further right."""
        target = self.target_start + starts, self.target_end + ends
        return Variants(self.hit, *target, self.query_start + starts, self.query_end + ends)


@dataclass(frozen=True)
class Alignments:
    """Each aligns all of its `queries` letters, by its packed `runs`, to its whole record in
    `targets` from `starts` on. It must use letters of both."""

    queries: Ragged
    targets: Ragged
    starts: Array
    runs: Ragged

    def variants(self) -> Variants:
        """Returns them by hit. No two of one hit share a letter, and no indel can move left. A gap
        at a run of N is left out, since a scaffold only guesses how long that is."""
        gaps, earlier = self._gaps(), None
        while earlier is None or _differ(gaps, earlier):
            earlier, gaps = gaps, self._shifted(self._trimmed(_joined(gaps)))
        found = Variants.concatenate(
            [self._substitutions(gaps), gaps[~self._are_at_unknowns(gaps)]]
        )
        return found[np.argsort(found.hit, kind="stable")]

    def _gaps(self) -> Variants:
        lengths, operations = self.runs.data >> 2, self.runs.data & 3
        across = lengths * (operations != cigars.INSERTION)
        down = lengths * (operations != cigars.DELETION)
        at = np.flatnonzero(operations >= cigars.DELETION)
        hit = np.searchsorted(self.runs.starts, at, "right") - 1
        target, query = (
            before[at] - before[self.runs.starts[hit]] for before in map(starts_of, (across, down))
        )
        target += self.starts[hit]
        return Variants(hit, target, target + across[at], query, query + down[at])

    def _trimmed(self, gaps: Variants) -> Variants:
        """Takes the letters that both sides share off the ends of each replacement. A record's
        first letter has none before it to anchor an indel, so there the letter after it stays."""
        gaps = gaps.moved(0, (gaps.target_start == 0) & gaps.is_indel)

        def same_ends(rows: Array, steps: Array) -> Array:
            own = gaps[rows]
            return self._are_equal(own.hit, own.target_end - 1 - steps, own.query_end - 1 - steps)

        def same_starts(rows: Array, steps: Array) -> Array:
            own = gaps[rows]
            return self._are_equal(own.hit, own.target_start + steps, own.query_start + steps)

        shorter = np.minimum(gaps.deleted, gaps.inserted)
        gaps = gaps.moved(0, -_streaks(same_ends, shorter - (gaps.target_start == 0)))
        gaps = gaps.moved(_streaks(same_starts, np.minimum(gaps.deleted, gaps.inserted)), 0)
        return gaps[(gaps.deleted != gaps.inserted) | (gaps.deleted > 1)]

    def _shifted(self, gaps: Variants) -> Variants:
        """Moves each indel left while its last letter is the target's letter before it, but not
        past the gap before it. Substitutions do not stop it: they are read off afterwards."""

        def may_move(rows: Array, steps: Array) -> Array:
            own = gaps[rows]
            deleted = self._target_letters(own.hit, own.target_end - 1 - steps)
            inserted = self._query_letters(own.hit, own.query_end - 1 - steps)
            before = self._target_letters(own.hit, own.target_start - 1 - steps)
            return np.asarray(before == np.where(own.deleted > 0, deleted, inserted))

        limits = np.where(begins_group(gaps.hit), 1, np.roll(gaps.target_end, 1))
        shifts = _streaks(may_move, (gaps.target_start - limits) * gaps.is_indel)
        return gaps.moved(-shifts, -shifts)

    def _substitutions(self, gaps: Variants) -> Variants:
        """Compares the letters between the gaps. An ambiguous one is not known to differ."""
        hits = np.arange(len(self.starts))
        firsts, stops = (np.searchsorted(gaps.hit, hits, side) for side in ("left", "right"))
        hit = np.insert(gaps.hit, firsts, hits)
        begun = np.insert(gaps.query_end, firsts, 0)
        start, end = begun.clip(0), np.insert(gaps.query_start, stops, self.queries.lengths).clip(0)
        offset = np.insert(gaps.target_end, firsts, self.starts) - begun
        query = self.queries[hit].part(start, end).compacted()
        target = self.targets[hit].part(start + offset, end + offset).flat()
        at = np.flatnonzero(query.data != target)
        new, old = _SPELLED[query.data[at]], _SPELLED[target[at]]
        at = at[(new != old) & (new != ord("N")) & (old != ord("N"))]
        block = np.searchsorted(query.starts, at, "right") - 1
        down = start[block] + at - query.starts[block]
        across = down + offset[block]
        return Variants(hit[block], across, across + 1, down, down + 1)

    def _are_at_unknowns(self, gaps: Variants) -> Array:
        """Marks the gaps that have a run of N within them or near them, in either sequence."""
        marked = np.zeros(len(gaps), bool)
        sides = (
            (self.queries, gaps.query_start, gaps.query_end),
            (self.targets, gaps.target_start, gaps.target_end),
        )
        for letters, start, end in sides:
            own, start, end = letters[gaps.hit], start - _NEAR, end + _NEAR
            around = own.part(start.clip(0), end.clip(0, own.lengths)).compacted()
            marked |= around.sums(around.data == ord("N")) >= _UNKNOWN_RUN
        return marked

    def _are_equal(self, hit: Array, across: Array, down: Array) -> Array:
        return np.asarray(self._target_letters(hit, across) == self._query_letters(hit, down))

    def _target_letters(self, hit: Array, at: Array) -> Array:
        return np.asarray(_SPELLED[self.targets.data[self.targets.starts[hit] + at]])

    def _query_letters(self, hit: Array, at: Array) -> Array:
        own = _SPELLED[self.queries.data[self.queries.starts[hit] + at.clip(0)]]
        return np.where(at < 0, self._target_letters(hit, self.starts[hit] + at.clip(max=0)), own)


def _joined(gaps: Variants) -> Variants:
    """Makes one of the gaps that touch, since neither would have a letter to anchor it."""
    begins = begins_group(gaps.hit) | (gaps.target_start > np.roll(gaps.target_end, 1))
    last = gaps[np.roll(begins, -1)]
    return replace(gaps[begins], target_end=last.target_end, query_end=last.query_end)


def _differ(gaps: Variants, others: Variants) -> bool:
    same_starts = np.array_equal(gaps.target_start, others.target_start)
    return not (same_starts and np.array_equal(gaps.target_end, others.target_end))


def _streaks(holds: Callable[[Array, Array], Array], most: Array) -> Array:
    """Returns for each row for how many steps from 0 on something `holds`, up to `most`. That
    takes some rows, and a matrix of steps with a column for each."""
    streaks, rows, size = np.zeros(len(most), np.int64), np.flatnonzero(most > 0), 1
    while len(rows):
        steps = streaks[rows] + np.arange(size)[:, None]
        held = holds(rows, np.minimum(steps, most[rows] - 1)) & (steps < most[rows])
        gained = np.logical_and.accumulate(held).sum(axis=0)
        streaks[rows] += gained
        rows = rows[gained == size]
        size = max(min(4 * size, _COMPARED_AT_ONCE // max(len(rows), 1)), 1)
    return streaks
