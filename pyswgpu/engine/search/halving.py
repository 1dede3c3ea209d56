"""Halves the sweep of a file against itself. Under a symmetric scoring, the upper bound for A
against B also holds for B against A, so only one of the two is swept.

The bound is kept for the other way round only if it reaches B's *floor*: the lowest score that B,
as a query, is expected to need. mirror.py holds the bounds until then. Each way is still scored and
traced by itself, since ties are broken differently.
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

# With `top`, a floor is set so that chance alone gives this many hits above it, and two more for
# each target wanted. No result depends on it, since a query whose floor proves too high is swept
# again. No benchmark for it is on record.
_CHANCE_HITS = 8


def mirror_for(task: Task, top: int, min_scores: Callable[[Task], Array]) -> Mirror | None:
    """Returns the store of upper bounds that this batch shares with the run's others, and makes it
    if need be. Returns None if the queries are not among the targets, or if halving is not possible
    or would not pay. `min_scores` gives the thresholds of a task's queries."""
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
        # Another thread may have made one meanwhile.
        mirror = mirrors.of_shards.setdefault(targets.first, mirror)
    return None if mirror.in_vain else mirror


def suits(task: Task, queries: Array) -> bool:
    """Tells whether a scan of these queries can be halved. Only a batch's first scan can, and only
    if it is of all the batch's queries, since stored bounds are handed out just once."""
    whole = len(queries) == len(task.queries)
    return bool(task.mirror and whole and task.mirror.awaits(_records(task)))


def listed(task: Task, bound: Bound) -> Iterator[tuple[Array, Array, Bounded]]:
    """Yields the batch's candidates, for some queries at a time.

    Each item has the queries, their floors, and every pair whose upper bound reaches its query's
    floor. A floor is NEVER if too many bounds reach it; that query must be swept again.
    """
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
    """Sweeps the queries in `rows` against the targets that are not `skipped`, and returns their
    candidates. It also stores the bounds that later queries will need, and sets the `floors` of
    queries with too many candidates to NEVER."""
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

    takers, filling = (from_sweep, from_pairs), scans.Filling.HALVED
    sweeping.scan(task, rows, 1, *takers, bound=bound, skipped=skipped, filling=filling)
    found = Bounded.concatenate(reflected)
    pairs = found.pairs
    mirror.leave(
        first + rows[unreflected[rows] < NEVER],
        Reflections(pairs.target, first + pairs.query, pairs.reverse, found.bound),
    )
    return own


def _records(task: Task) -> slice:
    """Returns the rows that the queries have among the targets, if both are the same file."""
    return slice(task.queries.first - task.targets.first, task.queries.stop - task.targets.first)
