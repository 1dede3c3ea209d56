"""A profile is a row of scores for each query position, against the 20 amino acids."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, translate
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import mixture
from pyswgpu.model.statistics.background import AMINO_ACIDS, FREQUENCIES

RESIDUES = len(AMINO_ACIDS)
ABSENT = RESIDUES  # in an alignment: a gap, or a letter that is no amino acid
_LETTERS = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
_NUMBERS = bytes(AMINO_ACIDS.find(chr(byte)) % (ABSENT + 1) for byte in range(256))
NUMBERS = np.frombuffer(_NUMBERS, np.uint8)  # the residue of each byte
_EITHER = {"B": "DN", "Z": "EQ", "J": "IL"}
_ROW = np.dtype(f"V{2 * RESIDUES}")
_CELLS_AT_ONCE = 1 << 20  # letters of an alignment counted at once, to limit memory; not tuned

# Profiles depend on these, which SCOP40 (benchmarks/homologs.py) chose.
_SIDE = 10  # the variety of this many columns on each side counts for a column
# If the query is a profile, it weighs _PSEUDOCOUNTS against a column's variety to the _POWER.
_PSEUDOCOUNTS, _POWER = 7, 0.7
# Scores are scaled up by this. A profile places gaps more surely than a sequence, so they may cost
# less beside its scores.
_SHARPNESS = 1.15

# Results depend on these for profiles in larger units than ours. No benchmark for them is on
# record.
_STEPS_IN_A_DOUBLING = 4  # `oversize` is rounded to this many steps for each factor of two
_LEAST_OVERSIZE = 1.15  # scores too large by no more than this factor are taken as they are


def as_items(profiles: list[Array | None]) -> Ragged:
    """Packs a profile for each record in the form that `Sequences` hold. None stands for a record
    that has only its letters."""
    given = [np.zeros((0, RESIDUES)) if each is None else each for each in profiles]
    rows = np.concatenate([np.zeros((0, RESIDUES)), *given]).astype(np.int16, order="C")
    return Ragged.packed(rows.view(_ROW).ravel(), np.array([len(each) for each in given], np.int64))


def scores_of(rows: Array) -> Array:
    return np.ascontiguousarray(rows).view(np.int16).reshape(-1, RESIDUES)


def of_records(sequences: Sequences) -> list[Array | None]:
    given = sequences.profiles or Ragged.blank(len(sequences), _ROW)
    return [scores_of(given.item(row)) if given.lengths[row] else None for row in range(len(given))]


def for_searching(sequences: Sequences, scoring: Scoring) -> list[Array]:
    """Each record's profile, or that of its letters."""
    return [
        of_letters(sequences.letters.item(row), scoring) if given is None else given
        for row, given in enumerate(of_records(sequences))
    ]


def residues(letters: Array) -> Array:
    return translate(letters.ravel(), _NUMBERS).reshape(letters.shape)


def of_letters(letters: Array, scoring: Scoring) -> Array:
    """Returns the profile that scores as these letters do under the scoring's matrix."""
    scores = scoring.matrix[np.ix_(scoring.encode(letters), scoring.encode(_LETTERS))]
    return np.asarray(np.rint(scores / scoring.scale), np.int16)


def for_every_code(scores: Array, scoring: Scoring) -> Array:
    """Returns a profile's scores with a column for each of the scoring's codes from 1 on. B, Z and
    J get the mean of their two residues, and other letters score as the matrix has them against
    X."""
    unknown = scoring.codes[ord("X")]
    others = scoring.matrix[unknown, 1:] if unknown < scoring.letters else -scoring.scale
    rows = np.empty((len(scores), scoring.letters - 1), np.int16)
    rows[:], scores = others, scores * scoring.scale
    rows[:, scoring.encode(_LETTERS) - 1] = scores
    for letter, either in _EITHER.items():
        if (code := scoring.codes[ord(letter)]) < scoring.letters:
            rows[:, code - 1] = scores[:, [AMINO_ACIDS.index(each) for each in either]].sum(1) // 2
    return rows


@cache
def nats_of_matrix(scoring: Scoring) -> float:
    """Returns the nats that a point of the scoring's matrix is worth without gaps."""
    scores = of_letters(_LETTERS, scoring).astype(float)
    return nats_per_point(scores, np.outer(FREQUENCIES, FREQUENCIES))


def nats_per_point(scores: Array, weights: Array) -> float:
    """Karlin and Altschul's ungapped lambda, to four digits, so that no machine's last ones show in
    a result. It is next to 0 if the scores are no odds at all."""
    values, places = np.unique(scores, return_inverse=True)
    return nats_per_point_of_each(values, np.bincount(places.ravel(), weights.ravel())[None])[0]


