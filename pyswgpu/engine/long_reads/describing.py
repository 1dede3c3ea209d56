"""Has the device spell each piece's CIGAR and MD, in parts that are small enough for one thread."""

from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, begins_group
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.long_reads.launching import Job, Output, Work
from pyswgpu.engine.long_reads.tables import Alignments
from pyswgpu.model.ambiguity import PLAINLY_SPELLED
from pyswgpu.model.cigars import DELETION, IDENTICAL, INSERTION, MISMATCH
from pyswgpu.plan.long_reads import DESCRIBED, PART

_SPELLED = np.frombuffer(PLAINLY_SPELLED, np.uint8)
# The most bytes that a run takes in both texts, and that each letter of an edit takes beside those.
_FOR_A_RUN, _FOR_AN_EDIT = 20, 2
_FOR_THE_END = 20


def described(job: Job, pieces: Alignments, edits: Array) -> tuple[Ragged, Ragged]:
    """Returns the CIGARs, without clips and with M for any pair of letters, and the values of
    MD."""
    sizes = _FOR_A_RUN * pieces.runs.lengths + _FOR_AN_EDIT * edits
    is_whole = sizes <= LIMITS.described_bytes
    tasks = job.records(pieces.boxes, PART)
    tasks["is_last"] = True
    texts = _spelled(job, tasks[is_whole], pieces.runs[is_whole], sizes[is_whole])
    if is_whole.all():
        return texts
    tasks, runs, sizes = _parts(tasks[~is_whole], pieces.runs[~is_whole].compacted())
    firsts = np.flatnonzero(np.roll(tasks["is_last"], 1))
    joined = (
        Ragged.packed(each.flat(), np.add.reduceat(each.lengths, firsts))
        for each in _spelled(job, tasks, runs, sizes)
    )
    order = np.argsort(np.argsort(~is_whole, kind="stable"))
    cigars, differences = (
        Ragged.concatenate(both)[order] for both in zip(texts, joined, strict=True)
    )
    return cigars, differences


def _parts(wholes: Array, runs: Ragged) -> tuple[Array, Ragged, Array]:
    """Returns the tasks for the parts of these pieces, their runs, and the most bytes of their
    text."""
    lengths, operations = runs.data.astype(np.int64) >> 2, runs.data & 3
    owner = np.repeat(np.arange(len(runs)), runs.lengths)
    is_first, is_named = begins_group(owner), (operations == MISMATCH) | (operations == DELETION)
    sizes = _FOR_A_RUN + _FOR_AN_EDIT * lengths * is_named
    firsts = np.flatnonzero(begins_group(owner, np.cumsum(sizes) // LIMITS.described_bytes))

    def since(resets: Array, counted: Array) -> Array:
        """Returns the counted letters before each part, since the last run that resets them."""
        before = np.cumsum(lengths * counted) - lengths * counted
        return np.asarray(
            (before - np.maximum.accumulate(before * (np.roll(resets, 1) | is_first)))[firsts]
        )

    tasks = wholes[owner[firsts]]
    tasks["column"] += since(np.zeros_like(is_first), operations != INSERTION)
    tasks["pairs"] = since(operations >= DELETION, operations < DELETION)
    tasks["matches"] = since(is_named, operations == IDENTICAL)
    tasks["is_last"] = np.roll(is_first[firsts], -1)
    return (
        tasks,
        Ragged(runs.data, firsts, np.diff(firsts, append=len(owner))),
        np.add.reduceat(sizes, firsts),
    )


def _spelled(job: Job, tasks: Array, runs: Ragged, sizes: Array) -> tuple[Ragged, Ragged]:
    table = Ragged(_SPELLED, 0 * sizes, np.full(len(sizes), len(_SPELLED)))
    outputs = Output(DESCRIBED), Output(np.uint8, sizes + _FOR_THE_END, 1)
    launches = job.launches(Work("describe", tasks, table, runs, outputs, 0, ("odd_letters",)))
    found = np.concatenate([np.zeros(0, DESCRIBED), *(results for _, (results, _) in launches)])
    cigars = Ragged.gathered(
        [
            Ragged(text, results["first_byte"], results["cigar_bytes"])
            for _, (results, text) in launches
        ],
        np.uint8,
    )
    return cigars, replace(
        cigars, starts=cigars.starts + cigars.lengths, lengths=found["md_bytes"].astype(np.int64)
    )
