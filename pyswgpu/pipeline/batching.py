"""Cuts a run's work into batches, and has the workers carry them out."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from pyswgpu.base.background import in_order
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order, Outcome, T
from pyswgpu.engine.task import BoundsTally
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, Shard, Workers
from pyswgpu.plan import pacing, shards
from pyswgpu.plan.pacing import Pacer

R = TypeVar("R")

# No result depends on these. They are estimates, not tuned.
_PAIR_CELL_COST = 4  # a cell of a given pair takes about so many times as long as one of the sweep
_SPARE_BATCHES = 2  # so many are cut ahead, ready for when a device becomes free


@dataclass(frozen=True)
class Pass(Generic[T]):
    """A job's plan for taking its queries through the targets once.

    A device carries out the `order` for each batch. `most_queries` is asked whenever a batch is
    cut, so a job may raise its answer as it learns how few hits there are.
    """

    order: Order[T]
    most_queries: Callable[[], int]
    checked: Callable[[Sequences], Sequences] = lambda queries: queries  # may refuse a block
    needs_ids: bool = False  # whether the step reads ids, which must then travel to the workers
    needs_whole_queries: bool = False  # whether their descriptions and qualities must travel too
    fillings: tuple[float, ...] = ()  # shares of `filling_rows`, of which a CPU needs one at once
    judges_hits: bool = False  # whether the host takes many steps for a batch, while a GPU waits
    tapers: bool = False  # whether a GPU takes the last batch in parts, to hide the host's work
    together: int = 1  # no batch divides a group of so many queries; `most_queries` counts groups
    sharded: bool = True  # whether the targets may be divided among the devices
    columns: float | None = None  # the cells that a query's letter costs, if targets are not swept


class Batcher:
    """A batcher serves one run. It sizes each batch by the speed of the earlier ones. Unless
    `threads` is set, all the work is done in the caller's thread."""

    def __init__(self, workers: Workers, threads: bool) -> None:
        workers.check_usable()
        self._workers, self._threads = workers, threads
        self._pacer = Pacer(workers.first_batch_cells, workers.devices)
        self._bounds = BoundsTally()
        self._shards: list[Sequences] = []

    def for_other_targets(self) -> "Batcher":
        """Returns a batcher that shares only what this one learns of the devices' speed."""
        other = Batcher(self._workers, self._threads)
        other._pacer = self._pacer
        return other

    def all_against_all(
        self, work: Pass[T], query_blocks: Iterable[Sequences], targets: Sequences
    ) -> Iterator[Batch[T]]:
        """Cuts the queries into batches, and yields each once for every shard of the targets."""
        workers, pacer, setup, group = self._workers, self._pacer, work.order.setup, work.together
        host_is_busy = work.judges_hits and not workers.filling_rows  # unless the device is a CPU
        for queries in map(work.checked, query_blocks):
            setup.scoring.check_letters(queries)
            setup.scoring.check_range(queries, targets, paired=False)
            parts = self._shards_for(queries, targets) if work.sharded else [targets]
            swept = (targets.letters.total + len(targets) + 1) * len(setup.strands)
            columns = work.columns or swept
            costs = (queries.lengths + 1.0).reshape(-1, group).sum(axis=1) * (columns / len(parts))
            fillings = [
                each * workers.filling_rows * columns / len(parts) for each in work.fillings
            ]
            batches = pacer.batches(costs, work.most_queries, len(parts), fillings)
            is_last_on_gpus = not (workers.filling_rows or queries.letters_after)
            if work.tapers and is_last_on_gpus and targets.letters.total <= LIMITS.tapered_targets:
                batches = pacing.tapered(batches, costs, queries.lengths * len(setup.strands))
            for rows, cells in batches:
                some = queries[rows.start * group : rows.stop * group]
                short = host_is_busy or pacer.is_short(cells, some.letters.total)
                for number, part in enumerate(parts):
                    shard = Shard(targets, number, len(parts))
                    batch = Batch(work.order, some, part, shard, short, work.needs_ids, cells)
                    yield replace(batch, needs_whole_queries=work.needs_whole_queries)

    def _shards_for(self, queries: Sequences, targets: Sequences) -> list[Sequences]:
        """The run's first queries decide, so that each shard travels to its worker only once."""
        workers = self._workers
        self._shards = self._shards or shards.of_targets(
            targets, queries, workers.devices, workers.first_batch_cells, workers.shard_letters
        )
        return self._shards

    def in_pairs(self, work: Pass[T], queries: Sequences, targets: Sequences) -> Iterator[Batch[T]]:
        """Cuts both sides into batches at the same records."""
        order, queries = work.order, work.checked(queries)
        order.setup.scoring.check_letters(queries)
        order.setup.scoring.check_range(queries, targets, paired=True)
        # A few batches at a time, so that the first need not wait for the sizes of millions.
        step = work.most_queries() * self._workers.devices
        for start in range(0, max(len(queries), 1), step):
            some, partners = queries[start : start + step], targets[start : start + step]
            costs = (some.lengths + 1.0) * (partners.lengths + 1.0)
            costs *= _PAIR_CELL_COST * len(order.setup.strands)
            for rows, cells in self._pacer.batches(costs, work.most_queries):
                short = self._pacer.is_short(cells)
                yield Batch(order, some[rows], partners[rows], None, short, work.needs_ids, cells)

    def carry_out(
        self, call: Callable[[Batch[T]], Outcome[R]], batches: Generator[Batch[T], None, None]
    ) -> Generator[tuple[Batch[T], R], None, None]:
        """Yields each batch, in order, with what the `call` found for it."""
        return self.in_order(partial(self._call, call), batches)

    def in_order(
        self, work: Callable[[T], R], items: Generator[T, None, None]
    ) -> Generator[R, None, None]:
        """Maps `work` over the items, running only as far ahead as keeps the devices busy."""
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
