"""The best match so far for each read."""

from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np

from pyswgpu.base.arrays import Array, Table

_NO_SCORE = -(2**31)
_Matches = TypeVar("_Matches", bound="Matches")


@dataclass(frozen=True)
class Matches(Table):
    """`score` is 1 for each match, -1 for each mismatch and -2 for each letter in a gap. A read
    with nothing `found` has 0 in every other column."""

    score: Array
    errors: Array

    @classmethod
    def none(cls: type[_Matches], reads: int) -> _Matches:
        return cls(np.full(reads, _NO_SCORE), *np.zeros((len(fields(cls)) - 1, reads), np.int64))

    @property
    def found(self) -> Array:
        found: Array = self.score != _NO_SCORE
        return found

    def put(self: _Matches, rows: Array, matches: _Matches) -> None:
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(matches, column.name)

    def spread(self: _Matches, rows: Array, reads: int) -> _Matches:
        """As these rows among so many reads."""
        every = self.none(reads)
        every.put(rows, self)
        return every

    def improve(
        self: _Matches, rows: Array, matches: _Matches, wins_tie: Array | bool = False
    ) -> None:
        """Takes those with a higher score, or with the same and fewer errors."""
        gain = matches.score - self.score[rows]
        better = (gain > 0) | ((gain == 0) & (matches.errors < self.errors[rows] + wins_tie))
        self.put(rows[better], matches[better])


@dataclass(frozen=True)
class Copies(Matches):
    """For each read, `length` letters of the adapter, at read[start:end]."""

    length: Array
    start: Array
    end: Array
