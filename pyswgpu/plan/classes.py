"""Sorts queries into classes that are swept alike, and cuts long targets into windows.

The *sweep* is the kernel that scores all queries against all targets. It takes the targets in
*pieces*: each is a whole target, or a window of a long one. Windows overlap by a query's *reach*,
the most target letters that its best alignment can cover, and their starts lie a *stride* apart.

Queries may be score rows (a PSSM). Those usually lie on the sweep's tapes (see tapes.py). A CPU can
put the targets there instead, and *look up* the queries' scores column by column.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pyswgpu.backends.base import DeviceInfo, Packing
from pyswgpu.base.arrays import Array, Ragged, Table, begins_group, ranks_within, starts_of
from pyswgpu.base.limits import LIMITS
from pyswgpu.model.copies import Copies
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.plan import sweeps
from pyswgpu.plan.bounds import Bound, ceiling, holds_chance
from pyswgpu.plan.budget import Budget
from pyswgpu.plan.shapes import SweepShape, sweep_shapes
from pyswgpu.plan.sweeps import Spans

# No result depends on the first three, which shorten the windows that will be aligned again, nor
# on the last. They are estimates: no benchmark of them is on record.
_LEAST_STRIDE_PER_OVERLAP = 1.5  # the shortest stride of such windows, in overlaps
_SHORT_OVERLAPS = range(64, 1024)  # a shorter overlap counts as 64; a longer one keeps its stride
# So many 16-bit cells are swept in the time that the pair kernels pass one letter of a window.
_REVISIT_COST = {"cpu": 1600, "gpu": 640}
_WARM_UP_SLACK = 8  # further columns of overlap, needed as kernels end a warm-up only roughly
_FILLING = 0.9  # of its tapes; queries that fill less are swept sooner with the targets on them
_MANY_LETTERS = 1 << 25  # of targets, above which windows with a warm-up get twice the stride


@dataclass(frozen=True)
class Pieces(Table):
    """Lists whole targets or windows of them, in the targets' order. `target` numbers each piece's
    target, and `starts` are positions in the flat array of all the targets' letters."""

    target: Array
    starts: Array
    lengths: Array

    @cached_property
    def firsts(self) -> Array:
        """Returns the index of each target's first piece, and then the number of pieces."""
        return np.append(np.flatnonzero(begins_group(self.target)), len(self)).astype(np.int32)

    @cached_property
    def targets(self) -> Array:
        """Returns the targets that these pieces are of, each once."""
        targets: Array = self.target[self.firsts[:-1]]
        return targets

    def spans(self, origin: int) -> Spans:
        """Returns where the pieces lie in a buffer that begins at position `origin` of the
        letters."""
        return self.remembered(origin, lambda: Spans(self.starts - origin, self.lengths))


@dataclass(frozen=True)
class Among:
    """Says which targets a sweep takes: none of the `copies`, none of fewer letters than the
    `shortest`, and only one in every `step`."""

    copies: Copies | None = None
    shortest: int = 0
    step: int = 1

    def marks(self, targets: Ragged, numbers: Array) -> Array:
        """Tells for the targets of these numbers whether they are taken."""
        is_taken: Array = (targets.lengths[numbers] >= self.shortest) & (numbers % self.step == 0)
        return is_taken & ~self.copies.is_copy[numbers] if self.copies else is_taken

    def narrowed(self, group: "QueryClass", targets: Ragged) -> "QueryClass":
        if self == Among():
            return group
        every, unswept = group.pieces, group.unswept
        pieces = every.remembered(self, lambda: every[self.marks(targets, every.target)])
        return replace(group, pieces=pieces, unswept=unswept[self.marks(targets, unswept)])


@dataclass(frozen=True)
class WarmUp:
    """Lets windows overlap by only so many `columns`, however far a query can reach.

    Every row enters a window with the score `boost`, and the scores in those columns do not count.
    A window's score then reaches `boost` if any alignment first does so in that window, and says
    nothing else. See kernels/separators.h.
    """

    columns: int
    boost: int


