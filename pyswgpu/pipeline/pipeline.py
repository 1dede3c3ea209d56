"""The one way from sequences to hits, for the Python interface and for every command."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine import flow
from pyswgpu.engine.batches import Order
from pyswgpu.engine.flow import Found
from pyswgpu.engine.mirror import Mirrors
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup
from pyswgpu.errors import OptionError
from pyswgpu.inputs.blocks import Blocks, Range, chained, enough_pairs, in_step, within
from pyswgpu.model import quality
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import published
from pyswgpu.model.statistics.karlin_altschul import Statistics
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline import gap_advice, homologs, notices, simulation
from pyswgpu.pipeline.batching import Batcher
from pyswgpu.pipeline.gathering import gathered
from pyswgpu.pipeline.grading import Grading, Lender, Searched
from pyswgpu.pipeline.workers.base import Batch, T, Workers

Stream = Generator[Results, None, None]
_HALVING_STEPS = 16
_BATCH_SCORES = 1 << 26  # which the host copies while the device does the next
_SMALL_CELLS = 1e8  # of a call that has too little to overlap for threads to pay


@dataclass(frozen=True)
class Pipeline:
    """The streams yield at least once, so that even a run without queries has a header. With a
    `lender`, hits get their mapping qualities only when those are asked for."""

    workers: Workers
    scoring: ScoringSource
    selection: Selection = Selection()  # noqa: RUF009 (it is frozen)
    query_range: Range = (0, None)
    target_range: Range = (0, None)
    lender: Lender | None = None

    def part(self, start: int, stop: int | None, paired: bool) -> "Pipeline":
        """The same run for these of its queries, counted from its first."""

        def narrowed(records: Range) -> Range:
            return records[0] + start, records[1] if stop is None else records[0] + stop

        targets = narrowed(self.target_range) if paired else self.target_range
        return replace(self, query_range=narrowed(self.query_range), target_range=targets)

    def load(self, targets: Sequences) -> Sequences:
        """The same records, ready to serve many runs."""
        self.workers.check_usable()
        scoring = self.scoring.for_sequences(targets)
        targets = scoring.check_letters(targets)
        self.workers.load(targets, scoring)
        return targets

    def whole(self, queries: Sequences, targets: Sequences, paired: bool = False) -> Results:
        """All the hits at once."""
        if paired:
            parts = self.paired(
                chained(queries), chained(targets), _is_small(queries, targets, True)
            )
        else:
            parts = self.search(chained(queries), targets, _is_small(queries, targets))
        return gathered(
            parts, queries.between(*self.query_range), targets.between(*self.target_range)
        )

    def one(self, query: Sequences, target: Sequences) -> Results:
        """A pair's best alignment, whatever the selection."""
        self.workers.check_usable()
        setup = self._with_statistics(self._setup(query, target), None)
        setup.scoring.check_letters(query)
        setup.scoring.check_range(query, target, paired=True)
        batch = Batch(Order(flow.one_pair, setup), query, target, short=True)
        return _results(batch, target, self.workers.call(batch).found, 1, 0)

    def search(self, query_blocks: Blocks, all_targets: Sequences, small: bool = False) -> Stream:
        return self._watched(self._search(query_blocks, all_targets, small))

    def paired(self, query_blocks: Blocks, target_blocks: Blocks, small: bool = False) -> Stream:
        return self._watched(self._paired(query_blocks, target_blocks, small))

    def _watched(self, stream: Stream) -> Stream:
        return notices.watched(stream, self.selection, self.scoring)

    def _search(self, query_blocks: Blocks, all_targets: Sequences, small: bool) -> Stream:
        targets, batcher = all_targets.between(*self.target_range), self._batcher(small)
        blocks, rule = within(query_blocks, self.query_range), self.selection.homologs
        database = (rule and rule.db_size) or all_targets.letters.total, len(all_targets)
        search = partial(self._searched, batcher, targets, database, cache(homologs.announce))
        with self._keeping(targets):
            if sites := self.selection.sites:
                from pyswgpu.pipeline import finding  # each takes a while

                yield from finding.every_site(
                    self.workers, batcher, sites, self._setup, blocks, targets
                )
            elif rule and rule.rounds > 1:
                from pyswgpu.pipeline import rounds

                yield from rounds.iterated(self.selection, search, blocks, self.workers.devices + 2)
            else:
                found = search(self.selection, blocks)
                if self.selection.graded and not rule and not self.lender:
                    found = batcher.in_order(_graded, found)
                with closing(found) as batches:
                    for results in batches:
                        yield from results.in_parts()

    def _searched(
        self,
        batcher: Batcher,
        targets: Sequences,
        database: tuple[int, int],
        announce: Callable[[Scoring], None],
        selection: Selection,
        blocks: Blocks,
    ) -> Stream:
        densest: float | None = None

        def most() -> int:
            return flow.most_queries(selection, len(targets), densest)

        def batches() -> Generator[Batch[Found], None, None]:
            with closing(blocks):
                first = next(blocks)
                setup = self._setup(first, targets)
                rest: Iterator[Sequences] = blocks
                if rule := selection.homologs:
                    homologs.check_targets(setup.scoring, targets)
                    checked = partial(homologs.checked_queries, rule, setup.scoring)
                    first, rest = checked(first), map(checked, blocks)
                    announce(setup.scoring)
                every = chain([first], rest)
                setup = replace(
                    self._with_statistics(setup, database), mirrors=Mirrors(first.first)
                )
                now = partial(flow.graded_search, selection, len(targets))
                order = Order(partial(flow.search, selection) if self.lender else now, setup)
                yield from batcher.all_against_all(order, every, targets, most, bool(rule))

        with closing(batcher.carry_out(batches())) as done:
            for batch, own in done:
                shards = [(batch, own), *islice(done, batch.shard.count - 1 if batch.shard else 0)]
                parts = [it.hits.shifted(0, of.targets.first - targets.first) for of, it in shards]
                queries = batch.queries
                cells = queries.letters.total * targets.letters.total
                results = _results(batch, targets, parts[0], len(queries) * len(targets), cells)
                results = replace(results, hits=flow.merged(selection, results, parts))
                densest = max(densest or 0, len(results) / max(len(queries), 1))
                records = queries.first, queries.stop
                searched = [Searched(records, of.targets, of.shard, it.clues) for of, it in shards]
                yield self._ungraded(results, searched) if own.clues else results

    def _paired(self, query_blocks: Blocks, target_blocks: Blocks, small: bool) -> Stream:
        batcher, graded = self._batcher(small), self.selection.graded
        step = flow.graded_pairs if graded and not self.lender else flow.paired

        def batches() -> Generator[Batch[HitTable], None, None]:
            with (
                closing(within(query_blocks, self.query_range)) as query_side,
                closing(within(target_blocks, self.target_range)) as target_side,
            ):
                for queries, targets in enough_pairs(in_step(query_side, target_side)):
                    setup = self._with_statistics(self._setup(queries, targets), None)
                    order = Order(partial(step, self.selection), setup)
                    yield from batcher.in_pairs(order, queries, targets)

        with closing(batcher.carry_out(batches())) as done:
            for batch, hits in done:
                cells = int((batch.queries.lengths * 1.0 * batch.targets.lengths).sum())
                results = _results(batch, batch.targets, hits, len(batch.queries), cells)
                searched = [Searched((batch.queries.first, batch.queries.stop))]
                yield self._ungraded(results, searched) if graded and self.lender else results

    def scores(self, queries: Sequences, targets: Sequences) -> Array:
        setup, small = self._setup(queries, targets), _is_small(queries, targets)
        large = queries.letters.total**2 * _HALVING_STEPS > self.workers.first_batch_cells
        halved = large and setup.scoring.symmetric and queries.first == targets.first
        halved = halved and queries.letters.equals(targets.letters)
        order = Order(partial(flow.score_table, halved=halved), setup)
        batcher = self._batcher(small)
        steps = max(len(queries) * len(targets) // _BATCH_SCORES + 1, _HALVING_STEPS * halved)
        most = len(queries) // steps + 1
        table = np.empty((len(queries), len(targets)), np.int32)
        batches = batcher.all_against_all(order, [queries], targets, lambda: most)
        with self._keeping(targets), closing(batcher.carry_out(batches)) as done:
            for batch, scores in done:
                row = batch.queries.first - queries.first
                column = batch.targets.first - targets.first
                table[row : row + scores.shape[0], column : column + scores.shape[1]] = scores
                if halved:
                    rows = slice(row, row + len(scores))
                    table[rows, :row] = table[:row, rows].T
        return order.setup.scoring.in_points(table)

    def _ungraded(self, results: Results, searched: list[Searched]) -> Results:
        lender = self.lender or (lambda: nullcontext(self.workers))
        strands = self.scoring.strands(results.scoring)
        grader = Grading(lender, strands, self.selection.skip_self, tuple(searched))
        hits = replace(results.hits, quality=quality.ungraded(results.hits))
        return replace(results, hits=hits, grader=grader)

    @contextmanager
    def _keeping(self, targets: Sequences) -> Iterator[None]:
        try:
            yield
        finally:
            self.workers.unload(targets)

    def _batcher(self, small: bool) -> Batcher:
        return Batcher(
            self.workers, self.selection.skip_self, threads=not small or self.workers.devices > 1
        )

    def _setup(self, queries: Sequences, targets: Sequences) -> Setup:
        scoring = self.scoring.for_sequences(queries, targets)
        scoring.check_letters(targets)
        return Setup(scoring, self.scoring.strands(scoring))

    def _with_statistics(self, setup: Setup, database: tuple[int, int] | None) -> Setup:
        scoring = setup.scoring
        expected = scoring.mode.local and self.scoring.has_statistics
        if expected:
            parameters = published.lookup(scoring) or simulation.estimate(self.workers, scoring)
            if parameters:
                return replace(
                    setup, statistics=Statistics(parameters, database, self.selection.corrected)
                )
        if self.selection.max_evalue is not None and not self.selection.evalue_optional:
            remedy = gap_advice.remedy(self.workers, scoring) if expected else None
            needer = "homologs" if self.selection.homologs else "max-evalue"
            raise OptionError(
                f"{needer} needs E-values, and this scoring has none: chance alignments under it "
                "grow with the sequences (the linear regime) or never score; "
                + (remedy or "raise the penalties")
            )
        if expected:
            gap_advice.warn_once(self.workers, self.scoring, scoring)
        return setup


def _graded(results: Results) -> Results:
    if not results.grader:
        return results
    hits = replace(results.hits, quality=results.grader.qualities(results))
    return replace(results, hits=hits, grader=None)


def _is_small(queries: Sequences, targets: Sequences, paired: bool = False) -> bool:
    columns = targets.letters.longest if paired else targets.letters.total
    return queries.letters.total * columns < _SMALL_CELLS


def _results(
    batch: Batch[T], targets: Sequences, hits: HitTable, pairs: int, cells: int
) -> Results:
    setup = batch.order.setup
    cells *= len(setup.strands)
    return Results(setup.scoring, setup.statistics, batch.queries, targets, hits, pairs, cells)
