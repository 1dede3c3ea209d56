"""Counts the letters of hits with kernels/tallies.h."""

from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.device.device import Device
from pyswgpu.device.programs import Kernel
from pyswgpu.engine.task import Task
from pyswgpu.model.statistics import background, composition
from pyswgpu.plan.shapes import flat_threads

_CODES = 32  # the kernel's


def kernel(device: Device, name: str) -> Kernel:
    return device.kernel("tallies", name, {"THREADS": flat_threads(device.info)})


def usual_counts(task: Task, intervals: Ragged) -> Array:
    """Returns how often each of these intervals of the targets has each of the background's
    letters. A device counts them if they are many, and it has them already."""
    scoring, counts = task.scoring, None
    is_many = intervals.total >= LIMITS.device_letters[task.device.info.planned_as]
    if is_many and scoring.alphabet == "protein" and scoring.letters <= _CODES:
        counts = task.device.replanning(partial(_on_device, task, intervals))
    return composition.usual_counts(scoring, intervals) if counts is None else counts


def _on_device(task: Task, intervals: Ragged) -> Array | None:
    device, parts = task.device, []
    if not (resident := device.residents.find(intervals, task.scoring.codes)):
        return None
    spans = np.column_stack([intervals.starts - resident.extent.start, intervals.lengths])
    step = device.budget.share(1, 2).room_beside({}) // (4 * _CODES)
    for some in np.split(spans.astype(np.int64), range(step, len(spans), step)):
        with device.workspace({"spans": some.nbytes, "counts": 4 * _CODES * len(some)}) as own:
            arrays = resident.buffer, device.upload(own["spans"], some), own["counts"]
            device.run_threads(kernel(device, "count_codes"), len(some), *arrays, len(some))
            parts.append(device.download(own["counts"], np.int32, _CODES * len(some)))
    codes, _ = background.codes_and_weights(task.scoring)
    return np.concatenate(parts).reshape(-1, _CODES).take(codes, axis=1).astype(np.int64)
