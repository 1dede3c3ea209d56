"""Finds the exact score of the best rival of each piece of a query, for its mapping quality.

A *rival* aligns the hit's interval of the query to any target, on any strand that is searched, and
pairs no letters on the hit's own diagonals. The search has noted *leads*, the intervals of targets
where a rival can lie (see clues.py). So as a rule only the window around the hit is aligned again.
Where the leads do not suffice, the interval of the query is swept against all the targets.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, begins_group, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.clues import UNBOUNDED, Clues, Leads
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import noting, sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model import quality
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import TERMINATOR, terminated
from pyswgpu.model.tables import HitTable

# This many of a query's leads are aligned first, and their scores rule most others out. No result
# depends on it, and no benchmark for it is on record.
_FIRST_TRIED = 4
# A local hit's interval is widened at each end by as many letters as could earn a quarter of its
# score. Mapping qualities depend on it, and no benchmark for it is on record.
_WIDENING = 4
_LOWEST = -(2**31)  # the lowest score that the sweep's table can hold


@dataclass(frozen=True)
class Claims(Table):
    """Holds the hits whose rivals are sought, sorted by query.

    Each one claims the interval of its query from `start` to `stop`, and keeps between its first
    and last diagonal. A diagonal is a position in the target, less a position in that interval as
    read on the hit's strand.
    """

    query: Array
    score: Array
    start: Array
    stop: Array
    target: Array
    reverse: Array
    first_diagonal: Array
    last_diagonal: Array

    @classmethod
    def of(cls, hits: HitTable, scoring: Scoring, query_lengths: Array) -> "Claims":
        """Returns the claims of these hits. A local hit's interval is widened, since an
        equally good rival may be clipped at slightly different positions."""
        paths, score = hits.traced, hits.score.astype(np.int64)
        wider = score // (_WIDENING * max(scoring.best_pair, 1)) * scoring.mode.local
        start = (paths.query_start - wider).clip(0)
        stop = np.minimum(paths.query_end + wider, query_lengths[hits.query])
        first_row = np.where(hits.reverse, stop - paths.query_end, paths.query_start - start)
        diagonal = paths.target_start - first_row
        inserted, deleted = paths.length - paths.target_span, paths.length - paths.query_span
        location = hits.target, hits.reverse, diagonal - inserted, diagonal + deleted
        return cls(hits.query, score, start, stop, *location)


def best_scores(claims: Claims, clues: Clues | None, skip_self: bool, task: Task) -> Array:
    """Returns the score of each claim's best rival, exact as far as it decides the mapping quality.
    Without `clues`, the sequences are paired: each query has only the target in its own row."""
    best, order = claims.score.copy(), np.lexsort((-claims.score, claims.query))
    is_first = begins_group(claims.query[order])
    if len(firsts := order[is_first]):
        contest = _Contest(task, claims[firsts], skip_self)
        best[firsts] = task.device.replanning(partial(contest.run, clues))
    if len(further := order[~is_first]):  # the clues are about each query's best
        contest = _Contest(*_as_queries(task, claims[further]), skip_self)
        none = clues and Clues(Leads.empty(), np.full(len(further), UNBOUNDED))
        best[further] = task.device.replanning(partial(contest.run, none))
    return best


def _as_queries(task: Task, claims: Claims) -> tuple[Task, Claims]:
    """Makes each claim's interval a query of its own, since a contest has one claim for each."""
    letters = terminated(task.queries.letters[claims.query].part(claims.start, claims.stop))
    letters.data[letters.starts + letters.lengths] = ord(TERMINATOR)
    ids, blank = task.queries.ids[claims.query], Ragged.blank(len(claims))
    queries = replace(task.queries, ids=ids, descriptions=blank, letters=letters, qualities=None)
    whole = replace(claims, query=np.arange(len(ids)), start=0 * claims.start, stop=letters.lengths)
    return task.derived(queries=queries), whole


