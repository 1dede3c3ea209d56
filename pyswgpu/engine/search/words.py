"""Counts the words that queries share with each of many targets. That costs far less than a sweep.

The targets that share the most are *proposed* as a query's best, which proves nothing. But an
alignment that is nearly perfect must keep many of the query's words, so for such a cut-off the
count also rules targets out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array, cut_by_cost, ranks_in_groups
from pyswgpu.base.limits import LIMITS
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import rows
from pyswgpu.engine.search.listed import PairList
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan.words import (
    CHANCE,
    LENGTHS,
    QUERY_BITS,
    WordIndex,
    least_cost_in_rows,
    word_constants,
)

# No result depends on these. They are estimates: no benchmark of them is on record.
_LONGEST_TARGET = 1 << 17  # one block takes a target, and a longer one shares words by chance
_PROPOSING_SHARE = 0.02  # of the time of the whole sweep, which is lost if no proposal is good
_SCORING_SHARE = 0.02  # of the targets' letters, the most that a query's long proposals may have
_LONGEST_STRIDE = 16  # if fewer of a target's words can be afforded, none are looked up
_SLOTS_FOR_A_PROPOSAL = 4  # only the best target of each slot is proposed
_LEAST_SHARED = 8  # words; chance would give many targets fewer
_LEAST_SHARED_SHARE = 1 / 16  # of a query's words; its distant relatives would share fewer
_MOST_LISTED = 1 << 11  # targets of one query
_BLOCKS_FOR_A_UNIT = 16


def suit(task: Task) -> bool:
    """Tells whether the targets are many, and their words can be counted."""
    return len(task.targets) >= LIMITS.targets_per_pilot and can_be_counted(task)


def can_be_counted(task: Task) -> bool:
    """Tells whether no target is very long, and they all fit on the device."""
    letters = task.targets.letters
    return bool(
        0 < letters.longest <= _LONGEST_TARGET
        and task.device.resident(letters, task.scoring)
        and task.device.budget.size >= 4 * _targets(task).spans.nbytes + LIMITS.word_room
    )


def proposals_for(task: Task, top: int) -> int:
    """Returns how many targets to score first, for a cut-off that `top` of them reach. It is 0
    without a `top` or among few targets, where only a threshold can rule anything out."""
    count = top and top + top // 2 + 2
    return count if len(task.targets) >= LIMITS.targets_per_pilot * count else 0


def proposed(task: Task, queries: Array, count: int) -> Pairs:
    """Returns for each query up to `count` whole targets that share the most words with it."""
    parts, width = [(queries[:0], queries[:0])], _SLOTS_FOR_A_PROPOSAL * count
    place_bits = (len(task.targets) // width + 1).bit_length()
    longest = max(_SCORING_SHARE * task.targets.letters.total / count, LIMITS.long_query)
    for some, index in _indexed(task, queries[_fit(task, queries, width)], width):
        afforded = _PROPOSING_SHARE * task.queries.lengths[some].sum() * len(task.strands)
        stride = int(index.cost_in_rows(task.device.info) / max(afforded, LIMITS.word_rows)) + 1
        if stride <= _LONGEST_STRIDE:
            least = 2 + (stride == 1)
            needs, unused = np.full(len(some), least), PairList(0, 0)
            with _counted(task, index, needs, unused, stride, width, place_bits) as buffers:
                found = task.device.download(buffers["found"], np.int32, len(some) * width)
            found = found.reshape(-1, width)
            row, slot = np.nonzero(found)
            shared, place = np.divmod(found[row, slot], 2**place_bits)
            target = place * width + slot
            # Long targets share the most by chance, and are the slowest to align.
            tried = index.words.sum(axis=0)[row] * _targets(task).spans[target, 1] / stride
            shared = shared - np.floor(CHANCE[task.scoring.alphabet] * tried)
            order = np.lexsort((-shared, row))
            best = order[(ranks_in_groups(row[order]) < count) & (shared[order] >= least)]
            best = best[_targets(task).spans[target[best], 1] <= longest]
            parts.append((some[row[best]], target[best]))
    return _pairs(task, parts)


def sharing_enough(task: Task, queries: Array, losses: Array, spared: Array) -> tuple[Pairs, Array]:
    """Returns the whole pairs in which a query may fall short of its perfect score by no more than
    its entry in `losses`, and the queries for which that list is complete.

    Each edit costs something and breaks only the words that it lies in, so the others are shared.
    `spared` has the rows that each query would otherwise sweep. Both run parallel to `queries`.
    """
    length = LENGTHS[task.scoring.alphabet]
    # No edit costs more than a gap, so many queries need no closer look.
    gap = max(task.scoring.open + task.scoring.extend, 1)
    is_near = length * (losses // gap + 2) + _LEAST_SHARED < task.queries.lengths[queries]
    queries, losses, spared = queries[is_near], losses[is_near], spared[is_near]
    costs = rows.edit_costs(task, queries, length)
    # The last of these edits is not affordable, so fewer than all of its words are broken.
    broken = np.array(
        [length * rows.fewest_reaching(each, losses + 1, False) - 1 for each in costs]
    )
    return _sharing(task, queries, broken, spared, most_listed(task))


def sharing_by_identity(
    task: Task, queries: Array, identity: float, least_columns: Array, width: int
) -> tuple[Pairs, Array]:
    """Returns the whole pairs that may have an alignment of this identity, and the queries for
    which that list is complete. Those have at most `width` pairs each.

    Each run of identical columns holds a word for every column but its last few, and there is only
    one run more than there are other columns. `least_columns` runs parallel to `queries`.
    """
    length, lengths = LENGTHS[task.scoring.alphabet], task.queries.lengths[queries]
    per_column = max(identity - (length - 1) * (1 - identity), 0)
    kept = np.floor(per_column * least_columns).astype(np.int64) - (length - 1)
    broken = np.tile(lengths - length + 1 - kept, (len(task.strands), 1))
    return _sharing(task, queries, broken, lengths * len(task.strands), width)


def most_listed(task: Task) -> int:
    """Returns the number of a query's targets beyond which a sweep is quicker than aligning all."""
    return min(scans.most_candidates(len(task.targets)), _MOST_LISTED)


