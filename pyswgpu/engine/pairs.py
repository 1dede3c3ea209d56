"""Given pairs: where the best alignment ends, and its path."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pyswgpu.arrays import Array, Ragged
from pyswgpu.backends.base import Buffer
from pyswgpu.engine import tables
from pyswgpu.engine.letters import staged
from pyswgpu.engine.pair_kernels import PairKernels
from pyswgpu.engine.tables import Located, Pairs, Paths, Rectangles
from pyswgpu.engine.task import Task
from pyswgpu.engine.tiled import LargePair
from pyswgpu.plan.pairs import END, PATH, Batch, plan_pairs
from pyswgpu.scoring import Mode


def locate_best_strand(task: Task, queries: Array, targets: Array) -> Located:
    """Against whole targets. The first strand wins a tie."""
    strands = len(task.strands)
    query, target = np.repeat(queries, strands), np.repeat(targets, strands)
    reverse = np.tile(task.strands, len(queries))
    found = locate(task, Pairs(query, target, reverse, 0 * target, task.targets.lengths[target]))
    return found[np.arange(0, len(found), strands) + found.score.reshape(-1, strands).argmax(1)]


def locate(task: Task, pairs: Pairs) -> Located:
    scoring = task.scoring
    rectangles = Rectangles(
        task.queries.letters[pairs.query],
        pairs.reverse,
        task.targets.letters[pairs.target].part(pairs.target_start, pairs.target_stop),
        np.full(len(pairs), _flags(scoring.mode)),
    )
    rows, columns = rectangles.queries.lengths, rectangles.targets.lengths
    kernels = PairKernels(task.device, scoring)
    ends = np.empty(len(pairs), END)
    batches, large = plan_pairs(rows, columns, kernels.shape, task.device.budget, trace=False)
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
    return Located(
        pairs,
        np.where(inside, ends["score"], score),
        np.where(inside, ends["row"], row),
        np.where(inside, ends["column"], column) + pairs.target_start,
    )


def trace(task: Task, located: Located) -> Paths:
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
    )

    kernels = PairKernels(task.device, scoring)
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


def _walks(
    task: Task, kernels: PairKernels, pairs: Pairs, rectangles: Rectangles
) -> Iterator[tuple[Array, Array, Array]]:
    rows, columns = rectangles.queries.lengths, rectangles.targets.lengths
    batches, large = plan_pairs(rows, columns, kernels.shape, task.device.budget, trace=True)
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
    members, jobs = rectangles[batch.members], batch.jobs
    queries, jobs["query"] = staged(members.queries, members.reverse, task.scoring)
    targets, jobs["target"] = staged(members.targets, None, task.scoring)
    jobs["flags"] = members.flags
    with (
        task.in_flight(pairs.query[batch.members], pairs.target[batch.members]),
        task.device.workspace(batch.sizes) as buffers,
    ):
        kernels.upload(buffers, jobs=jobs, queries=queries, targets=targets)
        kernels.launch_fill(buffers, len(jobs))
        task.device.wait()
        yield buffers


def _flags(mode: Mode) -> int:
    return (
        tables.ENDS_IN_CORNER
        | (tables.FREE_LEFT | tables.ENDS_IN_LAST_COLUMN) * mode.free_query_ends
        | (tables.FREE_TOP | tables.ENDS_IN_LAST_ROW) * mode.free_target_ends
    )
