"""The steps of clustering. A query is *linked* to a target if their alignment passes the filters.

Each step traces only the pairs that can still change its answer. A traced pair that passes by its
path is *judged*, for the E-value that its composition leaves it, only if that can change it too.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import alike, expecting, flow, tracing
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import slices, words
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.model import components
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.tables import HitTable

_NONE = HitTable.empty(paths=False)
_SAMPLED = 48  # letters, which are far more than the usual E-value asks for


def best(selection: Selection, task: Task) -> HitTable:
    """Returns each query's best link, if any: that of the highest score, then the first target."""
    expecting.alignments(task, len(task.queries))
    min_scores, most = flow.thresholds(selection, task), words.most_listed(task)
    listed, left = alike.listed(task, selection, np.arange(len(task.queries)), most)
    found = [_best_among(task, selection, listed, min_scores)]
    # A first link raises its query's cut-off, so that a slice of the query is enough to sweep.
    scored = np.setdiff1d(left, alike.countable(task, selection))
    found.append(_best_among(task, selection, _proposed(task, selection, scored), min_scores))
    np.maximum.at(min_scores, found[-1].query, found[-1].score)
    for pairs in alike.candidates(task, selection, left, min_scores):
        found.append(_best_among(task, selection, pairs, min_scores))
    return firsts(HitTable.concatenate(found))


def greedy(selection: Selection, own_rows: Array, task: Task) -> HitTable:
    """Returns each query's best link to an earlier target that has no such link itself. The
    targets are the queries in `own_rows`, which rise."""
    min_scores, parts = flow.thresholds(selection, task), [np.zeros((2, 0), np.int32)]
    before = np.searchsorted(own_rows, np.arange(len(task.queries)))
    for pairs in _candidates(task, selection, min_scores, before):
        pairs = pairs[own_rows[pairs.target] < pairs.query]
        parts.append(np.array([pairs.query, pairs.target], np.int32))
    query, target = np.hstack(parts)
    order = np.argsort(target, kind="stable")
    query, target = query[order], target[order]
    is_linked, found = np.zeros(len(task.queries), bool), _NONE
    while len(query):
        # Some of these targets may turn out to be linked, but one at a time would take far longer.
        stop = np.searchsorted(target, target[: _hopeful(task)][-1], "right")
        pairs = aligning.whole_pairs(task, *(side[:stop].astype(int) for side in (query, target)))
        choose = partial(_to_unlinked, own_rows, is_linked)
        links = _links(task, selection, pairs, min_scores, choose)
        is_linked[links.query] = True
        found = firsts(HitTable.concatenate([found, links]))
        left = stop + np.flatnonzero(~is_linked[own_rows[target[stop:]]])
        query, target = query[left], target[left]
    return found


