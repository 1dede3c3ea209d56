"""Adapters, and how many errors a copy of each may have."""

import enum
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array

BASES_OF = {
    **{base: base for base in "ACGT"},
    **{"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT"},
    **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
}


class Placement(enum.Enum):
    ANYWHERE = enum.auto()  # whole, or running off the read's end
    AT_END = enum.auto()  # whole or partial
    ANCHORED = enum.auto()  # whole, at the read's end


@dataclass(frozen=True)
class Tolerance:
    error_rate: Fraction
    min_overlap: int


@dataclass(frozen=True)
class Part:
    """What an adapter has at one end of a read. Without a `required` part, it is not there."""

    letters: bytes
    five_prime: bool
    placement: Placement
    tolerance: Tolerance
    required: bool

    @property
    def inner_first(self) -> bytes:
        """The letters from the end that touches the insert. A partial copy is a prefix of these."""
        return self.letters[::-1] if self.five_prime else self.letters

    @cached_property
    def allowed_errors(self) -> Array:
        """For a copy of each length, from 0 to the whole. An N earns none."""
        definite = np.cumsum([0, *(letter != ord("N") for letter in self.inner_first)])
        errors, letters = self.tolerance.error_rate.as_integer_ratio()
        return np.array([count * errors // letters for count in definite.tolist()])

    @property
    def most_errors(self) -> int:
        return int(self.allowed_errors[-1])

    @property
    def lengths_at_end(self) -> range:
        """Those of the copies that count only at the read's very end."""
        whole, shortest = len(self.letters), self.tolerance.min_overlap
        if self.placement is Placement.ANYWHERE:
            return range(shortest, whole)
        return range(
            min(shortest, whole) if self.placement is Placement.AT_END else whole, whole + 1
        )


@dataclass(frozen=True)
class Adapter:
    """A linked adapter has a 5' part and then a 3' part. Any other has one."""

    name: str
    parts: tuple[Part, ...]

    @property
    def linked(self) -> bool:
        return len(self.parts) > 1
