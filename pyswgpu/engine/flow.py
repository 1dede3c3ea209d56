"""The whole flow for some queries, batch by batch: score, select, trace."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from math import ceil

import numpy as np

from pyswgpu.arrays import Array, cut_by_cost
from pyswgpu.engine import pairs, scan
from pyswgpu.engine.pacing import Pacer
from pyswgpu.engine.tables import Paths, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.errors import InputError

_MOST_CANDIDATES = 1 << 22
_MOST_PATHS = 1 << 17
_SCORE_LIMIT = 2**31


@dataclass(frozen=True)
class Selection:
    """Which hits are wanted, and how much of them."""

    top: int = 0
    min_score: Fraction | None = None
    score_only: bool = False


@dataclass(frozen=True)
class Finished:
    """The hits of the task's queries in `rows`. `paths` is None if only scores were wanted."""

    rows: slice
    scored: ScoredPairs
    paths: Paths | None


def search(task: Task, selection: Selection, pacer: Pacer) -> Iterator[Finished]:
    _check_all_against_all(task)
    targets = task.targets
    per_query = min(selection.top or len(targets), len(targets))
    cells = (task.queries.lengths + 1.0) * (targets.lengths.sum() + len(targets))
    least = max(_least_score(task, selection), 1 if task.scoring.mode.local else -_SCORE_LIMIT)
    for rows in pacer.batches(cells * len(task.strands), _MOST_CANDIDATES // (per_query + 1) + 1):
        batch = replace(task, queries=task.queries[rows])
        min_scores = np.full(len(batch.queries), least)
        found = task.device.replanning(partial(scan.best_targets, batch, selection.top, min_scores))
        counts = np.bincount(found.pairs.query, minlength=len(batch.queries))
        found = found.shifted(rows.start, 0)
        for part in cut_by_cost((counts, _MOST_PATHS)):
            done = slice(rows.start + part.start, rows.start + part.stop)
            scored = found[slice(*np.searchsorted(found.pairs.query, [done.start, done.stop]))]
            paths = None
            if not selection.score_only:
                paths = task.device.replanning(partial(_paths, task, scored))
            yield Finished(done, scored, paths)


def paired(task: Task, selection: Selection, pacer: Pacer) -> Iterator[Finished]:
    """Row i of the queries against row i of the targets."""
    _check_range(task, task.targets.lengths, np.arange(len(task.targets)))

    def finish(rows: slice) -> Finished:
        both = np.arange(rows.start, rows.stop)
        located = pairs.locate_best_strand(task, both, both)
        located = located[located.score >= _least_score(task, selection)]
        paths = None if selection.score_only else pairs.trace(task, located)
        return Finished(rows, ScoredPairs(located.pairs, located.score), paths)

    cells = (task.queries.lengths + 1.0) * (task.targets.lengths + 1) * len(task.strands)
    for rows in pacer.batches(8 * cells, _MOST_PATHS):  # the sweep is that much faster
        yield task.device.replanning(partial(finish, rows))


def score_table(task: Task) -> Array:
    _check_all_against_all(task)
    table = np.empty((len(task.queries), len(task.targets)), np.int32)
    task.device.replanning(partial(scan.all_scores, task, table))
    return table


def _paths(task: Task, scored: ScoredPairs) -> Paths:
    located = pairs.locate(task, scored.pairs)
    wrong = scored.pairs[located.score != scored.score][:1]
    if len(wrong):
        with task.in_flight(wrong.query, wrong.target):
            task.device.fail("its score differs from that of the sweep")
    return pairs.trace(task, located)


def _least_score(task: Task, selection: Selection) -> int:
    if selection.min_score is None:
        return -_SCORE_LIMIT
    return min(max(ceil(selection.min_score * task.scoring.scale), -_SCORE_LIMIT), _SCORE_LIMIT)


def _check_all_against_all(task: Task) -> None:
    if len(task.targets):
        longest = np.full(len(task.queries), task.targets.lengths.argmax())
        _check_range(task, task.targets.lengths[longest], longest)


def _check_range(task: Task, target_lengths: Array, targets: Array) -> None:
    fits = task.scoring.fits(32, task.queries.letters, target_lengths)
    if not fits.all():
        row = int(fits.argmin())
        raise InputError(
            f"{task.queries.place(row)} against {task.targets.place(int(targets[row]))}: "
            "the score could leave 32 bits; use smaller scores and gap costs"
        )
