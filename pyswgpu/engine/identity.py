"""Turns a minimum identity into conditions on scores, so that few pairs need a traceback."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, translate
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring import positions

# No result depends on these, and no benchmark for them is on record.
_STRICT = 0.8  # the stricter scoring is used from this identity on, which chance hardly reaches
_DEAREST_EDIT = 64  # under that scoring, an edit pays back at most this many bonuses
_SIXTEENTHS = 16  # a counting scoring takes an identity in such steps, so that its scores are small
_LEEWAY = 0.1  # where an alignment may be short, that identity is so much lower than the one sought


def least_scores(task: Task, identity: float, least_columns: Array) -> Array:
    """Returns a threshold for each query, which every alignment reaches that has this identity and
    at least `least_columns` columns.

    The identical columns of such an alignment earn `usual` each, less what the query's rare letters
    fall short of that. No other column costs more than the worst mismatch or a gap's first letter.
    """
    scoring, queries = task.scoring, task.queries.letters
    own_scores, worst = scoring.matrix.diagonal().astype(np.int64), int(scoring.matrix.min())
    usual = max(int(np.sort(own_scores[1:])[len(own_scores) // 4]), 0)
    if scoring.positional:
        rows = queries.compacted()
        scores = positions.scores_of(rows.data, scoring.letters)
        own, worst = (
            scores[np.arange(len(scores)), positions.codes_of(rows.data) - 1],
            int(scores.min(initial=0)),
        )
        shortfalls: Array | int = rows.sums((usual - own.astype(np.int64)).clip(0))
    per_column = identity * usual - (1 - identity) * max(-worst, scoring.open + scoring.extend)
    if per_column <= 0 and scoring.mode.local:
        return np.zeros(len(queries), np.int64)
    if not scoring.positional:
        shortfalls = _shortfalls(task, (usual - own_scores).clip(0))
    thresholds = per_column * (least_columns if per_column > 0 else queries.lengths / identity)
    return np.asarray(np.floor(thresholds - shortfalls).clip(1 - 2**31, 2**31).astype(np.int64))


def _shortfalls(task: Task, of_codes: Array) -> Array | int:
    """Adds up each query's letters, by what `of_codes` has for them on their worse strand."""
    if not of_codes[1:].any():
        return 0
    table = np.zeros(256, np.int64)
    table[1 : len(of_codes)] = of_codes[1:]
    by_letter = table[task.scoring.tables].reshape(2, 256)[: 1 + any(task.strands)].max(axis=0)
    letters, totals = task.queries.letters.compacted(), np.zeros(len(task.queries), np.int64)
    rare = np.flatnonzero(translate(letters.data, (by_letter > 0).tobytes()).view(bool))
    owners = np.searchsorted(letters.starts, rare, "right") - 1
    np.add.at(totals, owners, by_letter[letters.data[rare]])
    return totals


def counting(task: Task, identity: float) -> tuple[Task, float] | None:
    """Returns the task with a scoring that only counts identical columns against the others, and
    what an alignment of this identity then scores at least for each column, which is 0 or more.
    Returns None if the identity is next to nothing, or if scores could leave 32 bits."""
    scoring = task.scoring
    even = identity - min(_LEEWAY, identity / 4) * scoring.mode.free_query_ends
    fine = int(np.clip(_SIXTEENTHS * even, 0, _SIXTEENTHS - 1))
    bonus = _SIXTEENTHS - fine
    matrix = np.where(np.eye(scoring.letters, dtype=bool), bonus, -fine).astype(np.int32)
    matrix[0] = matrix[:, 0] = 0
    scoring = replace(scoring, matrix=matrix, open=0, extend=fine)
    if not fine or not scoring.fits(32, task.queries.letters, task.targets.letters.longest).all():
        return None
    return task.derived(scoring=scoring), _SIXTEENTHS * identity - fine


def stricter(task: Task, identity: float) -> Task | None:
    """Returns the task with a scoring under which an alignment of this identity scores no less, and
    most others far less. So a pair whose best score falls can be dropped without a traceback.

    Each identical column earns a bonus, and each other column pays back at most the bonuses of the
    identical columns that the identity demands for it. Letters that share a code may be identical,
    so they all get the bonus. Returns None if the identity is low, or if scores could leave 32
    bits.
    """
    if identity < _STRICT:
        return None
    scoring = task.scoring
    bonus = max(scoring.best_pair // 8, 1)
    fine = bonus * int(min(identity / max(1 - identity, 1e-9), _DEAREST_EDIT))
    matrix = scoring.matrix + np.where(np.eye(scoring.letters, dtype=bool), bonus, -fine)
    matrix[0] = matrix[:, 0] = 0
    scoring = replace(scoring, matrix=matrix, extend=scoring.extend + fine)
    if not scoring.fits(32, task.queries.letters, task.targets.letters.longest).all():
        return None
    scoring = replace(scoring, matrix=matrix.astype(np.int32))
    return task.derived(scoring=scoring)
