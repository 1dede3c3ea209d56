"""Further hits, after Waterman and Eggert: each is the best alignment that aligns no two letters
that an earlier hit on its strand did.

Forbidding a hit's pairs only lowers scores, and only in the windows that it touches. So each window
keeps an upper bound, and is aligned again only while that is among its pair's best. A window's hit
is final as soon as it beats the bounds of its neighbours, so one round can find many.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.kernels import NO_SCORE
from pyswgpu.engine.pairs.windowing import Windowing
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import MOST_TOUCHED, Windows
from pyswgpu.model.tables import HitTable

_ALL = 2**62
_SPARE = 2  # windows tried in a round beyond the hits wanted, since some turn out to hold none


def hits(task: Task, best: HitTable, count: int, min_scores: Array) -> HitTable:
    """After each pair's `best`, in their order, up to `count` in all; 0 sets no limit."""
    least = min_scores[best.query]
    if task.scoring.mode.local:
        least = least.clip(1)
    else:  # what aligns no letters could be found again and again
        least = least.clip(1 - task.scoring.gap_cost(task.queries.lengths[best.query]))
    across, every, parts = Windowing(task, best, least), np.arange(len(best)), []
    swept = task.swept_windows.of(best) if task.swept_windows else Windows.empty()
    coarse = across.whole(np.setdiff1d(every, swept.owner))
    if not count:  # the sweep's own windows serve if few hits are wanted
        swept, coarse = swept[:0], Windows.concatenate([coarse, swept])
    for search in _searches(across, coarse, swept, count):
        search.block(best, every)
        parts.append(search.run(count - 1 if count else _ALL))
    return HitTable.concatenate(parts)


def in_windows(task: Task, bounds: HitTable, least: Array, coarse: Windows, count: int) -> HitTable:
    """The same from each pair's first hit on. `bounds` has the pairs, with scores that none exceeds
    and blank paths. All their hits that reach `least` lie in the `coarse` windows, which do not
    overlap."""
    across = Windowing(task, bounds, least)
    wide = np.isin(coarse.owner, coarse.owner[across.pays(coarse)])
    searches = _searches(across, coarse[wide], _scored(across, coarse[~wide], count), count)
    return HitTable.concatenate([search.run(count or _ALL) for search in searches])


def _searches(
    across: Windowing, coarse: Windows, scored: Windows, count: int
) -> Iterator["_Search"]:
    """Both kinds of window lie along the targets. Far longer queries get windows of their own."""
    down = replace(across, down=True)
    tall, whole = np.zeros(len(down.best), bool), down.whole(np.arange(len(down.best)))
    if len(whole := whole[down.pays(whole)]):
        tall[whole.owner] = True
        yield _Search(down, [*_narrowed(down, whole, count)])
    coarse, scored = coarse[~tall[coarse.owner]], scored[~tall[scored.owner]]
    yield _Search(across, [scored, *_narrowed(across, coarse, count)])


