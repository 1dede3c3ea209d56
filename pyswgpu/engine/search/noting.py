"""Notes, during a search, where the rivals that decide a hit's mapping quality may lie.

The best cells of the sweep's table go into the task's notebook as *leads*: intervals of targets,
each with an upper bound on the query's score there (see clues.py). How far down to list is a guess,
made before the query's best hit is known. A wrong guess costs only time, since the notebook also
learns how high a score may have been left out. Without a notebook nothing is noted.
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
    """Returns the pairs as leads with these upper `bounds`. `exact` says that they are scores."""
    location = pairs.query, pairs.target, pairs.reverse, pairs.target_start, pairs.target_stop
    return Leads(*location, bounds, np.full(len(pairs), exact))


def note_pairs(task: Task, pairs: Pairs, found: ScoredPairs | HitTable, thresholds: Array) -> None:
    """Notes `pairs` that were aligned whole, without a sweep. `found` has those of them that reach
    their query's threshold, and each of those becomes a lead."""
    if notebook := task.notebook:
        at = found.pairs if isinstance(found, ScoredPairs) else found
        lengths = task.targets.lengths[at.target]
        notebook.add(
            Leads.of_whole_targets(at.query, at.target, lengths, found.score, task.strands)
        )
        notebook.note_unlisted(pairs.query, thresholds[pairs.query])


def note_scores(task: Task, swept: Swept, found: ScoredPairs, min_scores: Array) -> None:
    """Notes the exact scores of a block that are near enough to each query's best to lower its
    mapping quality. `found` has the block's best targets. A query with none there is taken to have
    no hit."""
    if not (notebook := task.notebook):
        return
    if notebook.skips_self:  # the best target is probably the query itself
        found = found[np.lexsort((-found.score, found.pairs.query))]
        found = found[ranks_in_groups(found.pairs.query) > 0]
    highest = _highest(task, swept, found.pairs.query, found.score)
    has_hit, thresholds = highest > -UNBOUNDED, min_scores[swept.queries]
    cut_offs = np.where(has_hit, quality.least_rivals(task.scoring, highest), thresholds)
    table = Lister.of_queries(task, swept)
    while (crowded := table.counts(cut_offs) > scans.MOST_LEADS).any():
        halfway = np.where(cut_offs > highest, NEVER, (cut_offs + highest) // 2 + 1)
        cut_offs = np.where(crowded, halfway, cut_offs)
    listed = table.pairs(cut_offs)
    notebook.add(leads_of(listed.pairs, listed.bound, exact=True))
    notebook.note_unlisted(swept.queries, cut_offs)
    if (tied := swept.queries[has_hit & (cut_offs > highest)]).size:
        # Too many cells tie with the best to list them all, so only those found are noted.
        found = found[np.isin(found.pairs.query, tied)]
        notebook.add(leads_of(found.pairs, found.score, exact=True))


def note_bounds(task: Task, swept: Swept, best: Bounded, cut_offs: Array, doubt: int) -> None:
    """Notes those upper bounds of a block that are below the `cut_offs` but near a query's best,
    since a weak hit's rivals lie there. The higher ones are noted when they are verified. `best`
    has the block's highest bounds, which are taken to be too high by `doubt`."""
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
    """Returns the highest of these scores for each of the block's queries, or -UNBOUNDED."""
    highest = np.full(len(task.queries), -UNBOUNDED)
    np.maximum.at(highest, queries, scores)
    return np.asarray(highest[swept.queries])
