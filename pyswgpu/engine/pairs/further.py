"""Further hits, after Waterman and Eggert: each is the best alignment that aligns no two letters
that an earlier hit on its strand did.

Forbidding a hit's pairs only lowers scores, and only in the windows that it touches. So each window
keeps an upper bound, and is aligned again only while that is among its pair's best. A window's hit
is final as soon as it beats the bounds of its neighbours, so one round can find many.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.kernels import NO_SCORE
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import MOST_TOUCHED, Windows
from pyswgpu.model.tables import HitTable

_STRIDE_PER_OVERLAP = 2
_ALL = 2**62
_SPARE = 2  # windows tried in a round beyond the hits wanted, since some turn out to hold none


def hits(task: Task, best: HitTable, count: int, min_scores: Array) -> HitTable:
    """After each pair's `best`, in their order, up to `count` in all; 0 sets no limit."""
    least = min_scores[best.query]
    if task.scoring.mode.local:
        least = least.clip(1)
    else:  # what aligns no letters could be found again and again
        least = least.clip(1 - task.scoring.gap_cost(task.queries.lengths[best.query]))
    search = _Search(task, best, least, _first_windows(task, best, least, count))
    search.block(best, np.arange(len(best)))
    return search.run(count - 1 if count else _ALL)


def in_windows(task: Task, bounds: HitTable, least: Array, coarse: Windows, count: int) -> HitTable:
    """The same from each pair's first hit on. `bounds` has the pairs, with scores that none exceeds
    and blank paths. All their hits that reach `least` lie in the `coarse` windows."""
    windows = _in_order(_narrowed(task, bounds, least, coarse, count), least)
    return _Search(task, bounds, least, windows).run(count or _ALL)


def _pairs(best: HitTable, windows: Windows) -> Pairs:
    owners = windows.owner
    return Pairs(
        best.query[owners], best.target[owners], windows.reverse, windows.start, windows.stop
    )


def _first_windows(task: Task, best: HitTable, least: Array, count: int) -> Windows:
    """In order. The sweep's own serve if few hits are wanted; otherwise narrower ones pay."""
    swept = task.swept_windows.of(best) if task.swept_windows else Windows.empty()
    coarse = _of_whole_targets(task, best, np.setdiff1d(np.arange(len(best)), swept.owner))
    if not count:
        swept, coarse = swept[:0], Windows.concatenate([coarse, swept])
    return _in_order([swept, *_narrowed(task, best, least, coarse, count)], least)


