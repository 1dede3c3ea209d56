"""Plans the search for pairs whose *longest common subsequence* leaves room for an identity.

An alignment's identical columns are a common subsequence, and the identity and coverages say how
many there must be. If the alignment may leave out a *flank* of the query, letters there would still
add to the longest one by chance. So a row of either flank may earn a fixed *credit* in place of a
match. That raises the length which a passing pair must reach, but hardly that of any other pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, cut_by_cost, starts_of
from pyswgpu.base.limits import LIMITS

# These have the layouts and the values of kernels/subsequences.h.
QUERY = np.dtype(
    [("start", "i8")]
    + [(name, "i4") for name in ("length", "columns", "flank", "first", "stop", "number")]
)
TARGET = np.dtype([("start", "i8"), ("length", "i4"), ("columns", "i4")])
CHUNK, ONE = 16, 1 << 16
MOST_LETTERS = 64  # of a scoring, since four times a code must fit a byte

# No result depends on the numbers below.
# Unrelated sequences of one length have about this share of their letters in common.
_CHANCE = {"protein": 0.38, "dna": 0.65}
_LARGEST_PAIR = 1 << 30  # in cells, which one thread takes alone
_CPU_TILE = 64  # targets, among which the time to set a query up is shared
_BLOCKS_FOR_A_UNIT = 8
_SAMPLES = 32  # of the targets' lengths


def subsequence_constants(info: DeviceInfo, letters: int) -> dict[str, int]:
    return {
        "THREADS": min(128, info.max_threads) if info.wavefront else 1,
        "TURNS": 1 if info.wavefront else _CPU_TILE,
        "VECTORS": not info.wavefront,
        "WORDS": 1 if info.wavefront else info.vector_bits // 32,
        "LETTERS": letters,
    }


@dataclass(frozen=True)
class Demand:
    """Holds the `identity` that is asked for and the `credit`, both in units of 1 / ONE, and the
    share that two sequences have in common by `chance`."""

    identity: int
    credit: int
    chance: float

    @classmethod
    def of(cls, identity: float, alphabet: str) -> "Demand":
        """Returns the demand of this identity. Any credit from 0 to the identity loses no pair.
        This one is about what a row adds in a pair that only just fails, so it rules out most."""
        chance = _CHANCE[alphabet]
        return cls(int(identity * ONE), int(max(identity - chance, 0) / (1 - chance) * ONE), chance)

    def passing_by_chance(self, queries: Array, targets: Array) -> Array:
        """Estimates how many of the targets would be listed for each query if none were related."""
        at = (2 * np.arange(_SAMPLES) + 1) * len(targets) // (2 * _SAMPLES)
        own, sample, credit = queries[:, None], targets[at], self.credit / ONE
        columns = np.maximum(own["columns"], sample["columns"])
        needed = self.identity / ONE * columns + credit * (own["length"] - columns).clip(0)
        passes = np.zeros(needed.shape, bool)
        for credited in (0, np.minimum(2 * own["flank"], own["length"])):
            rows = own["length"] - credited
            common = np.minimum(self.chance * np.sqrt(1.0 * rows * sample["length"]), rows)
            passes |= common + credit * credited >= needed
        passes &= (at >= own["first"]) & (at < own["stop"])
        return np.asarray(passes.mean(axis=1) * len(targets))


@dataclass(frozen=True)
class Tiling:
    """Divides the work on a device, where no buffer may take more than `room` bytes. The targets
    must come longest first."""

    info: DeviceInfo
    room: int

    @property
    def tile(self) -> int:
        """Returns the number of targets in a tile."""
        constants = subsequence_constants(self.info, 0)
        return constants["THREADS"] * constants["TURNS"]

    @property
    def group(self) -> int:
        """Returns the number of queries in a vector."""
        return subsequence_constants(self.info, 0)["WORDS"]

    def fits(self, query_lengths: Array, target_lengths: Array) -> Array:
        """Marks the pairs that are small enough."""
        chunks = (query_lengths + target_lengths) // CHUNK + 2
        size = self.tile * chunks * max(CHUNK, 4 * self.group)
        return np.asarray((query_lengths * target_lengths <= _LARGEST_PAIR) & (size <= self.room))

    def uploads(self, lengths: Array, longest_target: int, most: int) -> Iterator[slice]:
        """Yields the queries that go to the device together. Each may have `most` pairs."""
        filling = self.group * self.info.compute_units
        rows = LIMITS.subsequence_cells[self.info.planned_as] / (self.tile * longest_target)
        return cut_by_cost(
            (lengths.clip(max=rows / filling), rows),
            (
                2 * (lengths + QUERY.itemsize) + 8 * most,
                min(self.room, 8 * LIMITS.batch_candidates),
            ),
        )

    def launches(self, target_lengths: Array, rows: int) -> Iterator[tuple[slice, Array]]:
        """Yields the targets of each launch against so many rows of queries, and their tiles."""
        chunks = -(-target_lengths[:: self.tile].astype(np.int64) // CHUNK)
        letters = chunks * CHUNK * self.tile
        most = min(self.room, LIMITS.subsequence_cells[self.info.planned_as] / rows)
        for some in cut_by_cost((letters, most)):
            tiles = np.column_stack([starts_of(letters[some]) // 4, chunks[some]])
            yield slice(some.start * self.tile, some.stop * self.tile), tiles

    def scratch(self, chunks: int, units: int) -> tuple[int, int]:
        """Returns the blocks for so many `units` of work, and the bytes that their carries need."""
        size = 4 * self.group * self.tile * chunks
        blocks = max(min(_BLOCKS_FOR_A_UNIT * self.info.compute_units, units, self.room // size), 1)
        return blocks, blocks * size
