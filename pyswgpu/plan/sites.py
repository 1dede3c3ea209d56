"""Plans the launches of kernels/sites.h, in which each thread finds a pattern's sites in one piece
of the targets.

The kernel seeks the sites with 0 edits, then those with 1, and so on: these are its *levels*. It
blocks the cells of each site, so that no later one aligns the same two letters. A thread keeps the
latest columns of its matrix in a *ring*.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.probes import CODES
from pyswgpu.plan.shapes import flat_threads

WORD_ROWS = 32  # letters of a pattern in one word of the kernel, with a bit for each
_PIECE_BYTES, _MASKS_BYTES = 40, 4 * (CODES + 3)  # the sizes of the kernel's Piece and Masks
# No result depends on these two. The second is an estimate: no benchmark of it is on record.
_STRIDE_BYTES = 1 << 18  # for a piece's own letters; with its ring and margin it fits the least cap
_LONGER_ON_A_CPU = 8  # a CPU's pieces are so many times as long as a GPU's


def site_constants(info: DeviceInfo) -> dict[str, int]:
    """Returns the constants with which the kernel is compiled for this device."""
    return {"THREADS": flat_threads(info) if info.wavefront else 1}


@dataclass(frozen=True)
class SiteShape:
    """Gives the kernel's sizes for patterns of so many `words`, whose sites have fewer edits than
    there are `levels`."""

    words: int
    levels: int

    @classmethod
    def of(cls, words: int, max_edits: int) -> "SiteShape":
        """Returns the shape for sites of up to `max_edits`, or of one edit for each row if that is
        less."""
        return cls(words, min(max_edits, WORD_ROWS * words) + 1)

    @property
    def span(self) -> int:
        """Returns a number of target letters that is more than any site covers."""
        return WORD_ROWS * self.words + self.levels

    @property
    def margin(self) -> int:
        """Returns how many letters before a cut matter after it. Their blocked cells decide all the
        sites that follow."""
        return self.levels * self.span

    @property
    def suits_a_thread(self) -> bool:
        """Tells whether the ring is small enough for a thread. If not, the pair kernels take the
        pattern."""
        return self._ring_bytes <= LIMITS.site_ring_bytes

    @property
    def site_size(self) -> int:
        """Returns how many 32-bit numbers the kernel writes for a site: four, and its CIGAR
        runs."""
        return 4 + 2 * self.levels

    @property
    def _ring_bytes(self) -> int:
        return 4 * self.words * self.margin

    @property
    def _letter_bytes(self) -> int:
        """Returns the bytes for each letter of a piece: its code, its fewest edits and its blocked
        cells."""
        return 4 * self.words + 2

    def stride(self, info: DeviceInfo) -> int:
        """Returns the letters from one cut to the next, where a long interval is cut into
        pieces."""
        wanted = LIMITS.site_stride * (1 if info.wavefront else _LONGER_ON_A_CPU)
        return max(2 * self.margin, min(wanted, _STRIDE_BYTES // self._letter_bytes))

    def groups(self, budget: Budget, columns: Array) -> Iterator[slice]:
        """Yields the pieces that are on the device together. `columns` has each one's length."""
        each = self._ring_bytes + _PIECE_BYTES + _MASKS_BYTES * self.words
        most = min(budget.size * 3 // 4, budget.largest_buffer)
        return cut_by_cost((each + columns * self._letter_bytes, most))

    def room(self, budget: Budget, letters: int) -> int:
        """Returns how many sites one launch may report, for pieces of so many `letters` in all."""
        most = min(budget.size // 8, budget.largest_buffer) // (4 * self.site_size)
        return min(most, letters, LIMITS.batch_paths)

    def sizes(self, pieces: int, patterns: int, letters: int, room: int) -> Sizes:
        """Returns the buffers of a launch, in the order of the kernel's arguments."""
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
    """Returns the steps that each of so many unfinished `pieces` may take in one launch."""
    most = LIMITS.site_steps_for_a_gpu_thread if info.wavefront else LIMITS.site_steps_for_a_unit
    return min(LIMITS.site_steps_for_a_unit * info.compute_units // pieces, most)
