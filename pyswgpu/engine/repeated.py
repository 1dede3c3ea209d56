"""Spares a search the work for queries and targets that are copies of earlier ones.

Equal sequences have equal scores and paths. So only the originals are swept, and what is found for
them is then spread to their copies. Ties between those still fall by their place in the file.
"""

import threading
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from pyswgpu.base.arrays import Array, matching
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.clues import Clues, Leads
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model.copies import Copies
from pyswgpu.model.tables import HitTable

_Rows = TypeVar("_Rows", HitTable, Leads)

# No result depends on these. They are estimates: no benchmark of them is on record.
_LEAST_SHARE = 1 / 32  # of the letters, that copies must have to be left out
_LEAST_SHARE_IN_ITSELF = 0.5  # of a file against itself, whose sweep is otherwise halved
_seeking = threading.Lock()  # so that batches which start together seek the targets' copies once


def without_copied_targets(task: Task) -> Task:
    """Returns the task with `among` narrowed to the original targets, where that pays. What is
    then found must be spread to the copies."""
    letters, queries = task.targets.letters, task.queries
    rows = (queries.letters.total + queries.letters_after) * len(task.strands)
    if not _pays(task, len(letters), rows * letters.total):
        return task
    with _seeking:
        (copies,) = letters.remembered("copies", lambda: [Copies.among(letters, _LEAST_SHARE)])
    return replace(task, among=replace(task.among, copies=copies))


def with_copied_targets(task: Task, found: _Rows, most: int = 0) -> _Rows:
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


@dataclass(frozen=True)
class OriginalQueries:
    """Holds a `task` with only the originals among a batch's queries, and the `row` that stands for
    each of the batch's queries in it."""

    task: Task
    row: Array

    @classmethod
    def of(cls, task: Task, selection: Selection) -> "OriginalQueries | None":
        """Returns None if there are too few copies, or if more than its letters tells a query from
        its copy."""
        queries, targets = task.queries, task.targets
        cells = float(queries.letters.total) * targets.letters.total * len(task.strands)
        has_profiles = queries.profiles and queries.profiles.total
        if selection.skip_self or has_profiles or not _pays(task, len(queries), cells):
            return None
        in_itself = task.setup.mirrors and queries.source == targets.source
        share = _LEAST_SHARE_IN_ITSELF if in_itself else _LEAST_SHARE
        if not (copies := Copies.among(queries.letters, share)):
            return None
        originals = np.flatnonzero(~copies.is_copy)
        picked = replace(queries.picked(originals), letters_after=queries.letters_after)
        own = replace(task, setup=replace(task.setup, mirrors=None)).derived(queries=picked)
        return cls(own, np.searchsorted(originals, copies.original))

    def for_all(self, found: _Rows) -> _Rows:
        """Returns each query's rows, which are those of its original, in their order."""
        order = np.argsort(found.query, kind="stable")
        rows, queries = matching(found.query[order], self.row)
        return replace(found[order[rows]], query=queries)

    def clues_for_all(self, clues: Clues) -> Clues:
        return Clues(self.for_all(clues.leads), clues.unlisted[self.row])


def _pays(task: Task, sequences: int, cells: float) -> bool:
    """Tells whether seeking copies among so many sequences takes little beside so many cells."""
    least = LIMITS.cells_for_seeking_copies[task.device.info.planned_as]
    return sequences >= LIMITS.least_for_seeking_copies and cells >= least * sequences
