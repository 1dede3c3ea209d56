"""Finds each hit's *discount*: the part of its score that unrelated sequences of the same
composition would reach too, and which does not count for its E-value.

A protein hit is compared with two null models, and the one that explains more counts. One pairs the
letters of its two intervals at random (see model/statistics/composition.py). The other aligns the
query's interval with the target's interval read backwards, which keeps the rhythm of coiled coils
and tandem repeats but no common descent.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.engine import tallies
from pyswgpu.engine.pairs.solving import solve
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import correction, positions
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.model.statistics import composition
from pyswgpu.model.tables import HitTable

# E-values depend on all of these. benchmarks/homologs.py chose _BIASED, _THIN and _NOISE, and its
# SCOP40 part _LUCK. The others rest on the reasons given.

# A hit is compared with its reversed interval if composition gives each column over _BIASED nats,
# or if its score comes to under _THIN nats a column.
_BIASED, _THIN = 0.03, 0.15
# The residues in a coiled coil's unit. That does not read the same backwards, so the order of whole
# heptads is reversed too.
_HEPTAD = 7
# A hit's best letter, and its best heptad, are worth this many of its average columns. Allowing for
# them keeps short exact matches significant.
_BEST_UNITS = np.array([[2], [9]])
# From this identity on, reversed heptads do not count. No two unrelated coiled coils reach it, but
# conserved heptad repeats do.
_SAME_REPEAT = 0.6
_LUCK = 4  # a reversed interval may beat the usual chance score by this many nats at no cost
_NOISE = 1.7  # one reversal is one sample, so x nats beyond that count as x + _NOISE * sqrt(x)


def judged(task: Task, hits: HitTable, is_best: Array | bool) -> HitTable:
    """Returns traced hits of the plain search with their discounts.

    If a protein hit loses over half of its score and `is_best` in its pair, its intervals are
    aligned again under corrected scores, and the better result counts. Other hits get no such
    second try, since their intervals could hold a better hit.
    """
    assert task.setup.statistics
    known = task.setup.statistics.parameters
    points, rows = np.zeros(len(hits), np.int64), significant(task, hits)
    if task.scoring.alphabet == "dna":
        points[rows] = composition.discounts_of_dna(task.scoring, known, task.queries, hits[rows])
    else:
        points[rows] = discounts(task, hits[rows])
        doubtful = np.flatnonzero((2 * points > hits.score) & is_best)
        if len(doubtful) and task.scoring.largest <= positions.LARGEST_SCORE:
            with task.in_flight(hits.query[doubtful], hits.target[doubtful]):
                rescued = _counted_when_corrected(task, hits[doubtful])
            points[doubtful] = np.minimum(points[doubtful], hits.score[doubtful] - rescued)
    return replace(hits, discount=points)


def _counted_when_corrected(task: Task, hits: HitTable) -> Array:
    """Returns the best score within each hit's intervals under the corrected scores of `homologs`,
    less its discount. That finds a true domain which a long run of biased letters would drown."""
    queries, owners = np.unique(hits.query, return_inverse=True)
    rows, scoring = correction.rows(terminated(task.queries.letters[queries]), task.scoring, True)
    own = task.derived(scoring=scoring, queries=Sequences.nameless("the score rows", rows))
    paths = hits.traced
    pairs = Pairs(owners, hits.target, hits.reverse, paths.target_start, paths.target_end)
    align = partial(
        solve, own, pairs, paths=True, guessing=False, rows=(paths.query_start, paths.query_end)
    )
    ends = task.device.replanning(align)
    found = HitTable(owners, hits.target, hits.frame, ends.score, ends.paths)
    per_point = np.full(len(queries), composition.usual_per_point(task.scoring))
    return np.asarray(found.score - discounts(own, found, per_point))


def significant(task: Task, hits: HitTable) -> Array:
    """Returns for each hit of the plain search whether its E-value is below 1 before any discount.
    Only those hits get one."""
    assert task.setup.statistics
    return task.setup.statistics.are_significant(hits.score, task.spaces(hits))


def discounts(task: Task, hits: HitTable, per_point: Array | None = None) -> Array:
    """Returns the points of each traced hit that do not count towards its E-value.

    The queries are either proteins or score rows (a PSSM). For score rows, `per_point` has the nats
    that a point is worth for each query.
    """
    assert task.setup.statistics
    paths, letters, known = hits.traced, task.queries.letters, task.setup.statistics.parameters
    queries = letters[hits.query].part(paths.query_start, paths.query_end)
    targets = task.targets.letters[hits.target].part(paths.target_start, paths.target_end)
    scoring = replace(task.scoring, row_range=None)
    usual = composition.usual_per_point(scoring)
    counts = tallies.usual_counts(task, targets)
    if per_point is None:
        gains, nats = composition.of_proteins(scoring, queries, counts), np.full(len(hits), usual)
    else:
        sizes = np.diff(letters.starts[1:], prepend=0, append=len(letters.data))
        of_positions = np.repeat(per_point.astype(np.float32), sizes)
        gains = composition.of_rows(scoring, queries, counts, of_positions)
        nats = per_point[hits.query]
    gained = gains * composition.columns_at_risk(scoring, known, hits, gains)
    points = composition.beyond_allowance(scoring, gained, nats)

    suspect = (gains > _BIASED) | (nats * hits.score < _THIN * paths.length)
    rows = np.flatnonzero(suspect & (points < hits.score))
    if len(rows) and scoring.alphabet == "protein":
        area = queries.lengths[rows] * 1.0 * targets.lengths[rows]
        allowed = (np.log(known.k * area) + _LUCK) / (known.lambda_ * nats[rows] / usual)
        # A reversed interval still holds the hit's best letter, or its best heptad, intact.
        allowed = allowed + _BEST_UNITS * (hits.score / paths.length.clip(1))[rows]
        excess = _scores_backwards(task, hits[rows], targets[rows]) - np.ceil(allowed)
        excess[1] *= paths.identity[rows] < _SAME_REPEAT
        excess = excess.max(axis=0, initial=0)
        excess += _NOISE * np.sqrt(excess / nats[rows])
        points[rows] = np.maximum(points[rows], excess.astype(np.int64))
    return composition.unless_waived(points, hits.score, nats)


def _scores_backwards(task: Task, hits: HitTable, intervals: Ragged) -> Array:
    """Aligns each hit's interval of the query with its reversed interval of the target. Returns two
    rows of scores: with the order of the target's letters reversed, and with that of its
    heptads."""
    packed = intervals.compacted()
    starts = len(packed.data) - packed.starts - packed.lengths
    backwards = Ragged(packed.data[::-1].copy(), starts, packed.lengths)
    counts = -(-packed.lengths // _HEPTAD)
    owners = np.repeat(np.arange(len(packed)), counts)
    firsts = (counts[owners] - 1 - ranks_within(counts)) * _HEPTAD
    heptads = packed[owners].part(firsts, np.minimum(firsts + _HEPTAD, packed.lengths[owners]))
    letters = Ragged.concatenate([backwards, replace(packed, data=heptads.flat())])
    own = task.derived(targets=Sequences.nameless("the reversed intervals", letters))
    every = np.arange(len(letters))
    pairs = Pairs(np.tile(hits.query, 2), every, every < 0, 0 * every, letters.lengths)
    rows = np.tile(hits.traced.query_start, 2), np.tile(hits.traced.query_end, 2)
    with task.in_flight(hits.query, hits.target):
        ends = task.device.replanning(partial(solve, own, pairs, guessing=False, rows=rows))
    return np.asarray(ends.score.reshape(2, -1))
