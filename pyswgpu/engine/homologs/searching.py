"""Finds the homologues of one batch of queries among its targets.

Each *reading* of a query (a strand or frame) becomes *score rows* (a PSSM). The sweep lists the
candidates, which are then aligned, split at their drops, and judged by E-value. ranking.py makes
the final choice, once the hits of all shards of the targets are known.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs import calibration, domains, ranking, splitting, verifying
from pyswgpu.engine.homologs.crowding import Crowded
from pyswgpu.engine.homologs.judging import Judge
from pyswgpu.engine.search import listing
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model import pieces, quality, translation
from pyswgpu.model.results import Results
from pyswgpu.model.scoring import correction
from pyswgpu.model.scoring.homology import HomologRule
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.model.tables import HitTable, pair_keys
from pyswgpu.model.translation import Readings

_NONE = replace(HitTable.empty(paths=True), log_evalue=np.zeros(0))


def search(rule: HomologRule, selection: Selection, task: Task) -> HitTable:
    """Returns the batch's hits, sorted by query and then by E-value."""
    parts = []
    for rows in cut_by_cost((task.queries.lengths + 1, LIMITS.row_letters)):
        if task.targets.letters.longest >= task.scoring.steps[1]:
            own = _Search(rule, selection, replace(task, queries=task.queries[rows]))
            parts.append(own.hits().shifted(rows.start, 0))
    return _joined(parts)


