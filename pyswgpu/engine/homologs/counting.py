"""Counts the residues in each column of some queries' multiple alignments, on a device.

Rows are weighted as `profiles.weighted_counts` does for a user's alignment. That takes two passes.
The first counts plainly, and the second adds up the weights that follow from those counts.
kernels/tallies.h lays the hits on their queries anew for each.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_in_groups, starts_of
from pyswgpu.device.device import Device
from pyswgpu.engine import tallies
from pyswgpu.engine.task import Task
from pyswgpu.model import profiles
from pyswgpu.model.profiles import RESIDUES

# This has the layout of the kernel's Row.
_ROW = np.dtype(
    [(name, "i8") for name in ("first_letter", "first_run", "first_cell", "origin")]
    + [(name, "i4") for name in ("runs", "query_start", "length", "is_trimmed")]
)
_WHOLE = 2.0**61  # what a query's weights, or a row's shares, add up to at most
_POSITION_BYTES = 8 * RESIDUES  # of a table of counts or shares


@dataclass(frozen=True)
class Alignments:
    """Holds the rows of some multiple alignments, each of whose first row is its query.

    A row has its `query`, its `letters`, its `runs` from `query_start` on, and the `trust` that
    scales its weight. The queries have these `lengths`, and their `profiles` lie end to end. Each
    hit is trimmed to the columns with the most `gains`, which are as the kernel has them.
    """

    query: Array
    letters: Ragged
    runs: Ragged
    query_start: Array
    trust: Array
    lengths: Array
    profiles: Array
    gains: tuple[int, ...]


def weighted_counts(given: Alignments, task: Task) -> Array:
    """Returns a row for each position of the queries, with the summed weights of each residue."""
    return task.device.replanning(_Counter(given, task.device).weighted)


@dataclass(frozen=True)
class _Laid:
    """Describes some `rows` whose cells are on the device. Their queries have these `positions`."""

    rows: slice
    positions: slice
    buffers: dict[str, Buffer]


@dataclass(frozen=True)
class _Counter:
    given: Alignments
    device: Device

    def weighted(self) -> Array:
        given = self.given
        plain, weighted = np.zeros((2, given.lengths.sum(), RESIDUES), np.int64)
        for part in self._parts():
            with self._laid(part) as laid:
                self._count(laid, np.ones(part.stop - part.start, np.int64), plain)
        kinds = np.count_nonzero(plain, axis=1)[:, None]
        scales = np.repeat(_WHOLE / given.lengths, given.lengths)[:, None]
        shares = (scales / (plain * kinds).clip(1)).astype(np.int64)
        heights = np.bincount(given.query)[given.query]
        for part in self._parts():
            with self._laid(part) as laid:
                sums, present = self._weighed(laid, shares[laid.positions]).T
                # No share is above 1, nor so their mean.
                means = sums * given.lengths[given.query[part]].astype(float) / present.clip(1)
                self._count(
                    laid, (means * given.trust[part] / heights[part]).astype(np.int64), weighted
                )
        return np.asarray(weighted / _WHOLE)

    def _parts(self) -> Iterator[slice]:
        given, budget = self.given, self.device.budget
        lengths = given.lengths[given.query]
        sizes = given.letters.lengths + 4 * given.runs.lengths + lengths + 2 * _ROW.itemsize
        return cut_by_cost((sizes, min(budget.size // 4, budget.largest_buffer)))

    @contextmanager
    def _laid(self, part: slice) -> Iterator[_Laid]:
        given, device, query = self.given, self.device, self.given.query[part]
        origins, lengths = starts_of(given.lengths)[query], given.lengths[query]
        letters, runs = given.letters[part], given.runs[part]
        rows = np.zeros(len(query), _ROW)
        rows["first_letter"] = letters.starts - letters.extent.start
        rows["first_run"], rows["runs"] = runs.starts - runs.extent.start, runs.lengths
        rows["first_cell"], rows["length"] = starts_of(lengths), lengths
        rows["origin"], rows["query_start"] = origins - origins[0], given.query_start[part]
        rows["is_trimmed"] = ranks_in_groups(given.query)[part] > 0
        positions = slice(origins[0], origins[-1] + lengths[-1])
        inputs = runs.data[runs.extent], letters.data[letters.extent], profiles.NUMBERS
        with device.workspace({"rows": rows.nbytes, "cells": int(lengths.sum())}) as buffers:
            with device.reading(*inputs, given.profiles[positions]) as tables:
                kernel, table = (
                    tallies.kernel(device, "lay_rows"),
                    device.upload(buffers["rows"], rows),
                )
                device.run_threads(
                    kernel, len(rows), table, *tables, buffers["cells"], len(rows), *given.gains
                )
            yield _Laid(part, positions, buffers)

    def _weighed(self, laid: _Laid, shares: Array) -> Array:
        device, count = self.device, laid.rows.stop - laid.rows.start
        with device.workspace({"sums": 16 * count}) as own, device.reading(shares) as tables:
            kernel = tallies.kernel(device, "weigh_rows")
            device.run_threads(kernel, count, *laid.buffers.values(), *tables, own["sums"], count)
            return device.download(own["sums"], np.int64, 2 * count).reshape(-1, 2)

    def _count(self, laid: _Laid, weights: Array, totals: Array) -> None:
        """Adds the rows' weights to the `totals` of the residues that they have."""
        device, query, totals = self.device, self.given.query[laid.rows], totals[laid.positions]
        queries = np.arange(query[0], query[-1] + 1)
        owners = np.column_stack(
            [np.searchsorted(query, queries, side) for side in ("left", "right")]
        )
        owners = np.repeat(owners.astype(np.int32), self.given.lengths[queries], axis=0)
        step = device.budget.share(1, 4).room_beside({}) // _POSITION_BYTES
        for first in range(0, len(owners), step):
            count = len(some := owners[first : first + step])
            with (
                device.workspace({"counts": _POSITION_BYTES * count}) as own,
                device.reading(weights, some) as tables,
            ):
                arrays = *laid.buffers.values(), *tables, own["counts"]
                device.run_threads(
                    tallies.kernel(device, "count_columns"), count, *arrays, first, count
                )
                found = device.download(own["counts"], np.int64, RESIDUES * count)
            totals[first : first + step] += found.reshape(-1, RESIDUES)
