"""One batch of queries against its targets. ranking.py finishes what this finds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.homologs import calibration, places, ranking
from pyswgpu.engine.homologs.judging import Judge
from pyswgpu.engine.search import listing
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.errors import KernelFault
from pyswgpu.model import translation
from pyswgpu.model.scoring import correction
from pyswgpu.model.scoring.homology import HomologRule
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.model.tables import HitTable, Paths
from pyswgpu.model.translation import Readings

_FIRST_TRIED = 4  # places for each target wanted, whose hits rule most others out


def search(selection: Selection, task: Task) -> HitTable:
    """In order."""
    with_profiles = bool(task.queries.profiles and task.queries.profiles.total)
    parts = [_Search(selection, task, with_profiles).none()]
    try:
        for rows in cut_by_cost((task.queries.lengths + 1, LIMITS.row_letters)):
            if task.targets.letters.longest >= task.scoring.steps[1]:
                own = _Search(selection, replace(task, queries=task.queries[rows]), with_profiles)
                parts.append(own.hits().shifted(rows.start, 0))
    except KernelFault as fault:  # readings are no records, so the whole batch is named instead
        fault.query_range = fault.target_range = None
        raise
    return HitTable.concatenate(parts)


@dataclass(frozen=True)
class _Search:
    selection: Selection
    task: Task
    with_profiles: bool

    def none(self) -> HitTable:
        return replace(HitTable.empty(self._traces), log_evalue=np.zeros(0))

    def hits(self) -> HitTable:
        found = [part for queries in self._query_readings() for part in self._found(queries)]
        return self._kept([self.none(), *found])

    @property
    def _rule(self) -> HomologRule:
        assert self.selection.homologs
        return self.selection.homologs

    @property
    def _allowed(self) -> float:
        """The logarithm of the largest E-value."""
        return math.log(self.selection.max_evalue or math.inf)

    @property
    def _by_composition(self) -> bool:
        return self._rule.corrected and self.task.scoring.alphabet == "protein"

    @cached_property
    def _count(self) -> int:
        """Of hits for each pair."""
        has_dna = self.task.scoring.alphabet == "dna" or self.task.scoring.translation
        return 0 if self._rule.every_copy and has_dna else self.selection.hits_per_pair

    @cached_property
    def _top(self) -> int:
        """As far as one shard can tell. A second target may rival the best."""
        top = 0 if ranking.by_stretches(self.task.scoring) else self.selection.top
        return top and max(top, 1 + self.selection.graded)

    @cached_property
    def _traces(self) -> bool:
        crowding = self.selection.top and not self._top
        judged = self._by_composition or self.with_profiles
        return bool(not self.selection.score_only or self._count != 1 or crowding or judged)

    @cached_property
    def _chance(self) -> Chance:
        statistics, scoring = self.task.setup.statistics, self.task.scoring
        assert statistics and statistics.database
        letters = statistics.database[0] * len(self.task.strands) * scoring.steps[0]
        return Chance(statistics.parameters, max(letters, 1), scoring.alphabet == "protein")

    @cached_property
    def _targets(self) -> tuple[Sequences, Readings]:
        """The same objects in every batch, so that they stay on the device."""
        task, way = self.task, self.task.scoring.translation
        letters = task.targets.letters
        if not way or way.of_queries:
            return task.targets, letters.remembered("readings", partial(_apart, letters))

        def translate() -> tuple[Sequences, Readings]:
            frames = translation.in_frames(letters, task.strands, way.code)
            return Sequences.nameless("the frames", frames.letters), frames

        return letters.remembered((way, task.strands), translate)

    def _query_readings(self) -> Iterator[Readings]:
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
        """With a task of the readings, whose queries have score rows."""
        task, (targets, frames), steps = self.task, self._targets, self.task.scoring.steps
        given = task.queries.profiles and task.queries.profiles[queries.record]
        rows, scoring = correction.rows(queries.letters, task.scoring, self._rule.corrected, given)
        setup = replace(task.setup, scoring=scoring, strands=(False,))
        inner = Task(task.device, setup, Sequences.nameless("the readings", rows), targets)
        scales = calibration.of_profiles(inner, self._chance, self._profile_rows())
        m = task.queries.lengths[queries.record] // steps[0]
        n = task.targets.lengths[frames.record] // steps[1] if steps[1] > 1 else targets.lengths
        return Judge(inner, self._chance, scales, m, n, self._by_composition)

    def _found(self, queries: Readings) -> list[HitTable]:
        judge, allowed = self._judge(queries), self._allowed
        replanning = self.task.device.replanning
        least = judge.least_scores(allowed).clip(self.selection.least_score(self.task.scoring))
        listed = replanning(partial(listing.reaching, judge.task, least))

        def hits_in(some: listing.Places) -> HitTable:
            own = least[some.pairs.query]
            if self._count != 1:  # each hit in vain would cost a pass
                own = judge.least_in_pairs(allowed, some, own)
            found = replanning(
                partial(places.hits, judge.task, some, own, self._count, self._traces)
            )
            return self._on_records(queries, replace(found, log_evalue=judge.log_evalues(found)))

        query = queries.record[listed.pairs.query]
        pair = (query << 40) + self._targets[1].record[listed.pairs.target]
        at_best = judge.at_best(listed.pairs.query, listed.pairs.target, listed.bound)
        possible = at_best <= allowed
        if not self._top:
            return [hits_in(listed[possible])]
        order = np.lexsort((at_best, query))
        first = np.isin(pair, pair[order[ranks_in_groups(query[order]) < _FIRST_TRIED * self._top]])
        found = hits_in(listed[first & possible])
        kept = self._kept([found])
        kept = kept[ranking.ranks_in_pairs(kept) == 0]
        last = kept[ranks_in_groups(kept.query) == self._top - 1]
        cut_offs = np.full(len(self.task.queries), allowed)
        cut_offs[last.query] = last.log_evalue
        rivals = np.isin(pair, pair[at_best <= cut_offs[query]])
        return [found, hits_in(listed[rivals & possible & ~first])]

    def _profile_rows(self) -> Array:
        """The queries whose scores are not just the matrix's."""
        queries = self.task.queries
        if not queries.profiles or not queries.profiles.total:
            return np.arange(0)
        given = queries.profiles.compacted()
        letters = queries.letters.part(0, given.lengths).flat()
        return np.flatnonzero(
            given.sums(correction.own_positions(letters, given.data, self.task.scoring))
        )

    def _on_records(self, queries: Readings, found: HitTable) -> HitTable:
        task, (query_step, target_step) = self.task, self.task.scoring.steps
        query, target = queries[found.query], self._targets[1][found.target]
        if (paths := found.paths) is not None:
            down = task.queries.lengths, paths.query_start, paths.query_end, query_step
            across = task.targets.lengths, paths.target_start, paths.target_end, target_step
            ends = *query.on_records(*down), *target.on_records(*across)
            paths = Paths(*ends, paths.matches, paths.length, paths.runs)
        frame = query.frame * target.frame
        return replace(found, query=query.record, target=target.record, frame=frame, paths=paths)

    def _kept(self, parts: list[HitTable]) -> HitTable:
        ranked = HitTable.concatenate(parts)
        if self._count:
            ranked = ranking.best_in_pairs(ranked, self._count, self.task.scoring)
        ranked = ranking.ordered(ranked[ranked.log_evalues <= self._allowed])
        ranked = self.task.with_equal_codes_identical(ranked)
        ranked = self.selection.passing(self.task, ranked[self.selection.allows(self.task, ranked)])
        return ranking.in_top_targets(ranked, self._top).compacted()


def _apart(letters: Ragged) -> Readings:
    """They do not refer to the object that remembers them."""
    return translation.as_given(replace(letters))
