"""Runs the search for every site: each batch in rounds, whose sites are sorted into parts."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order, Outcome
from pyswgpu.engine.sites.finding import Backlog, Portion, next_portion
from pyswgpu.engine.task import Setup
from pyswgpu.inputs.blocks import Blocks
from pyswgpu.model import quality
from pyswgpu.model.parts import Part
from pyswgpu.model.products import Pairing
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.sites import Sites
from pyswgpu.model.tables import HitTable
from pyswgpu.pipeline import primer_pairs, site_sorting, sites
from pyswgpu.pipeline.batching import Batcher
from pyswgpu.pipeline.site_sorting import Series, Store
from pyswgpu.pipeline.workers.base import Batch, Workers


def every_site(
    workers: Workers,
    batcher: Batcher,
    rule: SiteRule,
    setup_for: Callable[[Sequences, Sequences], Setup],
    blocks: Blocks,
    targets: Sequences,
) -> Generator[Results, None, None]:
    def batches() -> Generator[Batch[Portion], None, None]:
        with closing(blocks):
            rest = primer_pairs.in_whole_pairs(blocks) if rule.products else blocks
            setup = setup_for(first := next(rest), targets)
            order = Order(partial(next_portion, rule, Backlog()), setup)
            most = sites.most_patterns(rule, setup, first, targets)
            every = map(sites.checked, chain([first], rest))
            yield from batcher.all_against_all(
                order, every, targets, lambda: most, together=rule.patterns_together
            )

    def pairing(batch: Batch[Portion]) -> Pairing:
        return Pairing(rule, batch.queries.lengths, targets.lengths)

    def all_portions(batch: Batch[Portion]) -> Outcome[list[Series]]:
        store, series, seconds = Store(), [], 0.0
        while True:
            outcome = workers.call(batch)
            seconds += outcome.seconds
            found = outcome.found.sites.shifted(batch.targets.first - targets.first)
            series.append(store.add([pairing(batch).keyed(found) if rule.products else found]))
            if not (backlog := outcome.found.backlog):
                return Outcome(series, seconds, outcome.bounds)
            order = replace(batch.order, step=partial(next_portion, rule, backlog))
            batch = replace(batch, order=order)

    with closing(batcher.carry_out_by(all_portions, batches())) as done:
        for batch, series in done:
            for _, more in islice(done, batch.shard.count - 1 if batch.shard else 0):
                series += more
            ordered = site_sorting.merged(series)
            if rule.products:
                hits = pairing(batch).products(ordered)
            else:
                hits = map(Sites.hits, chain([Sites.joined([])], ordered))
            yield from _parts(rule, batch.order.setup, batch.queries, targets, hits)


def _parts(
    rule: SiteRule, setup: Setup, queries: Sequences, targets: Sequences, found: Iterator[HitTable]
) -> Iterator[Part]:
    """`found` has at least one table. The last part has the counts of pairs and cells."""
    most = min(LIMITS.sites_in_a_part, LIMITS.formatted_letters // max(queries.letters.longest, 1))
    most = max(most, 2)  # a query's second site is its first one's best rival
    first, continues = 0, False

    def part(own: HitTable, stop: int, unfinished: bool) -> Part:
        hits = own.compacted().shifted(-first, 0)
        if not rule.products:
            qualities = quality.among_hits(setup.scoring, hits) * (hits.query >= continues)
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
