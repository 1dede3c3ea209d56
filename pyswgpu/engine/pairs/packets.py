"""Runs kernels/align.h on the pairs that one thread, warp or core can take whole.

A *packet* is the buffer that takes the kernel's orders, the scoring and a table of jobs to the
device, and brings the results back. plan/pairs.py explains slots, turns and steps.
"""

import struct
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, starts_of
from pyswgpu.engine.pairs import blocking
from pyswgpu.engine.pairs.kernels import FORWARD, REVERSE, PairKernels
from pyswgpu.engine.pairs.tables import Ends, Jobs
from pyswgpu.model.tables import Paths
from pyswgpu.plan.budget import Budget, rounded
from pyswgpu.plan.pairs import FOUND_COLUMNS, ORDERS_BYTES, Dimensions, PairBlock
from pyswgpu.plan.shapes import PairShape

# These are the bits of a job's outcome, as the kernel defines them. ORDINARY marks DNA whose
# composition needs no discount. The last three are failures: the job ran out of scratch memory, or
# out of steps, or its traceback does not add up to its score.
ON_REVERSE, ORDINARY, NO_ROOM, TOO_LONG, WRONG_PATH = 1, 2, 4, 8, 16
# This has the layout of the kernel's Job.
JOB = np.dtype(
    [("query", "i8"), ("target", "i8")]
    + [(name, "i4") for name in ("rows", "columns", "least", "flags")]
)
GUESSING = 256  # the flag that lets the kernel guess a job's score, and prune by that guess
# No result depends on these two. They are estimates: no benchmark of them is on record.
# An interval that holds all of a side's sequences is uploaded whole, unless it has more than so
# many times their letters.
_INTERVAL_FACTOR = 16
_BLOCKS_FOR_A_CORE = 4  # launched on a CPU, since PoCL deals out a short list of blocks unevenly


def orders(
    jobs: int,
    slots: int,
    wishes: tuple[bool, ...],
    steps: tuple[int, int],
    offsets: tuple[int, ...],
) -> bytes:
    """Returns the bytes of the kernel's Orders struct, which heads a packet.

    `wishes` says whether paths are wanted, and whether the queries and the targets are codes
    already. `steps` has the limits for a launch and for a job. `offsets` has where the jobs, the
    slots and the results lie in the packet.
    """
    return struct.pack("11i4x4q", 0, 0, 0, 0, jobs, slots, 0, *wishes, *steps, *offsets)


def ends_of(found: Array, runs: Array | None) -> Ends:
    """Turns the kernel's columns of results into Ends, which have paths if CIGAR `runs` are
    given."""
    outcome, score, column, *rest = found
    paths = None
    if runs is not None:
        target_start, query_start, query_end, matches, length, drop, first_run, run_count = rest
        all_runs = Ragged(runs, first_run.astype(np.int64), run_count.astype(np.int64))
        ends, ordinary = (query_start, query_end, target_start, column), outcome & ORDINARY > 0
        paths = Paths(*ends, matches, length, drop, ordinary, all_runs)
    return Ends(score.astype(np.int64), outcome & ON_REVERSE > 0, column, paths)


@dataclass(frozen=True)
class _Side:
    """Says where the letters of the queries, or of the targets, come from.

    They are in a buffer that is `resident` on the device, or else in an `interval` of the host's
    letters that is uploaded whole. With neither, each job's own letters are gathered and uploaded.
    """

    resident: Buffer | None
    interval: slice | None

    def staged(self, items: Ragged) -> tuple[Array, Array]:
        """Returns the letters that must be uploaded, and where each item then starts in its
        buffer."""
        if self.interval is None:
            return items.flat(), starts_of(items.lengths)
        return items.data[: 0 if self.resident else None][
            self.interval
        ], items.starts - self.interval.start


