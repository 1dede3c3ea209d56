"""Takes the hits out of islands, by the rule of Waterman and Eggert.

Each island keeps the best alignment in its outer box until a new hit comes near that. The alignment
is *final* if it ends in the island's inner box, and touches no outer box that holds a better one.
So one round takes a hit from most islands, and they share their launches. A large island is then
surveyed again along its hit, and what is left of it is divided afresh. An island that keeps giving
hits goes on to a series of them (see series.py).
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, ranks_in_groups
from pyswgpu.engine.pairs import series
from pyswgpu.engine.pairs.islands import closing, grouping, surveying
from pyswgpu.engine.pairs.islands.boxes import Boxes, overlapping
from pyswgpu.engine.pairs.islands.closing import Aligned
from pyswgpu.engine.pairs.islands.grid import Grid
from pyswgpu.engine.pairs.islands.grouping import Islands
from pyswgpu.model.tables import HitTable


def hits(grid: Grid, ends: Boxes, count: int) -> tuple[Array, HitTable]:
    """Returns the `count` best hits of each pair (0 for all), by pair and then best first, after
    the `pair` of each. Every hit must end in one of the boxes of `ends`."""
    whole = Islands.whole(grid)
    is_small, has_ends = whole.are_small(grid), np.bincount(ends.matrix, minlength=len(whole)) > 0
    search = _Search(grid, count, *surveying.spots_in(grid, ends[~is_small[ends.matrix]]))
    return search.run(whole[has_ends])


class _Search:
    """Holds the spots, with their sorted `numbers` and their `gains`, and the hits so far."""

    def __init__(self, grid: Grid, count: int, numbers: Array, gains: Array) -> None:
        self._grid, self._count, self._numbers, self._gains = grid, count, numbers, gains
        self._hits: list[Aligned] = []
        self._best_keys = np.zeros((5, 0), np.int64)  # of each pair's `count` best hits so far

    def run(self, islands: Islands) -> tuple[Array, HitTable]:
        """Searches these islands until none is left, and returns the hits as `hits` does."""
        grid = self._grid
        waiting, changed = closing.aligned(grid, islands[:0]), np.arange(0)
        self._hits.append(waiting)
        rounds = 0
        while len(islands):
            new = closing.aligned(grid, self._divided(islands, changed))
            every = Aligned.concatenate([waiting, new])
            keys, covered = self._keys(every), self._covered(every)
            final = self._final(every.islands, keys, covered)
            self._hits.append(found := every[final].compacted())
            changed, rounds = grid.block(found.islands.inner.matrix, found.paths), rounds + 1
            if length := series.length_after(rounds, len(final), self._count or 2**31):
                self._hits.append(more := self._series(every.islands, keys, final, length))
                changed = np.union1d(changed, grid.block(more.islands.inner.matrix, more.paths))
                found = Aligned.concatenate([found, more])
            touched = np.zeros(len(every), bool)
            touched[overlapping(covered, self._covered(found), grid.is_tall)[0]] = True
            wanted = self._wanted(keys, self._keys(found))
            islands, waiting = every.islands[wanted & touched], every[wanted & ~touched].compacted()

        found = Aligned.concatenate(self._hits)
        found = found[np.lexsort(self._keys(found))]
        own = grid.matrices[found.islands.inner.matrix]
        frame = 1 - 2 * own.reverse.astype(np.int8)
        table = HitTable(own.query, own.target, frame, found.islands.bound, found.paths)
        kept = ranks_in_groups(own.pair) < (self._count or len(own))
        return own.pair[kept], table[kept]

    def _divided(self, islands: Islands, changed: Array) -> Islands:
        """Replaces the large islands by those that their spots now make. The tiles with the
        `changed` numbers have had cells blocked, so the spots in and after those may be gone."""
        grid, is_small = self._grid, islands.are_small(self._grid)
        if is_small.all():
            return islands
        large, tiles = islands[~is_small], grid.tiles(changed)
        last = grid.whole[tiles.matrix]
        bottom = np.minimum(tiles.bottom + 1, last.bottom)
        near = replace(tiles, bottom=bottom, right=np.minimum(tiles.right + 1, last.right))
        doubtful = np.unique(grid.within(near, self._numbers)[1])
        doubtful = doubtful[np.unique(grid.within(large.inner, self._numbers[doubtful])[1])]
        if len(doubtful):
            spots = grid.tiles(self._numbers[doubtful])
            numbers, gains = surveying.spots_in(grid, spots.around(spots.runs()))
            self._gains[doubtful] = -1
            self._gains[np.searchsorted(self._numbers, numbers)] = gains
            self._numbers, self._gains = (
                self._numbers[self._gains >= 0],
                self._gains[self._gains >= 0],
            )
        parts = grouping.divided(grid, large, self._numbers, self._gains)
        return Islands.concatenate([islands[is_small], parts])

    def _series(self, islands: Islands, keys: Array, final: Array, length: int) -> Aligned:
        """Returns some next hits of the islands that have just given a `final` one. They are final
        too as long as they rank before the hits of every island whose outer box overlaps theirs."""
        grid, own = self._grid, islands[final]
        one, other = overlapping(own.outer, islands.outer, grid.is_tall)
        one, other = one[other != final[one]], other[other != final[one]]
        # Once a large island's hits are weaker, it is better divided.
        least = own.bound // 2 * ~own.are_small(grid)
        least = np.maximum(least, grid.matrices.least[own.inner.matrix])
        np.maximum.at(least, one, islands.bound[other])
        sides = own.outer.height * grid.side, own.outer.width * grid.side
        going = np.flatnonzero((least <= own.bound) & series.takes(grid.task, *sides))
        (pairs, rows), blocked = grid.pairs(own.outer[going]), grid.blocked(own.outer[going])
        owner, ends = series.hits(grid.task, pairs, least[going], blocked, length, rows)
        assert ends.paths is not None
        found = Aligned(replace(own[going[owner]], bound=ends.score), ends.paths)

        # A neighbour's hit that ties must still end in that neighbour's inner box.
        rivals, inner = keys[:, other], islands.inner[other]
        corner = np.array([inner.top, inner.left]) * grid.side + 1
        rivals[0] = np.maximum(rivals[0] * (rivals[1] >= corner[1]), corner[0])
        rivals[1] = np.maximum(rivals[1], corner[1])
        ranks = _ranks(np.hstack([self._keys(found), rivals]))
        first_rival = np.full(len(own), len(ranks) + 1)
        np.minimum.at(first_rival, one, ranks[len(found) :])
        return found[ranks[: len(found)] < first_rival[going[owner]]].compacted()

    def _keys(self, found: Aligned) -> Array:
        """Returns the keys with which `lexsort` puts alignments by pair and then best first. Ties
        go to the forward strand, then to the first end in the target, and then in the query."""
        matrix, paths = found.islands.inner.matrix, found.paths
        ends = self._grid.in_rows(matrix, paths)[1], paths.target_end
        own = self._grid.matrices[matrix]
        return np.array([*ends, own.reverse, -found.islands.bound, own.pair], np.int64)

    def _covered(self, found: Aligned) -> Boxes:
        """Returns the box around each alignment."""
        matrix, paths = found.islands.inner.matrix, found.paths
        top, bottom = self._grid.in_rows(matrix, paths)
        return self._grid.covering(matrix, top, paths.target_start, bottom, paths.target_end)

    def _final(self, islands: Islands, keys: Array, covered: Boxes) -> Array:
        """Returns the islands whose alignments are final. Of several that hold the same one, it
        returns only one."""
        ranks, inner = _ranks(keys), islands.inner
        own = np.flatnonzero((covered.bottom > inner.top) & (covered.right > inner.left))
        one, other = overlapping(covered[own], islands.outer, self._grid.is_tall)
        own = np.delete(own, one[ranks[other] < ranks[own[one]]])
        return np.asarray(own[np.unique(ranks[own], return_index=True)[1]])

    def _wanted(self, keys: Array, found: Array) -> Array:
        """Notes the keys of the hits just `found`. Tells for each island, given by its `keys`,
        whether its pair lacks `count` hits that are at least as good as its alignment."""
        if not self._count:
            return np.ones(keys.shape[1], bool)
        best = np.hstack([self._best_keys, found])
        best = best[:, np.lexsort(best)]
        best = best[:, np.isin(best[-1], keys[-1]) & (ranks_in_groups(best[-1]) < self._count)]
        self._best_keys, every = best, np.hstack([best, keys])
        order = np.lexsort(every)  # which is stable, so a hit comes before its own island
        before = np.empty(len(order), np.int64)
        hits_so_far = np.cumsum(order < best.shape[1])
        before[order] = hits_so_far - np.searchsorted(best[-1], every[-1, order])
        return np.asarray(before[best.shape[1] :] < self._count)


def _ranks(keys: Array) -> Array:
    """Returns each column's place in the order of `lexsort`. Equal columns share theirs."""
    order, ranks = np.lexsort(keys), np.empty(keys.shape[1], np.int64)
    ranks[order] = np.cumsum(begins_group(*keys[:, order]))
    return ranks
