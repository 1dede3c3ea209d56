"""Runs kernels/sites.h, in which each thread finds one pattern's sites in one *piece* of the
targets.

A piece is a whole interval, or one part of a long one. Such a part begins with a *margin*: the
letters before its cut, whose blocked cells it takes over from the piece before. plan/sites.py has
the sizes.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.sites import Sites
from pyswgpu.plan.probes import CODES
from pyswgpu.plan.sites import WORD_ROWS, SiteShape, site_constants, steps_at_once

_AT_THE_START = -1, 0, 0  # the level, end and filled columns of a piece that is not yet begun


@dataclass(frozen=True)
class SitePieces(Table):
    """Lists pieces, each of which has the targets' flat letters from `start` to `stop`.

    A piece's own sites with e edits are those that end in (after - e * span, until - e * span],
    where no site covers `span` letters. So they depend on no site of a later piece.
    """

    pattern: Array
    start: Array
    stop: Array
    after: Array
    until: Array


@dataclass(frozen=True)
class Found(Table):
    """Lists sites, each with the number of the `piece` that it was found in."""

    piece: Array
    sites: Sites


@dataclass(frozen=True)
class Finder:
    """Finds the sites in pieces, for patterns of one `shape`. `patterns` has the codes of all the
    queries on one strand, and then on any other."""

    task: Task
    patterns: Ragged
    rule: SiteRule
    shape: SiteShape

    def most_edits(self, patterns: Array) -> Array:
        """Returns the most edits that a site may have, for the patterns with these numbers."""
        return self.rule.most_edits(self.patterns.lengths[patterns])

    def run(self, pieces: SitePieces, entries: Array) -> tuple[Found, Array]:
        """Returns the sites of these pieces, and the margin that each leaves if it ends at a cut.

        The blocked cells of a margin are a row of 32-bit words, with a bit for each cell. `entries`
        has such a row for each piece that begins with a margin.
        """
        return self.task.device.replanning(partial(self._run, pieces, entries))

    def _run(self, pieces: SitePieces, entries: Array) -> tuple[Found, Array]:
        parts, exits = [], []
        for rows in self.shape.groups(self.task.device.budget, pieces.stop - pieces.start):
            some = pieces[rows]
            own, entries = np.split(entries, [np.count_nonzero(some.start < some.after)])
            found, left = self._together(some, own)
            parts += [replace(each, piece=each.piece + rows.start) for each in found]
            exits.append(left)
        return Found.concatenate(parts), np.concatenate(exits)

    def _together(self, pieces: SitePieces, entries: Array) -> tuple[list[Found], Array]:
        """Does the same as `run` for pieces that fit the device together, and launches until all
        are finished."""
        device, shape = self.task.device, self.shape
        text = Ragged(self.task.targets.letters.data, pieces.start, pieces.stop - pieces.start)
        text = text.compacted()
        margin = np.arange(shape.margin * shape.words)
        blocked = np.zeros(text.total * shape.words, np.uint32)
        blocked[text.starts[pieces.start < pieces.after, None] * shape.words + margin] = entries
        patterns, numbers = np.unique(pieces.pattern, return_inverse=True)
        records = np.broadcast_arrays(
            *(numbers, self.patterns.lengths[pieces.pattern], self.most_edits(pieces.pattern)),
            *(text.starts, text.lengths, pieces.after - pieces.start, pieces.until - pieces.start),
            *_AT_THE_START,
        )
        inputs = {
            "pieces": np.column_stack(records).astype(np.int32),
            "masks": self._masks(patterns),
            "text": self.task.scoring.encode(text.data),
            "blocked": blocked,
        }
        room, parts, unfinished = shape.room(device.budget, text.total), [], len(pieces)
        with device.workspace(shape.sizes(len(pieces), len(patterns), text.total, room)) as buffers:
            for name, array in inputs.items():
                device.upload(buffers[name], array)
            kernel = device.kernel("sites", "sites", site_constants(device.info))
            sizes = len(pieces), shape.words, shape.levels, shape.span, self.rule.no_gaps, room
            while unfinished:
                device.upload(buffers["counts"], np.zeros(2, np.int32))
                steps = steps_at_once(device.info, unfinished)
                device.run_threads(kernel, len(pieces), *buffers.values(), *sizes, steps)
                count, unfinished = device.download(buffers["counts"], np.int32, 2).tolist()
                found = device.download(
                    buffers["found"], np.int32, min(count, room) * shape.site_size
                )
                parts.append(self._unpacked(pieces, found))
            if (cut := pieces.until == pieces.stop).any():
                blocked = device.download(buffers["blocked"], np.uint32, len(blocked))
        last_margins = (text.starts + text.lengths - shape.margin)[cut, None]
        return parts, blocked[last_margins * shape.words + margin]

    def _masks(self, numbers: Array) -> Array:
        """Returns the kernel's Masks for these patterns: for every 32 letters, the bits of those
        that match each code, and of those that allow a mismatch, an insertion and a deletion."""
        task, rows = self.task, np.arange(WORD_ROWS * self.shape.words)
        patterns = self.patterns[numbers]
        lengths, codes = patterns.lengths[:, None], np.zeros((len(numbers), len(rows)), np.uint8)
        used = rows < lengths
        codes[used] = patterns.flat()
        reverse = np.array(task.strands)[numbers // len(task.queries), None]
        left, right = self.rule.exact_sides(reverse)
        free = (left <= rows) & (rows < lengths - right)
        gapped = free & (not self.rule.no_gaps)
        # A deletion lies between a row and the next, which must not be in one exact side.
        deletable = (left <= rows + 1) & (rows < lengths - right.clip(1)) & (not self.rule.no_gaps)
        masks = np.zeros((len(numbers), self.shape.words, CODES + 3), np.uint32)
        for code in range(1, task.scoring.letters):
            masks[..., code] = _as_bits((task.scoring.matrix[:, code] == 0)[codes] & used)
        masks[..., CODES:] = np.dstack([_as_bits(each) for each in (free, gapped, deletable)])
        return masks

    def _unpacked(self, pieces: SitePieces, found: Array) -> Found:
        """Turns the kernel's records into sites, with positions in their own targets."""
        task, size, letters = self.task, self.shape.site_size, self.task.targets.letters
        piece, column, edits, counts = found.reshape(-1, size)[:, :4].T.astype(np.int64)
        runs = Ragged(found, size * np.arange(1, len(piece) + 1) - counts, counts).compacted()
        strand, query = np.divmod(pieces.pattern[piece], len(task.queries))
        end, reverse = pieces.start[piece] + column, np.array(task.strands)[strand]
        target = np.searchsorted(letters.starts, end) - 1
        end -= letters.starts[target]
        sites = Sites.of(runs, query=query, edits=edits, target=target, reverse=reverse, end=end)
        return Found(piece, sites)


def _as_bits(rows: Array) -> Array:
    return np.packbits(rows, axis=1, bitorder="little").view(np.uint32)
