"""Lists the pairs that may pass a filter on identity, with as little work as that filter allows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import identity, subsequences
from pyswgpu.engine.mapping import seeding
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import near, scan, slices, words
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task

# No result depends on these. They are estimates, not tuned.
_HIGH_IDENTITY = 0.8  # below it, an E-value rules out more than a count of identical columns
_TELLING_COLUMNS = 16  # chance seldom gives a local alignment with so many more of those
_SPARSEST = 16  # where candidates have been few, so many times as many queries are swept at once


def listed(
    task: Task, selection: Selection, queries: Array, most: int, before: Array | None = None
) -> tuple[Pairs, Array]:
    """Returns the candidates of the queries that are settled without a sweep, and the other
    queries. Those include any with more than `most` candidates. `before` may say, for each of the
    task's queries, that only the targets before that one matter."""
    sharing, left = by_words(task, selection, queries, most)
    common, left = by_subsequences(task, selection, left, most, before)
    return Pairs.concatenate([sharing, common]), left


def by_subsequences(
    task: Task, selection: Selection, queries: Array, most: int, before: Array | None = None
) -> tuple[Pairs, Array]:
    """Does what `listed` does, by common subsequences alone."""
    most = min(most, len(task.targets))
    compare = partial(subsequences.listed, task, selection, queries, most, before)
    pairs, settled = task.device.replanning(compare)
    return pairs, np.setdiff1d(queries, settled)


def by_words(task: Task, selection: Selection, queries: Array, most: int) -> tuple[Pairs, Array]:
    """Does what `listed` does, by shared words alone."""
    wanted, none, most = selection.min_identity, queries[:0], min(most, len(task.targets))

    def count() -> tuple[Pairs, Array]:
        # Related genes share many words, so a GPU rules more out sooner in the other ways.
        is_near = (
            task.device.info.wavefront
            and task.scoring.alphabet == "dna"
            and near.suits(task, wanted)
        )
        if is_near or not (slices.may_pay(task, queries) and _words_suit(task)):
            return aligning.whole_pairs(task, none, none), none
        columns = _least_columns(task, selection)[queries]
        return words.sharing_by_identity(task, queries, wanted, columns, most)

    pairs, settled = task.device.replanning(count)
    return pairs[selection.by_lengths(task, pairs)], np.setdiff1d(queries, settled)


def countable(task: Task, selection: Selection) -> Array:
    """Returns the queries for which a sweep that counts identical columns rules out more than one
    of their scores does."""
    is_low = task.scoring.mode.local and selection.min_identity < _HIGH_IDENTITY
    has_threshold = selection.min_score is not None or (is_low and selection.max_evalue)
    if has_threshold or not (counting := identity.counting(task, selection.min_identity)):
        return np.arange(0)
    if not task.scoring.mode.local:
        return np.arange(len(task.queries))
    least = counting[1] * _least_columns(task, selection)
    return np.flatnonzero(least >= _TELLING_COLUMNS * counting[0].scoring.best_pair)


def candidates(
    task: Task, selection: Selection, queries: Array, min_scores: Array, before: Array | None = None
) -> Iterator[Pairs]:
    """Sweeps the queries, and yields the whole pairs that may pass, a limited number at a time. A
    query's pairs all come together. `before` is as for `listed`."""
    task, wanted = replace(task, notebook=None, mirror=None), selection.min_identity
    if near.suits(task, wanted):
        yield from _swept(task, selection, queries, min_scores, before, wanted)
        return
    counted = np.intersect1d(queries, countable(task, selection))
    yield from _swept(task, selection, np.setdiff1d(queries, counted), min_scores, before)
    if len(counted) and (counting := identity.counting(task, wanted)):
        least = np.floor(counting[1] * _least_columns(task, selection)).clip(max=2**31)
        yield from _swept(counting[0], selection, counted, least.astype(np.int64), before)


def _words_suit(task: Task) -> bool:
    """Listed pairs are aligned whole, so the targets must be many, or about as long as a query."""
    are_alike = task.targets.letters.longest <= 2 * task.queries.lengths.mean()
    return words.can_be_counted(task) if are_alike else words.suit(task)


def _least_columns(task: Task, selection: Selection) -> Array:
    return selection.least_columns(task.scoring, task.queries.lengths, task.targets.lengths)


def _swept(
    task: Task,
    selection: Selection,
    queries: Array,
    least: Array,
    before: Array | None,
    near_identity: float = 0,
) -> Iterator[Pairs]:
    step = safe_step = LIMITS.batch_candidates // len(task.targets) + 1
    while len(queries):
        some, queries = queries[:step], queries[step:]
        own = task
        if before is not None:
            own = replace(task, targets=task.targets[: max(int(before[some].max()), 1)])
        if near_identity:
            sweep = partial(scan.best_targets, own, some, 0, least, near_identity)
            found = task.device.replanning(sweep).pairs
        else:
            found = seeding.best_targets(own, some, 0, least)[0].pairs
        is_sparse = before is None and _SPARSEST * len(found) <= len(some) * len(task.targets)
        step = safe_step * (_SPARSEST if is_sparse else 1)
        found = found[selection.by_lengths(task, found)]
        yield aligning.whole_pairs(task, found.query, found.target)
