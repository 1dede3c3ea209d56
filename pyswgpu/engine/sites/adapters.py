"""Runs kernels/adapters.h, which finds each read's *copy* of an adapter: the match at which it is
trimmed."""

from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.device.device import Device
from pyswgpu.engine.task import Task
from pyswgpu.plan.adapters import (
    ADAPTER,
    CELLS_FOR_A_THREAD,
    COPY,
    MARGIN,
    SPAN,
    AdapterPlan,
    adapter_constants,
    plan_adapters,
)

# The kernel fixes these.
UNDECIDED = 0  # as the length of a copy, it says that the read is too much for one thread
_BIT_OF = {"A": 1, "C": 2, "T": 4, "G": 8}  # an adapter's letter has the bits of its bases
_ANY_LETTER = 31  # the fifth bit matches a read's letters that are not bases
_PROBE_LETTERS = 32  # of an adapter, nearest the insert, by which reads are screened


def described(
    bases: list[str], five_prime: bool, anywhere: bool, errors: int, at_end: dict[int, int]
) -> Array:
    """Returns the kernel's record of an adapter.

    `bases` has the bases that each of its letters matches, where all four stand for any letter. A
    whole copy may have so many `errors`, and is sought throughout the read if it may lie
    `anywhere`. `at_end` has the errors allowed for each length of copy that counts at a read's end.
    """
    bits = [sum(map(_BIT_OF.__getitem__, it)) if len(it) < 4 else _ANY_LETTER for it in bases]
    outwards = bits[::-1] if five_prime else bits
    adapter = np.zeros((), ADAPTER)
    adapter["length"], adapter["errors"] = len(bits), errors
    adapter["five_prime"], adapter["anywhere"] = five_prime, anywhere
    adapter["longest_read"] = CELLS_FOR_A_THREAD // len(bits) if anywhere else 2**31 - 1
    adapter["probe"] = [
        sum(1 << row for row, letter in enumerate(outwards[:_PROBE_LETTERS]) if letter & bit)
        for bit in _BIT_OF.values()
    ]
    adapter["allowed"] = -1
    adapter["allowed"][list(at_end)] = list(at_end.values())
    adapter["forwards"][: len(bits)], adapter["outwards"][: len(bits)] = bits, outwards
    return adapter


def copies(adapters: Array, task: Task) -> list[Array]:
    """Returns, for each adapter, a COPY for each read that has one or is UNDECIDED, in any order.
    The reads are the task's targets."""
    found = task.device.replanning(partial(_copies, task.device, adapters, task.targets.letters))
    owners = found["adapter"].astype(np.int16)  # which NumPy sorts by counting
    ends = np.cumsum(np.bincount(owners, minlength=len(adapters)))
    return np.split(found.take(np.argsort(owners, kind="stable")), ends[:-1])


def _copies(device: Device, adapters: Array, reads: Ragged) -> Array:
    """Returns the copies of all the adapters. A read that is too long to upload is UNDECIDED for
    each."""
    plan = plan_adapters(device.info, device.budget, len(adapters), reads)
    found = [np.zeros(0, COPY)]
    for rows in plan.uploads(reads):
        if reads[rows].longest < plan.letters:
            found.append(_in_one_upload(device, plan, adapters, reads[rows]))
        else:
            found.append(np.zeros(len(adapters), COPY))
            found[-1]["adapter"], found[-1]["length"] = np.arange(len(adapters)), UNDECIDED
        found[-1]["read"] += rows.start
    return np.concatenate(found)


def _in_one_upload(device: Device, plan: AdapterPlan, adapters: Array, reads: Ragged) -> Array:
    kernel = device.kernel("adapters", "adapters", adapter_constants(device.info))
    spans = np.empty(len(reads), SPAN)
    spans["start"], spans["length"] = reads.starts - reads.extent.start + MARGIN, reads.lengths
    with device.workspace(plan.sizes) as buffers:
        arrays = (
            device.upload(buffers["text"], reads.data[reads.extent], MARGIN),
            device.upload(buffers["spans"], spans),
            device.upload(buffers["adapters"], adapters),
            buffers["copies"],
            device.zero(buffers["count"]),
        )
        for blocks, some, rows in plan.launches(adapters, reads):
            device.run(kernel, blocks, *arrays, some.start, some.stop, rows.start, rows.stop)
        return device.download(buffers["copies"], COPY, device.download_count(buffers["count"]))
