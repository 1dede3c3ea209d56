"""Hits as columns, from the engine to the output formats."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, ranks_in_groups


def pair_keys(query: Array, target: Array, target_count: int | None = None) -> Array:
    """Returns a number for each row that is equal only for the same query and target. Keys from
    different calls can be compared only if each is given the same `target_count`."""
    if target_count is None:
        target_count = int(target.max(initial=0)) + 1
    return np.asarray(query.astype(np.int64) * target_count + target)


CUT, PERHAPS_CUT = 1, 2


@dataclass(frozen=True)
class Paths(Table):
    """Holds where each hit lies, and its traceback.

    Coordinates are 0-based, with the end excluded, on each sequence as given. `matches` of a path's
    `length` columns are identical. `drop` is what its worst interval loses, or its whole score if
    that is not known. It is `ordinary` if kernels/ordinary.h has found its interval of a DNA query
    free of ambiguity codes, bias and tandem repeats. `runs` are its CIGAR, as in cigars.py. The
    arrays may have only 32 bits.
    """

    query_start: Array
    query_end: Array
    target_start: Array
    target_end: Array
    matches: Array
    length: Array
    drop: Array
    ordinary: Array
    runs: Ragged

    @classmethod
    def blank(cls, count: int) -> "Paths":
        zeros = np.zeros(count, np.int32)
        runs = Ragged.blank(count, np.int32)
        return cls(zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros > 0, runs)

    def further_down(self, rows: Array) -> "Paths":
        """Returns the same paths on queries that begin so many letters earlier."""
        return replace(self, query_start=self.query_start + rows, query_end=self.query_end + rows)

    @property
    def mapped(self) -> Array:
        """Whether the alignment uses letters of both sequences."""
        return np.asarray((self.target_end > self.target_start) & (self.query_end > 0))

    @property
    def identity(self) -> Array:
        return np.asarray(self.matches / np.maximum(self.length, 1))

    @property
    def edits(self) -> Array:
        return np.asarray(self.length - self.matches)

    @property
    def query_span(self) -> Array:
        return np.asarray(self.query_end - self.query_start)

    @property
    def target_span(self) -> Array:
        return np.asarray(self.target_end - self.target_start)


@dataclass(frozen=True)
class HitTable(Table):
    """`query` and `target` are rows of some sequences, and `frame` is -1 where the query's reverse
    complement was aligned, else 1; or it is the frame of the side that was translated. Scores are
    in the kernels' units. `quality` is the MAPQ of quality.py. That and `paths` are None unless
    they were asked for. Only homologues are ranked by a `log_evalue`. A hit's `cut_short` is CUT
    if `top` kept a further target from its query's list, and PERHAPS_CUT if that is not known.
    In the plain search, a `discount` is the part of a score that does not count for its E-value.
    In an iterated one, a hit entered the profile in its `first_round`, with that
    `first_log_evalue`, or else they are 0 and NaN.
    A product of two primers has the forward one for its query, and that one's `forward_edits`."""

    query: Array
    target: Array
    frame: Array
    score: Array
    paths: Paths | None
    quality: Array | None = None
    log_evalue: Array | None = None
    cut_short: Array | None = None
    discount: Array | None = None
    first_round: Array | None = None
    first_log_evalue: Array | None = None
    forward_edits: Array | None = None

    @classmethod
    def empty(cls, paths: bool) -> "HitTable":
        none = np.arange(0)
        no_paths = Paths.blank(0) if paths else None
        return cls(none, none, none.astype(np.int8), none, no_paths)

    @property
    def reverse(self) -> Array:
        return self.frame < 0

    @property
    def traced(self) -> Paths:
        if self.paths is None:
            raise AttributeError(
                "these hits have only scores, so no coordinates, CIGAR or identity"
            )
        return self.paths

    @property
    def log_evalues(self) -> Array:
        assert self.log_evalue is not None
        return self.log_evalue

    def ordered(self) -> "HitTable":
        """Sorts the hits by query, then by falling score, then by target."""
        return self[np.lexsort((self.target, -self.score, self.query))]

    def first_in_pairs(self) -> Array:
        """Marks the first row of each pair of a query and a target."""
        first = np.zeros(len(self), bool)
        first[np.unique(pair_keys(self.query, self.target), return_index=True)[1]] = True
        return first

    def ranks_in_pairs(self) -> Array:
        """Counts, for each hit, the earlier rows that have its query and its target."""
        order = np.argsort(keys := pair_keys(self.query, self.target), kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = ranks_in_groups(keys[order])
        return ranks

    def in_top_targets(self, top: int) -> Array:
        """Marks the hits in each query's first `top` targets, or all hits if `top` is 0. The table
        must be ranked already."""
        if not top:
            return np.ones(len(self), bool)
        keys, firsts = pair_keys(self.query, self.target), self.first_in_pairs()
        return np.isin(keys, keys[firsts][ranks_in_groups(self.query[firsts]) < top])

    def shifted(self, queries: int, targets: int) -> "HitTable":
        """The same hits, numbered for sequences that begin this many records earlier."""
        return replace(self, query=self.query + queries, target=self.target + targets)

    def compacted(self) -> "HitTable":
        """Returns the same hits with their runs in row order, and none left of rows that were
        dropped."""
        if (paths := self.paths) is None:
            return self
        return replace(self, paths=replace(paths, runs=paths.runs.compacted()))
