"""Lists every region of the matrix in which a query may reach its threshold. It is for queries that
are score rows (a PSSM)."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Table, merged_intervals, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import cutting, rows, screening, sweeping
from pyswgpu.engine.search.candidates import NEVER, Lister
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions
from pyswgpu.model.tables import pair_keys
from pyswgpu.plan import classes, scans, sweeps
from pyswgpu.plan.bounds import Bound
from pyswgpu.plan.shapes import PART_ROWS

# The highest threshold for which a warm-up is used. A warm-up begins with that score, which must
# leave room in a 16-bit cell. No result depends on it, and it is not tuned.
_LARGEST_BOOST = 1 << 13


@dataclass(frozen=True)
class Candidates(Table):
    """Holds regions in which a hit may end: the query's rows from `first_row` to `stop_row`,
    against the pair's interval of the target.

    `bound` is an upper bound for every alignment that ends there, and has its highest score at its
    end. It may begin anywhere before.
    """

    pairs: Pairs
    first_row: Array
    stop_row: Array
    bound: Array

    @classmethod
    def empty(cls) -> "Candidates":
        none = np.arange(0)
        return cls(ScoredPairs.empty().pairs, none, none, none)


def reaching(task: Task, min_scores: Array) -> Candidates:
    """Sweeps the queries against the targets, and returns the candidates. Every alignment that
    reaches its query's threshold in `min_scores` at its end, and is at its highest there, ends in
    one of them."""
    if not (cut := cutting.in_pieces(task, warm_up_for(task, min_scores))):
        return _reaching_uncut(task, min_scores, 0 * min_scores)
    found = _reaching_uncut(cut.task, min_scores[cut.owner], cut.warm_up)
    piece, pairs = found.pairs.query, replace(found.pairs, query=cut.owner[found.pairs.query])
    # A piece shows where an alignment ends, but not its score.
    highest = positions.highest_scores(task.queries.letters)[pairs.query]
    bound, start = np.where(cut.is_whole[piece], found.bound, highest), cut.start[piece]
    return Candidates(pairs, start + found.first_row, start + found.stop_row, bound)


def _reaching_uncut(task: Task, min_scores: Array, unscored: Array) -> Candidates:
    """Returns the candidates of the queries as they are. It tries an upper bound first, and then
    the exact sweep for the queries that this leaves with too many."""
    queries, parts = np.flatnonzero(task.queries.lengths), [Candidates.empty()]
    if len(queries) and (bound := screening.chosen_bound(task, queries, 0, min_scores)):
        if task.queries.letters.longest <= PART_ROWS and (letters := rows.as_letters(task)):
            by_letters, queries = _by_letters(letters, queries, min_scores, bound)
            parts.append(by_letters)
        found, left = _listed(task, queries, min_scores, unscored, bound)
        parts += [each[~np.isin(each.pairs.query, left)] for each in found]
        task.setup.bounds.screened += int(task.queries.lengths[queries].sum())
        task.setup.bounds.in_vain += int(task.queries.lengths[left].sum())
        queries = left
    return Candidates.concatenate(parts + _listed(task, queries, min_scores, unscored, None)[0])


def _by_letters(
    letters: Task, queries: Array, min_scores: Array, bound: Bound
) -> tuple[Candidates, Array]:
    """Bounds the queries by their plain `letters`. Returns their candidates, and the queries that
    would have too many, as those of biased composition do."""
    unscored, left = 0 * min_scores, queries[:0]
    if sample := letters.sampled():
        left = _listed(sample, queries, min_scores, unscored, bound)[1]
    parts, also_left = _listed(letters, np.setdiff1d(queries, left), min_scores, unscored, bound)
    found = Candidates.concatenate([Candidates.empty(), *parts])
    return found[~np.isin(found.pairs.query, also_left)], np.union1d(left, also_left)


def all_scores(task: Task) -> Array:
    """Returns the best score of each pair, with a row for each query and a column for each target.
    It is for short targets, since windows with a warm-up give only upper bounds."""
    every = np.arange(len(task.queries))
    table = np.zeros((len(task.queries), len(task.targets)), int)
    for found in _listed(task, every, np.ones_like(every), 0 * every, None)[0]:
        np.maximum.at(table, (found.pairs.query, found.pairs.target), found.bound)
    return table


def warm_up_for(task: Task, min_scores: Array) -> classes.WarmUp | None:
    """Returns the warm-up for these thresholds, or None if there can be none.

    A window begins with the highest threshold for its score, and its warm-up is the overlap in
    which nothing counts yet. That is made long enough for such a score to fall to that of chance.
    """
    statistics, boost = task.setup.statistics, int(min_scores.max(initial=0))
    if not statistics or boost > _LARGEST_BOOST:
        return None
    columns = LIMITS.fall_per_rise * statistics.parameters.alpha * boost
    return classes.WarmUp((int(columns) // 64 + 1) * 64, boost)


def widened(task: Task, pairs: Pairs) -> tuple[Array, Pairs]:
    """Widens the intervals of the targets so that they hold whole any alignment that ends in them,
    and merges those of a pair that then overlap. Returns them after one row of `pairs` for each."""
    reach = task.scoring.reach(task.queries.letters)
    start = pairs.target_start * 0 if reach is None else pairs.target_start - reach[pairs.query]
    start = start.clip(0)
    pair = np.unique(pair_keys(pairs.query, pairs.target), return_inverse=True)[1]
    order, firsts = merged_intervals(pair, start, pairs.target_stop)
    own, stop = order[firsts], np.maximum.reduceat(pairs.target_stop[order], firsts)
    return own, replace(pairs[own], target_start=start[own], target_stop=stop)


def _listed(
    task: Task, queries: Array, min_scores: Array, unscored: Array, bound: Bound | None
) -> tuple[list[Candidates], Array]:
    """Sweeps these queries, with the upper `bound` or else exactly. Returns the candidates, and the
    queries for which the bound rules out too little. Each query's first `unscored` rows are a
    warm-up, and do not count."""
    lengths, highest = task.queries.lengths, rows.perfect_scores(task)
    cut_offs, parts = min_scores.copy(), []

    def from_sweep(swept: Swept) -> None:
        shape, pieces = swept.block.sweep.shape, len(swept.block.pieces)
        counts = shape.parts(lengths[swept.queries])
        owners = np.repeat(np.arange(len(counts)), counts)
        candidates = Lister(task, swept, len(owners), strands=1)
        query = swept.queries[owners]
        stops = lengths[query] - (counts[owners] - 1 - ranks_within(counts)) * shape.part_rows
        counted = stops > unscored[query]
        found = candidates.counts(np.where(counted, cut_offs[query], NEVER))
        too_many = np.bincount(owners, found) > counts * scans.most_candidates(pieces)
        if bound:
            cut_offs[swept.queries[too_many]] = NEVER
        own_cut_offs = np.where(counted, cut_offs[query], NEVER)
        if bound or not too_many.any():
            row, piece, scores = candidates.listed(own_cut_offs)
        else:
            table = task.device.download(swept.buffers["table"], np.int32, len(owners) * pieces)
            row, piece = np.nonzero(table.reshape(-1, pieces) >= own_cut_offs[:, None])
            scores = table[row * pieces + piece].astype(np.int64)
        pairs = swept.pairs(task, owners[row], 0 * row, piece)
        stop, most = stops[row], highest[pairs.query]
        scores = most if swept.block.warm_up else np.minimum(scores, most)
        parts.append(Candidates(pairs, (stop - shape.part_rows).clip(0), stop, scores))

    def from_pairs(pairs: Pairs) -> None:
        found = aligning.scores(task, pairs, cut_offs)
        stop = lengths[found.pairs.query]
        parts.append(Candidates(found.pairs, 0 * stop, stop, found.score))

    # Its boost would rule narrow cells out, also where no target is cut into windows.
    is_whole = classes.hardly_any_long(task.targets.letters, sweeps.LONGEST_COLUMNS)
    warm_up = None if is_whole else warm_up_for(task, min_scores[queries])
    takers, filling = (from_sweep, from_pairs), scans.Filling.LISTED
    sweeping.scan(task, queries, 0, *takers, bound=bound, warm_up=warm_up, filling=filling)
    return parts, queries[cut_offs[queries] == NEVER]
