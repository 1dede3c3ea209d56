"""Sizes the work of the kernels in kernels/mapping/, and gives them their constants."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.errors import DeviceError, OptionError
from pyswgpu.model.mapping.index import KEY_LETTERS, WIDE, WORDS_BEFORE, GenomeIndex
from pyswgpu.model.mapping.inserts import Inserts
from pyswgpu.model.mapping.placed import PLACED
from pyswgpu.model.mapping.rules import LONGEST_READ, PIECE, Rules
from pyswgpu.model.quality import HIGHEST
from pyswgpu.model.sequences import Sequences
from pyswgpu.plan.budget import FIXED_BYTES, Budget, Sizes, total
from pyswgpu.plan.shapes import line_constants

# Results depend on these, so they are the same on every device. They were chosen for time and
# accuracy in benchmarks/mapping.py.
_SEARCH = {
    "HIT_BUDGET": 1 << 15,  # the most hits of seeds that one read's proof may look at
    "PROVING_PLACES": 4096,  # the most of those that may be aligned and kept
    "PROPOSING_HITS": 256,  # the most hits of the last try, which proves nothing
    "PROPOSING_STRIDE": 4,  # the letters from one of its seeds to the next
    "PROPOSING_WIDTH": 32,  # the longest gap that it finds, and that a mate's rescue does
    "MOST_RESCUES": 32,  # the most places of a read beside which its mate is sought
    "RESCUED_WIDTH": 1 << 14,  # the most insert sizes that are tried there
    "RESCUING_LETTERS": 8,  # the length of the words by which it is sought
    "HITS_FOR_A_SEED": 16,  # with more on average, the read is also cut into shorter seeds
    "MOST_CUTS": 3,  # in so many ways at most
    "NARROWINGS": 3,  # the most times that a band is narrowed before it is filled
    "GIVEN_STRIDE": 32,  # the diagonals between two keys that a sweep gives
    "MOST_PLACES": 6144,
}
_FEW_ROWS = 8  # so many rows of the index are looked at rather than searched
GIVEN_STRIDE = _SEARCH["GIVEN_STRIDE"]
MOST_GIVEN = 1024  # of a read's keys; with the other places they fit in MOST_PLACES
_PROPOSING_LETTERS = 4, 11  # its seeds are so much longer than the index's prefix, and at least so

# The kernels fix these.
BANKS, _CHUNK, _CHUNK_BYTES, _MOST_SEEDS = 8, 16, 32, 256
_SCRATCH_BYTES = 16 * (2 * _SEARCH["MOST_PLACES"] + 3 * _MOST_SEEDS)
_KEY_BIAS = 1 << 20
LISTED = np.dtype([("key", "i8"), ("query", "i4"), ("score", "i4")])
SPARE_BYTES = 8  # after the reads' letters, which are loaded eight at a time
SPAN = np.dtype(
    [
        (name, "i4")
        for pair in (("letters", "length"), ("name", "name_length"), ("tags", "tags_length"))
        for name in pair
    ]
    + [("given", "i4"), ("given_count", "i4")]
)
SUPPLEMENT = np.dtype([("placed", PLACED), ("runs", "i4")])

# No result depends on these. They were timed with benchmarks/mapping.py.
_TEAM, _TEAMS_FOR_A_UNIT = 32, 16  # of a GPU
MOST_LISTED = 1024  # a query of the plain search that has more places is swept
_HITS_AHEAD = 8  # a CPU asks for the letters of a hit so many hits before it needs them
MOST_UPLOAD = 1 << 30  # bytes of reads, which keeps their offsets within 32 bits


def bank_bits(info: DeviceInfo, index: GenomeIndex) -> int:
    """Returns the bits of the number of entries in one buffer."""
    room = min(info.largest_buffer // index.entries.itemsize, LIMITS.bank_entries)
    bits = room.bit_length() - 1
    if len(index.entries) > BANKS << bits or index.planes.nbytes > info.largest_buffer:
        raise DeviceError(
            f"the genome's index does not fit {BANKS} of the largest buffers of {info}, which "
            f"hold {info.largest_buffer >> 20:,}M each; use another device or framework"
        )
    return bits


def most_teams(info: DeviceInfo) -> int:
    return info.compute_units * (_TEAMS_FOR_A_UNIT if info.wavefront else 1)


def index_constants(info: DeviceInfo, index: GenomeIndex) -> dict[str, int]:
    """Returns the constants of any kernel whose teams read the index."""
    return {
        "THREADS": min(_TEAM, info.max_threads) if info.wavefront else 1,
        "RESIDENT_BLOCKS": _TEAMS_FOR_A_UNIT,
        "VECTORS": not info.wavefront,
        "BANKS": BANKS if len(index.entries) > 1 << bank_bits(info, index) else 1,
        "WIDE_ENTRIES": index.entries.dtype == WIDE,
        "KEY_LETTERS": KEY_LETTERS,
        "WORDS_BEFORE": WORDS_BEFORE,
        "FEW_ROWS": _FEW_ROWS,
    }


def team_constants(info: DeviceInfo, index: GenomeIndex) -> dict[str, int]:
    """Returns the constants with which the kernels for short reads are compiled."""
    return {
        **index_constants(info, index),
        **_SEARCH,
        "LONGEST_READ": LONGEST_READ,
        "MOST_SEEDS": _MOST_SEEDS,
        "PIECE": PIECE,
        "HIGHEST_QUALITY": HIGHEST,
        "HITS_AHEAD": _HITS_AHEAD,
        "MOST_LISTED": MOST_LISTED,
    }


def sam_constants(info: DeviceInfo) -> dict[str, int]:
    """Returns the constants with which the kernel that spells SAM is compiled."""
    return {
        **line_constants(info),
        "FEW_ROWS": _FEW_ROWS,
        "BANKS": 1,
        "WORDS_BEFORE": WORDS_BEFORE,
        "VECTORS": not info.wavefront,
    }


def keys_of(reverse: Array, records: Array, diagonals: Array) -> Array:
    """Returns the keys of kernels/mapping/places.h, for diagonals counted within their records."""
    strands, numbers = reverse.astype(np.int64) << 62, records.astype(np.int64) << 32
    return np.asarray(strands + numbers + _KEY_BIAS + diagonals)


def in_keys(keys: Array) -> tuple[Array, Array, Array]:
    """Returns what `keys_of` took."""
    return keys >> 62 > 0, keys >> 32 & (1 << 30) - 1, (keys & (1 << 32) - 1) - _KEY_BIAS


def seeds_pay(
    info: DeviceInfo, budget: Budget, targets: Sequences, query_letters: float, has_index: bool
) -> bool:
    """Tells whether seeds are likely to be quicker than the sweep, for so many letters of queries.
    No result depends on it."""
    letters, least = targets.letters.total, LIMITS.seeded_targets[info.planned_as]
    if letters < least or budget.size < LIMITS.seeding_budget:
        return False
    if has_index:
        return True
    # Among many targets the sweep is quicker too, since shared words and slices spare most of it.
    times = 4 if len(targets) >= 4 * LIMITS.targets_per_pilot else 1
    repaid = query_letters >= times * LIMITS.seeded_queries[info.planned_as]
    return repaid and letters <= LIMITS.most_seeded_letters


def kernel_rules(
    rules: Rules, index: GenomeIndex, strands: tuple[bool, ...], inserts: Inserts | None
) -> Array:
    """Returns the kernels' Rules. Reads are taken in pairs if there are `inserts`."""
    longer, least = _PROPOSING_LETTERS
    pairs = inserts or Inserts()
    return np.array(
        [
            *(rules.match, rules.mismatch, rules.unknown, rules.open, rules.extend, rules.clip),
            *(rules.break_cost, rules.bare_break_cost, rules.edge, rules.margin),
            *(min(rules.least, 2**14), min(rules.enough, 2**14)),
            rules.floor_loss(index.length),
            sum(1 << reverse for reverse in strands),
            max(index.prefix_letters + longer, least),
            index.length.bit_length() + 1,
            *(inserts is not None, rules.unpaired_cost),
            *(pairs.shortest, pairs.longest, pairs.mean, pairs.deviation),
        ],
        np.int32,
    )


