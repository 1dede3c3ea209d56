"""Hits as the output formats see them: columns, and the sequences that they point into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from pyswgpu.base.arrays import Array, Index, Ragged, begins_group, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.model import cigars, pieces
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics import composition
from pyswgpu.model.statistics.karlin_altschul import Statistics
from pyswgpu.model.tables import CUT, PERHAPS_CUT, HitTable

_MOST_HITS = 1 << 17  # formatted at once, to limit memory; no result depends on it; not tuned


class Grader(Protocol):
    """Finds the mapping qualities that hits still await, which takes a device."""

    def qualities(self, results: "Results") -> Array: ...

    def joined(self, others: Sequence[Self]) -> Self:
        """Returns one grader for the hits of this one and of the `others`."""


@dataclass(frozen=True, eq=False)
class Results:
    """All the hits of `queries`, in output order. `cells` counts the matrix cells behind them, and
    `pair_count` the pairs. The hits of `find` have their `site_rule`."""

    scoring: Scoring
    statistics: Statistics | None
    queries: Sequences
    targets: Sequences
    hits: HitTable
    pair_count: int
    cells: int
    grader: Grader | None = None
    site_rule: SiteRule | None = None

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, rows: Index) -> "Results":
        return replace(self, hits=self.hits[rows])

    def alone(self, row: int) -> "Results":
        """Returns one hit as results of its own, which keep nothing of the other hits or
        sequences."""
        hit = self.hits[np.array([row])].compacted()
        own = hit.query + np.arange(1 + self.are_products)
        queries, targets = self.queries.picked(own), self.targets.picked(hit.target)
        hit = hit.shifted(-hit.query[0], -hit.target[0])
        return replace(self, queries=queries, targets=targets, hits=hit, grader=None)

    def in_parts(self) -> Iterator["Results"]:
        """Yields the results in parts of whole queries, each small enough to format at once. Only
        the last part has the counts of pairs and cells."""
        hits = np.bincount(self.hits.query, minlength=len(self.queries))
        parts = list(
            cut_by_cost((hits, _MOST_HITS), (hits * self.queries.lengths, LIMITS.formatted_letters))
        )
        if len(parts) < 2:
            yield self
            return
        for rows in parts:
            part = self.of_queries(rows)
            yield part if rows.stop == len(self.queries) else replace(part, pair_count=0, cells=0)

    def of_queries(self, rows: slice) -> "Results":
        own = self.hits[slice(*np.searchsorted(self.hits.query, [rows.start, rows.stop]))]
        own = own.compacted().shifted(-rows.start, 0)
        return replace(self, queries=self.queries[rows], hits=own)

    def corners(self, row: int) -> Array:
        """Returns the target and query positions at both ends of a hit's path, and wherever a gap
        begins or ends. Those of a reversed side fall."""
        one = self[row : row + 1]
        return one.positions(one.turns())

    def turns(self) -> Array:
        """Of a single hit, the number of columns before each turn of its path, and at its ends."""
        runs = self.runs.item(0)
        runs = cigars.merged(np.where(runs & 3 == cigars.MISMATCH, runs - cigars.MISMATCH, runs))
        return np.append(0, np.cumsum(runs >> 2))

    def positions(self, columns: Array) -> Array:
        """Of a single hit, the target and query positions after so many of its columns."""
        paths, runs, steps = self.hits.traced, self.runs.item(0), self.scoring.steps
        down, across = (
            step * cigars.letters_before(runs, columns, gap)
            for step, gap in zip(steps, (cigars.DELETION, cigars.INSERTION), strict=True)
        )
        query = paths.query_end - down if self.query_reversed[0] else paths.query_start + down
        target = (
            paths.target_end - across if self.target_reversed[0] else paths.target_start + across
        )
        return np.array([target, query])

    @property
    def are_products(self) -> bool:
        return self.hits.forward_edits is not None

    @property
    def query_reversed(self) -> Array:
        return self.hits.reverse & ~self.target_reversed

    @property
    def target_reversed(self) -> Array:
        """Returns for each hit whether its target is read on the other strand, as only a translated
        one can be."""
        return np.asarray(self.hits.reverse & (self.scoring.steps[1] > 1))

    @property
    def frame(self) -> Array:
        """Returns each hit's frame on the side that was translated, or 0 if neither was."""
        return np.asarray(self.hits.frame.astype(np.int64) * bool(self.scoring.translation))

    @property
    def score(self) -> Array:
        return self.scoring.in_points(self.hits.score)

    @cached_property
    def runs(self) -> Ragged:
        """Returns each hit's CIGAR runs, packed in the order of the rows."""
        runs = self.hits.traced.runs
        return Ragged.packed(runs.flat().astype(np.int64), runs.lengths)

    @cached_property
    def identity(self) -> Array:
        return self.hits.traced.identity

    @property
    def query_lengths(self) -> Array:
        lengths: Array = self.queries.lengths[self.hits.query]
        return lengths

    @property
    def target_lengths(self) -> Array:
        lengths: Array = self.targets.lengths[self.hits.target]
        return lengths

    @property
    def mapped(self) -> Array:
        return self.hits.traced.mapped

    @property
    def primary(self) -> Array:
        return begins_group(self.hits.query)

    @property
    def pieces(self) -> Array:
        """Marks the primary and supplementary hits."""
        return pieces.among(self.hits)

    @property
    def mapping_quality(self) -> Array:
        qualities = self.grader.qualities(self) if self.grader else self.hits.quality
        assert qualities is not None
        return np.where(self.mapped, qualities, 0).astype(np.int64)

    @property
    def queries_cut_short(self) -> int:
        """For how many queries a further target passed the filters, but `top` left it out."""
        return self._queries_marked(CUT)

    @property
    def queries_perhaps_cut(self) -> int:
        """For how many more that is not known, since seeds found their hits without a sweep."""
        return self._queries_marked(PERHAPS_CUT)

    def _queries_marked(self, mark: int) -> int:
        if self.hits.cut_short is None:
            return 0
        return int(np.count_nonzero(begins_group(self.hits.query[self.hits.cut_short == mark])))

    @cached_property
    def evalue(self) -> Array:
        if self.hits.log_evalue is not None:
            return np.asarray(np.exp(self.hits.log_evalue))
        if self.statistics is None:
            return np.full(len(self), np.nan)
        spaces = self.statistics.spaces(self.query_lengths, self.target_lengths)
        discounts, known = self.hits.discount, self.statistics.parameters
        if discounts is None and self.statistics.corrected:
            discounts = composition.discounts_of_dna(self.scoring, known, self.queries, self.hits)
            discounts *= self.statistics.are_significant(self.hits.score, spaces)
        counted = self.hits.score if discounts is None else self.hits.score - discounts
        return known.evalues(counted, spaces)

    @property
    def first_round(self) -> Array:
        """The round in which each hit first entered the profile, or 0."""
        return (
            np.zeros(len(self), np.int64)
            if self.hits.first_round is None
            else self.hits.first_round
        )

    @property
    def first_evalue(self) -> Array:
        """Returns each hit's E-value in the round in which it first entered the profile, or NaN."""
        logarithms = self.hits.first_log_evalue
        return np.full(len(self), np.nan) if logarithms is None else np.asarray(np.exp(logarithms))

    @cached_property
    def bitscore(self) -> Array:
        if self.statistics is None:
            return np.full(len(self), np.nan)
        return self.statistics.parameters.bit_scores(self.hits.score)
