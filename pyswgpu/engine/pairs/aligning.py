"""Given pairs: where the best alignment ends, and its path."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Index, Ragged, starts_of
from pyswgpu.engine.pairs import blocking, tables
from pyswgpu.engine.pairs.kernels import PairKernels
from pyswgpu.engine.pairs.tables import Ends, Pairs, Rectangles, ScoredPairs
from pyswgpu.engine.pairs.tiled import LargePair
from pyswgpu.engine.pairs.walking import Walk
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.scheme import Mode
from pyswgpu.model.tables import Paths
from pyswgpu.plan.pairs import (
    BAND_SHIFT,
    END,
    JOB,
    NO_BAND,
    PATH,
    Dimensions,
    PairBlock,
    plan_pairs,
)


def on_every_strand(task: Task, queries: Array, targets: Array) -> Pairs:
    """Against whole targets. A pair's strands are neighbours."""
    if len(task.strands) > 1:
        queries, targets = np.repeat(queries, 2), np.repeat(targets, 2)
    reverse = np.full(len(queries), task.strands[-1])
    reverse[:: len(task.strands)] = task.strands[0]
    return Pairs(queries, targets, reverse, np.zeros_like(targets), task.targets.lengths[targets])


def better_strands(scores: Array, strands: int) -> Array:
    """Rows of `on_every_strand`. The first strand wins a tie."""
    rows: Array = np.arange(0, len(scores), strands) + scores.reshape(-1, strands).argmax(1)
    return rows


def locate_best_strand(task: Task, queries: Array, targets: Array) -> Ends:
    found = locate(task, on_every_strand(task, queries, targets))
    if len(task.strands) == 1:
        return found
    best = found[better_strands(found.score, 2)]
    best.scored.last_window_start[found.score[::2] == found.score[1::2]] = tables.OTHER_STRAND
    return best


def locate(task: Task, pairs: Pairs, blocked: Ragged | None = None) -> Ends:
    """`blocked` is only for pairs of whole targets."""
    scoring = task.scoring
    flags = np.full(len(pairs), _flags(scoring.mode), np.uint8)
    if not scoring.mode.local:
        flags[pairs.target_start > 0] &= ~np.uint8(tables.FREE_LEFT)
    rectangles = Rectangles(
        task.queries.letters[pairs.query],
        pairs.reverse,
        task.targets.letters[pairs.target].part(pairs.target_start, pairs.target_stop),
        flags,
        np.broadcast_to(NO_BAND, len(pairs)),
        np.broadcast_to(0, len(pairs)),
        blocked or Ragged.blank(len(pairs), np.int64),
    )
    rows, columns = rectangles.queries.lengths, rectangles.targets.lengths
    kernels = PairKernels(task.device, scoring, rectangles, blocking=blocked is not None)
    ends = np.empty(len(pairs), END)
    batches, large = _plan(kernels, rectangles, trace=False)
    for batch in batches:
        with _filled(task, kernels, pairs, rectangles, batch) as (buffers, count):
            found = task.device.download(buffers["ends"], END, count)
        _place(ends, batch.members, found)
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
    return Ends(
        ScoredPairs(pairs, score, pairs.target_start, pairs.target_stop),
        np.where(inside, ends["row"], row),
        np.where(inside, ends["column"], column) + pairs.target_start,
        np.where(inside, ends["last_column"], column) + pairs.target_start,
    )


def trace(task: Task, located: Ends, blocked: Ragged | None = None) -> Paths:
    """Any region that holds the path gives that same path, since a smaller one only lowers the
    scores of the paths that lose. So only the reach of the known score is filled."""
    scoring, pairs = task.scoring, located.pairs
    width = located.column - pairs.target_start
    most_pairs = np.minimum(located.row, width)
    span = scoring.longest_span(most_pairs, located.score)
    rows, columns = np.minimum(located.row, span), np.minimum(width, span)
    flags = np.full(len(pairs), _flags(scoring.mode), np.uint8)
    if scoring.mode.local:  # then a band's edge can hold zeros, as the matrix's own does
        bands = (span - most_pairs).clip(max=NO_BAND)
    else:
        bands = np.broadcast_to(NO_BAND, len(pairs))
        # A border that was moved inwards is not the sequence's free end.
        flags[rows < located.row] &= ~np.uint8(tables.FREE_TOP)
        flags[columns < width] &= ~np.uint8(tables.FREE_LEFT)
    queries = task.queries.letters[pairs.query]
    query_stop = np.where(pairs.reverse, queries.lengths - located.row + rows, located.row)
    rectangles = Rectangles(
        queries.part(query_stop - rows, query_stop),
        pairs.reverse,
        task.targets.letters[pairs.target].part(located.column - columns, located.column),
        flags,
        bands,
        located.score,
        blocking.cropped(
            blocked or Ragged.blank(len(pairs), np.int64),
            located.row - rows,
            rows,
            located.column - columns,
            columns,
        ),
    )

    kernels = PairKernels(task.device, scoring, rectangles, blocking=blocked is not None)
    paths = np.empty(len(pairs), PATH)
    first_runs = np.empty(len(pairs), np.int64)
    runs = [np.empty(0, np.int32)]
    run_count = 0
    for members, some_paths, some_runs in _walks(task, kernels, pairs, rectangles):
        if (differs := some_paths["score"] != located.score[members]).any():
            wrong = pairs[members][differs][:1]
            with task.in_flight(wrong.query, wrong.target):
                task.device.fail("a traceback does not add up to its score")
        _place(paths, members, some_paths)
        first_runs[members] = np.add(some_paths["first_run"], run_count, dtype=np.int64)
        runs.append(some_runs)
        run_count += len(some_runs)

    query_start = located.row - rows + paths["row"]
    query_end, target_end = located.row, located.column
    if pairs.reverse.any():
        mirrored = queries.lengths - query_end, queries.lengths - query_start
        query_start, query_end = np.where(pairs.reverse, mirrored, (query_start, query_end))
    target_start, counts = target_end - columns + paths["column"], paths["runs"].astype(np.int64)
    if not counts.all():
        query_start, query_end, target_start, target_end = (
            column * (counts > 0) for column in (query_start, query_end, target_start, target_end)
        )
    all_runs = runs[1] if len(runs) == 2 else np.concatenate(runs)
    return Paths(
        query_start, query_end, target_start, target_end, Ragged(all_runs, first_runs, counts)
    )


