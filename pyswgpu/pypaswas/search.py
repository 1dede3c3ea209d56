"""Scores all pairs, and aligns those that can pass the filters."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group, cut_by_cost
from pyswgpu.engine.selection import Selection
from pyswgpu.jobs.align.job import Align
from pyswgpu.jobs.align.scores import score_table
from pyswgpu.model.scoring.source import FixedScoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.pipeline import Pipeline, loaded
from pyswgpu.pipeline.workers.base import Workers
from pyswgpu.pypaswas.filters import Filters
from pyswgpu.pypaswas.hits import without_crossings
from pyswgpu.pypaswas.records import Records

log = logging.getLogger(__name__)

MOST_HITS = 100  # for each pair
TABLE_SCORES = 1 << 23
PAIRED_LETTERS = 1 << 25
_NO_HITS = HitTable.empty(paths=True)


@dataclass(frozen=True)
class _Pairs(Table):
    query: Array
    target: Array
    least_score: Array
    letters: Array


@dataclass(frozen=True)
class Search:
    workers: Workers
    scoring: FixedScoring
    records: Records
    filters: Filters

    def batches(self) -> Iterator[tuple[slice, HitTable]]:
        """Consecutive queries with their hits, in pyPaSWAS's order."""
        records = self.records
        if not records.searched:
            yield slice(0, len(records.queries)), _NO_HITS
            return
        targets = loaded(self.workers, self.scoring, records.searched)
        target_least = self.filters.least_scores(records.searched.lengths)
        table_rows = np.full(len(records.queries), len(targets))
        for rows in self._whole_ids(0, table_rows, TABLE_SCORES):
            pairs = self._promising(rows, targets, target_least)
            letters = np.bincount(pairs.query - rows.start, pairs.letters, rows.stop - rows.start)
            for part in self._whole_ids(rows.start, letters, PAIRED_LETTERS):
                first, stop = np.searchsorted(pairs.query, [part.start, part.stop])
                yield part, self._hits(pairs[first:stop])

    def _whole_ids(self, first: int, costs: Array, limit: int) -> Iterator[slice]:
        """Cuts the queries from `first` on, but not between two with one id: their hits mingle."""
        starts = np.flatnonzero(begins_group(self.records.query_ranks[first : first + len(costs)]))
        bounds = (first + np.append(starts, len(costs))).tolist()
        for ids in cut_by_cost((np.add.reduceat(costs, starts), limit)):
            yield slice(bounds[ids.start], bounds[ids.stop])

    def _promising(self, rows: slice, targets: Sequences, target_least: Array) -> _Pairs:
        """The pairs whose best hit has a high enough score."""
        records, queries = self.records, self.records.queries[rows]
        scores = score_table(self.workers, self.scoring, queries, targets)
        query_least = self.filters.least_scores(queries.lengths)
        query, target = np.nonzero((scores >= query_least[:, None]) | (scores >= target_least))
        best = scores[query, target]
        least = np.maximum(
            np.minimum(query_least[query], target_least[target]), self.filters.least_beside(best)
        )
        letters = queries.lengths[query] + records.searched.lengths[target]
        pairs = _Pairs(query + rows.start, target, least, letters)
        other_id = records.query_ranks[pairs.query] != records.searched_ranks[target]
        return pairs[other_id & (best >= least)]

    def _hits(self, pairs: _Pairs) -> HitTable:
        # A call has one least score. Pairs with like ones share it, so little is traced in vain.
        level = np.log2(pairs.least_score).astype(int)
        parts = [_NO_HITS]
        for alike in (pairs[level == each] for each in np.unique(level)):
            for rows in cut_by_cost((alike.letters, PAIRED_LETTERS)):
                parts += self._all_hits(alike[rows])
        found, records = HitTable.concatenate(parts), self.records
        ranks = records.searched_ranks[found.target], records.query_ranks[found.query]
        return found[np.lexsort((found.target, found.query, found.score, *ranks))].compacted()

    def _all_hits(self, pairs: _Pairs) -> Iterator[HitTable]:
        """Most pairs have one hit. Those that use up their allowance get a larger one."""
        for allowance in (2, 8, MOST_HITS):
            pair, found = self._aligned(pairs, allowance)
            used_up = np.bincount(pair, minlength=len(pairs)) == allowance
            settled = found if allowance == MOST_HITS else found[~used_up[pair]]
            settled = without_crossings(settled).compacted()
            kept = self.filters.passing(settled, self.records.queries.lengths[settled.query])
            yield kept.compacted()
            if not (pairs := pairs[used_up]):
                return
        log.warning(
            "%s against %s: only the best %d hits of a pair are sought; %d pair(s) may have more",
            self.records.queries.ids.text(pairs.query[0]),
            self.records.searched.ids.text(pairs.target[0]),
            MOST_HITS,
            len(pairs),
        )

    def _aligned(self, pairs: _Pairs, allowance: int) -> tuple[Array, HitTable]:
        """Each hit that reaches its pair's least score, best first, and the row of its pair."""
        selection = Selection(
            hits_per_pair=allowance, min_score=Fraction(int(pairs.least_score.min()))
        )
        sides = self.records.queries.picked(pairs.query), self.records.searched.picked(pairs.target)
        job = Align(self.scoring, selection, paired=True)
        hits = Pipeline(self.workers, job).whole(*sides, paired=True).hits
        hits = hits[hits.score >= pairs.least_score[hits.query]]
        pair = hits.query
        return pair, replace(hits, query=pairs.query[pair], target=pairs.target[pair])
