"""All queries against all targets."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task


def best_targets(task: Task, queries: Array, top: int, min_scores: Array) -> ScoredPairs:
    """These queries' `top` best targets (0 for all) that reach their `min_scores`, ranked.
    A pair's stretch of the target holds its best alignment."""
    ranking = Ranking(top)
    if screening.worthwhile(task, queries, top, min_scores):
        found, queries = screening.Screen(task, top, min_scores).run(queries)
        ranking.add(found)
    sweeping.scan(
        task,
        queries,
        top,
        lambda swept: ranking.add(sweeping.select(task, swept, top, min_scores)),
        lambda scored: ranking.add(scored[scored.score >= min_scores[scored.pairs.query]]),
    )
    return ranking.result()


def all_scores(task: Task) -> Array:
    """Queries by targets."""
    table = np.empty((len(task.queries), len(task.targets)), np.int32)

    def from_sweep(swept: Swept) -> None:
        queries, targets = swept.queries, swept.targets
        sweeping.fold(task, swept, None)
        scores = task.device.download(
            swept.buffers["scores"], np.int32, len(queries) * len(targets)
        )
        scores = scores.reshape(len(queries), len(targets))
        if swept.block.pieces.starts[0] > task.targets.letters.starts[targets[0]]:
            scores[:, 0] = np.maximum(scores[:, 0], table[queries, targets[0]])  # earlier windows
        if targets[-1] - targets[0] + 1 == len(targets):
            table[queries, targets[0] : targets[-1] + 1] = scores
        else:
            table[np.ix_(queries, targets)] = scores

    def from_pairs(scored: ScoredPairs) -> None:
        table[scored.pairs.query, scored.pairs.target] = scored.score

    sweeping.scan(task, np.arange(len(task.queries)), None, from_sweep, from_pairs)
    return table
