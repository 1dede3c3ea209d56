"""Runs the sweep block by block, and the kernels that read its table of scores on the device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import Buffer, Packing
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.device.programs import Kernel
from pyswgpu.device.residents import Resident
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs, ScoredPairs
from pyswgpu.engine.search import near
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import terminated
from pyswgpu.plan import bounds, classes, scans
from pyswgpu.plan.bounds import Bound
from pyswgpu.plan.scans import PICK, Block, Filling
from pyswgpu.plan.shapes import SweepShape, flat_threads

# Pairs too long for the sweep are handed on this many at a time, to limit the host's memory. No
# result depends on it, and no benchmark for it is on record.
_PAIRS_AT_ONCE = 1 << 18
_EXACT = {"BOUND": False, "SHARED_ROWS": 1, "ZERO": 0}
_FREE_ENDS = "FREE_ROW_START", "FREE_ROW_END", "FREE_COLUMN_START", "FREE_COLUMN_END"


@dataclass(frozen=True)
class Swept:
    """Describes a block that has been swept, and whose table of scores lies on the device.
    `queries` and `targets` are the rows that its sequences have in the task."""

    block: Block
    queries: Array
    targets: Array
    buffers: dict[str, Buffer]

    def pairs(self, task: Task, queries: Array, strands: Array, pieces: Array) -> Pairs:
        """Returns the pairs that some cells of the table stand for. A cell is given by the indices
        of its query and its piece within the block, and of its strand in `task.strands`."""
        chosen = self.block.pieces[pieces]
        start = chosen.starts - task.targets.letters.starts[chosen.target]
        reverse = np.array(task.strands)[strands]
        return Pairs(self.queries[queries], chosen.target, reverse, start, start + chosen.lengths)


def scan(
    task: Task,
    query_rows: Array,
    top: int | None,
    take_swept: Callable[[Swept], None],
    take_pairs: Callable[[Pairs], None],
    *,
    bound: Bound | None = None,
    identity: float | None = None,
    warm_up: classes.WarmUp | None = None,
    skipped: Array | None = None,
    filling: Filling | None = None,
) -> None:
    """Sweeps the queries in `query_rows` against the targets, and hands every pair to a callback.

    `take_swept` gets each block while its table is on the device. `take_pairs` gets the pairs that
    are too long for the sweep, unscored. `top` sizes a block's buffers: for that many targets a
    query, for every hit if it is 0, or for every score if it is None.

    With a `bound` the tables hold upper bounds, and with an `identity` those of near.py. A
    `warm_up` lets the windows of long targets overlap less. `skipped` marks targets to leave out,
    beside those that the task is not `among`. A `filling` says if bounds are read in another way.
    """
    device, queries = task.device, task.queries.letters[query_rows]
    resident = device.resident(task.targets.letters, task.scoring)
    extent, budget = resident.extent if resident else None, device.budget
    letters = task.targets.letters
    exact = Filling.NOTED if task.notebook else Filling.EXACT
    filling = filling or (Filling.NEAR if identity else Filling.BOUND if bound else exact)
    for group in classes.classify(
        queries, letters, task.scoring, device.info, budget, bound, warm_up, bool(task.notebook)
    ):
        group = task.among.narrowed(group, letters)
        if skipped is not None:
            pieces, unswept = group.pieces[~skipped[group.pieces.target]], group.unswept
            group = replace(group, pieces=pieces, unswept=unswept[~skipped[unswept]])
        group_rows, members = query_rows[group.queries], queries[group.queries]
        if len(group.pieces) and group_rows[-1] - group_rows[0] >= len(group_rows):
            members = terminated(members)  # close up the records between them
        for block in scans.blocks(members, group, task.strands, top, extent, budget, filling):
            rows, targets = group_rows[block.queries], block.pieces.targets
            sizes = dict(block.sweep.sizes)
            edges = {"edges": sizes.pop("edges")}
            with task.in_flight(rows, targets), device.workspace(sizes) as buffers:
                some = members[block.queries]
                sides = _uploaded(task, block, some, resident, buffers)
                if identity:
                    near.fill(task, block, some, sides, buffers, identity)
                else:
                    with device.workspace(edges) as scratch:
                        _sweep(task, block, sides, buffers | scratch, bound)
                take_swept(Swept(block, rows, targets, buffers))
        for rows, targets in _combinations(group_rows, group.unswept):
            take_pairs(aligning.whole_pairs(task, rows, targets))


def _combinations(queries: Array, targets: Array) -> Iterator[tuple[Array, Array]]:
    """Yields every pair of these queries and targets, a limited number at a time."""
    total = len(queries) * len(targets)
    for start in range(0, total, _PAIRS_AT_ONCE):
        query, target = np.divmod(
            np.arange(start, min(start + _PAIRS_AT_ONCE, total)), len(targets)
        )
        yield queries[query], targets[target]


def sweep_constants(
    shape: SweepShape,
    scoring: Scoring,
    transposed: bool,
    bound: Bound | None,
    warming: bool = False,
    fixed_gaps: bool = False,
) -> dict[str, int]:
    """Returns the constants with which the sweep kernel is compiled.

    If `transposed`, the targets are the rows of the matrix. `warming` is for windows with a
    warm-up. With `fixed_gaps`, as with any `bound`, the gap costs are compiled in.
    """
    assert not scoring.has_long_gaps, "the sweep has only one pair of gap costs"
    mode, costs = scoring.mode, {"OPEN": scoring.open, "EXTEND": scoring.extend}
    free = mode.free[2:] + mode.free[:2] if transposed else mode.free
    return {
        "SCORE_BITS": shape.bits,
        "IN_FLOATS": shape.packing.in_floats,
        "FLOAT_MAXIMUM": shape.packing is Packing.FLOATS,
        "TAPES": shape.tapes << shape.folded,
        "ROWS": shape.rows,
        "LANES": shape.group_threads,
        "THREADS": shape.threads,
        "RESIDENT_BLOCKS": shape.resident_blocks,
        "LETTERS": shape.letters,
        "LOCAL": mode.local,
        "FOLDED": shape.folded,
        "POSITIONAL": shape.positional,
        "LOOKING_UP": shape.looking_up,
        "WARMING": warming,
        "PART_ROWS": shape.part_rows,
        **dict(zip(_FREE_ENDS, free, strict=True)),
        **(bound.constants(scoring, shape.bits) if bound else _EXACT),
        **(costs if bound or fixed_gaps else {}),
    }


def _uploaded(
    task: Task, block: Block, queries: Ragged, resident: Resident | None, buffers: dict[str, Buffer]
) -> list[Buffer]:
    """Puts a block's letters on the device, unless they are there already. Returns the buffers with
    the codes of the queries and of the targets."""
    device, scoring = task.device, task.scoring
    letters = queries.data[queries.extent]
    if scoring.positional:
        device.upload(buffers["queries"], letters)
    else:
        device.upload_letters(buffers["queries"], letters, scoring, mirrored=any(task.strands))
    if not resident:
        letters = task.targets.letters.data[block.target_extent]
        device.upload_letters(buffers["targets"], letters, scoring)
    return [buffers["queries"], resident.buffer if resident else buffers["targets"]]


def _sweep(
    task: Task, block: Block, sides: list[Buffer], buffers: dict[str, Buffer], bound: Bound | None
) -> None:
    """Launches the sweep kernel until the block's table is full."""
    device, scoring, sweep = task.device, task.scoring, block.sweep
    # Gap costs in registers slow a GPU by an eighth.
    fixed_gaps = device.info.wavefront and sweep.cells >= LIMITS.fixed_gap_cells
    constants = sweep_constants(
        sweep.shape, scoring, sweep.transposed, bound, bool(block.warm_up), fixed_gaps
    )
    file = "sweep" if device.info.wavefront else "sweep_cpu"
    kernel = device.kernel(file, "sweep", constants, sweep.shape.profile_bytes)

    strides = [len(block.pieces), 1]
    matrix = (scoring.matrix.T if sweep.transposed else scoring.matrix).copy()
    # Padding rows must repeat the top border: along a diagonal if it is free, else along a gap.
    matrix[0] = 0 if constants["FREE_COLUMN_START"] else -scoring.open - scoring.extend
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
    gap_words = [_word(-cost - scoring.extend, sweep.shape) for cost in (scoring.open, 0)]
    ceiling = bounds.ceiling(scoring, sweep.shape.exact_bits)
    for launch in sweep.launches():
        if sweep.cells >= LIMITS.yielding_cells[device.info.planned_as]:
            device.step_aside()
        device.run(
            kernel,
            launch.blocks,
            *arrays,
            device.zero(buffers["count"]),
            *strides,
            *(scoring.open, scoring.extend, *gap_words, ceiling),
            *(launch.bands.start, len(launch.bands), launch.bundles.start, len(launch.bundles)),
            *(launch.tiles.start, launch.tiles.stop, launch.edge_stride),
        )


