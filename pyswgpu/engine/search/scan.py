"""All queries against all targets."""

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
    """These queries' `top` best targets (0 for all) that reach their `min_scores`, ranked.
    A pair's interval of the target holds its best alignment. With an `identity` that near.py suits,
    scores are only upper bounds, and of the alignments that reach it. With `witness`, the last of
    the `top` may be any further target that reaches the least score, which is quicker to find."""
    ranking, ranked = Ranking(top), top - witness
    task = replace(task, notebook=None) if identity else task  # such bounds miss some rivals
    windows: list[Windows] = []
    kept = None if identity else task.swept_windows
    bound = None if kept or identity else screening.chosen_bound(task, queries, ranked, min_scores)
    if bound and halving.suits(task, queries):
        found, queries = screening.Screen(task, ranked, min_scores, witness).run_halved(bound)
        ranking.add(found)
        bound = bound if top else None  # only pilots could rule more out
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
    queries, strands, pieces = len(swept.queries), len(task.strands), swept.block.pieces
    table = task.device.download(swept.buffers["table"], np.int32, queries * strands * len(pieces))
    table = table.reshape(strands, queries, -1)
    for first, stop in pairwise(pieces.firsts.tolist()):
        scores = np.hstack([table[at, :: -1 if at else 1, first:stop] for at in range(strands)])
        least = min_scores[swept.queries]
        if 0 < (enough := MOST_TOUCHED * kept.count) < scores.shape[1]:
            least = least.clip(np.partition(scores, -enough)[:, -enough])
        rows, places = np.nonzero(scores >= least[:, None])
        strand, piece = np.divmod(places, stop - first)
        at = swept.pairs(task, rows, strand, first + piece)
        owners, bounds = kept.owners(at.query, at.target), scores[rows, places].astype(np.int64)
        yield Windows(owners, at.reverse, at.target_start, at.target_stop, bounds)


def sweeps_none(task: Task) -> bool:
    """Whether nearly all of the work is left to the pair kernels."""
    queries, targets, device = task.queries.letters, task.targets.letters, task.device
    groups = classes.classify(queries, targets, task.scoring, device.info, device.budget)
    swept = sum(float(queries[of.queries].total) * of.pieces.lengths.sum() for of in groups)
    return bool(64 * swept < float(queries.total) * targets.total)


def all_scores(task: Task, rows: Array | None = None, skipped: Array | None = None) -> Array:
    """Queries by targets; with `rows`, which must rise, only those queries. The columns of the
    targets that are `skipped` are left at 0."""
    rows = np.arange(len(task.queries)) if rows is None else rows
    task = replace(task, notebook=None)
    table = np.full((len(rows), len(task.targets)), 0, np.int32)  # touched before the device waits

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
        if begins_inside:
            scores[:, 0] = np.maximum(scores[:, 0], table[queries, targets[0]])  # earlier windows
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
