"""The sites of patterns that are too much for a thread: their further hits, in semiglobal mode.

An exact end is aligned as one letter, which matches only where the host has found the whole end,
and which earns so much that no site can do without it.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.sites.stretches import Stretches
from pyswgpu.engine.task import Setup, Task
from pyswgpu.errors import KernelFault
from pyswgpu.model import cigars
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.sites import Sites
from pyswgpu.model.tables import HitTable

_LETTERS_AT_ONCE = 1 << 23


def some_sites(
    task: Task, patterns: Ragged, rule: SiteRule, stretches: Stretches
) -> tuple[Sites, int]:
    """Those of the first stretches, and how many stretches that is."""
    taken = next(cut_by_cost((stretches.stop - stretches.start, _LETTERS_AT_ONCE)))
    every, targets = _within_records(stretches[taken], task.targets.letters)
    costs = (every.stop - every.start, _LETTERS_AT_ONCE), (targets >= 0, LIMITS.batch_paths)
    parts = [
        _sites_in(task, patterns, every[rows], targets[rows], rule) for rows in cut_by_cost(*costs)
    ]
    return Sites.joined(parts), taken.stop


def _within_records(every: Stretches, letters: Ragged) -> tuple[Stretches, Array]:
    """And the record of each."""
    ends = letters.starts + letters.lengths
    first = np.searchsorted(ends, every.start, "right")
    counts = (np.searchsorted(letters.starts, every.stop) - first).clip(0)
    targets = np.repeat(first, counts) + ranks_within(counts)
    every = every[np.repeat(np.arange(len(every)), counts)]
    start, stop = every.start.clip(letters.starts[targets]), every.stop.clip(max=ends[targets])
    return Stretches(every.pattern, start, stop)[stop > start], targets[stop > start]


def _sites_in(
    task: Task, patterns: Ragged, some: Stretches, targets: Array, rule: SiteRule
) -> Sites:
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
    end = (some.start - letters.starts[targets])[rows] + paths.target_end + extra * ~turned
    return Sites.of(
        runs,
        query=query[rows],
        edits=bonus - hits.score,
        target=targets[rows],
        reverse=turned,
        end=end,
    )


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
        return task.device.replanning(partial(aligning.align, coded, pairs, min_scores, sites=0))
    except KernelFault as fault:  # these are no records, so the whole batch is named instead
        fault.query_range = fault.target_range = None
        raise
