"""Uses the edit distance to rule out pairs whose global alignment cannot reach a minimum identity.

An alignment of high identity has few edits, and a pair's edit distance is quickly found to be
larger than that. So kernels/near.h takes the sweep's place, and fills its table with upper bounds.
"""

import math

import numpy as np

from pyswgpu.backends.base import Buffer, DeviceInfo
from pyswgpu.base.arrays import Ragged
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan.scans import Block
from pyswgpu.plan.shapes import flat_threads
from pyswgpu.plan.sweeps import Spans

# No result depends on these, and no benchmark for them is on record.
_MOST_EDITS = 255  # the largest distance that is sought; it sizes an array in each thread
# A GPU keeps this many of a target's first letters in shared memory. Most pairs have too many edits
# within them.
_HEAD = 128
_QUERIES_PER_THREAD = 16  # a thread compares this many queries with its one target
_LEAST_IDENTITY = 0.88  # below this identity the sweep is faster
_STEPS_AT_ONCE = {"gpu": 1 << 36, "cpu": 1 << 28}  # limits the work of one launch


def _edit_share(identity: float) -> int:
    """Returns how many edits the identity allows for each letter of the shorter sequence, in units
    of 2^-20 and rounded up."""
    return math.ceil((1 - identity) / identity * 2**20) + 1


def suits(task: Task, identity: float) -> bool:
    """Tells whether the edit distance should replace the sweep. It should in global mode, if the
    identity is high and allows no more edits than the kernel can count."""
    shorter = min(task.queries.letters.longest, task.targets.letters.longest)
    return (
        task.scoring.mode.name == "global"
        and identity >= _LEAST_IDENTITY
        and shorter * _edit_share(identity) >> 20 <= _MOST_EDITS
    )


def near_constants(info: DeviceInfo) -> dict[str, int]:
    """Returns the constants with which kernels/near.h is compiled for a device."""
    return {
        "THREADS": flat_threads(info),
        "MOST_EDITS": _MOST_EDITS,
        "HEAD": _HEAD * info.wavefront,
        "QUERIES_PER_THREAD": _QUERIES_PER_THREAD,
    }


def fill(
    task: Task,
    block: Block,
    queries: Ragged,
    sides: list[Buffer],
    buffers: dict[str, Buffer],
    identity: float,
) -> None:
    """Fills the block's table with upper bounds on the scores of alignments that reach `identity`.
    A pair with too many edits gets the lowest score there is. `sides` are the device's buffers with
    the letters of the queries and of the targets."""
    device, scoring = task.device, task.scoring
    rows, columns = (
        scans.query_spans(queries, task.strands),
        block.pieces.spans(block.target_extent.start),
    )
    spans = Spans.concatenate([rows, columns])
    differing = scoring.matrix[1:, 1:][~np.eye(scoring.letters - 1, dtype=bool)]
    best_mismatch = int(differing.max(initial=-scoring.extend))
    edit_cost = min(2 * (scoring.best_pair - best_mismatch), scoring.best_pair + 2 * scoring.extend)
    kernel = device.kernel("near", "near", near_constants(device.info))
    launch = device.launcher(
        kernel,
        *sides,
        device.upload(buffers["near_spans"], np.column_stack([spans.starts, spans.lengths])),
        *(buffers["table"], len(rows), len(columns)),
        *(_edit_share(identity), scoring.best_pair, edit_cost),
    )
    steps = (rows.longest * _edit_share(identity) >> 20) ** 2 + rows.longest + 1
    threads = -(-len(rows) // _QUERIES_PER_THREAD) * len(columns)
    blocks = -(-threads // kernel.threads)
    at_once = (
        _STEPS_AT_ONCE[device.info.planned_as] // (steps * _QUERIES_PER_THREAD * kernel.threads) + 1
    )
    for first in range(0, blocks, at_once):
        launch(min(at_once, blocks - first), first)
        device.wait()
