"""Finds the pairs that reach a high cut-off, by sweeping only the rows that must match.

plan/slices.py has the argument. It holds in every mode, since the part of any alignment that lies
in a slice is a local alignment. The pairs that a slice lets through are scored exactly.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group, merged_intervals
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Ends, Pairs, ScoredPairs
from pyswgpu.engine.search import rows, sweeping, words
from pyswgpu.engine.search.candidates import NEVER, Lister
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.scheme import MODES, Ties
from pyswgpu.model.sequences import TERMINATOR, Sequences, terminated
from pyswgpu.plan import bounds, scans, shapes
from pyswgpu.plan import slices as plans
from pyswgpu.plan.bounds import Bound
from pyswgpu.plan.shapes import SweepShape
from pyswgpu.plan.slices import Slices

# No result depends on these. They are estimates: no benchmark of them is on record.
_LONGEST_SLICE = 0.85  # of its query; a longer one would save too little
_SPARE = 1 / 4  # without a rehearsal a slice is worth this much more, so that short repeats miss it
_VERIFYING_COST = 12  # a cell of a pair that is let through takes as long as so many of the sweep
_GROWTH = 1.4  # of a slice that lets too many through in its rehearsal
_NEARLY_PERFECT = 0.75  # of the perfect score; a lower cut-off leaves no word certain


@dataclass(frozen=True)
class Reaching(Table):
    """Holds intervals of targets, with the best alignment in each. Every alignment that reaches its
    query's cut-off lies whole in one of them, and each has such an alignment."""

    pairs: Pairs
    ends: Ends


def may_pay(task: Task, queries: Array) -> bool:
    """Tells whether the sweep of these queries takes long beside the work of slicing them."""
    kind, letters = task.device.info.planned_as, task.targets.letters.total
    cells = float(task.queries.lengths[queries].sum()) * letters * len(task.strands)
    return letters >= LIMITS.sliced_target_letters[kind] and cells >= LIMITS.sliced_cells[kind]


def reaching(task: Task, queries: Array, cut_offs: Array) -> tuple[Reaching, Array]:
    """Returns what reaches the cut-offs, and the queries that it is for. The others must be swept
    whole. `cut_offs` has an entry for each of the task's queries."""
    queries = queries[(task.queries.lengths[queries] > 0) & (cut_offs[queries] > 0)]
    perfect, losses = rows.perfect_scores(task)[queries], np.zeros_like(cut_offs)
    losses[queries] = perfect - cut_offs[queries]
    hopeless, none = queries[losses[queries] < 0], queries[:0]
    margins = _margins(task, queries, perfect)
    is_high = (losses[queries] >= 0) & (losses[queries] + margins <= _LONGEST_SLICE * perfect)
    listed, settled = [_no_pairs()], [hopeless]
    if is_high.any():
        queries, margins, perfect = queries[is_high], margins[is_high], perfect[is_high]
        near, found, done = cut_offs[queries] >= _NEARLY_PERFECT * perfect, _no_pairs(), none
        if near.any() and words.suit(task):
            spared = ((losses[queries] + margins) * task.queries.lengths[queries] / perfect)[near]
            spared = spared.clip(_shape(task).rows) * len(task.strands)
            found, done = words.sharing_enough(task, queries[near], losses[queries[near]], spared)
        left = ~np.isin(queries, done)
        slices = _rehearsed(task, _planned(task, queries[left], losses, margins[left]), losses)
        windows, sliced = _let_through(task, slices, cut_offs)
        listed += [_on_each_strand(task, found), around(task, windows, _reach(task, cut_offs))]
        settled += [done, sliced]
    return _verified(task, Pairs.concatenate(listed), cut_offs), np.sort(np.concatenate(settled))


def task_of(task: Task, queries: Array, starts: Array, heights: Array) -> Task:
    """Returns a task whose queries are slices of these, in local mode."""
    letters = terminated(task.queries.letters[queries].part(starts, starts + heights))
    ends = letters.data.view(np.uint8).reshape(len(letters.data), -1)
    ends[letters.starts + letters.lengths] = 0 if task.scoring.positional else ord(TERMINATOR)
    scoring = replace(task.scoring, mode=MODES["local"], ties=Ties())
    return task.derived(scoring=scoring, queries=Sequences.nameless("the slices", letters))


