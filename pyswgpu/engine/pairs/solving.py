"""Aligns any pairs, by giving each to the smallest shape of the pair kernels that can take it.

On a GPU that is a thread, then a warp; on a CPU it is a core. What is too large for those goes to
the tiles of large.py. All of them *prune*: they leave out the cells from which no path can reach
the pair's threshold.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Index, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import anchors, large
from pyswgpu.engine.pairs.kernels import (
    FORWARD,
    FREE_LEFT,
    NO_SCORE,
    REVERSE,
    Blocking,
    PairKernels,
    flags_of,
    strand_flags,
)
from pyswgpu.engine.pairs.packets import NO_ROOM, TOO_LONG, WRONG_PATH, Packets, ends_of
from pyswgpu.engine.pairs.tables import Ends, Jobs, Pairs
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.scheme import MODES, Scoring, Ties
from pyswgpu.plan.pairs import FOUND_COLUMNS, LOG_SHARES, plan_pairs
from pyswgpu.plan.shapes import for_long_pairs

# A local score is not guessed if its upper bound is below this share of a perfect score, since a
# guess would then prune few cells. No result depends on it, and no benchmark of it is on record.
_GUESSED_SHARE = 0.15


def solve(
    task: Task,
    pairs: Pairs,
    least: Array | int = NO_SCORE,
    *,
    paths: bool = False,
    either_strand: bool = False,
    guessing: bool = True,
    bounds: Array | None = None,
    blocked: tuple[Ragged, Ragged] | None = None,
    band: Array | None = None,
    rows: tuple[Array, Array] | None = None,
) -> Ends:
    """Returns the score and end of each pair's best alignment, in the whole sequences' coordinates.

    - `least` is the threshold. A score below it need not be exact, and gets no traceback.
    - `paths` asks for the tracebacks.
    - `either_strand` tries each of the task's strands, in place of the pair's own.
    - `guessing` prunes by a guess at each score, and tries again if that was too high. Without it,
      `least` should be near the score.
    - `bounds` are upper bounds on the scores, which show where guessing is in vain.
    - `blocked` has the cells at which no letters may be aligned, for the forward and for the
      reverse strand.
    - `band` instead blocks the cells from one diagonal to another. A diagonal is a position in the
      target minus a position in the query's interval.
    - `rows` has the starts and stops of the queries' intervals, if they are not aligned whole.
    """
    if not len(pairs):
        return ends_of(
            np.zeros((FOUND_COLUMNS, 0), np.int32), np.zeros(0, np.int32) if paths else None
        )
    jobs = jobs_of(task, pairs, least, blocked, rows, either_strand)
    guessed = np.broadcast_to(guessing, len(pairs))
    if bounds is not None and task.scoring.mode.local:
        highest = np.minimum(jobs.queries.lengths, jobs.targets.lengths) * task.scoring.best_pair
        guessed = guessed & (bounds >= _GUESSED_SHARE * highest)
    band = None if band is None else band - pairs.target_start[:, None]
    ends = solve_jobs(task, pairs, task.scoring, replace(jobs, guessing=guessed, band=band), paths)
    return in_whole_sequences(ends, pairs.target_start, rows[0] if rows else None)


def jobs_of(
    task: Task,
    pairs: Pairs,
    least: Array | int,
    blocked: tuple[Ragged, Ragged] | None,
    rows: tuple[Array, Array] | None,
    either_strand: bool = False,
) -> Jobs:
    """Returns the pairs as jobs whose scores are not guessed. The arguments are as for `solve`."""
    flags = np.full(len(pairs), flags_of(task.scoring.mode), np.uint8)
    flags |= strand_flags(task.strands) if either_strand else _own_strands(pairs.reverse)
    targets = task.targets.letters[pairs.target].part(pairs.target_start, pairs.target_stop)
    if not task.scoring.mode.local and pairs.target_start.any():
        flags[pairs.target_start > 0] &= ~np.uint8(FREE_LEFT)
    least = np.broadcast_to(np.clip(least, NO_SCORE, 2**31 - 1), len(pairs))
    queries = task.queries.letters[pairs.query]
    queries = queries.part(*rows) if rows else queries
    guessing, (forward, reverse) = np.broadcast_to(False, len(pairs)), blocked or (None, None)
    return Jobs(queries, targets, flags, least, guessing, forward, reverse, None)


def solve_jobs(task: Task, pairs: Pairs, scoring: Scoring, jobs: Jobs, paths: bool) -> Ends:
    """Aligns the jobs, and returns their results in the jobs' order. `pairs` only name them, in
    case of a fault."""
    longest = jobs.queries.longest, jobs.targets.longest
    blocking = Blocking.NONE if jobs.forward_blocked is None else Blocking.BY_KEYS
    blocking = blocking if jobs.band is None else Blocking.BY_BAND
    kernels = PairKernels(task.device, scoring, *longest, blocking)
    rows, parts = zip(*_solved(task, pairs, kernels, jobs, paths), strict=True)
    ends = Ends.concatenate(parts)
    if len(rows) > 1 or not isinstance(rows[0], slice):
        every = np.arange(len(pairs))
        indices = np.empty_like(every)
        indices[np.concatenate([every[some] for some in rows])] = every
        ends = ends[indices]
    return ends


def _own_strands(reverse: Array) -> Array:
    return np.where(reverse, np.uint8(REVERSE), np.uint8(FORWARD))


def _solved(
    task: Task, pairs: Pairs, kernels: PairKernels, jobs: Jobs, paths: bool
) -> Iterator[tuple[Index, Ends]]:
    """Yields the numbers of some jobs and their results, until every job is done.

    The jobs are offered to each shape in turn, and to the widest with ever more scratch memory.
    Those that are left go to the tiles.
    """
    packets = Packets(kernels, jobs, paths)
    dimensions, (*small, widest) = packets.dimensions(), kernels.shapes
    widest = for_long_pairs(widest, len(jobs), jobs.queries.total)
    attempts = [(shape, 1.0) for shape in small] + [(widest, each) for each in LOG_SHARES]
    left = np.arange(len(jobs))
    too_long: list[Array] = []
    for shape, share in attempts:
        if not len(left):
            break
        some, whole = left, len(left) == len(jobs)
        blocks, skipped = plan_pairs(
            dimensions if whole else dimensions[some],
            shape,
            share,
            packets.budget,
            packets.strands,
            paths,
        )
        unsolved = [some[skipped]]
        for block in blocks:
            rows = block.members if whole else some[block.members]
            with task.in_flight(pairs.query[rows], pairs.target[rows]):
                outcomes, ends = packets.run(jobs[rows], block, shape)
            if outcomes.max() >= NO_ROOM:
                rows = some[block.members]
                check_paths(task, pairs, rows[outcomes & WRONG_PATH > 0])
                unsolved.append(rows[outcomes & NO_ROOM > 0])
                (too_long if shape is widest else unsolved).append(rows[outcomes & TOO_LONG > 0])
                rows, ends = rows[outcomes < NO_ROOM], ends[outcomes < NO_ROOM]
            yield rows, ends
        left = np.sort(np.concatenate(unsolved))
    for rows in large.groups(jobs, np.concatenate([left, *too_long])):
        with task.in_flight(pairs.query[rows], pairs.target[rows]):
            some_jobs = jobs[rows]
            bounds, reverse = _lower_bounds(task, pairs[rows], kernels, some_jobs)
            least = np.maximum(bounds, some_jobs.least)
            ends = large.solve(kernels, replace(some_jobs, least=least), paths, reverse)
            if (ends.score < bounds)[bounds == least].any():
                task.device.fail("its score is below that of a known alignment")
        yield rows, ends


def _lower_bounds(
    task: Task, pairs: Pairs, kernels: PairKernels, jobs: Jobs
) -> tuple[Array, Array]:
    """Returns the scores of cheap alignments through anchors, and whether each is on the reverse
    strand. A job for which none is tried gets NO_SCORE."""
    bounds, reverse = np.full(len(jobs), NO_SCORE), np.zeros(len(jobs), bool)
    end_to_end = replace(kernels.scoring, mode=MODES["global"], ties=Ties())
    worth_it = jobs.queries.lengths * jobs.targets.lengths >= LIMITS.anchored_cells
    worth_it &= jobs.guessing & (not kernels.blocking and not kernels.scoring.positional)
    chosen = np.flatnonzero(worth_it & end_to_end.fits(32, jobs.queries, jobs.targets.lengths))
    if not len(chosen):
        return bounds, reverse
    pieces = []
    for at in chosen.tolist():
        job = jobs[at : at + 1]
        route = anchors.route(job.queries.item(0), job.targets.item(0), job.flags[0], end_to_end)
        pieces.append(route.pieces(job.queries, job.targets))
        reverse[at] = route.reverse
    counts = [len(queries) for queries, _ in pieces]
    owners = np.repeat(chosen, counts)
    flags = flags_of(end_to_end.mode) | _own_strands(reverse[owners])
    queries, targets = (_of_one_array(side) for side in zip(*pieces, strict=True))
    least, guessing = (np.broadcast_to(each, len(owners)) for each in (NO_SCORE, True))
    all_pieces = Jobs(queries, targets, flags, least, guessing, None, None, None)
    scores = solve_jobs(task, pairs[owners], end_to_end, all_pieces, paths=False).score
    for at, own in zip(chosen.tolist(), np.split(scores, np.cumsum(counts)[:-1]), strict=True):
        bounds[at] = anchors.score_of(own, kernels.scoring.mode.local)
    return bounds, reverse


def _of_one_array(parts: tuple[Ragged, ...]) -> Ragged:
    """Joins lists of intervals that all lie in the same array, without copying the letters."""
    starts = np.concatenate([part.starts for part in parts])
    return Ragged(parts[0].data, starts, np.concatenate([part.lengths for part in parts]))


def check_paths(task: Task, pairs: Pairs, wrong: Array) -> None:
    """Reports a fault if there is any pair whose traceback did not add up to its score."""
    if len(wrong):
        with task.in_flight(pairs.query[wrong[:1]], pairs.target[wrong[:1]]):
            task.device.fail(large.WRONG_PATH)


def in_whole_sequences(ends: Ends, starts: Array, first_rows: Array | None) -> Ends:
    """Moves coordinates from intervals to the whole sequences. The targets' intervals begin at
    `starts`, and the queries' at `first_rows`. An empty path stays at 0 in the target."""
    if first_rows is not None and ends.paths is not None:
        ends = replace(ends, paths=ends.paths.further_down(first_rows))
    if not starts.any():
        return ends
    if (paths := ends.paths) is not None:
        moved = starts * (paths.length > 0)
        paths = replace(
            paths, target_start=paths.target_start + moved, target_end=paths.target_end + moved
        )
    return replace(ends, column=ends.column + starts, paths=paths)
