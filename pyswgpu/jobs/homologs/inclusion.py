"""Builds each query's next profile from a round's hits."""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.batches import Order
from pyswgpu.engine.homologs.counting import Alignments, weighted_counts
from pyswgpu.engine.task import Setup
from pyswgpu.formats import aligned
from pyswgpu.model import cigars, profiles
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.pipeline.workers.base import Batch, Workers

# The results of later rounds depend on these four. The first bounds time and memory, and the others
# were tuned on the first set of SCOP40 queries (benchmarks/homologs.py).
_MOST_CELLS = 1 << 23  # of a query's alignment; beyond that, its hits are sampled evenly
_HALF_TRUSTED = 0.001  # a hit that got in with this E-value has half its weight
_QUERY_TRUST = 0.5  # the query has every column, so its own weight would be too large
_LEAST_GAIN = 0.02  # an alignment's end must gain so many nats for each column, or is left out


# A position's tables take as much memory as so many cells. No result depends on it.
_CELLS_FOR_A_POSITION = 256


def next_profiles(
    included: Results,
    first_log_evalues: Array,
    current: list[Array],
    priors: list[Array | None],
    workers: Workers,
) -> dict[int, Array]:
    """Returns, by row, the new profile of each query that has `included` hits, which the `current`
    profiles found. `priors` are the profiles that the user gave, if any."""
    queries, scoring = included.queries, included.scoring
    rows, firsts, counts = np.unique(included.hits.query, return_index=True, return_counts=True)
    lengths = queries.lengths[rows]
    steps = counts * lengths // _MOST_CELLS + 1
    counts = -(-counts // steps)

    made, cells = {}, (counts + _CELLS_FOR_A_POSITION) * lengths
    for some in cut_by_cost((cells, LIMITS.laid_cells)):
        owners = np.repeat(np.arange(some.start, some.stop), counts[some])
        sample, own = firsts[owners] + steps[owners] * ranks_within(counts[some]), rows[some]
        given = _alignments(included[sample], own, _trust(first_log_evalues[sample]), current)
        order = Order(partial(weighted_counts, given), Setup(scoring, (False,)))
        found = workers.call(Batch(order, queries, queries[:0], short=True)).found
        for row, table in zip(
            own.tolist(), np.split(found, np.cumsum(lengths[some])[:-1]), strict=True
        ):
            made[row] = profiles.built(queries.letters.item(row), table, scoring, priors[row])
    return made


def _trust(log_evalues: Array) -> Array:
    """Weighs each hit by the E-value with which it got in. One that only just did may be false,
    and must not take the profile over. Later E-values say nothing, as it scores against itself."""
    return np.asarray(1 / (1 + np.sqrt(np.exp(log_evalues) / _HALF_TRUSTED)))


def _alignments(hits: Results, rows: Array, trust: Array, current: list[Array]) -> Alignments:
    """Returns the queries in these `rows`, each followed by its hits."""
    queries, paths = hits.queries.letters[rows].compacted(), hits.hits.traced
    query = np.append(np.arange(len(rows)), np.searchsorted(rows, hits.hits.query))
    order, ones = np.argsort(query, kind="stable"), np.ones(len(rows), np.int64)
    whole = Ragged.packed((queries.lengths * 4 + cigars.IDENTICAL).astype(np.int32), ones)
    runs = Ragged.concatenate([whole, paths.runs.compacted()])
    runs = runs[order].compacted()
    return Alignments(
        query[order],
        Ragged.concatenate([queries, aligned.target_letters(hits).compacted()])[order].compacted(),
        replace(runs, data=runs.data.astype(np.int32, copy=False)),
        np.append(0 * ones, paths.query_start)[order],
        np.append(_QUERY_TRUST * ones, trust)[order],
        queries.lengths,
        np.concatenate([current[row] for row in rows.tolist()], dtype=np.int16),
        _gains(hits.scoring),
    )


def _gains(scoring: Scoring) -> tuple[int, ...]:
    """Returns the Gains of kernels/tallies.h. A hit's ends are left out if they gain nothing. They
    may have run on into a neighbouring domain, which the profile would then learn."""
    gaps = (-cost / scoring.scale for cost in (scoring.open + scoring.extend, scoring.extend))
    least = _LEAST_GAIN / profiles.nats_of_matrix(scoring)
    return tuple(round(64 * (score - least)) for score in (0, -1, *gaps))
