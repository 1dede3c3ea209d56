"""Splits alignments into fragments at their *drops*: intervals that score far below zero, such as
an unrelated domain between two related ones. model/drops.py has the rule."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.task import Task
from pyswgpu.model import cigars, drops
from pyswgpu.model.tables import HitTable, Paths


def split(
    task: Task,
    hits: HitTable,
    deepest: Array,
    thresholds: Array,
    uncorrected: Callable[[Array], Ragged],
) -> tuple[HitTable, Array]:
    """Returns the hits with each one that crosses a drop replaced by its fragments, and for each
    the row of `hits` that it came from.

    For each query, `deepest` is the most that an interval may lose, and `thresholds` has what a
    fragment must score. Drops are measured in the score rows (the PSSM) that `uncorrected` returns
    for some queries, since under the correction a long run of one residue loses even against
    itself.
    """
    may_cross = hits.traced.drop > deepest[hits.query]
    if not len(doubtful := np.flatnonzero(may_cross)):
        return hits, np.arange(len(hits))
    whole = np.flatnonzero(~may_cross)
    parts, origins = [hits[whole]], [whole]
    for some in cut_by_cost((hits.traced.length[doubtful], LIMITS.row_letters)):
        own = hits[doubtful[some]].compacted()
        queries, owners = np.unique(own.query, return_inverse=True)
        plain = _running_scores(task, own, uncorrected(queries)[owners])
        firsts = starts_of(own.traced.length)
        running = Ragged(plain, firsts, own.traced.length + 1)
        rows, columns = drops.pieces(running, deepest[own.query], thresholds[own.query])
        start, stop = _running_scores(task, own, task.queries.letters[own.query])[columns]
        paths = _between(own.traced, rows, firsts[rows], columns)
        parts.append(replace(own[rows], score=stop - start, paths=paths))
        origins.append(doubtful[some][rows])
    return HitTable.concatenate(parts), np.concatenate(origins)


def _running_scores(task: Task, hits: HitTable, score_rows: Ragged) -> Array:
    """Returns the score before each column and after the last, summed through all the hits as if
    they were one alignment."""
    paths = hits.traced
    query = score_rows.part(paths.query_start, paths.query_end)
    target = task.targets.letters[hits.target].part(paths.target_start, paths.target_end)
    return drops.running_scores(task.scoring, paths.runs.data, query, target)


def _between(paths: Paths, rows: Array, firsts: Array, columns: Array) -> Paths:
    """Returns, for each of the `rows`, the part of its path between two `columns`. Columns are
    counted through all the paths, and each row's own begin at its entry in `firsts`."""
    runs, whole = paths.runs.data.astype(np.int64), paths[rows]
    down, across = (
        cigars.letters_before(runs, columns, gap) - cigars.letters_before(runs, firsts, gap)
        for gap in (cigars.DELETION, cigars.INSERTION)
    )
    own = cigars.between(runs, *columns)
    return replace(
        whole,
        query_start=whole.query_start + down[0],
        query_end=whole.query_start + down[1],
        target_start=whole.target_start + across[0],
        target_end=whole.target_start + across[1],
        matches=cigars.columns(own, cigars.IDENTICAL),
        length=columns[1] - columns[0],
        runs=own,
    )