@dataclass(frozen=True)
class QueryClass:
    """Holds `queries` that are swept against the same `pieces`, with one of the same `shapes`.

    The `unswept` targets are left to the pair kernels, since they or the queries are too long for
    the sweep. No sequence of more than `longest_columns` letters may be streamed past the tapes.
    """

    queries: Array
    shapes: list[SweepShape]
    longest_columns: int
    pieces: Pieces
    unswept: Array
    warm_up: WarmUp | None = None


def classify(
    queries: Ragged,
    targets: Ragged,
    scoring: Scoring,
    info: DeviceInfo,
    budget: Budget,
    bound: Bound | None = None,
    warm_up: WarmUp | None = None,
    revisited: bool = False,
) -> Iterator[QueryClass]:
    """Yields classes that together cover every query against every target once.

    Queries are divided by whether they can be swept at all, by whether their scores fit 16 bits,
    and by the windows that they need. `bound` is the upper bound to be swept, or None for exact
    scores. A `warm_up` is used only if it pays. If `revisited`, the pair kernels will go through
    each query's best window twice, for its traceback and for its rivals, so shorter windows may be
    quicker.
    """
    if not len(queries) or not len(targets):
        return
    boost = max(scoring.row_boost, warm_up.boost if warm_up else 0)
    in_bytes = bool(bound and bound.in_bytes and boost < ceiling(scoring, 8))
    shapes = {
        bits: sweep_shapes(
            info, scoring.letters, used, scoring.mode.local, bound, scoring.positional
        )
        for bits, used in ((16, 8 if in_bytes else 16), (32, 32))
    }
    longest = sweeps.longest_columns(shapes[16] + shapes[32], budget)
    exact_bits, longest_target = info.packing.exact_bits, targets.longest
    packed = info.packing is not Packing.NONE and (
        not bound or boost < ceiling(scoring, exact_bits)
    )
    in_floats = bool(bound and packed and info.packing.in_floats and scoring.mode.local)
    may_overflow = in_bytes or (in_floats and holds_chance(scoring, exact_bits))
    narrow = scoring.fits(exact_bits, queries, min(longest_target, longest)) & packed | may_overflow
    sweepable = queries.lengths <= sweeps.longest_rows(info, budget, queries.data.itemsize)
    lookups = [replace(shapes[16][0], looking_up=True)] * _may_look_up(scoring, info)
    if lookups and _better_looked_up(queries, scoring, lookups[0], longest):
        warm_up = None
    if warm_up and (window := _warm_window(queries, targets, scoring, longest, warm_up)):
        highest = positions.highest_scores(queries) + warm_up.boost
        narrow &= (highest < 2 ** (exact_bits - 1)) | may_overflow
        cut = partial(_windows, targets, window, warm_up.columns + _WARM_UP_SLACK)
        for bits, chosen in ((16, narrow & sweepable), (32, ~narrow & sweepable)):
            if len(members := np.flatnonzero(chosen)):
                pieces, unswept = targets.remembered(cut.args[1:], cut)
                yield QueryClass(members, shapes[bits], longest, pieces, unswept, warm_up)
        if not sweepable.all():
            yield QueryClass(np.flatnonzero(~sweepable), shapes[32], longest, *_whole(targets, -1))
        return
    shapes[16] += lookups
    sweepable &= ~_better_in_pairs(queries, targets, shapes[32][0], longest)

    # Windows overlap by what the longest query of a class can reach, so lengths go by powers of 4.
    length_class = np.zeros(len(queries), np.int64)
    strides = _revisited_stride(targets, info, in_bytes) if revisited else np.inf
    few_letters = strides < LIMITS.sweep_stride_per_overlap
    reach = (
        None if not few_letters and hardly_any_long(targets, longest) else scoring.reach(queries)
    )
    if reach is not None:
        windowed = (_window(reach, longest, strides) < longest_target) & (2 * reach < longest)
        length_class[windowed] = np.log2(np.maximum(queries.lengths[windowed] / 128, 1)) // 2 + 1
    tall = (
        bool(lookups) and not length_class.any() and _too_tall(queries, targets, lookups[0].tapes)
    )
    keys = np.where(sweepable, 4 * length_class + 2 * tall + narrow, -1)

    for key in np.unique(keys).tolist():
        members = np.flatnonzero(keys == key)
        if reach is not None and key >= 4:
            overlap = int(reach[members].max())
            cut = partial(
                _windows, targets, int(_window(np.array(overlap), longest, strides)), overlap
            )
        else:
            cut = partial(_whole, targets, longest if key >= 0 else -1)
        group = QueryClass(
            members, shapes[16 if key % 2 else 32], longest, *targets.remembered(cut.args[1:], cut)
        )
        if packed and scoring.mode.local and not key % 2 and key >= 0:
            yield from _short_targets_apart(group, queries, targets, scoring, shapes[16])
        else:
            yield group


