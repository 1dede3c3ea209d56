"""Iterated search: each batch of the first round goes through the later ones together."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.base.background import in_order
from pyswgpu.engine.homologs import ranking
from pyswgpu.engine.selection import Selection
from pyswgpu.errors import KernelFault
from pyswgpu.inputs.blocks import Blocks, chained
from pyswgpu.jobs.homologs import first_rounds, inclusion
from pyswgpu.model import profiles
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.homology import HomologRule
from pyswgpu.model.tables import HitTable, pair_keys
from pyswgpu.pipeline.gathering import gathered
from pyswgpu.pipeline.job import Stream
from pyswgpu.pipeline.workers.base import Workers

Search = Callable[[Selection, Blocks], Stream]


def iterated(
    rule: HomologRule, selection: Selection, search: Search, queries: Blocks, workers: Workers
) -> Stream:
    """Yields the last round's hits for each batch of queries. `search` runs one round. Several
    batches go at once, so that some have the devices while the host sees to the others."""
    assert selection.max_evalue
    max_evalue = max(selection.max_evalue, rule.inclusion_evalue)
    wide = replace(selection, top=0, score_only=False, graded=False, max_evalue=max_evalue)
    later = partial(_later_rounds, rule, selection, partial(search, wide), workers)
    return in_order(later, search(wide, queries), workers.width + 2)


def _later_rounds(
    rule: HomologRule,
    selection: Selection,
    search: Callable[[Blocks], Stream],
    workers: Workers,
    first: Results,
) -> Results:
    """Takes a batch on from its `first` round. A query drops out once its profile is stable."""
    assert selection.max_evalue
    queries, scoring = first.queries, first.scoring
    priors = profiles.of_records(queries)
    current = profiles.for_searching(queries, scoring)
    hits, cells, settled, entries = first.hits, first.cells, [], _Entries(len(first.targets))
    history: list[first_rounds.Included] = []
    while True:
        included = hits[hits.log_evalues <= math.log(rule.inclusion_evalue)]
        history.append(first_rounds.Included.of(included, len(first.targets)))
        if len(history) == rule.rounds:
            break
        new, entered = entries.add(included)
        growing = np.isin(included.query, included.query[new])
        made = inclusion.next_profiles(
            replace(first, hits=included[growing]), entered[growing], current, priors, workers
        )
        changed = {
            row: each for row, each in made.items() if not np.array_equal(each, current[row])
        }
        if not changed:
            break
        current = [changed.get(row, each) for row, each in enumerate(current)]
        rows = np.array(list(changed))
        settled.append(hits[~np.isin(hits.query, rows)])
        found = _searched(search, first, rows, list(changed.values()))
        hits, cells = replace(found.hits, query=rows[found.hits.query]), cells + found.cells

    hits = first_rounds.noted(HitTable.concatenate([*settled, hits]), history, len(first.targets))
    hits = hits[np.argsort(hits.query, kind="stable")]
    hits = hits[hits.log_evalues <= math.log(selection.max_evalue)]
    hits = ranking.finished(replace(first, hits=hits), selection)
    searched = replace(queries, profiles=profiles.as_items([*current]))
    return replace(first, queries=searched, hits=hits, cells=cells)


def _searched(
    search: Callable[[Blocks], Stream], first: Results, rows: Array, scores: list[Array]
) -> Results:
    queries = first.queries
    some = replace(
        queries.picked(rows), sample=queries.sample, profiles=profiles.as_items([*scores])
    )
    try:
        return gathered(search(chained(some)), some, first.targets)
    except KernelFault as fault:
        fault.query_range = fault.query_range and (queries.first, queries.stop)
        raise


class _Entries:
    """Remembers the pairs included so far, and the E-value with which each got in."""

    def __init__(self, target_count: int) -> None:
        self._target_count = target_count
        self._pairs, self._log_evalues = np.arange(0), np.zeros(0)

    def add(self, ranked: HitTable) -> tuple[Array, Array]:
        """Notes a round's included hits. Returns for each whether its pair is new, and the
        logarithm of the E-value with which the pair got in, or of its own if that is larger."""
        pairs = pair_keys(ranked.query, ranked.target, self._target_count)
        new = ~np.isin(pairs, self._pairs)
        self._pairs, firsts = np.unique(np.append(self._pairs, pairs), return_index=True)
        self._log_evalues = np.append(self._log_evalues, ranked.log_evalues)[firsts]
        entered = self._log_evalues[np.searchsorted(self._pairs, pairs)]
        return new, np.maximum(entered, ranked.log_evalues)
