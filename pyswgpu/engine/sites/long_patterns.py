"""The sites of patterns that are too much for a thread: their further hits, in semiglobal mode.

An exact start or end is a *side*. It is aligned as one letter, which matches only where the host
has found the whole side, and which earns so much that no site can do without it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, ranks_within, translate
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.sites.intervals import Intervals
from pyswgpu.engine.task import Task
from pyswgpu.model import cigars
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.sites import Sites
from pyswgpu.model.tables import HitTable

_LETTERS_AT_ONCE = 1 << 23
_LEFT, _RIGHT = 1, 2  # the marks of the exact sides, as bits
_CODES_IN_A_STEP = 32  # each size of a scoring costs a compilation


def some_sites(
    task: Task, patterns: Ragged, rule: SiteRule, intervals: Intervals
) -> tuple[Sites, int]:
    """Those of the first intervals, and how many intervals that is."""
    taken = next(cut_by_cost((intervals.stop - intervals.start, _LETTERS_AT_ONCE)))
    every, targets = _within_records(intervals[taken], task.targets.letters)
    costs = (every.stop - every.start, _LETTERS_AT_ONCE), (targets >= 0, LIMITS.batch_paths)
    parts = [
        _sites_in(task, patterns, every[rows], targets[rows], rule) for rows in cut_by_cost(*costs)
    ]
    return Sites.joined(parts), taken.stop


def _within_records(every: Intervals, letters: Ragged) -> tuple[Intervals, Array]:
    """And the record of each."""
    ends = letters.starts + letters.lengths
    first = np.searchsorted(ends, every.start, "right")
    counts = (np.searchsorted(letters.starts, every.stop) - first).clip(0)
    targets = np.repeat(first, counts) + ranks_within(counts)
    every = every[np.repeat(np.arange(len(every)), counts)]
    start, stop = every.start.clip(letters.starts[targets]), every.stop.clip(max=ends[targets])
    return Intervals(every.pattern, start, stop)[stop > start], targets[stop > start]


def _sites_in(
    task: Task, patterns: Ragged, some: Intervals, targets: Array, rule: SiteRule
) -> Sites:
    strand, query = np.divmod(some.pattern, len(task.queries))
    reverse, letters = np.array(task.strands)[strand], task.targets.letters
    text = Ragged(letters.data, some.start, some.stop - some.start).compacted()
    text = replace(text, data=task.scoring.encode(text.data))
    own = patterns[some.pattern]
    most_edits, (left, right) = rule.most_edits(own.lengths), rule.exact_sides(reverse)
    whole = left + right > own.lengths  # sides that overlap are one
    left, right = np.where(whole, own.lengths, left), right * ~whole
    bonus, scoring = rule.max_edits + 1, _for_codes(task.scoring)
    if rule.exact_start or rule.exact_end:
        own, text = _with_sides_as_letters(task.scoring, own, text, left, right)
        scoring, own, text = _with_marks(task.scoring, bonus, own, text)
    earned = bonus * (left.clip(max=1) + right.clip(max=1))
    hits = _aligned(task, scoring, own, text, earned - most_edits)

    rows, paths = hits.target, hits.compacted().traced
    before, after = ((side[rows] - 1).clip(0) for side in (left, right))
    runs = replace(paths.runs, data=paths.runs.data.astype(np.int64))
    runs.data[runs.starts] += before * cigars.run(1, cigars.IDENTICAL)
    runs.data[runs.starts + runs.lengths - 1] += after * cigars.run(1, cigars.IDENTICAL)
    return Sites.of(
        runs,
        query=query[rows],
        edits=earned[rows] - hits.score,
        target=targets[rows],
        reverse=reverse[rows],
        end=(some.start - letters.starts[targets])[rows] + paths.target_end + after,
    )


def _with_sides_as_letters(
    scoring: Scoring, patterns: Ragged, text: Ragged, left: Array, right: Array
) -> tuple[Ragged, Ragged]:
    """A text's letter gets a side's mark where that side's innermost letter lies. A code with marks
    is `scoring.letters` times them higher, and a side's own letter is the marked terminator."""
    lengths, marked = patterns.lengths, text.data.copy()
    short = patterns.part((left - 1).clip(0), lengths - (right - 1).clip(0)).compacted()
    owners, places = _occurrences(scoring, patterns.part(0, left), text)
    marked[places + left[owners] - 1] += _LEFT * scoring.letters
    short.data[short.starts[left > 0]] = _LEFT * scoring.letters
    _, places = _occurrences(scoring, patterns.part(lengths - right, lengths), text)
    marked[places] += _RIGHT * scoring.letters
    short.data[(short.starts + short.lengths - 1)[right > 0]] = _RIGHT * scoring.letters
    return short, replace(text, data=marked)


def _occurrences(scoring: Scoring, words: Ragged, text: Ragged) -> tuple[Array, Array]:
    """Wherever a word begins in its own text: its row, and the place in the text's data."""
    room = (text.lengths - words.lengths + 1).clip(0) * (words.lengths > 0)
    owners = np.repeat(np.arange(len(text)), room)
    places = text.starts[owners] + ranks_within(room)
    for at in range(words.longest):
        within = (words.lengths[owners] - 1).clip(max=at)
        letters = words.data[words.starts[owners] + within]
        same = scoring.matrix[letters, text.data[places + within]] == 0
        owners, places = owners[same], places[same]
    return owners, places


def _with_marks(
    scoring: Scoring, bonus: int, patterns: Ragged, text: Ragged
) -> tuple[Scoring, Ragged, Ragged]:
    """The scoring for marked codes, and both sides in its codes. It has only those that occur,
    since a table for all the marked amino acids would not fit a GPU's shared memory."""
    letters, kinds = scoring.letters, _LEFT + _RIGHT + 1
    matrix = np.tile(scoring.matrix, (kinds, kinds))
    matrix[1:, letters::letters] = -1
    for mark in (_LEFT, _RIGHT):
        matrix[mark * letters] = np.where(np.arange(len(matrix)) // letters & mark, bonus, -1)
    occurs = np.zeros(256, bool)
    occurs[0] = occurs[patterns.data] = occurs[text.data] = True
    used = np.flatnonzero(occurs)
    used = np.pad(used, (0, -len(used) % _CODES_IN_A_STEP), "edge")
    table = (np.cumsum(occurs) - 1).astype(np.uint8).tobytes()
    patterns, text = (replace(side, data=translate(side.data, table)) for side in (patterns, text))
    return _for_codes(replace(scoring, matrix=matrix[np.ix_(used, used)])), patterns, text


def _for_codes(scoring: Scoring) -> Scoring:
    """For sequences that are codes already."""
    return replace(scoring, codes=bytes(range(scoring.letters)).ljust(256, b"\0"))


def _aligned(
    task: Task, scoring: Scoring, patterns: Ragged, text: Ragged, min_scores: Array
) -> HitTable:
    queries, targets = (Sequences.nameless("the sites", side) for side in (patterns, text))
    coded = task.derived(scoring=scoring, queries=queries, targets=targets, strands=(False,))
    both = np.arange(len(text))
    pairs = aligning.whole_pairs(coded, both, both)
    return task.device.replanning(
        partial(aligning.align, coded, pairs, min_scores, hits_per_pair=0)
    )
