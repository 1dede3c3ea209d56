"""Chooses the adapter that each read of a block loses."""

from dataclasses import dataclass

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.sequences import Sequences
from pyswgpu.pipeline.workers.base import Workers
from pyswgpu.trimming.adapters import Adapter
from pyswgpu.trimming.copies import Search, as_records
from pyswgpu.trimming.matches import Matches


@dataclass(frozen=True)
class Cuts(Matches):
    """For each read, the letters that an adapter takes off its `front` and its `back`. `complete`
    is 1 for a whole copy, or for a linked adapter with both its parts."""

    adapter: Array
    front: Array
    back: Array
    complete: Array


class Finder:
    def __init__(self, workers: Workers, adapters: list[Adapter]) -> None:
        self._searches = [[Search(workers, part) for part in it.parts] for it in adapters]

    def best_cuts(self, reads: Sequences) -> Cuts:
        best = Cuts.none(len(reads))
        for number, searches in enumerate(self._searches):
            find = _single if len(searches) == 1 else _linked
            best.improve(*find(number, searches, reads))
        return best


def _single(number: int, searches: list[Search], reads: Sequences) -> tuple[Array, Cuts]:
    """The rows of the reads that have the adapter, and their cuts."""
    (search,) = searches
    copies = search.copies(reads)
    rows = np.flatnonzero(copies.found)
    copies, nothing = copies[rows], 0 * rows
    if search.part.five_prime:
        front, back = copies.end, nothing
    else:
        front, back = nothing, reads.lengths[rows] - copies.start
    whole = copies.length == len(search.part.letters)
    return rows, Cuts(copies.score, copies.errors, nothing + number, front, back, whole)


def _linked(number: int, searches: list[Search], reads: Sequences) -> tuple[Array, Cuts]:
    """The same. The 3' part is sought in what the 5' part leaves."""
    first, second = searches
    front = first.copies(reads)
    rows = np.flatnonzero(front.found | (not first.part.required))
    front = front[rows]
    rest = as_records(reads.letters[rows].part(front.end, reads.lengths[rows]))
    back = second.copies(rest)
    cuts = Cuts(
        score=front.score * front.found + back.score * back.found,
        errors=front.errors + back.errors,
        adapter=np.full(len(rows), number),
        front=front.end,
        back=(rest.lengths - back.start) * back.found,
        complete=front.found & back.found,
    )
    present = back.found | (front.found & (not second.part.required))
    return rows[present], cuts[present]
