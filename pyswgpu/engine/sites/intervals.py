"""Finds the intervals of the targets in which a pattern may have sites, with kernels/probes.h.

They lie around the matches of the pattern's *probes*, which are parts of up to 32 letters. No site
reaches out of an interval, and those of one pattern do not overlap, so each can be aligned alone.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, Ragged, Table, merged_intervals, ranks_within
from pyswgpu.base.limits import LIMITS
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

# This has the layout of the kernel's Probe.
_PROBE = np.dtype([("codes", "u1", PROBE_LETTERS), ("length", "i4"), ("edits", "i4")])
# A long pattern gets another probe for every so many edits. No result depends on it. It is an
# estimate: no benchmark of it is on record.
_EDITS_FOR_A_PROBE = 4


@dataclass(frozen=True)
class Intervals(Table):
    """Lists intervals of the flat array of all the targets' letters, each for one `pattern`. An
    interval may run through several records."""

    pattern: Array
    start: Array
    stop: Array

    @classmethod
    def empty(cls) -> "Intervals":
        """Returns a table with no rows."""
        return cls(*np.zeros((3, 0), np.int64))

    def joined(self) -> "Intervals":
        """Returns the intervals sorted by pattern and start, with a pattern's overlapping ones
        merged."""
        order, firsts = merged_intervals(self.pattern, self.start, self.stop)
        stops = np.maximum.reduceat(self.stop[order], firsts)
        return replace(self[order[firsts]], stop=stops)


@dataclass(frozen=True)
class _Probes(Table):
    """Lists probes, with the kernel's `records` of them. Every site lies within `before` and
    `after` letters of where a match of one of its pattern's probes ends."""

    pattern: Array
    records: Array
    before: Array
    after: Array

    def around(self, probes: Array, chunk_starts: Array) -> Intervals:
        """Returns the intervals that may hold sites, if matches of these `probes` end in the chunks
        that start there."""
        start = (chunk_starts + 1 - self.before[probes]).clip(0)
        stop = chunk_starts + CHUNK + self.after[probes]
        return Intervals(self.pattern[probes], start, stop).joined()


@dataclass(frozen=True)
class Probing:
    """Says how far the probing has come: up to this `position` in the targets' flat letters.

    The next launch tries at most so many `chunks` of letters. The intervals that are `growing` are
    held back, since later ones may yet be merged with them.
    """

    position: int = 0
    chunks: int = 2**62
    growing: Intervals = field(default_factory=Intervals.empty)


def next_possible(
    task: Task, patterns: Ragged, rule: SiteRule, probing: Probing
) -> tuple[Intervals, Probing | None]:
    """Probes further, and returns a bounded number of intervals that may hold sites. It also
    returns how to go on, or None if the targets are done. `patterns` are codes."""
    device, letters, probes = task.device, task.targets.letters, _probes(patterns, rule)
    if not len(probes) or not letters.total:
        return Intervals.empty(), None
    resident, extent = device.resident(letters, task.scoring), letters.extent
    size = extent.stop - extent.start
    plan = plan_probes(device.info, device.budget, len(probes), size, bool(resident))
    most = min(plan.chunks_at_once(plan.probes), plan.letters // CHUNK)
    position, at_once = max(probing.position, extent.start), min(probing.chunks, most)
    parts, finds = [probing.growing], 0
    with device.workspace(plan.sizes) as buffers:
        while position < extent.stop and finds < LIMITS.probe_finds:
            origin = (
                resident.extent.start if resident else max(position - RUN_UP * CHUNK, extent.start)
            )
            first = (position - origin) // CHUNK
            stop = min(origin + (first + at_once) * CHUNK, extent.stop)
            chunks = range(first, -((origin - stop) // CHUNK))
            text = resident.buffer if resident else buffers["text"]
            if not resident:
                device.upload_letters(text, letters.data[origin:stop], task.scoring)
            found = _matches(task, plan, buffers | {"text": text}, probes.records, chunks, rule)
            if found is None:
                at_once = len(chunks) // 2
                continue
            parts.append(probes.around(found >> 32, origin + CHUNK * (found & 0xFFFFFFFF)))
            position, finds = stop, finds + len(found)
            at_once = min(2 * at_once, most) if 4 * len(found) < plan.room else at_once

    every = Intervals.concatenate(parts).joined()
    every = Intervals(
        every.pattern, every.start.clip(extent.start), every.stop.clip(max=extent.stop)
    )
    if position == extent.stop:
        return every[every.start < every.stop], None
    growing = every.stop > position - CHUNK - patterns.lengths[every.pattern] - rule.max_edits
    return every[~growing & (every.start < every.stop)], Probing(position, at_once, every[growing])


def _probes(patterns: Ragged, rule: SiteRule) -> _Probes:
    """Cuts the probes from each pattern, end to end from its start. In any site, one of a pattern's
    probes has no more than its equal share of the edits."""
    lengths, edits = patterns.lengths, rule.max_edits
    counts = (lengths // PROBE_LETTERS).clip(1, edits // _EDITS_FOR_A_PROBE + 1) * (lengths > 0)
    pattern = np.repeat(np.arange(len(patterns)), counts)
    records = np.zeros(len(pattern), _PROBE)
    records["length"] = lengths[pattern].clip(max=PROBE_LETTERS)
    records["edits"] = np.minimum(edits // counts[pattern], records["length"])
    ends = ranks_within(counts) * PROBE_LETTERS + records["length"]
    for row in range(PROBE_LETTERS):
        used = np.flatnonzero(records["length"] >= PROBE_LETTERS - row)
        offsets = patterns.starts[pattern[used]] + ends[used] - PROBE_LETTERS + row
        records["codes"][used, row] = patterns.data[offsets]
    shift, rest = 0 if rule.no_gaps else edits, lengths[pattern] - ends
    return _Probes(pattern, records, ends + shift, rest + shift * (rest > 0))


def _matches(
    task: Task,
    plan: ProbePlan,
    buffers: dict[str, Buffer],
    probes: Array,
    chunks: range,
    rule: SiteRule,
) -> Array | None:
    """Returns probe * 2^32 + chunk for each chunk in which a probe's match ends. Returns None if
    there is no room for them all, so that fewer chunks must be tried."""
    device, matrix = task.device, task.scoring.matrix
    matching = np.full(CODES, 2**32 - 1, np.uint32)
    matching[1 : len(matrix)] = (matrix[1:, 1:] == 0) @ (1 << np.arange(1, len(matrix)))
    device.upload(buffers["matching"], matching)
    constants = probe_constants(device.info, rule.max_edits if rule.no_gaps else None)
    kernel = device.kernel("probes", "probes", constants)
    arrays = [buffers[name] for name in ("text", "probes", "matching", "found", "count")]
    parts, room = [], plan.room
    for at in range(0, len(probes), plan.probes):
        some = probes[at : at + plan.probes]
        blocks, span = plan.launch(len(some), len(chunks))
        device.upload(buffers["probes"], some)
        device.zero(buffers["count"])
        device.run(kernel, blocks, *arrays, plan.room, len(some), chunks.start, chunks.stop, span)
        room -= (count := device.download_count(buffers["count"]))
        if room < 0 and len(chunks) > 1:
            return None
        parts.append(device.download(buffers["found"], np.int64, count) + (at << 32))
    return np.concatenate(parts)