def _short_targets_apart(
    wide: QueryClass, queries: Ragged, targets: Ragged, scoring: Scoring, narrow: list[SweepShape]
) -> Iterator[QueryClass]:
    """Yields a class with 32-bit cells, after splitting off its short targets as a class with the
    `narrow` shapes. Whatever the query, local scores against those targets fit 16 bits."""
    bits = narrow[0].exact_bits
    length = (2 ** (bits - 1) - 1 - scoring.row_boost) // max(scoring.best_pair, 1)
    short = targets.lengths[wide.pieces.target] <= length
    if short.any() and scoring.fits(bits, queries[wide.queries], length).all():
        yield replace(wide, shapes=narrow, pieces=wide.pieces[short], unswept=wide.unswept[:0])
        wide = replace(wide, pieces=wide.pieces[~short])
    yield wide


def mostly_looked_up(queries: Ragged, scoring: Scoring, info: DeviceInfo) -> bool:
    """Tells whether these queries are score rows that are too few to fill a CPU's tapes."""
    tapes = info.vector_bits // 8
    return _may_look_up(scoring, info) and queries.total < _FILLING * tapes * queries.longest


def _may_look_up(scoring: Scoring, info: DeviceInfo) -> bool:
    """Tells whether scores can be looked up by a byte shuffle. That takes a CPU, score rows whose
    scores fit a byte, and fewer than 32 codes."""
    in_a_byte = scoring.worst_pair >= -128 and scoring.best_pair < 128 and not scoring.row_boost
    return scoring.positional and not info.wavefront and in_a_byte and scoring.letters < 32


def _better_looked_up(queries: Ragged, scoring: Scoring, shape: SweepShape, longest: int) -> bool:
    """Tells whether the queries are so few that looking their scores up is quicker. That rules out
    a warm-up, since windows that lie on the tapes cannot have one."""
    reach, few = (
        scoring.reach(queries),
        sweeps.LOOKUP_COST * queries.total < shape.tapes * queries.longest,
    )
    return bool(few and reach is not None and 2 * reach.max() < longest)


def _too_tall(queries: Ragged, targets: Ragged, tapes: int) -> Array:
    """Marks the longest queries, if those are better looked up because the others cannot fill tapes
    of their length."""
    falling = np.sort(queries.lengths)[::-1]
    before = starts_of(falling)
    costs = sweeps.LOOKUP_COST * before + np.maximum(queries.total - before, tapes * falling)
    pays = costs.min() < sweeps.LOOKUP_COST * queries.total
    pays &= targets.total >= tapes * targets.longest
    return np.asarray(pays & (queries.lengths > falling[costs.argmin()]))


def _warm_window(
    queries: Ragged, targets: Ragged, scoring: Scoring, longest: int, warm_up: WarmUp
) -> int:
    """Returns the length of windows that overlap by the warm-up, or 0 if those do not pay, as when
    the queries' reach is the shorter overlap. Few targets need shorter windows to fill a device."""
    reach, overlap = scoring.reach(queries), warm_up.columns + _WARM_UP_SLACK
    stride = LIMITS.sweep_stride_per_overlap * overlap * (1 + (targets.total > _MANY_LETTERS))
    window = min(overlap + max(stride, LIMITS.least_sweep_stride), longest)
    pays = reach is not None and reach.max() > overlap and 2 * overlap < window < targets.longest
    return window if pays and not hardly_any_long(targets, longest) else 0


