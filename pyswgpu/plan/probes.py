"""Plans the search for probes in a text. See kernels/probes.h."""

from dataclasses import dataclass

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.limits import LIMITS
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import flat_threads

CHUNK, RUN_UP, CODES = 16, 4, 32
PROBE_LETTERS, PROBE_BYTES = 32, 40
_VECTOR_WORDS = 16
_BLOCKS_FOR_A_UNIT = {True: 256, False: 8}  # on a GPU, and on a CPU
_STEPS_FOR_A_UNIT = {True: 1 << 31, False: 1 << 29}  # in a launch of some tenths of a second


def probe_constants(info: DeviceInfo, most_mismatches: int | None) -> dict[str, int]:
    """None if edits may be gaps."""
    return {
        "THREADS": flat_threads(info) if info.wavefront else 1,
        "VECTORS": not info.wavefront,
        "WORDS": 1 if info.wavefront else _VECTOR_WORDS,
        "PLANES": 0 if most_mismatches is None else 3 if most_mismatches < 8 else 6,
    }


@dataclass(frozen=True)
class ProbePlan:
    """So many `probes` and `letters` go up at once, and there is `room` for so many finds."""

    info: DeviceInfo
    probes: int
    letters: int
    room: int
    sizes: Sizes

    def _groups(self, probes: int) -> int:
        constants = probe_constants(self.info, None)
        return -(-probes // (constants["THREADS"] * constants["WORDS"]))

    def chunks_at_once(self, probes: int) -> int:
        steps = _STEPS_FOR_A_UNIT[self.info.wavefront] * self.info.compute_units
        return steps // (CHUNK * max(probes, 2 * _VECTOR_WORDS)) + 1

    def launch(self, probes: int, chunks: int) -> tuple[int, int]:
        """Its blocks, and the chunks of each."""
        groups = self._groups(probes)
        wanted = _BLOCKS_FOR_A_UNIT[self.info.wavefront] * self.info.compute_units
        span = max(chunks * groups // wanted, LIMITS.least_probe_span)
        return groups * -(-chunks // span), span


def plan_probes(
    info: DeviceInfo, budget: Budget, probes: int, letters: int, resident: bool
) -> ProbePlan:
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
