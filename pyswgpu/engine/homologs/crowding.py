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
from pyswgpu.model.tables import pair_keys

# Results depend on this. Chance seldom reaches it in the rest of one pair; no benchmark for it is
# on record.
_LEAST_BITS = 25
# If a query has more open intervals, scoring each would cost about as much as aligning the pair. No
# result depends on it, and no benchmark for it is on record.
_MOST_OPEN_INTERVALS = 4


def uncrowded(ranked: Results, top: int) -> Array:
    """Returns for each of the ranked hits whether it is kept."""
    firsts, stops = _lists_longer_than(ranked, top)
    kept = np.ones(len(ranked), bool)
    _, _, surely_dropped = _filled_by_first(ranked, top, firsts, stops)
    kept[surely_dropped] = False
    dropped = np.append(0, np.cumsum(~kept))
    for rows in _slices(firsts, stops, dropped[stops] - dropped[firsts] < stops - firsts - top):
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
        firsts, stops = _lists_longer_than(ranked, top)
        start, end, surely_dropped = _filled_by_first(ranked, top, firsts, firsts + top + 1)
        is_plain, query = np.isin(firsts + top, surely_dropped), ranked.hits.query[firsts]
        log_evalues[query[is_plain]] = ranked.hits.log_evalues[surely_dropped]
        ends = [np.column_stack([0 * start, start, end, lengths[query]]).ravel()]
        starts = np.zeros(len(lengths), np.int64)
        starts[query], counts[query], used = 4 * np.arange(len(query)), 4 * is_plain, len(ends[0])
        for rows in _slices(firsts, stops, ~is_plain):
            own = ranked.hits.query[rows.start]
            for row, (is_kept, depth) in enumerate(_going_down(ranked[rows], top), rows.start):
                if not is_kept:
                    ends.append(np.flatnonzero(np.diff(depth < top, prepend=False, append=False)))
                    log_evalues[own], counts[own] = ranked.hits.log_evalues[row], len(ends[-1])
                    starts[own], used = used, used + len(ends[-1])
                    break
        return cls(log_evalues, Ragged(np.concatenate(ends), starts, counts).compacted())

    def is_closed(self, task: Task, threshold: int) -> Array:
        """Tells for each query whether it has a dropped hit, and no open interval that is wide
        enough for a later one to be kept. No hit scores below `threshold`."""
        start, stop = self.open_intervals.data.reshape(-1, 2).T
        wide = (stop - start) * task.scoring.best_pair >= _least_kept(task, threshold)
        return np.asarray(
            (self.log_evalues < np.inf) & (self.open_intervals.sums(wide.repeat(2)) == 0)
        )

    def may_be_kept(self, task: Task, pairs: Pairs, threshold: int) -> Array:
        """Returns for each pair whether it may score enough in one of its query's open intervals to
        be kept. No hit scores below `threshold`."""
        threshold = _least_kept(task, threshold)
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


def _least_kept(task: Task, threshold: int) -> int:
    """Returns what a later hit must score within an open interval to be kept."""
    assert task.setup.statistics
    return min(threshold, _least_outside(task.setup.statistics.parameters))


def _lists_longer_than(ranked: Results, top: int) -> tuple[Array, Array]:
    """Returns where the rows begin and stop of each query that has more than `top` hits."""
    firsts = np.flatnonzero(begins_group(ranked.hits.query))
    stops = firsts + np.diff(firsts, append=len(ranked))
    return firsts[stops - firsts > top], stops[stops - firsts > top]


def _slices(firsts: Array, stops: Array, chosen: Array) -> Iterator[slice]:
    return map(slice, firsts[chosen].tolist(), stops[chosen].tolist())


def _filled_by_first(
    ranked: Results, top: int, firsts: Array, stops: Array
) -> tuple[Array, Array, Array]:
    """Settles the usual case without going down each list. The first `top` hits are always kept,
    and if their targets differ they fill the interval that they share. Returns where that begins
    and ends, and the rows of the later hits that are dropped, as those of other targets which lie
    half in it are.
    """
    hits, paths, leaders = ranked.hits, ranked.hits.traced, firsts[:, None] + np.arange(top)
    start, end = paths.query_start[leaders].max(axis=1), paths.query_end[leaders].min(axis=1)
    differ = np.asarray(np.diff(np.sort(hits.target[leaders])).all(axis=1))
    owners = np.repeat(np.arange(len(firsts)), stops - firsts - top)
    rows = firsts[owners] + top + ranks_within(stops - firsts - top)
    shared = np.minimum(paths.query_end[rows], end[owners])
    shared -= np.maximum(paths.query_start[rows], start[owners])
    keys = pair_keys(hits.query, hits.target)
    is_other = ~np.isin(keys[rows], keys[leaders])
    return start, end, rows[differ[owners] & is_other & (2 * shared >= paths.query_span[rows])]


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
