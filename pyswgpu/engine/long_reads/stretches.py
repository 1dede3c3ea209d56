"""Cuts alignments into the *stretches* whose seeds the kernels of counting.h look at."""

from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, ranks_within
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.ruler import Ruler
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.plan.long_reads import COUNTING_BYTES, STRETCH, STRETCH_SEEDS

_FARTHEST = 2**31 - 1  # of a diagonal


@dataclass(frozen=True)
class Stretches:
    """Each belongs to the alignment `owner`, and has its `rows` from `row` on."""

    owner: Array
    row: Array
    rows: Array
    tasks: Array
    letters: Ragged
    runs: Ragged

    def work(self, kernel: str, *outputs: Output) -> Work:
        return Work(kernel, self.tasks, self.letters, self.runs, outputs, COUNTING_BYTES)


def of(
    job: Job, alignments: Alignments, seed_letters: Array, reach: Array, clips: tuple[Array, Array]
) -> Stretches:
    """A diagonal is near if it lies within `reach` of those between an alignment's corners. `clips`
    are the rows before and after each alignment that its outer stretches take in."""
    size = STRETCH_SEEDS * seed_letters
    counts = -(-alignments.boxes.rows // size)
    owner, rank = np.repeat(np.arange(len(counts)), counts), ranks_within(counts)
    whole, runs = alignments.boxes[owner], alignments.runs[owner]
    row = whole.row + rank * size[owner]
    row_end, is_first, is_last = (
        np.minimum(row + size[owner], whole.row_end),
        rank == 0,
        rank == counts[owner] - 1,
    )

    first, stop, run_row, run_column = (
        0 * owner,
        runs.lengths.copy(),
        whole.row.copy(),
        whole.column.copy(),
    )
    ruler, inner = Ruler(job, alignments[counts > 1]), np.flatnonzero(~is_first)
    which = (np.cumsum(counts > 1) - 1)[owner[inner]]
    run = ruler.run_after(which, row[inner])
    first[inner], (run_row[inner], run_column[inner]) = (
        run - ruler.runs.starts[which],
        ruler.start_of(which, run),
    )
    stop[inner - 1] = first[inner] + (run_row[inner] < row[inner])

    before, after = clips[0][owner] * is_first, clips[1][owner] * is_last
    record_ends = job.task.targets.lengths[whole.record]
    boxes = replace(
        whole, row=row - before, row_end=row_end + after, column=0 * row, column_end=record_ends
    )
    tasks, ends = (
        job.records(boxes, STRETCH),
        (whole.column - whole.row, whole.column_end - whole.row_end),
    )
    tasks["first_near"] = (np.minimum(*ends) - reach[owner] + row).clip(-size[owner])
    tasks["last_near"] = (np.maximum(*ends) + reach[owner] + row).clip(max=_FARTHEST)
    tasks["before"], tasks["after"], tasks["ends"] = before, after, is_first + 2 * is_last
    tasks["run_row"], tasks["run_diagonal"] = run_row - row, run_column - run_row + row
    tasks["seed_letters"], tasks["bin_bits"] = seed_letters[owner], bit_lengths(reach)[owner]
    return Stretches(
        owner, row, row_end - row, tasks, job.letters_of(boxes), runs.part(first, stop)
    )


def bit_lengths(numbers: Array) -> Array:
    """Returns the bits of each number, which unlike a logarithm are the same on every machine."""
    return np.asarray(np.frexp(numbers)[1], np.int64)