class _Contest:
    """Keeps each claim's best rival score so far, and raises it by aligning leads. It starts at the
    highest score that would not lower the mapping quality."""

    def __init__(self, task: Task, claims: Claims, skip_self: bool) -> None:
        self._task, self._claims = task, claims
        self._allows = partial(Selection(skip_self=skip_self).allows, task)
        self._best = quality.least_rivals(task.scoring, claims.score) - 1
        self._claim_of = np.full(len(task.queries), -1)
        self._claim_of[claims.query] = np.arange(len(claims))
        self._is_whole = claims.stop - claims.start == task.queries.lengths[claims.query]

    def run(self, clues: Clues | None) -> Array:
        """Follows the leads, and sweeps for any claim that may have a better rival elsewhere.
        Returns the best rival scores."""
        task, claims = self._task, self._claims
        if not clues:
            self._follow(self._whole_targets(claims.query, claims.target))
            return self._best
        # An interval scores no more than its query, unless free ends let it into a target's middle.
        bounded = self._is_whole | task.scoring.mode.local
        leads = clues.leads[self._claim_of[clues.leads.query] >= 0]
        at = self._claim_of[leads.query]
        self._follow(replace(leads, exact=leads.exact & self._is_whole[at]))
        unlisted = np.where(bounded, clues.unlisted[claims.query], UNBOUNDED)
        if len(unsettled := np.flatnonzero(np.minimum(unlisted, claims.score) > self._best)):
            self._sweep(claims[unsettled])
        return self._best

    def _whole_targets(self, queries: Array, targets: Array) -> Leads:
        lengths, bounds = self._task.targets.lengths[targets], np.full(len(queries), UNBOUNDED)
        return Leads.of_whole_targets(queries, targets, lengths, bounds, self._task.strands)

    def _follow(self, leads: Leads) -> None:
        """Raises the best scores by these leads, and aligns those that need it, the highest first.
        A lead marked `exact` must have the score of its claim's interval of the query."""
        leads = leads[self._allows(leads)]
        at_home = self._is_at_home(leads)
        known = leads.exact & ~at_home
        np.maximum.at(self._best, self._claim_of[leads.query[known]], leads.bound[known])
        has_other_starts = self._task.scoring.mode.free_target_ends
        leads = self._promising(leads[~known & (has_other_starts | ~at_home)])
        if np.bincount(leads.query).max(initial=0) > _FIRST_TRIED:
            leads = leads[np.lexsort((-leads.bound, leads.query))]
            first = ranks_in_groups(leads.query) < _FIRST_TRIED
            self._align(leads[first])
            leads = self._promising(leads[~first])
        self._align(leads)

    def _promising(self, leads: Leads) -> Leads:
        """Returns the leads that may hold a better rival than is known. None does once a rival ties
        with the hit, since the quality is then 0."""
        at = self._claim_of[leads.query]
        return leads[np.minimum(leads.bound, self._claims.score[at]) > self._best[at]]

    def _is_at_home(self, leads: Leads) -> Array:
        """Returns for each lead whether its hit's own diagonals pass through it."""
        claims, at = self._claims, self._claim_of[leads.query]
        beyond = claims.last_diagonal + claims.stop - claims.start
        same_strand = (leads.target == claims.target[at]) & (leads.reverse == claims.reverse[at])
        crosses = (leads.stop > claims.first_diagonal[at]) & (leads.start < beyond[at])
        return np.asarray(same_strand & crosses)

    def _align(self, every: Leads) -> None:
        """Aligns each lead with its claim's interval of the query, with the hit's own diagonals
        blocked, and raises the best scores."""
        claims = self._claims
        for first in range(0, len(every), LIMITS.batch_paths):
            leads = every[first : first + LIMITS.batch_paths]
            at = self._claim_of[leads.query]
            band = np.column_stack([claims.first_diagonal[at], claims.last_diagonal[at]])
            band[~self._is_at_home(leads)] = -UNBOUNDED
            pairs = Pairs(leads.query, leads.target, leads.reverse, leads.start, leads.stop)
            thresholds, rows = self._best[at] + 1, (claims.start[at], claims.stop[at])
            scores = solve(
                self._task, pairs, thresholds, guessing=False, band=band, rows=rows
            ).score
            np.maximum.at(self._best, at, np.where(scores >= thresholds, scores, thresholds - 1))

    def _sweep(self, claims: Claims) -> None:
        """Sweeps these claims' intervals against all the targets, and follows the best cells."""
        task, leads = self._task, [Leads.empty()]
        start, stop = np.zeros((2, len(task.queries)), np.int64)
        start[claims.query], stop[claims.query] = claims.start, claims.stop
        intervals = terminated(task.queries.letters.part(start, stop))
        intervals.data[intervals.starts + intervals.lengths] = ord(TERMINATOR)
        sweeping.scan(
            replace(task, queries=replace(task.queries, letters=intervals), notebook=None),
            claims.query,
            None,
            lambda swept: leads.extend(self._best_cells(swept)),
            lambda pairs: self._follow(self._whole_targets(pairs.query, pairs.target)),
        )
        self._follow(Leads.concatenate(leads))

    def _best_cells(self, swept: Swept) -> list[Leads]:
        """Returns each query's best cells in a block as leads, down to the first that is surely a
        rival: one in an allowed target, and away from the hit's diagonals."""
        task, count, pieces = self._task, len(swept.queries), len(swept.block.pieces)
        strands = range(len(task.strands))
        table = task.device.download(
            swept.buffers["table"], np.int32, len(strands) * count * pieces
        ).reshape(-1, count, pieces)
        table = np.hstack([table[strand, :: -1 if strand else 1] for strand in strands])
        rows, found = np.arange(count), []
        while len(rows):
            columns = table[rows].argmax(axis=1)
            pairs = swept.pairs(task, rows, *np.divmod(columns, pieces))
            leads = noting.leads_of(pairs, table[rows, columns].astype(np.int64), exact=True)
            table[rows, columns] = _LOWEST
            matters = leads.bound > self._best[self._claim_of[leads.query]].clip(_LOWEST)
            found.append(leads[matters])
            rows = rows[matters & (self._is_at_home(leads) | ~self._allows(leads))]
        return found
