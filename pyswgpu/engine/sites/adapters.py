"""Runs kernels/adapters.h, which finds each read's copy of an adapter."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, cut_by_cost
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

UNDECIDED = 0  # the length of the copy in a read that is too much for one thread
_BIT_OF = {"A": 1, "C": 2, "T": 4, "G": 8}
_ANY_LETTER = 31
_PROBE_LETTERS = 32


def described(
    bases: list[str], five_prime: bool, anywhere: bool, errors: int, at_end: dict[int, int]
) -> Array:
    """An adapter whose letters match these `bases`; all four stand for any letter. A whole copy may
    have so many `errors`, and `at_end` has those for each length that counts at a read's end."""
    bits = [sum(map(_BIT_OF.__getitem__, it)) if len(it) < 4 else _ANY_LETTER for it in bases]
    outwards = bits[::-1] if five_prime else bits
    adapter = np.zeros(1, ADAPTER)
    adapter["length"], adapter["errors"] = len(bits), errors
    adapter["five_prime"], adapter["anywhere"] = five_prime, anywhere
    adapter["longest_read"] = CELLS_FOR_A_THREAD // len(bits) if anywhere else 2**31 - 1
    adapter["probe"] = [
        sum(1 << row for row, letter in enumerate(outwards[:_PROBE_LETTERS]) if letter & bit)
        for bit in _BIT_OF.values()
    ]
    adapter["allowed"] = -1
    adapter["allowed"][0, list(at_end)] = list(at_end.values())
    adapter["forwards"][0, : len(bits)], adapter["outwards"][0, : len(bits)] = bits, outwards
    return adapter


def copies(adapters: list[Array], task: Task) -> list[Array]:
    """For each adapter, a COPY for each of the targets that has one, in any order."""
    return task.device.replanning(partial(_copies, task.device, adapters, task.targets.letters))


def _copies(device: Device, adapters: list[Array], reads: Ragged) -> list[Array]:
    plan = plan_adapters(device.info, device.budget, reads)
    found = [[np.zeros(0, COPY)] for _ in adapters]
    costs = (reads.lengths + 1, plan.letters), (np.ones(len(reads), np.int64), plan.reads)
    for rows in cut_by_cost(*costs):
        some = reads[rows]
        if some.longest >= plan.letters:  # then it is alone
            for parts in found:
                parts.append(np.array([(rows.start, 0, 0, UNDECIDED, 0, 0)], COPY))
            continue
        spans = np.empty(len(some), SPAN)
        spans["start"], spans["length"] = some.starts - some.extent.start + MARGIN, some.lengths
        with device.workspace(plan.sizes) as buffers:
            device.upload(buffers["text"], some.data[some.extent], MARGIN)
            device.upload(buffers["spans"], spans)
            for adapter, parts in zip(adapters, found, strict=True):
                for part in _launches(device, plan, buffers, adapter, some):
                    part["read"] += rows.start
                    parts.append(part)
    return [np.concatenate(parts) for parts in found]


def _launches(
    device: Device, plan: AdapterPlan, buffers: dict[str, Buffer], adapter: Array, reads: Ragged
) -> Iterator[Array]:
    kernel = device.kernel("adapters", "adapters", adapter_constants(device.info))
    arrays = [buffers[name] for name in ("text", "spans", "adapter", "copies", "count")]
    device.upload(buffers["adapter"], adapter)
    most_letters = plan.cells // int(adapter["length"][0])
    at_once = reads.total <= most_letters
    for rows in [slice(0, len(reads))] if at_once else cut_by_cost((reads.lengths, most_letters)):
        device.zero(buffers["count"])
        blocks = -((rows.start - rows.stop) // plan.reads_for_a_block)
        device.run(kernel, blocks, *arrays, rows.start, rows.stop)
        yield device.download(buffers["copies"], COPY, device.download_count(buffers["count"]))
