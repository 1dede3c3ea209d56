"""Finds the hits that follow each pair's best one, for the plain search."""

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.islands import search
from pyswgpu.engine.pairs.islands.grid import Grid, Matrices
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import Windows
from pyswgpu.model.tables import HitTable

# No result depends on it, and no benchmark of it is on record.
_MORE_BY_CHANCE = 64  # a pair that lacks hits tries a threshold that so many times as many reach


def suits(task: Task, best: HitTable) -> Array:
    """Tells which of these pairs are searched in islands. A short query's windows are as narrow."""
    scoring = task.scoring
    is_long = task.queries.lengths[best.query] > LIMITS.most_windowed_rows
    return np.asarray(is_long & (scoring.mode.local and not scoring.ties.last_end))


def hits(task: Task, best: HitTable, least: Array, windows: Windows, count: int) -> HitTable:
    """Returns the further hits of the pairs that own these `windows`, in which those hits must lie.

    An owner is a row of `best` and of the thresholds, `least`. A pair has at most `count` hits, its
    best included; 0 sets no limit. If only a few are wanted, it tries a threshold that chance
    reaches a few more times than that, since a lower one would leave no gaps between the islands.
    """
    parts, evalue = [best[:0]], LIMITS.chance_hits_for_each * (count + 2)
    hoped = _by_windows(windows, len(best), count)
    while len(windows := windows[windows.bound >= least[windows.owner]]):
        tried = np.maximum(least, _by_chance(task, best, evalue)).clip(hoped) if count else least
        owners, found = _reaching(task, best, tried, windows, count)
        is_settled = (np.bincount(owners, minlength=len(best)) == count - 1) | (tried == least)
        parts.append(found[is_settled[owners]])
        windows = windows[~is_settled[windows.owner]]
        evalue, hoped = evalue * _MORE_BY_CHANCE, 0 * hoped
    return HitTable.concatenate(parts)


def _by_windows(windows: Windows, pairs: int, count: int) -> Array:
    """Returns a score that `count` hits of each pair probably reach: that of its next window after
    so many, or 0 if it has no more."""
    ranked, scores = windows[np.lexsort((-windows.bound, windows.owner))], np.zeros(pairs, np.int64)
    last = ranked[ranks_in_groups(ranked.owner) == count]
    scores[last.owner] = last.bound
    return scores


def _by_chance(task: Task, best: HitTable, evalue: float) -> Array | int:
    """Returns the score that has this E-value in each pair, or 0 if the scoring has no E-values."""
    if not (statistics := task.setup.statistics):
        return 0
    lengths = task.queries.lengths[best.query], task.targets.lengths[best.target]
    spaces = statistics.parameters.search_spaces(*lengths, 1)
    return statistics.parameters.least_scores(evalue, spaces)


def _reaching(
    task: Task, best: HitTable, least: Array, windows: Windows, count: int
) -> tuple[Array, HitTable]:
    """Returns the further hits that reach these thresholds, after the owner of each."""
    _, firsts, matrix = np.unique(windows.keys(0 * windows.start), True, True)
    pair, reverse = windows.owner[firsts], windows.reverse[firsts]
    own = best[pair]
    grid = Grid(task, Matrices(pair, own.query, own.target, reverse, least[pair], own.score))
    holding = np.flatnonzero(own.reverse == reverse)
    grid.block(holding, own.traced[holding])
    ends = grid.covering(matrix, 0 * matrix, windows.start, grid.rows[matrix], windows.stop)
    return search.hits(grid, ends[windows.bound >= least[windows.owner]], count and count - 1)
