"""Plans the search for sites in pieces of text. See kernels/sites.h."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.probes import CODES
from pyswgpu.plan.shapes import flat_threads

WORD_ROWS = 32
_PIECE_BYTES, _MASKS_BYTES = 40, 4 * (CODES + 3)
_STRIDE_BYTES = 1 << 18  # with its ring and margin, a piece then fits the least cap
_LONGER_ON_A_CPU = 8


def site_constants(info: DeviceInfo) -> dict[str, int]:
    return {"THREADS": flat_threads(info) if info.wavefront else 1}


@dataclass(frozen=True)
class SiteShape:
    """For patterns of so many `words`, whose sites have fewer edits than there are `levels`."""

    words: int
    levels: int

    @classmethod
    def of(cls, words: int, max_edits: int) -> "SiteShape":
        return cls(words, min(max_edits, WORD_ROWS * words) + 1)

    @property
    def span(self) -> int:
        """More letters than any site covers."""
        return WORD_ROWS * self.words + self.levels

    @property
    def margin(self) -> int:
        """The letters before a cut whose blocked cells decide all that follows."""
        return self.levels * self.span

    @property
    def suits_a_thread(self) -> bool:
        return self._ring_bytes <= LIMITS.site_ring_bytes

    @property
    def site_size(self) -> int:
        return 4 + 2 * self.levels

    @property
    def _ring_bytes(self) -> int:
        return 4 * self.words * self.margin

    @property
    def _letter_bytes(self) -> int:
        return 4 * self.words + 2

    def stride(self, info: DeviceInfo) -> int:
        """From cut to cut."""
        wanted = LIMITS.site_stride * (1 if info.wavefront else _LONGER_ON_A_CPU)
        return max(2 * self.margin, min(wanted, _STRIDE_BYTES // self._letter_bytes))

    def groups(self, budget: Budget, columns: Array) -> Iterator[slice]:
        """Of the pieces with so many columns, those that are on the device together."""
        each = self._ring_bytes + _PIECE_BYTES + _MASKS_BYTES * self.words
        most = min(budget.size * 3 // 4, budget.largest_buffer)
        return cut_by_cost((each + columns * self._letter_bytes, most))

    def room(self, budget: Budget, letters: int) -> int:
        """For the sites of one launch."""
        most = min(budget.size // 8, budget.largest_buffer) // (4 * self.site_size)
        return min(most, letters, LIMITS.batch_paths)

    def sizes(self, pieces: int, patterns: int, letters: int, room: int) -> Sizes:
        """In the order of the kernel's arguments."""
        return {
            "pieces": _PIECE_BYTES * pieces,
            "masks": _MASKS_BYTES * self.words * patterns,
            "text": letters,
            "fewest": letters,
            "blocked": 4 * self.words * letters,
            "rings": self._ring_bytes * pieces,
            "found": 4 * self.site_size * room,
            "counts": 8,
        }


def steps_at_once(info: DeviceInfo, pieces: int) -> int:
    """For each of so many unfinished pieces."""
    most = LIMITS.site_steps_for_a_gpu_thread if info.wavefront else LIMITS.site_steps_for_a_unit
    return min(LIMITS.site_steps_for_a_unit * info.compute_units // pieces, most)
