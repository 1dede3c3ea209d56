"""A file against itself under symmetric scoring: one pair's bound serves it both ways round.

Each way is still scored and traced by itself, since ties are broken otherwise.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.mirror import Mirror, Reflections
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import sweeping
from pyswgpu.engine.search.candidates import NEVER, OVERFLOWED, Bounded, Lister
from pyswgpu.engine.search.sweeping import Swept
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan.bounds import Bound

_CHANCE_HITS = 8  # expected above a floor, beside two for each target wanted


def mirror_for(task: Task, top: int, min_scores: Callable[[Task], Array]) -> Mirror | None:
    """The one that this batch shares with the run's others."""
    statistics, mirrors, targets = task.setup.statistics, task.setup.mirrors, task.targets
    cells = float(targets.letters.total) ** 2 / LIMITS.halving_steps
    if (
        not mirrors
        or cells < LIMITS.halving_cells * task.device.info.compute_units
        or (top and not statistics)
        or not task.scoring.symmetric
        or _records(task).start < 0
        or not task.queries.letters.equals(targets.letters[_records(task)])
    ):
        return None
    if not (mirror := mirrors.of_shards.get(targets.first)):
        floors = min_scores(replace(task, queries=targets))
        if top and statistics:
            spaces = statistics.spaces(targets.lengths, targets.lengths)
            floors = floors.clip(statistics.parameters.least_scores(2 * top + _CHANCE_HITS, spaces))
        mirror = Mirror(floors, mirrors.first_query - targets.first)
        mirror = mirrors.of_shards.setdefault(
            targets.first, mirror
        )  # another may have been quicker
    return None if mirror.in_vain else mirror


def suits(task: Task, queries: Array) -> bool:
    """Only a batch's first scan does."""
    whole = len(queries) == len(task.queries)
    return bool(task.mirror and whole and task.mirror.awaits(_records(task)))


def listed(task: Task, bound: Bound) -> Iterator[tuple[Array, Array, Bounded]]:
    """Some queries at a time; their floors, which are NEVER where too many bounds reach them; and
    every pair whose bound does."""
    assert task.mirror
    first, lengths = _records(task).start, task.queries.lengths
    floors, parts, done = task.mirror.floors[_records(task)].copy(), [], 0
    for rows in cut_by_cost((lengths + 1, task.targets.letters.total / LIMITS.halving_steps)):
        skipped, left = task.mirror.take(slice(first + rows.start, first + rows.stop))
        query, target = left.query.astype(np.int64) - first, left.target.astype(np.int64)
        pairs = replace(aligning.whole_pairs(task, query, target), reverse=left.reverse)
        parts.append(Bounded(pairs, left.bound.astype(np.int64)))
        parts += _swept(task, np.arange(rows.start, rows.stop), bound, skipped, floors)
        if rows.stop == len(lengths) or 2 * sum(map(len, parts)) > LIMITS.batch_candidates:
            yield np.arange(done, rows.stop), floors[done : rows.stop], Bounded.concatenate(parts)
            parts, done = [], rows.stop


def _swept(task: Task, rows: Array, bound: Bound, skipped: Array, floors: Array) -> list[Bounded]:
    """Also leaves their reflections, and raises the `floors` of those with many candidates."""
    assert task.mirror
    mirror, first = task.mirror, _records(task).start
    own: list[Bounded] = []
    reflected: list[Bounded] = []
    unreflected = np.full(len(task.queries), -NEVER)

    def from_sweep(swept: Swept) -> None:
        pieces = swept.block.pieces
        most = scans.most_candidates(len(task.strands) * len(pieces), halving=True)
        share = pieces.lengths.sum() / task.targets.letters.total / len(rows)
        most = min(most, int(share * LIMITS.batch_candidates) + LIMITS.few_candidates)
        for parts, cut_offs, of_pieces in (
            (own, floors, None),
            (reflected, unreflected, mirror.floors[pieces.target]),
        ):
            table = Lister.of_queries(task, swept, of_pieces)
            cut_offs[swept.queries[table.counts(cut_offs[swept.queries]) > most]] = NEVER
            parts.append(table.pairs(cut_offs[swept.queries]))

    def from_pairs(pairs: Pairs) -> None:
        for reverse in task.strands:
            on_strand = replace(pairs, reverse=np.full(len(pairs), reverse))
            own.append(Bounded(on_strand, np.full(len(pairs), OVERFLOWED)))
            reflected.append(own[-1])

    sweeping.scan(task, rows, 1, from_sweep, from_pairs, bound=bound, skipped=skipped)
    found = Bounded.concatenate(reflected)
    pairs = found.pairs
    mirror.leave(
        first + rows[unreflected[rows] < NEVER],
        Reflections(pairs.target, first + pairs.query, pairs.reverse, found.bound),
    )
    return own


def _records(task: Task) -> slice:
    """The targets that the queries would be."""
    return slice(task.queries.first - task.targets.first, task.queries.stop - task.targets.first)
