"""Spares a search the work for targets that are copies of earlier ones.

Equal sequences have equal scores and paths. So only the originals are swept, and what is found for
them is then spread to their copies. Ties between those still fall by their place in the file.
"""

import threading
from dataclasses import replace
from typing import TypeVar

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
    rows, targets = task.among.copies.spread(found.target, most)
    return replace(found[rows], target=targets)


def ranked_with_copied_targets(task: Task, found: ScoredPairs, top: int) -> ScoredPairs:
    """Turns each query's `top` original targets (0 for all) into its `top` of all targets."""
    if not task.among.copies:
        return found
    (rows, targets), ranking = task.among.copies.spread(found.pairs.target, top), Ranking(top)
    ranking.add(ScoredPairs(replace(found.pairs[rows], target=targets), found.score[rows]))
    return ranking.result()


def pays(task: Task, sequences: int, cells: float) -> bool:
    """Tells whether seeking copies among so many sequences takes little beside so many cells."""
    least = LIMITS.cells_for_seeking_copies[task.device.info.planned_as]
    return sequences >= LIMITS.least_for_seeking_copies and cells >= least * sequences
