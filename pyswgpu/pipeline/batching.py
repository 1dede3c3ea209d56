"""Cuts a run's work into batches, and has the workers carry them out."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pyswgpu.base.background import in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order, Outcome, T
from pyswgpu.engine.task import BoundsTally
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, Shard, Workers
from pyswgpu.plan import shards
from pyswgpu.plan.pacing import Pacer

R = TypeVar("R")

_PAIR_CELL_COST = 4  # the sweep is about that much faster
_SPARE_BATCHES = 2  # ready for when a device becomes free


class Batcher:
    """For one run, whose speed it learns."""

    def __init__(self, workers: Workers, needs_ids: bool, threads: bool) -> None:
        workers.check_usable()
        self._workers, self._needs_ids, self._threads = workers, needs_ids, threads
        self._pacer = Pacer(workers.first_batch_cells, workers.devices)
        self._bounds = BoundsTally()
        self._shards: list[Sequences] = []

    def all_against_all(
        self,
        order: Order[T],
        query_blocks: Iterable[Sequences],
        targets: Sequences,
        most: Callable[[], int],
        score_rows: bool = False,
        together: int = 1,
    ) -> Generator[Batch[T], None, None]:
        """Each batch has at most so many queries when it is cut, and comes once for each shard.
        If queries go `together` in groups, no batch divides one, and `most` counts groups."""
        workers, pacer, scoring = self._workers, self._pacer, order.setup.scoring
        for queries in query_blocks:
            scoring.check_letters(queries)
            scoring.check_range(queries, targets, paired=False)
            parts = self._shards = self._shards or shards.of_targets(
                targets, queries, workers.devices, workers.first_batch_cells, workers.shard_letters
            )
            columns = (targets.letters.total + len(targets) + 1) * len(order.setup.strands)
            costs = (queries.lengths + 1.0).reshape(-1, together).sum(axis=1) * (
                columns / len(parts)
            )
            filling = score_rows * workers.filling_rows * columns / len(parts)
            for rows, cells in pacer.batches(costs, most, len(parts), filling):
                some = queries[rows.start * together : rows.stop * together]
                short = pacer.is_short(cells, some.letters.total)
                for number, part in enumerate(parts):
                    shard = Shard(targets, number, len(parts))
                    yield Batch(order, some, part, shard, short, self._needs_ids, cells)

    def in_pairs(
        self, order: Order[T], queries: Sequences, targets: Sequences
    ) -> Iterator[Batch[T]]:
        order.setup.scoring.check_letters(queries)
        order.setup.scoring.check_range(queries, targets, paired=True)
        # A few batches at a time, so that the first need not wait for the sizes of millions.
        step = LIMITS.batch_paths * self._workers.devices
        for start in range(0, max(len(queries), 1), step):
            some, partners = queries[start : start + step], targets[start : start + step]
            costs = (some.lengths + 1.0) * (partners.lengths + 1.0)
            costs *= _PAIR_CELL_COST * len(order.setup.strands)
            for rows, cells in self._pacer.batches(costs, lambda: LIMITS.batch_paths):
                short = self._pacer.is_short(cells)
                yield Batch(order, some[rows], partners[rows], None, short, self._needs_ids, cells)

    def carry_out(
        self, batches: Generator[Batch[T], None, None]
    ) -> Generator[tuple[Batch[T], T], None, None]:
        """In order, and only as far ahead as keeps the workers busy."""
        return self.carry_out_by(self._workers.call, batches)

    def carry_out_by(
        self, call: Callable[[Batch[T]], Outcome[R]], batches: Generator[Batch[T], None, None]
    ) -> Generator[tuple[Batch[T], R], None, None]:
        return self.in_order(partial(self._call, call), batches)

    def in_order(
        self, work: Callable[[T], R], items: Generator[T, None, None]
    ) -> Generator[R, None, None]:
        """`map`, for work that waits for a device."""
        workers = self._workers
        if not self._threads:
            return (work(item) for item in items)
        return in_order(
            work, items, workers.most_width, ahead=lambda: workers.width + _SPARE_BATCHES
        )

    def _call(self, call: Callable[[Batch[T]], Outcome[R]], batch: Batch[T]) -> tuple[Batch[T], R]:
        order = Order(batch.order.step, replace(batch.order.setup, bounds=self._bounds))
        outcome = call(replace(batch, order=order))
        self._bounds = outcome.bounds
        self._pacer.learn(batch.cells, outcome.seconds)
        return batch, outcome.found
