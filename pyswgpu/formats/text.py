"""Formats whole columns at once.

A field is `bytes` (the same in every line), a `Ragged` of bytes, or a matrix of bytes with a row
for each line. Zero bytes pad the matrices, and are dropped when the lines are joined.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, starts_of
from pyswgpu.model import cigars as cigar_runs

Field = bytes | Ragged | Array

# The most lines, and bytes, that are put together at once. They are estimates, not tuned, and no
# result depends on them.
_LINES_AT_ONCE = 1 << 16
_CHUNK_BYTES = 1 << 23
# CIGAR runs shorter than 1,000 are spelled from a table. It is an estimate, not tuned, and no
# result depends on it.
_SHORT_RUNS = cigar_runs.run(1000, 0)


def integers(values: Array, least_digits: int = 1) -> Array:
    rest = np.abs(values)
    largest = int(rest.max(initial=0))
    rest = rest.astype(np.uint32 if largest < 2**32 else np.uint64)
    signed = bool((values < 0).any())
    width = max(len(str(largest)), least_digits)
    # Few calls, since each must win the GIL back.
    heads = rest // 10 ** np.arange(width, dtype=rest.dtype)[::-1, None]
    matrix = np.empty((signed + width, len(values)), np.uint8)
    if signed:
        matrix[0] = (values < 0) * ord("-")
    digits = matrix[signed:]
    digits[:] = heads
    digits[1:] -= 10 * digits[:-1]
    digits += ord("0")
    digits[: width - least_digits] *= heads[: width - least_digits] > 0
    return matrix.T


def decimals(scaled: Array, places: int) -> Array:
    """Integers that count units of 10^-places."""
    digits = integers(scaled, places + 1)
    return np.insert(digits, digits.shape[1] - places, ord("."), axis=1) if places else digits


def rounded(values: Array, places: int) -> Array:
    return decimals(np.rint(values * 10**places).astype(np.int64), places)


def scientific(values: Array, places: int) -> Array:
    """As printf's %e, for values that are not negative. Below 1e-300 they are 0."""
    shown = values >= 1e-300
    exponents = np.floor(np.log10(np.where(shown, values, 1))).astype(np.int64)
    digits = np.rint(values * shown / 10.0**exponents * 10**places).astype(np.int64)
    carried = digits >= 10 ** (places + 1)
    digits, exponents = np.where(carried, digits // 10, digits), exponents + carried
    signs = choose(exponents < 0, [b"e+", b"e-"])
    return np.column_stack([decimals(digits, places), signs, integers(np.abs(exponents), 2)])


def one_of(index: Array, matrices: Sequence[Array]) -> Array:
    """In each line, the field that `index` names."""
    return np.column_stack([where(index == at, matrix) for at, matrix in enumerate(matrices)])


def choose(index: Array, words: Sequence[bytes]) -> Array:
    table = np.array(words, bytes)
    chosen: Array = table.view(np.uint8).reshape(len(words), -1)[index.astype(np.intp)]
    return chosen


def where(condition: Array, matrix: Array) -> Array:
    """The field in the lines where the condition holds, and nothing in the others."""
    kept: Array = matrix * condition[:, None]
    return kept


def replaced(condition: Array, fields: Sequence[Field], others: Sequence[Field]) -> list[Field]:
    """The fields, but `others` in the lines where the condition holds."""
    if not condition.any():
        return list(fields)
    return [
        *(_only(~condition, field) for field in fields),
        *(_only(condition, field) for field in others),
    ]


def _only(condition: Array, field: Field) -> Field:
    if isinstance(field, bytes):
        return choose(condition, [b"", field])
    if isinstance(field, Ragged):
        return Ragged(field.data, field.starts, field.lengths * condition)
    return where(condition, field)


def grouped(matrix: Array, counts: Array) -> Ragged:
    """Joins each `counts[i]` consecutive rows into one item."""
    rows = _without_padding(matrix)
    bounds = np.append(rows.starts, len(rows.data))[np.append(0, np.cumsum(counts))]
    return Ragged(rows.data, bounds[:-1], np.diff(bounds))


def joined(first: Ragged, word: bytes, second: Ragged) -> Ragged:
    """Each row's two items as one, with `word` between."""
    data = np.frombuffer(b"".join(lines([first, word, second], len(first))), np.uint8)
    return Ragged.packed(data, first.lengths + len(word) + second.lengths)


def or_else(items: Ragged, word: bytes) -> Ragged:
    """With `word` in place of empty items."""
    empty = items.lengths == 0
    if not empty.any():
        return items
    data = np.concatenate([items.data, np.frombuffer(word, np.uint8)])
    starts = np.where(empty, len(items.data), items.starts)
    return Ragged(data, starts, np.where(empty, len(word), items.lengths))


def cigars(packed_runs: Ragged) -> Ragged:
    runs, counts = packed_runs.data, packed_runs.lengths
    if len(runs) <= _SHORT_RUNS:
        texts = grouped(_spelled(runs), counts)
    else:  # looking them up is several times as fast, and few alignments have a longer run
        words, widths = _short_runs()
        padded = words.take(runs, mode="clip").view(np.uint8)
        lengths = packed_runs.sums(widths.take(runs, mode="clip"))
        texts = Ragged.packed(padded.compress(padded != 0), lengths)
        if len(long := np.flatnonzero(runs >= _SHORT_RUNS)):
            rows, order = (
                np.unique(np.searchsorted(np.cumsum(counts), long, "right")),
                np.arange(len(counts)),
            )
            order[rows] = len(counts) + np.arange(len(rows))
            spelled = grouped(_spelled(packed_runs[rows].flat()), counts[rows])
            texts = Ragged.concatenate([texts, spelled])[order]
    return or_else(texts, cigar_runs.NO_ALIGNMENT.encode())


def _spelled(runs: Array) -> Array:
    symbols = np.frombuffer(cigar_runs.SYMBOLS, np.uint8)[runs & 3]
    return np.column_stack([integers(runs >> 2), symbols])


@cache
def _short_runs() -> tuple[Array, Array]:
    """Their texts, as words of four bytes, and their widths."""
    matrix = np.ascontiguousarray(_spelled(np.arange(_SHORT_RUNS)))
    return matrix.view(np.uint32).ravel(), np.count_nonzero(matrix, axis=1)


def tab_separated(fields: Sequence[Field]) -> list[Field]:
    return [*[part for field in fields for part in (b"\t", field)][1:], b"\n"]


def lines(fields: Sequence[Field], count: int) -> Iterator[bytes]:
    for start in range(0, count, _LINES_AT_ONCE):
        rows = slice(start, min(start + _LINES_AT_ONCE, count))
        parts = [field if isinstance(field, bytes) else field[rows] for field in fields]
        items: list[Ragged] = []
        for ragged, neighbours in groupby(parts, lambda part: isinstance(part, Ragged)):
            if ragged:
                items += [part for part in neighbours if isinstance(part, Ragged)]
            else:
                items.append(_side_by_side(list(neighbours), rows.stop - rows.start))
        lengths = np.sum([item.lengths for item in items], axis=0)
        for chunk in cut_by_cost((lengths, _CHUNK_BYTES)):
            text, places = np.empty(lengths[chunk].sum(), np.uint8), starts_of(lengths[chunk])
            for item in items:
                item[chunk].copy_into(text, places)
                places += item.lengths[chunk]
            yield text.tobytes()


def _side_by_side(fields: list[Any], count: int) -> Ragged:
    """Words and matrices, as one item for each line."""
    if all(isinstance(field, bytes) for field in fields):
        word = np.frombuffer(b"".join(fields), np.uint8)
        return Ragged(word, np.zeros(count, np.int64), np.full(count, len(word)))
    columns = [
        np.broadcast_to(np.frombuffer(field, np.uint8)[:, None], (len(field), count))
        if isinstance(field, bytes)
        else field.T
        for field in fields
    ]
    return _without_padding(np.concatenate(columns, dtype=np.uint8, casting="unsafe").T)


def _without_padding(matrix: Array) -> Ragged:
    kept = (matrix != 0).view(np.uint8)
    widths = np.einsum("ij->i", kept, dtype=np.uint8 if matrix.shape[1] < 256 else np.int64)
    padded = matrix.ravel()
    return Ragged.packed(padded.compress(padded != 0), widths.astype(np.int64))
