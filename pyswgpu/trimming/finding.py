"""Chooses the adapter that each read of a block loses."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Workers
from pyswgpu.trimming.adapters import Adapter
from pyswgpu.trimming.aligning import as_records
from pyswgpu.trimming.copies import Search
from pyswgpu.trimming.matches import Copies, Matches


@dataclass(frozen=True)
class Cuts(Matches):
    """For each read, the letters that an adapter takes off its `front` and its `back`. `complete`
    is 1 for a whole copy, or for a linked adapter with both its parts."""

    adapter: Array
    front: Array
    back: Array
    complete: Array


class Finder:
    """Any thread may call."""

    def __init__(self, workers: Workers, adapters: list[Adapter]) -> None:
        self._adapters = adapters
        self._firsts = Search(workers, [adapter.parts[0] for adapter in adapters])
        self._seconds = [Search(workers, list(adapter.parts[1:])) for adapter in adapters]

    def best_cuts(self, reads: Sequences) -> Cuts:
        best = Cuts.none(len(reads))
        for number, (rows, copies) in enumerate(self._firsts.copies(reads)):
            if self._adapters[number].linked:
                best.improve(*self._linked(number, reads, rows, copies))
            else:
                best.improve(rows, self._single(number, reads.lengths[rows], copies))
        return best

    def _single(self, number: int, read_lengths: Array, copies: Copies) -> Cuts:
        (part,), nothing = self._adapters[number].parts, 0 * read_lengths
        if part.five_prime:
            front, back = copies.end, nothing
        else:
            front, back = nothing, read_lengths - copies.start
        whole = copies.length == len(part.letters)
        return Cuts(copies.score, copies.errors, nothing + number, front, back, whole)

    def _linked(
        self, number: int, reads: Sequences, rows: Array, front: Copies
    ) -> tuple[Array, Cuts]:
        """The rows of the reads that have the adapter, and their cuts, given those with its 5'
        part. The 3' part is sought in what that leaves."""
        first, second = self._adapters[number].parts
        if not first.required:
            rows, front = np.arange(len(reads)), front.spread(rows, len(reads))
        rest = as_records(reads.letters[rows].part(front.end, reads.lengths[rows]))
        ((among_rest, back),) = self._seconds[number].copies(rest)
        back = back.spread(among_rest, len(rest))
        cuts = Cuts(
            score=front.score * front.found + back.score * back.found,
            errors=front.errors + back.errors,
            adapter=np.full(len(rows), number),
            front=front.end,
            back=(rest.lengths - back.start) * back.found,
            complete=front.found & back.found,
        )
        present = back.found | (front.found & (not second.required))
        return rows[present], cuts[present]
