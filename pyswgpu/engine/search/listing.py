"""Every place where a query with score rows may reach a threshold."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, begins_group, ranks_within
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import screening, sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions
from pyswgpu.plan import scans

_FALL_PER_RISE = 5  # how much longer a chance alignment takes to lose a point than to gain one
_LARGEST_BOOST = 1 << 13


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
    if len(queries) and screening.worthwhile(task, queries, 0, min_scores):
        found, left = _listed(task, queries, min_scores, bound=True)
        parts += [each[~np.isin(each.pairs.query, left)] for each in found]
        task.setup.bounds.screened += int(task.queries.lengths[queries].sum())
        task.setup.bounds.in_vain += int(task.queries.lengths[left].sum())
        queries = left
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


def _warm_up(task: Task, min_scores: Array) -> scans.WarmUp | None:
    """Long enough for a score to fall to that of chance."""
    statistics, boost = task.setup.statistics, int(min_scores.max(initial=0))
    if not statistics or boost > _LARGEST_BOOST:
        return None
    columns = _FALL_PER_RISE * statistics.parameters.alpha * boost
    return scans.WarmUp((int(columns) // 64 + 1) * 64, boost)


def _widened(task: Task, pairs: Pairs) -> Places:
    """From windows in which alignments first reach a score to stretches that hold them whole."""
    queries, reach = task.queries.letters, task.scoring.reach(task.queries.letters)
    assert reach is not None
    pairs = pairs[np.lexsort((pairs.target_start, pairs.target, pairs.query))]
    start = (pairs.target_start - reach[pairs.query]).clip(0)
    stop = np.minimum(pairs.target_stop + reach[pairs.query], task.targets.lengths[pairs.target])
    begins = begins_group(pairs.query, pairs.target)
    begins[1:] |= start[1:] >= stop[:-1]
    firsts = np.flatnonzero(begins)
    stop = np.maximum.reduceat(stop, firsts) if len(firsts) else stop
    pairs = replace(pairs[firsts], target_start=start[firsts], target_stop=stop)
    highest = positions.highest_scores(queries)[pairs.query]
    return Places(pairs, 0 * highest, queries.lengths[pairs.query], highest)


def _listed(
    task: Task, queries: Array, min_scores: Array, bound: bool
) -> tuple[list[Places], Array]:
    """And the queries for which the bound rules out too little."""
    slack, lengths = screening.slack(task) * bound, task.queries.lengths
    cut_offs, parts = min_scores - slack, []
    warmed: list[Pairs] = []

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
        if swept.block.warm_up:
            warmed.append(pairs)
            return
        parts_after = (counts[owners] - 1 - ranks_within(counts))[row]
        stop = lengths[pairs.query] - parts_after * shape.part_rows
        parts.append(Places(pairs, (stop - shape.part_rows).clip(0), stop, scores + slack))

    def from_pairs(pairs: Pairs) -> None:
        found = aligning.scores(task, pairs, cut_offs + slack)
        stop = lengths[found.pairs.query]
        parts.append(Places(found.pairs, 0 * stop, stop, found.score))

    sweeping.scan(
        task, queries, 0, from_sweep, from_pairs, bound, None, _warm_up(task, min_scores[queries])
    )
    parts += [_widened(task, Pairs.concatenate(warmed))] if warmed else []
    return parts, queries[cut_offs[queries] == screening.NEVER]
