"""Sequences as they travel: only what a device needs of them, or else where to find them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError
from pyswgpu.inputs.prepared.file import PreparedFile, at_path, origin
from pyswgpu.model.sequences import TERMINATOR, Sequences


@dataclass(frozen=True, eq=False)
class Parcel:
    first: int
    letters: Array  # each record followed by its terminator
    lengths: Array
    ids: Ragged | None
    profiles: Ragged | None

    @classmethod
    def of(cls, sequences: Sequences, with_ids: bool) -> "Parcel":
        """The letters are not copied, and a pickle holds no more of their block than they."""
        extent = sequences.letters.extent
        return cls(
            sequences.first,
            sequences.letters.data[extent.start : extent.stop + len(TERMINATOR)],
            sequences.lengths.astype(np.int32),
            sequences.ids.compacted() if with_ids else None,
            sequences.profiles and sequences.profiles.compacted(),
        )

    @cached_property
    def sequences(self) -> Sequences:
        """Always the same object, for which a device keeps its letters and plans."""
        lengths = self.lengths.astype(np.int64)
        letters = Ragged.packed(self.letters, lengths + len(TERMINATOR)).part(0, lengths)
        nameless = Sequences.nameless("a parcel", letters)
        return replace(
            nameless, first=self.first, ids=self.ids or nameless.ids, profiles=self.profiles
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Without `sequences`, when Dask moves it to disk."""
        return Parcel, (self.first, self.letters, self.lengths, self.ids, self.profiles)

    def __sizeof__(self) -> int:
        """For Dask's account of a worker's memory."""
        more = (each for each in (self.ids, self.profiles) if each)
        arrays = (array for each in more for array in (each.data, each.starts, each.lengths))
        return sum(array.nbytes for array in (self.letters, self.lengths, *arrays))


@dataclass(frozen=True, eq=False)
class Reference:
    """Records of a prepared file, for a worker that has the same content at the same path."""

    path: str
    key: bytes
    records: range
    letter_bytes: int

    @classmethod
    def to(cls, sequences: Sequences) -> "Reference | None":
        file, records = origin(sequences) or (None, range(0))
        if not (file and file.path):
            return None
        return cls(file.path, file.key, records, sequences.letters.total + len(records))

    def is_here(self) -> bool:
        return self._file is not None

    @cached_property
    def _file(self) -> PreparedFile | None:
        return at_path(self.path, self.key)

    @cached_property
    def sequences(self) -> Sequences:
        if not self._file:
            raise InputError(f"{self.path}: was replaced or removed during the run")
        return self._file.part(self.records)

    def __reduce__(self) -> tuple[Any, ...]:
        """So moving it to disk only ends the mapping."""
        return Reference, (self.path, self.key, self.records, self.letter_bytes)

    def __sizeof__(self) -> int:
        """Mapped pages count towards a worker's limit too."""
        return self.letter_bytes
