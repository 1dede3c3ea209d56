"""Chooses how the sweep and the pair kernels are laid on a device: their *shapes*.

A shape is a kernel's compile-time constants and the limits of its launches. In both kinds of kernel
a *lane* holds some consecutive rows of the matrix, and runs one column behind the lane above it. A
lane is one thread, unless the sweep is folded. A *block* here is a thread block (an OpenCL
work-group). A shape is `positional` if its queries are score rows (a PSSM).
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import DeviceInfo, Packing
from pyswgpu.base.arrays import Array
from pyswgpu.errors import DeviceError
from pyswgpu.model.scoring import positions
from pyswgpu.plan.bounds import Bound

# No result depends on this module's numbers.
WARP = 32  # threads that run in step on an NVIDIA GPU
# A microbenchmark of the sweep's inner loop on an H100 did best with 16 warps on a multiprocessor,
# and 32 to 48 rows in a lane.
_THREADS_PER_UNIT = 512  # leaves each thread 128 registers, which a strip needs
# These are the rows of a usual strip, and two heights for an upper bound with shared rows. They
# fill those registers. With NVRTC 12.9 for compute capability 9.0, a thread of the 16-bit bound
# spills 12 bytes at 40 rows, and up to 48 bytes at 48 rows. Yet 48 rows, with scores loaded early,
# took the `search` benchmark on an H200 from 4.54 to 4.39 s.
_ROWS, _SHARING_ROWS, TALL_ROWS = 32, 40, 48
_SHARED_OVERHEAD = 1280  # bytes of a block's shared memory, for the driver and our few variables
_CPU_PROFILE_BYTES = 1 << 15  # a CPU's query profile should fit its first-level cache
# The rest are estimates: no benchmark of them is on record.
_GPU_STEPS = 1 << 18  # of a launch: a twentieth of a second on an H100
_LINES_FOR_A_CORE = 256  # the lines of text in one piece of a CPU's work
_LONG_STRIPES = 16  # pairs with so many stripes on average get taller ones
# A block copies at most so many scores of its stripes' score rows to shared memory. More would
# leave too few blocks resident.
_MOST_STAGED_SCORES = 1 << 13
# A query of score rows gets a score for each part of so many rows. This must be a multiple of the
# rows in every strip that such queries use.
PART_ROWS = 2560


@dataclass(frozen=True)
class SweepShape:
    """Describes one compiled variant of the sweep. See kernels/strip.h, and tapes.py for the terms.

    - A register holds a cell of so many `bits` from each of the `tapes`.
    - A strip has so many `rows`, and a tile has a strip in each of its `lanes`.
    - A block has so many `threads`, and a compute unit runs `resident_blocks` at once.
    - `letters` counts the alphabet's codes, with the separator.
    - A launch runs `blocks` blocks for about `max_steps` columns at most. That takes at most
      some tenths of a second, so that other batches, Ctrl-C and a display's watchdog are served.
    - If `folded`, there is one tape, and each thread holds two of the `lanes`.
    - Score rows lie on the tapes. If it is `looking_up`, the targets lie there instead.
    - `packing` says how cells of 16 bits are held.
    """

    bits: int
    tapes: int
    rows: int
    lanes: int
    threads: int
    resident_blocks: int
    letters: int
    blocks: int
    max_steps: int
    steps_per_tile: int  # what building a tile's query profile costs, in columns swept
    folded: bool = False
    positional: bool = False
    looking_up: bool = False
    packing: Packing = Packing.NONE

    @property
    def exact_bits(self) -> int:
        """Returns the bits of the whole numbers, with their sign, that a cell holds."""
        return self.packing.exact_bits if self.bits == 16 else self.bits

    @property
    def part_rows(self) -> int:
        """Returns how many rows of a sequence on the tapes share one score. Only score rows are cut
        into such parts."""
        return PART_ROWS if self.positional and not self.looking_up else 2**31 - 1

    def parts(self, lengths: Array) -> Array:
        """Returns how many rows of the table of scores each sequence on the tapes gets."""
        return np.asarray((lengths - 1).clip(0) // self.part_rows + 1)

    @property
    def group_threads(self) -> int:
        """Returns the threads in a *group*, which together sweep one tile along one segment."""
        return self.lanes >> self.folded

    @property
    def groups(self) -> int:
        """Returns the groups in a block. They share a tile, and each has a segment of its own."""
        return self.threads // self.group_threads

    @property
    def cells_bytes(self) -> int:
        """Returns the size of the register or vector that holds a thread's cells for one row."""
        return (self.tapes << self.folded) * self.bits // 8

    @property
    def profile_bytes(self) -> int:
        """Returns the size of a tile's query profile: the scores of its rows against every
        letter."""
        return self.letters * self.rows * self.group_threads * self.cells_bytes


def sweep_shapes(
    info: DeviceInfo,
    letters: int,
    bits: int,
    local: bool,
    bound: Bound | None = None,
    positional: bool = False,
) -> list[SweepShape]:
    """Returns the shapes that a sweep with cells of `bits` may choose from, the tallest tile first.
    Each one that is used costs a compilation. Raises DeviceError if no profile fits in shared
    memory."""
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
        # TALL_ROWS does not divide PART_ROWS, and is slower for floats.
        tall = bits == 16 and not positional and not info.packing.in_floats
        candidates = fitting(TALL_ROWS) * tall + fitting(_SHARING_ROWS)
    plain = [shape for shape in candidates if shape.lanes >= 8] or usual[:1]
    folded = [replace(shape, tapes=1, lanes=2 * shape.lanes, folded=True) for shape in usual]
    return plain + folded * (local and bits == 16)


