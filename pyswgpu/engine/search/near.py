"""Rules out global alignments below an identity by the edit distance. See kernels/near.h."""

import math

import numpy as np

from pyswgpu.backends.base import Buffer, DeviceInfo
from pyswgpu.base.arrays import Ragged
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan.scans import Block
from pyswgpu.plan.shapes import flat_threads
from pyswgpu.plan.sweeps import Spans

_MOST_EDITS = 255
_HEAD = 128  # most pairs have too many edits within so many letters
_QUERIES_PER_THREAD = 16
_LEAST_IDENTITY = 0.88  # below this the sweep is faster
_STEPS_AT_ONCE = {"gpu": 1 << 36, "cpu": 1 << 28}


def _edit_share(identity: float) -> int:
    return math.ceil((1 - identity) / identity * 2**20) + 1


def suits(task: Task, identity: float) -> bool:
    shorter = min(task.queries.letters.longest, task.targets.letters.longest)
    return (
        task.scoring.mode.name == "global"
        and identity >= _LEAST_IDENTITY
        and shorter * _edit_share(identity) >> 20 <= _MOST_EDITS
    )


def near_constants(info: DeviceInfo) -> dict[str, int]:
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
