"""Hits as the output formats see them: columns, and the sequences that they point into."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Index, Ragged, begins_group, cut_by_cost
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics.karlin_altschul import Statistics

_MOST_HITS = 1 << 17
_MOST_LETTERS = 1 << 24  # of queries, which SAM repeats for each hit


@dataclass(frozen=True, eq=False)
class Results:
    """All the hits of `queries`, in output order. `paths` is None if only scores were wanted.
    `unique` marks a query's best hit if nothing ties with it. `cells` counts the matrix cells
    behind them, and `pair_count` the pairs."""

    scoring: Scoring
    statistics: Statistics | None
    queries: Sequences
    targets: Sequences
    scored: ScoredPairs
    paths: Paths | None
    unique: Array
    pair_count: int
    cells: int

    def __len__(self) -> int:
        return len(self.scored)

    def __getitem__(self, rows: Index) -> "Results":
        paths = None if self.paths is None else self.paths[rows]
        return replace(self, scored=self.scored[rows], paths=paths, unique=self.unique[rows])

    def in_parts(self) -> Iterator["Results"]:
        """Whole queries in each, and few enough to format at once. The last has the counts of pairs
        and cells."""
        hits = np.bincount(self.query, minlength=len(self.queries))
        parts = list(cut_by_cost((hits, _MOST_HITS), (hits * self.queries.lengths, _MOST_LETTERS)))
        if len(parts) < 2:
            yield self
            return
        for rows in parts:
            part = self.of_queries(rows)
            yield part if rows.stop == len(self.queries) else replace(part, pair_count=0, cells=0)

    def of_queries(self, rows: slice) -> "Results":
        own = self[slice(*np.searchsorted(self.query, [rows.start, rows.stop]))]
        paths = own.paths and replace(own.paths, runs=own.paths.runs.compacted())
        scored = own.scored.shifted(-rows.start, 0)
        return replace(own, queries=self.queries[rows], scored=scored, paths=paths)

    def corners(self, row: int) -> Array:
        """Target and query positions wherever the path turns. On strand - the query's fall."""
        paths = self.traced[row : row + 1]
        runs = paths.runs.item(0).astype(np.int64)
        runs = cigars.merged(np.where(runs & 3 == cigars.MISMATCH, runs - cigars.MISMATCH, runs))
        across, down = (
            np.append(0, np.cumsum((runs >> 2) * (runs & 3 != gap)))
            for gap in (cigars.INSERTION, cigars.DELETION)
        )
        query = paths.query_end[0] - down if self.reverse[row] else paths.query_start[0] + down
        return np.array([paths.target_start[0] + across, query])

    @property
    def query(self) -> Array:
        return self.scored.pairs.query

    @property
    def target(self) -> Array:
        return self.scored.pairs.target

    @property
    def reverse(self) -> Array:
        return self.scored.pairs.reverse

    @property
    def score(self) -> Array:
        """In the user's units."""
        return (
            self.scored.score / self.scoring.scale if self.scoring.scale > 1 else self.scored.score
        )

    @property
    def traced(self) -> Paths:
        if self.paths is None:
            raise AttributeError(
                "these hits have only scores, so no coordinates, CIGAR or identity"
            )
        return self.paths

    @cached_property
    def runs(self) -> Ragged:
        """In row order, with nothing between."""
        runs = self.traced.runs
        return Ragged.packed(runs.flat().astype(np.int64), runs.lengths)

    @cached_property
    def identity(self) -> Array:
        return cigars.identity(self.runs)

    @property
    def query_lengths(self) -> Array:
        lengths: Array = self.queries.lengths[self.query]
        return lengths

    @property
    def target_lengths(self) -> Array:
        lengths: Array = self.targets.lengths[self.target]
        return lengths

    @property
    def mapped(self) -> Array:
        """Whether the alignment uses letters of both sequences."""
        paths = self.traced
        mapped: Array = (paths.target_end > paths.target_start) & (paths.query_end > 0)
        return mapped

    @property
    def primary(self) -> Array:
        return begins_group(self.query)

    @property
    def mapping_quality(self) -> Array:
        return np.where(self.unique & self.mapped, 60, 0)

    @cached_property
    def evalue(self) -> Array:
        if self.statistics is None:
            return np.full(len(self), np.nan)
        spaces = self.statistics.spaces(self.query_lengths, self.target_lengths)
        return self.statistics.parameters.evalues(self.scored.score, spaces)

    @cached_property
    def bitscore(self) -> Array:
        if self.statistics is None:
            return np.full(len(self), np.nan)
        return self.statistics.parameters.bit_scores(self.scored.score)