def _narrowed(windowing: Windowing, coarse: Windows, count: int) -> Iterator[Windows]:
    sizes = (coarse.stop - coarse.start) // LIMITS.least_window_stride + 2
    costs = np.bincount(coarse.owner, sizes, len(windowing.best))
    for owners in cut_by_cost((costs, LIMITS.batch_candidates // 4)):
        some = coarse[(coarse.owner >= owners.start) & (coarse.owner < owners.stop)]
        yield _scored(windowing, windowing.refined(some), count)


def _scored(windowing: Windowing, windows: Windows, count: int) -> Windows:
    """Those that may hold the hits. A whole sequence keeps its bound, and is aligned when due."""
    bounds = windows.bound.copy()
    cut = windows.stop - windows.start < windowing.lengths[windows.owner]
    bounds[cut] = windowing.solve(windows[cut]).score
    windows, enough = replace(windows, bound=bounds), windowing.least.copy()
    ranked = windows[np.lexsort((-bounds, windows.owner))]
    last = ranked[ranks_in_groups(ranked.owner) == MOST_TOUCHED * count - 1]
    np.maximum.at(enough, last.owner, last.bound)
    return windows[bounds >= enough[windows.owner]]


class _Search:
    """Its bounds are merits. Of equal ones, the forward strand's comes first, and then the earlier
    window's."""

    def __init__(self, windowing: Windowing, parts: list[Windows]) -> None:
        windows = Windows.concatenate(parts)
        windows = windows[windows.bound >= windowing.least[windows.owner]]
        windows = windows[np.argsort(windows.keys(windows.start))]
        self._windowing, self._windows = windowing, windows
        self._bounds = windowing.merits(windows.bound.copy(), windows.reverse, 0)
        self._starts, self._stops = windows.keys(windows.start), windows.keys(windows.stop)
        self._blocked = Ragged.blank(len(windows), np.int64)
        self._hits = [windowing.best[:0]]
        self._homes, self._merits = [np.arange(0)], [np.arange(0)]

    def run(self, wanted: int) -> HitTable:
        while len(chosen := self._promising(wanted)):
            for at in range(0, len(chosen), LIMITS.batch_paths):
                self._align(chosen[at : at + LIMITS.batch_paths])
        order, ranks = self._ranked(np.concatenate(self._homes), np.concatenate(self._merits))
        return HitTable.concatenate(self._hits)[order[ranks < wanted]]

    def _promising(self, wanted: int) -> Array:
        """The windows to align next."""
        alive = np.flatnonzero(self._bounds > NO_SCORE)
        if wanted == _ALL:
            return np.asarray(alive[self._leads(alive)])
        homes = np.concatenate([*self._homes, alive])
        order, ranks = self._ranked(homes, np.concatenate([*self._merits, self._bounds[alive]]))
        is_window = order >= len(homes) - len(alive)
        owners = self._windows.owner[homes[order]]
        unsettled = np.isin(owners, owners[is_window & (ranks < wanted)])
        chosen = np.sort(homes[order[is_window & unsettled & (ranks < wanted + _SPARE)]])
        leading: Array = chosen[self._leads(chosen)]
        return leading

    def _align(self, chosen: Array) -> None:
        windowing, windows = self._windowing, self._windows[chosen]
        ends = windowing.solve(windows, self._blocked[chosen])
        reached = ends.score >= windowing.least[windows.owner]
        merits = windowing.merits(ends.score, windows.reverse, ends.column)
        self._bounds[chosen] = np.where(reached, merits, NO_SCORE)
        final = reached & self._leads(chosen)
        windows, ends, best = windows[final], ends[final], windowing.best
        frame = 1 - 2 * windows.reverse.astype(np.int8)
        pairs = best.query[windows.owner], best.target[windows.owner]
        found = HitTable(*pairs, frame, ends.score, ends.paths)
        self._hits.append(found.compacted())
        self._homes.append(chosen[final])
        self._merits.append(merits[final])
        self.block(found, windows.owner)

    def _ranked(self, homes: Array, merits: Array) -> tuple[Array, Array]:
        """Their order, and then each one's rank for its pair."""
        owners = self._windows.owner[homes]
        order = np.lexsort((homes, -merits, owners))
        return order, ranks_in_groups(owners[order])

    def _leads(self, windows: Array) -> Array:
        """Whether no window that overlaps each can hold an earlier hit."""
        bounds, starts, stops = self._bounds, self._starts, self._stops
        before, after = (windows - 1).clip(0), (windows + 1).clip(max=len(bounds) - 1)
        behind = (before < windows) & (stops[before] > starts[windows])
        behind &= bounds[before] >= bounds[windows]
        ahead = (starts[after] < stops[windows]) & (bounds[after] > bounds[windows])
        return np.asarray(~(behind | ahead))

    def block(self, found: HitTable, owners: Array) -> None:
        cells, spans = self._windowing.cells(found, owners)
        first = np.searchsorted(self._stops, spans.keys(spans.start), "right")
        counts = (np.searchsorted(self._starts, spans.keys(spans.stop)) - first).clip(0)
        hit = np.repeat(np.arange(len(found)), counts)
        at = first[hit] + ranks_within(counts)
        inside = self._windowing.inside(cells[hit], self._windows[at])
        alive = self._blocked.part(0, self._blocked.lengths * (self._bounds > NO_SCORE))
        self._blocked = blocking.added(alive, at, inside)
