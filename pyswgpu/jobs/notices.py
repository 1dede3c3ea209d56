"""Counts what a user could mistake in a run's results, and warns of each kind once, at the end."""

import logging
import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.formats import aligned
from pyswgpu.model import drops, profiles, translation
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.sequences import printable, terminated
from pyswgpu.model.statistics import background
from pyswgpu.model.statistics.finite_size import Chance
from pyswgpu.pipeline.job import Stream

log = logging.getLogger(__name__)


@dataclass
class _Tally:
    """Counts one kind of case, and keeps a description of the first."""

    count: int = 0
    first: str = ""

    def add(self, rows: Array, describe: Callable[[int], str]) -> None:
        if len(rows):
            self.count, self.first = self.count + len(rows), self.first or describe(int(rows[0]))

    def named(self, one: str, several: str) -> str:
        if self.count == 1:
            return f"{self.first}: {one}"
        return f"{self.first}, and {self.count - 1:,} more: {several}"


def counting_short_queries(
    stream: Stream, max_evalue: float | None, source: ScoringSource
) -> Stream:
    """Passes the results on, and at their end warns of queries that are too short for a hit."""
    short = _Tally()
    with closing(stream):
        for results in stream:
            if results.statistics and max_evalue:
                too_short = _too_short(results, max_evalue, source.strands(results.scoring))
                short.add(too_short, results.queries.place)
            yield results
    if short.count:
        log.warning(
            "%s too short for even a perfect match to reach an E-value of %g; `pyswgpu find` "
            "locates primers and peptides, or raise --max-evalue",
            short.named("this query is", "these queries are"),
            max_evalue,
        )


def counting_crossings(stream: Stream) -> Stream:
    """Passes the results on, and at their end warns of the alignments that cross a drop."""
    crossing = _Tally()
    with closing(stream):
        for results in stream:
            crossing.add(_crossing(results), partial(_place_of_drop, results))
            yield results
    if crossing.count:
        log.warning(
            "%s an interval that scores far below zero, such as an inversion, a long gap or "
            "unrelated letters; `pyswgpu homologs` splits hits there",
            crossing.named("this alignment crosses", "these alignments cross"),
        )


def _crossing(results: Results) -> Array:
    """Returns the rows of the hits that cross a drop, though they score well as a whole."""
    if not results or results.hits.paths is None:
        return np.arange(0)
    deepest = drops.deepest_allowed(results.scoring, results.statistics)
    depths = results.hits.traced.drop * (results.hits.score > deepest)
    for row in np.flatnonzero((depths > deepest) & (depths == results.hits.score)).tolist():
        depths[row] = drops.depth(aligned.running_scores(results[row : row + 1]))
    return np.flatnonzero(depths > deepest)


def _place_of_drop(results: Results, row: int) -> str:
    one = results[row : row + 1]
    ends = one.positions(np.array(drops.worst_interval(aligned.running_scores(one))))[1]
    target = printable(one.targets.ids.text(one.hits.target[0]))
    query = one.queries.place(int(one.hits.query[0]))
    where = f"from {ends.min() + 1:,} to {ends.max():,}" if np.ptp(ends) else f"at {ends[0]:,}"
    return f"{query} {where}, against {target}"


def _too_short(results: Results, max_evalue: float, strands: tuple[bool, ...]) -> Array:
    """Returns the queries that have no hit, and would have none even against themselves."""
    queries, scoring, statistics = results.queries, results.scoring, results.statistics
    assert statistics
    lengths = queries.lengths // scoring.steps[0]
    hitless = np.bincount(results.hits.query, minlength=len(queries)) == 0
    rows = np.flatnonzero(hitless & (queries.lengths > 0))
    if not len(rows) or not results.targets:
        return rows[:0]
    if results.hits.log_evalue is None:
        partners = results.targets.lengths[rows * (statistics.database is None)]
        spaces = statistics.spaces(lengths[rows], partners)
        least = statistics.parameters.least_scores(max_evalue, spaces)
    else:
        targets = results.targets.lengths // scoring.steps[1]
        chance = Chance.of_search(statistics, scoring, len(strands))
        least = chance.least_scores(math.log(max_evalue), lengths[rows], targets)
    codes, _ = background.codes_and_weights(scoring)
    short = lengths[rows] * scoring.matrix[codes, codes].min() < least
    rows, least = rows[short], least[short]
    return np.asarray(rows[_perfect_scores(results, rows, strands) < least] if len(rows) else rows)


def _perfect_scores(results: Results, rows: Array, strands: tuple[bool, ...]) -> Array:
    """Returns the most that each of these queries can score."""
    scoring, perfect = results.scoring, np.zeros(len(rows), np.int64)
    readings = translation.as_given(terminated(results.queries.letters[rows]))
    if scoring.translation and scoring.translation.of_queries:
        readings = translation.in_frames(readings.letters, strands, scoring.translation.code)
    best = scoring.matrix.max(axis=1).take(scoring.encode(readings.letters.data), mode="clip")
    np.maximum.at(perfect, readings.record, readings.letters.sums(best))
    if results.queries.profiles:
        given: Ragged = results.queries.profiles[rows].compacted()
        own = given.sums(profiles.scores_of(given.data).max(axis=1, initial=0)) * scoring.scale
        perfect = np.where(given.lengths > 0, own, perfect)
    return perfect
