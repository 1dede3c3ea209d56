"""Adapters, and how many errors a copy of each may have."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.errors import InputError
from pyswgpu.inputs.reading import read_all
from pyswgpu.model.sequences import Sequences

BASES_OF = {
    **{base: base for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}


@dataclass(frozen=True)
class Adapter:
    name: str
    letters: bytes
    five_prime: bool

    @property
    def inner_first(self) -> bytes:
        """The letters from the end that touches the insert. A partial copy is a prefix of these."""
        return self.letters[::-1] if self.five_prime else self.letters

    def allowed_errors(self, rate: Fraction) -> Array:
        """For a copy of each length, from 0 to the whole. An N earns none."""
        definite = np.cumsum([0, *(letter != ord("N") for letter in self.inner_first)])
        return np.array([math.floor(rate * count) for count in definite.tolist()])


def read(path: str) -> list[Adapter]:
    records = read_all(path, "adapters")
    return [_adapter(records, row) for row in range(len(records))]


def _adapter(records: Sequences, row: int) -> Adapter:
    letters = records.letters.text(row).replace("U", "T")
    words = records.descriptions.text(row).lower().split()
    marks = {word.rstrip("'") for word in words if word.startswith("end=")}
    if marks not in (set(), {"end=3"}, {"end=5"}):
        raise InputError(f"{records.place(row)}: the header may say either end=3 or end=5")
    for at, letter in enumerate(letters):
        if letter not in BASES_OF:
            raise InputError(
                f"{records.place(row)}: letter {at + 1} is '{letter}', which is no nucleotide code"
            )
    if not letters.strip("N"):
        raise InputError(f"{records.place(row)}: the adapter is empty, or all N")
    return Adapter(records.ids.text(row), letters.encode(), marks == {"end=5"})
