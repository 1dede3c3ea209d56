"""Rules most pairs out with a cheaper sweep that can only overestimate, and verifies the rest.

Each query has a *cut-off*: its threshold, as raised by exact scores. To raise it early, the pairs
with the highest upper bounds, the *pilots*, are scored first. Every pair whose bound reaches the
cut-off, ties included, is a *candidate* and is scored exactly, so the hits are those of the exact
sweep.
"""

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import halving, noting, sweeping, words
from pyswgpu.engine.search.candidates import NEVER, OVERFLOWED, Bounded, Lister
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import pair_keys
from pyswgpu.plan import bounds, classes, scans
from pyswgpu.plan.bounds import Bound
from pyswgpu.plan.shapes import PART_ROWS

# No result depends on these. They are estimates, and no benchmark for them is on record.

# With fewer matrix cells than this, verifying costs more than the upper bound saves.
_LEAST_CELLS = {"gpu": 5e10, "cpu": 2e9}
_LEAST_BUDGET = 32 << 20  # bytes of device memory, since verifying needs room beside the table
_LEAST_WINDOWS = 8  # a few long targets must give this many windows for a bound to be tried
# A bound is given up once more than this share of its work was in vain. That is about the share of
# the exact sweep's time that the slower bound saves.
_MOST_IN_VAIN = 0.25
_LONG_DNA = 1 << 10  # a longer query's windows are so large that chance often passes in them
_VERIFYING_COST = 4  # verifying a cell takes this many times as long as the exact sweep does
_SECOND_PILOTS = 16  # a second round of pilots is this many times as large as the first
_LIKELY_SHARE = 1 / 8  # nearly perfect bounds get their own launch if over this share of pairs
# An upper bound is nearly perfect above this share of the most that its query can score, and is
# then seldom much too high.
_NEARLY_PERFECT = 0.7


def chosen_bound(task: Task, queries: Array, top: int, min_scores: Array) -> Bound | None:
    """Returns the quickest kind of upper bound that this run has not given up, or None if none is
    worth its sweep. It first gives up the present one, if too much of its work was in vain."""
    tally = task.setup.bounds
    if tally.in_vain > _MOST_IN_VAIN * tally.screened:
        tally.given_up, tally.screened, tally.in_vain = tally.given_up + 1, 0, 0
    left = bounds.suited(task.scoring, task.device.info)[tally.given_up :]
    return left[0] if left and worthwhile(task, queries, top, min_scores) else None


def is_large(task: Task, rows: int) -> bool:
    """Tells whether a sweep of so many rows takes long enough for an upper bound to pay."""
    return float(rows) * task.targets.letters.total >= _LEAST_CELLS[task.device.info.planned_as]


def worthwhile(task: Task, queries: Array, top: int, min_scores: Array) -> bool:
    """Tells whether an upper bound is likely to save time for these queries. The search must be
    large, pilots or the thresholds must be able to rule pairs out, and the device must have room
    for the targets and for verifying."""
    scoring, lengths, targets = task.scoring, task.queries.lengths[queries], task.targets.letters
    if not is_large(task, int(lengths.sum())):
        return False
    many_pieces = len(targets) >= LIMITS.targets_per_pilot or (
        targets.total >= _LEAST_WINDOWS * classes.window_for(scoring, task.queries.letters[queries])
    )
    selective = _doubt(task) if scoring.mode.local else -OVERFLOWED
    if scoring.positional:
        # Each part of a query has its own bounds, in short windows. Surveying those that pass by
        # chance takes most of what a GPU's bound saves, but a CPU's bound saves far more.
        windows = len(targets) + targets.total / LIMITS.least_sweep_stride
        parts = 0 if task.device.info.wavefront else lengths.mean() // PART_ROWS
        many_pieces |= windows * parts >= LIMITS.targets_per_pilot
    elif scoring.alphabet == "dna" and scoring.mode.local and lengths.mean() > _LONG_DNA:
        # Doubling a query doubles its windows too, and chance then gains about two matches.
        selective = max(selective, int(2 * np.log2(2 * lengths.mean())) * scoring.best_pair)
    return bool(
        (words.proposals_for(task, top) or (many_pieces and min_scores[queries].min() > selective))
        and int(lengths.max()) * scoring.best_pair < OVERFLOWED
        and task.device.resident(targets, scoring)
        and task.device.budget.size >= _LEAST_BUDGET
    )


def _doubt(task: Task) -> int:
    """Returns a number of points by which a good hit's upper bound is seldom too high."""
    return 2 * (task.scoring.open + 3 * task.scoring.extend)


