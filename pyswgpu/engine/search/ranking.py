"""Gathers scored pairs from any number of blocks, and keeps each query's best targets."""

import numpy as np

from pyswgpu.base.arrays import ranks_in_groups
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.model.tables import pair_keys

# With more parts than this waiting, they are merged, so that pairs beyond the top do not pile up.
# No result depends on it, and no benchmark for it is on record.
_PARTS_BEFORE_MERGE = 16


class Ranking:
    """Keeps the `top` best targets for each query, or all of them if `top` is 0."""

    def __init__(self, top: int) -> None:
        self._top = top
        self._parts: list[ScoredPairs] = []
        self._merged = ScoredPairs.empty()

    def add(self, part: ScoredPairs) -> None:
        """Takes in more scored pairs. A pair may come again, with another window or strand."""
        if len(part):
            self._parts.append(part)
        if self._top and len(self._parts) > _PARTS_BEFORE_MERGE:
            self.result()

    def result(self) -> ScoredPairs:
        """Returns the pairs kept so far, sorted by query, then by falling score, then by target.
        Each pair appears once, with its best window and strand."""
        if len(self._parts) == 1 and self._parts[0] is self._merged:
            return self._merged
        found = ScoredPairs.concatenate(self._parts or [ScoredPairs.empty()])
        at = found.pairs
        if at.target_start.any() or at.reverse.any():  # keep a pair's first best window and strand
            found = found[
                np.lexsort(
                    (at.target_start + at.reverse * 2**32, at.target, -found.score, at.query)
                )
            ]
            firsts = np.unique(pair_keys(found.pairs.query, found.pairs.target), return_index=True)[
                1
            ]
            found = found[np.sort(firsts)]
        else:
            found = found[np.lexsort((at.target, -found.score, at.query))]
        if self._top:
            found = found[ranks_in_groups(found.pairs.query) < self._top]
        self._parts, self._merged = [found], found
        return found
