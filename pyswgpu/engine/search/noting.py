"""Copies the best cells of a sweep's table into the task's notebook, as leads to rivals.

How far down to list is a guess, made before the query's best hit is known. A wrong one costs only
time, since the notebook also learns what was left out.
"""

import numpy as np

from pyswgpu.base.arrays import Array, ranks_in_groups
from pyswgpu.engine.clues import UNBOUNDED, Leads
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search.candidates import NEVER, Bounded, Lister
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model import quality
from pyswgpu.model.tables import HitTable
from pyswgpu.plan import scans


def leads_of(pairs: Pairs, bounds: Array, exact: bool) -> Leads:
    place = pairs.query, pairs.target, pairs.reverse, pairs.target_start, pairs.target_stop
    return Leads(*place, bounds, np.full(len(pairs), exact))


def note_pairs(task: Task, pairs: Pairs, found: ScoredPairs | HitTable, least: Array) -> None:
    """Of these whole `pairs`, those that reach their query's `least` score were `found`."""
    if notebook := task.notebook:
        at = found.pairs if isinstance(found, ScoredPairs) else found
        lengths = task.targets.lengths[at.target]
        notebook.add(
            Leads.of_whole_targets(at.query, at.target, lengths, found.score, task.strands)
        )
        notebook.note_unlisted(pairs.query, least[pairs.query])


def note_scores(task: Task, swept: Swept, found: ScoredPairs, min_scores: Array) -> None:
    """`found` are the block's best targets. A query with none is taken to have no hit."""
    if not (notebook := task.notebook):
        return
    if notebook.skips_self:  # the best is likely the query itself
        found = found[np.lexsort((-found.score, found.pairs.query))]
        found = found[ranks_in_groups(found.pairs.query) > 0]
    highest = _highest(task, swept, found.pairs.query, found.score)
    has_hit, least = highest > -UNBOUNDED, min_scores[swept.queries]
    cut_offs = np.where(has_hit, quality.least_rivals(task.scoring, highest), least)
    table = Lister.of_queries(task, swept)
    while (crowded := table.counts(cut_offs) > scans.MOST_LEADS).any():
        halfway = np.where(cut_offs > highest, NEVER, (cut_offs + highest) // 2 + 1)
        cut_offs = np.where(crowded, halfway, cut_offs)
    listed = table.pairs(cut_offs)
    notebook.add(leads_of(listed.pairs, listed.bound, exact=True))
    notebook.note_unlisted(swept.queries, cut_offs)
    if (tied := swept.queries[has_hit & (cut_offs > highest)]).size:  # too often to list
        found = found[np.isin(found.pairs.query, tied)]
        notebook.add(leads_of(found.pairs, found.score, exact=True))


def note_bounds(task: Task, swept: Swept, best: Bounded, cut_offs: Array, doubt: int) -> None:
    """Lists bounds below the `cut_offs` too, since a weak hit's rivals lie there. `best` has the
    block's highest bounds, which are taken to be too high by `doubt`."""
    if not (notebook := task.notebook):
        return
    perfect = task.queries.lengths[swept.queries] * task.scoring.best_pair
    highest = _highest(task, swept, best.pairs.query, best.bound)
    wanted = quality.least_rivals(task.scoring, np.minimum(highest - doubt, perfect - doubt // 2))
    usual = cut_offs[swept.queries]
    lower = np.where((highest >= usual) & (wanted < usual), wanted, NEVER)
    if (lower < NEVER).any():
        table = Lister.of_queries(task, swept)
        while (crowded := table.counts(lower) > scans.most_candidates(0)).any():
            halfway = (lower + usual) // 2 + 1
            lower = np.where(crowded, np.where(halfway < usual, halfway, NEVER), lower)
        listed = table.pairs(lower)
        listed = listed[listed.bound < cut_offs[listed.pairs.query]]
        notebook.add(leads_of(listed.pairs, listed.bound, exact=False))
    notebook.note_unlisted(swept.queries, np.minimum(lower, usual))


def _highest(task: Task, swept: Swept, queries: Array, scores: Array) -> Array:
    """For each of the block's queries."""
    highest = np.full(len(task.queries), -UNBOUNDED)
    np.maximum.at(highest, queries, scores)
    return np.asarray(highest[swept.queries])
