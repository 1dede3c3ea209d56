"""The Karlin-Altschul parameters that NCBI publishes with BLAST."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.scoring import matrices
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics.background import AMINO_ACIDS
from pyswgpu.model.statistics.karlin_altschul import Parameters

# Each entry is open/extend, lambda, K, alpha, beta. BLOSUM80 is absent: BLAST's is in half-bits,
# while Biopython's, which is the one that the name gives here, is in third-bits.
_PROTEIN = {
    "BLOSUM45": """13/3 .207 .049 1.5 -22, 12/3 .199 .039 1.8 -34, 11/3 .190 .031 2.0 -38,
        10/3 .179 .023 2.4 -51, 16/2 .210 .051 1.5 -24, 15/2 .203 .041 1.7 -31,
        14/2 .195 .032 1.9 -36, 13/2 .185 .024 2.2 -45, 12/2 .171 .016 2.8 -65,
        19/1 .205 .040 1.9 -43, 18/1 .198 .032 2.0 -43, 17/1 .189 .024 2.4 -57,
        16/1 .176 .016 2.8 -67""",
    "BLOSUM50": """13/3 .212 .063 1.1 -16, 12/3 .206 .055 1.2 -18, 11/3 .197 .042 1.4 -25,
        10/3 .186 .031 1.7 -34, 9/3 .172 .022 2.1 -48, 16/2 .215 .066 1.05 -15,
        15/2 .210 .058 1.2 -20, 14/2 .202 .045 1.4 -27, 13/2 .193 .035 1.6 -32,
        12/2 .181 .025 1.9 -41, 19/1 .212 .057 1.2 -21, 18/1 .207 .050 1.4 -28,
        17/1 .198 .037 1.6 -33, 16/1 .186 .025 1.9 -42, 15/1 .171 .015 2.7 -76""",
    "BLOSUM62": """11/2 .297 .082 1.1 -10, 10/2 .291 .075 1.3 -15, 9/2 .279 .058 1.5 -19,
        8/2 .264 .045 1.8 -26, 7/2 .239 .027 2.5 -46, 6/2 .201 .012 3.3 -58,
        13/1 .292 .071 1.2 -11, 12/1 .283 .059 1.5 -19, 11/1 .267 .041 1.9 -30,
        10/1 .243 .024 2.5 -44, 9/1 .206 .010 4.0 -87""",
    "BLOSUM90": """9/2 .310 .12 .67 -6, 8/2 .300 .099 .76 -7, 7/2 .283 .072 .93 -11,
        6/2 .259 .048 1.2 -16, 11/1 .302 .093 .78 -8, 10/1 .290 .075 1.04 -15,
        9/1 .265 .044 1.3 -19""",
    "PAM30": """7/2 .305 .15 .35 -3, 6/2 .287 .11 .42 -4, 5/2 .264 .079 .59 -7,
        10/1 .309 .15 .35 -3, 9/1 .294 .11 .48 -6, 8/1 .270 .072 .68 -10,
        15/3 .339 .28 .20 -.5, 14/2 .337 .27 .21 -.8, 14/1 .333 .27 .23 -1.4,
        13/3 .338 .27 .20 -.5""",
    "PAM70": """8/2 .301 .12 .56 -5, 7/2 .286 .093 .67 -7, 6/2 .264 .064 .90 -12,
        11/1 .305 .12 .59 -6, 10/1 .291 .091 .71 -9, 9/1 .270 .060 .97 -14,
        11/2 .323 .186 1.32 -27, 12/3 .330 .219 .82 -16""",
    "PAM250": """15/3 .205 .049 1.6 -23, 14/3 .200 .043 1.7 -26, 13/3 .194 .036 1.9 -31,
        12/3 .186 .029 2.2 -41, 11/3 .174 .020 2.5 -48, 17/2 .204 .047 1.7 -28,
        16/2 .198 .038 1.8 -29, 15/2 .191 .031 2.2 -44, 14/2 .182 .024 2.5 -53,
        13/2 .171 .017 2.9 -64, 21/1 .205 .045 1.8 -34, 20/1 .199 .037 1.9 -35,
        19/1 .192 .029 2.3 -52, 18/1 .183 .021 2.6 -60, 17/1 .171 .014 3.3 -86""",
}
# By match and mismatch: the costs from which on BLAST takes gaps for absent, and the entries.
_DNA = {
    (1, -5): ((3, 3), "0/5.5 1.39 .747 1.0 0, 3/3 1.39 .747 1.0 0"),
    (1, -4): (
        (2, 2),
        """0/4.5 1.383 .738 1.02 0, 1/2 1.36 .67 1.1 0, 0/2 1.26 .43 1.4 -1, 2/1 1.35 .61 1.2 -1,
        1/1 1.22 .35 1.7 -3""",
    ),
    (2, -7): (
        (4, 4),
        """0/8 .69 .73 .515 0, 2/4 .68 .67 .55 0, 0/4 .63 .43 .7 -1, 4/2 .675 .62 .6 -1,
        2/2 .61 .35 1.7 -3""",
    ),
    (1, -3): (
        (2, 2),
        """0/3.5 1.374 .711 1.05 0, 2/2 1.37 .70 1.1 0, 1/2 1.35 .64 1.2 -1, 0/2 1.25 .42 1.5 -2,
        2/1 1.34 .60 1.2 -1, 1/1 1.21 .34 1.7 -2""",
    ),
    (2, -5): (
        (4, 4),
        """0/6 .675 .65 .6 -1, 2/4 .67 .59 .6 -1, 0/4 .62 .39 .8 -2, 4/2 .67 .61 .65 -2,
        2/2 .56 .32 .95 -4""",
    ),
    (1, -2): (
        (2, 2),
        """0/2.5 1.28 .46 1.5 -2, 2/2 1.33 .62 1.2 0, 1/2 1.30 .52 1.4 -2, 0/2 1.19 .34 1.8 -3,
        3/1 1.32 .57 1.3 -1, 2/1 1.29 .49 1.4 -1, 1/1 1.14 .26 2.2 -5""",
    ),
    (2, -3): (
        (6, 4),
        """4/4 .63 .42 .75 -2, 2/4 .615 .37 .85 -3, 0/4 .55 .21 1.2 -5, 3/3 .615 .37 .9 -3,
        6/2 .63 .42 .75 -2, 5/2 .625 .41 .8 -2, 4/2 .61 .35 .9 -3, 2/2 .515 .14 1.55 -9""",
    ),
    (3, -4): (
        (6, 3),
        """6/3 .389 .25 .7 -5, 5/3 .375 .21 .8 -6, 4/3 .351 .14 1.0 -9, 6/2 .362 .16 .8 -4,
        5/2 .330 .092 1.2 -13, 4/2 .281 .046 1.8 -23""",
    ),
    (4, -5): (
        (12, 8),
        """0/7 .22 .061 1.0 -15, 6/5 .28 .21 .6 -7, 5/5 .27 .17 .7 -9, 4/5 .25 .10 .8 -10,
        3/5 .23 .065 .9 -11""",
    ),
    (1, -1): (
        (4, 2),
        """3/2 1.09 .31 2.0 -2, 2/2 1.07 .27 2.2 -3, 1/2 1.02 .21 2.8 -6, 0/2 .80 .064 4.8 -16,
        4/1 1.08 .28 2.0 -2, 3/1 1.06 .25 2.3 -4, 2/1 .99 .17 3.3 -10""",
    ),
    (3, -2): ((5, 5), "5/5 .208 .030 2.9 -47"),
    (5, -4): ((25, 10), "10/6 .163 .068 1.0 -19, 8/6 .146 .039 1.3 -29"),
}


@lru_cache
def lookup(scoring: Scoring) -> Parameters | None:
    """Returns the published parameters of a scoring, or None. It goes by the scores of the standard
    letters, so that a matrix from a file, or a multiple of one, is recognised too."""
    letters = AMINO_ACIDS if scoring.alphabet == "protein" else "ACGT"
    codes = scoring.encode(np.frombuffer(letters.encode(), np.uint8))
    if codes.max() >= scoring.letters:
        return None
    scores = scoring.matrix[np.ix_(codes, codes)]
    unit = int(np.gcd.reduce(scores, axis=None)) or 1
    gaps = Fraction(scoring.open, unit), Fraction(scoring.extend, unit)
    found = (_for_protein if scoring.alphabet == "protein" else _for_dna)(scores // unit, gaps)
    if found is None:
        return None
    step = found.step * unit if found.step > 1 else 1
    return replace(found, lambda_=found.lambda_ / unit, alpha=found.alpha / unit, step=step)


def entries(text: str) -> dict[tuple[Fraction, ...], Parameters]:
    rows = (entry.split() for entry in text.split(","))
    return {
        tuple(map(Fraction, gaps.split("/"))): Parameters(float(a), float(b), float(c), float(d))
        for gaps, a, b, c, d in rows
    }


def _for_protein(scores: Array, gaps: tuple[Fraction, Fraction]) -> Parameters | None:
    for name, text in _PROTEIN.items():
        if found := entries(text).get(gaps):
            named = matrices.load(name).scores
            if scores.tolist() == [[named[a, b] for b in AMINO_ACIDS] for a in AMINO_ACIDS]:
                return found
    return None


def _for_dna(scores: Array, gaps: tuple[Fraction, Fraction]) -> Parameters | None:
    match, mismatch = scores[0, :2].tolist()
    if (match, mismatch) not in _DNA or (scores != np.where(np.eye(4), match, mismatch)).any():
        return None
    prohibitive, text = _DNA[match, mismatch]
    found = entries(text).get(gaps)
    if found is None and gaps[0] >= prohibitive[0] and gaps[1] >= prohibitive[1]:
        found = _ungapped(match, mismatch)
    # The entries for a match of 2, and for 3/-4, hold only for even scores.
    return found and replace(found, step=2 if match == 2 or (match, mismatch) == (3, -4) else 1)


def _ungapped(match: int, mismatch: int) -> Parameters:
    """Karlin and Altschul's formulas (1990), for equally common bases."""
    lambda_ = math.log(4) / match  # Newton's method converges from above
    for _ in range(50):
        terms = math.exp(lambda_ * match) / 4, 3 * math.exp(lambda_ * mismatch) / 4
        slope = match * terms[0] + mismatch * terms[1]
        lambda_ -= (sum(terms) - 1) / slope
    series, chances = 0.0, np.ones(1)
    for length in range(1, 400):
        chances = np.convolve(chances, [0.75, 0.25])
        sums = np.arange(length + 1) * (match - mismatch) + length * mismatch
        series += float(chances @ np.exp(lambda_ * sums.clip(max=0))) / length
    k = math.exp(-2 * series) / (slope * -math.expm1(-lambda_))
    return Parameters(lambda_, k, 1 / slope, -2 if (match, mismatch) in ((1, -1), (2, -3)) else 0)
