"""Every place where a query with score rows may reach a threshold."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Table, ranks_within
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans

_WINDOW_PER_REACH = 2.5  # with less, the exact sweep's longer windows are faster


@dataclass(frozen=True)
class Places(Table):
    """No alignment in the pair's stretch of the target that ends between these rows of the query
    scores above `bound`."""

    pairs: Pairs
    first_row: Array
    stop_row: Array
    bound: Array


def reaching(task: Task, min_scores: Array) -> Places:
    """Every alignment that reaches its query's least score lies whole in one of these."""
    queries, none = np.flatnonzero(task.queries.lengths), np.arange(0)
    parts = [Places(aligning.whole_pairs(task, none, none), none, none, none)]
    bounded = queries[_fit_the_bound(task)[queries]]
    if len(bounded) and screening.worthwhile(task, bounded, 0, min_scores):
        found, left = _listed(task, bounded, min_scores, bound=True)
        parts += [each[~np.isin(each.pairs.query, left)] for each in found]
        task.setup.bounds.screened += int(task.queries.lengths[bounded].sum())
        task.setup.bounds.in_vain += int(task.queries.lengths[left].sum())
        queries = np.union1d(np.setdiff1d(queries, bounded), left)
    return Places.concatenate(parts + _listed(task, queries, min_scores, bound=False)[0])


def all_scores(task: Task) -> Array:
    """Queries by targets."""
    every, table = (
        np.arange(len(task.queries)),
        np.zeros((len(task.queries), len(task.targets)), int),
    )
    for found in _listed(task, every, np.ones(len(every), np.int64), bound=False)[0]:
        np.maximum.at(table, (found.pairs.query, found.pairs.target), found.bound)
    return table


def _fit_the_bound(task: Task) -> Array:
    longest = scans.longest_bounded(task.scoring, 16 if task.device.info.packed else 32)
    reach, targets = task.scoring.reach(task.queries.letters), task.targets.letters
    if scans.hardly_any_long(targets, longest) or targets.longest <= longest:
        return np.ones(len(task.queries), bool)
    return (
        np.zeros(len(task.queries), bool) if reach is None else _WINDOW_PER_REACH * reach < longest
    )


def _listed(
    task: Task, queries: Array, min_scores: Array, bound: bool
) -> tuple[list[Places], Array]:
    """And the queries for which the bound rules out too little."""
    slack, lengths = screening.slack(task) * bound, task.queries.lengths
    cut_offs, parts = min_scores - slack, []

    def from_sweep(swept: Swept) -> None:
        shape, pieces = swept.block.sweep.shape, len(swept.block.pieces)
        counts = shape.parts(lengths[swept.queries])
        owners = np.repeat(np.arange(len(counts)), counts)
        survivors = screening.Survivors(task, swept, len(owners), strands=1)
        found = survivors.counts(cut_offs[swept.queries[owners]])
        too_many = np.bincount(owners, found) > counts * scans.most_survivors(pieces)
        if bound:
            cut_offs[swept.queries[too_many]] = screening.NEVER
        own_cut_offs = cut_offs[swept.queries[owners]]
        if bound or not too_many.any():
            row, piece, scores = survivors.listed(own_cut_offs)
        else:
            table = task.device.download(swept.buffers["table"], np.int32, len(owners) * pieces)
            row, piece = np.nonzero(table.reshape(-1, pieces) >= own_cut_offs[:, None])
            scores = table[row * pieces + piece].astype(np.int64)
        pairs = swept.pairs(task, owners[row], 0 * row, piece)
        parts_after = (counts[owners] - 1 - ranks_within(counts))[row]
        stop = lengths[pairs.query] - parts_after * shape.part_rows
        parts.append(Places(pairs, (stop - shape.part_rows).clip(0), stop, scores + slack))

    def from_pairs(pairs: Pairs) -> None:
        found = aligning.scores(task, pairs, cut_offs + slack)
        stop = lengths[found.pairs.query]
        parts.append(Places(found.pairs, 0 * stop, stop, found.score))

    sweeping.scan(task, queries, 0, from_sweep, from_pairs, bound)
    return parts, queries[cut_offs[queries] == screening.NEVER]
