"""Divides hits at a circular target's origin, for formats whose positions end at its length."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, starts_of
from pyswgpu.model import cigars, circles
from pyswgpu.model.results import Results


def as_arcs(results: Results) -> tuple[Array, Results]:
    """Each hit once for each of its arcs, with only its place on the target changed. Also the row
    of each arc's hit."""
    paths = results.hits.traced
    if not (paths.target_end > results.target_lengths).any():
        return np.arange(len(results)), results
    arcs = circles.arcs(paths.target_start, paths.target_end, results.target_lengths)
    hits = results.hits[arcs.row]
    paths = replace(hits.traced, target_start=arcs.start, target_end=arcs.end)
    return arcs.row, replace(results, hits=replace(hits, paths=paths))


def as_alignments(sites: Results) -> tuple[Array, Results]:
    """Likewise, but each arc of a site has its own columns and its own part of the pattern."""
    rows, arcs = as_arcs(sites)
    if len(arcs) == len(sites):
        return rows, sites
    operations, spans = cigars.operations(sites.runs).data, arcs.hits.traced.target_span
    # An insertion at the origin goes with the arc after it, and any other with its own site.
    arc = np.searchsorted(np.cumsum(spans), starts_of(operations != cigars.INSERTION), "right")
    own = np.repeat(np.arange(len(sites)), sites.hits.traced.length)
    arc = np.minimum(arc, np.searchsorted(rows, own, "right") - 1)
    firsts = np.flatnonzero(begins_group(arc, operations))
    words = np.diff(firsts, append=len(arc)) * 4 + operations[firsts]
    runs = Ragged.packed(words, np.bincount(arc[firsts]))

    length, matches = cigars.columns(runs), cigars.columns(runs, cigars.IDENTICAL)
    letters = length - cigars.columns(runs, cigars.DELETION)
    before = starts_of(letters) - starts_of(letters)[np.searchsorted(rows, rows)]
    start = np.where(arcs.hits.reverse, arcs.query_lengths - before - letters, before)
    paths = replace(arcs.hits.traced, query_start=start, query_end=start + letters)
    paths = replace(paths, matches=matches, length=length, runs=runs)
    return rows, replace(arcs, hits=replace(arcs.hits, score=matches - length, paths=paths))
