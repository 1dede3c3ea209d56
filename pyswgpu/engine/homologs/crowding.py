"""Applies `top` to each interval of a DNA query, since such a query may hold many genes.

Going down the ranking, a position of the query is *full* for a hit once `top` other targets have
been kept there. A hit that reaches into full positions is dropped if they make up at least half of
it, or if nothing that it has outside them scores `_LEAST_BITS`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.formats import aligned
from pyswgpu.model import drops
from pyswgpu.model.results import Results
from pyswgpu.model.statistics.karlin_altschul import Parameters

# Results depend on this. Chance seldom reaches it in the rest of one pair; no benchmark for it is
# on record.
_LEAST_BITS = 25
# If a query has more open intervals, scoring each would cost about as much as aligning the pair. No
# result depends on it, and no benchmark for it is on record.
_MOST_OPEN_INTERVALS = 4


def uncrowded(ranked: Results, top: int) -> Array:
    """Returns for each of the ranked hits whether it is kept."""
    kept = np.ones(len(ranked), bool)
    for rows in _lists_longer_than(ranked, top):
        kept[rows] = [is_kept for is_kept, _ in _going_down(ranked[rows], top)]
    return kept


@dataclass(frozen=True)
class Crowded:
    """Tells how far the hits so far have filled each query, so that pairs can go unaligned.

    `log_evalues` has the logarithm of the E-value of each query's first dropped hit, or infinity.
    `open_intervals` has the intervals that are not full by then, as starts and stops in turn. Any
    later hit of a further target is dropped too, unless it scores well within one of them.
    """

    log_evalues: Array
    open_intervals: Ragged

    @classmethod
    def of(cls, ranked: Results, top: int) -> "Crowded":
        """Goes down each query's ranked hits as far as the first one that is dropped."""
        lengths = ranked.queries.lengths
        log_evalues, counts = np.full(len(lengths), np.inf), np.zeros(len(lengths), np.int64)
        ends = [np.arange(0)]
        for rows in _lists_longer_than(ranked, top):
            query = ranked.hits.query[rows.start]
            for row, (is_kept, depth) in enumerate(_going_down(ranked[rows], top), rows.start):
                if not is_kept:
                    ends.append(np.flatnonzero(np.diff(depth < top, prepend=False, append=False)))
                    log_evalues[query], counts[query] = ranked.hits.log_evalues[row], len(ends[-1])
                    break
        return cls(log_evalues, Ragged.packed(np.concatenate(ends), counts))

    def may_be_kept(self, task: Task, pairs: Pairs, threshold: int) -> Array:
        """Returns for each pair whether it may score enough in one of its query's open intervals to
        be kept. No hit scores below `threshold`."""
        assert task.setup.statistics
        threshold = min(threshold, _least_outside(task.setup.statistics.parameters))
        counts = self.open_intervals.lengths[pairs.query] // 2
        possible = counts > _MOST_OPEN_INTERVALS
        owners = np.repeat(np.arange(len(pairs)), counts * ~possible)
        at = self.open_intervals.starts[pairs.query[owners]] + 2 * ranks_within(counts * ~possible)
        start, stop = self.open_intervals.data[at], self.open_intervals.data[at + 1]
        wide = (stop - start) * task.scoring.best_pair >= threshold
        owners, rows = owners[wide], (start[wide], stop[wide])
        score = partial(solve, task, pairs[owners], threshold, guessing=False, rows=rows)
        possible[owners[task.device.replanning(score).score >= threshold]] = True
        return np.asarray(possible)


def _least_outside(known: Parameters) -> int:
    """Returns the score that is worth `_LEAST_BITS`."""
    return math.ceil((_LEAST_BITS * math.log(2) + math.log(known.k)) / known.lambda_)


def _lists_longer_than(ranked: Results, top: int) -> Iterator[slice]:
    """Yields the rows of each query that has more than `top` hits."""
    firsts = np.flatnonzero(begins_group(ranked.hits.query))
    stops = firsts + np.diff(firsts, append=len(ranked))
    return (
        slice(*ends) for ends in np.column_stack([firsts, stops])[stops - firsts > top].tolist()
    )


def _going_down(ranked: Results, top: int) -> Iterator[tuple[bool, Array]]:
    """Yields, for each hit of one query, whether it is kept, and how many targets have been kept at
    each position of the query by then."""
    hits, intervals = ranked.hits, dict[int, list[tuple[int, int]]]()
    columns = hits.traced.query_start, hits.traced.query_end, hits.target
    depth = np.zeros(ranked.queries.lengths[hits.query[0]], np.int32)
    for row, (start, end, target) in enumerate(np.column_stack(columns).tolist()):
        others, new = depth[start:end], np.ones(end - start, bool)
        for begins, finishes in intervals.get(target, ()):
            new[max(begins - start, 0) : max(finishes - start, 0)] = False
        count = np.count_nonzero(full := others + new > top)
        kept = not count or (
            2 * count < end - start and _scores_outside(ranked[row : row + 1], full)
        )
        if kept:
            others += new
            intervals.setdefault(target, []).append((start, end))
        yield kept, depth


def _scores_outside(one: Results, full: Array) -> bool:
    """Tells whether the hit has an interval that avoids the `full` positions along it, and scores
    `_LEAST_BITS`."""
    assert one.statistics
    scores = np.diff(aligned.running_scores(one))
    positions_in_hit = one.positions(np.arange(len(scores) + 1))[1] - one.hits.traced.query_start
    inside = full.take(np.minimum(positions_in_hit[:-1], positions_in_hit[1:]), mode="clip")
    scores[inside] = -scores.clip(0).sum()
    # The most that an interval gains is what it would lose with every score negated.
    best = drops.depth(-np.append(0, np.cumsum(scores, dtype=float)))
    return best >= _least_outside(one.statistics.parameters)