def _narrowed(
    task: Task, best: HitTable, least: Array, coarse: Windows, count: int
) -> Iterator[Windows]:
    sizes = (coarse.stop - coarse.start) // LIMITS.least_window_stride + 2
    costs = np.bincount(coarse.owner, sizes, len(best))
    for owners in cut_by_cost((costs, LIMITS.batch_candidates // 4)):
        some = coarse[(coarse.owner >= owners.start) & (coarse.owner < owners.stop)]
        yield _scored(task, best, least, _refined(task, best, some), count)


def _in_order(parts: Iterable[Windows], least: Array) -> Windows:
    windows = Windows.concatenate([Windows.empty(), *parts])
    windows = windows[windows.bound >= least[windows.owner]]
    return windows[np.argsort(windows.places(windows.start))]


def _scored(task: Task, best: HitTable, least: Array, windows: Windows, count: int) -> Windows:
    """Those that may hold the hits. A whole target keeps its bound, and is aligned when due."""
    lengths, bounds = task.targets.lengths[best.target[windows.owner]], windows.bound.copy()
    some = windows[cut := windows.stop - windows.start < lengths]
    bounds[cut] = solve(task, _pairs(best, some), least[some.owner], guessing=False).score
    windows, enough = replace(windows, bound=bounds), least.copy()
    ranked = windows[np.lexsort((-bounds, windows.owner))]
    last = ranked[ranks_in_groups(ranked.owner) == MOST_TOUCHED * count - 1]
    np.maximum.at(enough, last.owner, last.bound)
    return windows[bounds >= enough[windows.owner]]


def _of_whole_targets(task: Task, best: HitTable, rows: Array) -> Windows:
    owners, reverse = np.repeat(rows, len(task.strands)), np.tile(task.strands, len(rows))
    lengths = task.targets.lengths[best.target[owners]]
    return Windows(owners, reverse, 0 * owners, lengths, best.score[owners])


def _refined(task: Task, best: HitTable, coarse: Windows) -> Windows:
    """The narrow windows that cover these, each once. Their bound is their pair's best score."""
    lengths = task.targets.lengths[best.target]
    reach = task.scoring.reach(task.queries.letters)
    overlap = lengths if reach is None else np.minimum(reach[best.query], lengths)
    stride = np.maximum(
        overlap * (1 if task.scoring.positional else _STRIDE_PER_OVERLAP),
        LIMITS.least_window_stride,
    )
    most = (-(-(lengths - overlap) // stride)).clip(1)

    first = np.minimum(coarse.start // stride[coarse.owner], most[coarse.owner] - 1)
    counts = np.minimum(coarse.stop // stride[coarse.owner] + 1, most[coarse.owner]) - first
    places = np.unique(np.repeat(coarse.places(first), counts) + ranks_within(counts))
    owners = places >> 33
    start = (places & 0xFFFFFFFF) * stride[owners]
    stop = np.minimum(start + (stride + overlap)[owners], lengths[owners])
    return Windows(owners, places >> 32 & 1 > 0, start, stop, best.score[owners])


class _Search:
    """Of equal scores, the forward strand's comes first, and then the earlier window's."""

    def __init__(self, task: Task, best: HitTable, least: Array, windows: Windows) -> None:
        self._task, self._best, self._least, self._windows = task, best, least, windows
        self._bounds = windows.bound.copy()
        self._starts, self._stops = windows.places(windows.start), windows.places(windows.stop)
        self._blocked = Ragged.blank(len(windows), np.int64)
        self._hits, self._homes = [best[:0]], [np.arange(0)]

    def run(self, wanted: int) -> HitTable:
        while len(chosen := self._promising(wanted)):
            for at in range(0, len(chosen), LIMITS.batch_paths):
                self._align(chosen[at : at + LIMITS.batch_paths])
        every = HitTable.concatenate(self._hits)
        order, ranks = self._ranked(np.concatenate(self._homes), every.score)
        return every[order[ranks < wanted]]

    def _promising(self, wanted: int) -> Array:
        """The windows to align next."""
        alive = np.flatnonzero(self._bounds > NO_SCORE)
        if wanted == _ALL:
            return np.asarray(alive[self._leads(alive)])
        homes = np.concatenate([*self._homes, alive])
        scores = np.concatenate([*(each.score for each in self._hits), self._bounds[alive]])
        order, ranks = self._ranked(homes, scores)
        is_window = order >= len(homes) - len(alive)
        owners = self._windows.owner[homes[order]]
        unsettled = np.isin(owners, owners[is_window & (ranks < wanted)])
        chosen = np.sort(homes[order[is_window & unsettled & (ranks < wanted + _SPARE)]])
        leading: Array = chosen[self._leads(chosen)]
        return leading

    def _align(self, chosen: Array) -> None:
        windows = self._windows[chosen]
        pairs, least = _pairs(self._best, windows), self._least[windows.owner]
        own = self._blocked[chosen]
        sides = [own.part(0, own.lengths * (pairs.reverse == strand)) for strand in (False, True)]
        ends = solve(
            self._task, pairs, least, paths=True, guessing=False, blocked=(sides[0], sides[1])
        )
        self._bounds[chosen] = np.where(ends.score >= least, ends.score, NO_SCORE)
        final = (ends.score >= least) & self._leads(chosen)
        pairs, ends = pairs[final], ends[final]
        frame = 1 - 2 * pairs.reverse.astype(np.int8)
        tied = None if self._best.tied is None else np.ones(len(pairs), bool)
        found = HitTable(pairs.query, pairs.target, frame, ends.score, ends.paths, tied)
        self._hits.append(found.compacted())
        self._homes.append(chosen[final])
        self.block(found, windows.owner[final])

    def _ranked(self, homes: Array, scores: Array) -> tuple[Array, Array]:
        """Their order, and then each one's rank for its pair."""
        owners = self._windows.owner[homes]
        order = np.lexsort((homes, -scores, owners))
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
        paths, lengths = found.traced, self._task.queries.lengths[found.query]
        first_rows = np.where(found.reverse, lengths - paths.query_end, paths.query_start)
        cells = blocking.aligned_cells(paths.runs, first_rows, paths.target_start)
        spans = Windows(owners, found.reverse, paths.target_start, paths.target_end, found.score)
        first = np.searchsorted(self._stops, spans.places(spans.start), "right")
        counts = (np.searchsorted(self._starts, spans.places(spans.stop)) - first).clip(0)
        hit = np.repeat(np.arange(len(found)), counts)
        touched = self._windows[at := first[hit] + ranks_within(counts)]
        inside = blocking.cropped(
            cells[hit], 0 * hit, lengths[hit], touched.start, touched.stop - touched.start
        )
        alive = self._blocked.part(0, self._blocked.lengths * (self._bounds > NO_SCORE))
        self._blocked = blocking.added(alive, at, inside)
