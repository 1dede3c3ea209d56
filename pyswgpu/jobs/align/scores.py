"""Fills a table with the score of every query against every target."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine import flow
from pyswgpu.engine.batches import Order
from pyswgpu.inputs.blocks import chained
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run
from pyswgpu.pipeline.pipeline import Pipeline, is_small
from pyswgpu.pipeline.setups import setup_for
from pyswgpu.pipeline.workers.base import Workers

# No result depends on these. They are estimates, not tuned.
_HALVING_STEPS = 16  # a symmetric table's triangle is covered by at least so many batches
_BATCH_SCORES = 1 << 26  # the host copies so many scores while the device does the next batch


def score_table(
    workers: Workers, scoring: ScoringSource, queries: Sequences, targets: Sequences
) -> Array:
    """Returns the scores, with a row for each query. Of a large table that is symmetric, only one
    triangle is computed."""
    pipeline = Pipeline(workers, _ScoreTable(scoring))
    (scores,) = pipeline.stream(chained(queries), chained(targets), is_small(queries, targets))
    return scores


@dataclass(frozen=True)
class _ScoreTable:
    """This job yields one table for each block of queries."""

    scoring: ScoringSource

    def results(self, run: Run) -> Generator[Array, None, None]:
        return (self._table(run, queries, run.targets) for queries in run.queries)

    def _table(self, run: Run, queries: Sequences, targets: Sequences) -> Array:
        setup = setup_for(self.scoring, queries, targets)
        large = queries.letters.total**2 * _HALVING_STEPS > run.workers.first_batch_cells
        halved = large and setup.scoring.symmetric and queries.first == targets.first
        halved = halved and queries.letters.equals(targets.letters)
        steps = max(len(queries) * len(targets) // _BATCH_SCORES + 1, _HALVING_STEPS * halved)
        order = Order(partial(flow.score_table, halved=halved), setup)
        work = Pass(order, lambda: len(queries) // steps + 1)
        whole = np.empty((len(queries), len(targets)), np.int32)
        with closing(run.batches(chained(queries), lambda _: work)) as done:
            for shards in done:
                row = shards[0][0].queries.first - queries.first
                rows = slice(row, row + len(shards[0][1]))
                for batch, scores in shards:
                    column = batch.targets.first - targets.first
                    whole[rows, column : column + scores.shape[1]] = scores
                if halved:
                    whole[rows, :row] = whole[:row, rows].T
        return setup.scoring.in_points(whole)
