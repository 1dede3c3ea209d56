"""How the kernels are laid on a device: their compile-time constants and launch limits."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array
from pyswgpu.errors import DeviceError
from pyswgpu.model.scoring import positions
from pyswgpu.plan.bounds import Bound

WARP = 32
_THREADS_PER_UNIT = 512  # 128 registers each, which a strip needs
# The rows of a strip fill those registers. With NVRTC 12.9 for compute capability 9.0, a thread of
# the 16-bit bound spills 12 bytes at 40 rows, and up to 48 bytes at 48 rows.
_ROWS, _SHARING_ROWS, TALL_ROWS = 32, 40, 48
_SHARED_OVERHEAD = 1280  # the driver's own share, and our few variables
_CPU_PROFILE_BYTES = 1 << 15  # the first-level cache
_LONG_STRIPES = 16
_MOST_STAGED_SCORES = 1 << 13  # of a block's stripes; more would leave too few blocks resident
PART_ROWS = 2560  # a multiple of the rows of every strip that has parts


@dataclass(frozen=True)
class SweepShape:
    """See kernels/strip.h. A launch runs `blocks` blocks for about `max_steps` columns at most,
    a few tenths of a second, so that Ctrl-C and a display's watchdog are served. If `folded`, there
    is one tape, and each thread holds two of the `lanes`. Score rows lie on the tapes, unless it
    is `looking_up`."""

    bits: int
    tapes: int
    rows: int
    lanes: int
    threads: int
    resident_blocks: int
    letters: int
    blocks: int
    max_steps: int
    steps_per_tile: int  # what building a profile costs, in columns
    folded: bool = False
    positional: bool = False
    looking_up: bool = False

    @property
    def part_rows(self) -> int:
        return PART_ROWS if self.positional and not self.looking_up else 2**31 - 1

    def parts(self, lengths: Array) -> Array:
        """How many rows of the table each of these row sequences has."""
        return np.asarray((lengths - 1).clip(0) // self.part_rows + 1)

    @property
    def group_threads(self) -> int:
        return self.lanes >> self.folded

    @property
    def groups(self) -> int:
        return self.threads // self.group_threads

    @property
    def cells_bytes(self) -> int:
        return (self.tapes << self.folded) * self.bits // 8

    @property
    def profile_bytes(self) -> int:
        return self.letters * self.rows * self.group_threads * self.cells_bytes


def sweep_shapes(
    info: DeviceInfo,
    letters: int,
    bits: int,
    local: bool,
    bound: Bound | None = None,
    positional: bool = False,
) -> list[SweepShape]:
    """The shapes to choose from, the tallest tile first. Each costs a compilation."""
    if not info.wavefront:
        blocks = 4 * info.compute_units  # PoCL deals out a short list of blocks unevenly
        profile, matrix = letters * _ROWS * info.vector_bits // 8, 4 * letters * (letters + 2)
        roomy = profile + matrix <= info.shared_per_block and profile <= _CPU_PROFILE_BYTES
        tapes, rows = info.vector_bits // bits, _ROWS if roomy else _ROWS // 2
        return [
            SweepShape(
                bits, tapes, rows, 1, 1, 1, letters, blocks, 1 << 22, 100, positional=positional
            )
        ]

    def fitting(rows: int) -> list[SweepShape]:
        shapes = (_wavefront(info, letters, bits, rows, lanes) for lanes in (32, 16, 8, 4))
        return [replace(shape, positional=positional) for shape in shapes if shape is not None]

    usual = fitting(_ROWS)
    if not usual:
        raise DeviceError(f"{info} has too little shared memory for {letters - 1} letters")
    candidates = usual
    if bound and bound.shared_rows > 1:
        tall = bits == 16 and not positional  # they do not divide PART_ROWS
        candidates = fitting(TALL_ROWS) * tall + fitting(_SHARING_ROWS)
    plain = [shape for shape in candidates if shape.lanes >= 8] or usual[:1]
    folded = [replace(shape, tapes=1, lanes=2 * shape.lanes, folded=True) for shape in usual]
    return plain + folded * (local and bits == 16)


def _wavefront(
    info: DeviceInfo, letters: int, bits: int, rows: int, lanes: int
) -> SweepShape | None:
    shuffles = info.framework == "cuda" or info.inline_ptx
    shared = letters * rows * lanes * 4 + _SHARED_OVERHEAD + (0 if shuffles else 8 * 512)
    if shared > info.shared_per_block:
        return None
    # Small blocks need fewer segments to be busy, but each holds a profile of its own.
    resident = next(n for n in (4, 2, 1) if n * shared <= info.shared_per_unit or n == 1)
    threads = min(_THREADS_PER_UNIT // resident, info.max_threads)
    blocks = resident * info.compute_units
    max_steps = 1 << 20 if info.has_dpx else 1 << 19 if info.packed else 1 << 18
    return SweepShape(
        bits, 32 // bits, rows, lanes, threads, resident, letters, blocks, max_steps, 2 * lanes
    )


@dataclass(frozen=True)
class PairShape:
    """See kernels/pairs.h. A step is one column of a stripe. A block stops taking pairs after
    `launch_steps`, some tenths of a second. A lone pair of more than `lone_steps` may be done
    sooner in tiles. For one of fewer than `least_guessed_cells` a wrong guess costs too much."""

    rows: int
    lanes: int
    threads: int
    resident_blocks: int
    letters: int
    slots: int  # blocks that keep the device busy
    launch_steps: int
    lone_steps: int
    least_guessed_cells: int = 0
    positional: bool = False

    @property
    def position_bytes(self) -> int:
        return positions.position_bytes(self.letters) if self.positional else 1

    @property
    def stages_too_much(self) -> bool:
        return self.positional and self.rows * self.threads * self.letters > _MOST_STAGED_SCORES

    @property
    def stripe_rows(self) -> int:
        return self.rows * self.lanes

    @property
    def pairs_per_block(self) -> int:
        return self.threads // self.lanes

    @property
    def vectors(self) -> bool:
        return self.threads == 1


def pair_shapes(info: DeviceInfo, letters: int, positional: bool = False) -> list[PairShape]:
    """On a GPU, a thread for each of many small pairs, and then a warp for each. The last shape
    also takes the tiles of the pairs that are too large for it."""
    units = info.compute_units
    if not info.wavefront:
        return [PairShape(64, 1, 1, 1, letters, units, 1 << 24, 1 << 21, 0, positional)]
    shapes = [
        PairShape(32, 1, WARP, 12, letters, 12 * units, 1 << 19, 1 << 19, 100_000, positional),
        PairShape(8, WARP, WARP, 16, letters, 16 * units, 1 << 21, 1 << 14, 0, positional),
    ]
    return shapes[shapes[0].stages_too_much :]


def for_long_pairs(shape: PairShape, pairs: int, rows: int) -> PairShape:
    """Taller stripes fill more cells beside a band and keep a lone pair waiting, but cost less for
    each cell, and log half as many lines. `rows` are those of all the pairs."""
    if shape.vectors or 2 * pairs < shape.slots or rows < _LONG_STRIPES * shape.stripe_rows * pairs:
        return shape
    resident, slots = shape.resident_blocks * 3 // 4, shape.slots * 3 // 4
    tall = replace(shape, rows=2 * shape.rows, resident_blocks=resident, slots=slots)
    return shape if tall.stages_too_much else tall


def flat_threads(info: DeviceInfo) -> int:
    """The block size of kernels whose threads work alone."""
    return min(64, info.max_threads)
