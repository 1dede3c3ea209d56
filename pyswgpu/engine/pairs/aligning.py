"""Turns given pairs into scored pairs, or into hits with their tracebacks and further hits."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs import further
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable


def whole_pairs(task: Task, queries: Array, targets: Array) -> Pairs:
    """Returns the pairs of these queries with the whole of these targets, item by item. Their
    strands are left open: they are marked as forward, but `scores` and `align` try each of the
    task's strands."""
    zeros, forward = np.broadcast_to(0, len(queries)), np.broadcast_to(False, len(queries))
    return Pairs(queries, targets, forward, zeros, task.targets.lengths[targets])


def scores(task: Task, pairs: Pairs, min_scores: Array) -> ScoredPairs:
    """Scores `whole_pairs` on their better strand, and returns those that reach their query's
    threshold in `min_scores`."""
    thresholds = min_scores[pairs.query]
    ends = solve(task, pairs, thresholds, either_strand=True)
    return _scored(pairs, ends)[ends.score >= thresholds]


def align(
    task: Task, pairs: Pairs | ScoredPairs, min_scores: Array, *, hits_per_pair: int
) -> HitTable:
    """Returns up to `hits_per_pair` traced hits (0 for all) for each pair, if they reach their
    query's threshold in `min_scores`.

    The pairs are `whole_pairs`, or else scored already; such a score is checked, and its hit is
    always returned. Further hits follow all the first ones.
    """
    if isinstance(pairs, ScoredPairs):
        scored, ends = pairs, solve(task, pairs.pairs, pairs.score, paths=True, guessing=False)
        if len(wrong := scored.pairs[ends.score != scored.score][:1]):
            with task.in_flight(wrong.query, wrong.target):
                task.device.fail("its score differs from that of the sweep")
    else:
        thresholds = min_scores[pairs.query]
        ends = solve(task, pairs, thresholds, paths=True, either_strand=True)
        if not (wanted := ends.score >= thresholds).all():
            pairs, ends = pairs[wanted], ends[wanted]
        scored = _scored(pairs, ends)
    best = scored.hits(ends.paths)
    if hits_per_pair == 1:
        return best
    return HitTable.concatenate([best, further.hits(task, best, hits_per_pair, min_scores)])


def narrowed(task: Task, pairs: Pairs, ends: Ends) -> ScoredPairs:
    """Returns the pairs with their scores. In local mode each one's interval of the target is
    narrowed to what can hold its best alignment, which saves finding that again."""
    if not task.scoring.mode.local:
        return ScoredPairs(pairs, ends.score)
    span = task.scoring.longest_span(task.queries.lengths[pairs.query], ends.score)
    start, stop = np.maximum(pairs.target_start, ends.column - span), ends.column.astype(np.int64)
    return ScoredPairs(replace(pairs, target_start=start, target_stop=stop), ends.score)


def _scored(pairs: Pairs, ends: Ends) -> ScoredPairs:
    return ScoredPairs(replace(pairs, reverse=ends.reverse), ends.score)
