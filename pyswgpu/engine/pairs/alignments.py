"""From scored pairs to their alignments: the best, whether it stands alone, further ones."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.engine.pairs import aligning, blocking
from pyswgpu.engine.pairs.tables import Ends, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable


def of_scored(task: Task, scored: ScoredPairs, ties: bool) -> HitTable:
    located = aligning.locate(task, scored.pairs)
    wrong = scored.pairs[located.score != scored.score][:1]
    if len(wrong):
        with task.in_flight(wrong.query, wrong.target):
            task.device.fail("its score differs from that of the sweep")
    return of_located(task, replace(located, scored=scored), ties)


def of_located(task: Task, located: Ends, ties: bool) -> HitTable:
    """With `ties`, a hit is tied if another strand or place of its target scores the same."""
    return located.scored.hits(
        aligning.trace(task, located), _tied(task, located) if ties else None
    )


def _tied(task: Task, located: Ends) -> Array:
    """The best hit has the smallest end, so a tie that does not overlap it lies beyond that end.
    Only where the scores so far leave room for one is the rest of the target aligned again."""
    scored, end = located.scored, located.column
    tied: Array = scored.last_window_start >= end
    latest = np.where(
        scored.last_window_stop > scored.pairs.target_stop,
        scored.last_window_stop,
        located.last_column,
    )
    fewest_letters = np.maximum(scored.score // max(task.scoring.best_pair, 1), 1)
    doubtful = np.flatnonzero(~tied & (latest - end >= fewest_letters))
    if len(doubtful):
        rest = replace(scored.pairs, target_start=end, target_stop=scored.last_window_stop)[
            doubtful
        ]
        tied[doubtful] = aligning.locate(task, rest).score >= scored.score[doubtful]
    return tied


def with_further_hits(task: Task, best: HitTable, count: int, min_scores: Array) -> HitTable:
    """Waterman and Eggert: up to `count` hits for each pair, each the best that aligns no two
    letters that an earlier hit on its strand did. `min_scores` has a score for each pair."""
    strands = len(task.strands)
    sides = aligning.on_every_strand(task, best.query, best.target)
    blocked = Ragged.blank(len(sides), np.int64)
    found, latest, alive = [best], best, np.arange(len(best))
    for _ in range(count - 1):
        if not len(alive):
            break
        reverse, paths = latest.reverse, latest.traced
        lengths = task.queries.lengths[latest.query]
        first_rows = np.where(reverse, lengths - paths.query_end, paths.query_start)
        cells = blocking.aligned_cells(paths.runs, first_rows, paths.target_start)
        blocked = blocking.added(blocked, alive * strands + reverse * (strands - 1), cells)

        rows = np.add.outer(alive * strands, np.arange(strands)).ravel()
        located = aligning.locate(task, sides[rows], blocked[rows])
        chosen = aligning.better_strands(located.score, strands)
        good = located.score[chosen] >= np.maximum(min_scores[alive], 1)
        alive, chosen = alive[good], chosen[good]
        paths = aligning.trace(task, located[chosen], blocked[rows[chosen]])
        latest = located.scored[chosen].hits(paths, None if best.tied is None else alive >= 0)
        found.append(latest)
    return HitTable.concatenate(found)
