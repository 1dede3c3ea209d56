"""Finds a pair's further hits, after Waterman and Eggert: each is the best alignment that pairs no
two letters that an earlier hit on its strand paired.

A local pair with a long query is searched in islands, and any other in windows along its target.
Blocking a hit's cells only lowers scores, and only in the windows that it touches. So each window
keeps an upper bound, and is aligned again only while that is among its pair's best. A window's hit
is final as soon as it beats the bounds of its neighbours, so one pass can find many.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking, series
from pyswgpu.engine.pairs.islands import following
from pyswgpu.engine.pairs.kernels import NO_SCORE
from pyswgpu.engine.pairs.tables import Ends
from pyswgpu.engine.pairs.windowing import Windowing
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import MOST_TOUCHED, Windows
from pyswgpu.model.tables import HitTable

_ALL = 2**62  # as the number of hits wanted, this sets no limit
# A pass tries so many windows beyond the hits wanted, since some turn out to hold none. No result
# depends on it. It is an estimate: no benchmark of it is on record.
_SPARE = 2


def hits(task: Task, best: HitTable, count: int, min_scores: Array) -> HitTable:
    """Returns the hits that follow each pair's `best` and reach its query's threshold in
    `min_scores`.

    A pair's hits come best first. It has at most `count`, its `best` included; 0 sets no limit.
    """
    thresholds = min_scores[best.query]
    if task.scoring.mode.local:
        thresholds = thresholds.clip(1)
    else:  # an alignment that pairs no letters blocks none, and would be found again and again
        thresholds = thresholds.clip(1 - task.scoring.gap_cost(task.queries.lengths[best.query]))
    windowing, every = Windowing(task, best, thresholds), np.arange(len(best))
    swept = task.swept_windows.of(best) if task.swept_windows else Windows.empty()
    coarse, parts = windowing.whole(np.setdiff1d(every, swept.owner)), []
    if (is_long := following.suits(task, best)).any():
        own = Windows.concatenate([each[is_long[each.owner]] for each in (coarse, swept)])
        parts.append(following.hits(task, best, thresholds, own, count))
        coarse, swept = coarse[~is_long[coarse.owner]], swept[~is_long[swept.owner]]
    if not count:  # the sweep's own windows serve if few hits are wanted
        swept, coarse = swept[:0], Windows.concatenate([coarse, swept])
    search = _Search(windowing, [swept, *_narrowed(windowing, coarse, count)])
    search.block(best[~is_long], every[~is_long])
    return HitTable.concatenate([*parts, search.run(count - 1 if count else _ALL)])


def _narrowed(windowing: Windowing, coarse: Windows, count: int) -> Iterator[Windows]:
    """Cuts coarse windows into narrow ones, for some pairs at a time, and yields those that may
    hold the hits, with their scores."""
    sizes = (coarse.stop - coarse.start) // LIMITS.least_window_stride + 2
    costs = np.bincount(coarse.owner, sizes, len(windowing.best))
    for owners in cut_by_cost((costs, LIMITS.batch_candidates // 4)):
        some = coarse[(coarse.owner >= owners.start) & (coarse.owner < owners.stop)]
        yield _scored(windowing, windowing.refined(some), count)


def _scored(windowing: Windowing, windows: Windows, count: int) -> Windows:
    """Scores the windows, and returns those that may hold their pair's `count` best hits. A window
    that is a whole sequence keeps its upper bound, and is aligned only when its turn comes."""
    bounds = windows.bound.copy()
    cut = windows.stop - windows.start < windowing.lengths[windows.owner]
    bounds[cut] = windowing.solve(windows[cut]).score
    windows, enough = replace(windows, bound=bounds), windowing.least.copy()
    ranked = windows[np.lexsort((-bounds, windows.owner))]
    last = ranked[ranks_in_groups(ranked.owner) == MOST_TOUCHED * count - 1]
    np.maximum.at(enough, last.owner, last.bound)
    return windows[bounds >= enough[windows.owner]]


class _Search:
    """Takes hits out of some windows, best first, and blocks their cells as it goes.

    Each window has an upper bound on the score of its next hit. Among equal scores, the forward
    strand comes first, and then the earlier window. A hit's *home* is the window in which it was
    found.
    """

    def __init__(self, windowing: Windowing, parts: list[Windows]) -> None:
        windows = Windows.concatenate(parts)
        windows = windows[windows.bound >= windowing.least[windows.owner]]
        windows = windows[np.argsort(windows.keys(windows.start))]
        self._windowing, self._windows = windowing, windows
        self._bounds = windows.bound.astype(np.int64)
        self._starts, self._stops = windows.keys(windows.start), windows.keys(windows.stop)
        self._blocked = Ragged.blank(len(windows), np.int64)
        self._hits = [windowing.best[:0]]
        self._homes, self._scores = [np.arange(0)], [np.arange(0)]

    def run(self, wanted: int) -> HitTable:
        """Returns up to so many hits of each pair, ordered by pair and then best first."""
        rounds = 0
        while len(chosen := self._promising(wanted)):
            parts = range(0, len(chosen), LIMITS.batch_paths)
            homes = np.concatenate([self._align(chosen[at:][: LIMITS.batch_paths]) for at in parts])
            rounds += 1
            if length := series.length_after(rounds, len(homes), wanted):
                least, windows = self._least_final(homes), self._windows[homes]
                rows, ends = self._windowing.series(windows, self._blocked[homes], least, length)
                self._keep(homes[rows], ends)
        order, ranks = self._ranked(np.concatenate(self._homes), np.concatenate(self._scores))
        return HitTable.concatenate(self._hits)[order[ranks < wanted]]

    def _promising(self, wanted: int) -> Array:
        """Returns the windows to align next: those whose bounds rank among their pair's `wanted`
        best, or just below, and lead their neighbours'."""
        alive = np.flatnonzero(self._bounds > NO_SCORE)
        if wanted == _ALL:
            return np.asarray(alive[self._leads(alive)])
        homes = np.concatenate([*self._homes, alive])
        order, ranks = self._ranked(homes, np.concatenate([*self._scores, self._bounds[alive]]))
        is_window = order >= len(homes) - len(alive)
        owners = self._windows.owner[homes[order]]
        unsettled = np.isin(owners, owners[is_window & (ranks < wanted)])
        chosen = np.sort(homes[order[is_window & unsettled & (ranks < wanted + _SPARE)]])
        leading: Array = chosen[self._leads(chosen)]
        return leading

    def _align(self, chosen: Array) -> Array:
        """Aligns these windows and lowers their bounds to what it finds. It keeps and blocks the
        hits that are final, and returns their homes."""
        windowing, windows = self._windowing, self._windows[chosen]
        ends = windowing.solve(windows, self._blocked[chosen])
        reached = ends.score >= windowing.least[windows.owner]
        self._bounds[chosen] = np.where(reached, ends.score, NO_SCORE)
        final = reached & self._leads(chosen)
        self._keep(chosen[final], ends[final])
        return np.asarray(chosen[final])

    def _keep(self, homes: Array, ends: Ends) -> None:
        """Keeps and blocks final hits."""
        windows, best = self._windows[homes], self._windowing.best
        frame = 1 - 2 * windows.reverse.astype(np.int8)
        pairs = best.query[windows.owner], best.target[windows.owner]
        found = HitTable(*pairs, frame, ends.score, ends.paths)
        self._hits.append(found.compacted())
        self._homes.append(homes)
        self._scores.append(ends.score)
        np.minimum.at(self._bounds, homes, ends.score)
        self.block(found, windows.owner)

    def _ranked(self, homes: Array, scores: Array) -> tuple[Array, Array]:
        """Returns the order of these scores by pair and then best first, and in that order each
        one's rank within its pair."""
        owners = self._windows.owner[homes]
        order = np.lexsort((homes, -scores, owners))
        return order, ranks_in_groups(owners[order])

    def _leads(self, windows: Array) -> Array:
        """Tells for each window whether no overlapping one can hold a hit that ranks before its
        own."""
        return np.asarray(self._bounds[windows] >= self._least_final(windows))

    def _least_final(self, windows: Array) -> Array:
        """Returns what a hit must score in each window to reach the threshold, and to rank before
        any in an overlapping window."""
        bounds, starts, stops = self._bounds, self._starts, self._stops
        before, after = (windows - 1).clip(0), (windows + 1).clip(max=len(bounds) - 1)
        least = self._windowing.least[self._windows.owner[windows]]
        is_behind = (before < windows) & (stops[before] > starts[windows])
        is_ahead = (after > windows) & (starts[after] < stops[windows])
        least = np.where(is_behind, np.maximum(least, bounds[before] + 1), least)
        return np.where(is_ahead, np.maximum(least, bounds[after]), least)

    def block(self, found: HitTable, owners: Array) -> None:
        """Blocks the cells of these hits in every window that they touch. `owners` numbers their
        pairs."""
        cells, spans = self._windowing.cells(found, owners)
        first = np.searchsorted(self._stops, spans.keys(spans.start), "right")
        counts = (np.searchsorted(self._starts, spans.keys(spans.stop)) - first).clip(0)
        hit = np.repeat(np.arange(len(found)), counts)
        at = first[hit] + ranks_within(counts)
        inside = self._windowing.inside(cells[hit], self._windows[at])
        alive = self._blocked.part(0, self._blocked.lengths * (self._bounds > NO_SCORE))
        self._blocked = blocking.added(alive, at, inside)