@dataclass(frozen=True)
class _Search:
    """Searches with as many queries as can have their score rows in memory at once."""

    rule: HomologRule
    selection: Selection
    task: Task

    def hits(self) -> HitTable:
        """Returns the ranked hits of all the queries' readings."""
        found = [part for queries in self._query_readings() for part in self._found(queries)]
        return self._kept(found)

    @property
    def _allowed(self) -> float:
        """Returns the logarithm of the largest E-value that a hit may have."""
        return math.log(self.selection.max_evalue or math.inf)

    @property
    def _among_proteins(self) -> bool:
        return self.task.scoring.alphabet == "protein" and not self.task.scoring.translation

    @property
    def _alignments(self) -> int:
        """Returns how many of each pair's best alignments are sought; 0 stands for all."""
        if self.rule.chooses_hits:
            return int(self._among_proteins)
        return self.selection.hits_per_pair

    @cached_property
    def _chance(self) -> Chance:
        task = self.task
        assert task.setup.statistics
        return Chance.of_search(task.setup.statistics, task.scoring, len(task.strands))

    @cached_property
    def _targets(self) -> tuple[Sequences, Readings]:
        """Returns the targets as they are searched, translated if need be, and their readings.
        Every batch gets the same objects, so that the letters stay on the device."""
        task, way = self.task, self.task.scoring.translation
        letters = task.targets.letters
        if not way or way.of_queries:
            return task.targets, letters.remembered("readings", partial(_apart, letters))

        def translate() -> tuple[Sequences, Readings]:
            frames = translation.in_frames(letters, task.strands, way.code)
            return Sequences.nameless("the frames", frames.letters), frames

        return letters.remembered((way, task.strands), translate)

    def _query_readings(self) -> Iterator[Readings]:
        """Yields the queries' readings. Translated ones come in groups, to limit memory."""
        task, letters = self.task, self.task.queries.letters
        if not (way := task.scoring.translation):
            yield translation.on_strands(letters, task.strands)
        elif not way.of_queries:
            yield translation.as_given(letters)
        else:
            frames = translation.in_frames(letters, task.strands, way.code)
            costs = frames.letters.lengths + 1, 2 * LIMITS.row_letters
            yield from (frames[rows] for rows in cut_by_cost(costs))

    def _judge(self, queries: Readings) -> Judge:
        """Makes score rows of these readings, and returns their judge. Its `task` searches with
        those rows against the targets' readings."""
        task, (targets, frames), steps = self.task, self._targets, self.task.scoring.steps
        given = task.queries.profiles and task.queries.profiles[queries.record]
        rows, scoring = correction.rows(
            queries.letters, task.scoring, self.selection.corrected, given
        )
        readings = Sequences.nameless("the readings", rows)
        inner = task.derived(scoring=scoring, queries=readings, targets=targets, strands=(False,))
        scales, fair = calibration.of_profiles(inner, self._chance, self._profile_rows)
        m = task.queries.lengths[queries.record] // steps[0]
        n = task.targets.lengths[frames.record] // steps[1] if steps[1] > 1 else targets.lengths
        return Judge(inner, fair, self._chance, scales, m, n, self.selection.corrected)

    def _uncorrected(self, queries: Readings, rows: Array) -> Ragged:
        """Returns the score rows of some readings as they are before the correction for biased
        composition."""
        given = self.task.queries.profiles and self.task.queries.profiles[queries.record[rows]]
        letters = terminated(queries.letters[rows])
        return correction.rows(letters, self.task.scoring, False, given)[0]

    def _found(self, queries: Readings) -> list[HitTable]:
        """Returns the hits of these readings, with their E-values. With `top`, the most promising
        pairs are aligned first, and then only those that may still change the list."""
        judge, task, top = self._judge(queries), self.task, self.selection.top
        thresholds = judge.least_scores(self._allowed).clip(
            self.selection.least_score(task.scoring)
        )
        listed = task.device.replanning(partial(listing.reaching, judge.task, thresholds))
        at_best = judge.at_best(listed.pairs.query, listed.pairs.target, listed.bound)
        listed, at_best = listed[at_best <= self._allowed], at_best[at_best <= self._allowed]
        hits_in = partial(self._hits_in, queries, judge, thresholds)
        if not self._can_rule_out:
            return [hits_in(listed)]

        query = queries.record[listed.pairs.query]
        pair = pair_keys(query, self._targets[1].record[listed.pairs.target])
        order = np.lexsort((at_best, query))
        wanted: Array = order[
            ranks_in_groups(query[order]) < LIMITS.first_tried_candidates * (top + 1)
        ]
        found: list[HitTable] = []
        left, crowded = np.ones(len(listed), bool), None
        while (due := left & np.isin(pair, pair[wanted])).any():
            found.append(hits_in(listed[due]))
            left &= ~due
            kept = self._kept(found)
            kept = kept[np.isin(kept.query, query[left])]
            if ranking.by_intervals(task.scoring):
                ranked = Results(
                    task.scoring, task.setup.statistics, task.queries, task.targets, kept, 0, 0
                )
                crowded = Crowded.of(ranked, top)
                wanted = at_best <= crowded.log_evalues[query]
            else:
                wanted = at_best <= self._last_log_evalues(kept)[query]
        if crowded:
            rows, pairs = listing.widened(judge.task, listed.pairs[left])
            rows, reverse = np.flatnonzero(left)[rows], queries.frame[pairs.query] < 0
            pairs = replace(pairs, query=query[rows], reverse=reverse)
            wanted = rows[crowded.may_be_kept(task, pairs, int(thresholds.min()))]
            found.append(hits_in(listed[due := np.isin(pair, pair[wanted])]))
            if self.selection.graded and (left := left & ~due).any():
                wanted = listed.bound >= self._scores_of_new_rivals(self._kept(found))[query]
                found.append(hits_in(listed[left & np.isin(pair, pair[wanted])]))
        return found

    @property
    def _can_rule_out(self) -> bool:
        """Tells whether `top` lets some pairs go unaligned.

        What an interval of a DNA query keeps depends on all the query's better hits. So for such a
        query they must all be in sight: all its readings, against all the targets.
        """
        task = self.task
        assert task.setup.statistics and task.setup.statistics.database
        sees_all = not task.scoring.translation and (
            len(task.targets) == task.setup.statistics.database[1]
        )
        return bool(self.selection.top) and (sees_all or not ranking.by_intervals(task.scoring))

    def _last_log_evalues(self, kept: HitTable) -> Array:
        """Returns, for each query, the logarithm of the E-value of the first target beyond its
        `top`, or infinity if there is none yet."""
        firsts = kept[kept.first_in_pairs()]
        last = firsts[ranks_in_groups(firsts.query) == self.selection.top]
        log_evalues = np.full(len(self.task.queries), np.inf)
        log_evalues[last.query] = last.log_evalue
        return log_evalues

    def _scores_of_new_rivals(self, kept: HitTable) -> Array:
        """Returns, for each query, what a further hit must score to lower the mapping quality of
        one of its pieces. It is infinite if the query has none, or all are tied already."""
        task, scores = self.task, np.full(len(self.task.queries), np.inf)
        ranked = Results(
            task.scoring, task.setup.statistics, task.queries, task.targets, kept, 0, 0
        )
        is_piece = pieces.among(kept, ranking.within_top(ranked, self.selection.top))
        own, rivals = kept[is_piece], pieces.best_alike(kept, is_piece, ~is_piece, quality.NO_RIVAL)
        in_reach = quality.least_rivals(task.scoring, own.score).clip(rivals + 1)
        np.minimum.at(scores, own.query, np.where(rivals < own.score, in_reach, np.inf))
        return scores

    def _hits_in(
        self, queries: Readings, judge: Judge, thresholds: Array, some: Candidates
    ) -> HitTable:
        """Aligns some candidates, and returns their hits with E-values, in the coordinates of the
        records. `thresholds` has one for each reading."""
        task, count = judge.task, self._alignments
        in_pairs = partial(judge.least_in_pairs, self._allowed)
        align = partial(verifying.hits, task, some, thresholds, in_pairs, count)
        found = task.device.replanning(align)
        found = ranking.best_in_pairs(found, count, task.scoring) if count else found
        in_domains = count == 1 and self._among_proteins
        # A search for domains finds a weak fragment again, in the interval left free by the others.
        fragment_thresholds = judge.deepest_drops if in_domains else thresholds
        has_domains = np.isin(queries.record, self._profile_rows) & self.rule.chooses_hits

        def judged(alignments: HitTable) -> tuple[HitTable, Array, Array]:
            plain_rows = partial(self._uncorrected, queries)
            fragments, origins = splitting.split(
                task, alignments, judge.deepest_drops, fragment_thresholds, plain_rows
            )
            hits, explained = judge.judged(fragments)
            # An alignment that is mostly composition must not hide a true match beside it.
            goes_on = np.bincount(origins, ~explained, len(alignments)) == 0
            return hits, origins, goes_on | has_domains[alignments.query]

        parts = (
            domains.from_best(task, found, thresholds, judged) if in_domains else judged(found)[:1]
        )
        hits = _joined(parts)
        return self._on_records(queries, hits[hits.score >= thresholds[hits.query]])

    @cached_property
    def _profile_rows(self) -> Array:
        """Returns the queries that are profiles, with other scores than the matrix gives them."""
        queries = self.task.queries
        if not queries.profiles or not queries.profiles.total:
            return np.arange(0)
        given = queries.profiles.compacted()
        letters = queries.letters.part(0, given.lengths).flat()
        return np.flatnonzero(
            given.sums(correction.own_positions(letters, given.data, self.task.scoring))
        )

    def _on_records(self, queries: Readings, found: HitTable) -> HitTable:
        """Converts hits between readings to the numbers, frames and coordinates of the records."""
        task, (query_step, target_step), paths = self.task, self.task.scoring.steps, found.traced
        query, target = queries[found.query], self._targets[1][found.target]
        down = query.on_records(
            task.queries.lengths, paths.query_start, paths.query_end, query_step
        )
        across = target.on_records(
            task.targets.lengths, paths.target_start, paths.target_end, target_step
        )
        paths = replace(
            paths,
            query_start=down[0],
            query_end=down[1],
            target_start=across[0],
            target_end=across[1],
        )
        frame = query.frame * target.frame
        return replace(found, query=query.record, target=target.record, frame=frame, paths=paths)

    def _kept(self, parts: list[HitTable]) -> HitTable:
        """Returns the hits that pass the filters, ranked. With `top`, a protein query keeps only
        its hits in that many targets and one more, which shows that its list was cut short."""
        selection, scoring, ranked = self.selection, self.task.scoring, _joined(parts)
        if self._alignments and not self.rule.chooses_hits:
            ranked = ranking.best_in_pairs(ranked, self._alignments, scoring)
        ranked = ranking.ordered(ranked[ranked.log_evalues <= self._allowed])
        ranked = self.task.with_equal_codes_identical(ranked)
        ranked = selection.passing(self.task, ranked[selection.allows(self.task, ranked)])
        if selection.top and not ranking.by_intervals(scoring):
            ranked = ranked[ranked.in_top_targets(selection.top + 1)]
        return ranked.compacted()


def _joined(parts: Iterable[HitTable]) -> HitTable:
    """Joins tables of hits. That copies every CIGAR, so empty tables are left out first, which
    spares the copy if only one has hits."""
    return HitTable.concatenate([part for part in parts if len(part)] or [_NONE])


def _apart(letters: Ragged) -> Readings:
    """Returns the letters as readings that do not refer to the `letters` object. That object
    remembers the result, and a reference back to it would be a cycle."""
    return translation.as_given(replace(letters))
