"""Keeps the pairs of a query and a target that are each other's best hit."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, distinct
from pyswgpu.engine.homologs import ranking
from pyswgpu.errors import InputError
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import pair_keys
from pyswgpu.pipeline.job import Run, Stream

log = logging.getLogger(__name__)

# It takes a run, its first queries, and whether its sides are swapped.
Search = Callable[[Run, Sequences, bool], Stream]


def best_hits(run: Run, search: Search) -> Stream:
    """Searches with the queries. Each of their best targets is then searched once, against all
    the queries. Every pair that ties for the best counts as best."""
    queries, targets = run.every_query(), run.targets
    if queries.profiles and queries.profiles.total:
        raise InputError(f"{queries.source}: holds profiles, but reciprocal hits need sequences")
    is_searched, best_back, pairs = np.zeros(len(targets), bool), np.arange(0), [np.arange(0)]
    with closing(search(run, queries, False)) as batches:
        for results in batches:
            hits = results.hits
            is_best = ranking.in_best_targets(hits)
            new = distinct(hits.target[is_best & ~is_searched[hits.target]])
            is_searched[new] = True
            if len(new):
                some = replace(targets.picked(new), sample=targets.sample)
                with run.part(some, queries) as back, closing(search(back, some, True)) as found:
                    keys = [_best_keys(each, new, len(targets)) for each in found]
                best_back = distinct(best_back, *keys)
            keys_now = pair_keys(hits.query + results.queries.first, hits.target, len(targets))
            is_kept = is_best & np.isin(keys_now, best_back)
            pairs.append(distinct(keys_now[is_kept]))
            yield replace(results, hits=replace(hits[is_kept], cut_short=None))
    _report_ties(*np.divmod(np.concatenate(pairs), max(len(targets), 1)))


def _best_keys(back: Results, targets: Array, target_count: int) -> Array:
    """Returns the keys of the best pairs in a search of these `targets` against the queries."""
    best = back.hits[ranking.in_best_targets(back.hits)]
    return pair_keys(best.target, targets[best.query + back.queries.first], target_count)


def _report_ties(query: Array, target: Array) -> None:
    is_again = ~begins_group(query)
    is_tied = is_again | np.roll(is_again, -1) | (np.bincount(target)[target] > 1)
    if is_tied.any():
        log.info(
            "%s of the %s reciprocal pairs share a sequence with another, since their hits tie",
            f"{np.count_nonzero(is_tied):,}",
            f"{len(query):,}",
        )
