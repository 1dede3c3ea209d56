"""What counts as a site of a pattern, and the scoring under which a score is minus its edits."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.errors import OptionError
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import MODES, UNSCORED, Scoring
from pyswgpu.model.sequences import TERMINATOR, Sequences

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
# What each letter may stand for, and the letters that are other names for one of those.
_MEANINGS = {
    "dna": {base: base for base in "ACGT"}
    | {"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"}
    | {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
    "protein": {letter: letter for letter in _AMINO_ACIDS + "OU*"}
    | {"B": "DN", "Z": "EQ", "J": "IL", "X": _AMINO_ACIDS + "OU"},
}
_OTHER_NAMES = {"dna": {"U": "T", "I": "N", "X": "N"}, "protein": {}}
_USUAL_LETTERS = {"dna": 4, "protein": len(_AMINO_ACIDS)}


@dataclass(frozen=True)
class SiteRule:
    """Says what counts as a site of a pattern. Unless `products` is 0, the patterns are pairs of
    primers, and the hits are their products of up to so many bases."""

    max_edits: int
    no_gaps: bool
    exact_end: int
    exact_start: int = 0
    circular: bool = False
    products: int = 0

    @property
    def patterns_together(self) -> int:
        """Returns how many patterns make up one hit: two for a product, and otherwise one."""
        return 2 if self.products else 1

    def exact_sides(self, reverse: Array) -> tuple[Array, Array]:
        """How many letters allow no edit at the left and the right of a pattern on each strand."""
        start, end = self.exact_start, self.exact_end
        return np.where(reverse, end, start), np.where(reverse, start, end)

    def most_edits(self, pattern_lengths: Array) -> Array:
        return np.asarray((pattern_lengths - (not self.no_gaps)).clip(max=self.max_edits))


@cache
def _edit_scoring(alphabet: str, gap: int) -> Scoring:
    """Returns the scoring under which a mismatch costs 1, and a letter of a gap costs `gap`. A
    target's letter matches if the pattern's allows all that it may stand for."""
    meanings, codes = _MEANINGS[alphabet], bytearray([UNSCORED]) * 256
    for code, letter in enumerate([TERMINATOR.decode(), *meanings]):
        codes[ord(letter)] = code
    for name, letter in _OTHER_NAMES[alphabet].items():
        codes[ord(name)] = codes[ord(letter)]
    matrix = np.zeros((len(meanings) + 1,) * 2, np.int32)
    matrix[1:, 1:] = [
        [(set(b) <= set(a)) - 1 for b in meanings.values()] for a in meanings.values()
    ]
    mode, definite = MODES["semiglobal"], len(matrix)
    return Scoring(
        "edits", alphabet, mode, bytes(codes), definite, matrix, 0, gap, 1, counts_edits=True
    )


def chances(rule: SiteRule, scoring: Scoring, patterns: Sequences) -> Array:
    """Roughly, each pattern's sites for each letter of one strand of a random target."""
    usual, letters = _USUAL_LETTERS[scoring.alphabet], patterns.letters.compacted()
    matched = (scoring.matrix[:, 1 : usual + 1] == 0).sum(axis=1).clip(1)
    exact = letters.sums(np.log(matched / usual)[scoring.encode(letters.data)])
    free = (letters.lengths - rule.exact_start - rule.exact_end).clip(0)
    ways = math.log((usual - 1) * (1 if rule.no_gaps else 2))
    neighbours = np.zeros(len(free))
    for length in np.unique(free).tolist():
        edits = np.arange(1, min(rule.max_edits, length) + 1)
        terms = np.cumsum(np.log((length + 1 - edits) / edits) + ways)
        neighbours[free == length] = np.logaddexp.reduce(np.append(0, terms))
    return np.asarray(np.exp((exact + neighbours).clip(max=0)) * (letters.lengths > 0))


class PatternScoring:
    """Supplies the scoring that counts a pattern's edits. Of the user's `options`, only the
    alphabet and the strand count."""

    mode, has_statistics = MODES["semiglobal"], False

    def __init__(self, options: ScoringOptions, rule: SiteRule) -> None:
        self._options, self._rule = options, rule

    def for_sequences(self, *sides: Sequences) -> Scoring:
        gap = self._rule.max_edits + 1 if self._rule.no_gaps else 1
        alphabet = self._options.for_sequences(*sides).alphabet
        if self._rule.products and alphabet != "dna":
            raise OptionError("products are for nucleotides, and these sequences are protein")
        return _edit_scoring(alphabet, gap)

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        return self._options.strands(scoring)
