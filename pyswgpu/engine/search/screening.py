"""Bound, then verify: a cheaper sweep that can only overestimate rules most pairs out.

Each query has a cut-off, which only exact scores raise. Every pair whose bound reaches it, ties
included, is scored exactly, so the hits are those of the exact sweep.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs, ScoredPairs
from pyswgpu.engine.search import halving, noting, sweeping
from pyswgpu.engine.search.candidates import NEVER, OVERFLOWED, Bounded, Lister
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import pair_keys
from pyswgpu.plan import bounds, classes, scans
from pyswgpu.plan.bounds import Bound

_LEAST_CELLS = {"gpu": 5e10, "cpu": 2e9}  # below this, verifying costs more than bounding saves
_LEAST_BUDGET = 32 << 20  # the pair kernels work beside a block's table
_LEAST_WINDOWS = 8
_MOST_IN_VAIN = 0.25  # about the share of the exact sweep's time that the slower bound saves
_VERIFYING_COST = 4  # of a cell, against the exact sweep's
_SECOND_PILOTS = 16  # for each first one
_LIKELY_SHARE = 1 / 8  # fewer are not worth a launch of their own
_NEARLY_PERFECT = 0.7  # of a query's highest score; such a bound is seldom much too high


def _pilots(task: Task, top: int) -> int:
    """How many of the highest bounds are verified first, to set the cut-off. None among few
    targets, where only a threshold can rule anything out."""
    pilots = top and top + top // 2 + 2
    return pilots if len(task.targets) >= LIMITS.targets_per_pilot * pilots else 0


def chosen_bound(task: Task, queries: Array, top: int, min_scores: Array) -> Bound | None:
    """None where no bound is worth its sweep."""
    tally = task.setup.bounds
    if tally.in_vain > _MOST_IN_VAIN * tally.screened:
        tally.given_up, tally.screened, tally.in_vain = tally.given_up + 1, 0, 0
    left = bounds.suited(task.scoring, task.device.info)[tally.given_up :]
    return left[0] if left and worthwhile(task, queries, top, min_scores) else None


def worthwhile(task: Task, queries: Array, top: int, min_scores: Array) -> bool:
    scoring, lengths, targets = task.scoring, task.queries.lengths[queries], task.targets.letters
    if float(lengths.sum()) * targets.total < _LEAST_CELLS[task.device.info.planned_as]:
        return False
    many_pieces = len(targets) >= LIMITS.targets_per_pilot or (
        targets.total >= _LEAST_WINDOWS * classes.window_for(scoring, task.queries.letters[queries])
    )
    selective = _doubt(task) if scoring.mode.local else -OVERFLOWED
    return bool(
        (_pilots(task, top) or (many_pieces and min_scores[queries].min() > selective))
        and int(lengths.max()) * scoring.best_pair < OVERFLOWED
        and task.device.resident(targets, scoring)
        and task.device.budget.size >= _LEAST_BUDGET
    )


def _doubt(task: Task) -> int:
    """A good hit's bound is seldom too high by more."""
    return 2 * (task.scoring.open + 3 * task.scoring.extend)


