"""Aligns every query with every target, or each query with its own."""

from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine import flow
from pyswgpu.engine.batches import Order
from pyswgpu.engine.flow import Found
from pyswgpu.engine.mirror import Mirrors
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup
from pyswgpu.jobs import notices
from pyswgpu.jobs.align.grading import Grading, Lender, Searched
from pyswgpu.model import quality
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run, Stream
from pyswgpu.pipeline.setups import setup_for, with_statistics
from pyswgpu.pipeline.workers.base import Batch, Workers
from pyswgpu.plan.pacing import TRANSPOSED_SHARES


@dataclass(frozen=True)
class Align:
    """This job gives the hits that the `selection` wants, of all pairs or of `paired` records.

    With a `lender` of workers, hits get their mapping qualities only when those are asked for.
    """

    scoring: ScoringSource
    selection: Selection = Selection()  # noqa: RUF009 (it is frozen)
    paired: bool = False
    lender: Lender | None = None

    def results(self, run: Run) -> Stream:
        stream = self._of_pairs(run) if self.paired else self._of_all_against_all(run)
        stream = notices.counting_short_queries(stream, self.selection.max_evalue, self.scoring)
        return notices.counting_crossings(stream) if self.scoring.has_statistics else stream

    def one(self, workers: Workers, query: Sequences, target: Sequences) -> Results:
        """Returns a single pair's best alignment, unfiltered, by the shortest way to a device."""
        workers.check_usable()
        setup = self._setup(workers, query, target)
        setup.scoring.check_letters(query)
        setup.scoring.check_range(query, target, paired=True)
        batch = Batch(Order(flow.one_pair, setup), query, target, short=True)
        hits = workers.call(batch).found
        return Results(setup.scoring, setup.statistics, query, target, hits, 1, 0)

    def _of_all_against_all(self, run: Run) -> Stream:
        found = self._searched(run)
        if self.selection.graded and not self.lender:
            found = run.in_order(_graded, found)
        with closing(found) as batches:
            for results in batches:
                yield from results.in_parts()

    def _searched(self, run: Run) -> Stream:
        selection, targets = self.selection, run.targets
        most_hits_per_query: float | None = None

        def begin(first: Sequences) -> Pass[Found]:
            setup = self._setup(run.workers, first, targets, run.database_size)
            grading_now = partial(flow.graded_search, selection, len(targets))
            step = partial(flow.search, selection) if self.lender else grading_now
            return Pass(
                Order(step, replace(setup, mirrors=Mirrors(first.first))),
                lambda: flow.most_queries(selection, len(targets), most_hits_per_query),
                needs_ids=selection.skip_self,
                fillings=TRANSPOSED_SHARES * (len(targets) >= LIMITS.targets_per_pilot),
                tapers=len(targets) >= LIMITS.targets_per_pilot,
            )

        with closing(run.batches(run.queries, begin)) as done:
            for shards in done:
                results = run.joined([(batch, found.hits) for batch, found in shards])
                if len(shards) > 1:
                    results = replace(results, hits=flow.best_of(results.hits.ordered(), selection))
                hits_per_query = len(results) / max(len(results.queries), 1)
                most_hits_per_query = max(most_hits_per_query or 0, hits_per_query)
                records = results.queries.first, results.queries.stop
                searched = [Searched(records, of.targets, of.shard, it.clues) for of, it in shards]
                yield self._ungraded(run, results, searched) if searched[0].clues else results

    def _of_pairs(self, run: Run) -> Stream:
        selection = self.selection
        step = flow.graded_pairs if selection.graded and not self.lender else flow.paired

        def begin(queries: Sequences, targets: Sequences) -> Pass[HitTable]:
            order = Order(partial(step, selection), self._setup(run.workers, queries, targets))
            return Pass(order, lambda: LIMITS.batch_paths, needs_ids=selection.skip_self)

        with closing(run.batches_of_pairs(begin)) as done:
            for batch, hits in done:
                queries, targets, setup = batch.queries, batch.targets, batch.order.setup
                cells = int((queries.lengths * 1.0 * targets.lengths).sum()) * len(setup.strands)
                results = Results(
                    setup.scoring, setup.statistics, queries, targets, hits, len(queries), cells
                )
                if selection.graded and self.lender:
                    results = self._ungraded(
                        run, results, [Searched((queries.first, queries.stop))]
                    )
                yield results

    def _setup(
        self,
        workers: Workers,
        queries: Sequences,
        targets: Sequences,
        database: tuple[int, int] | None = None,
    ) -> Setup:
        setup = setup_for(self.scoring, queries, targets)
        return with_statistics(workers, self.scoring, setup, self.selection, database)

    def _ungraded(self, run: Run, results: Results, searched: list[Searched]) -> Results:
        """Gives the results a grader, which can find their mapping qualities later."""
        lender = self.lender or (lambda: nullcontext(run.workers))
        strands = self.scoring.strands(results.scoring)
        grader = Grading(lender, strands, self.selection.skip_self, tuple(searched))
        hits = replace(results.hits, quality=quality.ungraded(results.hits))
        return replace(results, hits=hits, grader=grader)


def _graded(results: Results) -> Results:
    if not results.grader:
        return results
    hits = replace(results.hits, quality=results.grader.qualities(results))
    return replace(results, hits=hits, grader=None)
