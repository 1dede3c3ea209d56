"""A scoring under which the best alignment has the fewest errors, and its score counts them."""

import string
from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.jobs.trim.adapters import BASES_OF
from pyswgpu.model.scoring.scheme import MODES, UNSCORED, Scoring
from pyswgpu.model.sequences import TERMINATOR

ANCHOR = b"$"  # after both sequences, it ties the alignment to their ends
FILLER = b"-"  # lies beyond a read, so a letter paired with it is missing
_OTHER = "X"  # stands for a read's letters that are no nucleotide code
_LEAST_BASE = 10  # a smaller one would make `highest_cost` a loose bound
_AMPLE_BASE = 100  # lets a probe rule out long intervals of lengths, even at a low error rate
_MOST_LETTERS_TIMES_ERRORS = 10**9


def check_size(letters: int, errors: int) -> None:
    """Raises ValueError for an adapter whose costs could leave 32 bits."""
    if letters * max(errors, _AMPLE_BASE) > _MOST_LETTERS_TIMES_ERRORS:
        raise ValueError(
            f"{letters:,} letters with up to {errors:,} errors are over the limit, which is "
            "100,000 letters at an error rate of 0.1, and 30,000 at any rate"
        )


@dataclass(frozen=True)
class EditScores:
    """Adapters are the queries. An alignment's cost is a number with three digits in this `base`:
    its errors, and among those the adapter letters that the read lacks, and the read's extra
    letters. The digits are right for fewer than `base` errors. For thousands of letters, 32 bits
    have no room for the last digit."""

    base: int
    counts_extra: bool

    @classmethod
    def for_adapter(cls, letters: int, errors: int) -> "EditScores":
        base = max(errors + 1, _LEAST_BASE, min(letters // 10, _AMPLE_BASE))
        # A gap as long as the adapter, the anchor's bonus, and the kernels' padding.
        return cls(base, counts_extra=(letters + base + 16) * (base**2 + 1) < 2**31)

    @property
    def _per_missing(self) -> int:
        return self.base if self.counts_extra else 1

    @property
    def _per_error(self) -> int:
        return self.base * self._per_missing

    @property
    def _per_pair(self) -> int:
        return self._per_missing - self.counts_extra

    def scoring(self) -> Scoring:
        # Both kinds of gap have one price. A missing letter also forgoes the bonus for a pair.
        letters = [*BASES_OF, _OTHER, FILLER.decode(), ANCHOR.decode()]
        matrix = np.zeros((len(letters) + 1,) * 2, np.int32)
        gap = self._per_error + self.counts_extra
        matrix[1:, 1:] = [
            [self._per_pair - self._per_error * (not _matches(a, b)) for b in letters]
            for a in letters
        ]
        matrix[1:, letters.index(FILLER.decode()) + 1] = -gap
        matrix[-1, -1] = self.base * self._per_error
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
            extend=gap,
            scale=1,
        )

    def perfect(self, lengths: Array | int, anchored: bool) -> Array:
        """The score of so many adapter letters with no error. A cost is what falls short of it."""
        return np.asarray(lengths * self._per_pair + anchored * self.base * self._per_error)

    def highest_cost(self, errors: Array | int) -> Array:
        """Of an alignment with so many errors. Below `base`, one more error costs more."""
        return np.asarray(errors * (self._per_error + self._per_missing))

    def counts(self, costs: Array) -> tuple[Array, Array, Array]:
        """Errors, missing letters and extra letters, which are 0 unless they are counted."""
        errors, rest = np.divmod(costs, self._per_error)
        return errors, rest // self._per_missing, rest % self._per_missing


def _matches(in_adapter: str, in_read: str) -> bool:
    if in_adapter == "N":
        return in_read.isalpha()
    return in_read in BASES_OF.get(in_adapter, "")
