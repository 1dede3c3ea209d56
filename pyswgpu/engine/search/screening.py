"""Bound, then verify: a cheaper sweep that can only overestimate rules most pairs out.

Each query has a cut-off, which only exact scores raise. Every pair whose bound reaches it, ties
included, is scored exactly, so the hits are those of the exact sweep.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs, ScoredPairs
from pyswgpu.engine.search import sweeping
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.plan import bounds, classes, scans
from pyswgpu.plan.bounds import Bound

_LEAST_CELLS = {"gpu": 5e10, "cpu": 2e9}  # below this, verifying costs more than bounding saves
_LEAST_BUDGET = 32 << 20  # the pair kernels work beside a block's table
_LEAST_WINDOWS = 8
_MOST_IN_VAIN = 0.25  # about the share of the exact sweep's time that the bound saves
_VERIFYING_COST = 4  # of a cell, against the exact sweep's
NEVER = 2**40
_LARGEST_SCORE = 2**30  # kernels give it for a bound that overflowed
_LIKELY_SHARE = 1 / 8  # fewer are not worth a launch of their own
_NEARLY_PERFECT = 0.7  # of a query's highest score; such a bound is seldom much too high


@dataclass(frozen=True)
class Bounded(Table):
    pairs: Pairs
    bound: Array


def _seeds(task: Task, top: int) -> int:
    """How many of the highest bounds are verified first, to set the cut-off. None among few
    targets, where only a threshold can rule anything out."""
    seeds = top and top + top // 2 + 2
    return seeds if len(task.targets) >= LIMITS.targets_per_seed * seeds else 0


def chosen_bound(task: Task, queries: Array, top: int, min_scores: Array) -> Bound | None:
    """None where no bound is worth its sweep."""
    tally = task.setup.bounds
    if tally.in_vain > _MOST_IN_VAIN * tally.screened:
        tally.given_up, tally.screened, tally.in_vain = tally.given_up + 1, 0, 0
    left = bounds.suited(task.scoring, task.device.info)[tally.given_up :]
    return left[0] if left and worthwhile(task, queries, top, min_scores) else None


def worthwhile(task: Task, queries: Array, top: int, min_scores: Array) -> bool:
    scoring, lengths, targets = task.scoring, task.queries.lengths[queries], task.targets.letters
    if float(lengths.sum()) * targets.total < _LEAST_CELLS[task.device.info.kind]:
        return False
    many_pieces = len(targets) >= LIMITS.targets_per_seed or (
        targets.total >= _LEAST_WINDOWS * classes.window_for(scoring, task.queries.letters[queries])
    )
    selective = _doubt(task) if scoring.mode.local else -_LARGEST_SCORE
    return bool(
        (_seeds(task, top) or (many_pieces and min_scores[queries].min() > selective))
        and int(lengths.max()) * scoring.best_pair < _LARGEST_SCORE
        and task.device.resident(targets, scoring)
        and task.device.budget.size >= _LEAST_BUDGET
    )


def _doubt(task: Task) -> int:
    """A good hit's bound is seldom too high by more."""
    return 2 * (task.scoring.open + 3 * task.scoring.extend)


