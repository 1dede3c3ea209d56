"""Lays the hits of all queries out against all targets, as the lines of one dot plot.

The targets lie end to end along x, as given. The queries lie along y in the order of their best
hits, and those without any come last. A query that aligns mostly in reverse is turned round.
"""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, starts_of
from pyswgpu.model import cigars
from pyswgpu.model.results import Results
from pyswgpu.model.sequences import Sequences

# These bound the memory, and decide only what the picture shows. They are estimates, not tuned.
MOST_LINES = 100_000  # the longest are kept
_STEPS = 2048  # along an axis; no detail that is finer can be seen
_LEAST_GAP = 20  # letters; a shorter gap never breaks a line
_NAME_BYTES = 160  # more than a label shows


@dataclass(frozen=True)
class Queries(Table):
    """Each has its `number` in the run, and its best hit's middle at `anchor` along x."""

    number: Array
    length: Array
    anchor: Array
    turned: Array
    ids: Ragged


@dataclass(frozen=True)
class _Lines(Table):
    """Each has two positions in `x`, and two in `y` within the query of that number."""

    query: Array
    x: Array
    y: Array


class DotLayout:
    def __init__(self, targets: Sequences) -> None:
        self.targets, self._origins = targets, starts_of(targets.lengths)
        self.width, self.query_count, self.line_count = targets.letters.total, 0, 0
        none, no_ends = np.arange(0), np.zeros((0, 2), np.int64)
        self._queries = [Queries(none, none, none, none > 0, Ragged.blank(0))]
        self._lines, self._unthinned = [_Lines(none, no_ends, no_ends)], 0
        # A short query without lines needs only its room, which is summed for each step along x.
        self._room = np.zeros(_STEPS + 1, np.int64)

    def add(self, results: Results) -> None:
        found = results[results.mapped]
        origins = self._origins[found.hits.target + found.targets.first - self.targets.first]
        queries, lines = self._queries_of(found, origins), self._lines_of(found, origins)
        turned, lengths = queries.turned[lines.query, None], queries.length[lines.query, None]
        y = np.where(turned, lengths - lines.y, lines.y)
        self._lines.append(_Lines(queries.number[lines.query], lines.x, y))
        self._queries.append(queries)
        self.query_count += len(queries)
        self.line_count += len(lines)
        self._unthinned += len(queries) + len(lines)
        if self._unthinned > MOST_LINES:
            self._thin()

    def finished(self) -> tuple[Queries, Array]:
        """Returns the queries in their order along y, and both ends of each line as (x, y). A row
        with the number -1 stands for the room of many short queries."""
        self._thin()
        steps = np.flatnonzero(self._room)
        anchors = steps * self.width // _STEPS
        rooms = Queries(
            0 * steps - 1, self._room[steps], anchors, steps < 0, Ragged.blank(len(steps))
        )
        queries, lines = Queries.concatenate([*self._queries, rooms]), self._lines[0]
        order = np.lexsort((-queries.length, queries.anchor))
        origins = starts_of(queries.length[order])[np.argsort(order)]
        y = lines.y + origins[np.searchsorted(self._queries[0].number, lines.query), None]
        return queries[order], np.stack([lines.x, y], axis=2)

    def _queries_of(self, found: Results, origins: Array) -> Queries:
        hits, paths, ids = found.hits, found.hits.traced, found.queries.ids
        anchors = np.full(len(ids), self.width)
        middles = origins + paths.target_start + paths.target_span // 2
        anchors[hits.query[found.primary]] = middles[found.primary]
        votes = paths.query_span * found.pieces * np.where(hits.reverse, 1, -1)
        return Queries(
            self.query_count + np.arange(len(ids)),
            found.queries.lengths.astype(np.int64),
            anchors,
            np.bincount(hits.query, votes, len(ids)) > 0,
            ids.part(0, ids.lengths.clip(max=_NAME_BYTES)).compacted(),
        )

    def _lines_of(self, found: Results, origins: Array) -> _Lines:
        """Returns a line for each part of a hit between the gaps that could be seen."""
        paths, runs = found.hits.traced, found.runs
        lengths, operations = runs.data >> 2, runs.data & 3
        gaps = np.flatnonzero((operations >= cigars.DELETION) & (lengths >= _LEAST_GAP))
        owners = np.searchsorted(runs.starts, gaps, "right") - 1
        is_deletion = operations[gaps] == cigars.DELETION
        axes = np.where(is_deletion, self.width, found.query_lengths[owners])
        gaps = gaps[lengths[gaps] * _STEPS >= axes]
        firsts = np.sort(np.append(runs.starts, gaps + 1))
        stops = np.sort(np.append(runs.starts + runs.lengths, gaps))
        ends = np.column_stack([firsts, stops])[stops > firsts]
        hit = np.searchsorted(runs.starts, ends[:, :1], "right") - 1
        across, down = (
            (used := np.append(0, np.cumsum(lengths * (operations != gap))))[ends]
            - used[runs.starts[hit]]
            for gap in (cigars.INSERTION, cigars.DELETION)
        )
        x = origins[hit] + paths.target_start[hit] + across
        y = np.where(
            found.hits.reverse[hit], paths.query_end[hit] - down, paths.query_start[hit] + down
        )
        return _Lines(found.hits.query[hit[:, 0]], x, y)

    def _thin(self) -> None:
        """Keeps the longest lines, their queries, and the longest queries. Ties go to the earlier,
        so the outcome does not depend on the batches."""
        lines, queries = _Lines.concatenate(self._lines), Queries.concatenate(self._queries)
        lines = lines[np.argsort(lines.x[:, 0] - lines.x[:, 1], kind="stable")[:MOST_LINES]]
        is_kept = np.isin(queries.number, lines.query)
        is_kept[np.argsort(-queries.length, kind="stable")[:_STEPS]] = True
        kept, rest = queries[is_kept], queries[~is_kept]
        np.add.at(self._room, rest.anchor * _STEPS // max(self.width, 1), rest.length)
        self._lines, self._queries = [lines], [replace(kept, ids=kept.ids.compacted())]
        self._unthinned = 0
