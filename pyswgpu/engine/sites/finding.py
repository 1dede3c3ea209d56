"""Aligns each pattern wherever it may have sites. Those are its further hits, in semiglobal mode.

An exact end is aligned as one letter, which matches only where the host has found the whole end,
and which earns so much that no site can do without it.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.sites import stretches
from pyswgpu.engine.sites.stretches import Stretches
from pyswgpu.engine.task import Setup, Task
from pyswgpu.errors import KernelFault
from pyswgpu.model import cigars
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.tables import HitTable, Paths

_LETTERS_AT_ONCE = 1 << 23


def sites(task: Task, rule: SiteRule) -> HitTable:
    """By query, edits, target, strand and end. Patterns are the queries' strands, one after the
    other."""
    patterns = _on_each_strand(task)
    every, targets = task.device.replanning(partial(stretches.possible, task, patterns, rule))
    parts = [HitTable.empty(paths=True, tied=False)]
    costs = (every.stop - every.start, _LETTERS_AT_ONCE), (targets >= 0, LIMITS.batch_paths)
    for rows in cut_by_cost(*costs):
        parts.append(_sites_in(task, patterns, every[rows], targets[rows], rule))
    hits = HitTable.concatenate(parts)
    keys = hits.traced.target_end, hits.reverse, hits.target, -hits.score, hits.query
    hits = hits[np.lexsort(keys)]
    alone = np.append(begins_group(hits.query, hits.score)[1:], True)[: len(hits)]
    return replace(hits, tied=~(alone & begins_group(hits.query)))


def _on_each_strand(task: Task) -> Ragged:
    queries, scoring = task.queries.letters.compacted(), task.scoring
    mirrored = queries.total - queries.starts - queries.lengths
    forward = replace(queries, data=scoring.encode(queries.data))
    reverse = Ragged(scoring.encode_reverse_complement(queries.data), mirrored, queries.lengths)
    return Ragged.concatenate([reverse if strand else forward for strand in task.strands])


def _sites_in(
    task: Task, patterns: Ragged, some: Stretches, targets: Array, rule: SiteRule
) -> HitTable:
    strand, query = np.divmod(some.pattern, len(task.queries))
    reverse, letters = np.array(task.strands)[strand], task.targets.letters
    text = Ragged(letters.data, some.start, some.stop - some.start).compacted()
    text = replace(text, data=task.scoring.encode(text.data))
    own, exact = patterns[some.pattern], patterns.lengths[some.pattern].clip(max=rule.exact_end)
    bonus = rule.max_edits + 1 if rule.exact_end else 0
    if bonus:
        own, text = _with_ends_as_letters(task.scoring, own, text, exact, reverse)
    hits = _aligned(task, own, text, bonus, bonus - rule.max_edits)

    rows, paths = hits.target, hits.compacted().traced
    extra, turned = (exact[rows] - 1).clip(0), reverse[rows]
    runs = replace(paths.runs, data=paths.runs.data.astype(np.int64))
    runs.data[runs.starts + (runs.lengths - 1) * ~turned] += extra * cigars.run(1, 0)
    origins = (some.start - letters.starts[targets])[rows]
    paths = Paths(
        paths.query_start,
        paths.query_end + extra,
        origins + paths.target_start - extra * turned,
        origins + paths.target_end + extra * ~turned,
        paths.matches + extra,
        paths.length + extra,
        runs,
    )
    frame = 1 - 2 * turned.astype(np.int8)
    return HitTable(query[rows], targets[rows], frame, hits.score - bonus, paths, None)


def _with_ends_as_letters(
    scoring: Scoring, patterns: Ragged, text: Ragged, exact: Array, reverse: Array
) -> tuple[Ragged, Ragged]:
    """The text's letter is marked where the end's innermost letter lies."""
    ends = patterns.starts + (patterns.lengths - exact) * ~reverse
    room = (text.lengths - exact + 1).clip(0)
    owners = np.repeat(np.arange(len(text)), room)
    places = text.starts[owners] + ranks_within(room)
    for at in range(int(exact.max())):
        within = (exact[owners] - 1).clip(max=at)
        same = scoring.matrix[patterns.data[ends[owners] + within], text.data[places + within]] == 0
        owners, places = owners[same], places[same]
    marked = text.data.copy()
    marked[places + (exact[owners] - 1) * reverse[owners]] += scoring.letters

    first = (exact - 1) * reverse
    short = patterns.part(first, first + patterns.lengths - exact + 1).compacted()
    short.data[short.starts + (short.lengths - 1) * ~reverse] = scoring.letters
    return short, replace(text, data=marked)


@cache
def _for_codes(scoring: Scoring, bonus: int) -> Scoring:
    """With a `bonus`, each code has a marked twin, and the terminator's is the exact end."""
    matrix, letters = scoring.matrix, scoring.letters
    if bonus:
        matrix = np.tile(matrix, (2, 2))
        matrix[letters, 1:], matrix[1:, letters] = -1, -1
        matrix[letters, letters + 1 :] = bonus
    return replace(scoring, codes=bytes(range(len(matrix))).ljust(256, b"\0"), matrix=matrix)


def _aligned(task: Task, patterns: Ragged, text: Ragged, bonus: int, least: int) -> HitTable:
    scoring = _for_codes(task.scoring, bonus)
    queries, targets = (Sequences.nameless("the sites", side) for side in (patterns, text))
    coded, both = (
        Task(task.device, Setup(scoring, (False,)), queries, targets),
        np.arange(len(text)),
    )
    min_scores = (1 - scoring.gap_cost(patterns.lengths)).clip(least)
    pairs = aligning.whole_pairs(coded, both, both)
    try:
        return task.device.replanning(
            partial(aligning.align, coded, pairs, min_scores, sites=0, ties=False)
        )
    except KernelFault as fault:  # these are no records, so the whole batch is named instead
        fault.query_range = fault.target_range = None
        raise
