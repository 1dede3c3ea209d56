"""Builds each query's next profile from a round's hits."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.formats import aligned
from pyswgpu.model import cigars, profiles
from pyswgpu.model.profiles import ABSENT
from pyswgpu.model.results import Results

# The results of later rounds depend on these four. The first bounds time and memory, and the others
# were tuned on the first set of SCOP40 queries (benchmarks/homologs.py).
_MOST_CELLS = 1 << 23  # of a query's alignment; beyond that, its hits are sampled evenly
_HALF_TRUSTED = 0.001  # a hit that got in with this E-value has half its weight
_QUERY_TRUST = 0.5  # the query has every column, so its own weight would be too large
_LEAST_GAIN = 0.02  # an alignment's end must gain so many nats for each column, or is left out

_GAP_GOES_ON, _GAP_OPENS = ABSENT + 1, ABSENT + 2  # kinds of column, after the residues


def next_profiles(
    included: Results, first_log_evalues: Array, current: list[Array], priors: list[Array | None]
) -> Iterator[tuple[int, Array]]:
    """Yields the row and the new profile of each query that has `included` hits, which the
    `current` profiles found. `priors` are the profiles that the user gave, if any."""
    queries, scoring = included.queries, included.scoring
    bounds = np.searchsorted(included.hits.query, np.arange(len(queries) + 1)).tolist()
    for row, (first, stop) in enumerate(pairwise(bounds)):
        if stop > first:
            letters = queries.letters.item(row)
            some = np.arange(first, stop, (stop - first) * len(letters) // _MOST_CELLS + 1)
            rows = _laid_on_query(included[some], profiles.residues(letters), current[row])
            trust = np.append(_QUERY_TRUST, _trust(first_log_evalues[some]))
            yield row, profiles.built(letters, rows, scoring, trust, priors[row])


def _trust(log_evalues: Array) -> Array:
    """Weighs each hit by the E-value with which it got in. One that only just did may be false,
    and must not take the profile over. Later E-values say nothing, as it scores against itself."""
    return np.asarray(1 / (1 + np.sqrt(np.exp(log_evalues) / _HALF_TRUSTED)))


def _laid_on_query(hits: Results, query: Array, profile: Array) -> Array:
    """Returns a multiple alignment: the query's residues, and then a row for each hit."""
    columns, scoring = cigars.operations(hits.runs), hits.scoring
    on_query = np.cumsum(columns.data != cigars.DELETION)
    origins = on_query[columns.starts] - hits.hits.traced.query_start
    places = on_query - np.repeat(origins, columns.lengths)
    residues = profiles.residues(aligned.target_rows(hits).data)

    scores = np.empty((len(query), _GAP_OPENS + 1))
    scores[:, :ABSENT], scores[:, ABSENT] = profile, -1
    scores[:, _GAP_GOES_ON:] = -(scoring.extend + scoring.open * np.arange(2)) / scoring.scale
    gains = np.rint(64 * (scores - _LEAST_GAIN / profiles.nats_of_matrix(scoring))).astype(np.int64)
    paired, kinds = columns.data <= cigars.MISMATCH, residues.copy()
    gaps = np.flatnonzero(~paired)
    kinds[gaps] = _GAP_GOES_ON + paired[gaps - 1]
    own = gains.take(places * gains.shape[1] + kinds)
    kept = paired & _in_cores(Ragged(own, columns.starts, columns.lengths))

    rows = np.full((1 + len(hits), len(query)), ABSENT, np.uint8)
    places += np.repeat(np.arange(1, len(rows)) * len(query), columns.lengths)
    rows[0], rows.ravel()[places[kept]] = query, residues[kept]
    return rows


def _in_cores(gains: Ragged) -> Array:
    """Marks each hit's columns, but for the ends that gain nothing. Those may have run on into a
    neighbouring domain, which the profile would then learn."""
    steps = gains.data.copy()
    steps[gains.starts] -= np.abs(steps).sum() + 1  # so that each hit's minima begin afresh
    totals = np.cumsum(steps)
    before = totals - gains.data
    lowest = np.minimum.accumulate(before)
    totals -= lowest
    best = np.repeat(np.maximum.reduceat(totals, gains.starts), gains.lengths)
    peaks, troughs = np.flatnonzero(totals == best), np.flatnonzero(before == lowest)
    last = peaks[np.searchsorted(peaks, gains.starts)]
    first = troughs[np.searchsorted(troughs, last, "right") - 1]
    edges = np.column_stack([gains.starts, first, last + 1]).ravel()
    return np.repeat(np.tile([False, True, False], len(first)), np.diff(edges, append=len(steps)))
