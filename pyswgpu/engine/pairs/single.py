"""Aligns one small pair with one upload, one launch and one download.

This is a shortcut past solving.py, whose planning with NumPy would take longer than the alignment.
"""

import struct

import numpy as np

from pyswgpu.base.arrays import Ragged
from pyswgpu.engine.pairs.kernels import NO_SCORE, Blocking, PairKernels, flags_of, strand_flags
from pyswgpu.engine.pairs.packets import GUESSING, NO_ROOM, ON_REVERSE, ORDINARY, orders
from pyswgpu.engine.task import Task
from pyswgpu.model.tables import HitTable, Paths
from pyswgpu.plan import pairs as plan


def align(task: Task) -> HitTable | None:
    """Returns the traced hit of the task's only query and target. Returns None if the pair is not
    small, or if anything is amiss; the caller then takes the general way, which reports any
    fault."""
    query, target = task.queries.letters.item(0), task.targets.letters.item(0)
    device, rows, columns = task.device, len(query), len(target)
    kernels = PairKernels(device, task.scoring, rows, columns, Blocking.NONE)
    shape = kernels.shapes[-1]
    if not (sizes := plan.plan_single(rows, columns, shape, device.budget)):
        return None
    job_at = plan.ORDERS_BYTES + len(kernels.packed)
    query_at = job_at + plan.JOB_BYTES + 16
    found_at = (query_at + rows + columns + 3) & ~3
    flags = flags_of(task.scoring.mode) | strand_flags(task.strands) | GUESSING
    job = query_at, query_at + rows, rows, columns, NO_SCORE, flags
    steps = shape.launch_steps, shape.lone_steps
    offsets = job_at, job_at + plan.JOB_BYTES, found_at
    parts = (
        orders(1, 1, (True, False, False), steps, offsets),
        kernels.packed,
        struct.pack("2q4i2q", *job, 0, sizes["scratch"] // plan.ITEM_BYTES),
        query.tobytes(),
        target.tobytes(),
    )
    with device.workspace(sizes) as buffers:
        packet = device.upload(buffers["packet"], np.frombuffer(b"".join(parts), np.uint8))
        kernel = kernels.kernel("align", "align", shape)
        device.launcher(kernel, packet, packet, packet, buffers["scratch"], None, status=packet)(1)
        count = found_at // 4 + plan.FOUND_COLUMNS + plan.most_runs(rows, columns)
        words = device.download(packet, np.int32, count)
        device.check(int(words[0]))

    found = words[found_at // 4 :][: plan.FOUND_COLUMNS, None].astype(np.int64)
    outcome, score, target_end, target_start, *of_path, first_run, run_count = found
    if outcome[0] >= NO_ROOM:
        return None
    runs = Ragged(words[found_at // 4 + plan.FOUND_COLUMNS :], first_run, run_count)
    query_start, query_end, matches, length, drop = of_path
    ends, ordinary = (query_start, query_end, target_start, target_end), outcome & ORDINARY > 0
    paths = Paths(*ends, matches, length, drop, ordinary, runs)
    frame = np.array([-1 if outcome[0] & ON_REVERSE else 1], np.int8)
    row = np.zeros(1, np.int64)
    return HitTable(row, row, frame, score, paths)
