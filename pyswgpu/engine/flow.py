"""The plain search for one batch of queries: scores all pairs, picks the best, and traces those.

The public functions that take a `Task` last are the steps that a device can be ordered to run.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import expecting, passing, rivals, tracing
from pyswgpu.engine.clues import UNBOUNDED, Clues, Notebook
from pyswgpu.engine.mapping import seeding
from pyswgpu.engine.originals import OriginalQueries
from pyswgpu.engine.pairs import single
from pyswgpu.engine.pairs.kernels import Blocking
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search import halving, scan
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.engine.windows import SweptWindows
from pyswgpu.model import quality
from pyswgpu.model.tables import CUT, PERHAPS_CUT, HitTable
from pyswgpu.plan import classes

# No result depends on these. They are estimates, not tuned.
_FEW_TARGETS = 10  # the usual `top`; among a few times as many targets, windows' scores are kept
_SPARSEST = 16  # where hits have been few, a batch may take up to so many times as many queries


@dataclass(frozen=True)
class Found:
    """Holds a batch's hits. If they still await their MAPQ, `clues` say where rivals may lie."""

    hits: HitTable
    clues: Clues | None = None


def most_queries(selection: Selection, targets: int, hits_per_query: float | None = None) -> int:
    """Returns how many queries a batch may have, so that all its hits fit in memory at once.
    `hits_per_query` is the highest average that an earlier batch of the run had."""
    thresholds = selection.min_score is not None or selection.max_evalue is not None
    traces_all = selection.needs_paths and not thresholds
    per_query = min(selection.top or targets, targets) + 1
    if thresholds and hits_per_query is not None and not selection.filters_paths:
        per_query = min(per_query, max(targets // _SPARSEST, int(_SPARSEST * hits_per_query)) + 1)
    return (4 * LIMITS.batch_paths if traces_all else LIMITS.batch_candidates) // per_query + 1


def search(selection: Selection, task: Task) -> Found:
    """Returns the selected hits of each query among all the targets, best first."""
    if originals := OriginalQueries.of(task, selection):
        found = search(selection, originals.task)
        clues = found.clues and originals.clues_for_all(found.clues)
        return Found(originals.for_all(found.hits).compacted(), clues)
    if not selection.score_only:
        expecting.alignments(task, len(task.queries) * max(selection.top, 1))
    if tracing.judges(selection, task):
        expecting.second_looks(task)
    expecting.sweeps(task, selection.top)
    if not selection.graded:
        return Found(_best_hits(selection, task))
    notebook = Notebook(len(task.queries), selection.skip_self)
    if task.queries.letters.total * task.targets.letters.total >= LIMITS.noted_cells:
        task = replace(task, notebook=notebook)
    hits = _best_hits(selection, task)
    best = np.full(len(task.queries), -UNBOUNDED)
    np.maximum.at(best, hits.query, hits.score)
    return Found(hits, notebook.clues(quality.least_rivals(task.scoring, best)))


def graded_search(selection: Selection, all_targets: int, task: Task) -> Found:
    """Searches, and gives the hits their MAPQ too. That must wait if the task has only a shard of
    `all_targets`, since a query's first hit may lie in another."""
    if selection.graded:
        expecting.alignments(task, len(task.queries), Blocking.BY_BAND)
    found = search(selection, task)
    if not found.clues or len(task.targets) < all_targets:
        return found
    return Found(_graded(found.hits, found.clues, selection, task))


def graded_pairs(selection: Selection, task: Task) -> HitTable:
    """Aligns the given pairs, and gives their hits a MAPQ."""
    return _graded(paired(selection, task), None, selection, task)


def _graded(hits: HitTable, clues: Clues | None, selection: Selection, task: Task) -> HitTable:
    qualities = quality.ungraded(hits)
    awaiting = qualities == quality.UNGRADED
    claims = rivals.Claims.of(hits[awaiting], task.scoring, task.queries.lengths)
    best = rivals.best_scores(claims, clues, selection.skip_self, task)
    qualities[awaiting] = quality.against(task.scoring, claims.score, best)
    return replace(hits, quality=qualities)


def _best_hits(selection: Selection, task: Task) -> HitTable:
    """Takes the cheapest way to the selected hits that the filters allow."""
    if not task.queries:
        none = HitTable.empty(not selection.score_only)
        return replace(none, discount=none.score if tracing.judges(selection, task) else None)
    queries, min_scores = np.arange(len(task.queries)), thresholds(selection, task)
    targets = len(task.targets)
    if not 0 < selection.top < targets and scan.sweeps_none(task):  # scoring first would be in vain
        if task.notebook:
            task.notebook.begin_scan(queries)
        hits = tracing.of_whole_pairs(
            task, selection, *np.divmod(np.arange(len(queries) * targets), targets), min_scores
        )
        return best_of(hits.ordered(), selection)
    if selection.hits_per_pair != 1 and _are_few_and_long(task, selection.top):
        windows = SweptWindows(selection.hits_per_pair, len(queries), targets)
        task = replace(task, swept_windows=windows)
    looked_at = selection.wanted * (1 + selection.filters_paths)
    mirror = halving.mirror_for(task, looked_at, partial(thresholds, selection))
    task = replace(task, mirror=mirror)
    if selection.filters_paths:
        parts, left_open = passing.best_hits(task, selection, queries, min_scores)
        return _perhaps_cut(best_of(HitTable.concatenate(parts).ordered(), selection), left_open)
    ranked, left_open = _best_allowed(task, selection, queries, min_scores)
    if selection.top and selection.max_evalue and tracing.judges(selection, task):
        hits = best_of(_best_significant(task, selection, ranked, left_open, min_scores), selection)
        return _perhaps_cut(hits, left_open)
    best = ranked[ranks_in_groups(ranked.pairs.query) < selection.top] if selection.top else ranked
    hits = tracing.of_scored(task, selection, best, min_scores)
    cut_short = ranked.pairs.query[ranks_in_groups(ranked.pairs.query) == selection.top]
    return _perhaps_cut(_finished(hits, selection, cut_short), left_open)


def paired(selection: Selection, task: Task) -> HitTable:
    """Aligns row i of the queries with row i of the targets, and returns the hits that pass."""
    both = np.arange(len(task.queries))
    hits = tracing.of_whole_pairs(task, selection, both, both, selection.min_scores(task))
    return _finished(hits, selection, both[:0])


def one_pair(task: Task) -> HitTable:
    """Aligns the task's only pair, in a single launch if it is small enough."""
    if hit := task.device.replanning(partial(single.align, task)):
        return tracing.passing(task, Selection(), hit)
    return paired(Selection(), task)


def score_table(task: Task, halved: bool = False) -> Array:
    """Returns every pair's score, with a row for each query. If `halved`, the targets that come
    before the batch's first query are left at 0, for the caller to fill in by symmetry."""
    earlier = np.arange(task.targets.first, task.targets.stop) < task.queries.first
    return task.device.replanning(partial(scan.all_scores, task, None, earlier if halved else None))


def thresholds(selection: Selection, task: Task) -> Array:
    """Returns the least score that a hit of each query can have."""
    scores = selection.min_scores(task)
    return scores.clip(1) if task.scoring.mode.local else scores


def _are_few_and_long(task: Task, top: int) -> bool:
    """Tells whether the sweep's scores of the targets' windows are worth keeping for further hits.
    Otherwise the pair kernels score the windows of the chosen targets again."""
    window = classes.window_for(task.scoring, task.queries.letters)
    few = len(task.targets) <= passing.PAIR_COST * max(top, _FEW_TARGETS)
    return few and task.targets.letters.total > window * len(task.targets)


def _best_allowed(
    task: Task, selection: Selection, queries: Array, min_scores: Array
) -> tuple[ScoredPairs, Array]:
    """Returns each query's best targets that `skip_self` allows, ranked, and the queries for which
    seeds have left open whether a target beyond the top would pass. A query is searched again only
    if many targets have its id."""
    wanted, witness = selection.wanted, selection.witness_suffices
    best = partial(seeding.best_targets, task, min_scores=min_scores, witness=witness)
    if not selection.skip_self:
        return best(queries, wanted, needed=selection.top)
    parts, width = [], wanted and wanted + 1
    while len(queries):
        found, _ = best(queries, width)
        allowed = found[selection.allows(task, found.pairs)]
        queries = passing.unsettled(task, found, allowed.pairs.query, width, wanted)
        parts.append(allowed[~np.isin(allowed.pairs.query, queries)])
        width *= passing.WIDENING
    scored = ScoredPairs.concatenate(parts)
    return scored[np.argsort(scored.pairs.query, kind="stable")], queries


def _best_significant(
    task: Task, selection: Selection, ranked: ScoredPairs, left_open: Array, min_scores: Array
) -> HitTable:
    """Returns the ranked hits whose corrected E-values pass, starting from each query's best
    targets. If composition explains one of those, any other target that reaches the threshold may
    take its place, so that query is swept again for them all."""
    hits, count = tracing.of_scored(task, selection, ranked, min_scores), len(task.queries)
    seen = np.bincount(ranked.pairs.query, minlength=count)
    kept = np.bincount(hits.query[hits.first_in_pairs()], minlength=count)
    has_more = (seen > selection.top) | np.isin(np.arange(count), left_open)
    again = has_more & (kept < seen)
    parts, queries = [hits[~again[hits.query]]], np.flatnonzero(again)
    step = _SPARSEST * LIMITS.batch_candidates // max(len(task.targets), 1) + 1
    task = replace(task, mirror=None)  # its bounds serve only the first scan
    for at in range(0, len(queries), step):
        some = queries[at : at + step]
        every, _ = _best_allowed(task, replace(selection, top=0), some, min_scores)
        parts.append(tracing.of_scored(task, selection, every, min_scores))
    return HitTable.concatenate(parts).ordered()


def best_of(ranked: HitTable, selection: Selection) -> HitTable:
    """Keeps the ranked hits in each query's top targets. They may come from several shards."""
    if not selection.top:
        return _finished(ranked, selection, ranked.query[:0])
    in_top = ranked.in_top_targets(selection.top)
    in_a_shard = np.zeros(len(ranked)) if ranked.cut_short is None else ranked.cut_short
    kept = _finished(ranked[in_top], selection, ranked.query[~in_top | (in_a_shard == CUT)])
    return _perhaps_cut(kept, ranked.query[in_a_shard == PERHAPS_CUT])


def _finished(hits: HitTable, selection: Selection, cut_short: Array) -> HitTable:
    """Marks the hits of the queries whose lists `top` has `cut_short`, and drops any tracebacks
    that were not asked for."""
    if selection.top:
        hits = replace(hits, cut_short=np.isin(hits.query, cut_short) * np.int8(CUT))
    return replace(hits, paths=None) if selection.score_only else hits


def _perhaps_cut(hits: HitTable, queries: Array) -> HitTable:
    """Marks the hits of these queries as perhaps cut short, unless they are known to be."""
    if hits.cut_short is None or not len(queries):
        return hits
    in_doubt = np.isin(hits.query, queries) & (hits.cut_short != CUT)
    return replace(hits, cut_short=np.where(in_doubt, np.int8(PERHAPS_CUT), hits.cut_short))
