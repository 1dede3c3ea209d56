"""Packs sequences for a worker: only what a device needs of them, or else which file has them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError
from pyswgpu.inputs.prepared.file import PreparedFile, at_path, origin
from pyswgpu.model.sequences import TERMINATOR, Sequences


@dataclass(frozen=True, eq=False)
class Parcel:
    """Holds the letters and any profiles of some records, and the rest only if that is needed.
    `first` is the number of the first record in its source."""

    first: int
    letters: Array  # each record followed by its terminator
    lengths: Array
    ids: Ragged | None
    profiles: Ragged | None
    descriptions: Ragged | None = None
    qualities: Array | None = None

    @classmethod
    def of(cls, sequences: Sequences, with_ids: bool, whole: bool = False) -> "Parcel":
        """Packs the sequences. Their letters are not copied, and yet a pickle holds only those
        letters, not the whole block that they lie in."""
        extent, qualities = sequences.letters.extent, sequences.qualities
        own = slice(extent.start, extent.stop + len(TERMINATOR))
        return cls(
            sequences.first,
            sequences.letters.data[own],
            sequences.lengths.astype(np.int32),
            sequences.ids.compacted() if with_ids else None,
            sequences.profiles and sequences.profiles.compacted(),
            sequences.descriptions.compacted() if whole else None,
            qualities[own] if whole and qualities is not None else None,
        )

    @cached_property
    def sequences(self) -> Sequences:
        """Returns the records unpacked. It is always the same object, so that a device can keep its
        letters and plans from one batch to the next."""
        lengths = self.lengths.astype(np.int64)
        letters = Ragged.packed(self.letters, lengths + len(TERMINATOR)).part(0, lengths)
        nameless = Sequences.nameless("a parcel", letters)
        return replace(
            nameless,
            first=self.first,
            ids=self.ids or nameless.ids,
            descriptions=self.descriptions or nameless.descriptions,
            qualities=self.qualities,
            profiles=self.profiles,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves the cached `sequences` out of a pickle, as when Dask moves the parcel to disk."""
        return Parcel, tuple(getattr(self, field.name) for field in fields(self))

    def __sizeof__(self) -> int:
        """Returns the bytes of the arrays, for Dask's account of a worker's memory."""
        more = (each for each in (self.ids, self.profiles, self.descriptions) if each)
        arrays = (array for each in more for array in (each.data, each.starts, each.lengths))
        every = self.letters, self.lengths, self.qualities, *arrays
        return sum(array.nbytes for array in every if array is not None)


@dataclass(frozen=True, eq=False)
class Reference:
    """Names some records of a prepared file, so that a worker with the same file at the same path
    can read them itself. `key` identifies the file's content."""

    path: str
    key: bytes
    records: range
    letter_bytes: int

    @classmethod
    def to(cls, sequences: Sequences) -> "Reference | None":
        """Returns a reference to these records, or None if they are not from a prepared file."""
        file, records = origin(sequences) or (None, range(0))
        if not (file and file.path):
            return None
        return cls(file.path, file.key, records, sequences.letters.total + len(records))

    def is_here(self) -> bool:
        """Tells whether this machine has the same content at that path."""
        return self._file is not None

    @cached_property
    def _file(self) -> PreparedFile | None:
        return at_path(self.path, self.key)

    @cached_property
    def sequences(self) -> Sequences:
        """Returns the records, mapped from this machine's file."""
        if not self._file:
            raise InputError(f"{self.path}: was replaced or removed during the run")
        return self._file.part(self.records)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves the open file out of a pickle, so that moving this to disk only ends the
        mapping."""
        return Reference, (self.path, self.key, self.records, self.letter_bytes)

    def __sizeof__(self) -> int:
        """Returns the bytes of the letters, since mapped pages count towards a worker's limit
        too."""
        return self.letter_bytes
