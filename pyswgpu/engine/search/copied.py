"""Spares a search the work for targets that are copies of earlier ones.

Equal sequences have equal scores and paths. So only the originals are swept, and what is found for
them is then spread to their copies. Ties between those still fall by their place in the file.
"""

import threading
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pyswgpu.base.arrays import begins_group, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.clues import Leads
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.task import Task
from pyswgpu.model.copies import Copies
from pyswgpu.model.tables import HitTable

Rows = TypeVar("Rows", HitTable, Leads)

# No result depends on this. It is an estimate: no benchmark of it is on record.
LEAST_SHARE = 1 / 32  # of the letters, that copies must have to be left out
_seeking = threading.Lock()  # so that batches which start together seek the targets' copies once


def without_copied_targets(task: Task) -> Task:
    """Returns the task with `among` narrowed to the original targets, where that pays. What is
    then found must be spread to the copies."""
    letters, queries = task.targets.letters, task.queries
    rows = (queries.letters.total + queries.letters_after) * len(task.strands)
    if not pays(task, len(letters), rows * letters.total):
        return task
    with _seeking:
        (copies,) = letters.remembered("copies", lambda: [Copies.among(letters, LEAST_SHARE)])
    return replace(task, among=replace(task.among, copies=copies))


def with_copied_targets(task: Task, found: Rows, most: int = 0) -> Rows:
    """Repeats each row for the copies of its target, to at `most` so many rows (0 for no limit)."""
    if not task.among.copies:
        return found
    rows, targets = task.among.copies.spread(found.target, most or None)
    return replace(found[rows], target=targets)


def ranked_with_copied_targets(task: Task, found: ScoredPairs, top: int) -> ScoredPairs:
    """Turns each query's `top` original targets (0 for all), which must be ranked, into its `top`
    of all targets."""
    if not task.among.copies:
        return found
    # Each needs only as many copies as the targets with higher scores leave room for.
    before = starts_of(task.among.copies.sizes(found.pairs.target))
    of_query, of_score = (
        np.maximum.accumulate(before * begins_group(*keys))
        for keys in ([found.pairs.query], [found.pairs.query, found.score])
    )
    room = (top - (of_score - of_query)).clip(0) if top else None
    (rows, targets), ranking = task.among.copies.spread(found.pairs.target, room), Ranking(top)
    ranking.add(ScoredPairs(replace(found.pairs[rows], target=targets), found.score[rows]))
    return ranking.result()


def pays(task: Task, sequences: int, cells: float) -> bool:
    """Tells whether seeking copies among so many sequences takes little beside so many cells."""
    least = LIMITS.cells_for_seeking_copies[task.device.info.planned_as]
    return sequences >= LIMITS.least_for_seeking_copies and cells >= least * sequences
