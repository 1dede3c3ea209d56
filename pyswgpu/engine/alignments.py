"""From scored pairs to their alignments: the best, whether it stands alone, further ones."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.arrays import Array, Table
from pyswgpu.engine import blocking, pairs
from pyswgpu.engine.tables import Located, Paths, ScoredPairs
from pyswgpu.engine.task import Task


@dataclass(frozen=True)
class Alignments(Table):
    """`tied` marks a pair's best hit if another strand or place of that target scores the same,
    and all its further hits."""

    scored: ScoredPairs
    paths: Paths
    tied: Array

    def compacted(self) -> "Alignments":
        """Without the runs of rows that were dropped."""
        return replace(self, paths=replace(self.paths, runs=self.paths.runs.compacted()))


def of_scored(task: Task, scored: ScoredPairs) -> Alignments:
    located = pairs.locate(task, scored.pairs)
    wrong = scored.pairs[located.score != scored.score][:1]
    if len(wrong):
        with task.in_flight(wrong.query, wrong.target):
            task.device.fail("its score differs from that of the sweep")
    return of_located(task, replace(located, scored=scored))


def of_located(task: Task, located: Located) -> Alignments:
    return Alignments(located.scored, pairs.trace(task, located), _tied(task, located))


def _tied(task: Task, located: Located) -> Array:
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
        tied[doubtful] = pairs.locate(task, rest).score >= scored.score[doubtful]
    return tied


def with_further_hits(task: Task, best: Alignments, count: int, min_scores: Array) -> Alignments:
    """Waterman and Eggert: up to `count` hits for each pair, each the best that aligns no two
    letters that an earlier hit on its strand did. `min_scores` has a score for each pair."""
    strands, pair = len(task.strands), best.scored.pairs
    sides = pairs.on_every_strand(task, pair.query, pair.target)
    blocked = blocking.nothing(len(sides))
    found, latest, alive = [best], best, np.arange(len(best))
    for _ in range(count - 1):
        if not len(alive):
            break
        reverse, paths = latest.scored.pairs.reverse, latest.paths
        lengths = task.queries.lengths[latest.scored.pairs.query]
        first_rows = np.where(reverse, lengths - paths.query_end, paths.query_start)
        cells = blocking.aligned_cells(paths.runs, first_rows, paths.target_start)
        blocked = blocking.added(blocked, alive * strands + reverse * (strands - 1), cells)

        rows = np.add.outer(alive * strands, np.arange(strands)).ravel()
        located = pairs.locate(task, sides[rows], blocked[rows])
        chosen = pairs.better_strands(located.score, strands)
        good = located.score[chosen] >= np.maximum(min_scores[alive], 1)
        alive, chosen = alive[good], chosen[good]
        paths = pairs.trace(task, located[chosen], blocked[rows[chosen]])
        latest = Alignments(located.scored[chosen], paths, np.ones(len(alive), bool))
        found.append(latest)
    return Alignments.concatenate(found)
