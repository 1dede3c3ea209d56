"""Flat-array building blocks, which stand in for loops over records."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pyswgpu.base import copying
from pyswgpu.base.limits import LIMITS

Array = NDArray[Any]
Index = slice | Array
_T = TypeVar("_T")
# These sizes are estimates, not tuned, and no result depends on them.
_MOST_REMEMBERED = 16  # the things that one `Remembering` object keeps
_TRANSLATED_AT_ONCE = 1 << 16  # letters, during which other threads wait for the GIL
_Table = TypeVar("_Table", bound="Table")


def starts_of(lengths: Array) -> Array:
    """Where each item starts when items of these lengths lie end to end."""
    starts: Array = np.cumsum(lengths, dtype=np.int64) - lengths
    return starts


def ranks_within(lengths: Array) -> Array:
    """Returns 0 .. n-1 for each n of `lengths`, end to end."""
    ranks: Array = np.arange(lengths.sum()) - np.repeat(starts_of(lengths), lengths)
    return ranks


def begins_group(*keys: Array) -> Array:
    """True for the first row, and wherever a key differs from the row before."""
    begins = np.zeros(len(keys[0]), bool)
    begins[:1] = True
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    return begins


def distinct(*parts: Array) -> Array:
    """The values in these arrays, sorted and each once. It is far quicker than NumPy's hashing."""
    values = np.concatenate(parts)
    values.sort()
    return np.asarray(values[begins_group(values)])


def ranks_in_groups(key: Array) -> Array:
    """Each row's place in its run of equal keys."""
    return ranks_within(np.diff(np.flatnonzero(begins_group(key)), append=len(key)))


def matching(rising: Array, wanted: Array) -> tuple[Array, Array]:
    """Lists every row of `rising` that equals each of the `wanted` values, in their order. Returns
    those rows, and for each the row of its wanted value."""
    firsts = np.searchsorted(rising, wanted)
    counts = np.searchsorted(rising, wanted, "right") - firsts
    owners = np.repeat(np.arange(len(wanted)), counts)
    return firsts[owners] + ranks_within(counts), owners


def merged_intervals(owner: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    """Groups each owner's overlapping intervals; those that only touch stay apart. Returns the
    order that sorts the intervals by owner and start, and each group's first row in that order.
    Owners must be small numbers, such as rows, and no start may be negative."""
    origins = owner.astype(np.int64) * (int(stop.max(initial=0)) + 1)
    order = np.argsort(starts := origins + start)
    reached = np.maximum.accumulate((origins + stop)[order])
    return order, np.flatnonzero(starts[order] >= np.append(0, reached[:-1]))


def cut_by_cost(*costs_and_limits: tuple[Array, float]) -> Iterator[slice]:
    """Yields consecutive slices within every limit, save that a slice holds at least one item."""
    totals = [(np.cumsum(costs), limit) for costs, limit in costs_and_limits]
    start = 0
    while start < len(totals[0][0]):
        stops = (
            int(np.searchsorted(total, (total[start - 1] if start else 0) + limit, "right"))
            for total, limit in totals
        )
        stop = max(min(stops), start + 1)
        yield slice(start, stop)
        start = stop


class Remembering:
    """Keeps a few things worked out from an object that never changes, for as long as it lives."""

    def remembered(self, key: Hashable, make: Callable[[], _T]) -> _T:
        memory: dict[Hashable, _T] = self.__dict__.setdefault("_memory", {})
        if (found := memory.get(key)) is None:
            if len(memory) >= _MOST_REMEMBERED:
                memory.clear()
            found = memory[key] = make()
        return found


@dataclass(frozen=True)
class Table(Remembering):
    """A dataclass whose fields are columns of equal length. Any but the first may be None."""

    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.__dataclass_fields__))))

    def __getitem__(self: _Table, rows: Index) -> _Table:
        if _takes_all(rows, len(self)):
            return self
        return type(self)(*(_rows_of(column, rows) for column in self._columns()))

    @classmethod
    def concatenate(cls: type[_Table], parts: Sequence[_Table]) -> _Table:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(_joined, zip(*(part._columns() for part in parts), strict=True)))


