"""Finds the exact score of the best rival of each query's first hit, for its mapping quality.

A rival aligns the hit's part of the query to any target, on any strand that is searched, and pairs
no letters on the hit's own diagonals. The search has left clues to where one can lie, so as a rule
only the window around the hit is aligned again. Where they do not suffice, the part is swept.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Table, ranks_in_groups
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

_FIRST_TRIED = 4  # of a query's leads, whose scores rule most others out
_WIDENING = 4  # the letters added at each end of a part can earn a quarter of its score
_LOWEST = -(2**31)


@dataclass(frozen=True)
class Claims(Table):
    """First hits, by rising query. Each is for the part of its query from `start` to `stop`. A
    diagonal is a position in the target, less one in that part on the hit's strand."""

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
        """A local hit's part is widened, since an equal rival may be clipped a little elsewhere."""
        paths, score = hits.traced, hits.score.astype(np.int64)
        wider = score // (_WIDENING * max(scoring.best_pair, 1)) * scoring.mode.local
        start = (paths.query_start - wider).clip(0)
        stop = np.minimum(paths.query_end + wider, query_lengths[hits.query])
        first_row = np.where(hits.reverse, stop - paths.query_end, paths.query_start - start)
        diagonal = paths.target_start - first_row
        inserted, deleted = paths.length - paths.target_span, paths.length - paths.query_span
        place = hits.target, hits.reverse, diagonal - inserted, diagonal + deleted
        return cls(hits.query, score, start, stop, *place)


def best_scores(claims: Claims, clues: Clues | None, skip_self: bool, task: Task) -> Array:
    """The score of each claim's best rival, exact as far as it decides the quality. Without
    `clues`, each query has only the target of its own row."""
    if not len(claims):
        return claims.score
    return task.device.replanning(partial(_Contest(task, claims, skip_self).run, clues))


class _Contest:
    def __init__(self, task: Task, claims: Claims, skip_self: bool) -> None:
        self._task, self._claims = task, claims
        self._allows = partial(Selection(skip_self=skip_self).allows, task)
        self._best = quality.least_rivals(task.scoring, claims.score) - 1
        self._claim_of = np.full(len(task.queries), -1)
        self._claim_of[claims.query] = np.arange(len(claims))
        self._is_whole = claims.stop - claims.start == task.queries.lengths[claims.query]

    def run(self, clues: Clues | None) -> Array:
        task, claims = self._task, self._claims
        if not clues:
            self._follow(self._whole_targets(claims.query, claims.query))
            return self._best
        # A part scores no more than its query, unless free ends let it into the middle of a target.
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
        """Those that are `exact` must have the scores of the claims' parts."""
        leads = leads[self._allows(leads)]
        at_home = self._is_at_home(leads)
        known = leads.exact & ~at_home
        np.maximum.at(self._best, self._claim_of[leads.query[known]], leads.bound[known])
        has_other_places = self._task.scoring.mode.free_target_ends
        leads = self._promising(leads[~known & (has_other_places | ~at_home)])
        if np.bincount(leads.query).max(initial=0) > _FIRST_TRIED:
            leads = leads[np.lexsort((-leads.bound, leads.query))]
            first = ranks_in_groups(leads.query) < _FIRST_TRIED
            self._align(leads[first])
            leads = self._promising(leads[~first])
        self._align(leads)

    def _promising(self, leads: Leads) -> Leads:
        """Nothing matters beyond a tie."""
        at = self._claim_of[leads.query]
        return leads[np.minimum(leads.bound, self._claims.score[at]) > self._best[at]]

    def _is_at_home(self, leads: Leads) -> Array:
        """Whether each crosses its hit's diagonals."""
        claims, at = self._claims, self._claim_of[leads.query]
        beyond = claims.last_diagonal + claims.stop - claims.start
        same_strand = (leads.target == claims.target[at]) & (leads.reverse == claims.reverse[at])
        crosses = (leads.stop > claims.first_diagonal[at]) & (leads.start < beyond[at])
        return np.asarray(same_strand & crosses)

    def _align(self, every: Leads) -> None:
        claims = self._claims
        for first in range(0, len(every), LIMITS.batch_paths):
            leads = every[first : first + LIMITS.batch_paths]
            at = self._claim_of[leads.query]
            band = np.column_stack([claims.first_diagonal[at], claims.last_diagonal[at]])
            band[~self._is_at_home(leads)] = -UNBOUNDED
            pairs = Pairs(leads.query, leads.target, leads.reverse, leads.start, leads.stop)
            least, rows = self._best[at] + 1, (claims.start[at], claims.stop[at])
            scores = solve(self._task, pairs, least, guessing=False, band=band, rows=rows).score
            np.maximum.at(self._best, at, np.where(scores >= least, scores, least - 1))

    def _sweep(self, claims: Claims) -> None:
        """Their parts against all the targets."""
        task, leads = self._task, [Leads.empty()]
        start, stop = np.zeros((2, len(task.queries)), np.int64)
        start[claims.query], stop[claims.query] = claims.start, claims.stop
        parts = terminated(task.queries.letters.part(start, stop))
        parts.data[parts.starts + parts.lengths] = ord(TERMINATOR)
        sweeping.scan(
            replace(task, queries=replace(task.queries, letters=parts), notebook=None),
            claims.query,
            None,
            lambda swept: leads.extend(self._best_cells(swept)),
            lambda pairs: self._follow(self._whole_targets(pairs.query, pairs.target)),
        )
        self._follow(Leads.concatenate(leads))

    def _best_cells(self, swept: Swept) -> list[Leads]:
        """Each query's, down to the first that is a rival as it stands."""
        task, count, pieces = self._task, len(swept.queries), len(swept.block.pieces)
        strands = range(len(task.strands))
        table = task.device.download(
            swept.buffers["table"], np.int32, len(strands) * count * pieces
        ).reshape(-1, count, pieces)
        table = np.hstack([table[strand, :: -1 if strand else 1] for strand in strands])
        rows, found = np.arange(count), []
        while len(rows):
            places = table[rows].argmax(axis=1)
            pairs = swept.pairs(task, rows, *np.divmod(places, pieces))
            leads = noting.leads_of(pairs, table[rows, places].astype(np.int64), exact=True)
            table[rows, places] = _LOWEST
            matters = leads.bound > self._best[self._claim_of[leads.query]].clip(_LOWEST)
            found.append(leads[matters])
            rows = rows[matters & (self._is_at_home(leads) | ~self._allows(leads))]
        return found
