"""Finds the sites of patterns that are too long, or allow too many edits, for one thread. The pair
kernels find them as further hits in semiglobal mode.

A pattern's start or end that must match exactly is a *side*. It is aligned as one letter, which
matches only where the host has found the whole side, and which earns so much that no site can do
without it.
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

# No result depends on the two sizes here. They are estimates: no benchmark of them is on record.
_LETTERS_AT_ONCE = 1 << 23  # of the intervals that are aligned together
_LEFT, _RIGHT = 1, 2  # the marks of the exact sides, as bits
_CODES_IN_A_STEP = 32  # alphabets are padded to multiples of this, as each size costs a compilation


def some_sites(
    task: Task, patterns: Ragged, rule: SiteRule, intervals: Intervals
) -> tuple[Sites, int]:
    """Returns the sites in the first few intervals, and how many intervals that finishes."""
    taken = next(cut_by_cost((intervals.stop - intervals.start, _LETTERS_AT_ONCE)))
    every, targets = _within_records(intervals[taken], task.targets.letters)
    costs = (every.stop - every.start, _LETTERS_AT_ONCE), (targets >= 0, LIMITS.batch_paths)
    parts = [
        _sites_in(task, patterns, every[rows], targets[rows], rule) for rows in cut_by_cost(*costs)
    ]
    return Sites.joined(parts), taken.stop


def _within_records(every: Intervals, letters: Ragged) -> tuple[Intervals, Array]:
    """Cuts the intervals at the ends of the records. Returns the parts, and the record of each."""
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
    """Returns the sites in these intervals, each of which lies within its record in `targets`."""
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
    """Returns the patterns with one letter in place of each side, and the text with marks where the
    sides match.

    `left` and `right` are the sides' lengths. A letter of the text gets a side's mark where that
    side's innermost letter lies. Marks raise its code by `scoring.letters` times their bits. A
    side's own letter is the terminator's code with that side's mark.
    """
    lengths, marked = patterns.lengths, text.data.copy()
    short = patterns.part((left - 1).clip(0), lengths - (right - 1).clip(0)).compacted()
    owners, positions = _occurrences(scoring, patterns.part(0, left), text)
    marked[positions + left[owners] - 1] += _LEFT * scoring.letters
    short.data[short.starts[left > 0]] = _LEFT * scoring.letters
    _, positions = _occurrences(scoring, patterns.part(lengths - right, lengths), text)
    marked[positions] += _RIGHT * scoring.letters
    short.data[(short.starts + short.lengths - 1)[right > 0]] = _RIGHT * scoring.letters
    return short, replace(text, data=marked)


def _occurrences(scoring: Scoring, words: Ragged, text: Ragged) -> tuple[Array, Array]:
    """Finds every exact match of each word in its own text. Returns the row of each match, and the
    position in the text's data at which it begins."""
    room = (text.lengths - words.lengths + 1).clip(0) * (words.lengths > 0)
    owners = np.repeat(np.arange(len(text)), room)
    positions = text.starts[owners] + ranks_within(room)
    for at in range(words.longest):
        within = (words.lengths[owners] - 1).clip(max=at)
        letters = words.data[words.starts[owners] + within]
        same = scoring.matrix[letters, text.data[positions + within]] == 0
        owners, positions = owners[same], positions[same]
    return owners, positions


def _with_marks(
    scoring: Scoring, bonus: int, patterns: Ragged, text: Ragged
) -> tuple[Scoring, Ragged, Ragged]:
    """Returns a scoring for the marked codes, and the patterns and the text in its codes.

    A side's letter earns the `bonus` against its mark. The scoring has only the codes that occur,
    since a table for all the marked amino acids would not fit a GPU's shared memory.
    """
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
    """Returns the same scoring for sequences that are codes already."""
    return replace(scoring, codes=bytes(range(scoring.letters)).ljust(256, b"\0"))


def _aligned(
    task: Task, scoring: Scoring, patterns: Ragged, text: Ragged, min_scores: Array
) -> HitTable:
    """Returns all the hits of each pattern in its own text that reach its threshold."""
    queries, targets = (Sequences.nameless("the sites", side) for side in (patterns, text))
    coded = task.derived(scoring=scoring, queries=queries, targets=targets, strands=(False,))
    both = np.arange(len(text))
    pairs = aligning.whole_pairs(coded, both, both)
    return task.device.replanning(
        partial(aligning.align, coded, pairs, min_scores, hits_per_pair=0)
    )
