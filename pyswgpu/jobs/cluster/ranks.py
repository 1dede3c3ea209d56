"""Puts sequences in the order in which they are clustered. A sequence's *rank* is its place in that
order, in which equal sequences count as one."""

import re
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, translate
from pyswgpu.errors import InputError
from pyswgpu.model.sequences import Sequences

ORDERS = "length", "input", "size"
_SIZE = re.compile(r"(?:^|;)size=([^;\s]*)")
_U_AS_T = bytes.maketrans(b"U", b"T")
_MOST_DIGITS = 11  # of an abundance, so that the sum of 90 million still fits 64 bits


@dataclass(frozen=True)
class Ranks:
    """Holds the `rank` of each sequence, and the first `sequence` of each rank. The first so many
    ranks are of `given` representatives."""

    rank: Array
    sequence: Array
    given: int

    @classmethod
    def of(
        cls, sequences: Sequences, given: int, is_dna: bool, abundance: Array, order: str
    ) -> "Ranks":
        """Ranks the sequences, of which the first so many are `given`. Ties go by input order."""
        original = _originals(sequences, is_dna)
        firsts = np.flatnonzero(original == np.arange(len(original)))
        weight = sequences.lengths * (order == "length")
        if order == "size":
            np.add.at(weight, original, abundance)
        is_new = firsts >= given
        ranked = firsts[np.lexsort((-weight[firsts] * is_new, is_new))]
        rank = np.zeros(len(original), np.int64)
        rank[ranked] = np.arange(len(ranked))
        return cls(rank[original], ranked, int(np.count_nonzero(~is_new)))


def abundances(sequences: Sequences) -> Array:
    """Returns the number after each header's `;size=`, or 1 if it has none."""
    sizes, titles = np.ones(len(sequences), np.int64), sequences.titles
    for row in range(len(sequences)):
        if found := _SIZE.search(titles.text(row)):
            if not re.fullmatch(f"[0-9]{{1,{_MOST_DIGITS}}}", found[1]):
                raise InputError(
                    f"{sequences.place(row)}: size= needs a whole number of up to "
                    f"{_MOST_DIGITS} digits"
                )
            sizes[row] = int(found[1])
    return sizes


def _originals(sequences: Sequences, is_dna: bool) -> Array:
    """Returns for each sequence the first that is equal to it. None may be missed, as it may in
    model/copies.py, since equal sequences are linked even where their alignment is not."""
    letters = sequences.letters
    if is_dna:
        letters = replace(letters, data=translate(letters.data, _U_AS_T))
    seen, data = dict[bytes, int](), letters.data.data
    spans = enumerate(zip(letters.starts.tolist(), letters.lengths.tolist(), strict=True))
    firsts = (seen.setdefault(bytes(data[at : at + length]), row) for row, (at, length) in spans)
    return np.fromiter(firsts, np.int64, len(letters))
