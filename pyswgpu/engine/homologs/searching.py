"""Finds the homologues of one batch of queries among its targets.

Each *reading* of a query (a strand or frame) becomes *score rows* (a PSSM). The sweep lists the
candidates. Those that choosing.py wants are aligned, split at their drops, and judged by E-value.
ranking.py makes the final choice, once the hits of all shards of the targets are known.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import expecting
from pyswgpu.engine.homologs import calibration, domains, ranking, splitting, verifying
from pyswgpu.engine.homologs.choosing import Choice, most_swept
from pyswgpu.engine.homologs.judging import Judge
from pyswgpu.engine.originals import OriginalQueries
from pyswgpu.engine.pairs.kernels import Blocking
from pyswgpu.engine.search import copied
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model import translation
from pyswgpu.model.scoring import correction
from pyswgpu.model.scoring.homology import HomologRule
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.model.tables import PERHAPS_CUT, HitTable
from pyswgpu.model.translation import Readings

_NONE = replace(HitTable.empty(paths=True), log_evalue=np.zeros(0))
# With `top`, a batch takes so many times as many queries, so that their slices fill a GPU. No
# result depends on it, and it is not tuned.
_WITH_TOP = 8


def most_queries(selection: Selection, scoring: Scoring, targets: int) -> int:
    """Returns how many queries a batch may have, so that all its hits fit in memory at once."""
    most = most_swept(selection, targets)
    if not selection.top or ranking.by_intervals(scoring):
        return most
    return max(most, min(_WITH_TOP * most, LIMITS.batch_paths // (selection.top + 1)))


def search(rule: HomologRule, selection: Selection, task: Task) -> HitTable:
    """Returns the batch's hits, sorted by query and then by E-value."""
    if originals := OriginalQueries.of(task, selection):
        return originals.for_all(search(rule, selection, originals.task)).compacted()
    parts = []
    for rows in cut_by_cost((task.queries.lengths + 1, LIMITS.row_letters)):
        if task.targets.letters.longest >= task.scoring.steps[1]:
            own = _Search(rule, selection, replace(task, queries=task.queries[rows]))
            parts.append(own.hits().shifted(rows.start, 0))
    hits = _joined(parts)
    return hits if len(hits) else replace(hits, cut_short=np.zeros(0, np.int8))


@dataclass(frozen=True)
class _Search:
    """Searches with as many queries as can have their score rows in memory at once."""

    rule: HomologRule
    selection: Selection
    task: Task

    def hits(self) -> HitTable:
        """Returns the ranked hits of all the queries' readings."""
        found, in_doubt = list[HitTable](), np.zeros(len(self.task.queries), bool)
        for choice in map(self._choice, self._query_readings()):
            found, in_doubt = found + choice.found, in_doubt | choice.in_doubt
        hits = self._kept(found)
        return replace(hits, cut_short=in_doubt[hits.query] * np.int8(PERHAPS_CUT))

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
        if targets is task.targets:
            inner = replace(inner, among=copied.without_copied_targets(task).among)
        expecting.alignments(inner, len(readings))
        expecting.sweeps(inner, self.selection.top)
        if self._alignments != 1 and task.device.info.wavefront:
            expecting.alignments(inner, len(readings), Blocking.BY_KEYS)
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

    def _choice(self, queries: Readings) -> Choice:
        """Finds the hits of these readings that may be kept, with their E-values."""
        judge, task, selection = self._judge(queries), self.task, self.selection
        thresholds = judge.least_scores(selection.log_evalue).clip(
            selection.least_score(task.scoring)
        )
        hits_in = partial(self._hits_in, queries, judge, thresholds)
        sides = queries, self._targets[1]
        choice = Choice(task, selection, judge, *sides, thresholds, hits_in, self._kept)
        choice.make()
        return choice

    def _hits_in(
        self, queries: Readings, judge: Judge, thresholds: Array, some: Candidates
    ) -> HitTable:
        """Aligns some candidates, and returns their hits with E-values, in the coordinates of the
        records. `thresholds` has one for each reading."""
        task, count = judge.task, self._alignments
        in_pairs = partial(judge.least_in_pairs, self.selection.log_evalue)
        align = partial(verifying.hits, task, some, thresholds, in_pairs, count)
        found = task.device.replanning(align)
        found = ranking.best_in_pairs(found, count, task.scoring) if count else found
        in_domains = count == 1 and self._among_proteins
        # A search for domains finds a weak fragment again, in the interval left free by the others.
        fragment_thresholds = judge.deepest_drops if in_domains else thresholds
        has_domains = np.isin(queries.record, self._profile_rows) & self.rule.chooses_hits
        # Where no E-value steers the search for domains, they are all judged in one step after it.
        judged_last = bool(has_domains.all())

        def judged(alignments: HitTable) -> tuple[HitTable, Array, Array]:
            plain_rows = partial(self._uncorrected, queries)
            fragments, origins = splitting.split(
                task, alignments, judge.deepest_drops, fragment_thresholds, plain_rows
            )
            if judged_last:
                return fragments, origins, has_domains[alignments.query]
            hits, explained = judge.judged(fragments)
            # An alignment that is mostly composition must not hide a true match beside it.
            goes_on = np.bincount(origins, ~explained, len(alignments)) == 0
            return hits, origins, goes_on | has_domains[alignments.query]

        parts = (
            domains.from_best(task, found, thresholds, judged) if in_domains else judged(found)[:1]
        )
        hits = _joined(parts)
        hits, top = hits[hits.score >= thresholds[hits.query]], self.selection.top
        hits = judge.judged(hits)[0] if judged_last else hits
        # A protein's list has room for few of a target's copies, whatever the other hits are.
        keeps_all = self.selection.skip_self or self.selection.with_ties
        few = top and not (keeps_all or ranking.by_intervals(self.task.scoring))
        return self._on_records(queries, copied.with_copied_targets(task, hits, few and top + 1))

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
        ranked = ranking.ordered(ranked[ranked.log_evalues <= selection.log_evalue])
        ranked = self.task.with_equal_codes_identical(ranked)
        ranked = selection.passing(self.task, ranked[selection.allows(self.task, ranked)])
        if selection.top and not ranking.by_intervals(scoring):
            tied = selection.with_ties and ranking.in_best_targets(ranked)
            ranked = ranked[ranked.in_top_targets(selection.top + 1) | tied]
        return ranked.compacted()


def _joined(parts: Iterable[HitTable]) -> HitTable:
    """Joins tables of hits. That copies every CIGAR, so empty tables are left out first, which
    spares the copy if only one has hits."""
    return HitTable.concatenate([part for part in parts if len(part)] or [_NONE])


def _apart(letters: Ragged) -> Readings:
    """Returns the letters as readings that do not refer to the `letters` object. That object
    remembers the result, and a reference back to it would be a cycle."""
    return translation.as_given(replace(letters))
