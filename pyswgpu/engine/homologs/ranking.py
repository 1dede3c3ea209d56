"""Sorts the hits of a search for homologues, and keeps the best."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.engine.homologs import crowding
from pyswgpu.engine.selection import Selection
from pyswgpu.model import quality
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.tables import CUT, PERHAPS_CUT, HitTable, pair_keys


def ordered(hits: HitTable) -> HitTable:
    """Sorts hits by query, E-value, falling score and target. Ties go by frame, the forward ones
    first, and then by where the hits end."""
    ends = hits.traced.query_end, hits.traced.target_end
    keys = *ends, _frame_order(hits), hits.target, -hits.score, hits.log_evalues, hits.query
    return hits[np.lexsort(keys)]


def best_in_pairs(hits: HitTable, count: int, scoring: Scoring) -> HitTable:
    """Returns each pair's `count` best hits, by E-value if they have one and else by score.

    Ties are broken as in the kernels, which read a reverse frame from its record's end. So it does
    not matter whether two equal hits were sought together or apart.
    """
    paths, of_targets = hits.traced, scoring.steps[1] > 1
    keys = [
        np.where(hits.reverse & (not of_targets), -paths.query_start, paths.query_end),
        np.where(hits.reverse & of_targets, -paths.target_start, paths.target_end),
        _frame_order(hits),
        -hits.score,
    ]
    ranked = hits[np.lexsort(keys if hits.log_evalue is None else [*keys, hits.log_evalue])]
    return ranked[ranked.ranks_in_pairs() < count]


def _frame_order(hits: HitTable) -> Array:
    """Returns a sort key that puts the frames in the order 1, 2, 3, -1, -2, -3."""
    return np.asarray(np.abs(hits.frame) + 3 * hits.reverse)


def by_intervals(scoring: Scoring) -> bool:
    """Tells whether `top` counts for each interval of a query, as it does if the query is DNA."""
    return scoring.alphabet == "dna" or scoring.steps[0] > 1


def in_best_targets(ranked: HitTable) -> Array:
    """Marks the hits in each query's first target, and in any with a hit of the same E-value and
    score as the first."""
    first = np.maximum.accumulate(np.arange(len(ranked)) * begins_group(ranked.query))
    ties = (ranked.log_evalues == ranked.log_evalues[first]) & (ranked.score == ranked.score[first])
    keys = pair_keys(ranked.query, ranked.target)
    return np.isin(keys, keys[ties])


def within_top(ranked: Results, top: int) -> Array:
    """Marks the hits that `top` allows."""
    if top and by_intervals(ranked.scoring):
        return crowding.uncrowded(ranked, top)
    return ranked.hits.in_top_targets(top)


def finished(found: Results, selection: Selection) -> HitTable:
    """Keeps those of the ranked hits that `top` allows, and marks the lists that it cut short. As
    the selection asks, it also adds mapping qualities or drops the paths."""
    ranked, scoring = found.hits, found.scoring
    top, in_intervals = selection.top, by_intervals(scoring)
    kept = within_top(found, top) | (selection.with_ties and in_best_targets(ranked))
    if selection.graded:  # a shard keeps one target beyond `top`, so only those can be rivals
        counted = ranked.in_top_targets(0 if in_intervals else top and top + 1)
        ranked = replace(ranked, quality=quality.among_hits(scoring, ranked, kept, counted))
    cut_short = None
    if top:
        cut_short = np.isin(ranked.query, ranked.query[~kept]) * np.int8(CUT)
        if ranked.cut_short is not None:  # a shard may have left it open
            in_doubt = np.isin(ranked.query, ranked.query[ranked.cut_short == PERHAPS_CUT])
            cut_short[in_doubt & (cut_short != CUT)] = PERHAPS_CUT
    ranked = replace(ranked, cut_short=cut_short)[kept if top else slice(None)]
    return replace(ranked, paths=None) if selection.score_only else ranked
