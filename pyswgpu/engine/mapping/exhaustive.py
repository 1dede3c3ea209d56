"""Sweeps the whole genome for the reads that seeds have left unproven.

The sweep knows no penalty for clipping, so its scores are upper bounds. The windows that may matter
are covered with bands on a fixed grid of diagonals, and scored again with that penalty. The best
bands are given to the mapping kernel. They do not depend on how a device has cut its windows.
"""

from functools import partial

import numpy as np

from pyswgpu.base.arrays import (
    Array,
    Ragged,
    begins_group,
    cut_by_cost,
    ranks_in_groups,
    ranks_within,
    starts_of,
)
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.clues import UNBOUNDED, Leads
from pyswgpu.engine.mapping import teams
from pyswgpu.engine.mapping.teams import Teams
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import noting, sweeping
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.model.mapping.placed import WEAK
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.sequences import terminated
from pyswgpu.plan.mapping import GIVEN_STRIDE, MOST_GIVEN, SPAN, SPARE_BYTES, keys_of

_KEYS_FOR_A_TEAM = 64  # a team scores so many bands of one read at a time; no result depends on it


def given_keys(task: Task, rules: Rules, placed: Array) -> Ragged:
    """Returns the keys of each read's best bands, in order. A read that needs no sweep has a length
    of -1."""
    is_open = (placed["proof"] >= WEAK) & (placed["bound"] >= rules.least)
    thresholds = (placed["score"].astype(np.int64) - rules.margin).clip(rules.least)
    leads = task.device.replanning(
        partial(_leads, task, rules, np.flatnonzero(is_open), thresholds)
    )
    query, keys, scores = (np.arange(0) for _ in range(3))
    # A band's key lies up to a read's length before the letters that it aligns.
    firsts = (leads.start - task.queries.lengths[leads.query]) // GIVEN_STRIDE
    counts = leads.stop // GIVEN_STRIDE + 2 - firsts
    for rows in cut_by_cost((counts, LIMITS.batch_candidates)):
        some = leads[np.repeat(np.arange(rows.start, rows.stop), counts[rows])]
        offsets = (
            np.repeat(firsts[rows], counts[rows]) + ranks_within(counts[rows])
        ) * GIVEN_STRIDE
        new_query, new_keys = _unique(some.query, keys_of(some.reverse, some.target, offsets))
        found = task.device.replanning(partial(_scores, task, rules, new_query, new_keys))
        np.maximum.at(thresholds, new_query, found - rules.margin)
        columns = zip((query, keys, scores), (new_query, new_keys, found), strict=True)
        query, keys, scores = _best(thresholds, *map(np.concatenate, columns))
    lengths = np.bincount(query, minlength=len(placed))
    return Ragged(keys, starts_of(lengths), np.where(is_open, lengths, -1))


def _leads(task: Task, rules: Rules, queries: Array, thresholds: Array) -> Leads:
    """Returns the windows in which these reads may come within the margin of their best."""
    thresholds, parts = thresholds.copy(), [Leads.empty()]

    def from_sweep(swept: Swept) -> None:
        strands, count = len(task.strands), len(swept.queries)
        cells = strands * count * len(swept.block.pieces)
        table = task.device.download(swept.buffers["table"], np.int32, cells)
        for strand, scores in enumerate(table.reshape(strands, count, -1)):
            scores = scores[:: -1 if strand else 1]
            surely = scores.max(axis=1) - 2 * rules.clip - rules.margin
            thresholds[swept.queries] = thresholds[swept.queries].clip(surely)
            rows, pieces = np.nonzero(scores >= thresholds[swept.queries, None])
            pairs = swept.pairs(task, rows, np.full(len(rows), strand), pieces)
            parts.append(noting.leads_of(pairs, scores[rows, pieces].astype(np.int64), exact=False))

    def from_pairs(pairs: Pairs) -> None:
        lengths, bounds = task.targets.lengths[pairs.target], np.full(len(pairs), UNBOUNDED)
        parts.append(
            Leads.of_whole_targets(pairs.query, pairs.target, lengths, bounds, task.strands)
        )

    if len(queries):
        sweeping.scan(task, queries, None, from_sweep, from_pairs)
    leads = Leads.concatenate(parts)
    return leads[leads.bound >= thresholds[leads.query]]


def _unique(query: Array, keys: Array) -> tuple[Array, Array]:
    order = np.lexsort((keys, query))
    order = order[begins_group(query[order], keys[order])]
    return query[order], keys[order]


def _best(
    thresholds: Array, query: Array, keys: Array, scores: Array
) -> tuple[Array, Array, Array]:
    """Keeps each read's best bands that reach its threshold, each of them once."""
    order = np.lexsort((keys, -scores, query))
    order = order[begins_group(query[order], keys[order]) & (scores >= thresholds[query])[order]]
    order = order[ranks_in_groups(query[order]) < MOST_GIVEN]
    return query[order], keys[order], scores[order]


def _scores(task: Task, rules: Rules, query: Array, keys: Array) -> Array:
    """Returns the score of the band at each key, or 0 if it is too low to map a read."""
    device = task.device
    firsts = np.flatnonzero(ranks_in_groups(query) % _KEYS_FOR_A_TEAM == 0)
    given = Ragged(keys, firsts, np.diff(firsts, append=len(keys)))
    letters = terminated(task.queries.letters[query[firsts]])
    at_work, found = Teams.of(task, rules, None, letters.lengths, swept=True), []
    for rows in at_work.plan.uploads(letters.lengths + 1 + SPAN.itemsize + 10 * given.lengths):
        some, own = letters[rows], teams.given_keys(given[rows])
        spans = teams.spans_of(some, given[rows])
        arrays = {"text": some.data[some.extent], "spans": spans, "given": own}
        sizes = {name: array.nbytes for name, array in arrays.items()}
        sizes["text"] += SPARE_BYTES
        with device.workspace({**sizes, "scores": 2 * len(own)}) as buffers:
            for name, array in arrays.items():
                device.upload(buffers[name], array)
            at_work.run("bands", buffers, buffers["given"], buffers["scores"], len(spans))
            found.append(device.download(buffers["scores"], np.int16, len(own)))
    return np.concatenate(found).astype(np.int64)
