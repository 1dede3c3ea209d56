"""Scans all the targets for each query, and returns either its best targets or all its scores."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import halving, noting, screening, sweeping
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import MOST_TOUCHED, SweptWindows, Windows
from pyswgpu.plan import classes


def best_targets(
    task: Task,
    queries: Array,
    top: int,
    min_scores: Array,
    identity: float | None = None,
    witness: bool = False,
) -> ScoredPairs:
    """Returns each of these queries' `top` best targets (0 for all) that reach its threshold in
    `min_scores`, ranked. Each pair comes with an interval of the target that holds its best
    alignment.

    With an `identity`, for which `near.suits` must hold, the scores are only upper bounds, and only
    for alignments that reach that identity. With `witness`, the last of the `top` need not be the
    next best: any further target that reaches the threshold will do. That is quicker to find, and
    still shows that the list was cut short.
    """
    ranking, ranked = Ranking(top), top - witness
    task = replace(task, notebook=None) if identity else task  # those bounds miss some rivals
    windows: list[Windows] = []
    kept = None if identity else task.swept_windows
    bound = None if kept or identity else screening.chosen_bound(task, queries, ranked, min_scores)
    if bound and halving.suits(task, queries):
        found, queries = screening.Screen(task, ranked, min_scores, witness).run_halved(bound)
        ranking.add(found)
        bound = bound if top else None  # without a top, a second sweep would rule out no more
    while bound and len(queries):
        found, queries = screening.Screen(task, ranked, min_scores, witness).run(queries, bound)
        ranking.add(found)
        tighter = len(queries) and screening.chosen_bound(task, queries, ranked, min_scores)
        bound = tighter if tighter and tighter != bound else None

    def from_sweep(swept: Swept) -> None:
        ranking.add(found := sweeping.select(task, swept, top, min_scores))
        noting.note_scores(task, swept, found, min_scores)
        if kept:
            windows.extend(_best_windows(task, swept, min_scores, kept))

    def from_pairs(pairs: Pairs) -> None:
        ranking.add(found := aligning.scores(task, pairs, min_scores))
        noting.note_pairs(task, pairs, found, min_scores)

    if task.notebook:
        task.notebook.begin_scan(queries)
    sweeping.scan(task, queries, top, from_sweep, from_pairs, identity=identity)
    if kept:
        kept.add(queries, windows)
    return ranking.result()


def _best_windows(
    task: Task, swept: Swept, min_scores: Array, kept: SweptWindows
) -> Iterator[Windows]:
    """Yields, for each of the block's targets, the windows that may hold a query's `kept.count`
    best hits in it, each with its score as the upper bound."""
    queries, strands, pieces = len(swept.queries), len(task.strands), swept.block.pieces
    table = task.device.download(swept.buffers["table"], np.int32, queries * strands * len(pieces))
    table = table.reshape(strands, queries, -1)
    for first, stop in pairwise(pieces.firsts.tolist()):
        scores = np.hstack([table[at, :: -1 if at else 1, first:stop] for at in range(strands)])
        thresholds = min_scores[swept.queries]
        if 0 < (enough := MOST_TOUCHED * kept.count) < scores.shape[1]:
            thresholds = thresholds.clip(np.partition(scores, -enough)[:, -enough])
        rows, columns = np.nonzero(scores >= thresholds[:, None])
        strand, piece = np.divmod(columns, stop - first)
        at = swept.pairs(task, rows, strand, first + piece)
        owners, bounds = kept.owners(at.query, at.target), scores[rows, columns].astype(np.int64)
        yield Windows(owners, at.reverse, at.target_start, at.target_stop, bounds)


def sweeps_none(task: Task) -> bool:
    """Tells whether the sweep could take under 1/64 of the task's matrix cells. The rest are of
    sequences too long for it, which go to the pair kernels."""
    queries, targets, device = task.queries.letters, task.targets.letters, task.device
    groups = classes.classify(queries, targets, task.scoring, device.info, device.budget)
    swept = sum(float(queries[of.queries].total) * of.pieces.lengths.sum() for of in groups)
    return bool(64 * swept < float(queries.total) * targets.total)


def all_scores(task: Task, rows: Array | None = None, skipped: Array | None = None) -> Array:
    """Returns the best score of each pair, with a row for each query and a column for each target.

    With `rows`, which must rise, only those queries are scored. `skipped` may mark targets to leave
    out, and their columns stay 0.
    """
    rows = np.arange(len(task.queries)) if rows is None else rows
    task = replace(task, notebook=None)
    # Unlike np.zeros, this touches every page now, and not while the device waits for a download.
    table = np.full((len(rows), len(task.targets)), 0, np.int32)

    def from_sweep(swept: Swept) -> None:
        queries, targets = np.searchsorted(rows, swept.queries), swept.targets
        sweeping.fold(task, swept, None)
        begins_inside = swept.block.pieces.starts[0] > task.targets.letters.starts[targets[0]]
        whole_rows = len(targets) == len(task.targets) and not begins_inside
        if whole_rows and queries[-1] - queries[0] + 1 == len(queries):
            task.device.download_into(swept.buffers["scores"], table[queries[0] : queries[-1] + 1])
            return
        scores = task.device.download(
            swept.buffers["scores"], np.int32, len(queries) * len(targets)
        )
        scores = scores.reshape(len(queries), len(targets))
        if begins_inside:  # the first target's earlier windows were in another block
            scores[:, 0] = np.maximum(scores[:, 0], table[queries, targets[0]])
        if targets[-1] - targets[0] + 1 == len(targets):
            table[queries, targets[0] : targets[-1] + 1] = scores
        else:
            table[np.ix_(queries, targets)] = scores

    def from_pairs(pairs: Pairs) -> None:
        table[np.searchsorted(rows, pairs.query), pairs.target] = solve(
            task, pairs, either_strand=True
        ).score

    sweeping.scan(task, rows, None, from_sweep, from_pairs, skipped=skipped)
    return table