def _sharing(
    task: Task, queries: Array, broken: Array, spared: Array, width: int
) -> tuple[Pairs, Array]:
    """Lists the targets that share all but so many `broken` words, which has a row for each strand.
    A query is left out if it has more than `width` of those, or if counting would not pay."""
    info, length = task.device.info, LENGTHS[task.scoring.alphabet]
    lengths = task.queries.lengths[queries]
    least = (_LEAST_SHARED_SHARE * lengths).clip(_LEAST_SHARED)
    is_telling = lengths - length + 1 - broken.max(axis=0) >= least
    chosen = np.flatnonzero(is_telling & _fit(task, queries, width))
    parts, settled, done = [(queries[:0], queries[:0])], [queries[:0]], 0
    if max(spared[chosen].sum(), LIMITS.word_rows) < least_cost_in_rows(info):
        chosen = chosen[:0]
    for some, index in _indexed(task, queries[chosen], width):
        own, done = chosen[done : done + len(some)], done + len(some)
        needs = (index.words - broken[:, own]).min(axis=0)
        needs[needs < least[own]] = 2**31 - 1
        if index.cost_in_rows(info) <= max(spared[own].sum(), LIMITS.word_rows):
            with _counted(task, index, needs, pairs := PairList(len(some), width)) as buffers:
                is_complete, row, target = pairs.read(task.device, buffers)
            parts.append((some[row], target))
            settled.append(some[is_complete & (needs < 2**31 - 1)])
    return _pairs(task, parts), np.concatenate(settled)


@dataclass(frozen=True)
class _Targets:
    """Holds the `numbers` of the targets that are searched, and for each its start and length."""

    numbers: Array
    spans: Array


def _targets(task: Task) -> _Targets:
    letters, resident = (
        task.targets.letters,
        task.device.resident(task.targets.letters, task.scoring),
    )
    origin = resident.extent.start if resident else 0

    def listed() -> _Targets:
        numbers = np.flatnonzero(task.among.marks(letters, np.arange(len(letters))))
        spans = letters.starts[numbers] - origin, letters.lengths[numbers]
        return _Targets(numbers, np.column_stack(spans).astype(np.int64))

    return letters.remembered(("words", origin, task.among), listed)


def _pairs(task: Task, parts: list[tuple[Array, Array]]) -> Pairs:
    queries, targets = map(np.concatenate, zip(*parts, strict=True))
    return aligning.whole_pairs(task, queries, _targets(task).numbers[targets])


def _room(task: Task) -> int:
    return min(task.device.budget.size, task.device.budget.largest_buffer) // 4


def _sizes(task: Task, queries: Array, width: int) -> Array:
    return np.asarray(20 * len(task.strands) * task.queries.lengths[queries] + 8 * width)


def _fit(task: Task, queries: Array, width: int) -> Array:
    """Marks the queries whose words and lists, taken alone, fit the memory cap."""
    return _sizes(task, queries, width) <= _room(task)


def _indexed(task: Task, queries: Array, width: int) -> Iterator[tuple[Array, WordIndex]]:
    """Yields as many queries as one launch can take, with the index of their words. Each must
    `_fit`."""
    sizes = _sizes(task, queries, width), _room(task)
    for some in cut_by_cost((np.ones(len(queries)), 2**QUERY_BITS), sizes):
        codes = rows.codes(task, queries[some])
        yield queries[some], WordIndex.of(codes, LENGTHS[task.scoring.alphabet])


@contextmanager
def _counted(
    task: Task,
    index: WordIndex,
    needs: Array,
    pairs: PairList,
    stride: int = 1,
    width: int = 0,
    place_bits: int = 0,
) -> Iterator[dict[str, Buffer]]:
    """Runs kernels/shared_words.h, and holds its buffers."""
    device, count = task.device, len(needs)
    resident, targets = device.resident(task.targets.letters, task.scoring), _targets(task)
    assert resident
    arrays = {
        "targets": targets.spans,
        "buckets": index.buckets,
        "entries": index.entries,
        "needs": needs.astype(np.int32),
        "found": np.zeros(count * width, np.int32),
    }
    sizes = {name: array.nbytes for name, array in arrays.items()} | pairs.sizes
    with device.workspace(sizes) as buffers:
        device.run(
            device.kernel(
                "shared_words", "shared_words", word_constants(device.info, task.scoring.alphabet)
            ),
            _BLOCKS_FOR_A_UNIT * device.info.compute_units,
            resident.buffer,
            *(device.upload(buffers[name], array) for name, array in arrays.items()),
            *pairs.emptied(device, buffers),
            *(len(targets.numbers), count, index.bucket_bits, stride, width, place_bits),
        )
        yield buffers
