"""The stretches of the targets in which a pattern may have sites. No site reaches out of one, and
those of one pattern do not overlap, so each can be aligned alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, Table, ranks_within
from pyswgpu.engine.task import Task
from pyswgpu.model.scoring.patterns import SiteRule
from pyswgpu.plan.probes import (
    CHUNK,
    CODES,
    PROBE_LETTERS,
    RUN_UP,
    ProbePlan,
    plan_probes,
    probe_constants,
)

_PROBE = np.dtype([("codes", "u1", PROBE_LETTERS), ("length", "i4"), ("edits", "i4")])
_EDITS_FOR_A_PROBE = 4  # with more, a long pattern gets more probes
_PATTERN_SHIFT = 42


@dataclass(frozen=True)
class Stretches(Table):
    """In the targets' flat letters."""

    pattern: Array
    start: Array
    stop: Array

    def joined(self) -> "Stretches":
        """In order, with those that overlap as one."""
        origins = self.pattern << _PATTERN_SHIFT
        order = np.argsort(origins + self.start)
        starts, reached = (origins + self.start)[order], (origins + self.stop)[order]
        reached = np.maximum.accumulate(reached)
        firsts = np.flatnonzero(starts >= np.append(-1, reached[:-1]))
        stops = np.maximum.reduceat(self.stop[order], firsts)
        return replace(self[order[firsts]], stop=stops)


@dataclass(frozen=True)
class _Probes(Table):
    """A site lies within `before` and `after` letters of where one of its pattern's probes ends."""

    pattern: Array
    records: Array
    before: Array
    after: Array


def possible(task: Task, patterns: Ragged, rule: SiteRule) -> tuple[Stretches, Array]:
    """And the target of each. `patterns` are codes."""
    letters, probes = task.targets.letters, _probes(patterns, rule)
    parts = [Stretches(*np.zeros((3, 0), np.int64))]
    for probe, chunk_start in _matches(task, probes.records, rule):
        near = probes[probe]
        start, stop = (chunk_start + 1 - near.before).clip(0), chunk_start + CHUNK + near.after
        parts.append(Stretches(near.pattern, start, stop).joined())
    every = Stretches.concatenate(parts).joined()

    ends = letters.starts + letters.lengths
    first = np.searchsorted(ends, every.start, "right")
    counts = (np.searchsorted(letters.starts, every.stop) - first).clip(0)
    targets = np.repeat(first, counts) + ranks_within(counts)
    every = every[np.repeat(np.arange(len(every)), counts)]
    start, stop = every.start.clip(letters.starts[targets]), every.stop.clip(max=ends[targets])
    return Stretches(every.pattern, start, stop)[stop > start], targets[stop > start]


def _probes(patterns: Ragged, rule: SiteRule) -> _Probes:
    """Of several parts of a pattern, one has no more than its share of the edits."""
    lengths, edits = patterns.lengths, rule.max_edits
    counts = (lengths // PROBE_LETTERS).clip(1, edits // _EDITS_FOR_A_PROBE + 1) * (lengths > 0)
    pattern = np.repeat(np.arange(len(patterns)), counts)
    records = np.zeros(len(pattern), _PROBE)
    records["length"] = lengths[pattern].clip(max=PROBE_LETTERS)
    records["edits"] = np.minimum(edits // counts[pattern], records["length"])
    ends = ranks_within(counts) * PROBE_LETTERS + records["length"]
    for row in range(PROBE_LETTERS):
        used = np.flatnonzero(records["length"] >= PROBE_LETTERS - row)
        places = patterns.starts[pattern[used]] + ends[used] - PROBE_LETTERS + row
        records["codes"][used, row] = patterns.data[places]
    shift, rest = 0 if rule.no_gaps else edits, lengths[pattern] - ends
    return _Probes(pattern, records, ends + shift, rest + shift * (rest > 0))


def _matches(task: Task, probes: Array, rule: SiteRule) -> Iterator[tuple[Array, Array]]:
    """Probes, and where the chunks begin in which they end."""
    device, letters = task.device, task.targets.letters
    resident, extent = device.resident(letters, task.scoring), letters.extent
    origin = resident.extent.start if resident else extent.start
    size = extent.stop - origin
    plan = plan_probes(device.info, device.budget, len(probes), size, bool(resident))
    for start in range(0, size if len(probes) and letters.total else 0, plan.letters):
        run_up = min(start, RUN_UP * CHUNK)
        first, stop = origin + start - run_up, min(origin + start + plan.letters, extent.stop)
        chunks = range(
            (max(extent.start, first + run_up) - first) // CHUNK, -((first - stop) // CHUNK)
        )
        with device.workspace(plan.sizes) as buffers:
            if resident:
                buffers = buffers | {"text": resident.buffer}
            else:
                device.upload_letters(buffers["text"], letters.data[first:stop], task.scoring)
            for at in range(0, len(probes), plan.probes):
                for found in _launches(
                    task, plan, buffers, probes[at:][: plan.probes], chunks, rule
                ):
                    yield at + (found >> 32), first + CHUNK * (found & 0xFFFFFFFF)


def _launches(
    task: Task,
    plan: ProbePlan,
    buffers: dict[str, Buffer],
    probes: Array,
    chunks: range,
    rule: SiteRule,
) -> Iterator[Array]:
    device, matrix = task.device, task.scoring.matrix
    matching = np.full(CODES, 2**32 - 1, np.uint32)
    matching[1 : len(matrix)] = (matrix[1:, 1:] == 0) @ (1 << np.arange(1, len(matrix)))
    device.upload(buffers["matching"], matching)
    device.upload(buffers["probes"], probes)
    constants = probe_constants(device.info, rule.max_edits if rule.no_gaps else None)
    kernel = device.kernel("probes", "probes", constants)
    arrays = [buffers[name] for name in ("text", "probes", "matching", "found", "count")]
    at_once = most = plan.chunks_at_once(len(probes))
    while some := chunks[:at_once]:
        blocks, span = plan.launch(len(probes), len(some))
        device.zero(buffers["count"])
        device.run(kernel, blocks, *arrays, plan.room, len(probes), some.start, some.stop, span)
        if (count := device.download_count(buffers["count"])) > plan.room:
            at_once = -(-len(some) // 2)
            continue
        yield device.download(buffers["found"], np.int64, count)
        chunks = chunks[len(some) :]
        at_once = min(2 * at_once, most) if 4 * count < plan.room else at_once
