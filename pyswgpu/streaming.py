"""Cuts blocks of sequences into batches for the workers, and yields their results in order."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Generic

import numpy as np

from pyswgpu.arrays import Array
from pyswgpu.engine import flow
from pyswgpu.engine.batches import Order, T
from pyswgpu.engine.flow import Finished
from pyswgpu.engine.pacing import Pacer
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import BoundsTally, Task
from pyswgpu.errors import OptionError
from pyswgpu.inputs.blocks import Blocks, Range, in_step, within
from pyswgpu.plan import shards
from pyswgpu.results import Results
from pyswgpu.schemes import FixedScoring, ScoringOptions
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics import published, simulation
from pyswgpu.statistics.karlin_altschul import Parameters, Statistics
from pyswgpu.workers.base import Shard, Work, Workers
from pyswgpu.workers.window import in_window

_PAIR_CELL_COST = 4  # the sweep is about that much faster


@dataclass(frozen=True)
class _Call(Generic[T]):
    """One batch against some of `targets`."""

    order: Order[T]
    work: Work
    cells: float
    targets: Sequences

    @property
    def shards(self) -> int:
        return self.work.shard.count if self.work.shard else 1


@dataclass(frozen=True)
class Run:
    """The streams yield at least once, so that even a run without queries has a header."""

    workers: Workers
    options: ScoringOptions | FixedScoring
    parameters: dict[Scoring, Parameters | None]  # found so far, by any run of the Aligner
    selection: Selection = Selection()  # noqa: RUF009 (it is frozen)
    query_range: Range = (0, None)
    target_range: Range = (0, None)

    def part(self, start: int, stop: int | None, paired: bool) -> "Run":
        """The same run for these of its queries, counted from its first."""

        def narrowed(records: Range) -> Range:
            return records[0] + start, records[1] if stop is None else records[0] + stop

        targets = narrowed(self.target_range) if paired else self.target_range
        return replace(self, query_range=narrowed(self.query_range), target_range=targets)

    def search(
        self, query_blocks: Blocks, all_targets: Sequences
    ) -> Generator[Results, None, None]:
        targets, pacer = all_targets.between(*self.target_range), self._pacer()
        database = all_targets.letters.total, len(all_targets)

        def calls() -> Generator[_Call[Finished], None, None]:
            with closing(within(query_blocks, self.query_range)) as blocks:
                first = next(blocks)
                order = self._order(partial(flow.search, self.selection), first, targets)
                order = replace(order, statistics=self._statistics(order.scoring, database))
                most = flow.most_queries(self.selection, len(targets))
                yield from self._all_against_all(
                    order, chain([first], blocks), targets, most, pacer
                )

        with self._keeping(targets), closing(self._carry_out(calls(), pacer)) as done:
            for call, found in done:
                parts = [(call, found), *islice(done, call.shards - 1)]
                firsts = [each.work.targets.first - targets.first for each, _ in parts]
                found = flow.merged(self.selection, [part for _, part in parts], firsts)
                yield from _results(call, found, paired=False).in_parts()

    def paired(self, query_blocks: Blocks, target_blocks: Blocks) -> Generator[Results, None, None]:
        pacer = self._pacer()

        def calls() -> Generator[_Call[Finished], None, None]:
            with (
                closing(within(query_blocks, self.query_range)) as query_side,
                closing(within(target_blocks, self.target_range)) as target_side,
            ):
                for queries, targets in in_step(query_side, target_side):
                    order = self._order(partial(flow.paired, self.selection), queries, targets)
                    order.scoring.check_letters(queries)
                    order.scoring.check_range(queries, targets, paired=True)
                    order = replace(order, statistics=self._statistics(order.scoring, None))
                    yield from self._in_pairs(order, queries, targets, pacer)

        with closing(self._carry_out(calls(), pacer)) as done:
            for call, found in done:
                yield _results(call, found, paired=True)

    def scores(self, queries: Sequences, targets: Sequences) -> Array:
        order, pacer = self._order(flow.score_table, queries, targets), self._pacer()
        table = np.empty((len(queries), len(targets)), np.int32)
        calls = self._all_against_all(order, iter([queries]), targets, len(queries), pacer)
        with self._keeping(targets), closing(self._carry_out(calls, pacer)) as done:
            for call, scores in done:
                row = call.work.queries.first - queries.first
                column = call.work.targets.first - targets.first
                table[row : row + scores.shape[0], column : column + scores.shape[1]] = scores
        return table / order.scoring.scale if order.scoring.scale > 1 else table

    @contextmanager
    def _keeping(self, targets: Sequences) -> Iterator[None]:
        try:
            yield
        finally:
            self.workers.unload(targets)

    def _pacer(self) -> Pacer:
        self.workers.check_usable()
        return Pacer(self.workers.first_batch_cells, self.workers.devices)

    def _order(self, step: Callable[[Task], T], queries: Sequences, targets: Sequences) -> Order[T]:
        scoring = self.options.for_sequences(queries, targets)
        scoring.check_letters(targets)
        return Order(step, scoring, self.options.strands(scoring), None, BoundsTally())

    def _all_against_all(
        self,
        order: Order[T],
        query_blocks: Iterator[Sequences],
        targets: Sequences,
        most_queries: int,
        pacer: Pacer,
    ) -> Generator[_Call[T], None, None]:
        workers = self.workers
        parts: list[Sequences] = []
        for queries in query_blocks:
            order.scoring.check_letters(queries)
            order.scoring.check_range(queries, targets, paired=False)
            parts = parts or shards.of_targets(
                targets, queries, workers.devices, workers.first_batch_cells, workers.shard_letters
            )
            width = (targets.letters.total + len(targets) + 1) * len(order.strands) / len(parts)
            for rows, cells in pacer.batches(
                (queries.lengths + 1.0) * width, most_queries, len(parts)
            ):
                batch, short = queries[rows], pacer.is_short(cells)
                for number, part in enumerate(parts):
                    shard = Shard(targets, number, len(parts))
                    work = Work(batch, part, shard, short, self.selection.skip_self)
                    yield _Call(order, work, cells, targets)

    def _in_pairs(
        self, order: Order[T], queries: Sequences, targets: Sequences, pacer: Pacer
    ) -> Iterator[_Call[T]]:
        # A few batches at a time, so that the first need not wait for the sizes of millions.
        step = flow.MOST_PATHS * self.workers.devices
        for start in range(0, max(len(queries), 1), step):
            some, partners = queries[start : start + step], targets[start : start + step]
            costs = (some.lengths + 1.0) * (partners.lengths + 1.0)
            costs *= _PAIR_CELL_COST * len(order.strands)
            for rows, cells in pacer.batches(costs, flow.MOST_PATHS):
                short = pacer.is_short(cells)
                work = Work(some[rows], partners[rows], None, short, self.selection.skip_self)
                yield _Call(order, work, cells, work.targets)

    def _carry_out(
        self, calls: Generator[_Call[T], None, None], pacer: Pacer
    ) -> Generator[tuple[_Call[T], T], None, None]:
        bounds = BoundsTally()

        def make(call: _Call[T]) -> tuple[_Call[T], T]:
            nonlocal bounds
            outcome = self.workers.call(replace(call.order, bounds=bounds), call.work)
            bounds = outcome.bounds
            pacer.learn(call.cells, outcome.seconds)
            return call, outcome.found

        return in_window(make, calls, self.workers)

    def _statistics(self, scoring: Scoring, database: tuple[int, int] | None) -> Statistics | None:
        if scoring not in self.parameters:
            found = None
            if scoring.mode.local and isinstance(self.options, ScoringOptions):
                found = published.lookup(scoring) or simulation.estimate(self.workers, scoring)
            self.parameters[scoring] = found
        if parameters := self.parameters[scoring]:
            return Statistics(parameters, database)
        if self.selection.max_evalue is not None and not self.selection.evalue_optional:
            raise OptionError(
                "max-evalue needs E-values, and this scoring has none: chance alignments under it "
                "grow with the sequences (the linear regime) or never score; raise the penalties"
            )
        return None


def _results(call: _Call[Finished], found: Finished, paired: bool) -> Results:
    order, queries, targets = call.order, call.work.queries, call.targets
    if paired:
        pairs, cells = len(queries), int((queries.lengths * 1.0 * targets.lengths).sum())
    else:
        pairs, cells = len(queries) * len(targets), queries.letters.total * targets.letters.total
    return Results(
        order.scoring,
        order.statistics,
        queries,
        targets,
        found.scored,
        found.paths,
        found.unique,
        pairs,
        cells * len(order.strands),
    )