def nats_per_point_of_each(values: Array, weights: Array) -> list[float]:
    """Returns `nats_per_point` for each row of `weights`, which says how often the `values`
    are scored."""
    rows, columns = np.nonzero(weights)
    chances, scores = weights[rows, columns] / weights.sum(axis=1)[rows], values[columns]
    firsts = np.flatnonzero(begins_group(rows))
    low, high = (
        np.zeros(len(weights)),
        50 / np.maximum.reduceat(scores, firsts).clip(1).astype(float),
    )
    for _ in range(24):
        middle = (low + high) / 2
        is_beyond = np.add.reduceat(chances * np.exp(middle[rows] * scores), firsts) > 1
        low, high = np.where(is_beyond, low, middle), np.where(is_beyond, middle, high)
    return [float(f"{each:.4g}") for each in high.tolist()]


def oversize(per_point: float, usual: float) -> float:
    """How many times too large a profile's scores are, if a point is worth so many nats and
    usually so many. It is 1 unless that is well beyond our own profiles."""
    ratio = usual / (per_point * _SHARPNESS)
    steps = round(math.log2(ratio) * _STEPS_IN_A_DOUBLING) if ratio > _LEAST_OVERSIZE else 0
    return float(2 ** (steps / _STEPS_IN_A_DOUBLING))


def built(letters: Array, counts: Array, scoring: Scoring, prior: Array | None = None) -> Array:
    """Builds a profile from an alignment's `weighted_counts`, which have a row for each of the
    query's `letters`.

    The less varied the columns around one are, the more its counts give way to what is usual in
    such a column, or to a `prior` profile. Rows that all agree change nothing.
    """
    (seen, variety), points = observed(counts), _SHARPNESS / nats_of_matrix(scoring)
    if prior is None:
        ratios = mixture.fitted().odds(seen, variety)
    else:
        own = nats_per_point(prior, np.tile(FREQUENCIES, len(prior)))
        too_large = min(oversize(own, nats_of_matrix(scoring)), max(prior.max() / points, 1))
        prior = np.rint(prior / too_large)
        share = (variety**_POWER / (variety**_POWER + _PSEUDOCOUNTS))[:, None]
        ratios = share * seen / FREQUENCIES + (1 - share) * np.exp((prior / points).clip(max=9))
    scores = np.rint(np.log(ratios.clip(1e-300)) * points)
    unchanged = of_letters(letters, scoring) if prior is None else prior
    informed = seen.any(axis=1, keepdims=True) & (variety.max() > 1e-12)
    return np.where(informed, scores, unchanged).astype(np.int16)


def weighted_counts(rows: Array) -> Array:
    """Returns what `counted` does for the `residues` of an alignment, with rows weighted by
    position (Henikoff and Henikoff 1994)."""
    counts, columns = counted(rows), rows.shape[1]
    shares = np.zeros((columns, ABSENT + 1))
    shares[:, :ABSENT] = 1 / (counts * (counts > 0).sum(axis=1)[:, None]).clip(1)
    weights = np.concatenate([shares.take(cells).sum(axis=1) for _, cells in _cells(rows)])
    return counted(rows, weights / (rows != ABSENT).sum(axis=1).clip(1))


def observed(counts: Array) -> tuple[Array, Array]:
    """Each column's shares of the residues, and how many residues beyond one the columns around it
    have, in effect."""
    seen, columns = counts / counts.sum(axis=1, keepdims=True).clip(1e-300), len(counts)
    places = np.arange(columns)
    low, high = (places - _SIDE).clip(0), (places + _SIDE + 1).clip(max=columns)
    entropies = np.append(0, np.cumsum(-(seen * np.log(seen.clip(1e-300))).sum(axis=1)))
    return seen, np.expm1(((entropies[high] - entropies[low]) / (high - low)).clip(0))


def _cells(rows: Array) -> Iterator[tuple[slice, Array]]:
    """Yields some rows at a time, with each letter as its index in a table of columns by
    residues."""
    origins, step = np.arange(rows.shape[1]) * (ABSENT + 1), _CELLS_AT_ONCE // rows.shape[1] + 1
    for start in range(0, len(rows), step):
        yield (some := slice(start, start + step)), rows[some] + origins


def counted(rows: Array, weights: Array | None = None) -> Array:
    """Returns the summed `weights` of the rows that have each residue in each column, as a table of
    columns by residues. Without weights, each row counts 1."""
    columns = rows.shape[1]
    counts = np.zeros(columns * (ABSENT + 1))
    for some, cells in _cells(rows):
        of_cells = None if weights is None else np.repeat(weights[some], columns)
        counts += np.bincount(cells.ravel(), of_cells, len(counts))
    return counts.reshape(columns, -1)[:, :ABSENT]
