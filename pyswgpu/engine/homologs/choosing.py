"""Chooses the pairs to align, for some readings of a batch's queries.

With `top`, the targets that share the most words with a query are aligned first. Their hits raise
its *cut-off*, so that a slice of it is enough to list the pairs that could still change its list.
Of those the most promising go first, and their hits rule most others out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.base.arrays import Array, distinct, matching, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import identity
from pyswgpu.engine.homologs import ranking
from pyswgpu.engine.homologs.crowding import Crowded
from pyswgpu.engine.homologs.judging import Judge
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import listing, rows, slices, words
from pyswgpu.engine.search.listing import Candidates
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model import pieces, quality
from pyswgpu.model.results import Results
from pyswgpu.model.scoring import positions
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.tables import HitTable, pair_keys
from pyswgpu.model.translation import Readings
from pyswgpu.plan.shapes import PART_ROWS

# No result depends on these. They are estimates, not tuned.
_MANY_HOMOLOGS = 1 << 15  # a sweep is sized for so many candidates of each query at most
# A lower cut-off than this share of a perfect score saves too little to leave open whether `top`
# has cut the list short.
_WORTH_DOUBT = 0.25


def most_swept(selection: Selection, targets: int) -> int:
    """Returns how many queries may be swept whole at once. Few pairs are candidates, unless the
    threshold lets chance ones in."""
    usual = min(targets / 8, _MANY_HOMOLOGS) + 4 * (selection.max_evalue or 0)
    return int(LIMITS.batch_candidates / (min(usual, targets) + 1)) + 1


@dataclass
class Choice:
    """Gathers the hits that have been `found`, until no other pair can matter.

    The `task` has the records, and the judge's task their readings: the `queries` and `targets`.
    `thresholds` has one for each reading of a query. `hits_in` aligns candidates, and `kept` ranks
    and filters hits. `in_doubt` marks the queries of which `top` may hide an unknown hit.
    """

    task: Task
    selection: Selection
    judge: Judge
    queries: Readings
    targets: Readings
    thresholds: Array
    hits_in: Callable[[Candidates], HitTable]
    kept: Callable[[list[HitTable]], HitTable]
    found: list[HitTable] = field(default_factory=list)
    in_doubt: Array = field(init=False)
    _aligned: Array = field(init=False)  # the keys of the pairs of records whose hits are found

    def make(self) -> None:
        self.in_doubt, self._aligned = np.zeros(len(self.task.queries), bool), np.arange(0)
        own, every, record = self.judge.task, np.arange(len(self.queries)), self.queries.record
        if not slices.may_pay(own, every):
            return self._sweep(every, self.thresholds, Candidates.empty())
        floors = self._floors()
        cut_offs = np.maximum(floors, self._from_proposals())
        reaching, sliced = own.device.replanning(partial(slices.reaching, own, every, cut_offs))
        lengths = own.queries.lengths[reaching.pairs.query]
        listed = Candidates(reaching.pairs, 0 * lengths, lengths, reaching.ends.score)
        self._sweep(np.setdiff1d(every, sliced), cut_offs, listed)
        if ranking.by_intervals(self.task.scoring) and (cut_offs > floors).any():
            crowded, rivals = self._crowding(self.kept(self.found))
            is_settled = crowded.is_closed(self.task, self._least)[record]
            is_settled &= rivals[record] >= cut_offs
            again = np.isin(record, record[(cut_offs > floors) & ~is_settled])
            self._sweep(np.flatnonzero(again), floors, Candidates.empty())
        return None

    @property
    def _perfect(self) -> Array:
        return positions.highest_scores(self.judge.task.queries.letters)

    @cached_property
    def _least(self) -> int:
        return int(self.thresholds.min())

    @cached_property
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

    def _floors(self) -> Array:
        """Returns the thresholds, as raised by a least identity. A pair that reaches such a floor
        is aligned whole, so this is only for many targets, which are short."""
        own, selection = self.judge.task, self.selection
        if not (selection.min_identity and own.device.replanning(partial(words.suit, own))):
            return self.thresholds
        lengths = self.judge.query_lengths, self.judge.target_lengths
        columns = selection.least_columns(own.scoring, *lengths)
        return np.asarray(
            self.thresholds.clip(identity.least_scores(own, selection.min_identity, columns))
        )

    def _from_proposals(self) -> Array:
        """Aligns the best of the proposed pairs, and returns each reading's cut-off: what a further
        hit must score to change its query's list."""
        own, top, record = self.judge.task, self.selection.top, self.queries.record
        count = words.proposals_for(own, top) if self._can_rule_out else 0

        def propose() -> Pairs:
            return words.proposed(own, np.arange(len(record) * words.suit(own)), count)

        if not count or not len(proposed := own.device.replanning(propose)):
            return self.thresholds
        lengths = own.queries.lengths[proposed.query]
        scored = Candidates(proposed, 0 * lengths, lengths, self._perfect[proposed.query])
        scored = self._whole(scored, scoring=True)
        keys = self._keys(scored.pairs)
        self._align(scored[np.isin(keys, keys[self._most_promising(scored, top + 1)])])
        kept = self.kept(self.found)
        if ranking.by_intervals(self.task.scoring):
            crowded, rivals = self._crowding(kept)
            is_closed = crowded.is_closed(self.task, self._least)
            cut_offs = self._least_scores(np.where(is_closed, crowded.log_evalues, np.inf))
            return np.asarray(np.minimum(cut_offs, rivals[record]).astype(np.int64))
        has_witness = self._log_evalues_at(kept, top) < np.inf
        cut_offs = self._least_scores(self._log_evalues_at(kept, top - 1 + self.selection.graded))
        is_raised = has_witness[record] | (cut_offs >= _WORTH_DOUBT * self._perfect)
        is_raised &= cut_offs > self.thresholds
        self.in_doubt[record[is_raised]] = True
        return np.where(is_raised, cut_offs, self.thresholds)

    def _least_scores(self, log_evalues: Array) -> Array:
        """Returns what each reading must score to reach its query's E-value, if that is finite."""
        judge, cut_offs = self.judge, self.thresholds.copy()
        own = np.flatnonzero(log_evalues[self.queries.record] < np.inf)
        longest = int(judge.target_lengths.max())
        wanted, m = log_evalues[self.queries.record[own]], judge.query_lengths[own]
        # A score is most significant in the shortest target, but a high one needs a long target.
        for _ in range(2):
            shortest = rows.shortest_targets(judge.task, own, cut_offs[own])
            counted = judge.chance.least_scores_from(wanted, m, shortest, longest)
            cut_offs[own] = cut_offs[own].clip(judge.scales[own].least_scores(counted))
        return cut_offs

    def _sweep(self, readings: Array, cut_offs: Array, listed: Candidates) -> None:
        """Sweeps these readings whole, and goes through their candidates and the `listed` ones. A
        query's candidates all come together."""
        own, record = self.judge.task, self.queries.record
        swept, turns = distinct(record[readings]), np.zeros(len(self.task.queries), np.int64)
        cut_offs = cut_offs.copy()
        turns[swept] = np.arange(len(swept)) // most_swept(self.selection, len(self.task.targets))
        for turn in range(turns.max() + 1):
            parts = [listed[turns[record[listed.pairs.query]] == turn]]
            if len(some := readings[turns[record[readings]] == turn]):
                letters = own.queries.letters
                letters = letters if len(some) == len(letters) else terminated(letters[some])
                task = own.derived(queries=Sequences.nameless("the readings", letters))
                # A long query is cut into pieces, which a high cut-off would make overlap more.
                if letters.longest > 2 * PART_ROWS:
                    cut_offs[some] = self.thresholds[some]
                found = own.device.replanning(partial(listing.reaching, task, cut_offs[some]))
                parts.append(
                    replace(found, pairs=replace(found.pairs, query=some[found.pairs.query]))
                )
            is_raised = np.isin(record, record[cut_offs > self.thresholds])
            self._go_through(Candidates.concatenate(parts), is_raised)

    def _go_through(self, listed: Candidates, is_raised: Array) -> None:
        """Aligns those of the candidates that may change their query's list.

        If a reading `is_raised`, its candidates show only where the hits above a cut-off end. Its
        pairs are then aligned whole, since their lesser hits are reported too.
        """
        at_best = self.judge.at_best(listed.pairs.query, listed.pairs.target, listed.bound)
        left = (at_best <= self.selection.log_evalue) & ~np.isin(
            self._keys(listed.pairs), self._aligned
        )
        listed, at_best, left = listed[left], at_best[left], left[left]
        query, keys = self.queries.record[listed.pairs.query], self._keys(listed.pairs)

        def align(wanted: Array) -> None:
            due = left & np.isin(keys, keys[wanted])
            left[due], raised = False, is_raised[listed.pairs.query]
            whole = self._whole(listed[due & raised])
            self._align(Candidates.concatenate([whole, listed[due & ~raised]]))

        if not self._can_rule_out or not len(listed):
            return align(left)
        by_intervals, top = ranking.by_intervals(self.task.scoring), self.selection.top
        most = LIMITS.first_tried_candidates * (top + 1)
        while True:
            kept = self.kept(self.found)
            kept = kept[np.isin(kept.query, query[left])]
            crowded = Crowded.of(self._results(kept), top) if by_intervals else None
            last = crowded.log_evalues if crowded else self._last_log_evalues(kept)
            if not len(wanted := np.flatnonzero(left & (at_best <= last[query]))):
                break
            align(wanted[self._most_promising(listed[wanted], most)] if most else wanted)
            most = 0
        if crowded and left.any():
            own, pairs = listing.widened(self.judge.task, listed.pairs[left])
            own, reverse = np.flatnonzero(left)[own], self.queries.frame[pairs.query] < 0
            pairs = replace(pairs, query=query[own], reverse=reverse)
            align(own[crowded.may_be_kept(self.task, pairs, self._least)])
            if self.selection.graded and left.any():
                align(listed.bound >= self._scores_of_new_rivals(self.kept(self.found))[query])
        return None

    def _align(self, some: Candidates) -> None:
        if len(some):
            self.found.append(self.hits_in(some))
            self._aligned = distinct(self._aligned, self._keys(some.pairs))

    def _keys(self, pairs: Pairs) -> Array:
        """Returns a key for the two records of each pair of readings."""
        records = self.queries.record[pairs.query], self.targets.record[pairs.target]
        return pair_keys(*records, len(self.task.targets))

    def _most_promising(self, some: Candidates, count: int) -> Array:
        """Returns the rows of each query's `count` candidates that may have the best E-values."""
        query = self.queries.record[some.pairs.query]
        at_best = self.judge.at_best(some.pairs.query, some.pairs.target, some.bound)
        order = np.lexsort((at_best, query))
        return np.asarray(order[ranks_in_groups(query[order]) < count])

    def _whole(self, some: Candidates, scoring: bool = False) -> Candidates:
        """Returns a candidate for the whole of each pair of readings of these candidates' records.
        They are scored if their bounds are unknown, or with `scoring`."""
        own, order = self.judge.task, np.argsort(-some.bound)
        some = some[order[np.unique(self._keys(some.pairs)[order], return_index=True)[1]]]
        query, owners = _all_readings(self.queries, some.pairs.query)
        target, owners = _all_readings(self.targets, some.pairs.target[owners])
        whole, bounds = aligning.whole_pairs(own, query[owners], target), some.bound
        least, lengths = self.thresholds[whole.query], own.queries.lengths[whole.query]
        if scoring or len(whole) > len(some):
            bounds = own.device.replanning(partial(solve, own, whole, least, guessing=False)).score
        return Candidates(whole, 0 * lengths, lengths, bounds)[bounds >= least]

    def _results(self, kept: HitTable) -> Results:
        task = self.task
        return Results(task.scoring, task.setup.statistics, task.queries, task.targets, kept, 0, 0)

    def _crowding(self, kept: HitTable) -> tuple[Crowded, Array]:
        """Returns how full the hits leave each DNA query, and what a new rival must score."""
        crowded = Crowded.of(self._results(kept), self.selection.top)
        if self.selection.graded:
            return crowded, self._scores_of_new_rivals(kept)
        return crowded, np.full(len(self.task.queries), np.inf)

    def _log_evalues_at(self, kept: HitTable, rank: int) -> Array:
        """Returns the logarithm of the E-value of each query's target of that rank, counted from 0,
        or infinity if there is none yet."""
        firsts = kept[kept.first_in_pairs()]
        chosen = firsts[ranks_in_groups(firsts.query) == rank]
        log_evalues = np.full(len(self.task.queries), np.inf)
        log_evalues[chosen.query] = chosen.log_evalue
        return log_evalues

    def _last_log_evalues(self, kept: HitTable) -> Array:
        """Returns the logarithm of the E-value that a further target must reach to matter. The one
        beyond `top` shows that a list was cut short. It may be any, unless it can be a rival."""
        beyond = self._log_evalues_at(kept, self.selection.top)
        if self.selection.graded:
            return beyond
        return np.where(beyond < np.inf, self._log_evalues_at(kept, self.selection.top - 1), beyond)

    def _scores_of_new_rivals(self, kept: HitTable) -> Array:
        """Returns, for each query, what a further hit must score to lower the mapping quality of
        one of its pieces. It is infinite if the query has none, or all are tied already."""
        task, scores = self.task, np.full(len(self.task.queries), np.inf)
        is_piece = pieces.among(kept, ranking.within_top(self._results(kept), self.selection.top))
        own, rivals = kept[is_piece], pieces.best_alike(kept, is_piece, ~is_piece, quality.NO_RIVAL)
        in_reach = quality.least_rivals(task.scoring, own.score).clip(rivals + 1)
        np.minimum.at(scores, own.query, np.where(rivals < own.score, in_reach, np.inf))
        return scores


def _all_readings(readings: Readings, some: Array) -> tuple[Array, Array]:
    """Returns every reading of the records that `some` readings are of, and for each the row of
    `some` that led to it."""
    order = readings.remembered("by record", partial(np.argsort, readings.record, kind="stable"))
    records = readings.remembered("records", lambda: readings.record[order])
    found, owners = matching(records, readings.record[some])
    return order[found], owners
