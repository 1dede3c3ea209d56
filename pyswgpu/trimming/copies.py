"""Finds the copies of the parts of adapters in a block of reads."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.batches import Order
from pyswgpu.engine.sites import adapters as kernel
from pyswgpu.engine.task import Setup
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Batch, Workers
from pyswgpu.plan.adapters import ADAPTER, LONGEST, MOST_ADAPTERS
from pyswgpu.trimming.adapters import BASES_OF, Part, Placement
from pyswgpu.trimming.aligning import AligningSearch, as_records, of_words
from pyswgpu.trimming.edits import EditScores
from pyswgpu.trimming.matches import Copies

# An order needs one, though the kernel counts edits by itself.
_SETUP = Setup(EditScores.for_adapter(1, 0).scoring(), (False,))


class Search:
    """The adapters' own kernel gives each read to one thread. What would be too much for that goes
    to the general aligner."""

    def __init__(self, workers: Workers, parts: list[Part]) -> None:
        self._workers, self._parts = workers, parts
        self._described = {part: _described(part) for part in parts if len(part.letters) <= LONGEST}

    def copies(self, reads: Sequences) -> Iterator[tuple[Array, Copies]]:
        """For each part, the rows of the reads that have it, and their copies."""
        for first in range(0, len(self._parts), MOST_ADAPTERS):
            parts = self._parts[first : first + MOST_ADAPTERS]
            found = self._by_kernel([part for part in parts if part in self._described], reads)
            for part in parts:
                if part in found:
                    yield self._completed(part, reads, found[part])
                else:
                    yield self._aligned(part, reads)

    def _by_kernel(self, parts: list[Part], reads: Sequences) -> dict[Part, Array]:
        if not parts:
            return {}
        adapters = np.array([self._described[part] for part in parts], ADAPTER)
        order = Order(partial(kernel.copies, adapters), _SETUP)
        batch = Batch(order, of_words([part.letters for part in parts]), reads, short=True)
        return dict(zip(parts, self._workers.call(batch).found, strict=True))

    def _completed(self, part: Part, reads: Sequences, found: Array) -> tuple[Array, Copies]:
        rows = found["read"].astype(np.int64)
        copies = Copies(*(found[name] for name in ("score", "errors", "length", "start", "end")))
        undecided = copies.length == kernel.UNDECIDED
        if not undecided.any():
            return rows, copies
        left = rows[undecided]
        among_left, more = self._aligned(part, as_records(reads.letters[left]))
        rows = np.append(rows[~undecided], left[among_left])
        return rows, Copies.concatenate([copies[~undecided], more])

    def _aligned(self, part: Part, reads: Sequences) -> tuple[Array, Copies]:
        copies = AligningSearch(self._workers, part).copies(reads)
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
