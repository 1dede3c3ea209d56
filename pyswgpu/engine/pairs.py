"""Given pairs: where the best alignment ends, and its path."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pyswgpu.arrays import Array, Ragged
from pyswgpu.backends.base import Buffer
from pyswgpu.engine import blocking, tables
from pyswgpu.engine.letters import staged
from pyswgpu.engine.pair_kernels import PairKernels
from pyswgpu.engine.tables import Located, Pairs, Paths, Rectangles, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.engine.tiled import LargePair
from pyswgpu.plan.pairs import END, PATH, Batch, plan_pairs
from pyswgpu.scoring import Mode


def on_every_strand(task: Task, queries: Array, targets: Array) -> Pairs:
    """Against whole targets. A pair's strands are neighbours."""
    query, target = np.repeat(queries, len(task.strands)), np.repeat(targets, len(task.strands))
    reverse = np.tile(task.strands, len(queries))
    return Pairs(query, target, reverse, 0 * target, task.targets.lengths[target])


def better_strands(scores: Array, strands: int) -> Array:
    """Rows of `on_every_strand`. The first strand wins a tie."""
    rows: Array = np.arange(0, len(scores), strands) + scores.reshape(-1, strands).argmax(1)
    return rows


def locate_best_strand(task: Task, queries: Array, targets: Array) -> Located:
    found = locate(task, on_every_strand(task, queries, targets))
    if len(task.strands) == 1:
        return found
    best = found[better_strands(found.score, 2)]
    best.scored.last_window_start[found.score[::2] == found.score[1::2]] = tables.OTHER_STRAND
    return best


def locate(task: Task, pairs: Pairs, blocked: Ragged | None = None) -> Located:
    """`blocked` is only for pairs of whole targets."""
    scoring = task.scoring
    flags = np.full(len(pairs), _flags(scoring.mode))
    if not scoring.mode.local:
        flags[pairs.target_start > 0] &= ~tables.FREE_LEFT
    rectangles = Rectangles(
        task.queries.letters[pairs.query],
        pairs.reverse,
        task.targets.letters[pairs.target].part(pairs.target_start, pairs.target_stop),
        flags,
        blocked or blocking.nothing(len(pairs)),
    )
    rows, columns = rectangles.queries.lengths, rectangles.targets.lengths
    kernels = PairKernels(task.device, scoring, blocking=blocked is not None)
    ends = np.empty(len(pairs), END)
    batches, large = _plan(kernels, rectangles, trace=False)
    for batch in batches:
        with _filled(task, kernels, pairs, rectangles, batch) as buffers:
            ends[batch.members] = task.device.download(buffers["ends"], END, len(batch.members))
    for at in large.tolist():
        with task.in_flight(pairs.query[[at]], pairs.target[[at]]):
            ends[at] = LargePair(kernels, rectangles, at).best_end()

    # The kernel sees no border cell. One can be the end, and it comes first in a tie.
    mode, zeros = scoring.mode, np.zeros_like(rows)
    if mode.free_query_ends:
        score, row, column = zeros, zeros, zeros
    elif mode.free_target_ends:
        score, row, column = -scoring.gap_cost(rows), rows, zeros
    else:
        score, row, column = -scoring.gap_cost(rows) - scoring.gap_cost(columns), rows, columns
    inside = ends["score"] > score if mode.free_target_ends else (rows > 0) & (columns > 0)
    score = np.where(inside, ends["score"], score)
    return Located(
        ScoredPairs(pairs, score, pairs.target_start, pairs.target_stop),
        np.where(inside, ends["row"], row),
        np.where(inside, ends["column"], column) + pairs.target_start,
        np.where(inside, ends["last_column"], column) + pairs.target_start,
    )


