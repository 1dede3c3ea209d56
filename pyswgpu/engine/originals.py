"""Searches with the originals among a batch's queries, and spreads their hits to the copies."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, matching
from pyswgpu.engine.clues import Clues
from pyswgpu.engine.search.copied import LEAST_SHARE, Rows, pays
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model.copies import Copies

# Copies must have this share of the letters in a file against itself, whose sweep is otherwise
# halved. No result depends on it.
_LEAST_SHARE_IN_ITSELF = 0.5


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
        if selection.skip_self or has_profiles or not pays(task, len(queries), cells):
            return None
        in_itself = task.setup.mirrors and queries.source == targets.source
        share = _LEAST_SHARE_IN_ITSELF if in_itself else LEAST_SHARE
        if not (copies := Copies.among(queries.letters, share)):
            return None
        originals = np.flatnonzero(~copies.is_copy)
        picked = replace(queries.picked(originals), letters_after=queries.letters_after)
        own = replace(task, setup=replace(task.setup, mirrors=None)).derived(queries=picked)
        return cls(own, np.searchsorted(originals, copies.original))

    def for_all(self, found: Rows) -> Rows:
        """Returns each query's rows, which are those of its original, in their order."""
        order = np.argsort(found.query, kind="stable")
        rows, queries = matching(found.query[order], self.row)
        return replace(found[order[rows]], query=queries)

    def clues_for_all(self, clues: Clues) -> Clues:
        return Clues(self.for_all(clues.leads), clues.unlisted[self.row])
