"""Lists the pairs whose longest common subsequence leaves room for the identity and the coverages.
That takes a fraction of a sweep's time. plan/subsequences.py has the argument."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyswgpu.backends.base import Buffer
from pyswgpu.base.arrays import Array
from pyswgpu.device.residents import Resident
from pyswgpu.engine.pairs import aligning
from pyswgpu.engine.pairs.tables import Pairs
from pyswgpu.engine.search import rows
from pyswgpu.engine.search.listed import PairList
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Task
from pyswgpu.plan import scans
from pyswgpu.plan import subsequences as plans
from pyswgpu.plan.subsequences import CHUNK, ONE, QUERY, TARGET, Demand, Tiling

_MOST_ROOM = 1 << 28  # bytes of one buffer; no result depends on it, and more would gain nothing
_LARGE_BUFFERS = 6  # of which so many must fit the memory cap


def listed(
    task: Task, selection: Selection, queries: Array, most: int, before: Array | None = None
) -> tuple[Pairs, Array]:
    """Returns the whole pairs that may pass, and the queries for which that list is complete. Those
    have at most about `most` pairs each. `before` may say, for each of the task's queries, that
    only the targets before that one matter."""
    device, scoring, none = task.device, task.scoring, queries[:0]
    parts, settled = [(none, none)], [none]
    suits = len(queries) and task.targets.letters.total and scoring.letters <= plans.MOST_LETTERS
    if suits and device.resident(task.targets.letters, scoring):
        budget = device.budget  # what the targets have left
        room = min(budget.size // _LARGE_BUFFERS, budget.largest_buffer, _MOST_ROOM)
        comparison = _Comparison.of(task, selection, Tiling(task.device.info, room))
        for own, query, target in comparison.lists(queries, most, before):
            settled.append(own)
            parts.append((query, target))
    pairs = aligning.whole_pairs(task, *map(np.concatenate, zip(*parts, strict=True)))
    return pairs, np.concatenate(settled)


def _least_spans(lengths: Array, coverage: float) -> Array:
    """Returns the fewest letters that have this coverage, or one fewer if rounding may decide."""
    return np.asarray(np.ceil(coverage * lengths * (1 - 1e-12)))


@dataclass(frozen=True)
class _Comparison:
    """Holds the kernel's table of the `targets`, the longest first, and their `numbers`."""

    task: Task
    selection: Selection
    tiling: Tiling
    demand: Demand
    numbers: Array
    targets: Array

    @classmethod
    def of(cls, task: Task, selection: Selection, tiling: Tiling) -> "_Comparison":
        letters = task.targets.letters
        numbers = letters.remembered("longest", lambda: np.argsort(-letters.lengths, kind="stable"))
        targets, lengths = np.empty(len(numbers), TARGET), letters.lengths[numbers]
        spans = _least_spans(lengths, selection.coverages(task.scoring)[1])
        targets["start"], targets["length"] = letters.starts[numbers], lengths
        targets["columns"] = spans.clip(min(selection.min_length, 2**31 - 1))
        demand = Demand.of(selection.min_identity, task.scoring.alphabet)
        return cls(task, selection, tiling, demand, numbers, targets)

    def lists(
        self, queries: Array, most: int, before: Array | None
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yields some queries that are settled, and then the queries and targets of their pairs."""
        task, lengths = self.task, self.task.queries.lengths
        queries = queries[np.argsort(-lengths[queries], kind="stable")]
        table = self._queries(queries, before)
        is_alone = table["first"] >= table["stop"]
        yield queries[is_alone], queries[:0], queries[:0]
        queries, table = queries[~is_alone], table[~is_alone]

        longest = self.targets["length"][table["first"]]
        suits = self.tiling.fits(lengths[queries], longest)
        by_chance = self.demand.passing_by_chance(table, self.targets)
        suits &= by_chance <= min(most, scans.most_candidates(len(self.targets)))
        if not suits.any():
            return
        queries, table = queries[suits], table[suits]
        most = min(most * len(task.strands), self.tiling.room // 16)
        for some in self.tiling.uploads(lengths[queries], int(longest[suits].max()), most):
            is_complete, query, target = self._compared(queries[some], table[some], most)
            yield queries[some][is_complete], queries[some][query], self.numbers[target]

    def _queries(self, queries: Array, before: Array | None) -> Array:
        """Returns the kernel's table of these queries, without their starts and numbers."""
        scoring, lengths = self.task.scoring, self.task.queries.lengths[queries]
        table, falling = np.zeros(len(queries), QUERY), -self.task.targets.lengths[self.numbers]
        table["length"] = lengths
        table["columns"] = _least_spans(lengths, self.selection.coverages(scoring)[0])
        table["flank"] = lengths - table["columns"]
        shortest, longest = self.selection.target_lengths(scoring, lengths)
        table["first"] = np.searchsorted(falling, -longest)
        table["stop"] = np.searchsorted(falling, -shortest.clip(1), "right") * (lengths > 0)
        if before is not None:
            stops = np.maximum.accumulate(np.append(0, np.argsort(self.numbers) + 1))
            table["stop"] = np.minimum(table["stop"], stops[before[queries]])
        return table

    def _compared(self, queries: Array, table: Array, most: int) -> tuple[Array, Array, Array]:
        """Runs kernels/subsequences.h, and returns what `PairList.read` does."""
        task, device, tiling = self.task, self.task.device, self.tiling
        first, stop = int(table["first"].min()), int(table["stop"].max())
        strands = rows.codes(task, queries)
        table = np.repeat(table, len(strands))
        table["number"] = np.arange(len(table)) // len(strands)
        for at, codes in enumerate(strands):
            table["start"][at :: len(strands)] = at * len(codes.data) + codes.starts
        fillers = np.zeros(-len(table) % tiling.group, QUERY)
        fillers["first"] = stop
        table = np.append(table, fillers)

        letters = np.concatenate([each.data for each in strands])
        pairs = PairList(len(queries), most)
        resident = device.resident(task.targets.letters, task.scoring)
        assert resident
        with device.workspace({"letters": len(letters), **pairs.sizes}) as buffers:
            device.upload(buffers["letters"], letters)
            found = pairs.emptied(device, buffers)
            for some, tiles in tiling.launches(self.targets["length"][first:stop], len(letters)):
                targets = self.targets[first:stop][some]
                self._launch(
                    buffers["letters"], table, resident, targets, first + some.start, tiles, found
                )
            return pairs.read(device, buffers)

    def _launch(
        self,
        letters: Buffer,
        queries: Array,
        resident: Resident,
        targets: Array,
        first: int,
        tiles: Array,
        found: tuple[Buffer, Buffer, int],
    ) -> None:
        """Compares the queries with some targets, of which the `first` has that place in all."""
        device, tiling, demand = self.task.device, self.tiling, self.demand
        padded = np.zeros(len(tiles) * tiling.tile, TARGET)
        padded[: len(targets)] = targets
        padded["start"][: len(targets)] -= resident.extent.start
        groups, padding = len(queries) // tiling.group, int(queries["flank"].max()) * demand.credit
        chunks = int(tiles[0, 1]) + -(-padding // ONE) // CHUNK + 1
        blocks, scratch = tiling.scratch(chunks, groups * len(tiles))
        arrays = {"queries": queries, "targets": padded, "tiles": tiles}
        sizes = {"laid": int(tiles[:, 1].sum()) * CHUNK * tiling.tile, "scratch": scratch}
        constants = plans.subsequence_constants(device.info, self.task.scoring.letters)
        with device.workspace(sizes | {name: each.nbytes for name, each in arrays.items()}) as own:
            of_queries, *of_targets = (device.upload(own[name], arrays[name]) for name in arrays)
            lay = device.kernel("subsequences", "lay_targets", constants)
            device.launcher(lay, resident.buffer, *of_targets, own["laid"])(len(tiles))
            device.run(
                device.kernel("subsequences", "subsequences", constants),
                blocks,
                *(letters, of_queries, *of_targets, own["laid"], own["scratch"]),
                *found,
                *(groups, len(tiles), first, chunks, demand.identity, demand.credit),
            )
