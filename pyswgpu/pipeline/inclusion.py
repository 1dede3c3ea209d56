"""From a round's hits to each query's next profile."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.formats import aligned
from pyswgpu.model import cigars, profiles
from pyswgpu.model.profiles import ABSENT
from pyswgpu.model.results import Results

_MOST_CELLS = 1 << 23  # of a query's alignment; beyond that, its hits are sampled evenly
_HALF_TRUSTED = 0.001  # an E-value
_QUERY_TRUST = 0.5  # as it has every column, its weight would be too large
_LEAST_GAIN = 0.02  # in nats, for each column of an alignment's end


def next_profiles(
    included: Results, first_log_evalues: Array, current: list[Array], priors: list[Array | None]
) -> Iterator[tuple[int, Array]]:
    """For each query that has hits, which the `current` profiles found."""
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
    """A hit that only just got in may be false, and then must not take the profile over. Its
    later E-values say nothing, as it scores against itself."""
    return np.asarray(1 / (1 + np.sqrt(np.exp(log_evalues) / _HALF_TRUSTED)))


def _laid_on_query(hits: Results, query: Array, profile: Array) -> Array:
    """The query's residues, and then a row for each hit."""
    columns, scoring = cigars.operations(hits.runs), hits.scoring
    owners, paired = (
        np.repeat(np.arange(len(hits)), columns.lengths),
        columns.data <= cigars.MISMATCH,
    )
    on_query = np.cumsum(columns.data != cigars.DELETION)
    places = on_query - (on_query[columns.starts] - hits.hits.traced.query_start)[owners]
    residues = profiles.residues(aligned.target_rows(hits).data)

    opens = ~paired & np.roll(paired, 1)
    scores = -(scoring.extend + scoring.open * opens) / scoring.scale
    scores[paired] = np.where(
        residues < ABSENT, profile[places, residues.clip(max=ABSENT - 1)], -1
    )[paired]
    gain = _LEAST_GAIN / profiles.nats_of_matrix(scoring)
    kept = paired & _in_cores(Ragged(scores - gain, columns.starts, columns.lengths), owners)
    rows = np.full((1 + len(hits), len(query)), ABSENT, np.uint8)
    rows[0], rows[1 + owners[kept], places[kept]] = query, residues[kept]
    return rows


def _in_cores(gains: Ragged, owners: Array) -> Array:
    """Without the ends that gain nothing. Those may have run on into a neighbouring domain, which
    the profile would then learn."""
    totals = np.cumsum(np.rint(64 * gains.data).astype(np.int64))
    before, ranks = np.append(0, totals[:-1]), ranks_within(gains.lengths)
    lift = owners * (np.ptp(np.append(0, totals)) + 1)  # so that each hit's minima begin afresh
    lowest = np.minimum.accumulate(before - lift) + lift
    best = np.maximum.reduceat(totals - lowest, gains.starts)[owners]
    last = np.minimum.reduceat(np.where(totals - lowest == best, ranks, len(ranks)), gains.starts)[
        owners
    ]
    first = np.maximum.reduceat(ranks * ((before == lowest) & (ranks <= last)), gains.starts)[
        owners
    ]
    return np.asarray((first <= ranks) & (ranks <= last))
