"""What passes between the engine's steps: a row for each pair."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.model.tables import HitTable, Paths

FREE_TOP, FREE_LEFT, ENDS_IN_LAST_ROW, ENDS_IN_LAST_COLUMN, ENDS_IN_CORNER = 1, 2, 4, 8, 16
OTHER_STRAND = 2**31


@dataclass(frozen=True)
class Pairs(Table):
    """One strand of a whole query against a stretch of a target."""

    query: Array
    target: Array
    reverse: Array
    target_start: Array
    target_stop: Array


@dataclass(frozen=True)
class ScoredPairs(Table):
    """The pair's stretch is the first window of the target with the best score. The last such
    window is given too; it starts at OTHER_STRAND if the other strand has that score as well."""

    pairs: Pairs
    score: Array
    last_window_start: Array
    last_window_stop: Array

    @classmethod
    def empty(cls) -> "ScoredPairs":
        none = np.arange(0)
        return cls(Pairs(none, none, none.astype(bool), none, none), none, none, none)

    def hits(self, paths: Paths | None = None, tied: Array | None = None) -> HitTable:
        frame = 1 - 2 * self.pairs.reverse.astype(np.int8)
        return HitTable(self.pairs.query, self.pairs.target, frame, self.score, paths, tied)


@dataclass(frozen=True)
class Ends(Table):
    """Where the best alignment ends: after `row` letters of the query's strand, and `column`
    letters of the whole target. No alignment as good ends beyond `last_column`."""

    scored: ScoredPairs
    row: Array
    column: Array
    last_column: Array

    @property
    def pairs(self) -> Pairs:
        return self.scored.pairs

    @property
    def score(self) -> Array:
        return self.scored.score


@dataclass(frozen=True)
class Rectangles(Table):
    """Letters to align, as given: on `reverse` rows the query's are to be reverse-complemented.
    `flags`, `bands` and `scores` are as in kernels/moves.h, and `blocked` as in blocking.py."""

    queries: Ragged
    reverse: Array
    targets: Ragged
    flags: Array
    bands: Array
    scores: Array
    blocked: Ragged
