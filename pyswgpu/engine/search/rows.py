"""Says what each row of the matrix can add to a score, whether queries are letters or score rows.

Where a function takes the numbers of some queries, it gives an item for each, packed end to end.
"""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, starts_of
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions
from pyswgpu.model.sequences import Sequences, terminated
from pyswgpu.plan import classes, sweeps


def codes(task: Task, queries: Array) -> list[Ragged]:
    """Returns the codes of the letters on each of the task's strands."""
    scoring = task.scoring
    if scoring.positional:
        return [
            _column(task, queries, positions.codes_of(task.queries.letters.data).astype(np.uint8))
        ]
    letters = task.queries.letters[queries].compacted()
    mirrored = len(letters.data) - letters.starts - letters.lengths
    return [
        Ragged(
            scoring.encode_reverse_complement(letters.data), mirrored, letters.lengths
        ).compacted()
        if reverse
        else replace(letters, data=scoring.encode(letters.data))
        for reverse in task.strands
    ]


def values(task: Task, queries: Array) -> Ragged:
    """Returns each row's *value*: the most that its letter can add, on either strand."""
    return _values(task)[queries].compacted()


def perfect_scores(task: Task) -> Array:
    """Returns the sum of the values of each of the task's queries."""
    if task.scoring.positional:
        return positions.highest_scores(task.queries.letters)
    return (own := _values(task)).sums(own.data)


def shortest_targets(task: Task, queries: Array, scores: Array) -> Array:
    """Returns a number of letters that a target must have for each query to reach its score."""
    shortest = np.full(len(queries), task.targets.lengths.min())
    if (may_rise := task.queries.lengths[queries] > shortest).any():
        own = values(task, queries[may_rise])
        shortest[may_rise] = fewest_reaching(own, scores[may_rise], True).clip(shortest[0])
    return shortest


def _values(task: Task) -> Ragged:
    scoring, letters = task.scoring, task.queries.letters

    def of_rows() -> Ragged:
        return _column(task, np.arange(len(letters)), positions.best_of(letters.data))

    def of_letters() -> Ragged:
        of_codes, own = np.zeros(256, np.int32), letters.compacted()
        of_codes[: scoring.letters] = scoring.matrix[:, 1:].max(axis=1).clip(0)
        table = of_codes[scoring.tables.reshape(2, 256)[np.array(task.strands, int)]].max(axis=0)
        return replace(own, data=table.take(own.data))

    key = "values", scoring, task.strands
    return letters.remembered(key, of_rows if scoring.positional else of_letters)


def edit_costs(task: Task, queries: Array, word: int) -> list[Ragged]:
    """Returns, on each strand, the least that an alignment loses at each row for breaking all the
    words of that length which the row lies in. A row that is clipped, or lengthens a gap, breaks
    only one more word, and loses its value."""
    scoring, strands = task.scoring, codes(task, queries)
    if scoring.positional:
        scores = positions.scores_of(task.queries.letters[queries].flat(), scoring.letters)
        costs = [_edit_costs(scores, strands[0].data, word)]
    else:
        of_codes = _edit_costs(scoring.matrix[1:, 1:], np.arange(1, scoring.letters), word)
        costs = [of_codes[each.data - 1] for each in strands]
    gap = scoring.open + scoring.extend
    return [replace(strands[0], data=each.clip(max=gap)) for each in costs]


def as_letters(task: Task) -> Task | None:
    """Returns the task with its score rows replaced by their letters, if no row scores more than
    its letter does, and if a CPU sweeps those sooner. Their scores are then upper bounds."""
    scoring, queries = task.scoring, task.queries.letters
    is_few = classes.mostly_looked_up(queries, scoring, task.device.info)
    if not (is_few and classes.hardly_any_long(task.targets.letters, sweeps.LONGEST_COLUMNS)):
        return None
    own = terminated(queries)
    own_codes, scores = positions.codes_of(own.data), positions.scores_of(own.data, scoring.letters)
    if (scores > scoring.matrix[own_codes, 1:])[own_codes > 0].any():
        return None
    of_codes = np.array([scoring.codes.index(code) for code in range(scoring.letters)], np.uint8)
    letters = Sequences.nameless("the letters", replace(own, data=of_codes[own_codes]))
    return task.derived(scoring=replace(scoring, row_range=None), queries=letters)


def fewest_reaching(amounts: Ragged, totals: Array, largest_first: bool) -> Array:
    """Returns how many of each item's amounts, taken in order of size, first add up to its total.
    That is one more than there are if they never do. No amount may be negative."""
    owners = np.repeat(np.arange(len(amounts)) << 32, amounts.lengths)
    flip = np.int64(0xFFFFFFFF * largest_first)
    sums = np.append(0, np.cumsum(np.sort(owners | amounts.data ^ flip) & 0xFFFFFFFF ^ flip))
    starts = starts_of(amounts.lengths)
    counts = np.searchsorted(sums, sums[starts] + totals) - starts
    return np.asarray(counts.clip(0, amounts.lengths + 1))


def _edit_costs(scores: Array, own_codes: Array, word: int) -> Array:
    by_letter = np.array(scores.T, order="C")
    value = by_letter.max(axis=0, initial=0).astype(np.int64)
    by_letter[own_codes - 1, np.arange(len(scores))] = lowest = np.iinfo(scores.dtype).min
    return np.asarray(np.minimum(value - by_letter.max(axis=0, initial=lowest), word * value))


def _column(task: Task, queries: Array, column: Array) -> Ragged:
    return replace(task.queries.letters[queries], data=column).compacted()
