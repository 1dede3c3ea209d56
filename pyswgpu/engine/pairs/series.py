"""Runs kernels/series.h, which takes one further hit after another out of a small region.

In a tandem repeat each hit depends on the one before, so a round of launches finds only one. A
*series* finds many in one launch, which spares each the way to the host and back.
"""

from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import blockwise, solving
from pyswgpu.engine.pairs.kernels import Blocking, PairKernels
from pyswgpu.engine.pairs.packets import WRONG_PATH, ends_of
from pyswgpu.engine.pairs.tables import Ends, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.plan.blockwise import series_needs
from pyswgpu.plan.pairs import FOUND_COLUMNS


def length_after(rounds: int, hits: int, wanted: int) -> int:
    """Returns how many hits a series should seek after so many `rounds`, of which the last found so
    many `hits`. It is 0 while there is no sign of a long chain, or if launches are well shared."""
    if rounds < LIMITS.rounds_before_series or not 0 < hits <= LIMITS.most_series:
        return 0
    return min(8 << min(rounds - LIMITS.rounds_before_series, 30), LIMITS.series_hits, wanted)


def takes(task: Task, rows: Array, columns: Array) -> Array:
    """Tells which regions of these sizes are small enough for a series."""
    cells = rows * 1.0 * columns
    return np.asarray((cells > 0) & (cells <= LIMITS.series_cells[task.device.info.planned_as]))


def hits(
    task: Task,
    pairs: Pairs,
    least: Array,
    blocked: tuple[Ragged, Ragged],
    most_hits: int,
    rows: tuple[Array, Array] | None = None,
) -> tuple[Array, Ends]:
    """Returns up to `most_hits` next hits of each pair, best first, after the pair's row for each.
    The arguments are as for `solve`. A series may stop early, and a large pair gets none."""
    jobs = solving.jobs_of(task, pairs, least, blocked, rows)
    longest = jobs.queries.longest, jobs.targets.longest
    kernels = PairKernels(task.device, task.scoring, *longest, Blocking.BY_BITS)
    shape = kernels.shapes[-1]
    small = np.flatnonzero(takes(task, jobs.queries.lengths, jobs.targets.lengths))
    owners, parts = [small[:0]], [solving.solve(task, pairs[:0], paths=True)]
    needs = partial(series_needs, most_hits=most_hits, shape=shape)
    given = pairs[small], jobs[small], kernels, "series", needs, most_hits, 2 * shape.launch_steps
    for members, results in blockwise.results(task, *given):
        counts = results.data[results.starts]
        owners.append(np.repeat(small[members], counts))
        first = np.repeat(results.starts, counts)
        at = first + 1 + ranks_within(counts) + most_hits * np.arange(FOUND_COLUMNS)[:, None]
        found = results.data[at].astype(np.int64)
        found[-2] += first  # where its runs begin
        solving.check_paths(task, pairs, owners[-1][found[0] & WRONG_PATH > 0])
        parts.append(ends_of(found, results.data))
    owner = np.concatenate(owners)
    starts = pairs.target_start[owner], rows[0][owner] if rows else None
    return owner, solving.in_whole_sequences(Ends.concatenate(parts), *starts)
