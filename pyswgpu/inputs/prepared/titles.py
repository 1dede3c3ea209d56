"""Ids and descriptions that stay in their file until they are asked for."""

from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from pyswgpu.base.arrays import Array, Index, Ragged
from pyswgpu.inputs.prepared.layout import NAME
from pyswgpu.inputs.prepared.sections import Section


class Sectioned(Protocol):
    """As much of a prepared file as its titles need."""

    sections: dict[str, Section]


class Titles(Ragged):
    """The ids or descriptions of consecutive records. A slice reads nothing, a choice of rows only
    those, and any other use all of them."""

    def __init__(
        self, file: Sectioned, records: range, field: Literal["id", "description"]
    ) -> None:
        self.file, self.records, self._field = file, records, field

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Index) -> Ragged:
        if isinstance(rows, slice):
            some = self.records[rows]
            return Titles(self.file, some, self._field) if some.step == 1 else self._all[rows]
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        records = np.where(rows < 0, self.records.stop, self.records.start) + rows
        names, titles = self.file.sections["names"], self.file.sections["titles"]
        names.check_items(records * NAME.itemsize, NAME.itemsize)
        chosen = names.data.view(NAME)[records]
        titles.check_items(chosen["start"], _title_lengths(chosen))
        return self._within(titles.data, chosen["start"], chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.data, self.starts, self.lengths)

    def item(self, row: int) -> Array:
        return self[np.array([row])].item(0)

    @property
    def data(self) -> Array:
        return self._all.data

    @property
    def starts(self) -> Array:
        return self._all.starts

    @property
    def lengths(self) -> Array:
        return self._all.lengths

    @cached_property
    def _all(self) -> Ragged:
        if not self.records:
            return Ragged.blank(0)
        names = self.file.sections["names"].column(NAME, self.records.start, self.records.stop)
        first, end = names["start"][0], names["start"][-1] + _title_lengths(names[-1:])[0]
        text = self.file.sections["titles"].checked(int(first), int(end))
        return self._within(text, names["start"] - first, names)

    def _within(self, text: Array, starts: Array, names: Array) -> Ragged:
        lengths = names[self._field].astype(np.int64)
        before = 0 if self._field == "id" else _title_lengths(names) - lengths
        return Ragged(text, starts + before, lengths)


def _title_lengths(names: Array) -> Array:
    rest = names["description"].astype(np.int64)
    return np.asarray(names["id"] + (rest > 0) + rest)
