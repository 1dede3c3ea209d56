"""The whole flow for one batch of queries: score, select, trace."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning, alignments
from pyswgpu.engine.pairs.tables import ScoredPairs
from pyswgpu.engine.search import scan
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable

_WIDENING = 16


def most_queries(selection: Selection, targets: int) -> int:
    """In one batch, whose hits are all held at once."""
    thresholds = selection.min_score is not None or selection.max_evalue is not None
    traces_all = selection.needs_paths and not thresholds
    per_query = min(selection.top or targets, targets) + 1
    return (4 * LIMITS.batch_paths if traces_all else LIMITS.batch_candidates) // per_query + 1


def search(selection: Selection, task: Task) -> HitTable:
    if not task.queries:
        return HitTable.empty(not selection.score_only, selection.ties)
    queries, min_scores = np.arange(len(task.queries)), selection.min_scores(task)
    if task.scoring.mode.local:
        min_scores = min_scores.clip(1)
    if selection.filters_paths:
        return _best_of(_best_passing(task, selection, queries, min_scores), selection)
    ranked = _best_allowed(task, selection, queries, min_scores)
    best = ranked[ranks_in_groups(ranked.pairs.query) < selection.top] if selection.top else ranked
    if not selection.needs_paths:
        return best.hits()
    return _finished(_aligned(task, selection, best, min_scores), selection, ranked.hits())


def paired(selection: Selection, task: Task) -> HitTable:
    """Row i of the queries against row i of the targets."""
    both, min_scores = np.arange(len(task.queries)), selection.min_scores(task)

    def finish() -> HitTable:
        ends = aligning.locate_best_strand(task, both, both)
        wanted = (ends.score >= min_scores) & selection.allows(task, ends.pairs)
        ends = ends if wanted.all() else ends[wanted]
        if not selection.needs_paths:
            return ends.scored.hits()
        best = alignments.of_located(task, ends, selection.ties)
        return _finished(_completed(task, selection, best, min_scores), selection, best[:0])

    return task.device.replanning(finish)


def score_table(task: Task) -> Array:
    return task.device.replanning(partial(scan.all_scores, task))


def merged(selection: Selection, parts: list[HitTable]) -> HitTable:
    """What one search of all these shards of the targets gives."""
    return _best_of(HitTable.concatenate(parts).ordered(), selection)


def _wanted(selection: Selection) -> int:
    """How many targets to find. A second may tie with the best."""
    return selection.top and max(selection.top, 1 + selection.ties)


def _best_targets(task: Task, queries: Array, top: int, min_scores: Array) -> ScoredPairs:
    return task.device.replanning(partial(scan.best_targets, task, queries, top, min_scores))


def _best_allowed(
    task: Task, selection: Selection, queries: Array, min_scores: Array
) -> ScoredPairs:
    """Ranked. A query is scanned again only if many targets have its id."""
    wanted = _wanted(selection)
    if not selection.skip_self:
        return _best_targets(task, queries, wanted, min_scores)
    parts, width = [], wanted and wanted + 1
    while len(queries):
        found = _best_targets(task, queries, width, min_scores)
        allowed = found[selection.allows(task, found.pairs)]
        queries = _unsettled(task, found, allowed.pairs.query, width, wanted)
        parts.append(allowed[~np.isin(allowed.pairs.query, queries)])
        width *= _WIDENING
    scored = ScoredPairs.concatenate(parts)
    return scored[np.argsort(scored.pairs.query, kind="stable")]


def _best_passing(task: Task, selection: Selection, queries: Array, min_scores: Array) -> HitTable:
    """Ranked. Looks ever further down each query's targets until enough have passed."""
    wanted = _wanted(selection)
    parts, pending = [], [(queries, 2 * wanted)]
    while pending:
        queries, width = pending.pop()
        found = _best_targets(task, queries, width, min_scores)
        allowed = found[selection.allows(task, found.pairs)]
        hits = _aligned(task, selection, allowed, min_scores).ordered()
        # A target not yet seen may still beat a further hit that scores no more than the last seen.
        last_seen = np.full(len(task.queries), 2**31)
        np.minimum.at(last_seen, found.pairs.query, found.score)
        certain = hits.score + (selection.hits_per_pair == 1) > last_seen[hits.query]
        queries = _unsettled(
            task, found, hits.query[certain & _is_first_of_pair(hits)], width, wanted
        )
        parts.append(hits[~np.isin(hits.query, queries)])
        width *= _WIDENING
        step = LIMITS.batch_candidates // (min(width, len(task.targets)) + 1) + 1
        pending += [(queries[at : at + step], width) for at in range(0, len(queries), step)]
    return HitTable.concatenate(parts).ordered()


def _unsettled(
    task: Task, found: ScoredPairs, kept_queries: Array, width: int, wanted: int
) -> Array:
    """The queries that kept too few targets, and have more to look at."""
    seen, kept = (
        np.bincount(rows, minlength=len(task.queries)) for rows in (found.pairs.query, kept_queries)
    )
    return np.flatnonzero((seen == width) & (width < len(task.targets)) & (kept < wanted))


def _aligned(task: Task, selection: Selection, scored: ScoredPairs, min_scores: Array) -> HitTable:
    def align(some: ScoredPairs) -> HitTable:
        return _completed(
            task, selection, alignments.of_scored(task, some, selection.ties), min_scores
        )

    starts = range(0, max(len(scored), 1), LIMITS.batch_paths)
    parts = [
        task.device.replanning(partial(align, scored[at : at + LIMITS.batch_paths]))
        for at in starts
    ]
    found = HitTable.concatenate(parts)
    return found.ordered() if len(parts) > 1 and selection.hits_per_pair > 1 else found


def _completed(task: Task, selection: Selection, best: HitTable, min_scores: Array) -> HitTable:
    if selection.hits_per_pair > 1:
        least = min_scores[best.query]
        best = alignments.with_further_hits(task, best, selection.hits_per_pair, least).ordered()
    return selection.passing(task, best)


def _is_first_of_pair(hits: HitTable) -> Array:
    first = np.zeros(len(hits), bool)
    first[np.unique((hits.query << 40) + hits.target, return_index=True)[1]] = True
    return first


def _best_of(ranked: HitTable, selection: Selection) -> HitTable:
    """The hits in each query's top targets."""
    kept = ranked
    if selection.top:
        pair, firsts = (ranked.query << 40) + ranked.target, _is_first_of_pair(ranked)
        best_pairs = pair[firsts][ranks_in_groups(ranked.query[firsts]) < selection.top]
        kept = ranked[np.isin(pair, best_pairs)]
    return _finished(kept, selection, ranked)


def _finished(hits: HitTable, selection: Selection, rivals: HitTable) -> HitTable:
    """`rivals` are ranked, and tell whether two targets reach a query's best score."""
    if hits.tied is not None:
        best = rivals[np.arange(len(rivals)) - ranks_in_groups(rivals.query)]
        rivalled = rivals.query[(rivals.score == best.score) & (rivals.target != best.target)]
        tied = hits.tied | ~begins_group(hits.query) | np.isin(hits.query, rivalled)
        hits = replace(hits, tied=tied)
    return replace(hits, paths=None) if selection.score_only else hits
