"""Decides whether a column that pairs two ambiguity codes is identical.

With match and mismatch scores the kernels have one code for all of those letters, which keeps the
sweep quick, and call every such column a mismatch. The few that are equal are put right here.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, cut_by_cost, starts_of, translate
from pyswgpu.model import cigars
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import COMPLEMENT, TERMINATOR, Sequences
from pyswgpu.model.tables import HitTable

_BASES = b"ACGTU"
PLAINLY_SPELLED = bytes.maketrans(b"UXI", b"TNN")
_SCANNED_AT_ONCE = 1 << 21  # letters, to limit memory; no result depends on it, and it is not tuned


def with_equal_codes_identical(
    hits: HitTable, scoring: Scoring, queries: Sequences, targets: Sequences
) -> HitTable:
    if hits.paths is None or scoring.definite == scoring.letters:
        return hits
    return _relabelled(hits, queries, targets, cigars.MISMATCH, np.equal)


def with_only_bases_identical(hits: HitTable, queries: Sequences, targets: Sequences) -> HitTable:
    """Returns the hits with two equal ambiguity codes as a mismatch, which is SAM's rule. Only the
    query's letter is looked at, since a code in the target is never identical to a base."""
    return _relabelled(
        hits, queries, targets, cigars.IDENTICAL, lambda query, _: np.isin(query, list(_BASES))
    )


def _relabelled(
    hits: HitTable,
    queries: Sequences,
    targets: Sequences,
    doubted: int,
    is_identical: Callable[[Array, Array], Array],
) -> HitTable:
    """Judges the columns with the `doubted` operation again, by their two letters."""
    if not len(hits) or not len(rows := _hits_of_ambiguous_queries(hits, queries)):
        return hits
    some, paths = hits[rows], hits.traced
    runs = some.traced.runs.compacted()
    # Each doubted column becomes a run of its own.
    pieces = np.where(runs.data & 3 == doubted, runs.data >> 2, 1)
    operations, lengths = np.repeat(runs.data & 3, pieces), np.repeat(runs.data >> 2, pieces)
    at = np.flatnonzero(operations == doubted)
    lengths[at] = 1
    counts = runs.sums(pieces)
    owner, firsts = np.repeat(np.arange(len(some)), counts), starts_of(counts)
    gaps = cigars.DELETION, cigars.INSERTION
    down, across = (starts_of(lengths * (operations != gap)) for gap in gaps)
    own = owner[at]
    down, across = down[at] - down[firsts[own]], across[at] - across[firsts[own]]

    reverse, ends = some.reverse[own], some.traced
    down = np.where(reverse, ends.query_end[own] - 1 - down, ends.query_start[own] + down)
    query = queries.letters.data[queries.letters.starts[some.query[own]] + down]
    query = np.where(reverse, translate(query, COMPLEMENT), query)
    lines = targets.letters[some.target[own]]  # a site on a circle may go on past the end
    across = lines.starts + (ends.target_start[own] + across) % lines.lengths
    letters = (translate(side, PLAINLY_SPELLED) for side in (query, targets.letters.data[across]))
    operations[at] = np.where(is_identical(*letters), cigars.IDENTICAL, cigars.MISMATCH)

    begins = np.flatnonzero(begins_group(owner, operations))
    merged = np.add.reduceat(lengths, begins, dtype=lengths.dtype) * 4 + operations[begins]
    runs = Ragged.packed(merged, np.bincount(owner[begins], minlength=len(some)))
    matches, order = paths.matches.copy(), np.arange(len(hits))
    matches[rows] = cigars.columns(runs, cigars.IDENTICAL)
    order[rows] = len(hits) + np.arange(len(rows))
    runs = Ragged.concatenate([paths.runs, runs])[order].compacted()
    return replace(hits, paths=replace(paths, matches=matches, runs=runs))


def _hits_of_ambiguous_queries(hits: HitTable, queries: Sequences) -> Array:
    """The rows whose interval of the query holds a code."""
    paths, found = hits.traced, [np.arange(0)]
    if not queries.repertoire.translate(None, _BASES + TERMINATOR) or paths.ordinary.all():
        return found[0]
    rows = np.flatnonzero(~paths.ordinary)
    intervals = queries.letters[hits.query[rows]].part(
        paths.query_start[rows], paths.query_end[rows]
    )
    for some in cut_by_cost((intervals.lengths, _SCANNED_AT_ONCE)):
        letters = intervals[some].compacted()
        is_code = letters.data != _BASES[0]
        for base in _BASES[1:]:
            is_code &= letters.data != base
        owners = np.searchsorted(letters.starts, np.flatnonzero(is_code), "right") - 1
        found.append(rows[some][owners[begins_group(owners)]])
    return np.concatenate(found)
