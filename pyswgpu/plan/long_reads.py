"""Sizes the work of the kernels in kernels/long_reads/, and gives them their constants."""

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.mapping.index import GenomeIndex
from pyswgpu.model.mapping.long_rules import SHORTEST_SEED, LongRules
from pyswgpu.plan.budget import Budget
from pyswgpu.plan.mapping import index_constants

SEGMENT_LETTERS, MOST_CHAINS, LEAST_CHAIN = 8192, 64, 24
MOST_MATCHES, FEWEST_MATCHES = 4096, 1024
STRETCH_SEEDS, MOST_CHECKED_ROWS = 2048, 2048
# Results depend on these, so they are the same on every device. They were chosen for time and
# accuracy in benchmarks/long_reads.py.
_SEARCH = {
    "SEGMENT_LETTERS": SEGMENT_LETTERS,  # the most letters of a read that are chained at once
    "LEAST_STRIDE": 8,  # the fewest letters from one seed to the next
    "MOST_MATCHES": MOST_MATCHES,  # the most hits that are used in the longest segment
    "FEWEST_MATCHES": FEWEST_MATCHES,  # and in any short one
    "MOST_HITS": 1024,  # a seed that has more is never used
    "COMMON_ROWS": 32,  # a seed whose prefix has so many more rows than by chance is common
    "LENGTHENING": 7,  # the letters by which it is then taken longer
    "SOUGHT_CLASS": 3,  # the highest class of a common seed that is looked up
    "USED_CLASS": 5,  # the highest class of a seed whose hits are used
    "CHAINING_BINS": 1024,
    "LOOKED_BACK": 8,  # the most earlier matches in a bin to which a match may be linked
    "LINKED_GAP": 256,  # the most unmatched letters within a chain
    "LEAST_CHAIN": LEAST_CHAIN,  # the lowest score of a chain, which is about its letters
    "FAR_BETTER": 4,  # a chain hides those that score less than this share of it
    "MOST_CHAINS": MOST_CHAINS,  # of a segment
    "EXTENSION_WIDTH": 1024,  # the most diagonals that an extension keeps alive
    "STRETCH_SEEDS": STRETCH_SEEDS,  # the most seeds that are counted in one task
    "BINS": 4096,  # of diagonals, in which their hits are counted
    "MOST_COUNTED": 512,  # a seed with more hits counts as matched everywhere
    "MOST_ROWS": 1024,  # the most rows of the index that are read to rule a seed out of a band
    "POSITIONS_FOR_A_ROW": 8,  # so many are scanned in the time that one row takes
    "MOST_CHECKED_ROWS": MOST_CHECKED_ROWS,  # the most rows at a piece's end that are tried out
}
# No result depends on these. They were timed with benchmarks/long_reads.py.
_SPEED = {
    "DRAFT_MARGIN": 3,  # the diagonals on each side of an anchor that a draft may use
    "ROWS_FOR_A_DIAGONAL": 16,  # it gets one more for so many letters without an anchor
    "WIDEST_MARGIN": 48,  # and at most so many in all
    "NARROW_BAND": 24,  # a band of so many diagonals is not narrowed again
    "RARITY": 6,  # a seed that narrows should lie by chance in at most one of so many bands
    "LONGEST_NARROWING": 16,
    "SHORTEST_NARROWING": SHORTEST_SEED,
    "SURELY_COMPARED": 6,  # the letters of a seed that are compared before any test for an end
    "LOOK_UP_ROWS": 32,  # a look-up in the index takes as long as so many of its rows
    "STRAYS_FOR_A_CELL": 24,  # straying_cpu.clh takes so many cells in the time that one is filled
    "SEEDS_AHEAD": 8,  # a CPU asks for a seed's memory so many seeds before it needs it
}
_SCRATCH_FOR_A_ROW = {"cpu": 256, "gpu": 112}  # the bytes with which a box is tried at first

# These are the layouts of the records in kernels/long_reads/, which explains their fields.
_BOX = [("record_start", "i8")]
_BOX += [
    (name, "i4")
    for name in ["letters", "first", "count", "reverse", "row", "rows", "column", "columns"]
]
BOX = np.dtype(_BOX)


def _integers(names: str, before: list[tuple[str, str]] | None = None) -> np.dtype:
    return np.dtype([*(before or []), *((name, "i4") for name in names.split())], align=True)


ANCHOR = _integers("row column length")
CHAIN = _integers("segment record reverse score first_anchor anchors common")
END = _integers("score row column")
ALIGNED = _integers("score first_run runs needs")
SLOT = _integers("loss diagonal price right left")
STRETCH = _integers(
    "first_near last_near before after run_row run_diagonal seed_letters bin_bits ends", _BOX
)
COUNT = _integers("broken other_broken gain gain_from_start gain_to_end ends_hold")
DESCRIBED = _integers("first_byte cigar_bytes md_bytes")
PART = _integers("pairs matches is_last", _BOX)

# The scratch memory that each kernel needs for one team, which the kernel checks.
CHAINING_BYTES, EXTENDING_BYTES, COUNTING_BYTES = 160 << 10, 52 << 10, 128 << 10


def constants(info: DeviceInfo, index: GenomeIndex) -> dict[str, int]:
    """Returns the constants with which the kernels are compiled."""
    return {**index_constants(info, index), **_SEARCH, **_SPEED}


def kernel_costs(rules: LongRules, index: GenomeIndex, strands: tuple[bool, ...]) -> Array:
    """Returns the kernels' Costs."""
    own, preset, extend = rules.scores, rules.preset, rules.long_extend
    return np.array(
        [
            *(own.match, own.mismatch, own.unknown, own.open, rules.long_open, own.extend, extend),
            *(rules.break_cost(), rules.break_cost(extend, extend)),
            *(max(index.prefix_letters + preset.longer, preset.least_letters), preset.stride),
            rules.drop,
            sum(1 << reverse for reverse in strands),
        ],
        np.int32,
    )


def most_scratch(info: DeviceInfo, budget: Budget, rows: Array) -> Array:
    """Returns the most scratch memory for boxes of so many rows. One that needs more takes the pair
    engine."""
    most = np.maximum(LIMITS.box_bytes[info.planned_as], first_scratch(info, rows))
    return np.asarray(
        most.clip(max=budget.share(1, 2).room_beside({}))
        * (rows <= LIMITS.box_rows[info.planned_as])
    )


def first_scratch(info: DeviceInfo, rows: Array) -> Array:
    """Returns the scratch memory with which boxes of up to so many rows are tried at first."""
    return np.asarray(_SCRATCH_FOR_A_ROW[info.planned_as] * (rows + 1024))
