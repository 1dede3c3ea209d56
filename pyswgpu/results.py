"""Hits as the output formats see them: columns, and the sequences that they point into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyswgpu import cigars
from pyswgpu.arrays import Array, Index, Ragged
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.scoring import Scoring
from pyswgpu.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Results:
    """All the hits of `queries`, in output order. `paths` is None if only scores were wanted.
    `cells` counts the matrix cells behind them, and `pair_count` the pairs."""

    scoring: Scoring
    queries: Sequences
    targets: Sequences
    scored: ScoredPairs
    paths: Paths | None
    pair_count: int
    cells: int

    @classmethod
    def concatenate(
        cls, parts: Sequence["Results"], queries: Sequences, targets: Sequences
    ) -> "Results":
        """`queries` and `targets` hold those of every part."""
        scored = [
            part.scored.shifted(
                part.queries.first - queries.first, part.targets.first - targets.first
            )
            for part in parts
        ]
        paths = [part.paths for part in parts if part.paths is not None]
        return replace(
            parts[0],
            queries=queries,
            targets=targets,
            scored=ScoredPairs.concatenate(scored),
            paths=Paths.concatenate(paths) if paths else None,
            pair_count=sum(part.pair_count for part in parts),
            cells=sum(part.cells for part in parts),
        )

    def __len__(self) -> int:
        return len(self.scored)

    def __getitem__(self, rows: Index) -> "Results":
        paths = None if self.paths is None else self.paths[rows]
        return replace(self, scored=self.scored[rows], paths=paths)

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
        return Ragged.packed(self.traced.runs.flat(), self.traced.runs.lengths)

    @cached_property
    def identity(self) -> Array:
        return cigars.identity(self.runs)

    @cached_property
    def evalue(self) -> Array:
        return np.full(len(self), np.nan)

    @cached_property
    def bitscore(self) -> Array:
        return np.full(len(self), np.nan)
