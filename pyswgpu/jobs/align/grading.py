"""Gives hits their mapping qualities after their batch has left the device.

That is needed where the targets come in shards, since a query's pieces are known only once they
are merged. Python's results also wait, because most are never written as SAM or PAF.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine import rivals
from pyswgpu.engine.batches import Order
from pyswgpu.engine.clues import Clues
from pyswgpu.engine.rivals import Claims
from pyswgpu.engine.task import Setup
from pyswgpu.model import quality
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import pair_keys
from pyswgpu.pipeline.workers.base import Batch, Shard, Workers

Lender = Callable[[], AbstractContextManager[Workers]]


@dataclass(frozen=True)
class Searched:
    """Keeps what grading needs of one batch: the numbers of its `queries` in their source, and its
    `targets`. A batch of given pairs has neither targets nor clues."""

    queries: tuple[int, int]
    targets: Sequences | None = None
    shard: Shard | None = None
    clues: Clues | None = None


@dataclass(frozen=True)
class Grading:
    """Finds the mapping qualities of some batches' hits, on the workers that `lend` gives."""

    lend: Lender
    strands: tuple[bool, ...]
    skip_self: bool
    batches: tuple[Searched, ...]

    def joined(self, others: Sequence["Grading"]) -> "Grading":
        return replace(self, batches=tuple(it for each in (self, *others) for it in each.batches))

    def qualities(self, results: Results) -> Array:
        """Returns each hit's MAPQ. The hits may be any choice from these batches, in any order."""
        assert results.hits.quality is not None
        qualities = results.hits.quality.copy()
        if len(waiting := np.flatnonzero(qualities == quality.UNGRADED)):
            pieces = results.hits[waiting]  # those of one query begin at different letters
            keys = pair_keys(pieces.query, pieces.traced.query_start)
            _, once, again = np.unique(keys, True, True)
            claims = Claims.of(pieces[once], results.scoring, results.queries.lengths)
            best = np.full(len(claims), quality.NO_RIVAL)
            with self.lend() as workers:
                for batch in self.batches:
                    rows = np.array(batch.queries) - results.queries.first
                    if own := claims[(some := slice(*np.searchsorted(claims.query, rows)))]:
                        found = workers.call(self._batch_for(batch, own, results)).found
                        best[some] = np.maximum(best[some], found)
            qualities[waiting] = quality.against(results.scoring, claims.score, best)[again]
        return qualities

    def _batch_for(self, batch: Searched, claims: Claims, results: Results) -> Batch[Array]:
        queries = results.queries.between(*batch.queries)
        first = queries.first - results.queries.first
        targets = batch.targets
        if targets is None:
            targets = results.targets[first : first + len(queries)]
        target = claims.target - (targets.first - results.targets.first)
        claims = replace(claims, query=claims.query - first, target=target)
        step = partial(rivals.best_scores, claims, batch.clues, self.skip_self)
        order = Order(step, Setup(results.scoring, self.strands))
        return Batch(order, queries, targets, batch.shard, needs_ids=self.skip_self)
