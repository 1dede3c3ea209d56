"""Orders homologues, and keeps the best."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, ranks_in_groups
from pyswgpu.engine.selection import Selection
from pyswgpu.model import quality
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.tables import HitTable


def ordered(hits: HitTable) -> HitTable:
    """By query, E-value, falling score and target; then by frame, the forward ones first, and
    end."""
    ends = () if hits.paths is None else (hits.paths.query_end, hits.paths.target_end)
    keys = *ends, _frame_order(hits), hits.target, -hits.score, hits.log_evalues, hits.query
    return hits[np.lexsort(keys)]


def best_in_pairs(hits: HitTable, count: int, scoring: Scoring) -> HitTable:
    """Ties fall as in the kernels, which follow a reverse frame from its record's end. So it does
    not matter whether two equal hits were sought together or apart."""
    ends = []
    if (paths := hits.paths) is not None:
        of_targets = bool(scoring.translation and not scoring.translation.of_queries)
        ends = [
            np.where(hits.reverse & (not of_targets), -paths.query_start, paths.query_end),
            np.where(hits.reverse & of_targets, -paths.target_start, paths.target_end),
        ]
    ranked = hits[np.lexsort((*ends, _frame_order(hits), -hits.score))]
    return ranked[ranks_in_pairs(ranked) < count]


def _frame_order(hits: HitTable) -> Array:
    return np.asarray(np.abs(hits.frame) + 3 * hits.reverse)


def ranks_in_pairs(ranked: HitTable) -> Array:
    order = np.argsort(pair := (ranked.query << 40) + ranked.target, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = ranks_in_groups(pair[order])
    return ranks


def in_top_targets(ranked: HitTable, top: int) -> HitTable:
    if not top:
        return ranked
    pair, firsts = (ranked.query << 40) + ranked.target, ranks_in_pairs(ranked) == 0
    return ranked[np.isin(pair, pair[firsts][ranks_in_groups(ranked.query[firsts]) < top])]


def by_stretches(scoring: Scoring) -> bool:
    """Whether `top` counts for each stretch of a query."""
    return bool(scoring.translation and scoring.translation.of_queries)


def finished(parts: list[HitTable], selection: Selection, scoring: Scoring) -> HitTable:
    """What one search of all these shards of the targets gives."""
    ranked = ordered(HitTable.concatenate(parts)) if len(parts) > 1 else parts[0]
    if selection.graded:
        ranked = replace(ranked, quality=_qualities(ranked, selection.top, scoring))
    if selection.top and by_stretches(scoring):
        ranked = ranked[_uncrowded(ranked, selection.top)]
    else:
        ranked = in_top_targets(ranked, selection.top)
    return replace(ranked, paths=None) if selection.score_only else ranked


def _qualities(ranked: HitTable, top: int, scoring: Scoring) -> Array:
    """Only the targets that any division into shards would keep can be rivals."""
    kept = ranked if by_stretches(scoring) else in_top_targets(ranked, top and max(top, 2))
    counted = np.isin((ranked.query << 40) + ranked.target, (kept.query << 40) + kept.target)
    return quality.among_hits(scoring, ranked, counted)


def _uncrowded(ranked: HitTable, top: int) -> Array:
    """A hit goes if at least half of its stretch of the query has `top` other targets already."""
    kept, paths = np.ones(len(ranked), bool), ranked.traced
    firsts = np.flatnonzero(begins_group(ranked.query))
    stops = firsts + np.diff(firsts, append=len(ranked))
    for first, stop in np.column_stack([firsts, stops])[stops - firsts > top].tolist():
        starts, ends = paths.query_start[first:stop].tolist(), paths.query_end[first:stop].tolist()
        depth = np.zeros(max(ends), np.int32)
        stretches: dict[int, list[tuple[int, int]]] = {}
        targets = ranked.target[first:stop].tolist()
        for row, (start, end, target) in enumerate(zip(starts, ends, targets, strict=True), first):
            others, new = depth[start:end], np.ones(end - start, bool)
            for begins, finishes in stretches.get(target, ()):
                new[max(begins - start, 0) : max(finishes - start, 0)] = False
            kept[row] = 2 * np.count_nonzero(others + new > top) < end - start
            if kept[row]:
                others += new
                stretches.setdefault(target, []).append((start, end))
    return kept