class Screen:
    """With `witness` it finds one more target than the `top` best, if any reaches the least score.
    A query's cut-off rises only once there is such a one."""

    def __init__(self, task: Task, top: int, min_scores: Array, witness: bool = False) -> None:
        self._task, self._top, self._pilots = task, top, _pilots(task, top)
        self._cut_offs = min_scores.copy()
        self._ranking, self._witness = Ranking(top + witness), witness
        self._unverified: list[Bounded] = []

    def run(self, queries: Array, bound: Bound) -> tuple[ScoredPairs, Array]:
        """The hits, and the queries left for the exact sweep because too many pairs survived."""
        task, lengths = self._task, self._task.queries.lengths
        if task.notebook:
            task.notebook.begin_scan(queries)
        sweeping.scan(task, queries, self._pilots or 1, self._sift, self._score, bound=bound)
        self._verify_candidates()
        found, left = self._result(queries)
        task.setup.bounds.screened += int(lengths[queries].sum())
        task.setup.bounds.in_vain += int(lengths[left].sum())
        return found, left

    def run_halved(self, bound: Bound) -> tuple[ScoredPairs, Array]:
        """The same for a whole batch that has a mirror. A query is also left if its cut-off ends
        below its floor."""
        task = self._task
        assert task.mirror
        if task.notebook:
            task.notebook.begin_scan(np.arange(len(task.queries)))
        for queries, floors, listed in halving.listed(task, bound):
            self._cut_offs[queries[floors == NEVER]] = NEVER
            listed = self._after_pilots(listed)
            counts = np.bincount(listed.pairs.query - queries[0], minlength=len(queries))
            self._give_up_on_many(queries, counts, len(task.strands) * len(task.targets))
            self._verify(self._still_open(listed))
            self._cut_offs[queries[self._cut_offs[queries] < floors]] = NEVER
            if task.notebook:
                task.notebook.note_unlisted(queries, self._cut_offs[queries])
        found, left = self._result(np.arange(len(task.queries)))
        task.setup.bounds.screened += task.queries.letters.total
        task.mirror.in_vain |= 2 * task.queries.lengths[left].sum() > task.queries.letters.total
        return found, left

    def _after_pilots(self, listed: Bounded) -> Bounded:
        """Verifies the highest bounds, and returns those that are still open."""
        listed = self._still_open(listed)
        if self._pilots:
            listed = listed[np.argsort((listed.pairs.query << 32) - listed.bound)]
            for count in (self._pilots, _SECOND_PILOTS * self._pilots):
                first = ranks_in_groups(listed.pairs.query) < count
                self._verify(listed[first])
                listed = self._still_open(listed[~first])
        return listed

    def _still_open(self, some: Bounded) -> Bounded:
        return some[some.bound >= self._cut_offs[some.pairs.query]]

    def _result(self, queries: Array) -> tuple[ScoredPairs, Array]:
        found, given_up = self._ranking.result(), self._cut_offs == NEVER
        return found[~given_up[found.pairs.query]], queries[given_up[queries]]

    def _sift(self, swept: Swept) -> None:
        """The last block's candidates wait until the device is free for other work."""
        task = self._task
        self._verify_candidates()
        if not self._pilots:
            self._unverified = [candidates := self._candidates(swept)]
            noting.note_bounds(task, swept, candidates, self._cut_offs, _doubt(task))
            return
        first = sweeping.select(task, swept, self._pilots, self._cut_offs)
        self._verify(pilots := Bounded(first.pairs, first.score))
        if second := self._second_pilots(swept, pilots):
            self._verify(second := _without(task, second, pilots))
            pilots = Bounded.concatenate([pilots, second])
        self._unverified = [_without(task, self._candidates(swept), pilots)]
        noting.note_bounds(task, swept, pilots, self._cut_offs, _doubt(task))

    def _second_pilots(self, swept: Swept, pilots: Bounded) -> Bounded | None:
        """For the queries that still have many candidates. Their first pilots were long or biased
        targets, whose bounds are much too high, and left the cut-off low."""
        table, low = Lister.of_queries(self._task, swept), self._cut_offs[swept.queries]
        most = scans.most_candidates(table.strands * len(swept.block.pieces))
        wanted = min(_SECOND_PILOTS * self._pilots, most)
        if not (crowded := table.counts(low) > min(2 * wanted, most)).any():
            return None
        highest = np.full(len(self._cut_offs), -NEVER)
        np.maximum.at(highest, pilots.pairs.query, pilots.bound)
        high = np.where(crowded, highest[swept.queries] + 1, NEVER)
        while (crowded := crowded & (high - low > 1)).any():
            middle = np.where(crowded, np.minimum((low + high) // 2, 2 * abs(low) + 1), NEVER)
            counts = table.counts(middle)
            few = crowded & (counts <= wanted)
            low, high = np.where(few, low, middle), np.where(few, middle, high)
            crowded &= ~few | (2 * counts < wanted)
        return table.pairs(high)

    def _verify_candidates(self) -> None:
        while self._unverified:
            self._verify(self._unverified.pop())

    def _verify(self, some: Bounded) -> None:
        """A score near the bound is soon confirmed, and may rule out the pair's other windows."""
        task, queries = self._task, some.pairs.query
        if task.notebook:
            task.notebook.add(noting.leads_of(some.pairs, some.bound, exact=False))
        highest = task.queries.lengths * task.scoring.best_pair
        hoped = np.minimum(some.bound, highest[queries]) - _doubt(task)
        likely = np.flatnonzero(hoped > _NEARLY_PERFECT * highest[queries])
        if _LIKELY_SHARE * len(some) < len(likely):
            ends = solve(task, some.pairs[likely], hoped[likely], guessing=False)
            reached = ends.score >= hoped[likely]
            likely, ends = likely[reached], ends[reached]
            self._keep_narrowed(some.pairs[likely], ends)
            _, pair = np.unique(pair_keys(queries, some.pairs.target), return_inverse=True)
            best = np.full(len(some), -NEVER)
            np.maximum.at(best, pair[likely], ends.score)
            open_still = some.bound >= best[pair].clip(self._cut_offs[queries])
            open_still[likely] = False
            some = some[open_still]
        least = self._cut_offs[some.pairs.query]
        self._keep_narrowed(some.pairs, solve(task, some.pairs, least, bounds=some.bound))

    def _keep_narrowed(self, some: Pairs, ends: Ends) -> None:
        """Only the interval that holds the best alignment, which saves finding it again."""
        if not self._task.scoring.mode.local:
            return self._keep(ScoredPairs(some, ends.score))
        span = self._task.scoring.longest_span(self._task.queries.lengths[some.query], ends.score)
        start, stop = np.maximum(some.target_start, ends.column - span), ends.column
        narrowed = replace(some, target_start=start, target_stop=stop.astype(np.int64))
        return self._keep(ScoredPairs(narrowed, ends.score))

    def _score(self, pairs: Pairs) -> None:
        found = aligning.scores(self._task, pairs, self._cut_offs)
        noting.note_pairs(self._task, pairs, found, self._cut_offs)
        self._keep(found)

    def _keep(self, exact: ScoredPairs) -> None:
        self._ranking.add(exact[exact.score >= self._cut_offs[exact.pairs.query]])
        if self._pilots:
            found = self._ranking.result()
            full = ranks_in_groups(found.pairs.query) == self._top + self._witness - 1
            last = found[np.flatnonzero(full) - self._witness]
            np.maximum.at(self._cut_offs, last.pairs.query, last.score)

    def _candidates(self, swept: Swept) -> Bounded:
        table = Lister.of_queries(self._task, swept)
        bounds = table.strands * len(swept.block.pieces)
        self._give_up_on_many(swept.queries, table.counts(self._cut_offs[swept.queries]), bounds)
        return table.pairs(self._cut_offs[swept.queries])

    def _give_up_on_many(self, queries: Array, candidates: Array, bounds: int) -> None:
        too_many = candidates > scans.most_candidates(bounds)
        # One would be located in any case. The others use up what bounding saves.
        wasted = ((candidates - 1).clip(0) * _VERIFYING_COST / bounds).clip(max=1)
        lengths = self._task.queries.lengths[queries]
        self._task.setup.bounds.in_vain += int((lengths * wasted)[~too_many].sum())
        self._cut_offs[queries[too_many]] = NEVER


def _without(task: Task, some: Bounded, others: Bounded) -> Bounded:
    return some[~np.isin(_identities(task, some.pairs), _identities(task, others.pairs))]


def _identities(task: Task, some: Pairs) -> Array:
    """Equal for the same strand of the same query against the same window."""
    places = task.targets.letters.starts[some.target] + some.target_start
    return np.asarray(places * 2 * len(task.queries) + 2 * some.query + some.reverse)
