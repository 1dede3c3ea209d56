"""Profiles as the Python interface takes them."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyswgpu.base.arrays import Array
from pyswgpu.errors import InputError
from pyswgpu.inputs import objects
from pyswgpu.inputs.profiles import reading
from pyswgpu.inputs.profiles.alignments import Columns, columns_of
from pyswgpu.model.statistics.background import AMINO_ACIDS


class Profile:
    """A query with scores of its own at each position, for `Aligner.homologs`.

    `scores` are whole numbers in the units of the search's matrix, with a row for each position and
    a column for each of `letters`, unless they are a DataFrame whose columns name the amino acids.
    `sequence` stands for the profile in alignments, and is by default each row's best letter.
    """

    def __init__(
        self,
        scores: ArrayLike,
        sequence: str | None = None,
        *,
        id: str = "profile",
        letters: str = AMINO_ACIDS,
    ) -> None:
        labels = [str(label).upper() for label in getattr(scores, "columns", ())]
        if sorted(labels) == sorted(AMINO_ACIDS):
            letters = "".join(labels)
        if sorted(letters.upper()) != sorted(AMINO_ACIDS):
            raise InputError(
                f"profile {id}: the letters must be the 20 amino acids, not {letters!r}"
            )
        try:
            table = np.array(scores, float)
            if table.shape[1:] != (len(letters),):
                raise ValueError(f"the scores need rows of 20, but have the shape {table.shape}")
            order = [letters.upper().index(letter) for letter in AMINO_ACIDS]
            self._columns = Columns.checked(id, sequence, table[:, order])
        except (TypeError, ValueError) as error:
            raise InputError(f"profile {id}: {error}") from error

    @classmethod
    def from_alignment(cls, rows: Iterable[object], *, id: str | None = None) -> "Profile":
        """Build a profile from a Biopython alignment or any sequences with gaps. The first is the
        query."""
        items = _rows_of(rows) if hasattr(rows, "coordinates") else rows
        records = list(objects.records("the alignment", items))
        try:
            return cls._of(columns_of(records, id))
        except ValueError as error:
            raise InputError(f"the alignment: {error}") from error

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Profile":
        """Read the one alignment, PSSM or HMM in a file."""
        found = list(reading.read(os.fspath(path)))
        if len(found) != 1:
            raise InputError(
                f"{path}: holds {len(found)} profiles; pass the path itself as queries"
            )
        return cls._of(found[0])

    @classmethod
    def _of(cls, columns: Columns) -> "Profile":
        profile = cls.__new__(cls)
        profile._columns = columns
        return profile

    @property
    def id(self) -> str:
        return self._columns.title.partition("\t")[0]

    @property
    def sequence(self) -> str:
        return self._columns.letters

    @property
    def scores(self) -> Array:
        """The scores, with a row for each position and the columns ARNDCQEGHILKMFPSTWYV."""
        return self._columns.scores.astype(np.int64)

    def __len__(self) -> int:
        return len(self.sequence)

    def __repr__(self) -> str:
        return f"<Profile {self.id}, {len(self):,} positions>"


def columns_in(profile: Profile) -> Columns:
    return profile._columns


def _rows_of(alignment: Any) -> list[tuple[str, str]]:
    """Returns the rows of a `Bio.Align.Alignment` with their ids, which iterating over it leaves
    out."""
    names = (getattr(record, "id", number) for number, record in enumerate(alignment.sequences))
    return [(str(name), row) for name, row in zip(names, alignment, strict=True)]
