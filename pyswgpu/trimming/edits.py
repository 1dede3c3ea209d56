"""A scoring under which the best alignment has the fewest errors, and its score counts them."""

import string
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.scoring.scheme import MODES, UNSCORED, Scoring
from pyswgpu.model.sequences import TERMINATOR
from pyswgpu.trimming.adapters import BASES_OF

ANCHOR = b"$"  # after both sequences, it ties the alignment to their ends
FILLER = b"-"  # matches nothing
_OTHER = "X"  # stands for a read's letters that are no nucleotide code


@dataclass(frozen=True)
class EditScores:
    """Adapters are the queries. An alignment's cost is a number with three digits in this `base`:
    its errors, and among those the adapter letters that the read lacks, and the read's extra
    letters. The digits are right for fewer than `base` errors."""

    base: int

    @classmethod
    def counting_to(cls, errors: int) -> "EditScores":
        return cls(max(errors + 1, 10))  # a small base would make `highest_cost` a loose bound

    def scoring(self) -> Scoring:
        # Both kinds of gap have one price. A missing letter also forgoes the bonus for a pair.
        letters = [*BASES_OF, _OTHER, FILLER.decode(), ANCHOR.decode()]
        matrix = np.zeros((len(letters) + 1,) * 2, np.int32)
        matrix[1:, 1:] = [
            [self.base - 1 - self.base**2 * (not _matches(a, b)) for b in letters] for a in letters
        ]
        matrix[-1, -1] = self.base**3
        codes = bytearray([UNSCORED]) * 256
        codes[ord(TERMINATOR)] = 0
        for letter in {*letters, *string.ascii_uppercase, "*"}:
            read_as = "T" if letter == "U" else letter if letter in letters else _OTHER
            codes[ord(letter)] = letters.index(read_as) + 1
        return Scoring(
            name="edit distance",
            alphabet="trimming",
            mode=MODES["semiglobal"],
            codes=bytes(codes),
            definite=len(matrix),
            matrix=matrix,
            open=0,
            extend=self.base**2 + 1,
            scale=1,
        )

    def perfect(self, lengths: Array | int, anchored: bool) -> Array:
        """The score of so many adapter letters with no error. A cost is what falls short of it."""
        return np.asarray(lengths * (self.base - 1) + anchored * self.base**3)

    def highest_cost(self, errors: Array | int) -> Array:
        """Of an alignment with so many errors. Below `base`, one more error costs more."""
        return np.asarray(errors * (self.base**2 + self.base))

    def counts(self, costs: Array) -> tuple[Array, Array, Array]:
        """Errors, missing letters and extra letters."""
        return costs // self.base**2, costs // self.base % self.base, costs % self.base


def _matches(in_adapter: str, in_read: str) -> bool:
    if in_adapter == "N":
        return in_read.isalpha()
    return in_read in BASES_OF.get(in_adapter, "")
