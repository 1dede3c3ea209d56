"""Finds a long read's best target by sweeping only a *slice* of its letters.

The letters outside a slice add at most a match each. So an alignment that falls short of a perfect
score by D falls short by no more within the slice, and a slice somewhat longer than D matches must
show it. A short slice, the *probe*, first proposes a place, whose exact score gives D.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, merged_intervals
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import noting, sweeping
from pyswgpu.engine.search.candidates import NEVER
from pyswgpu.engine.search.ranking import Ranking
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model import quality
from pyswgpu.model.sequences import TERMINATOR, terminated

# No result depends on these. They are estimates: no benchmark of them is on record.
_LONGEST_SLICE = 0.75  # of its read; a longer one would save too little
_SPARE = 1 / 4  # a slice is longer than it must be by this share, so that short repeats miss it
_MOST_IN_VAIN = 0.75  # the share of a run's reads left unsettled, beyond which it stops trying


def settled(task: Task, queries: Array, min_scores: Array) -> ScoredPairs:
    """Returns the best target of those of the queries that slices settle, as `scan.best_targets`
    would. The others must be swept whole."""
    lengths, tally, match = task.queries.lengths, task.setup.bounds, task.scoring.best_pair
    rows = queries[_suit(task, lengths[queries])]
    if not len(rows) or tally.sliced_in_vain > _MOST_IN_VAIN * tally.sliced:
        return ScoredPairs.empty()
    proposed, cut_offs = _proposed(task, rows), np.full(len(lengths), NEVER)
    proposed = proposed[proposed.score >= min_scores[proposed.pairs.query]]
    query, scores = proposed.pairs.query, proposed.score
    cut_offs[query] = quality.least_rivals(task.scoring, scores) if task.notebook else scores

    lost = (lengths * match - cut_offs).clip(0)
    heights = LIMITS.telling_matches + np.ceil((1 + _SPARE) * lost / match).astype(np.int64)
    query = query[heights[query] <= _LONGEST_SLICE * lengths[query]]
    listed = _reaching(task, query, heights, heights * match - lost).pairs
    windows = _around(task, listed, task.scoring.longest_span(lengths, cut_offs))
    # A read that fits much of the targets is swept sooner than all that is aligned.
    columns = np.bincount(windows.query, windows.target_stop - windows.target_start)
    windows = windows[2 * columns[windows.query] <= task.targets.letters.total]
    found = _best(task, windows, cut_offs)
    tally.sliced += len(rows)
    tally.sliced_in_vain += len(rows) - len(found)
    return found


def _suit(task: Task, lengths: Array) -> Array:
    """Tells for queries of these lengths whether slices can settle them, and may save time."""
    scoring, targets = task.scoring, task.targets.letters
    applies = scoring.alphabet == "dna" and scoring.mode.local and not scoring.positional
    applies &= scoring.best_pair > 0 and scoring.extend > 0 and not scoring.ties.last_end
    applies &= not (task.mirror or task.swept_windows)
    is_long = lengths >= max(LIMITS.least_sliced_rows, LIMITS.probe_rows)
    return np.asarray(applies & is_long & (LIMITS.sliced_target_ratio * lengths <= targets.longest))


def _proposed(task: Task, rows: Array) -> ScoredPairs:
    """Returns each query's best alignment around the best match of its probe, if that is good."""
    every, lengths = np.ones(len(task.queries), np.int64), task.queries.lengths
    least, ranking = LIMITS.telling_matches * task.scoring.best_pair * every, Ranking(1)
    ranking.add(_reaching(task, rows, LIMITS.probe_rows * every, least))
    windows = _around(task, ranking.result().pairs, lengths * 5 // 8)
    return ScoredPairs(windows, solve(task, windows, 1).score)


def _reaching(task: Task, rows: Array, heights: Array, least: Array) -> ScoredPairs:
    """Sweeps the middle `heights` letters of the queries in `rows`, and returns the windows in
    which they score at `least` so much. A query that the sweep cannot take whole gets none."""
    letters, parts = task.queries.letters, [ScoredPairs.empty()]
    is_swept = np.isin(np.arange(len(letters)), rows)
    start = (letters.lengths - heights * is_swept) // 2
    slices = terminated(letters.part(start, start + heights * is_swept))
    slices.data[slices.starts + slices.lengths] = ord(TERMINATOR)

    def from_sweep(swept: Swept) -> None:
        count, pieces = len(swept.queries), len(swept.block.pieces)
        cells = len(task.strands) * count * pieces
        table = task.device.download(swept.buffers["table"], np.int32, cells).reshape(-1, pieces)
        # The reverse strand's rows follow the forward one's, in the opposite order.
        own = np.append(np.arange(count), np.arange(count)[::-1])[: len(table)]
        row, piece = np.nonzero(table >= least[swept.queries[own], None])
        pairs = swept.pairs(task, own[row], row // count, piece)
        parts.append(ScoredPairs(pairs, table[row, piece].astype(np.int64)))

    def from_pairs(pairs: Pairs) -> None:
        is_swept[pairs.query] = False

    own = replace(task, queries=replace(task.queries, letters=slices), notebook=None)
    sweeping.scan(own, rows, None, from_sweep, from_pairs)
    found = ScoredPairs.concatenate(parts)
    return found[is_swept[found.pairs.query]]


def _around(task: Task, windows: Pairs, reach: Array) -> Pairs:
    """Widens the windows on both sides by their query's `reach`, and merges those that overlap."""
    if not len(windows):
        return windows
    windows = windows[np.lexsort((windows.target, windows.reverse, windows.query))]
    start = (windows.target_start - reach[windows.query]).clip(0)
    stop = windows.target_stop + reach[windows.query]
    stop = np.minimum(stop, task.targets.lengths[windows.target])
    owners = np.cumsum(begins_group(windows.query, windows.reverse, windows.target))
    order, firsts = merged_intervals(owners, start, stop)
    stop = np.maximum.reduceat(stop[order], firsts)
    return replace(windows[order[firsts]], target_start=start[order[firsts]], target_stop=stop)


def _best(task: Task, windows: Pairs, cut_offs: Array) -> ScoredPairs:
    """Returns each query's best window, narrowed to its alignment. The windows hold all that
    reaches their query's cut-off, so they are also the clues to its rivals."""
    ends = solve(task, windows, cut_offs[windows.query], guessing=False)
    reached = ends.score >= cut_offs[windows.query]
    windows, ends, ranking = windows[reached], ends[reached], Ranking(1)
    if task.notebook:
        queries = np.unique(windows.query)
        task.notebook.begin_scan(queries)
        task.notebook.add(noting.leads_of(windows, ends.score, exact=True))
        task.notebook.note_unlisted(queries, cut_offs[queries])
    span = task.scoring.longest_span(task.queries.lengths[windows.query], ends.score)
    start, stop = np.maximum(windows.target_start, ends.column - span), ends.column.astype(np.int64)
    ranking.add(ScoredPairs(replace(windows, target_start=start, target_stop=stop), ends.score))
    return ranking.result()
