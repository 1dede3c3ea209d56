"""Plans the launches of kernels/probes.h, which finds where patterns may have sites.

A *probe* is up to 32 letters of a pattern, held as the bits of one word. The kernel reads the
targets in *chunks*, and reports a *find* for each chunk in which a match of a probe ends.
"""

from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

# The kernel fixes these: the letters in a chunk, the chunks that are read before the first so that
# no match is cut off, the most codes in an alphabet, and the letters and bytes of a probe.
CHUNK, RUN_UP, CODES = 16, 4, 32
PROBE_LETTERS, PROBE_BYTES = 32, 40
_VECTOR_WORDS = 16  # probes that a CPU takes together, one in each word of a vector
# These are for each compute unit of a GPU (True) and of a CPU (False). No result depends on them.
# They are estimates: no benchmark of them is on record.
_BLOCKS_FOR_A_UNIT = {True: 256, False: 8}  # thread blocks in a launch
# So many probes times letters make a launch of some tenths of a second.
_STEPS_FOR_A_UNIT = {True: 1 << 31, False: 1 << 29}


def probe_constants(info: DeviceInfo, most_mismatches: int | None) -> dict[str, int]:
    """Returns the constants with which the kernel is compiled for this device. `most_mismatches`
    sizes its counters of mismatches, and is None if edits may be gaps."""
    return {
        "THREADS": flat_threads(info) if info.wavefront else 1,
        "VECTORS": not info.wavefront,
        "WORDS": 1 if info.wavefront else _VECTOR_WORDS,
        "PLANES": 0 if most_mismatches is None else 3 if most_mismatches < 8 else 6,
    }


@dataclass(frozen=True)
class ProbePlan:
    """Says how many `probes` and `letters` are uploaded at once, and for how many finds there is
    `room`."""

    info: DeviceInfo
    probes: int
    letters: int
    room: int
    sizes: Sizes

    def _groups(self, probes: int) -> int:
        """Returns how many thread blocks it takes to hold so many probes."""
        constants = probe_constants(self.info, None)
        return -(-probes // (constants["THREADS"] * constants["WORDS"]))

    def chunks_at_once(self, probes: int) -> int:
        """Returns how many chunks one launch may search for so many probes."""
        steps = _STEPS_FOR_A_UNIT[self.info.wavefront] * self.info.compute_units
        return steps // (CHUNK * max(probes, 2 * _VECTOR_WORDS)) + 1

    def launch(self, probes: int, chunks: int) -> tuple[int, int]:
        """Returns the thread blocks for a launch of this size, and how many chunks each one
        searches."""
        groups = self._groups(probes)
        wanted = _BLOCKS_FOR_A_UNIT[self.info.wavefront] * self.info.compute_units
        span = max(chunks * groups // wanted, LIMITS.least_probe_span)
        return groups * -(-chunks // span), span


def plan_probes(
    info: DeviceInfo, budget: Budget, probes: int, letters: int, resident: bool
) -> ProbePlan:
    """Returns the largest uploads that the budget allows, for so many `probes` and target
    `letters`. Targets that are `resident` on the device need no buffer."""
    part = min(budget.size // 4, budget.largest_buffer)
    room = min(part // 8, LIMITS.probe_finds)
    probes = max(min(probes, part // PROBE_BYTES, room), 1)
    if not resident:
        letters = min(letters, part - CHUNK * (RUN_UP + 1), LIMITS.block_target_letters)
    letters = max(-(-letters // CHUNK), 1) * CHUNK
    sizes = {
        "text": 0 if resident else letters + CHUNK * RUN_UP,
        "probes": PROBE_BYTES * probes,
        "matching": 4 * CODES,
        "found": 8 * room,
        "count": 4,
    }
    return ProbePlan(info, probes, letters, room, sizes)
