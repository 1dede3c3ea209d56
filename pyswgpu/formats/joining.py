"""Spells the fields of text.py on the host, a whole column at a time, and joins them into lines."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, cut_by_cost, starts_of
from pyswgpu.formats import text
from pyswgpu.formats.text import Field
from pyswgpu.model import cigars as cigar_runs

_Spelled = bytes | Ragged | Array

# The most lines, and bytes, that are put together at once. They are estimates, not tuned, and no
# result depends on them.
_LINES_AT_ONCE = 1 << 16
_CHUNK_BYTES = 1 << 23
# CIGAR runs shorter than 1,000 are spelled from a table. It is an estimate, not tuned, and no
# result depends on it.
_SHORT_RUNS = cigar_runs.run(1000, 0)


def lines(fields: Sequence[Field], count: int) -> Iterator[bytes]:
    """Yields the text of so many lines, in chunks of whole lines."""
    for start in range(0, count, _LINES_AT_ONCE):
        rows = slice(start, min(start + _LINES_AT_ONCE, count))
        parts = _spelled(text.of_rows(field, rows) for field in fields)
        items: list[Ragged] = []
        for ragged, neighbours in groupby(parts, lambda part: isinstance(part, Ragged)):
            if ragged:
                items += [part for part in neighbours if isinstance(part, Ragged)]
            else:
                items.append(_side_by_side(list(neighbours), rows.stop - rows.start))
        lengths = np.sum([item.lengths for item in items], axis=0)
        for chunk in cut_by_cost((lengths, _CHUNK_BYTES)):
            whole, places = np.empty(lengths[chunk].sum(), np.uint8), starts_of(lengths[chunk])
            for item in items:
                item[chunk].copy_into(whole, places)
                places += item.lengths[chunk]
            yield whole.tobytes()


def grouped(field: Field, counts: Array) -> Ragged:
    """Joins each `counts[i]` consecutive lines into one item. The field must hold no `Ragged`."""
    rows = _side_by_side(list(_spelled([field])), int(counts.sum()))
    bounds = np.append(rows.starts, len(rows.data))[np.append(0, np.cumsum(counts))]
    return Ragged(rows.data, bounds[:-1], np.diff(bounds))


def split(whole_lines: bytes) -> Ragged:
    """Returns the lines as items, without their ends."""
    data = np.frombuffer(whole_lines, np.uint8)
    lengths = np.diff(np.flatnonzero(data == ord("\n")), prepend=-1)
    return Ragged.packed(data, lengths).part(0, lengths - 1)


def joined(first: Ragged, word: bytes, second: Ragged) -> Ragged:
    """Each row's two items as one, with `word` between."""
    data = np.frombuffer(b"".join(lines([first, word, second], len(first))), np.uint8)
    return Ragged.packed(data, first.lengths + len(word) + second.lengths)


def cigars(alignments: Ragged) -> Ragged:
    packed = Ragged.packed(alignments.flat().astype(np.int64, copy=False), alignments.lengths)
    runs, counts = packed.data, packed.lengths
    if len(runs) <= _SHORT_RUNS:
        texts = grouped(_runs(runs), counts)
    else:  # looking them up is several times as fast, and few alignments have a longer run
        words, widths = _short_runs()
        padded = words.take(runs, mode="clip").view(np.uint8)
        lengths = packed.sums(widths.take(runs, mode="clip"))
        texts = Ragged.packed(padded.compress(padded != 0), lengths)
        if len(long := np.flatnonzero(runs >= _SHORT_RUNS)):
            rows, order = (
                np.unique(np.searchsorted(np.cumsum(counts), long, "right")),
                np.arange(len(counts)),
            )
            order[rows] = len(counts) + np.arange(len(rows))
            spelled = grouped(_runs(packed[rows].flat()), counts[rows])
            texts = Ragged.concatenate([texts, spelled])[order]
    return text.or_else(texts, cigar_runs.NO_ALIGNMENT.encode())


def _runs(runs: Array) -> Array:
    symbols = np.frombuffer(cigar_runs.SYMBOLS, np.uint8)[runs & 3]
    return np.column_stack([_digits(text.integers(runs >> 2)), symbols])


@cache
def _short_runs() -> tuple[Array, Array]:
    """Their texts, as words of four bytes, and their widths."""
    matrix = np.ascontiguousarray(_runs(np.arange(_SHORT_RUNS)))
    return matrix.view(np.uint32).ravel(), np.count_nonzero(matrix, axis=1)


def _spelled(fields: Iterable[Field]) -> Iterator[_Spelled]:
    for field in text.singly(fields):
        if isinstance(field, text.Where):
            yield from (_only(field.condition, each) for each in _spelled([field.field]))
        elif isinstance(field, text.Numbers):
            yield _digits(field)
        else:
            yield cigars(field.runs) if isinstance(field, text.Cigars) else field


def _digits(numbers: text.Numbers) -> Array:
    values, least_digits = numbers.values, numbers.least_digits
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
    if numbers.places:
        matrix = np.insert(matrix, len(matrix) - numbers.places, ord("."), axis=0)
    return matrix.T


def _only(condition: Array, field: _Spelled) -> _Spelled:
    if isinstance(field, bytes):
        return text.choose(condition, [b"", field])
    if isinstance(field, Ragged):
        return Ragged(field.data, field.starts, field.lengths * condition)
    kept: Array = field * condition[:, None]
    return kept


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
    matrix = columns[0].T if len(columns) == 1 else np.concatenate(columns).T
    kept = (matrix != 0).view(np.uint8)
    widths = np.einsum("ij->i", kept, dtype=np.uint8 if matrix.shape[1] < 256 else np.int64)
    padded = matrix.ravel()
    return Ragged.packed(padded.compress(padded != 0), widths.astype(np.int64))
