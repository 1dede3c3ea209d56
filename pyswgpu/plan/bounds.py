"""Chooses among the upper bounds of kernels/bound.h, and works out their constants for a scoring.

An upper bound is a cheaper recurrence that can only overestimate a score. It has one gap state for
both directions, and several rows may share that state. A gap down such rows would pay for only one
of them, so their scores may be held with offsets, the *tilt*, which charge it two more extensions.
A *best pair* is the highest score that two letters can earn.
"""

from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.model.scoring.scheme import Scoring

# No result depends on these, since every candidate is scored exactly afterwards. The kernels fix
# the first and the last. The others are estimates: no benchmark of them is on record.
_SHARED_ROWS = 4  # rows that share one gap state in the quicker bound
# The tilt needs a gap opening that costs so many extensions, or gaps along a row get too cheap.
_OPENING_IN_EXTENSIONS = 6
# Sharing rows needs an opening that costs so many best pairs, or it pays to go back a shared row
# and match it again.
_OPENING_IN_MATCHES = 2
_BEST_PAIRS_IN_A_CELL = 10  # that narrow cells must hold, or chance scores overflow them
_WIDEST_CEILING = 1 << 30  # the score by which kernels/separators.h reports an overflow


@dataclass(frozen=True)
class Bound:
    """Describes one variant of the upper bound. With more `shared_rows` it is quicker and looser.
    So it is `in_bytes`, that is with 8-bit cells, which overflow for good hits."""

    shared_rows: int = 1
    in_bytes: bool = False

    def constants(self, scoring: Scoring, bits: int) -> dict[str, int]:
        """Returns the constants with which the sweep is compiled for this bound and cells of
        `bits`."""
        return {
            "BOUND": True,
            "SHARED_ROWS": self.shared_rows,
            "TILT": scoring.extend * (self.shared_rows > 1 and _may_tilt(scoring)),
            "ZERO": _zero(scoring, bits),
        }


def suited(scoring: Scoring, info: DeviceInfo) -> list[Bound]:
    """Returns the upper bounds that are worth trying for this scoring and device, the quickest
    first."""
    if not scoring.mode.local:
        return [Bound()]
    shares = scoring.open >= _OPENING_IN_MATCHES * scoring.best_pair
    shares |= scoring.alphabet == "protein" and _may_tilt(scoring)  # its best pairs are rare
    quick = Bound(_SHARED_ROWS if shares else 1, not info.wavefront and holds_chance(scoring, 8))
    return list(dict.fromkeys([quick, Bound()]))


def holds_chance(scoring: Scoring, bits: int) -> bool:
    """Tells whether cells of `bits` hold the local bounds of unrelated pairs. They then serve any
    query, since the few pairs that overflow are simply verified."""
    of_chance = _BEST_PAIRS_IN_A_CELL * scoring.best_pair + scoring.open + 6 * scoring.extend
    return ceiling(scoring, bits) >= of_chance


def _may_tilt(scoring: Scoring) -> bool:
    return scoring.open >= _OPENING_IN_EXTENSIONS * scoring.extend


def _zero(scoring: Scoring, bits: int) -> int:
    """Returns the value that stands for a score of 0 in cells of so many `bits`.

    A byte cannot spare half its range for negative scores. It keeps room only for what falls below
    zero in one step: the worst pair with two tilts, and a gap with the three extensions of four
    shared rows.
    """
    return -128 - scoring.worst_pair + scoring.open + 5 * scoring.extend if bits == 8 else 0


def ceiling(scoring: Scoring, bits: int) -> int:
    """Returns the score from which an upper bound in cells of `bits` may have overflowed.

    A cell that overflows keeps at least this score, by a gap from the cell before it on its
    diagonal. That cell was within a best pair of the end of the range, and the tilts and the gap
    lose under 8 extensions.
    """
    room = 2 ** (bits - 1) - 1 - _zero(scoring, bits)
    return int(min(room - scoring.best_pair - scoring.open - 8 * scoring.extend, _WIDEST_CEILING))
