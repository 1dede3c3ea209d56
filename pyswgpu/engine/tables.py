"""What passes between the engine's steps: a row for each pair."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.arrays import Array, Ragged, Table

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

    def shifted(self, queries: int, targets: int) -> "ScoredPairs":
        """The same pairs, numbered for sequences that begin this many records earlier."""
        if not queries and not targets:
            return self
        pairs = self.pairs
        moved = replace(pairs, query=pairs.query + queries, target=pairs.target + targets)
        return replace(self, pairs=moved)


@dataclass(frozen=True)
class Located(Table):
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
class Paths(Table):
    """0-based, end excluded, on each sequence as given. `runs` are as in cigars.py."""

    query_start: Array
    query_end: Array
    target_start: Array
    target_end: Array
    runs: Ragged

    @classmethod
    def empty(cls) -> "Paths":
        none = np.arange(0)
        return cls(none, none, none, none, Ragged(none, none, none))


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