def trace(task: Task, located: Located, blocked: Ragged | None = None) -> Paths:
    """Any rectangle that holds the path gives that same path, since a smaller one only lowers the
    scores of the paths that lose. So only the reach of the known score is filled."""
    scoring, pairs = task.scoring, located.pairs
    width = located.column - pairs.target_start
    span = scoring.longest_span(np.minimum(located.row, width), located.score)
    rows, columns = np.minimum(located.row, span), np.minimum(width, span)
    flags = np.full(len(pairs), _flags(scoring.mode))
    if not scoring.mode.local:  # a border that was moved inwards is not the sequence's free end
        flags[rows < located.row] &= ~tables.FREE_TOP
        flags[columns < width] &= ~tables.FREE_LEFT
    queries = task.queries.letters[pairs.query]
    query_stop = np.where(pairs.reverse, queries.lengths - located.row + rows, located.row)
    rectangles = Rectangles(
        queries.part(query_stop - rows, query_stop),
        pairs.reverse,
        task.targets.letters[pairs.target].part(located.column - columns, located.column),
        flags,
        blocking.cropped(
            blocked or blocking.nothing(len(pairs)),
            located.row - rows,
            rows,
            located.column - columns,
            columns,
        ),
    )

    kernels = PairKernels(task.device, scoring, blocking=blocked is not None)
    paths = np.empty(len(pairs), PATH)
    first_runs = np.empty(len(pairs), np.int64)
    runs = [np.arange(0)]
    run_count = 0
    for members, some_paths, some_runs in _walks(task, kernels, pairs, rectangles):
        wrong = members[some_paths["score"] != located.score[members]]
        if len(wrong):
            with task.in_flight(pairs.query[wrong[:1]], pairs.target[wrong[:1]]):
                task.device.fail("a traceback does not add up to its score")
        paths[members] = some_paths
        first_runs[members] = some_paths["first_run"].astype(np.int64) + run_count
        runs.append(some_runs)
        run_count += len(some_runs)

    aligned = paths["runs"] > 0
    query_letters = rows - paths["row"]
    query_start = np.where(
        pairs.reverse, queries.lengths - located.row, located.row - query_letters
    )
    return Paths(
        query_start * aligned,
        (query_start + query_letters) * aligned,
        (located.column - columns + paths["column"]) * aligned,
        located.column * aligned,
        Ragged(np.concatenate(runs), first_runs, paths["runs"].astype(np.int64)),
    )


def _plan(
    kernels: PairKernels, rectangles: Rectangles, trace: bool
) -> tuple[Iterator[Batch], Array]:
    lengths = (
        side.lengths for side in (rectangles.queries, rectangles.targets, rectangles.blocked)
    )
    rows, columns, blocked = lengths
    return plan_pairs(rows, columns, blocked, kernels.shape, kernels.device.budget, trace)


def _walks(
    task: Task, kernels: PairKernels, pairs: Pairs, rectangles: Rectangles
) -> Iterator[tuple[Array, Array, Array]]:
    batches, large = _plan(kernels, rectangles, trace=True)
    for batch in batches:
        with _filled(task, kernels, pairs, rectangles, batch) as buffers:
            paths, runs = kernels.walk(buffers, len(batch.members))
        yield batch.members, paths, runs
    for at in large.tolist():
        with task.in_flight(pairs.query[[at]], pairs.target[[at]]):
            paths, runs = LargePair(kernels, rectangles, at).walk()
        yield np.array([at]), paths, runs


@contextmanager
def _filled(
    task: Task, kernels: PairKernels, pairs: Pairs, rectangles: Rectangles, batch: Batch
) -> Iterator[dict[str, Buffer]]:
    device, members, jobs = task.device, rectangles[batch.members], batch.jobs
    jobs["flags"] = members.flags
    arrays, on_device = {"jobs": jobs, "blocked": blocking.kernel_keys(members.blocked)}, {}
    for name, field, items, reverse in (
        ("queries", "query", members.queries, members.reverse),
        ("targets", "target", members.targets, np.zeros(1, bool)),
    ):
        if not reverse.any() and (resident := device.find_resident(items, task.scoring)):
            on_device[name], jobs[field] = resident.buffer, items.starts - resident.extent.start
        else:
            arrays[name], jobs[field] = staged(items, reverse, task.scoring)
    sizes = {name: size for name, size in batch.sizes.items() if name not in on_device}
    with (
        task.in_flight(pairs.query[batch.members], pairs.target[batch.members]),
        device.workspace(sizes) as own,
    ):
        buffers = own | on_device
        kernels.upload(buffers, **arrays)
        kernels.launch_fill(buffers, len(jobs))
        device.wait()
        yield buffers


def _flags(mode: Mode) -> int:
    return (
        tables.ENDS_IN_CORNER
        | (tables.FREE_LEFT | tables.ENDS_IN_LAST_COLUMN) * mode.free_query_ends
        | (tables.FREE_TOP | tables.ENDS_IN_LAST_ROW) * mode.free_target_ends
    )
