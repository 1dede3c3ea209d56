"""Runs the search for every site. A batch may have any number of them, so a device returns them in
portions, which are merged through a temporary file and leave in parts."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order, Outcome
from pyswgpu.engine.sites.finding import Backlog, Portion, next_portion
from pyswgpu.engine.task import Setup
from pyswgpu.inputs.reading import PATTERNS, PRIMERS
from pyswgpu.jobs.find import primer_pairs, rules, sorting
from pyswgpu.jobs.find.sorting import Series, Store
from pyswgpu.model import quality
from pyswgpu.model.parts import Part
from pyswgpu.model.products import Pairing
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.patterns import PatternScoring, SiteRule
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.sites import Sites
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline.batching import Pass
from pyswgpu.pipeline.job import Run, Stream
from pyswgpu.pipeline.setups import setup_for
from pyswgpu.pipeline.workers.base import Batch


@dataclass(frozen=True)
class Find:
    """This job gives every site that the `rule` allows, or the products between such sites."""

    scoring: PatternScoring
    rule: SiteRule

    @classmethod
    def of(cls, options: ScoringOptions, rule: SiteRule) -> "Find":
        """Of the scoring options, only the alphabet and the strand count."""
        return cls(PatternScoring(options, rule), rule)

    @property
    def query_role(self) -> str:
        """Tells the readers what the queries are, since a table of primers is read in pairs."""
        return PRIMERS if self.rule.products else PATTERNS

    def results(self, run: Run) -> Stream:
        rule, targets = self.rule, run.targets

        def begin(first: Sequences) -> Pass[Portion]:
            setup = setup_for(self.scoring, first, targets)
            order = Order(partial(next_portion, rule, Backlog()), setup)
            most = rules.most_patterns(rule, setup, first, targets)
            return Pass(order, lambda: most, rules.checked, together=rule.patterns_together)

        patterns = primer_pairs.in_whole_pairs(run.queries) if rule.products else run.queries
        with closing(run.batches_by(partial(self._all_portions, run), patterns, begin)) as done:
            for shards in done:
                batch = shards[0][0]
                ordered = sorting.merged(_taken(series for _, series in shards))
                if rule.products:
                    hits = Pairing(rule, batch.queries.lengths, targets.lengths).products(ordered)
                else:
                    hits = map(Sites.hits, chain([Sites.joined([])], ordered))
                yield from _parts(rule, batch.order.setup, batch.queries, targets, hits)

    def _all_portions(self, run: Run, batch: Batch[Portion]) -> Outcome[list[Series]]:
        """Calls a device until the batch is done, storing each call's sites as a sorted series."""
        rule, store, series, seconds = self.rule, Store(), [], 0.0
        while True:
            outcome = run.workers.call(batch)
            seconds += outcome.seconds
            found = outcome.found.sites.shifted(batch.targets.first - run.targets.first)
            if rule.products:
                found = Pairing(rule, batch.queries.lengths, run.targets.lengths).keyed(found)
            series.append(store.add([found]))
            if not (backlog := outcome.found.backlog):
                return Outcome(series, seconds, outcome.bounds)
            order = replace(batch.order, step=partial(next_portion, rule, backlog))
            batch = replace(batch, order=order)


def _taken(lists: Iterable[list[Series]]) -> list[Series]:
    """Moves all the series into one list, so that nothing else keeps their temporary files."""
    every = []
    for series in lists:
        every += series
        series.clear()
    return every


def _parts(
    rule: SiteRule, setup: Setup, queries: Sequences, targets: Sequences, found: Iterator[HitTable]
) -> Iterator[Part]:
    """Cuts a batch's sorted hits into parts that can be formatted at once. `found` has at least
    one table. The last part carries the batch's counts of pairs and cells."""
    most = min(LIMITS.sites_in_a_part, LIMITS.formatted_letters // max(queries.letters.longest, 1))
    most = max(most, 2)  # a query's second site is its first one's best rival
    first, continues = 0, False

    def part(own: HitTable, stop: int, unfinished: bool) -> Part:
        hits = own.compacted().shifted(-first, 0)
        if not rule.products:
            qualities = quality.among_sites(setup.scoring, hits) * (hits.query >= continues)
            hits = replace(hits, quality=qualities)
        return Part(
            setup.scoring,
            None,
            queries[first : stop + unfinished * rule.patterns_together],
            targets,
            hits,
            0,
            0,
            site_rule=rule,
            continues=continues,
            unfinished=unfinished,
        )

    held: list[HitTable] = []
    count = 0
    for block in found:
        held.append(block)
        if (count := count + len(block)) <= most:
            continue
        rest = HitTable.concatenate(held)
        while len(rest) > most:
            stop = int(rest.query[most])
            taken = most if stop == first else int(np.searchsorted(rest.query, stop))
            yield part(rest[:taken], stop, stop == first)
            rest, first, continues = rest[taken:], stop, stop == first
        held, count = [rest.compacted()], len(rest)
    cells = queries.letters.total * targets.letters.total * len(setup.strands)
    last = part(HitTable.concatenate(held), len(queries), False)
    yield replace(last, pair_count=len(queries) * len(targets), cells=cells)