def around(task: Task, windows: Pairs, reach: Array) -> Pairs:
    """Widens the windows on both sides by their query's `reach`, and merges those that overlap."""
    if not len(windows):
        return windows
    windows = windows[np.lexsort((windows.target, windows.reverse, windows.query))]
    start = (windows.target_start - reach[windows.query]).clip(0)
    stop = windows.target_stop + reach[windows.query]
    stop = np.minimum(stop, task.targets.lengths[windows.target])
    owners = np.cumsum(begins_group(windows.query, windows.reverse, windows.target))
    order, firsts = merged_intervals(owners, start, stop)
    stop = np.maximum.reduceat(stop[order], firsts)
    return replace(windows[order[firsts]], target_start=start[order[firsts]], target_stop=stop)


def _margins(task: Task, queries: Array, perfect: Array) -> Array:
    """Returns what each query's slice must score, at least, to stand out from chance."""
    kind = task.scoring.alphabet if task.sampled() else "unrehearsed"
    margins = LIMITS.telling_rows[kind] * perfect / task.queries.lengths[queries]
    return np.asarray(np.ceil(margins).astype(np.int64).clip(1))


def _planned(task: Task, queries: Array, losses: Array, margins: Array) -> Slices:
    spare = 0 if task.sampled() else (_SPARE * losses[queries]).astype(np.int64)
    heights = plans.lowest_heights(rows.values(task, queries), losses[queries] + spare + margins)
    return _of_height(task, queries, heights, losses)


