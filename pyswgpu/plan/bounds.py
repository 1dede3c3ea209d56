"""The upper bounds of kernels/bound.h, and their numbers for a scoring."""

from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.model.scoring.scheme import Scoring

_SHARED_ROWS = 4
_OPENING_IN_EXTENSIONS = 6  # with less, a tilt makes gaps across too cheap
_OPENING_IN_MATCHES = 2  # with less, it pays to go back a shared row and match it again
_BEST_PAIRS_IN_A_BYTE = 10  # with fewer, chance scores overflow
_WIDEST_CEILING = 1 << 30


@dataclass(frozen=True)
class Bound:
    """Sharing rows is quicker and looser. So are 8-bit cells, which overflow for good hits."""

    shared_rows: int = 1
    in_bytes: bool = False

    def constants(self, scoring: Scoring, bits: int) -> dict[str, int]:
        return {
            "BOUND": True,
            "SHARED_ROWS": self.shared_rows,
            "TILT": scoring.extend * (self.shared_rows > 1 and _may_tilt(scoring)),
            "ZERO": _zero(scoring, bits),
        }


def suited(scoring: Scoring, info: DeviceInfo) -> list[Bound]:
    """The quickest first."""
    if not scoring.mode.local:
        return [Bound()]
    shares = scoring.open >= _OPENING_IN_MATCHES * scoring.best_pair
    shares |= scoring.alphabet == "protein" and _may_tilt(scoring)  # whose best pairs are rare
    of_chance = _BEST_PAIRS_IN_A_BYTE * scoring.best_pair + scoring.open + 6 * scoring.extend
    quick = Bound(
        _SHARED_ROWS if shares else 1,
        not info.wavefront and ceiling(scoring, 8) >= of_chance,
    )
    return list(dict.fromkeys([quick, Bound()]))


def _may_tilt(scoring: Scoring) -> bool:
    return scoring.open >= _OPENING_IN_EXTENSIONS * scoring.extend


def _zero(scoring: Scoring, bits: int) -> int:
    """A byte has no sign to spare, only room for what falls below zero in one step: the worst
    pair with two tilts, and a gap with a block's three extensions."""
    return -128 - scoring.worst_pair + scoring.open + 5 * scoring.extend if bits == 8 else 0


def ceiling(scoring: Scoring, bits: int) -> int:
    """A cell that overflows keeps at least this score, by a gap from the one before it on its
    diagonal. That was within a best pair of the end; tilts and the gap lose under 8 extensions."""
    room = 2 ** (bits - 1) - 1 - _zero(scoring, bits)
    return int(min(room - scoring.best_pair - scoring.open - 8 * scoring.extend, _WIDEST_CEILING))
