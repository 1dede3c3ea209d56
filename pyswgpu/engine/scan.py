"""All queries against all targets: the sweep, and the selection that follows it on the device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.arrays import Array, Ragged, begins_group, ranks_in_groups
from pyswgpu.backends.base import Buffer
from pyswgpu.engine import pairs
from pyswgpu.engine.device import Device, Kernel, Resident
from pyswgpu.engine.letters import both_strands
from pyswgpu.engine.tables import OTHER_STRAND, Pairs, ScoredPairs
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan.scans import CANDIDATE, Block
from pyswgpu.plan.shapes import SweepShape, flat_threads
from pyswgpu.scoring import Mode
from pyswgpu.sequences import terminated

_PAIRS_AT_ONCE = 1 << 18
_PARTS_BEFORE_MERGE = 16


@dataclass(frozen=True)
class _Swept:
    """A block whose table of scores lies on the device."""

    block: Block
    queries: Array
    targets: Array
    buffers: dict[str, Buffer]


def best_targets(task: Task, queries: Array, top: int, min_scores: Array) -> ScoredPairs:
    """These queries' `top` best targets (0 for all) that reach their `min_scores`, ranked.
    A pair's stretch of the target holds its best alignment."""
    parts = [ScoredPairs.empty()]

    def keep(part: ScoredPairs) -> None:
        parts.append(part)
        if top and len(parts) > _PARTS_BEFORE_MERGE:
            parts[:] = [_ranked(parts, top)]

    _scan(
        task,
        queries,
        top,
        lambda swept: keep(_select(task, swept, top, min_scores)),
        lambda scored: keep(scored[scored.score >= min_scores[scored.pairs.query]]),
    )
    return _ranked(parts, top)


def all_scores(task: Task) -> Array:
    """Queries by targets."""
    table = np.empty((len(task.queries), len(task.targets)), np.int32)

    def from_sweep(swept: _Swept) -> None:
        queries, targets = swept.queries, swept.targets
        _fold(task, swept, None)
        scores = task.device.download(
            swept.buffers["scores"], np.int32, len(queries) * len(targets)
        )
        scores = scores.reshape(len(queries), len(targets))
        if swept.block.pieces.starts[0] > task.targets.letters.starts[targets[0]]:
            scores[:, 0] = np.maximum(scores[:, 0], table[queries, targets[0]])  # earlier windows
        if targets[-1] - targets[0] + 1 == len(targets):
            table[queries, targets[0] : targets[-1] + 1] = scores
        else:
            table[np.ix_(queries, targets)] = scores

    def from_pairs(scored: ScoredPairs) -> None:
        table[scored.pairs.query, scored.pairs.target] = scored.score

    _scan(task, np.arange(len(task.queries)), None, from_sweep, from_pairs)
    return table


def _scan(
    task: Task,
    query_rows: Array,
    top: int | None,
    take_swept: Callable[[_Swept], None],
    take_scored: Callable[[ScoredPairs], None],
) -> None:
    device, queries = task.device, task.queries.letters[query_rows]
    resident = device.resident(task.targets.letters, task.scoring)
    extent, budget = resident.extent if resident else None, device.budget
    for group in scans.classify(queries, task.targets.letters, task.scoring, device.info, budget):
        group_rows, members = query_rows[group.queries], queries[group.queries]
        if len(group.pieces) and group_rows[-1] - group_rows[0] >= len(group_rows):
            members = terminated(members)  # close up the records between them
        for block in scans.blocks(members, group, task.strands, top, extent, budget):
            rows, targets = group_rows[block.queries], block.pieces.target[block.first_pieces[:-1]]
            with task.in_flight(rows, targets), device.workspace(block.sweep.sizes) as buffers:
                _sweep(task, block, members[block.queries], resident, buffers)
                take_swept(_Swept(block, rows, targets, buffers))
        for rows, targets in _combinations(group_rows, group.unswept):
            take_scored(pairs.locate_best_strand(task, rows, targets).scored)


def _combinations(queries: Array, targets: Array) -> Iterator[tuple[Array, Array]]:
    total = len(queries) * len(targets)
    for start in range(0, total, _PAIRS_AT_ONCE):
        query, target = np.divmod(
            np.arange(start, min(start + _PAIRS_AT_ONCE, total)), len(targets)
        )
        yield queries[query], targets[target]


def sweep_constants(shape: SweepShape, mode: Mode, transposed: bool) -> dict[str, int]:
    free = (mode.free_query_ends, mode.free_target_ends)
    return {
        "SCORE_BITS": shape.bits,
        "TAPES": shape.tapes,
        "ROWS": shape.rows,
        "LANES": shape.lanes,
        "THREADS": shape.threads,
        "RESIDENT_BLOCKS": shape.resident_blocks,
        "LETTERS": shape.letters,
        "LOCAL": mode.local,
        "FREE_ROW_ENDS": free[transposed],
        "FREE_COLUMN_ENDS": free[not transposed],
    }


