"""Turns the pairs that the plain search has chosen into hits: finds their tracebacks, discounts
their scores for biased composition, and filters them."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import composition
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import noting
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable


def of_whole_pairs(
    task: Task, selection: Selection, queries: Array, targets: Array, min_scores: Array
) -> HitTable:
    """Aligns each query with the target at the same index, with no sweep before, and returns the
    hits."""
    pairs = aligning.whole_pairs(task, queries, targets)
    if selection.skip_self:
        pairs = pairs[selection.allows(task, pairs)]
    if not selection.needs_paths:
        scored = task.device.replanning(partial(aligning.scores, task, pairs, min_scores))
        return of_scored(task, selection, scored, min_scores)
    return aligned(task, selection, pairs, min_scores)


def of_scored(task: Task, selection: Selection, scored: ScoredPairs, min_scores: Array) -> HitTable:
    """Returns the hits of pairs whose scores are known. Where only scores are wanted, a significant
    hit is traced all the same, since its E-value depends on the intervals that it aligns."""
    if selection.needs_paths:
        return aligned(task, selection, scored, min_scores)
    hits = scored.hits()
    if not judges(selection, task):
        return hits
    rows, discounts = np.flatnonzero(composition.significant(task, hits)), 0 * hits.score
    for at in range(0, len(rows), LIMITS.batch_paths):
        some = rows[at : at + LIMITS.batch_paths]
        traced = aligned(task, Selection(score_only=True), scored[some], min_scores)
        discounts[some] = traced.discount
    return selection.within_evalue(task, replace(hits, discount=discounts))


def aligned(
    task: Task, selection: Selection, pairs: Pairs | ScoredPairs, min_scores: Array
) -> HitTable:
    """Aligns the pairs with tracebacks, and returns the hits that pass the filters."""
    hits_per_pair, parts = selection.hits_per_pair, []
    for at in range(0, max(len(pairs), 1), LIMITS.batch_paths):
        some = pairs[at : at + LIMITS.batch_paths]
        align = partial(aligning.align, task, some, min_scores, hits_per_pair=hits_per_pair)
        found = task.device.replanning(align)
        if task.notebook and isinstance(some, Pairs):
            noting.note_pairs(task, some, found[found.first_in_pairs()], min_scores)
        parts.append(passing(task, selection, found))
    hits = HitTable.concatenate(parts)
    return hits.ordered() if hits_per_pair != 1 else hits


def passing(task: Task, selection: Selection, traced: HitTable) -> HitTable:
    """Returns the traced hits that pass the filters on paths and on corrected E-values."""
    hits = task.with_equal_codes_identical(traced)
    if not judges(selection, task):
        return selection.passing(task, hits)
    if selection.hits_per_pair == 1:  # then those that fail by their paths need no judging
        judged = composition.judged(task, selection.passing(task, hits), True)
        return selection.within_evalue(task, judged)
    judged = composition.judged(task, hits, hits.first_in_pairs())
    return selection.passing(task, selection.within_evalue(task, judged))


def judges(selection: Selection, task: Task) -> bool:
    """Tells whether hits get their discounts for composition during the search.

    Those of DNA need no device, so they wait until an E-value is read, unless a filter needs it or
    the paths will be gone by then.
    """
    statistics = task.setup.statistics
    can_wait = task.scoring.alphabet == "dna" and not (selection.max_evalue or selection.score_only)
    return bool(statistics and statistics.corrected and not can_wait)
