"""Gathers scored pairs from any number of blocks into each query's best."""

import numpy as np

from pyswgpu.base.arrays import begins_group, ranks_in_groups
from pyswgpu.engine.pairs.tables import ScoredPairs

_PARTS_BEFORE_MERGE = 16


class Ranking:
    """Keeps `top` targets for each query, or all if it is 0."""

    def __init__(self, top: int) -> None:
        self._top = top
        self._parts: list[ScoredPairs] = []

    def add(self, part: ScoredPairs) -> None:
        if len(part):
            self._parts.append(part)
        if self._top and len(self._parts) > _PARTS_BEFORE_MERGE:
            self.result()

    def result(self) -> ScoredPairs:
        """By query, then score descending, then target."""
        found = ScoredPairs.concatenate(self._parts or [ScoredPairs.empty()])
        if self._may_repeat(found):
            found = _one_for_each_pair(found)
        found = found[np.lexsort((found.pairs.target, -found.score, found.pairs.query))]
        if self._top:
            found = found[ranks_in_groups(found.pairs.query) < self._top]
        self._parts = [found]
        return found

    @staticmethod
    def _may_repeat(found: ScoredPairs) -> bool:
        at = found.pairs
        if not (at.target_start.any() or at.reverse.any()):
            return False
        return not begins_group(np.sort((at.query << 40) + at.target)).all()


def _one_for_each_pair(found: ScoredPairs) -> ScoredPairs:
    """Keeps the first best of the windows and strands of a pair."""
    at = found.pairs
    found = found[np.lexsort((at.target_start, at.reverse, -found.score, at.target, at.query))]
    return found[begins_group(found.pairs.query, found.pairs.target)]
