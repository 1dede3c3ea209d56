"""The whole flow for one batch of queries: score, select, trace."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.arrays import Array, begins_group, ranks_in_groups
from pyswgpu.engine import alignments, pairs, scan
from pyswgpu.engine.alignments import Alignments
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.engine.task import Task

_MOST_CANDIDATES = 1 << 22
MOST_PATHS = 1 << 17
_WIDENING = 16


@dataclass(frozen=True)
class Finished:
    """Hits in output order. `paths` is None if only scores were wanted. `unique` marks a query's
    best hit if nothing ties with it."""

    scored: ScoredPairs
    paths: Paths | None
    unique: Array


def most_queries(selection: Selection, targets: int) -> int:
    """In one batch, whose hits are all held at once."""
    thresholds = selection.min_score is not None or selection.max_evalue is not None
    traces_all = selection.needs_paths and not thresholds
    per_query = min(selection.top or targets, targets) + 1
    return (4 * MOST_PATHS if traces_all else _MOST_CANDIDATES) // per_query + 1


def search(selection: Selection, task: Task) -> Finished:
    if not task.queries:
        paths = None if selection.score_only else Paths.empty()
        return Finished(ScoredPairs.empty(), paths, np.zeros(0, bool))
    queries, min_scores = np.arange(len(task.queries)), selection.min_scores(task)
    if task.scoring.mode.local:
        min_scores = min_scores.clip(1)
    if selection.filters_paths:
        found = _best_passing(task, selection, queries, min_scores)
        return _finished(found, selection, _rivalled(found.scored))
    scored = _best_allowed(task, selection, queries, min_scores)
    rivalled = _rivalled(scored)
    if selection.top:
        scored = scored[ranks_in_groups(scored.pairs.query) < selection.top]
    if not selection.needs_paths:
        return Finished(scored, None, np.zeros(len(scored), bool))
    return _finished(_aligned(task, selection, scored, min_scores), selection, rivalled)


def paired(selection: Selection, task: Task) -> Finished:
    """Row i of the queries against row i of the targets."""
    both, min_scores = np.arange(len(task.queries)), selection.min_scores(task)

    def finish() -> Finished:
        located = pairs.locate_best_strand(task, both, both)
        wanted = (located.score >= min_scores) & selection.allows(task, located.pairs)
        located = located if wanted.all() else located[wanted]
        if not selection.needs_paths:
            return Finished(located.scored, None, np.zeros(len(located), bool))
        found = _completed(task, selection, alignments.of_located(task, located), min_scores)
        return _finished(found, selection, np.arange(0))

    return task.device.replanning(finish)


def score_table(task: Task) -> Array:
    return task.device.replanning(partial(scan.all_scores, task))


def merged(selection: Selection, parts: list[Finished], first_targets: list[int]) -> Finished:
    """What one search of all these shards of the targets gives."""
    if len(parts) == 1:
        return parts[0]
    shifted = [part.scored.shifted(0, by) for part, by in zip(parts, first_targets, strict=True)]
    scored = ScoredPairs.concatenate(shifted)
    rows = _output_order(scored)
    rivalled = _rivalled(scored[rows])
    if selection.top:
        rows = rows[_in_top_targets(scored[rows], selection.top)]
    paths, query = (
        [part.paths for part in parts if part.paths is not None],
        scored.pairs.query[rows],
    )
    unique = np.concatenate([part.unique for part in parts])[rows]
    return Finished(
        scored[rows],
        Paths.concatenate(paths)[rows] if paths else None,
        unique & begins_group(query) & ~np.isin(query, rivalled),
    )


def _wanted(selection: Selection) -> int:
    """How many targets to find. A second is always sought, since it may tie with the best."""
    return selection.top and max(selection.top, 2)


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


def _best_passing(
    task: Task, selection: Selection, queries: Array, min_scores: Array
) -> Alignments:
    """Ranked. Looks ever further down each query's targets until enough have passed."""
    wanted = _wanted(selection)
    parts, pending = [], [(queries, 2 * wanted)]
    while pending:
        queries, width = pending.pop()
        found = _best_targets(task, queries, width, min_scores)
        allowed = found[selection.allows(task, found.pairs)]
        passed = _ordered(_aligned(task, selection, allowed, min_scores))
        # A target not yet seen may still beat a further hit that scores no more than the last seen.
        last_seen = np.full(len(task.queries), 2**31)
        np.minimum.at(last_seen, found.pairs.query, found.score)
        hits = passed.scored
        certain = hits.score + (selection.hits_per_pair == 1) > last_seen[hits.pairs.query]
        queries = _unsettled(
            task, found, hits.pairs.query[certain & _is_first_of_pair(hits)], width, wanted
        )
        parts.append(passed[~np.isin(hits.pairs.query, queries)])
        width *= _WIDENING
        step = _MOST_CANDIDATES // (min(width, len(task.targets)) + 1) + 1
        pending += [(queries[at : at + step], width) for at in range(0, len(queries), step)]
    return _ordered(Alignments.concatenate(parts))