class Packets:
    """Sends jobs to the device, a packet at a time, and fetches their results.

    `budget` is what is left for the packets' plans, beside the letters that are uploaded whole.
    `strands` counts the strands that any job names.
    """

    def __init__(self, kernels: PairKernels, jobs: Jobs, paths: bool) -> None:
        self._kernels, self._jobs, self._paths = kernels, jobs, paths
        self.budget: Budget = kernels.device.budget
        either = int(np.bitwise_or.reduce(jobs.flags))
        self.strands = bool(either & FORWARD) + bool(either & REVERSE)
        # Resident queries are codes, and a letter's complement cannot always be told from its code.
        self._sides = self._side(jobs.queries, not either & REVERSE), self._side(jobs.targets, True)

    def _side(self, items: Ragged, as_codes: bool) -> _Side:
        """Chooses where these letters come from, and takes an interval that is uploaded whole off
        the budget. A resident buffer serves only if they may come `as_codes`."""
        residents, codes = self._kernels.device.residents, self._kernels.scoring.codes
        if as_codes and (resident := residents.find(items, codes)):
            return _Side(resident.buffer, resident.extent)
        width, room = items.data.itemsize, self.budget
        size = (items.extent.stop - items.extent.start) * width
        if size > min(_INTERVAL_FACTOR * items.total * width, room.size // 8, room.largest_buffer):
            return _Side(None, None)
        self.budget = replace(room, size=room.size - rounded(size))
        return _Side(None, items.extent)

    def dimensions(self) -> Dimensions:
        """Returns the sizes of the jobs, as the planner needs them."""
        jobs = self._jobs
        carried = np.broadcast_to(0, len(jobs))
        for side, items in zip(self._sides, (jobs.queries, jobs.targets), strict=True):
            carried = carried if side.interval else carried + items.lengths * items.data.itemsize
        for cells in (jobs.forward_blocked, jobs.reverse_blocked):
            carried = carried if cells is None else carried + 8 * cells.lengths + 16
        carried = carried if jobs.band is None else carried + 16
        return Dimensions(jobs.queries.lengths, jobs.targets.lengths, carried, jobs.guessing)

    def staged(
        self, jobs: Jobs, shape: PairShape
    ) -> tuple[Array, dict[str, Array], dict[str, Buffer]]:
        """Returns the kernel's table of some of the jobs. Their letters and blocked cells follow by
        name: the arrays to upload, and the buffers that are resident."""
        count = len(jobs)
        table, arrays, buffers = np.empty(count, JOB), {}, {}
        for name, side, items in zip(
            ("query", "target"), self._sides, (jobs.queries, jobs.targets), strict=True
        ):
            letters, table[name] = side.staged(items)
            if side.resident:
                buffers[name] = side.resident
            else:
                arrays[name] = letters
        table["rows"], table["columns"] = jobs.queries.lengths, jobs.targets.lengths
        table["least"], table["flags"] = jobs.least, jobs.flags | jobs.guessing * np.int32(GUESSING)
        if jobs.forward_blocked is not None and jobs.reverse_blocked is not None:
            cells = Ragged.concatenate([jobs.forward_blocked, jobs.reverse_blocked])
            cells = cells[np.arange(2 * count).reshape(2, count).T.ravel()]
            keys = blocking.kernel_keys(cells, np.repeat(jobs.targets.lengths, 2), shape.rows)
            firsts = np.cumsum(np.append(2 * count + 1, cells.lengths))
            arrays["blocked"] = np.append(firsts, keys)
        if jobs.band is not None:
            arrays["blocked"] = jobs.band.ravel()
        return table, arrays, buffers

    def run(self, jobs: Jobs, block: PairBlock, shape: PairShape) -> tuple[Array, Ends]:
        """Aligns the `jobs` of one planned block. Returns the bits of each one's outcome, and what
        was found."""
        device, count, slots = self._kernels.device, len(jobs), len(block.slots) - 1
        table, arrays, buffers = self.staged(jobs, shape)
        scoring = self._kernels.packed
        jobs_at = ORDERS_BYTES + len(scoring)
        slots_at = jobs_at + table.nbytes
        found_at = slots_at + block.slots.nbytes
        wishes = self._paths, *(side.resident is not None for side in self._sides)
        steps = shape.launch_steps, block.job_steps
        head = orders(count, slots, wishes, steps, (jobs_at, slots_at, found_at)) + scoring

        sizes = {**block.sizes, **{name: array.nbytes for name, array in arrays.items()}}
        with device.workspace(sizes) as own:
            buffers |= own
            packet = buffers["packet"]
            for name, array in arrays.items():
                device.upload(buffers[name], array)
            for offset, array in ((0, np.frombuffer(head, np.uint8)), (jobs_at, table)):
                device.upload(packet, array, offset)
            device.upload(packet, block.slots, slots_at)
            run_count = self._launch(buffers, shape, count, slots)
            columns = FOUND_COLUMNS if self._paths else 3
            found = device.download(packet, np.int32, columns * count, found_at).reshape(-1, count)
            runs_at = found_at + 4 * FOUND_COLUMNS * count
            runs = device.download(packet, np.int32, run_count, runs_at) if self._paths else None
        return found[0], ends_of(found, runs)

    def _launch(self, buffers: dict[str, Buffer], shape: PairShape, count: int, slots: int) -> int:
        """Launches the kernel until every turn has been taken, and returns the number of CIGAR runs
        that it wrote."""
        device, packet, first_turn = self._kernels.device, buffers["packet"], 0
        launch = device.launcher(
            self._kernels.kernel("align", "align", shape),
            *map(buffers.get, ("packet", "query", "target", "scratch", "blocked")),
            status=packet,
        )
        while True:
            launch(slots * _BLOCKS_FOR_A_CORE if shape.vectors and slots > 1 else slots)
            status, _, turns, runs = device.download(packet, np.int32, 4).tolist()
            device.check(status)
            first_turn += slots + turns
            if first_turn * shape.pairs_per_block >= count:
                return int(runs)
            device.upload(packet, np.array([0, 0, 0, runs, count, slots, first_turn], np.int32))
