"""What passes between the engine's steps: a row for each pair."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.model.tables import HitTable, Paths


@dataclass(frozen=True)
class Pairs(Table):
    """One strand of a whole query against an interval of a target."""

    query: Array
    target: Array
    reverse: Array
    target_start: Array
    target_stop: Array


@dataclass(frozen=True)
class ScoredPairs(Table):
    """The pair's interval is the first window of the target with the best score."""

    pairs: Pairs
    score: Array

    @classmethod
    def empty(cls) -> "ScoredPairs":
        none = np.arange(0)
        return cls(Pairs(none, none, none.astype(bool), none, none), none)

    def hits(self, paths: Paths | None = None) -> HitTable:
        frame = 1 - 2 * self.pairs.reverse.astype(np.int8)
        return HitTable(self.pairs.query, self.pairs.target, frame, self.score, paths)


@dataclass(frozen=True)
class Jobs(Table):
    """Letters to align, as given. `flags` are as in kernels/pairs.h, and name the strands to try.
    `blocked` has the cells of each strand, as in blocking.py, and `band` two diagonals."""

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
    """A job's best alignment ends after `column` letters of its target. If `score` is below the
    job's least, nothing else is known, nor is it exact."""

    score: Array
    reverse: Array
    column: Array
    paths: Paths | None
