"""Packs queries as score rows (a PSSM), with a row of scores at each position, in the form that
kernels/positions.h reads."""

import numpy as np

from pyswgpu.base.arrays import Array, Ragged

# This limits a row's scores, and the cost of a gap's first letter, since kernels hold their sum in
# 16 bits.
LARGEST_SCORE = 10_000
# A range of scores reaches at least this far below 0, so that most queries share one compiled
# kernel. No result depends on it, and it is not tuned.
_USUAL_LOWEST = 32


def position_bytes(letters: int) -> int:
    return (letters + 8) // 8 * 16


def packed(codes: Array, scores: Array) -> Array:
    """Returns a packed row for each position, with its scores, their highest, and its letter's
    code. `scores` has a column for each code from 1 on."""
    size = position_bytes(scores.shape[1] + 1)
    words = np.zeros((len(codes), size // 2), np.int16)
    words[:, : scores.shape[1]] = scores
    words[:, -2], words[:, -1] = np.ascontiguousarray(scores.T).max(axis=0, initial=0), codes
    return words.view(f"V{size}").ravel()


def scores_of(positions: Array, letters: int) -> Array:
    return _words(positions)[:, : letters - 1]


def codes_of(positions: Array) -> Array:
    return _words(positions)[:, -1]


def best_of(positions: Array) -> Array:
    return _words(positions)[:, -2]


def row_range(lowest: int, highest: int) -> tuple[int, int]:
    """A range that holds these scores. Its lower end is one of few, as each costs a compilation."""
    return -(1 << (max(-lowest, _USUAL_LOWEST) - 1).bit_length()), max(highest, 0)


def highest_scores(queries: Ragged) -> Array:
    """Returns the most that each query can score: the sum of its rows' highest scores."""

    def add_up() -> Array:
        best = best_of(queries.data[queries.extent])
        return Ragged(best, queries.starts - queries.extent.start, queries.lengths).sums(best)

    return queries.remembered("highest", add_up)


def _words(positions: Array) -> Array:
    return positions.view(np.int16).reshape(len(positions), positions.itemsize // 2)