def _word(score: int, shape: SweepShape) -> int:
    """Returns 32 bits that hold the score in each of their cells."""
    if shape.packing.in_floats:  # as in kernels/floats.h
        score = int(np.float16(score / 2048).view(np.uint16))
    return score & 0xFFFFFFFF if shape.bits == 32 else (score & 0xFFFF) * 0x10001


def table_kernel(device: Device, name: str) -> Kernel:
    """Returns one of the kernels of kernels/select.h, which read the sweep's table."""
    return device.kernel("select", name, {"THREADS": flat_threads(device.info)})


def fold(task: Task, swept: Swept, min_scores: Array | None) -> None:
    """Reduces the table on the device to one value for each query and target: the best over its
    strands and windows. Without `min_scores` that is a bare score. With them it is a sort key that
    also names the piece and strand, and pairs below their query's threshold are left out."""
    device, buffers = task.device, swept.buffers
    queries, targets = len(swept.queries), len(swept.targets)
    if min_scores is not None:
        device.upload(buffers["min_scores"], min_scores[swept.queries])
    device.run_threads(
        table_kernel(device, "fold"),
        queries * targets,
        buffers["table"],
        device.upload(buffers["first_pieces"], swept.block.pieces.firsts),
        *(buffers.get(name) for name in ("min_scores", "keys", "scores")),
        *(queries, targets, len(task.strands), min_scores is None),
    )


def select(task: Task, swept: Swept, top: int, min_scores: Array) -> ScoredPairs:
    """Returns each query's `top` best targets in the block (0 for all) that reach its threshold, in
    any order. They are picked on the device, so that only they are downloaded."""
    device, buffers, queries = task.device, swept.buffers, len(swept.queries)
    fold(task, swept, min_scores)
    keys, spare, width = buffers["keys"], buffers["kept"], len(swept.targets)
    for shares in swept.block.rounds:
        kernel = table_kernel(device, "keep_best")
        device.run_threads(kernel, queries * shares, keys, spare, queries, width, shares, top)
        keys, spare, width = spare, keys, shares * top
    count = device.zero(buffers["count"])
    device.run_threads(
        table_kernel(device, "collect"),
        queries * width,
        *(keys, buffers["picks"], count, queries, width),
    )
    found = device.download(buffers["picks"], PICK, device.download_count(count))

    piece_and_strand = ~found["key"] & 0xFFFFFFFF
    return ScoredPairs(
        swept.pairs(task, found["query"], piece_and_strand & 1, piece_and_strand >> 1),
        found["key"] >> 32,
    )