def _better_in_pairs(
    queries: Ragged, targets: Ragged, shape: SweepShape, longest_columns: int
) -> Array:
    """Marks the long queries that the pair kernels would finish sooner. A sweep gives each pair to
    one group of threads, so a few long pairs leave most of the device idle."""
    long = queries.lengths >= LIMITS.long_query
    if long.any() and hardly_any_long(targets, longest_columns):
        long &= targets.total < LIMITS.long_query * shape.blocks * shape.groups // 4
    longest = np.minimum(targets.longest, LIMITS.sweep_stride_per_overlap * queries.lengths)
    pairs = np.count_nonzero(long) * (targets.total / longest.clip(1))
    few: Array = long & (longest >= LIMITS.long_query) & (pairs < shape.blocks * shape.groups)
    return few


def hardly_any_long(targets: Ragged, longest: int) -> bool:
    """Tells whether only a small share of the letters is in targets that windows would cut. Windows
    would then gain less than it costs to divide the queries into classes. `longest` is the most
    letters that the sweep takes in one piece."""

    def share_beyond(length: int) -> float:
        return float(targets.lengths.sum(where=targets.lengths > length) / max(targets.total, 1))

    return targets.remembered(
        ("long", longest),
        lambda: (
            share_beyond(LIMITS.least_sweep_stride) < 1 / 16 and share_beyond(longest) < 1 / 256
        ),
    )


def _whole(targets: Ragged, longest: int) -> tuple[Pieces, Array]:
    """Returns the targets of at most `longest` letters as pieces, and the numbers of the others."""
    if targets.longest <= longest:
        return Pieces(np.arange(len(targets)), targets.starts, targets.lengths), np.arange(0)
    swept = targets.lengths <= longest
    pieces = Pieces(np.flatnonzero(swept), targets.starts[swept], targets.lengths[swept])
    return pieces, np.flatnonzero(~swept)


def window_for(scoring: Scoring, queries: Ragged) -> float:
    """Returns the length of the windows that a long target is cut into for the longest of these
    queries, or infinity if the scoring allows no windows."""
    reach = scoring.reach(queries[np.array([queries.lengths.argmax()])])
    return np.inf if reach is None else float(_window(reach, 2**31)[0])


def _revisited_stride(targets: Ragged, info: DeviceInfo, in_bytes: bool) -> float:
    """Returns the best stride, in overlaps, for windows that will be aligned again. Sweeping all
    the overlaps then costs as much as revisiting one window, which makes the sum of both least."""
    cost = _REVISIT_COST[info.planned_as] * (1 + in_bytes)
    return max(math.sqrt(targets.total / cost), _LEAST_STRIDE_PER_OVERLAP)


def _window(overlap: Array, longest: int, most_overlaps: float = np.inf) -> Array:
    """Returns the length of a window for each overlap, which is at most `longest`. A short query's
    stride is held to `most_overlaps` times its overlap."""
    overlap = np.minimum(overlap, longest)
    stride = np.maximum(LIMITS.sweep_stride_per_overlap * overlap, LIMITS.least_sweep_stride)
    held = np.minimum(stride, most_overlaps * np.maximum(overlap, _SHORT_OVERLAPS.start))
    stride = np.where(overlap < _SHORT_OVERLAPS.stop, held, stride).astype(np.int64)
    return np.asarray((overlap + stride).clip(max=longest))


def _windows(targets: Ragged, window: int, overlap: int) -> tuple[Pieces, Array]:
    """Cuts the targets into windows, so that any `overlap` letters in a row lie whole in one.
    Returns those, and an empty list of unswept targets."""
    stride = window - overlap
    counts = np.maximum(-(-(targets.lengths - overlap) // stride), 1)
    target = np.repeat(np.arange(len(targets)), counts)
    offsets = ranks_within(counts) * stride
    lengths = np.minimum(targets.lengths[target] - offsets, window)
    return Pieces(target, targets.starts[target] + offsets, lengths), np.arange(0)
