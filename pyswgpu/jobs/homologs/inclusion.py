"""Builds each query's next profile from a round's hits."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within, starts_of
from pyswgpu.base.background import Pool
from pyswgpu.base.limits import LIMITS
from pyswgpu.formats import aligned
from pyswgpu.model import cigars, drops, profiles
from pyswgpu.model.profiles import ABSENT
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring

# The results of later rounds depend on these four. The first bounds time and memory, and the others
# were tuned on the first set of SCOP40 queries (benchmarks/homologs.py).
_MOST_CELLS = 1 << 23  # of a query's alignment; beyond that, its hits are sampled evenly
_HALF_TRUSTED = 0.001  # a hit that got in with this E-value has half its weight
_QUERY_TRUST = 0.5  # the query has every column, so its own weight would be too large
_LEAST_GAIN = 0.02  # an alignment's end must gain so many nats for each column, or is left out

_GAP_GOES_ON, _GAP_OPENS = ABSENT + 1, ABSENT + 2  # kinds of column, after the residues


def next_profiles(
    included: Results,
    first_log_evalues: Array,
    current: list[Array],
    priors: list[Array | None],
    pool: Pool,
) -> dict[int, Array]:
    """Returns, by row, the new profile of each query that has `included` hits, which the `current`
    profiles found. `priors` are the profiles that the user gave, if any."""
    queries, scoring = included.queries, included.scoring
    rows, firsts, counts = np.unique(included.hits.query, return_index=True, return_counts=True)
    lengths = queries.lengths[rows]
    steps = counts * lengths // _MOST_CELLS + 1
    counts = -(-counts // steps)

    def of_group(some: slice) -> dict[int, Array]:
        own, sizes, made = rows[some].tolist(), counts[some], {}
        owners = np.repeat(np.arange(some.start, some.stop), sizes)
        sample = firsts[owners] + steps[owners] * ranks_within(sizes)
        alignments = _laid_on_queries(included[sample], sizes, [current[row] for row in own])
        trusts = Ragged.packed(_trust(first_log_evalues[sample]), sizes)
        for at, (row, alignment) in enumerate(zip(own, alignments, strict=True)):
            letters, trust = queries.letters.item(row), np.append(_QUERY_TRUST, trusts.item(at))
            alignment[0] = profiles.residues(letters)
            made[row] = profiles.built(letters, alignment, scoring, trust, priors[row])
        return made

    cells = (counts + _GAP_OPENS + 1) * lengths  # of each query's alignment and table of gains
    groups = [pool.submit(of_group, some) for some in cut_by_cost((cells, LIMITS.laid_cells))]
    return {row: profile for group in groups for row, profile in group.result().items()}


def _trust(log_evalues: Array) -> Array:
    """Weighs each hit by the E-value with which it got in. One that only just did may be false,
    and must not take the profile over. Later E-values say nothing, as it scores against itself."""
    return np.asarray(1 / (1 + np.sqrt(np.exp(log_evalues) / _HALF_TRUSTED)))


def _laid_on_queries(hits: Results, counts: Array, current: list[Array]) -> list[Array]:
    """Returns a multiple alignment of residues for each of some queries: an empty row for the
    query, and then one for each hit. They have so many hits, which the `current` profiles found."""
    lengths = np.array([len(profile) for profile in current])
    owners, sizes = np.repeat(np.arange(len(counts)), counts), (counts + 1) * lengths
    row_starts = starts_of(sizes)[owners] + (ranks_within(counts) + 1) * lengths[owners]
    cells, origins = np.full(sizes.sum(), ABSENT, np.uint8), starts_of(lengths)[owners]
    gains = _gains(np.concatenate(current), hits.scoring)
    for some in cut_by_cost((hits.hits.traced.length, LIMITS.laid_cells)):
        residues, rows, places = _trimmed(hits[some], gains, origins[some])
        residues.copy_into(cells, row_starts[some][rows] + places)
    tables = np.split(cells, np.cumsum(sizes)[:-1])
    return [table.reshape(-1, length) for table, length in zip(tables, lengths, strict=True)]


def _gains(positions: Array, scoring: Scoring) -> Array:
    """Returns what each kind of column gains at each of a profile's positions, in whole numbers."""
    scores = np.empty((len(positions), _GAP_OPENS + 1))
    scores[:, :ABSENT], scores[:, ABSENT] = positions, -1
    scores[:, _GAP_GOES_ON:] = -(scoring.extend + scoring.open * np.arange(2)) / scoring.scale
    return np.rint(64 * (scores - _LEAST_GAIN / profiles.nats_of_matrix(scoring))).astype(np.int64)


def _trimmed(hits: Results, gains: Array, origins: Array) -> tuple[Ragged, Array, Array]:
    """Returns the targets' residues in each gapless stretch of the hits, with the stretch's hit and
    its place in the query. `origins` has where each hit's query begins among the `gains`.

    A hit's ends are left out if they gain nothing. They may have run on into a neighbouring domain,
    which the profile would then learn.
    """
    paths, letters = hits.hits.traced, aligned.target_letters(hits)
    stretches = cigars.Stretches.of(paths.runs)
    paired, starts = stretches.operation == cigars.IDENTICAL, starts_of(stretches.length)
    kinds = np.zeros(stretches.length.sum(), np.uint8)
    stretches[paired].of_targets(letters).copy_into(kinds, starts[paired])
    kinds = profiles.residues(kinds)
    kinds[np.repeat(~paired, stretches.length)] = _GAP_GOES_ON
    kinds[starts[~paired & np.roll(paired, 1)]] = _GAP_OPENS

    shifts = paths.query_start[stretches.row] + stretches.down - starts  # from column to position
    moves = np.ones(len(kinds), np.int64)
    moves[starts] += np.diff(origins[stretches.row] + shifts, prepend=1)
    cells = np.cumsum(moves)
    np.minimum(cells, len(gains) - 1, out=cells)  # a gap costs the same at any position
    cells *= gains.shape[1]
    cells += kinds
    first, stop = drops.largest_rises(Ragged.packed(gains.take(cells), paths.length))

    first = np.maximum(first[stretches.row], starts)
    stop = np.minimum(stop[stretches.row], starts + stretches.length)
    kept = np.flatnonzero(paired & (first < stop))
    return Ragged(kinds, first, stop - first)[kept], stretches.row[kept], (first + shifts)[kept]
