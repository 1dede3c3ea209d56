"""Runs the search for every site: each batch in rounds, whose sites are sorted into parts."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order, Outcome
from pyswgpu.engine.sites.finding import Backlog, Round, next_round
from pyswgpu.engine.task import Setup
from pyswgpu.inputs.blocks import Blocks
from pyswgpu.model import quality
from pyswgpu.model.parts import Part
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.sites import Sites
from pyswgpu.pipeline import site_sorting, sites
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
    def batches() -> Generator[Batch[Round], None, None]:
        with closing(blocks):
            setup = setup_for(first := next(blocks), targets)
            order = Order(partial(next_round, rule, Backlog()), setup)
            most = sites.most_patterns(rule, setup, first, targets)
            every = map(sites.checked, chain([first], blocks))
            yield from batcher.all_against_all(order, every, targets, lambda: most)

    def all_rounds(batch: Batch[Round]) -> Outcome[list[Series]]:
        store, series, seconds = Store(), [], 0.0
        while True:
            outcome = workers.call(batch)
            seconds += outcome.seconds
            series.append(
                store.add([outcome.found.sites.shifted(batch.targets.first - targets.first)])
            )
            if not (backlog := outcome.found.backlog):
                return Outcome(series, seconds, outcome.bounds)
            order = replace(batch.order, step=partial(next_round, rule, backlog))
            batch = replace(batch, order=order)

    with closing(batcher.carry_out_by(all_rounds, batches())) as done:
        for batch, series in done:
            for _, more in islice(done, batch.shard.count - 1 if batch.shard else 0):
                series += more
            yield from _parts(
                batch.order.setup, batch.queries, targets, site_sorting.merged(series)
            )


def _parts(
    setup: Setup, queries: Sequences, targets: Sequences, ordered: Iterator[Sites]
) -> Iterator[Part]:
    """The last has the counts of pairs and cells."""
    most = min(LIMITS.sites_in_a_part, LIMITS.formatted_letters // max(queries.letters.longest, 1))
    most = max(most, 2)  # a query's second site is its first one's best rival
    first, continues = 0, False

    def part(own: Sites, stop: int, unfinished: bool) -> Part:
        hits = own.hits().shifted(-first, 0)
        qualities = quality.among_hits(setup.scoring, hits) * (hits.query >= continues)
        hits = replace(hits, quality=qualities)
        some = queries[first : stop + unfinished]
        return Part(
            setup.scoring,
            None,
            some,
            targets,
            hits,
            0,
            0,
            continues=continues,
            unfinished=unfinished,
        )

    held: list[Sites] = []
    for block in ordered:
        held.append(block)
        while sum(map(len, held)) > most:
            every = Sites.joined(held)
            query = every[: most + 1].field("query")
            stop = int(query[most])
            count = most if stop == first else int(np.searchsorted(query, stop))
            yield part(every[:count], stop, stop == first)
            held, first, continues = [every[count:]], stop, stop == first
    cells = queries.letters.total * targets.letters.total * len(setup.strands)
    last = part(Sites.joined(held), len(queries), False)
    yield replace(last, pair_count=len(queries) * len(targets), cells=cells)
