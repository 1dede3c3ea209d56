"""The seam between a job, which knows what to compute, and the run that has it done."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Protocol, TypeVar

from pyswgpu.engine.batches import Outcome
from pyswgpu.errors import KernelFault
from pyswgpu.inputs.blocks import Blocks, Range, chained, enough_pairs, in_step, within
from pyswgpu.inputs.reading import ALL_RECORDS
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.batching import Batcher, Pass
from pyswgpu.pipeline.workers.base import Batch, T, Workers

R = TypeVar("R")
Yielded = TypeVar("Yielded", covariant=True)
Stream = Generator[Results, None, None]


class Job(Protocol[Yielded]):
    """A job turns a run's inputs into the results of one verb."""

    def results(self, run: "Run") -> Generator[Yielded, None, None]:
        """Yields the results in the order of the queries. It yields at least once, so that even a
        run without queries gets its header written."""


class HitJob(Job[Results], Protocol):
    """A job whose results are hits, which every output format can write."""

    @property
    def scoring(self) -> ScoringSource: ...


class Run:
    """A run gives a job its inputs, and has the workers carry out the job's batches.

    `queries` are narrowed to their range.
    """

    def __init__(
        self,
        workers: Workers,
        batcher: Batcher,
        queries: Blocks,
        targets: Blocks,
        ranges: tuple[Range, Range] = (ALL_RECORDS, ALL_RECORDS),
    ) -> None:
        self.workers, self._batcher = workers, batcher
        self._query_blocks, self._target_blocks = queries, targets
        self._query_range, self._target_range = ranges
        self.queries = within(queries, self._query_range)
        self._all_targets: Sequences | None = None

    @contextmanager
    def part(self, queries: Sequences, targets: Sequences) -> Iterator["Run"]:
        """Opens a run on the same workers, for a job that searches among sequences of its own."""
        batcher = self._batcher.for_other_targets()
        try:
            with closing(Run(self.workers, batcher, chained(queries), chained(targets))) as run:
                yield run
        except KernelFault as fault:  # its numbers of records are not those of the user's files
            fault.query_range = fault.target_range = None
            raise

    def every_query(self) -> Sequences:
        """Reads all the queries at once, whatever their range. `queries` then stream from those."""
        every = Sequences.concatenate(list(self._query_blocks))
        self.queries = within(chained(every), self._query_range)
        return every

    def close(self) -> None:
        """Lets the workers drop their copies of the targets."""
        if self._all_targets is not None:
            self.workers.unload(self.targets)

    @cached_property
    def targets(self) -> Sequences:
        """The targets in the run's range, all at once."""
        return self._every_target().between(*self._target_range)

    @property
    def database_size(self) -> tuple[int, int]:
        """The letters and the records of all the targets, so that no range changes an E-value."""
        return self._every_target().letters.total, len(self._every_target())

    def _every_target(self) -> Sequences:
        if self._all_targets is None:
            self._all_targets = Sequences.concatenate(list(self._target_blocks))
        return self._all_targets

    def batches(
        self, queries: Blocks, begin: Callable[[Sequences], Pass[T]]
    ) -> Generator[list[tuple[Batch[T], T]], None, None]:
        """Runs these queries against all the targets, and yields what each batch found, in order.

        `begin` gets the first block of queries, which settles the alphabet, and says what to do.
        A batch's list has an entry for each shard of the targets.
        """
        return self.batches_by(self.workers.call, queries, begin)

    def batches_by(
        self,
        call: Callable[[Batch[T]], Outcome[R]],
        queries: Blocks,
        begin: Callable[[Sequences], Pass[T]],
    ) -> Generator[list[tuple[Batch[T], R]], None, None]:
        """Does the same with a job's own `call`, for a batch that needs a device several times."""
        targets = self.targets

        def cut() -> Generator[Batch[T], None, None]:
            with closing(queries):
                work = begin(first := next(queries))
                yield from self._batcher.all_against_all(work, chain([first], queries), targets)

        with closing(self._batcher.carry_out(call, cut())) as done:
            for batch, found in done:
                yield [(batch, found), *islice(done, batch.shard.count - 1 if batch.shard else 0)]

    def batches_of_pairs(
        self, begin: Callable[[Sequences, Sequences], Pass[T]]
    ) -> Generator[tuple[Batch[T], T], None, None]:
        """Runs query i against target i, and yields what each batch found, in order. Both sides
        stream, and `begin` is asked for each block of them."""

        def cut() -> Generator[Batch[T], None, None]:
            with (
                closing(self.queries) as query_side,
                closing(within(self._target_blocks, self._target_range)) as target_side,
            ):
                for queries, targets in enough_pairs(in_step(query_side, target_side)):
                    yield from self._batcher.in_pairs(begin(queries, targets), queries, targets)

        return self._batcher.carry_out(self.workers.call, cut())

    def in_order(
        self, work: Callable[[T], R], items: Generator[T, None, None]
    ) -> Generator[R, None, None]:
        """Maps `work`, which waits for a device, over the items, as many at once as fill them."""
        return self._batcher.in_order(work, items)

    def joined(self, shards: list[tuple[Batch[T], HitTable]]) -> Results:
        """Returns one batch's hits in all the shards, one shard's after another's, with their
        targets numbered as in `targets`."""
        batch, targets = shards[0][0], self.targets
        queries, setup = batch.queries, batch.order.setup
        parts = [hits.shifted(0, own.targets.first - targets.first) for own, hits in shards]
        cells = queries.letters.total * targets.letters.total * len(setup.strands)
        hits, pairs = HitTable.concatenate(parts), len(queries) * len(targets)
        return Results(setup.scoring, setup.statistics, queries, targets, hits, pairs, cells)
