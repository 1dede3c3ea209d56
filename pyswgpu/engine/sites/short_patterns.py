"""Finds the sites of patterns that one thread can take. A long interval is cut into pieces, so that
many threads share it.

All that a piece needs from those before it is the blocked cells of its *margin*, the letters just
before its cut. As a rule, a search of a short *run-up* to the cut blocks the same cells, so they
are guessed that way. After a wrong guess the piece is searched again.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, begins_group, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.sites.intervals import Intervals
from pyswgpu.engine.sites.pieces import Finder, SitePieces
from pyswgpu.model.sites import Sites

# A run-up begins so many spans of a site before the margin, at most. No result depends on it, since
# every guess is checked. It is an estimate: no benchmark of it is on record.
_FORGETTING_SPANS = 2


@dataclass(frozen=True)
class Resumption:
    """Says that an interval is done up to `position`, and which cells of the margin before that are
    `blocked`."""

    position: int
    blocked: Array


def some_sites(
    finder: Finder, intervals: Intervals, cut: Resumption | None
) -> tuple[Sites, int, Resumption | None]:
    """Searches as much of the intervals as keeps their sites within bounds, from any `cut` in the
    first one on.

    Returns the sites, how many intervals are finished, and the cut in the next one if that is
    partly done.
    """
    shape, stride = finder.shape, finder.shape.stride(finder.task.device.info)
    after = intervals.start.copy()
    if cut:
        after[0] = cut.position
    # A column has a cell for each row, and a site blocks one for each row that is not inserted.
    # That limits the sites for each letter.
    rows = finder.patterns.lengths[intervals.pattern]
    densities = rows / (rows - finder.most_edits(intervals.pattern) * (not finder.rule.no_gaps))
    taken = next(cut_by_cost(((intervals.stop - after) * densities, LIMITS.sites_at_once)))
    intervals, after = intervals[taken], after[taken]

    needed = -((after - intervals.stop) // stride)
    counts = needed.clip(max=int(LIMITS.sites_at_once / densities[0]) // stride + 1)
    counts[1:] = needed[1:]
    owners = np.repeat(np.arange(len(intervals)), counts)
    after = after[owners] + ranks_within(counts) * stride
    pieces = _pieces(finder, intervals[owners], after, after + stride)
    entries = np.zeros((0, shape.margin * shape.words), np.uint32)
    if len(later := np.flatnonzero(~begins_group(owners))):
        entries = _guesses(finder, intervals[owners[later]], after[later])
    if cut:
        entries = np.vstack([cut.blocked, entries])
    sites, exits = _verified(finder, pieces, owners, entries)
    if counts[0] < needed[0]:
        return sites, 0, Resumption(int(pieces.until[-1]), exits[-1].copy())
    return sites, len(intervals), None


def _pieces(finder: Finder, within: Intervals, after: Array, until: Array) -> SitePieces:
    """Returns the pieces between the cuts `after` and `until`, each with a margin unless it begins
    its interval."""
    margin = finder.shape.margin
    start, stop = (after - margin).clip(within.start), until.clip(max=within.stop)
    until = np.where(until < within.stop, until, within.stop + margin)
    return SitePieces(within.pattern, start, stop, after, until)


def _guesses(finder: Finder, within: Intervals, cuts: Array) -> Array:
    """Returns a guess at the blocked cells of the margin before each cut, from a search of its
    run-up."""
    shape = finder.shape
    after = cuts - min(shape.margin + _FORGETTING_SPANS * shape.span, 2 * shape.margin)
    after = np.where(after - shape.margin < within.start, within.start, after)
    entered = np.count_nonzero(after > within.start)
    nothing = np.zeros((entered, shape.margin * shape.words), np.uint32)
    return finder.run(_pieces(finder, within, after, cuts), nothing)[1]


def _verified(
    finder: Finder, pieces: SitePieces, owners: Array, entries: Array
) -> tuple[Sites, Array]:
    """Searches the pieces, and then again any that did not begin with the cells that the one before
    it left. Returns the sites, and the margins left at the cuts. `owners` numbers each piece's
    interval."""
    found, exits = finder.run(pieces, entries)
    attempts, latest = [found], np.zeros(len(pieces), np.int64)
    entry_of = np.cumsum(pieces.start < pieces.after) - 1
    exit_of = np.cumsum(is_cut := pieces.until == pieces.stop) - 1
    later = np.flatnonzero(~begins_group(owners))
    while len(wrong := later[(entries[entry_of[later]] != exits[exit_of[later - 1]]).any(axis=1)]):
        if len(attempts) > 1:  # in a tandem array errors may never fade, so redo only the first
            wrong = wrong[begins_group(owners[wrong])]
        entries[entry_of[wrong]] = exits[exit_of[wrong - 1]]
        found, left = finder.run(pieces[wrong], entries[entry_of[wrong]])
        exits[exit_of[wrong[is_cut[wrong]]]], latest[wrong] = left, len(attempts)
        attempts.append(replace(found, piece=wrong[found.piece]))
    valid = [each.sites[latest[each.piece] == number] for number, each in enumerate(attempts)]
    return Sites.joined(valid), exits