@dataclass(frozen=True)
class TeamPlan:
    """Says how many `teams` work at once, and gives the kernels' Sizes. The other buffers may take
    `room` bytes together."""

    teams: int
    scratch_bytes: int
    most_runs: int
    kernel_sizes: Array
    room: int

    @property
    def sizes(self) -> Sizes:
        return {
            "scratches": self.teams * self.scratch_bytes,
            "index_sizes": 64,
            "sizes": 64,
            "rules": 128,
            "taken": 4,
        }

    def uploads(self, read_bytes: Array, together: int = 1) -> Iterator[slice]:
        """Yields the reads of each upload, in whole groups of `together`. They take half of the
        room, which leaves the rest for rounding and for their lines of SAM."""
        costs, limit = read_bytes.reshape(-1, together).sum(axis=1), self.room // 2
        if len(costs) and costs.max() > limit:
            raise too_little_memory(4 * int(costs.max()) + 2 * self.scratch_bytes)
        for rows in cut_by_cost((costs, min(limit, MOST_UPLOAD))):
            yield slice(rows.start * together, rows.stop * together)


def plan_teams(
    info: DeviceInfo,
    budget: Budget,
    rules: Rules,
    index: GenomeIndex,
    lengths: Array,
    swept: bool = False,
) -> TeamPlan:
    """Plans for reads of these lengths. Those that were `swept` need wider bands."""
    longest = int(lengths.max(initial=0))
    most_loss = max(longest * rules.match - rules.least, 0)
    loss = most_loss if swept else min(longest * rules.floor_loss(index.length) // 1000, most_loss)
    half_width = max(rules.reach(loss) + GIVEN_STRIDE * swept, _SEARCH["PROPOSING_WIDTH"])
    chunks, threads = 2 * half_width // _CHUNK + 1, team_constants(info, index)["THREADS"]
    scratch_bytes = _SCRATCH_BYTES + _CHUNK_BYTES * (chunks + 1) * (2 * threads + longest + 1)
    most_runs = 2 * min(most_loss // (rules.open + rules.extend), longest) + 1

    fitting = min(budget.size // 2, budget.largest_buffer) // scratch_bytes
    if not fitting:
        raise too_little_memory(2 * scratch_bytes)
    teams = min(most_teams(info), fitting, max(len(lengths), 1))
    sizes = np.array([scratch_bytes, longest, chunks, most_runs], np.int64)
    room = min(budget.size - total({"scratches": teams * scratch_bytes}), budget.largest_buffer)
    return TeamPlan(teams, scratch_bytes, most_runs, sizes, room)


def too_little_memory(needed: int) -> OptionError:
    megabytes = ((2 * needed + FIXED_BYTES) >> 20) + 1  # half of a cap may go to what stays
    return OptionError(f"max-memory allows too little for these reads; {megabytes}M would do")
