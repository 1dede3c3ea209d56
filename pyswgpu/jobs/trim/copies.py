"""Finds the copies of the parts of adapters in a block of reads."""

from collections.abc import Iterator

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.sites import adapters as kernel
from pyswgpu.engine.task import Task
from pyswgpu.jobs.trim.adapters import BASES_OF, Part, Placement
from pyswgpu.jobs.trim.aligning import AligningSearch, as_records
from pyswgpu.jobs.trim.matches import Copies
from pyswgpu.model.sequences import Sequences
from pyswgpu.plan.adapters import ADAPTER, LONGEST, MOST_ADAPTERS


class Search:
    """Seeks some parts of adapters. Their own kernel gives each read to one thread, and what would
    be too much for that goes to the general aligner."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._described = {part: _described(part) for part in parts if len(part.letters) <= LONGEST}

    def copies(self, task: Task, reads: Sequences) -> Iterator[tuple[Array, Copies]]:
        """Yields for each part the rows of the reads that have it, and their copies."""
        for first in range(0, len(self._parts), MOST_ADAPTERS):
            parts = self._parts[first : first + MOST_ADAPTERS]
            found = self._by_kernel(
                task, [part for part in parts if part in self._described], reads
            )
            for part in parts:
                if part in found:
                    yield self._completed(task, part, reads, found[part])
                else:
                    yield self._aligned(task, part, reads)

    def _by_kernel(self, task: Task, parts: list[Part], reads: Sequences) -> dict[Part, Array]:
        if not parts:
            return {}
        adapters = np.array([self._described[part] for part in parts], ADAPTER)
        return dict(zip(parts, kernel.copies(adapters, task.derived(targets=reads)), strict=True))

    def _completed(
        self, task: Task, part: Part, reads: Sequences, found: Array
    ) -> tuple[Array, Copies]:
        rows = found["read"].astype(np.int64)
        copies = Copies(*(found[name] for name in ("score", "errors", "length", "start", "end")))
        undecided = copies.length == kernel.UNDECIDED
        if not undecided.any():
            return rows, copies
        left = rows[undecided]
        among_left, more = self._aligned(task, part, as_records(reads.letters[left]))
        rows = np.append(rows[~undecided], left[among_left])
        return rows, Copies.concatenate([copies[~undecided], more])

    def _aligned(self, task: Task, part: Part, reads: Sequences) -> tuple[Array, Copies]:
        copies = AligningSearch(task, part).copies(reads)
        rows = np.flatnonzero(copies.found)
        return rows, copies[rows]


def _described(part: Part) -> Array:
    return kernel.described(
        [BASES_OF[letter] for letter in part.letters.decode()],
        part.five_prime,
        part.placement is Placement.ANYWHERE,
        part.most_errors,
        {length: part.allowed_errors[length] for length in part.lengths_at_end},
    )