def _wavefront(
    info: DeviceInfo, letters: int, bits: int, rows: int, lanes: int
) -> SweepShape | None:
    """Returns a GPU's shape with such tiles, or None if their profile does not fit in shared
    memory."""
    shuffles = info.framework == "cuda" or info.inline_ptx
    shared = letters * rows * lanes * 4 + _SHARED_OVERHEAD + (0 if shuffles else 8 * 512)
    if shared > info.shared_per_block:
        return None
    # Small blocks need fewer segments to be busy, but each holds a profile of its own.
    resident = next(n for n in (4, 2, 1) if n * shared <= info.shared_per_unit or n == 1)
    threads = min(_THREADS_PER_UNIT // resident, info.max_threads)
    blocks = resident * info.compute_units
    shape = SweepShape(
        bits, 32 // bits, rows, lanes, threads, resident, letters, blocks, _GPU_STEPS, 2 * lanes
    )
    return replace(shape, packing=info.packing) if bits == 16 else shape


@dataclass(frozen=True)
class PairShape:
    """Describes one compiled variant of the pair kernels. See kernels/pairs.h.

    - A pair has so many `lanes` of `rows` each, which make a *stripe*. A step is one column of a
      stripe.
    - `threads`, `resident_blocks` and `letters` are as in a SweepShape.
    - A block stops taking pairs after `launch_steps`, which take some tenths of a second.
    - A lone pair of more than `lone_steps` may be done sooner in tiles.
    - The score of a pair with fewer than `least_guessed_cells` is not guessed, since a wrong guess
      would cost too much.
    - With `long_gaps`, it has the scores of a second pair of gap costs too.
    """

    rows: int
    lanes: int
    threads: int
    resident_blocks: int
    letters: int
    slots: int  # how many blocks it takes to keep the device busy
    launch_steps: int
    lone_steps: int
    least_guessed_cells: int = 0
    positional: bool = False
    long_gaps: bool = False

    @property
    def position_bytes(self) -> int:
        """Returns the size of one position of a query, which is a letter or a score row."""
        return positions.position_bytes(self.letters) if self.positional else 1

    @property
    def stages_too_much(self) -> bool:
        """Tells whether the score rows of a block's stripes would take too much shared memory."""
        return self.positional and self.rows * self.threads * self.letters > _MOST_STAGED_SCORES

    @property
    def stripe_rows(self) -> int:
        """Returns the rows of the matrix that a pair's lanes fill in one pass from left to
        right."""
        return self.rows * self.lanes

    @property
    def pairs_per_block(self) -> int:
        """Returns how many pairs a block aligns at the same time."""
        return self.threads // self.lanes

    @property
    def vectors(self) -> bool:
        """Tells whether this is a CPU's shape, in which a block is one thread that uses vectors."""
        return self.threads == 1


def pair_shapes(
    info: DeviceInfo, letters: int, positional: bool = False, long_gaps: bool = False
) -> list[PairShape]:
    """Returns the shapes of the pair kernels, in the order that pairs are offered to them.

    A GPU has one with a thread for each of many small pairs, and then one with a warp for each
    pair. A CPU has one, with a core for each. The last shape also fills the tiles of the pairs that
    are too large for it.
    """
    units, kind = info.compute_units, (positional, long_gaps)
    if not info.wavefront:
        return [PairShape(64, 1, 1, 1, letters, units, 1 << 24, 1 << 21, 0, *kind)]
    blocks = 8 if long_gaps else 12  # long gaps need a further register for each row
    shapes = [
        PairShape(32, 1, WARP, blocks, letters, blocks * units, 1 << 19, 1 << 19, 100_000, *kind),
        PairShape(8, WARP, WARP, 16, letters, 16 * units, 1 << 21, 1 << 14, 0, *kind),
    ]
    return shapes[shapes[0].stages_too_much :]


def for_long_pairs(shape: PairShape, pairs: int, rows: int) -> PairShape:
    """Returns the shape with stripes twice as tall if the pairs are many and long, and else as it
    is.

    Taller stripes fill more cells beside the band of live ones, and keep a lone pair waiting. But
    they cost less for each cell, and keep half as many lines for the traceback. `rows` are those of
    all the `pairs` together.
    """
    if shape.vectors or 2 * pairs < shape.slots or rows < _LONG_STRIPES * shape.stripe_rows * pairs:
        return shape
    resident, slots = shape.resident_blocks * 3 // 4, shape.slots * 3 // 4
    tall = replace(shape, rows=2 * shape.rows, resident_blocks=resident, slots=slots)
    return shape if tall.stages_too_much else tall


def flat_threads(info: DeviceInfo) -> int:
    """Returns the block size for kernels whose threads each work alone."""
    return min(64, info.max_threads)


def line_constants(info: DeviceInfo) -> dict[str, int]:
    """Returns the constants of a kernel in which each thread spells lines of text."""
    return {
        "THREADS": flat_threads(info) if info.wavefront else 1,
        "LINES_FOR_A_THREAD": 1 if info.wavefront else _LINES_FOR_A_CORE,
    }
