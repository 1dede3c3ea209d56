"""Replaces each alignment that crosses a drop by its pieces."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.task import Task
from pyswgpu.model import drops
from pyswgpu.model.tables import HitTable


def split(
    task: Task, hits: HitTable, deepest: Array, least: Array, uncorrected: Callable[[Array], Ragged]
) -> tuple[HitTable, Array]:
    """The pieces, and the row of the hit that each came from. `deepest` and `least` are for each
    query, as in drops.py. Drops are measured in the rows that `uncorrected` gives for some queries,
    since under the correction a long run of one residue loses even against itself."""
    crossing = hits.traced.drop > deepest[hits.query]
    if not crossing.any():
        return hits, np.arange(len(hits))
    parts, origins = [hits[~crossing]], [np.flatnonzero(~crossing)]
    queries = np.unique(hits.query[crossing])
    plain_rows = uncorrected(queries)
    for row in np.flatnonzero(crossing).tolist():
        hit, query = hits[row : row + 1], int(hits.query[row])
        path = hit.traced
        target = task.targets.letters[hit.target].part(path.target_start, path.target_end).item(0)
        plain, corrected = (
            drops.running_scores(
                task.scoring,
                path.runs.item(0),
                rows[path.query_start[0] : path.query_end[0]],
                target,
            )
            for rows in (
                plain_rows.item(int(np.searchsorted(queries, query))),
                task.queries.letters.item(query),
            )
        )
        if drops.depth(plain) > deepest[query]:
            columns = drops.pieces(plain, deepest[query], least[query])
            scores, paths = np.diff(corrected[columns])[:, 0], drops.part_of(path, columns)
            hit = replace(hit[np.zeros(len(columns), int)], score=scores, paths=paths)
        parts.append(hit.compacted())
        origins.append(np.full(len(hit), row))
    return HitTable.concatenate(parts), np.concatenate(origins)
