"""The scores and limits by which reads are mapped, and what follows from them.

Results depend on every number here. docs/mapping.md states them as part of the promise.
"""

from dataclasses import dataclass

from pyswgpu.model.mapping.index import SPELLED_LETTERS
from pyswgpu.model.scoring.scheme import Scoring

LONGEST_READ = 1024
PIECE = 6  # the letters of the shortest seed, and of the pieces by which a hit is checked
DEFAULT_CLIP = 5  # as in bwa
# The largest values for which every score fits the kernels' 16 bits.
MOST_MATCH, MOST_COST, MOST_CLIP = 15, 100, 1000
# The floor allows just under so many mismatches in 1,000 letters, for genomes of up to so many
# letters. A deeper one needs shorter seeds, whose chance hits grow with the genome. See
# benchmarks/mapping.py.
_FLOORS = {10**7: 100, 2 * 10**8: 80}
_FLOOR_OF_LARGE_GENOMES = 60
_MARGIN_MISMATCHES = 2  # rivals are known down to so many mismatches below the best
# By default 30 matches at one end map a read, as in bwa. A very short read needs only 20.
_ENOUGH_MATCHES, _LEAST_MATCHES = 30, 20


@dataclass(frozen=True)
class Rules:
    """All but `match` are costs, and `unknown` is that of a column with an ambiguous letter.

    `floor` is a share of the perfect score. Where an option is None, its default applies.
    """

    match: int
    mismatch: int
    unknown: int
    open: int
    extend: int
    clip: int
    min_score: int | None = None
    floor: float | None = None
    rival_margin: int | None = None

    @classmethod
    def of(
        cls, scoring: Scoring, clip: int, min_score: int | None = None, floor: float | None = None
    ) -> "Rules":
        """Takes the scores from a scoring by match and mismatch."""
        scores = scoring.matrix[scoring.codes[ord("A")]]
        match, mismatch, unknown = (int(scores[scoring.codes[letter]]) for letter in b"ACN")
        return cls(match, -mismatch, -unknown, scoring.open, scoring.extend, clip, min_score, floor)

    def out_of_range(self) -> str | None:
        """Says which score the kernels cannot take, if any."""
        for name, value, least, most in (
            ("match", self.match, 1, MOST_MATCH),
            ("mismatch", self.mismatch, 0, MOST_COST),
            ("the cost of N", self.unknown, 0, MOST_COST),
            ("gap-open", self.open, 0, MOST_COST),
            ("gap-extend", self.extend, 1, MOST_COST),
            ("clip", self.clip, 0, MOST_CLIP),
        ):
            if not least <= value <= most:
                return f"{name} must be from {least} to {most}, not {value}"
        return None

    @property
    def break_cost(self) -> int:
        """The least that an alignment loses for each seed that it does not match whole."""
        return min(
            self.match + self.mismatch,
            (SPELLED_LETTERS + 1) * (self.match + self.unknown),
            self.open + self.extend,  # a deletion
            self.open // 2 + self.match + self.extend,  # an insertion that breaks two seeds
            PIECE * self.match,  # a seed that is clipped or inserted whole
        )

    @property
    def bare_break_cost(self) -> int:
        """The same, but without what a gap costs for its length."""
        return min(self.break_cost, self.open, self.open // 2 + self.match)

    @property
    def edge(self) -> int:
        """How far seeds keep from a read's ends, so that clipping into one costs `break_cost`."""
        return max(-((self.clip - self.break_cost) // self.match) - 1, 0)

    @property
    def margin(self) -> int:
        """How far below a read's best score its rivals are sought."""
        usual = _MARGIN_MISMATCHES * (self.match + self.mismatch)
        return usual if self.rival_margin is None else self.rival_margin

    @property
    def unpaired_cost(self) -> int:
        """What two mates lose for not being a proper pair. For bwa's scores it is bwa's 17."""
        return 17 * (self.match + self.mismatch) // 5

    @property
    def least(self) -> int:
        """The lowest score of any mapped read."""
        return _LEAST_MATCHES * self.match if self.min_score is None else self.min_score

    @property
    def enough(self) -> int:
        """The score that maps any read. Between `least` and this, half the perfect score does."""
        by_default = max(_ENOUGH_MATCHES * self.match - self.clip, self.least)
        return by_default if self.min_score is None else self.min_score

    def floor_loss(self, genome_length: int) -> int:
        """Returns by how much the floor lies below the perfect score, for 1,000 letters of read."""
        if self.floor is not None:
            return round(1000 * self.match * (1 - self.floor))
        shares = (share for most, share in _FLOORS.items() if genome_length <= most)
        # To prove a loss of n whole breaks takes n + 1 seeds, and a point less only n.
        return self.break_cost * next(shares, _FLOOR_OF_LARGE_GENOMES) - 1

    def floor_share(self, genome_length: int) -> float:
        return 1 - self.floor_loss(genome_length) / (1000 * self.match)

    def reach(self, loss: int) -> int:
        """Returns how far an alignment that loses no more can stray from one of its diagonals."""
        return max(loss - self.open, 0) // self.extend
