"""The scores and limits by which long reads and contigs are mapped, and what follows from them.

Results depend on every number here. docs/long-reads.md states them.
"""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model import cigars
from pyswgpu.model.mapping.index import SPELLED_LETTERS
from pyswgpu.model.mapping.presets import Preset
from pyswgpu.model.mapping.rules import Rules
from pyswgpu.model.scoring.scheme import Scoring

LONGEST_GAP = 12_000  # within one piece
UNALIGNED_GAP = 100  # the letters of a gap of this length or more do not count as aligned
SHORTEST_SEED = 4  # of those by which anything is proven
# By default a piece must score as much as so many matches. The smaller number is for one that its
# neighbour vouches for: an inversion, or the rest of a read across a circle's origin.
_ENOUGH_MATCHES, _VOUCHED_MATCHES = 40, 12


@dataclass(frozen=True)
class LongRules:
    """`scores` has those of the letters and of short gaps. A gap costs the less of those, and of
    `long_open` and `long_extend`. With `circular`, every record's end joins its start. An
    extension ends where it has fallen below its best by as much as `drop_matches` earn."""

    preset: Preset
    scores: Rules
    long_open: int
    long_extend: int
    circular: bool
    drop_matches: int = 100

    @classmethod
    def of(
        cls, preset: Preset, scoring: Scoring, min_score: int | None, circular: bool
    ) -> "LongRules":
        return cls(preset, Rules.of(scoring, 0, min_score), *scoring.long_costs, circular)

    def out_of_range(self) -> str | None:
        """Says which score the kernels cannot take, if any. A gap that is free to open would let
        an alignment leave another and come back at no cost, which the proofs rule out."""
        if not self.scores.open or not self.long_extend:
            return "gap-open, gap-extend and long-gap-extend must be at least 1"
        if self.long_open > 1000:
            return f"long-gap-open must be at most 1000, not {self.long_open}"
        return self.scores.out_of_range()

    @property
    def match(self) -> int:
        return self.scores.match

    @property
    def least(self) -> int:
        """The lowest score of a piece."""
        return self.scores.min_score or _ENOUGH_MATCHES * self.match

    @property
    def least_vouched(self) -> int:
        return self.scores.min_score or _VOUCHED_MATCHES * self.match

    @property
    def split_cost(self) -> int:
        """What one more piece counts for in the choice of pieces. One that may be reported pays
        it."""
        return min(max(self.least, _VOUCHED_MATCHES * self.match), _ENOUGH_MATCHES * self.match) - 1

    @property
    def adjoining_cost(self) -> int:
        """The same for a piece that adjoins the one before in the genome, as an inversion does."""
        return _VOUCHED_MATCHES * self.match - 1

    @property
    def drop(self) -> int:
        return self.drop_matches * self.match

    def gap_costs(self, lengths: Array) -> Array:
        short = self.scores.open + lengths * self.scores.extend
        return np.asarray(
            np.minimum(short, self.long_open + lengths * self.long_extend) * (lengths > 0)
        )

    def lenient_costs(self, lengths: Array) -> Array:
        """Returns what gaps count for against their flanks. A long one counts a quarter, so
        that a structural variant stays in one piece even if a flank is short."""
        costs = self.gap_costs(lengths)
        return np.asarray(np.minimum(costs, costs // 4 + self.long_open))

    def run_scores(self, runs: Array) -> Array:
        """Returns each run's score, as if no letter were ambiguous."""
        lengths, operations = runs.astype(np.int64) >> 2, runs & 3
        scores = (
            np.where(operations == cigars.IDENTICAL, self.match, -self.scores.mismatch) * lengths
        )
        gaps = np.flatnonzero(operations >= cigars.DELETION)
        scores[gaps] = -self.gap_costs(lengths[gaps])
        return np.asarray(scores)

    def break_cost(self, for_deleted: int = 0, for_inserted: int = 0) -> int:
        """Returns the least that an alignment loses for each seed that it does not match whole,
        beside so much that is counted apart for each deleted and each inserted letter. A seed that
        is clipped or inserted whole may cost less, if it is very short."""
        own = self.scores
        costs = [own.match + own.mismatch, (SPELLED_LETTERS + 1) * (own.match + own.unknown)]
        for opening, extend in ((own.open, own.extend), (self.long_open, self.long_extend)):
            inserted = own.match + extend - for_inserted
            costs += [opening + extend - for_deleted, opening // 2 + inserted]  # two seeds at once
        return min(costs)