class Screen:
    def __init__(self, task: Task, top: int, min_scores: Array) -> None:
        self._task, self._top, self._seeds = task, top, _seeds(task, top)
        self._cut_offs = min_scores.copy()
        self._ranking = Ranking(top)
        self._unverified: list[Bounded] = []

    def run(self, queries: Array, bound: Bound) -> tuple[ScoredPairs, Array]:
        """The hits, and the queries left for the exact sweep because too many pairs survived."""
        task, lengths = self._task, self._task.queries.lengths
        sweeping.scan(task, queries, self._seeds or 1, self._sift, self._score, bound)
        self._verify_survivors()
        left = queries[self._cut_offs[queries] == NEVER]
        task.setup.bounds.screened += int(lengths[queries].sum())
        task.setup.bounds.in_vain += int(lengths[left].sum())
        found = self._ranking.result()
        return found[self._cut_offs[found.pairs.query] < NEVER], left

    def _sift(self, swept: Swept) -> None:
        """The last block's survivors wait until the device is free for other work."""
        task = self._task
        self._verify_survivors()
        if not self._seeds:
            self._unverified = [self._survivors(swept)]
            return
        seeds = sweeping.select(task, swept, self._seeds, self._cut_offs)
        self._verify(Bounded(seeds.pairs, seeds.score))
        survivors = self._survivors(swept)
        self._unverified = [
            survivors[~np.isin(_identities(task, survivors.pairs), _identities(task, seeds.pairs))]
        ]

    def _verify_survivors(self) -> None:
        while self._unverified:
            self._verify(self._unverified.pop())

    def _verify(self, some: Bounded) -> None:
        """A score near the bound is soon confirmed, and may rule out the pair's other windows."""
        task, queries = self._task, some.pairs.query
        highest = task.queries.lengths * task.scoring.best_pair
        hoped = np.minimum(some.bound, highest[queries]) - _doubt(task)
        likely = np.flatnonzero(hoped > _NEARLY_PERFECT * highest[queries])
        if _LIKELY_SHARE * len(some) < len(likely):
            ends = solve(task, some.pairs[likely], hoped[likely], guessing=False)
            reached = ends.score >= hoped[likely]
            likely, ends = likely[reached], ends[reached]
            self._keep_narrowed(some.pairs[likely], ends)
            _, pair = np.unique((queries << 40) + some.pairs.target, return_inverse=True)
            best = np.full(len(some), -NEVER)
            np.maximum.at(best, pair[likely], ends.score)
            open_still = some.bound >= best[pair].clip(self._cut_offs[queries])
            open_still[likely] = False
            some = some[open_still]
        self._keep_narrowed(some.pairs, solve(task, some.pairs, self._cut_offs[some.pairs.query]))

    def _keep_narrowed(self, some: Pairs, ends: Ends) -> None:
        """Only the stretch that holds the best alignments, which saves finding them again."""
        if not self._task.scoring.mode.local:
            return self._keep(ScoredPairs(some, ends.score, some.target_start, some.target_stop))
        span = self._task.scoring.longest_span(self._task.queries.lengths[some.query], ends.score)
        start, stop = np.maximum(some.target_start, ends.column - span), ends.last_column
        narrowed = replace(some, target_start=start, target_stop=stop.astype(np.int64))
        return self._keep(ScoredPairs(narrowed, ends.score, start, narrowed.target_stop))

    def _score(self, pairs: Pairs) -> None:
        self._keep(aligning.scores(self._task, pairs, self._cut_offs))

    def _keep(self, exact: ScoredPairs) -> None:
        self._ranking.add(exact[exact.score >= self._cut_offs[exact.pairs.query]])
        if self._seeds:
            found = self._ranking.result()
            last = found[ranks_in_groups(found.pairs.query) == self._top - 1]
            np.maximum.at(self._cut_offs, last.pairs.query, last.score)

    def _survivors(self, swept: Swept) -> Bounded:
        task, queries, strands = self._task, len(swept.queries), len(self._task.strands)
        table, pieces = Survivors(task, swept, queries, strands), len(swept.block.pieces)
        survivors = table.counts(self._cut_offs[swept.queries])
        too_many = survivors > scans.most_survivors(strands * pieces)
        # One would be located in any case. The others use up what bounding saves.
        wasted = ((survivors - 1).clip(0) * _VERIFYING_COST / (strands * pieces)).clip(max=1)
        task.setup.bounds.in_vain += int(
            (task.queries.lengths[swept.queries] * wasted)[~too_many].sum()
        )
        self._cut_offs[swept.queries[too_many]] = NEVER
        row, piece, listed = table.listed(self._cut_offs[swept.queries])
        pairs = swept.pairs(task, np.minimum(row, 2 * queries - 1 - row), row // queries, piece)
        return Bounded(pairs, listed)


@dataclass(frozen=True)
class Survivors:
    """The cells of a block's table that reach the cut-offs of its `rows` on each strand."""

    task: Task
    swept: Swept
    rows: int
    strands: int

    def counts(self, cut_offs: Array, listing: bool = False) -> Array:
        device, buffers, pieces = self.task.device, self.swept.buffers, len(self.swept.block.pieces)
        device.run_threads(
            sweeping.table_kernel(device, "survive"),
            self.rows * self.strands * pieces,
            buffers["table"],
            device.upload(buffers["min_scores"], cut_offs),
            device.upload(buffers["counts"], np.zeros(self.rows, np.int32)),
            *(buffers["survivors"], self.rows, self.strands, pieces, listing),
        )
        return device.download(buffers["counts"], np.int32, self.rows)

    def listed(self, cut_offs: Array) -> tuple[Array, Array, Array]:
        """Their rows, pieces and values, in any order."""
        count = int(self.counts(cut_offs, listing=True)[0])
        listed = self.task.device.download(self.swept.buffers["survivors"], np.int64, count)
        row, piece = np.divmod(listed & 0xFFFFFFFF, len(self.swept.block.pieces))
        return row, piece, listed >> 32


def _identities(task: Task, some: Pairs) -> Array:
    """Equal for the same strand of the same query against the same window."""
    keys = (
        2 * some.query + some.reverse,
        task.targets.letters.starts[some.target] + some.target_start,
    )
    return np.column_stack(keys).view("V16").ravel()
