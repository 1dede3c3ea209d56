"""The one operation on given pairs: their scores, their paths and further hits."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs import further
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable


def whole_pairs(task: Task, queries: Array, targets: Array) -> Pairs:
    """Their strands are left open."""
    zeros, forward = np.broadcast_to(0, len(queries)), np.broadcast_to(False, len(queries))
    return Pairs(queries, targets, forward, zeros, task.targets.lengths[targets])


def scores(task: Task, pairs: Pairs, min_scores: Array) -> ScoredPairs:
    """Of those `whole_pairs` that reach their query's least score, on the better strand."""
    least = min_scores[pairs.query]
    ends = solve(task, pairs, least, either_strand=True)
    return _scored(pairs, ends)[ends.score >= least]


def align(
    task: Task, pairs: Pairs | ScoredPairs, min_scores: Array, *, hits_per_pair: int
) -> HitTable:
    """Traces up to `hits_per_pair` hits (0 for all) for each pair, if they reach their query's
    threshold. Pairs are `whole_pairs`, or scored already. Further hits follow all first ones."""
    if isinstance(pairs, ScoredPairs):
        scored, ends = pairs, solve(task, pairs.pairs, pairs.score, paths=True, guessing=False)
        if len(wrong := scored.pairs[ends.score != scored.score][:1]):
            with task.in_flight(wrong.query, wrong.target):
                task.device.fail("its score differs from that of the sweep")
    else:
        least = min_scores[pairs.query]
        ends = solve(task, pairs, least, paths=True, either_strand=True)
        if not (wanted := ends.score >= least).all():
            pairs, ends = pairs[wanted], ends[wanted]
        scored = _scored(pairs, ends)
    best = scored.hits(ends.paths)
    if hits_per_pair == 1:
        return best
    return HitTable.concatenate([best, further.hits(task, best, hits_per_pair, min_scores)])


def _scored(pairs: Pairs, ends: Ends) -> ScoredPairs:
    return ScoredPairs(replace(pairs, reverse=ends.reverse), ends.score)