def _unsettled(
    task: Task, found: ScoredPairs, kept_queries: Array, width: int, wanted: int
) -> Array:
    """The queries that kept too few targets, and have more to look at."""
    seen, kept = (
        np.bincount(rows, minlength=len(task.queries)) for rows in (found.pairs.query, kept_queries)
    )
    return np.flatnonzero((seen == width) & (width < len(task.targets)) & (kept < wanted))


def _aligned(
    task: Task, selection: Selection, scored: ScoredPairs, min_scores: Array
) -> Alignments:
    def align(some: ScoredPairs) -> Alignments:
        return _completed(task, selection, alignments.of_scored(task, some), min_scores)

    starts = range(0, max(len(scored), 1), MOST_PATHS)
    parts = [task.device.replanning(partial(align, scored[at : at + MOST_PATHS])) for at in starts]
    found = Alignments.concatenate(parts)
    return _ordered(found) if len(parts) > 1 and selection.hits_per_pair > 1 else found


def _completed(task: Task, selection: Selection, best: Alignments, min_scores: Array) -> Alignments:
    if selection.hits_per_pair > 1:
        least = min_scores[best.scored.pairs.query]
        best = _ordered(alignments.with_further_hits(task, best, selection.hits_per_pair, least))
    return selection.passing(task, best)


def _output_order(scored: ScoredPairs) -> Array:
    order: Array = np.lexsort((scored.pairs.target, -scored.score, scored.pairs.query))
    return order


def _ordered(found: Alignments) -> Alignments:
    return found[_output_order(found.scored)]


def _is_first_of_pair(scored: ScoredPairs) -> Array:
    first = np.zeros(len(scored), bool)
    first[np.unique((scored.pairs.query << 40) + scored.pairs.target, return_index=True)[1]] = True
    return first


def _rivalled(ranked: ScoredPairs) -> Array:
    """The queries whose best score is reached in two targets."""
    query, target = ranked.pairs.query, ranked.pairs.target
    best = np.arange(len(ranked)) - ranks_in_groups(query)
    rivalled: Array = query[(ranked.score == ranked.score[best]) & (target != target[best])]
    return rivalled


def _in_top_targets(ranked: ScoredPairs, top: int) -> Array:
    pair = (ranked.pairs.query << 40) + ranked.pairs.target
    firsts = np.flatnonzero(_is_first_of_pair(ranked))
    return np.isin(pair, pair[firsts[ranks_in_groups(ranked.pairs.query[firsts]) < top]])


def _finished(found: Alignments, selection: Selection, rivalled: Array) -> Finished:
    if selection.top and selection.filters_paths:  # otherwise only the top were traced
        found = found[_in_top_targets(found.scored, selection.top)]
    query = found.scored.pairs.query
    unique = begins_group(query) & ~found.tied & ~np.isin(query, rivalled)
    return Finished(found.scored, None if selection.score_only else found.paths, unique)