def _of_height(task: Task, queries: Array, heights: Array, losses: Array) -> Slices:
    """Returns the slices that still save time at these heights. The sweep pads a query to whole
    strips, so a slice may as well fill them."""
    shape, lengths = _shape(task), task.queries.lengths[queries]
    heights, padded = (-(-each // shape.rows) * shape.rows for each in (heights, lengths))
    saves = (heights <= _LONGEST_SLICE * padded) & (heights <= shape.part_rows)
    queries, heights = queries[saves], heights[saves]
    return plans.best_of_height(queries, rows.values(task, queries), heights, losses[queries])


def _rehearsed(task: Task, slices: Slices, losses: Array) -> Slices:
    """Tries the slices on a sample of the targets, and lengthens those that let too many through.
    That happens if their letters are biased, or if most targets are relatives of the query."""
    if not (sample := task.sampled()):
        return slices
    tried, costs, lengths = [slices], [], task.queries.lengths
    least_cost, verifying = np.full(len(lengths), np.inf), np.zeros(len(lengths))
    while len(slices := tried[-1]):
        # A lone pair says little about the targets beyond the sample.
        through = (_Sieve(sample, slices, listing=False).counts - 1).clip(0) / len(task.strands)
        share = through * sample.among.step / len(task.targets)
        verifying[slices.query] = _VERIFYING_COST * share * lengths[slices.query]
        costs.append(slices.height + verifying[slices.query])
        least_cost[slices.query] = np.minimum(least_cost[slices.query], costs[-1])
        taller = (_GROWTH * slices.height).astype(np.int64)
        may_gain = taller < least_cost[slices.query]
        grown = _of_height(task, slices.query[may_gain], taller[may_gain], losses)
        # Relatives would all overflow cells of a byte, and so be let through at any height.
        tried.append(replace(grown, is_wide=grown.least > bounds.ceiling(task.scoring, 8)))
    every, cost = Slices.concatenate(tried), np.concatenate([np.zeros(0), *costs])
    best = every[cost == least_cost[every.query]]
    best = best[np.unique(best.query, return_index=True)[1]]
    return best[least_cost[best.query] < lengths[best.query]]


def _let_through(task: Task, slices: Slices, cut_offs: Array) -> tuple[Pairs, Array]:
    """Sweeps the slices. Returns the windows in which they score enough, and the queries that do
    not have too many of those."""
    shortest = rows.shortest_targets(task, slices.query, cut_offs[slices.query])
    parts, settled = [_no_pairs()], [slices.query[:0]]
    swept = slices.height * len(task.strands)
    for members, length in plans.by_shortest_target(swept, shortest, task.targets.letters):
        own = replace(task, among=replace(task.among, shortest=length))
        sieve = _Sieve(own, slices[members], listing=True, among_queries=len(slices))
        parts.append(sieve.windows())
        settled.append(slices.query[members][sieve.least < NEVER])
    return Pairs.concatenate(parts), np.concatenate(settled)


class _Sieve:
    """Sweeps some slices, and `counts` the windows that each lets through. If `listing`, it keeps
    those too. Its `least` is then NEVER for a slice that has too many, as one `among_queries`."""

    def __init__(self, task: Task, slices: Slices, listing: bool, among_queries: int = 1) -> None:
        own = task_of(task, slices.query, slices.start, slices.height)
        self._task, self._slices, self._listing = rows.as_letters(own) or own, slices, listing
        self._most = LIMITS.few_candidates + 4 * LIMITS.batch_candidates // among_queries
        self._parts = [_no_pairs()]
        self.least, self.counts = slices.least.copy(), np.zeros(len(slices), np.int64)
        takers, quick = (self._take_swept, self._take_pairs), _bound(self._task)
        is_wide, filling = slices.is_wide & quick.in_bytes, scans.Filling.LISTED
        with task.in_flight(slices.query, np.array([0, len(task.targets) - 1])):
            for chosen, bound in ((~is_wide, quick), (is_wide, replace(quick, in_bytes=False))):
                sweeping.scan(
                    self._task, chosen.nonzero()[0], 0, *takers, bound=bound, filling=filling
                )

    def windows(self) -> Pairs:
        found = Pairs.concatenate(self._parts)
        found = found[self.least[found.query] < NEVER]
        return replace(found, query=self._slices.query[found.query])

    def _take_swept(self, swept: Swept) -> None:
        table, own = Lister.of_queries(self._task, swept), swept.queries
        self.counts[own] += (counts := table.counts(self.least[own]))
        if self._listing:
            room = scans.most_candidates(table.strands * len(swept.block.pieces))
            self.least[own[(counts > room) | (self.counts[own] > self._most)]] = NEVER
            self._parts.append(table.pairs(self.least[own]).pairs)

    def _take_pairs(self, pairs: Pairs) -> None:
        """Lets all pairs through that are too long for the sweep."""
        self.counts += np.bincount(pairs.query, minlength=len(self.counts))
        if self._listing:
            self.least[self.counts > self._most] = NEVER
            self._parts.append(_on_each_strand(self._task, pairs[self.least[pairs.query] < NEVER]))


def _shape(task: Task) -> SweepShape:
    scoring, info = task.scoring, task.device.info
    return shapes.sweep_shapes(info, scoring.letters, 16, True, _bound(task), scoring.positional)[0]


def _bound(task: Task) -> Bound:
    """Returns the quickest local bound that the run has not given up, or else the tightest."""
    kinds = bounds.suited(replace(task.scoring, mode=MODES["local"]), task.device.info)
    return kinds[min(task.setup.bounds.given_up, len(kinds) - 1)]


def _reach(task: Task, cut_offs: Array) -> Array:
    """Returns the most letters of a target that each query can cover if it reaches its cut-off."""
    if task.scoring.reach(task.queries.letters[:0]) is None:
        return np.full(len(cut_offs), task.targets.letters.longest)
    return task.scoring.longest_span(task.queries.lengths, cut_offs)


def _verified(task: Task, pairs: Pairs, cut_offs: Array) -> Reaching:
    parts = []
    for at in range(0, max(len(pairs), 1), LIMITS.batch_candidates):
        some = pairs[at : at + LIMITS.batch_candidates]
        ends = solve(task, some, cut_offs[some.query], guessing=False)
        parts.append(Reaching(some, ends)[ends.score >= cut_offs[some.query]])
    return Reaching.concatenate(parts)


def _on_each_strand(task: Task, pairs: Pairs) -> Pairs:
    return Pairs.concatenate(
        [replace(pairs, reverse=np.full(len(pairs), reverse)) for reverse in task.strands]
    )


def _no_pairs() -> Pairs:
    return ScoredPairs.empty().pairs
