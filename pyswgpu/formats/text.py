"""Describes lines of text a whole column at a time. joining.py, or a device, then spells them.

Beside the classes here, a field may be `bytes` (the same in every line), a `Ragged` of bytes, a
matrix of bytes with a row for each line, or a tuple of fields. Zero bytes pad a matrix, and are
dropped from the text.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Union

import numpy as np

from pyswgpu.base.arrays import Array, Ragged


@dataclass(frozen=True)
class Numbers:
    """Integers that count units of 10^-places. Zeros lead those of fewer than `least_digits`."""

    values: Array
    places: int
    least_digits: int

    def __getitem__(self, rows: slice) -> "Numbers":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Cigars:
    """Alignments as CIGARs, with a star for one that has no runs."""

    runs: Ragged

    def __getitem__(self, rows: slice) -> "Cigars":
        return Cigars(self.runs[rows])


@dataclass(frozen=True)
class Where:
    """The field in the lines where the condition holds, and nothing in the others."""

    condition: Array
    field: "Field"

    def __getitem__(self, rows: slice) -> "Where":
        return Where(self.condition[rows], of_rows(self.field, rows))


Single = bytes | Ragged | Array | Numbers | Cigars | Where
Field = Union[Single, tuple["Field", ...]]  # noqa: UP007 (a name in quotes cannot follow a |)
# It takes the fields and the number of lines, and yields the text in chunks of whole lines.
Joiner = Callable[[Sequence[Field], int], Iterator[bytes]]


def singly(fields: Iterable[Field]) -> Iterator[Single]:
    for field in fields:
        yield from singly(field) if isinstance(field, tuple) else [field]


def of_rows(field: Field, rows: slice) -> Field:
    if isinstance(field, tuple):
        return tuple(of_rows(each, rows) for each in field)
    return field if isinstance(field, bytes) else field[rows]


def integers(values: Array, least_digits: int = 1) -> Numbers:
    return Numbers(values, 0, least_digits)


def decimals(scaled: Array, places: int) -> Numbers:
    """Integers that count units of 10^-places."""
    return Numbers(scaled, places, places + 1)


def rounded(values: Array, places: int) -> Numbers:
    return decimals(np.rint(values * 10**places).astype(np.int64), places)


def scientific(values: Array, places: int) -> Field:
    """As printf's %e, for values that are not negative. Below 1e-300 they are 0."""
    shown = values >= 1e-300
    exponents = np.floor(np.log10(np.where(shown, values, 1))).astype(np.int64)
    digits = np.rint(values * shown / 10.0**exponents * 10**places).astype(np.int64)
    carried = digits >= 10 ** (places + 1)
    digits, exponents = np.where(carried, digits // 10, digits), exponents + carried
    signs = choose(exponents < 0, [b"e+", b"e-"])
    return decimals(digits, places), signs, integers(np.abs(exponents), 2)


def one_of(index: Array, fields: Sequence[Field]) -> Field:
    """In each line, the field that `index` names."""
    used = np.flatnonzero(np.bincount(index))
    return tuple(Where(index == at, fields[at]) for at in used.tolist())


def choose(index: Array, words: Sequence[bytes]) -> Array:
    table = np.array(words, bytes)
    return table.view(np.uint8).reshape(len(words), -1).take(index, axis=0)


def replaced(condition: Array, field: Field, other: Field) -> Field:
    """The field, but the `other` in the lines where the condition holds."""
    return (Where(~condition, field), Where(condition, other)) if condition.any() else field


def or_else(items: Ragged, word: bytes) -> Ragged:
    """With `word` in place of empty items."""
    empty = items.lengths == 0
    if not empty.any():
        return items
    data = np.concatenate([items.data, np.frombuffer(word, np.uint8)])
    starts = np.where(empty, len(items.data), items.starts)
    return Ragged(data, starts, np.where(empty, len(word), items.lengths))


def tab_separated(fields: Sequence[Field]) -> list[Field]:
    return [*[part for field in fields for part in (b"\t", field)][1:], b"\n"]