@dataclass(frozen=True)
class Ragged(Remembering):
    """Items of any length in one flat array. They may lie in any order, with room between."""

    data: Array
    starts: Array
    lengths: Array

    @classmethod
    def packed(cls, data: Array, lengths: Array) -> "Ragged":
        return cls(data, starts_of(lengths), lengths)

    @classmethod
    def blank(cls, count: int, dtype: DTypeLike = np.uint8) -> "Ragged":
        zeros = np.broadcast_to(np.int64(0), count)
        return cls(np.zeros(0, dtype), zeros, zeros)

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        shifts = starts_of(np.array([len(part.data) for part in parts]))
        return cls(
            np.concatenate([part.data for part in parts]),
            np.concatenate([part.starts + by for part, by in zip(parts, shifts, strict=True)]),
            np.concatenate([part.lengths for part in parts]),
        )

    @classmethod
    def gathered(cls, parts: Sequence["Ragged"], dtype: DTypeLike) -> "Ragged":
        """Concatenates any number of parts, whose columns may be narrow. A lone one is not
        copied."""
        wide = [
            cls(part.data, *(each.astype(np.int64) for each in (part.starts, part.lengths)))
            for part in parts
        ]
        return wide[0] if len(wide) == 1 else cls.concatenate([cls.blank(0, dtype), *wide])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Index) -> "Ragged":
        if _takes_all(rows, len(self)):
            return self
        return Ragged(self.data, self.starts[rows], self.lengths[rows])

    @cached_property
    def total(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def item(self, row: int) -> Array:
        return self.data[self.starts[row] : self.starts[row] + self.lengths[row]]

    def text(self, row: int) -> str:
        return self.item(row).tobytes().decode(errors="surrogateescape")

    def part(self, starts: Array | int, stops: Array) -> "Ragged":
        """item[start:stop] of each item."""
        return Ragged(self.data, self.starts + starts, stops - starts)

    @cached_property
    def extent(self) -> slice:
        """The interval of `data` that holds all the items."""
        if not len(self):
            return slice(0, 0)
        return slice(int(self.starts.min()), int((self.starts + self.lengths).max()))

    def flat(self) -> Array:
        """The items end to end."""
        size, count = self.data.itemsize, np.count_nonzero(self.lengths)
        if 0 < self.total == count * self.longest and self.longest <= LIMITS.long_interval_bytes:
            starts = self.starts if count == len(self) else self.starts[self.lengths > 0]
            source = np.ascontiguousarray(self.data).view(np.uint8)
            return copying.gathered(source, starts * size, self.longest * size).view(
                self.data.dtype
            )
        packed = np.empty(self.total, self.data.dtype)
        self.copy_into(packed, starts_of(self.lengths))
        return packed

    def copy_into(self, destination: Array, places: Array) -> None:
        size = self.data.itemsize
        if self.total:
            source = np.ascontiguousarray(self.data).view(np.uint8)
            intervals = (
                column * size if size > 1 else column
                for column in (self.starts, places, self.lengths)
            )
            copying.copy_intervals(source, destination.view(np.uint8), *intervals)

    def equals(self, other: "Ragged") -> bool:
        same_lengths = np.array_equal(self.lengths, other.lengths)
        return same_lengths and np.array_equal(self.flat(), other.flat())

    def compacted(self) -> "Ragged":
        return Ragged.packed(self.flat(), self.lengths)

    def sums(self, values: Array) -> Array:
        """For each item, the sum of `values`, which runs parallel to `data`."""
        totals = np.zeros(len(values) + 1, np.result_type(values, np.int64))
        np.cumsum(values, out=totals[1:])
        sums: Array = totals[self.starts + self.lengths] - totals[self.starts]
        return sums


def _rows_of(column: Any, rows: Index) -> Any:
    """Returns these rows of a column. A column that is one value broadcast stays so."""
    constant = isinstance(column, np.ndarray) and column.strides == (0,) and len(column)
    if constant and isinstance(rows, np.ndarray) and rows.dtype != bool:
        return np.broadcast_to(column[0], len(rows))
    return None if column is None else column[rows]


def _joined(columns: Sequence[Any]) -> Any:
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    return None if columns[0] is None else columns[0].concatenate(columns)


def _takes_all(rows: Index, count: int) -> bool:
    return isinstance(rows, slice) and rows.indices(count) == (0, count, 1)


def translate(letters: Array, table: bytes) -> Array:
    """Returns `letters` mapped through a 256-byte table, in steps so small that no thread waits
    long for the GIL. This is several times faster than NumPy's indexing."""
    translated = np.empty(len(letters), np.uint8)
    for start in range(0, len(letters), _TRANSLATED_AT_ONCE):
        part = slice(start, start + _TRANSLATED_AT_ONCE)
        translated[part] = np.frombuffer(letters[part].tobytes().translate(table), np.uint8)
    return translated