def bridges(selection: Selection, of_queries: Array, of_targets: Array, task: Task) -> HitTable:
    """Returns enough links to join all that links join. Sequences with the same label are joined
    already. The labels are for all the queries and all the targets, of which the task has some."""
    own = of_queries[task.queries.first :], of_targets[task.targets.first :]
    root = np.arange(max(of_queries.max(), of_targets.max()) + 1)
    min_scores, found = flow.thresholds(selection, task), [_NONE]

    def joined(links: HitTable) -> tuple[Array, Array]:
        return components.joined(root, own[0][links.query], own[1][links.target])

    def needed(links: HitTable) -> HitTable:
        return links[joined(links)[1]]

    for pairs in _candidates(task, selection, min_scores):
        while len(pairs := pairs[root[own[0][pairs.query]] != root[own[1][pairs.target]]]):
            # Larger steps keep this loop's own time in proportion to the pairs.
            step = min(max(_hopeful(task), len(pairs) // 16), LIMITS.batch_paths)
            found.append(_links(task, selection, pairs[:step], min_scores, needed))
            root, pairs = joined(found[-1])[0], pairs[step:]
    return HitTable.concatenate(found)


def unlinkable(selection: Selection, task: Task) -> Array:
    """Returns the queries whose alignment to themselves is no link. That is not tried if an even
    sample of their letters gives one."""
    letters = task.queries.letters
    strides = (letters.lengths // _SAMPLED).clip(1)
    counts = letters.lengths // strides
    places = np.repeat(letters.starts, counts + 1)
    places += ranks_within(counts + 1) * np.repeat(strides, counts + 1)
    samples = Ragged.packed(places, counts + 1).part(0, counts)
    places[samples.starts + counts] = letters.starts + letters.lengths  # for their terminators
    left = np.arange(len(letters))
    for tried in (replace(samples, data=letters.data[places]), letters):
        if len(left):
            some = Sequences.nameless("the sequences", terminated(tried[left]))
            links = flow.paired(selection, task.derived(queries=some, targets=some))
            left = np.delete(left, links.query)
    return left


def firsts(links: HitTable) -> HitTable:
    """Keeps each query's best link."""
    ranked = links.ordered()
    return ranked[begins_group(ranked.query)]


def _to_unlinked(own_rows: Array, is_linked: Array, links: HitTable) -> HitTable:
    """Takes the targets in turn, and keeps each query's best link to one that is not linked by
    then. Some queries are linked already."""
    links, is_linked = links[np.argsort(links.target, kind="stable")], is_linked.copy()
    starts = np.flatnonzero(begins_group(links.target))
    bounds = pairwise([*starts.tolist(), len(links)])
    for row, (start, stop) in zip(own_rows[links.target[starts]].tolist(), bounds, strict=True):
        if not is_linked[row]:
            is_linked[links.query[start:stop]] = True
    return firsts(links[~is_linked[own_rows[links.target]]])


def _hopeful(task: Task) -> int:
    """Returns how many pairs to trace together, though a link among them might spare the others."""
    cells = (task.queries.lengths.mean() + 1) * (task.targets.lengths.mean() + 1)
    kind = task.device.info.planned_as
    return int(min(LIMITS.hopeful_links[kind], LIMITS.hopeful_cells[kind] / cells + 1))


def _candidates(
    task: Task, selection: Selection, min_scores: Array, before: Array | None = None
) -> Iterator[Pairs]:
    expecting.alignments(task, len(task.queries))
    most = len(task.targets) if before is not None else words.most_listed(task)
    listed, left = alike.listed(task, selection, np.arange(len(task.queries)), most, before)
    yield listed
    yield from alike.candidates(task, selection, left, min_scores, before)


def _proposed(task: Task, selection: Selection, queries: Array) -> Pairs:
    def propose() -> Pairs:
        count = words.proposals_for(task, 1)
        if count and slices.may_pay(task, queries) and words.suit(task):
            return words.proposed(task, queries, count)
        return aligning.whole_pairs(task, queries[:0], queries[:0])

    pairs = task.device.replanning(propose)
    return pairs[selection.by_lengths(task, pairs)]


def _best_among(task: Task, selection: Selection, pairs: Pairs, min_scores: Array) -> HitTable:
    starts = range(0, len(pairs), LIMITS.batch_paths)
    parts = (pairs[at : at + LIMITS.batch_paths] for at in starts)
    found = [_links(task, selection, some, min_scores, firsts) for some in parts]
    return firsts(HitTable.concatenate([_NONE, *found]))


def _links(
    task: Task,
    selection: Selection,
    pairs: Pairs,
    min_scores: Array,
    choose: Callable[[HitTable], HitTable],
) -> HitTable:
    """Returns what is chosen from the links among these pairs, without their paths. The choice must
    stay the same if any that it passes over are taken away."""
    unjudged = replace(task, setup=replace(task.setup, statistics=None))
    hopeful = tracing.aligned(unjudged, selection, pairs, min_scores)
    links = choose(hopeful)
    judged = tracing.passing(task, selection, links) if tracing.judges(selection, task) else links
    if len(judged) < len(links):
        links = choose(tracing.passing(task, selection, hopeful))
    return replace(links, paths=None, discount=None)
