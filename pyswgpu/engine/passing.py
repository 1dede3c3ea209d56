"""Finds each query's best hits that pass the filters on identity, coverage and length."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, distinct
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import alike, identity, tracing
from pyswgpu.engine.mapping import seeding
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import near, scan, slices, words
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable

# No result depends on these. They are estimates, not tuned.
WIDENING = 16  # a query that lacks hits looks so many times as far down its targets next time
PAIR_COST = 4  # tracing a pair takes about so many times as long as sweeping it
_FEW_WANTED = 2  # so many true hits are likely among a query's best targets
# A *way* is a shortcut that the identity allows. It returns all the hits of the queries that it
# leaves with few pairs to trace, and then the other queries.
_Way = Callable[[Task, Selection, Array, Array], tuple[list[HitTable], Array]]


def best_hits(
    task: Task, selection: Selection, queries: Array, min_scores: Array
) -> tuple[list[HitTable], Array]:
    """Returns the hits that pass the filters on identity, coverage and length, and the
    queries for which seeds have left open whether a target beyond the top would pass. It traces
    ever further down each query's targets until enough have passed."""
    wanted, targets = selection.wanted, len(task.targets)
    parts = list[HitTable]()
    is_open, is_new = np.zeros(len(task.queries), bool), np.ones(len(task.queries), bool)
    ranked = wanted - selection.witness_suffices
    near_identity = selection.min_identity if near.suits(task, selection.min_identity) else None
    exact, one_hit = not near_identity, selection.hits_per_pair == 1
    strict = identity.stricter(task, selection.min_identity) if exact and one_hit else None

    def look(queries: Array, width: int) -> Array:
        """Traces each query's best `width` targets. Returns the queries that need more."""
        # At first, seeds need show only the top targets, since those usually pass.
        needed, left_open = selection.top * bool(is_new[queries].all()), queries[:0]
        if exact:
            found, left_open = seeding.best_targets(task, queries, width, min_scores, needed=needed)
        else:
            best = partial(scan.best_targets, task, queries, width, min_scores, near_identity)
            found = task.device.replanning(best)
        allowed = found[
            selection.allows(task, found.pairs) & selection.by_lengths(task, found.pairs)
        ]
        if strict and _tracing_exceeds_a_sweep(task, queries, allowed):
            bounds = task.device.replanning(partial(scan.all_scores, strict, queries))
            rows = np.searchsorted(queries, allowed.pairs.query)
            allowed = allowed[bounds[rows, allowed.pairs.target] >= allowed.score]
        unscored = aligning.whole_pairs(task, allowed.pairs.query, allowed.pairs.target)
        hits = tracing.aligned(
            task, selection, allowed if exact else unscored, min_scores
        ).ordered()
        # A target not yet seen may still tie with a hit that scores no more than the last seen.
        last_seen = np.full(len(task.queries), 2**31)
        np.minimum.at(last_seen, found.pairs.query, found.score)
        certain = hits.score + (exact and one_hit) > last_seen[hits.query]
        firsts = hits.first_in_pairs()
        sure = np.bincount(hits.query[firsts & certain], minlength=len(task.queries))
        left = np.union1d(
            unsettled(task, found, hits.query[firsts], width, wanted),
            unsettled(task, found, hits.query[firsts & certain], width, ranked),
        )
        left = np.union1d(left, left_open[sure[left_open] < selection.top])
        is_new[queries], is_open[np.setdiff1d(left_open, left)] = False, True
        parts.append(hits[~np.isin(hits.query, left)])
        return left

    # Where a few letters make a hit, those after the true ones lie anywhere down the list.
    by_chance = strict and task.scoring.mode.local and min_scores.max() <= task.scoring.best_pair
    widening = targets if by_chance else WIDENING * (WIDENING if strict else 1)
    width = targets if by_chance and ranked > _FEW_WANTED else (2 if exact else 8) * wanted

    def looked(queries: Array, width: int) -> Array:
        step = LIMITS.batch_candidates // (min(width or targets, targets) + 1) + 1
        left = [look(queries[at : at + step], width) for at in range(0, len(queries), step)]
        return np.concatenate([queries[:0], *left])

    def settled_by(ways: list[_Way], queries: Array) -> Array:
        for way in ways:
            if selection.min_identity and slices.may_pay(task, queries):
                hits, queries = way(task, selection, queries, min_scores)
                parts.extend(hits)
        return queries

    ways: list[_Way] = [partial(_listed, way) for way in (alike.by_words, alike.by_subsequences)]
    if exact or not width:  # otherwise the looks count edits, which rules out as much
        ways.append(_counted)
    if 0 < width < targets:
        # A first look at the best targets often suffices, so only ways that cost less go before it.
        # For DNA that is only the count of words, since seeds may make the look very quick.
        early = 1 if task.scoring.alphabet == "dna" else 2
        queries = looked(settled_by(ways[:early], queries), width)
        ways, width = ways[early:], min(widening * width, targets)
    queries = settled_by(ways, queries)
    while len(queries):
        queries, width = looked(queries, width), min(widening * width, targets)
    return parts, np.flatnonzero(is_open)


def unsettled(
    task: Task, found: ScoredPairs, kept_queries: Array, width: int, wanted: int
) -> Array:
    """Returns the queries that kept too few targets, and have more to look at."""
    seen, kept = (
        np.bincount(rows, minlength=len(task.queries)) for rows in (found.pairs.query, kept_queries)
    )
    return np.flatnonzero((seen == width) & (width < len(task.targets)) & (kept < wanted))


def _listed(
    way: Callable[[Task, Selection, Array, int], tuple[Pairs, Array]],
    task: Task,
    selection: Selection,
    queries: Array,
    min_scores: Array,
) -> tuple[list[HitTable], Array]:
    pairs, left = way(task, selection, queries, _most_traced(task, selection))
    return [_traced(task, selection, pairs, min_scores)], left


def _counted(
    task: Task, selection: Selection, queries: Array, min_scores: Array
) -> tuple[list[HitTable], Array]:
    """Settles queries by a sweep that counts identical columns."""
    counted = np.intersect1d(queries, alike.countable(task, selection))
    hits, left = [], [np.setdiff1d(queries, counted)]
    most = _most_traced(task, selection) if selection.top else len(task.targets)
    for pairs in alike.candidates(task, selection, counted, min_scores):
        is_crowded = np.bincount(pairs.query) > most
        hits.append(_traced(task, selection, pairs[~is_crowded[pairs.query]], min_scores))
        left.append(np.flatnonzero(is_crowded))
    return hits, distinct(*left)


def _most_traced(task: Task, selection: Selection) -> int:
    """Returns how many of a query's candidates are worth tracing without ranking them first."""
    return min(WIDENING**2 * selection.top or len(task.targets), words.most_listed(task))


def _traced(task: Task, selection: Selection, pairs: Pairs, min_scores: Array) -> HitTable:
    allowed = pairs[selection.allows(task, pairs)]
    return tracing.aligned(replace(task, notebook=None), selection, allowed, min_scores)


def _tracing_exceeds_a_sweep(task: Task, queries: Array, scored: ScoredPairs) -> bool:
    """Tells whether tracing these pairs' intervals would take longer than sweeping the queries."""
    pairs, lengths = scored.pairs, task.queries.lengths
    traced = (lengths[pairs.query] * 1.0 * (pairs.target_stop - pairs.target_start)).sum()
    return bool(PAIR_COST * traced > float(lengths[queries].sum()) * task.targets.letters.total)
