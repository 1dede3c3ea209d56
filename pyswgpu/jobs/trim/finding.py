"""Chooses the adapter that each read of a block loses."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.engine.task import Task
from pyswgpu.jobs.trim.adapters import Adapter
from pyswgpu.jobs.trim.aligning import as_records
from pyswgpu.jobs.trim.copies import Search
from pyswgpu.jobs.trim.matches import Copies, Matches


@dataclass(frozen=True)
class Cuts(Matches):
    """For each read, the letters that an adapter takes off its `front` and its `back`. `complete`
    is 1 for a whole copy, or for a linked adapter with both its parts."""

    adapter: Array
    front: Array
    back: Array
    complete: Array


class Finder:
    """A finder travels to the devices with each batch of reads. Any thread may call it."""

    def __init__(self, adapters: list[Adapter]) -> None:
        self._adapters = adapters
        self._firsts = Search([adapter.parts[0] for adapter in adapters])
        self._seconds = [Search(list(adapter.parts[1:])) for adapter in adapters]

    def best_cuts(self, task: Task) -> Cuts:
        """Returns the cuts of the task's queries, which are the reads."""
        reads, best = task.queries, Cuts.none(len(task.queries))
        for number, (rows, copies) in enumerate(self._firsts.copies(task, reads)):
            if self._adapters[number].linked:
                best.improve(*self._linked(task, number, rows, copies))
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

    def _linked(self, task: Task, number: int, rows: Array, front: Copies) -> tuple[Array, Cuts]:
        """Returns the rows of the reads that have the adapter, and their cuts, given those with its
        5' part. The 3' part is sought in what that leaves."""
        reads, (first, second) = task.queries, self._adapters[number].parts
        if not first.required:
            rows, front = np.arange(len(reads)), front.spread(rows, len(reads))
        rest = as_records(reads.letters[rows].part(front.end, reads.lengths[rows]))
        ((among_rest, back),) = self._seconds[number].copies(task, rest)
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
