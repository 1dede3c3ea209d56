"""Computes mapping quality (MAPQ): by how much each piece of a query beats its best *rival*, which
is another alignment of the same interval of the query. It rises evenly from 0 for a tie to 60 at a
difference in score called the *full margin*."""

from functools import lru_cache

import numpy as np

from pyswgpu.base.arrays import Array, begins_group
from pyswgpu.model import pieces
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.tables import HitTable

HIGHEST = 60  # the top of the scale, as in bwa and minimap2
UNGRADED = 255  # marks a piece whose rivals have not been sought yet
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
    """Returns the qualities before rivals are sought: UNGRADED for pieces, and 0 for the others."""
    return np.asarray(pieces.among(ranked) * np.uint8(UNGRADED))


def against(scoring: Scoring, scores: Array, rivals: Array) -> Array:
    """The quality of hits with these scores, given those of their best rivals."""
    grades = -(-HIGHEST * (scores - rivals) // full_margins(scoring, scores))
    return np.asarray(grades.clip(0, HIGHEST).astype(np.uint8))


def among_hits(scoring: Scoring, ranked: HitTable, reported: Array, counted: Array) -> Array:
    """Returns the quality of each hit that is `reported`, if only those that are `counted` can be
    rivals."""
    is_piece, qualities = pieces.among(ranked, reported), np.zeros(len(ranked), np.uint8)
    rivals = pieces.best_alike(ranked, is_piece, counted & ~is_piece, NO_RIVAL)
    qualities[is_piece] = against(scoring, ranked.score[is_piece].astype(np.int64), rivals)
    return qualities


def among_sites(scoring: Scoring, ranked: HitTable) -> Array:
    """Returns each site's quality. All cover their whole pattern, so its second is the rival."""
    is_first, qualities = begins_group(ranked.query), np.zeros(len(ranked), np.uint8)
    scores, firsts = ranked.score.astype(np.int64), np.flatnonzero(is_first)
    rivals = np.where(np.roll(is_first, -1)[firsts], NO_RIVAL, np.roll(scores, -1)[firsts])
    qualities[firsts] = against(scoring, scores[firsts], rivals)
    return qualities


@lru_cache
def _cost_of_full_margin(scoring: Scoring) -> int:
    """Returns what 7.5 mismatches cost. One costs the mean score of equal letters, less the mean
    score of unequal ones."""
    codes = sorted(set(_USUAL_LETTERS[scoring.alphabet].translate(scoring.codes)) - {UNSCORED})
    scores, count = scoring.matrix[np.ix_(codes, codes)].astype(np.int64), len(codes)
    cost_of_all_pairs = count * int(scores.trace()) - int(scores.sum())
    pairs = max(count * (count - 1), 1)
    return max(-(-HIGHEST * cost_of_all_pairs // (_PER_MISMATCH * pairs)), 1)
