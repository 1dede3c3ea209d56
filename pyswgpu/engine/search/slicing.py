"""Settles the plain search for the queries whose cut-offs are high enough for slices.py.

A cut-off comes from the user's threshold, or from the exact scores of *proposed* targets. Among
many targets, shared words propose them. In a genome, a long read's *probe* does: a short slice.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search import copied, noting, slices, sweeping, words
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model import quality

# A run stops probing once this share of its reads was left unsettled. No result depends on it, and
# no benchmark of it is on record.
_MOST_IN_VAIN = 0.75


def settled(
    task: Task, queries: Array, top: int, needed: int, min_scores: Array, witness: bool
) -> tuple[ScoredPairs, Array, Array]:
    """Returns the ranked targets of the queries that slices settle, those queries, and the open
    ones among them, all as in `seeding.best_targets`."""
    needed, none = min(needed, len(task.targets)), queries[:0]
    probed = _long_reads(task, queries) if needed == 1 else none
    is_large = slices.may_pay(task, queries)
    if task.mirror or task.swept_windows or not (is_large or len(probed)):
        return ScoredPairs.empty(), none, none
    if is_large and (count := words.proposals_for(task, needed)) and words.suit(task):
        proposed, probed = (
            aligning.scores(task, words.proposed(task, queries, count), min_scores),
            none,
        )
    else:
        proposed, witness = _probed(task, probed, min_scores), False
    cut_offs = _cut_offs(task, proposed, needed, min_scores)
    found, done = slices.reaching(task, queries if is_large else probed, cut_offs)
    task.setup.bounds.sliced += len(probed)
    task.setup.bounds.sliced_in_vain += len(np.setdiff1d(probed, done))

    if task.notebook:  # all that reaches a cut-off is known, so those are the clues to rivals
        task.notebook.begin_scan(done)
        task.notebook.add(noting.leads_of(found.pairs, found.ends.score, exact=True))
        task.notebook.note_unlisted(done, cut_offs[done])
    ranking, scored = Ranking(top), aligning.narrowed(task, found.pairs, found.ends)
    ranking.add(scored[scored.score >= min_scores[scored.pairs.query]])
    if witness:
        query = proposed.pairs.query
        ranking.add(proposed[np.isin(query, done) & (proposed.score < cut_offs[query])])
    ranked = ranking.result()
    query = copied.ranked_with_copied_targets(task, ranked, top).pairs.query
    is_short = np.bincount(query, minlength=len(cut_offs)) < min(top, len(task.targets))
    return ranked, done, done[(is_short & (cut_offs > min_scores))[done]]


def _cut_offs(task: Task, proposed: ScoredPairs, needed: int, min_scores: Array) -> Array:
    """Returns a score for each query that its `needed` best targets reach, and any rival that would
    lower the mapping quality of the first."""
    ranking, cut_offs, best = Ranking(needed), min_scores.copy(), min_scores.copy()
    ranking.add(proposed)
    ranked = copied.ranked_with_copied_targets(task, ranking.result(), needed)
    ranks, query = ranks_in_groups(ranked.pairs.query), ranked.pairs.query
    cut_offs[query[ranks == needed - 1]] = ranked.score[ranks == needed - 1]
    if not task.notebook:
        return cut_offs
    np.maximum.at(best, query, ranked.score)
    return np.asarray(np.minimum(cut_offs, quality.least_rivals(task.scoring, best)))


def _long_reads(task: Task, queries: Array) -> Array:
    """Returns those of the queries for which a probe may save time."""
    scoring, tally, lengths = task.scoring, task.setup.bounds, task.queries.lengths[queries]
    applies = scoring.alphabet == "dna" and scoring.mode.local and not scoring.positional
    applies &= scoring.best_pair > 0 and scoring.extend > 0 and not scoring.ties.last_end
    applies &= tally.sliced_in_vain <= _MOST_IN_VAIN * tally.sliced
    is_long = lengths >= max(LIMITS.least_sliced_rows, LIMITS.probe_rows)
    is_long &= LIMITS.sliced_target_ratio * lengths <= task.targets.letters.longest
    return np.asarray(queries[applies & is_long])


def _probed(task: Task, queries: Array, min_scores: Array) -> ScoredPairs:
    """Returns each query's best alignment around the best match of its probe, if that is good."""
    if not len(queries):
        return ScoredPairs.empty()
    lengths, heights = task.queries.lengths, np.full(len(queries), LIMITS.probe_rows)
    least = np.full(len(queries), LIMITS.telling_rows["unrehearsed"] * task.scoring.best_pair)
    own = slices.task_of(task, queries, (lengths[queries] - heights) // 2, heights)
    ranking = Ranking(1)

    def from_sweep(swept: Swept) -> None:
        ranking.add(sweeping.select(own, swept, 1, least))

    sweeping.scan(own, np.arange(len(queries)), 1, from_sweep, lambda unswept: None)
    best = ranking.result().pairs
    windows = slices.around(task, replace(best, query=queries[best.query]), lengths * 5 // 8)
    found = ScoredPairs(windows, solve(task, windows, 1).score)
    return found[found.score >= min_scores[windows.query]]