def _place(records: Array, rows: Index, values: Array) -> None:
    """NumPy would copy them field by field."""
    whole = np.dtype((np.void, records.itemsize))
    records.view(whole)[rows] = values.view(whole)


def _plan(
    kernels: PairKernels, rectangles: Rectangles, trace: bool
) -> tuple[Iterator[PairBlock], Array]:
    dimensions = Dimensions(
        rectangles.queries.lengths,
        rectangles.targets.lengths,
        rectangles.bands,
        rectangles.blocked.lengths,
    )
    return plan_pairs(dimensions, kernels.shapes(trace), kernels.device.budget, trace)


def _walks(
    task: Task, kernels: PairKernels, pairs: Pairs, rectangles: Rectangles
) -> Iterator[tuple[Index, Array, Array]]:
    batches, large = _plan(kernels, rectangles, trace=True)
    for batch in batches:
        with _filled(task, kernels, pairs, rectangles, batch) as (buffers, count):
            paths, runs = kernels.walk(buffers, batch.shape, count)
        yield batch.members, paths, runs
    for at in large.tolist():
        with task.in_flight(pairs.query[[at]], pairs.target[[at]]):
            paths, runs = Walk(LargePair(kernels, rectangles, at)).run()
        yield np.array([at]), paths, runs


@contextmanager
def _filled(
    task: Task, kernels: PairKernels, pairs: Pairs, rectangles: Rectangles, batch: PairBlock
) -> Iterator[tuple[dict[str, Buffer], int]]:
    """The buffers after the fill kernel has run, and the number of jobs in them."""
    device, members = task.device, rectangles[batch.members]
    jobs = np.empty(len(members), JOB)
    jobs["rows"], jobs["columns"] = members.queries.lengths, members.targets.lengths
    jobs["flags"], jobs["score"] = members.bands << BAND_SHIFT | members.flags, members.scores
    sizes, on_device, staged = dict(batch.sizes), {}, {}
    for name, field, items, mirrored in (
        ("queries", "query", members.queries, bool(members.reverse.any())),
        ("targets", "target", members.targets, False),
    ):
        if not mirrored and (resident := device.residents.find(items, task.scoring.codes)):
            on_device[name], jobs[field] = resident.buffer, items.starts - resident.extent.start
            del sizes[name]
            continue
        extent = items.extent
        if size := batch.stretch_bytes(name, extent.stop - extent.start, mirrored):
            letters, starts, sizes[name] = items.data[extent], items.starts - extent.start, size
        else:
            letters, starts = items.flat(), starts_of(items.lengths)
        if mirrored:
            starts = np.where(
                members.reverse, 2 * len(letters) + 1 - starts - items.lengths, starts
            )
        staged[name], jobs[field] = (letters, mirrored), starts
    with (
        task.in_flight(pairs.query[batch.members], pairs.target[batch.members]),
        device.workspace(sizes) as own,
    ):
        buffers = own | on_device
        for name, (letters, mirrored) in staged.items():
            device.upload_letters(buffers[name], letters, task.scoring, mirrored)
        kernels.upload(
            buffers,
            batch.shape,
            members.blocked,
            jobs=jobs,
            order=batch.order,
            scratch=batch.scratch,
        )
        kernels.filler(buffers, batch.shape, len(jobs))(len(batch.scratch), 0, 0, 0, 0)
        device.wait()
        yield buffers, len(jobs)


def _flags(mode: Mode) -> int:
    return (
        tables.ENDS_IN_CORNER
        | (tables.FREE_LEFT | tables.ENDS_IN_LAST_COLUMN) * mode.free_query_ends
        | (tables.FREE_TOP | tables.ENDS_IN_LAST_ROW) * mode.free_target_ends
    )