class Screen:
    """Finds each query's `top` best targets (0 for all) by upper bounds and verification.

    With `witness` it finds one more target, which may be any that reaches the threshold, and shows
    that the list was cut short. A query's cut-off then rises only once such a target is known.
    """

    def __init__(self, task: Task, top: int, min_scores: Array, witness: bool = False) -> None:
        self._task, self._top, self._pilots = task, top, words.proposals_for(task, top)
        self._cut_offs = min_scores.copy()
        self._ranking, self._witness = Ranking(top + witness), witness
        self._unverified: list[Bounded] = []

    def run(self, queries: Array, bound: Bound) -> tuple[ScoredPairs, Array]:
        """Screens these queries against all the targets. Returns their ranked hits, and the queries
        that must be swept again because they had too many candidates."""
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
        """Does what `run` does, for a whole batch of a file against itself (see halving.py).

        Bounds are listed only from a query's floor upwards, so a query must also be swept again if
        its cut-off ends below its floor.
        """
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
        """Verifies two rounds of pilots, and returns the pairs that are still candidates then."""
        listed = self._still_open(listed)
        if self._pilots:
            listed = listed[np.argsort((listed.pairs.query << 32) - listed.bound)]
            for count in (self._pilots, _SECOND_PILOTS * self._pilots):
                first = ranks_in_groups(listed.pairs.query) < count
                self._verify(listed[first])
                listed = self._still_open(listed[~first])
        return listed

    def _still_open(self, some: Bounded) -> Bounded:
        """Returns the pairs whose upper bounds reach their query's present cut-off."""
        return some[some.bound >= self._cut_offs[some.pairs.query]]

    def _result(self, queries: Array) -> tuple[ScoredPairs, Array]:
        """Returns the ranked hits of the queries that were settled, and the queries given up."""
        found, given_up = self._ranking.result(), self._cut_offs == NEVER
        return found[~given_up[found.pairs.query]], queries[given_up[queries]]

    def _sift(self, swept: Swept) -> None:
        """Verifies a swept block's pilots, and lists its candidates. Those are verified along with
        the next block, so the last block's wait until the device is free for other work."""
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
        """Returns more pilots for the queries that still have many candidates, or None.

        Their first pilots were long or biased targets, whose bounds are much too high, and so left
        the cut-off low. Bisection finds a score that about the wanted number of bounds reach.
        """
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
        """Scores these candidates exactly, and keeps those that reach their cut-offs.

        Nearly perfect bounds go first, with a threshold just below the bound. Such a score is soon
        confirmed, and may rule out the pair's other windows.
        """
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
            self._keep(aligning.narrowed(task, some.pairs[likely], ends))
            _, pair = np.unique(pair_keys(queries, some.pairs.target), return_inverse=True)
            best = np.full(len(some), -NEVER)
            np.maximum.at(best, pair[likely], ends.score)
            open_still = some.bound >= best[pair].clip(self._cut_offs[queries])
            open_still[likely] = False
            some = some[open_still]
        thresholds = self._cut_offs[some.pairs.query]
        ends = solve(task, some.pairs, thresholds, bounds=some.bound)
        self._keep(aligning.narrowed(task, some.pairs, ends))

    def _score(self, pairs: Pairs) -> None:
        """Scores pairs that are too long for the sweep, and so have no upper bound."""
        found = aligning.scores(self._task, pairs, self._cut_offs)
        noting.note_pairs(self._task, pairs, found, self._cut_offs)
        self._keep(found)

    def _keep(self, exact: ScoredPairs) -> None:
        """Ranks the scores that reach their cut-offs. If there are pilots, a query whose list is
        full then has its cut-off raised to the score of the last of its `top`."""
        self._ranking.add(exact[exact.score >= self._cut_offs[exact.pairs.query]])
        if self._pilots:
            found = self._ranking.result()
            full = ranks_in_groups(found.pairs.query) == self._top + self._witness - 1
            last = found[np.flatnonzero(full) - self._witness]
            np.maximum.at(self._cut_offs, last.pairs.query, last.score)

    def _candidates(self, swept: Swept) -> Bounded:
        """Returns a block's candidates, except those of queries that have too many."""
        table = Lister.of_queries(self._task, swept)
        bounds = table.strands * len(swept.block.pieces)
        self._give_up_on_many(swept.queries, table.counts(self._cut_offs[swept.queries]), bounds)
        return table.pairs(self._cut_offs[swept.queries])

    def _give_up_on_many(self, queries: Array, candidates: Array, bounds: int) -> None:
        """Sets the cut-off of each query with too many `candidates` among its `bounds` to NEVER.
        For the other queries, it adds the cost of verifying to the run's tally of work in vain."""
        too_many = candidates > scans.most_candidates(bounds)
        # One candidate would be aligned in any case. The others use up what the bound saves.
        wasted = ((candidates - 1).clip(0) * _VERIFYING_COST / bounds).clip(max=1)
        lengths = self._task.queries.lengths[queries]
        self._task.setup.bounds.in_vain += int((lengths * wasted)[~too_many].sum())
        self._cut_offs[queries[too_many]] = NEVER


def _without(task: Task, some: Bounded, others: Bounded) -> Bounded:
    """Returns the pairs of `some` that are not among the `others`."""
    return some[~np.isin(_identities(task, some.pairs), _identities(task, others.pairs))]


def _identities(task: Task, some: Pairs) -> Array:
    """Returns a key for each pair, equal only for the same query, strand and window."""
    positions = task.targets.letters.starts[some.target] + some.target_start
    return np.asarray(positions * 2 * len(task.queries) + 2 * some.query + some.reverse)
