"""Plans the sweep of one table of scores: which side goes on the tapes, the segments, and the
launches.

The sequences of one side are the *rows*, and lie on tapes in bands of tiles (see tapes.py). Those
of the other side are the *columns*, and stream past in *segments*: runs of whole sequences with
separators between them. A *bundle* has a segment for each group of threads in a thread block, and a
block's unit of work, an *item*, is one band against one bundle. A tile leaves its last row, its
*edge*, in memory for the tile below.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyswgpu.backends.base import DeviceInfo
from pyswgpu.base.arrays import Array, Table, begins_group
from pyswgpu.plan import tapes
from pyswgpu.plan.budget import Budget, Sizes
from pyswgpu.plan.shapes import TALL_ROWS, SweepShape

# These have the layouts of Span and Segment in kernels/strip.h.
SPAN = np.dtype([("start", "i8"), ("length", "i4"), ("last_part", "i4")])
SEGMENT = np.dtype(
    [("start", "i8"), ("end", "i4"), ("first_sequence", "i4"), ("warm_up", "i4"), ("boost", "i4")]
)
# No result depends on these. They are estimates: no benchmark of them is on record.
_SEGMENT_LETTERS = 4096  # sequences are joined into segments of up to about this length
LONGEST_COLUMNS = 1 << 17  # letters of a sequence that streams past, to keep launches short
_ITEMS_PER_BLOCK = 8  # segments are made short enough that each thread block gets about so many
_LONGEST_LAUNCH = 2  # one item may take so many times a launch's usual steps
_SAMPLED_ROWS = 4096  # sequences from which the padding of all is estimated
# The next three are the cost of a lane's step in such a shape, if that of a usual step is 1.
LOOKUP_COST = 1.8  # a CPU that looks up the scores of score rows (a PSSM) has about half its speed
_FOLDED_STEP = 0.6  # a thread takes two lanes, but must merge their scores
_TALL_STEP = 1.12  # for 48 rows it is about 1.17, but lower strips must pay for their compilation
_WORTH_COMPILING = 1e8  # steps that another shape than the tallest must save to be chosen


@dataclass(frozen=True)
class Spans(Table):
    """Says where sequences lie in a buffer. Where one starts a letter after another ends, the
    letter between is a separator."""

    starts: Array
    lengths: Array

    @cached_property
    def width(self) -> int:
        """Returns the columns that these sequences take when they stream past, with their
        separators."""
        return int(self.lengths.sum()) + len(self)

    @cached_property
    def longest(self) -> int:
        """Returns the length of the longest sequence."""
        return int(self.lengths.max())


@dataclass(frozen=True)
class Launch:
    """Describes one launch, in which so many thread `blocks` sweep these `bands` against these
    `bundles`.

    `tiles` are those to be done of each band, counted from its top. `edge_stride` is the number of
    columns in each group's edge.
    """

    bands: range
    bundles: range
    tiles: range
    blocks: int
    edge_stride: int


@dataclass(frozen=True)
class Sweep:
    """Holds the arrays and sizes with which the kernel fills one table of scores.

    The queries are the rows and the targets the columns, or the reverse if it is `transposed`.
    `spans` says where the row sequences lie, `slots` and `band_tiles` come from `tapes.lay_out`,
    and the `segments` go longest first.
    """

    shape: SweepShape
    transposed: bool
    spans: Array
    slots: Array
    band_tiles: Array
    segments: Array
    sizes: Sizes  # of these buffers, "edges" is needed only during the launches

    @property
    def cells(self) -> int:
        """Returns the number of cells that are computed, with the padding."""
        return len(self.slots) * self.shape.rows * int(self.segments["end"].sum())

    def launches(self) -> Iterator[Launch]:
        """Yields launches that cover every band and bundle, each within about the shape's
        `max_steps`, or a few times that if one item needs it.

        A band that is too tall for one launch goes on in the next. Such launches have a block for
        each item, so that every block finds its edges again.
        """
        shape = self.shape
        steps = self.segments["end"][:: shape.groups].astype(np.int64) + shape.steps_per_tile
        steps_before = np.concatenate([[0], np.cumsum(steps)])
        pending = [(range(len(self.band_tiles) - 1), range(len(steps)))]
        while pending:
            bands, bundles = pending.pop()
            stride = _edge_stride(shape, int(self.segments["end"][bundles.start * shape.groups]))
            items = len(bands) * len(bundles)
            blocks = min(items, shape.blocks, self.sizes["edges"] // _edge_bytes(shape, stride))
            tallest = int(self.band_tiles[bands.start + 1] - self.band_tiles[bands.start])
            longest = int(steps[bundles.start])
            tiles_at_once = max(_LONGEST_LAUNCH * shape.max_steps // longest, 1)
            tiles = int(self.band_tiles[bands.stop] - self.band_tiles[bands.start])
            work = tiles * int(steps_before[bundles.stop] - steps_before[bundles.start])
            # The other blocks might as well be busy while one takes the largest item.
            is_short = work <= blocks * max(shape.max_steps, 2 * tallest * longest)
            if items == blocks or (tallest <= tiles_at_once and is_short):
                for tile in range(0, tallest, tiles_at_once):
                    yield Launch(bands, bundles, range(tile, tile + tiles_at_once), blocks, stride)
            elif len(bundles) >= len(bands):
                half = len(bundles) // 2
                pending += [(bands, bundles[half:]), (bands, bundles[:half])]
            else:
                half = len(bands) // 2
                pending += [(bands[half:], bundles), (bands[:half], bundles)]


def longest_rows(info: DeviceInfo, budget: Budget, position_bytes: int) -> int:
    """Returns the length of the longest row sequence whose letters and slots surely fit the budget.
    Idle tapes have slots too."""
    slot_bytes = 8 if info.wavefront else info.vector_bits // 16  # for each row, at most
    room = min(budget.size, budget.largest_buffer * 4) // (8 * slot_bytes)
    return min(room, min(budget.size // 2, budget.largest_buffer) // (position_bytes + 1))


def longest_columns(shapes: list[SweepShape], budget: Budget) -> int:
    """Returns the length of the longest sequence that may stream past in any of these shapes. It is
    limited by the time of a launch, and by the memory for one block's edges."""
    room = min(budget.size // 4, budget.largest_buffer)
    fitting = (room // _edge_bytes(shape, 1) - _edge_stride(shape, 1) for shape in shapes)
    return min(*fitting, LONGEST_COLUMNS)


def plan_sweep(
    queries: Spans,
    targets: Spans,
    shapes: list[SweepShape],
    longest: int,
    budget: Budget,
    others: Sizes,
) -> Sweep | None:
    """Returns the cheapest sweep among the `shapes`, with either side on the tapes, or None if that
    does not fit the budget beside the `others`. No column sequence may be longer than `longest`."""
    options = [
        (lane_steps(queries, targets, each), False, each) for each in shapes if not each.looking_up
    ]
    if queries.longest <= longest and len(queries) * len(targets) > 1:
        options += [
            (
                (LOOKUP_COST if each.looking_up else 1.2) * lane_steps(targets, queries, each),
                True,
                each,
            )
            for each in shapes
            if each.looking_up or not each.positional
        ]
    usual = shapes[0].rows, shapes[0].lanes
    _, transposed, shape = min(
        options, key=lambda it: it[0] + _WORTH_COMPILING * ((it[2].rows, it[2].lanes) != usual)
    )
    rows, columns = (targets, queries) if transposed else (queries, targets)

    spans = np.empty(len(rows), SPAN)
    spans["start"], spans["length"] = rows.starts, rows.lengths
    spans["last_part"] = np.cumsum(shape.parts(rows.lengths)) - 1
    slots, band_tiles = tapes.lay_out(rows.lengths, shape)
    segments = _segments(columns, shape, len(band_tiles) - 1, longest)
    sizes = {
        **others,
        "spans": spans.nbytes,
        "slots": slots.nbytes,
        "band_tiles": band_tiles.nbytes,
        "segments": segments.nbytes,
        "matrix": 4 * shape.letters**2,
    }
    per_block = _edge_bytes(shape, _edge_stride(shape, int(segments["end"][0])))
    items = (len(band_tiles) - 1) * len(segments) // shape.groups
    sizes["edges"] = min(per_block * min(shape.blocks, items), budget.room_beside(sizes))
    if sizes["edges"] < per_block or not budget.holds(sizes):
        return None
    return Sweep(shape, transposed, spans, slots, band_tiles, segments, sizes)


def _edge_stride(shape: SweepShape, end: int) -> int:
    """Returns the columns in the edge of a segment that ends at `end`. The lanes begin before their
    segment and stop after it, and take up to four steps at once."""
    return end + 2 * shape.lanes + 5


def _edge_bytes(shape: SweepShape, stride: int) -> int:
    """Returns the size of one thread block's edges, which have two scores for each column."""
    return shape.groups * stride * 2 * shape.cells_bytes


def lane_steps(rows: Spans, columns: Spans, shape: SweepShape) -> float:
    """Estimates the cost of a sweep in this shape. The unit is one lane passing one column, and
    idle lanes count too."""
    sample = rows.lengths[:: len(rows) // _SAMPLED_ROWS + 1]
    padding = (tapes.strips_of(sample, shape) * shape.rows - sample).mean() * len(rows)
    strips = round((rows.width - len(rows) + padding) / shape.rows)
    height = max(strips / shape.tapes, -(-rows.longest // shape.rows), 1)
    width = max(columns.width, shape.groups * columns.longest)
    profiles = shape.steps_per_tile * max(shape.groups, width / _SEGMENT_LETTERS)
    # Short tiles pay more for their edges.
    steps = (height + -height % shape.lanes) * (width + profiles) * (1 + 1 / shape.lanes)
    if shape.positional and shape.lanes > 1:  # long windows keep all blocks waiting for the last
        tallest = -(-rows.longest // (shape.rows * shape.lanes)) * shape.lanes
        steps += tallest * columns.longest * shape.groups * shape.blocks
    if shape.folded:
        return steps * _FOLDED_STEP
    return steps * _TALL_STEP if shape.rows == TALL_ROWS else steps


def _segments(columns: Spans, shape: SweepShape, bands: int, longest: int) -> Array:
    """Returns the segments for these columns, which are short enough to give each block several
    items."""
    bundles = -(-shape.blocks * _ITEMS_PER_BLOCK // bands)
    letters = columns.width // (bundles * shape.groups)
    if shape.groups == 1:
        letters = max(letters, 8 * shape.steps_per_tile)
    letters = max(min(letters, _SEGMENT_LETTERS, longest // 2), 1)
    return columns.remembered((letters, shape.groups), lambda: _cut(columns, letters, shape.groups))


def _cut(columns: Spans, letters: int, groups: int) -> Array:
    """Joins neighbouring sequences into segments of about so many `letters`. Returns them longest
    first, with empty ones added to make whole bundles."""
    starts, ends = columns.starts, columns.starts + columns.lengths
    begins = begins_group((starts + columns.lengths // 2) // letters)
    begins[1:] |= starts[1:] != ends[:-1] + 1
    firsts = np.flatnonzero(begins)
    lengths = ends[np.append(firsts[1:], len(columns)) - 1] - starts[firsts]
    order = np.argsort(-lengths, kind="stable")
    segments = np.zeros(len(firsts) + -len(firsts) % groups, SEGMENT)
    used = segments[: len(firsts)]
    used["start"], used["end"] = starts[firsts[order]], lengths[order] + 1
    used["first_sequence"] = firsts[order]
    return segments
