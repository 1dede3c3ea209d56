"""Computes mapping quality (MAPQ): by how much a query's first hit beats its best *rival*, which is
another alignment of the same interval of the query. It rises evenly from 0 for a tie to 60 at a
difference in score called the *full margin*."""

from functools import lru_cache

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.tables import HitTable

HIGHEST = 60  # the top of the scale, as in bwa and minimap2
UNGRADED = 255  # marks a first hit whose rivals have not been sought yet
NO_RIVAL = -(2**40)  # stands for the rival's score where there is none
# The quality that a margin of one mismatch earns, so every MAPQ depends on it. It is about what bwa
# gives for reads of 150 bases.
_PER_MISMATCH = 8
_USUAL_LETTERS = {"dna": b"ACGT", "protein": b"ACDEFGHIKLMNPQRSTVWY"}


def full_margins(scoring: Scoring, scores: Array) -> Array:
    """Returns by how much hits with these scores must beat their rivals for the highest quality.

    That is what 7.5 mismatches cost. A short local hit needs only two fifths of its score, since
    chance alone comes nearer to it than that many mismatches.
    """
    full = np.full(len(scores), _cost_of_full_margin(scoring))
    return np.minimum(full, -(-2 * scores // 5)).clip(1) if scoring.mode.local else full


def least_rivals(scoring: Scoring, scores: Array) -> Array:
    """For hits with these scores, the lowest score of a rival that is within the full margin."""
    return np.asarray(scores - full_margins(scoring, scores) + 1)


def ungraded(ranked: HitTable) -> Array:
    """Returns the qualities before rivals are sought: UNGRADED for each query's first hit, if it
    has an alignment, and 0 for the others."""
    awaiting = begins_group(ranked.query) & ranked.traced.mapped
    return np.asarray(awaiting * np.uint8(UNGRADED))


def against(scoring: Scoring, scores: Array, rivals: Array) -> Array:
    """The quality of hits with these scores, given those of their best rivals."""
    grades = -(-HIGHEST * (scores - rivals) // full_margins(scoring, scores))
    return np.asarray(grades.clip(0, HIGHEST).astype(np.uint8))


def among_hits(scoring: Scoring, ranked: HitTable, counted: Array | bool = True) -> Array:
    """Each hit's quality, if only the hits that are `counted` can be rivals."""
    is_first, qualities = begins_group(ranked.query), np.zeros(len(ranked), np.uint8)
    scores = ranked.score[is_first].astype(np.int64)
    qualities[is_first] = against(scoring, scores, best_rivals(ranked, counted))
    return qualities


def best_rivals(ranked: HitTable, counted: Array | bool = True) -> Array:
    """For each query's first hit, the best score of another for the same part of the query. That is
    one with which it shares at least half of the shorter one's letters."""
    paths, is_first = ranked.traced, begins_group(ranked.query)
    firsts = np.flatnonzero(is_first)
    first = firsts[np.cumsum(is_first) - 1]
    shared = np.minimum(paths.query_end, paths.query_end[first])
    shared = shared - np.maximum(paths.query_start, paths.query_start[first])
    alike = 2 * shared >= np.minimum(paths.query_span, paths.query_span[first])
    scores = np.where(alike & counted & ~is_first, ranked.score.astype(np.int64), NO_RIVAL)
    return np.maximum.reduceat(scores, firsts)


@lru_cache
def _cost_of_full_margin(scoring: Scoring) -> int:
    """Returns what 7.5 mismatches cost. One costs the mean score of equal letters, less the mean
    score of unequal ones."""
    codes = sorted(set(_USUAL_LETTERS[scoring.alphabet].translate(scoring.codes)) - {UNSCORED})
    scores, count = scoring.matrix[np.ix_(codes, codes)].astype(np.int64), len(codes)
    cost_of_all_pairs = count * int(scores.trace()) - int(scores.sum())
    pairs = max(count * (count - 1), 1)
    return max(-(-HIGHEST * cost_of_all_pairs // (_PER_MISMATCH * pairs)), 1)