def _sweep(
    task: Task, block: Block, queries: Ragged, resident: Resident | None, buffers: dict[str, Buffer]
) -> None:
    device, scoring, sweep = task.device, task.scoring, block.sweep
    constants = sweep_constants(sweep.shape, scoring.mode, sweep.transposed)
    file = "sweep" if device.info.wavefront else "sweep_cpu"
    kernel = device.kernel(file, "sweep", constants, sweep.shape.profile_bytes)

    codes = both_strands(queries.data[queries.extent()], scoring, any(task.strands))
    sides = [device.upload(buffers["queries"], codes), resident.buffer if resident else None]
    if not resident:
        letters = task.targets.letters.data[block.target_extent]
        sides[1] = device.upload_letters(buffers["targets"], letters, scoring)
    strides = [len(block.pieces), 1]
    matrix = (scoring.matrix.T if sweep.transposed else scoring.matrix).copy()
    # Padding rows must repeat the top border: along a diagonal if it is free, else along a gap.
    matrix[0] = 0 if constants["FREE_COLUMN_ENDS"] else -scoring.open - scoring.extend
    if sweep.transposed:
        sides.reverse()
        strides.reverse()
    arrays = (
        sides[0],
        device.upload(buffers["spans"], sweep.spans),
        device.upload(buffers["slots"], sweep.slots),
        device.upload(buffers["band_tiles"], sweep.band_tiles),
        sides[1],
        device.upload(buffers["segments"], sweep.segments),
        device.upload(buffers["matrix"], matrix),
        buffers["edges"],
        buffers["table"],
    )
    gap_words = [
        -cost & 0xFFFFFFFF if sweep.shape.bits == 32 else (-cost & 0xFFFF) * 0x10001
        for cost in (scoring.open + scoring.extend, scoring.extend)
    ]
    for launch in sweep.launches():
        device.run(
            kernel,
            launch.blocks,
            *arrays,
            device.zero(buffers["count"]),
            *strides,
            *(scoring.open, scoring.extend, *gap_words),
            *(launch.bands.start, len(launch.bands), launch.bundles.start, len(launch.bundles)),
            *(launch.tiles.start, launch.tiles.stop, launch.edge_stride),
        )


def _selection_kernel(device: Device, name: str) -> Kernel:
    return device.kernel("select", name, {"THREADS": flat_threads(device.info)})


def _fold(task: Task, swept: _Swept, min_scores: Array | None) -> None:
    """Into keys, or without `min_scores` into bare scores."""
    device, buffers = task.device, swept.buffers
    queries, targets = len(swept.queries), len(swept.targets)
    if min_scores is not None:
        device.upload(buffers["min_scores"], min_scores[swept.queries])
    device.run_threads(
        _selection_kernel(device, "fold"),
        queries * targets,
        buffers["table"],
        device.upload(buffers["first_pieces"], swept.block.first_pieces),
        *(buffers.get(name) for name in ("min_scores", "keys", "scores")),
        *(queries, targets, len(task.strands), min_scores is None),
    )


def _select(task: Task, swept: _Swept, top: int, min_scores: Array) -> ScoredPairs:
    device, buffers, queries = task.device, swept.buffers, len(swept.queries)
    _fold(task, swept, min_scores)
    keys, spare, width = buffers["keys"], buffers["kept"], len(swept.targets)
    for shares in swept.block.rounds:
        kernel = _selection_kernel(device, "keep_best")
        device.run_threads(kernel, queries * shares, keys, spare, queries, width, shares, top)
        keys, spare, width = spare, keys, shares * top
    count = device.zero(buffers["count"])
    device.run_threads(
        _selection_kernel(device, "collect"),
        queries * width,
        *(buffers["table"], buffers["first_pieces"], keys, buffers["candidates"], count),
        *(queries, len(swept.targets), len(task.strands), width),
    )
    found = device.download(buffers["candidates"], CANDIDATE, device.download_count(count))

    place = ~found["key"] & 0xFFFFFFFF
    first, last = swept.block.pieces[place >> 1], swept.block.pieces[found["last_tied"]]
    origin = task.targets.letters.starts[first.target]
    start, last_start = first.starts - origin, last.starts - origin
    reverse = np.array(task.strands)[place & 1]
    return ScoredPairs(
        Pairs(swept.queries[found["query"]], first.target, reverse, start, start + first.lengths),
        found["key"] >> 32,
        np.where(found["last_tied"] < 0, OTHER_STRAND, last_start),
        last_start + last.lengths,
    )


def _ranked(parts: list[ScoredPairs], top: int) -> ScoredPairs:
    """By query, then score descending, then target."""
    found = ScoredPairs.concatenate([part for part in parts if len(part)] or parts)
    if sum(map(bool, parts)) > 1 and found.pairs.target_start.any():
        found = _windows_merged(found)
    found = found[np.lexsort((found.pairs.target, -found.score, found.pairs.query))]
    return found[ranks_in_groups(found.pairs.query) < top] if top else found


def _windows_merged(found: ScoredPairs) -> ScoredPairs:
    """One row for each pair, whose windows may have been in different blocks."""
    at = found.pairs
    found = found[np.lexsort((at.target_start, at.reverse, -found.score, at.target, at.query))]
    begins = begins_group(found.pairs.query, found.pairs.target)
    firsts = np.flatnonzero(begins)
    best = firsts[np.cumsum(begins) - 1]
    tied = found.score == found.score[best]
    same_strand = found.pairs.reverse == found.pairs.reverse[best]
    starts = np.where(same_strand, found.last_window_start, OTHER_STRAND)
    return replace(
        found[firsts],
        last_window_start=np.maximum.reduceat(starts * tied, firsts),
        last_window_stop=np.maximum.reduceat(found.last_window_stop * tied, firsts),
    )
