"""Defines the tables that pass between the engine's steps. Each has a row for each pair."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.model.tables import HitTable, Paths


@dataclass(frozen=True)
class Pairs(Table):
    """Lists pairs to align: each is one strand of a whole query against an interval of a target.
    `query` and `target` number the task's sequences."""

    query: Array
    target: Array
    reverse: Array
    target_start: Array
    target_stop: Array


@dataclass(frozen=True)
class ScoredPairs(Table):
    """Lists pairs with their scores. Where a target was cut into windows, the pair's interval is
    the first window that has the best score."""

    pairs: Pairs
    score: Array

    @classmethod
    def empty(cls) -> "ScoredPairs":
        """Returns a table with no rows."""
        none = np.arange(0)
        return cls(Pairs(none, none, none.astype(bool), none, none), none)

    def hits(self, paths: Paths | None = None) -> HitTable:
        """Returns the pairs as hits, with these tracebacks if any are given."""
        frame = 1 - 2 * self.pairs.reverse.astype(np.int8)
        return HitTable(self.pairs.query, self.pairs.target, frame, self.score, paths)


@dataclass(frozen=True)
class Jobs(Table):
    """Lists pairs as the kernels take them, with their letters as given and not reverse
    complemented.

    `flags` are those of kernels/pairs.h, and name the strands to try. `least` is the threshold, and
    `guessing` tells whether the score may be guessed. No letters are aligned in a strand's blocked
    cells (see blocking.py), or from the first to the last diagonal of the `band`.
    """

    queries: Ragged
    targets: Ragged
    flags: Array
    least: Array
    guessing: Array
    forward_blocked: Ragged | None
    reverse_blocked: Ragged | None
    band: Array | None


@dataclass(frozen=True)
class Ends(Table):
    """Lists each job's best alignment: its score, its strand, and its traceback if that was asked
    for.

    It ends after `column` letters of the target. If `score` is below the job's threshold, it is not
    exact, and nothing else is known.
    """

    score: Array
    reverse: Array
    column: Array
    paths: Paths | None
