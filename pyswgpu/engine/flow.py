"""The whole flow for some queries, batch by batch: score, select, trace."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.arrays import Array, begins_group, cut_by_cost, ranks_in_groups
from pyswgpu.engine import alignments, pairs, scan
from pyswgpu.engine.alignments import Alignments
from pyswgpu.engine.pacing import Pacer
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.errors import InputError

_MOST_CANDIDATES = 1 << 22
_MOST_PATHS = 1 << 17
_WIDENING = 16


@dataclass(frozen=True)
class Finished:
    """The hits of the task's queries in `rows`, in output order. `paths` is None if only scores
    were wanted. `unique` marks a query's best hit if nothing ties with it."""

    rows: slice
    scored: ScoredPairs
    paths: Paths | None
    unique: Array

    @classmethod
    def nothing(cls, selection: Selection) -> "Finished":
        paths = None if selection.score_only else Paths.empty()
        return cls(slice(0, 0), ScoredPairs.empty(), paths, np.zeros(0, bool))


def search(task: Task, selection: Selection, pacer: Pacer) -> Iterator[Finished]:
    _check_all_against_all(task)
    targets = task.targets
    min_scores = selection.min_scores(task)
    if task.scoring.mode.local:
        min_scores = min_scores.clip(1)
    per_query = min(selection.top + 1 if selection.top else len(targets), len(targets))
    cells = (task.queries.lengths + 1.0) * (targets.lengths.sum() + len(targets))
    for rows in pacer.batches(cells * len(task.strands), _MOST_CANDIDATES // (per_query + 1) + 1):
        queries = np.arange(rows.start, rows.stop)
        if selection.filters_paths:
            found = _best_passing(task, selection, queries, min_scores)
            yield _finished(rows, found, selection, _rivalled(found.scored))
        else:
            scored = _best_allowed(task, selection, queries, min_scores)
            yield from _traced_in_parts(task, selection, rows, scored, min_scores)


def paired(task: Task, selection: Selection, pacer: Pacer) -> Iterator[Finished]:
    """Row i of the queries against row i of the targets."""
    _check_range(task, task.targets.lengths, np.arange(len(task.targets)))
    min_scores = selection.min_scores(task)

    def finish(rows: slice) -> Finished:
        both = np.arange(rows.start, rows.stop)
        located = pairs.locate_best_strand(task, both, both)
        wanted = (located.score >= min_scores[rows]) & selection.allows(task, located.pairs)
        located = located if wanted.all() else located[wanted]
        if not selection.needs_paths:
            return Finished(rows, located.scored, None, np.zeros(len(located), bool))
        found = _completed(task, selection, alignments.of_located(task, located), min_scores)
        return _finished(rows, found, selection, np.arange(0))

    cells = (task.queries.lengths + 1.0) * (task.targets.lengths + 1) * len(task.strands)
    for rows in pacer.batches(8 * cells, _MOST_PATHS):  # the sweep is that much faster
        yield task.device.replanning(partial(finish, rows))


def score_table(task: Task) -> Array:
    _check_all_against_all(task)
    return task.device.replanning(partial(scan.all_scores, task))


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
        starts = range(0, max(len(allowed), 1), _MOST_PATHS)
        passed = _ordered(
            Alignments.concatenate(
                [
                    _aligned(task, selection, allowed[at : at + _MOST_PATHS], min_scores)
                    for at in starts
                ]
            )
        )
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


def _traced_in_parts(
    task: Task, selection: Selection, rows: slice, scored: ScoredPairs, min_scores: Array
) -> Iterator[Finished]:
    rivalled = _rivalled(scored)
    if selection.top:
        scored = scored[ranks_in_groups(scored.pairs.query) < selection.top]
    counts = np.bincount(scored.pairs.query - rows.start, minlength=rows.stop - rows.start)
    for part in cut_by_cost((counts, _MOST_PATHS)):
        done = slice(rows.start + part.start, rows.start + part.stop)
        some = scored[slice(*np.searchsorted(scored.pairs.query, [done.start, done.stop]))]
        if selection.needs_paths:
            yield _finished(done, _aligned(task, selection, some, min_scores), selection, rivalled)
        else:
            yield Finished(done, some, None, np.zeros(len(some), bool))


def _aligned(
    task: Task, selection: Selection, scored: ScoredPairs, min_scores: Array
) -> Alignments:
    return task.device.replanning(
        lambda: _completed(task, selection, alignments.of_scored(task, scored), min_scores)
    )


def _completed(task: Task, selection: Selection, best: Alignments, min_scores: Array) -> Alignments:
    if selection.hits_per_pair > 1:
        least = min_scores[best.scored.pairs.query]
        best = _ordered(alignments.with_further_hits(task, best, selection.hits_per_pair, least))
    return selection.passing(task, best)


def _ordered(found: Alignments) -> Alignments:
    scored = found.scored
    return found[np.lexsort((scored.pairs.target, -scored.score, scored.pairs.query))]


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


def _finished(rows: slice, found: Alignments, selection: Selection, rivalled: Array) -> Finished:
    if selection.top and selection.filters_paths:  # otherwise only the top were traced
        pair = (found.scored.pairs.query << 40) + found.scored.pairs.target
        firsts = np.flatnonzero(_is_first_of_pair(found.scored))
        top = firsts[ranks_in_groups(found.scored.pairs.query[firsts]) < selection.top]
        found = found[np.isin(pair, pair[top])]
    query = found.scored.pairs.query
    unique = begins_group(query) & ~found.tied & ~np.isin(query, rivalled)
    return Finished(rows, found.scored, None if selection.score_only else found.paths, unique)


def _check_all_against_all(task: Task) -> None:
    if len(task.targets):
        longest = np.full(len(task.queries), task.targets.lengths.argmax())
        _check_range(task, task.targets.lengths[longest], longest)


def _check_range(task: Task, target_lengths: Array, targets: Array) -> None:
    fits = task.scoring.fits(32, task.queries.letters, target_lengths)
    if not fits.all():
        row = int(fits.argmin())
        raise InputError(
            f"{task.queries.place(row)} against {task.targets.place(int(targets[row]))}: "
            "the score could leave 32 bits; use smaller scores and gap costs"
        )
