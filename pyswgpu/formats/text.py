"""Formats whole columns at once.

A field is `bytes` (the same in every line), a `Ragged` of bytes, or a matrix of bytes with a row
for each line. Zero bytes pad the matrices, and are dropped when the lines are joined.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pyswgpu import cigars as cigar_runs
from pyswgpu.arrays import Array, Ragged

Field = bytes | Ragged | Array

_CHUNK_BYTES = 1 << 21  # stays in the processor's cache


def integers(values: Array, least_digits: int = 1) -> Array:
    rest = np.abs(values)
    largest = int(rest.max(initial=0))
    rest = rest.astype(np.uint32 if largest < 2**32 else np.uint64)
    signed = bool((values < 0).any())
    width = max(len(str(largest)), least_digits)
    matrix = np.empty((signed + width, len(values)), np.uint8)
    if signed:
        matrix[0] = (values < 0) * ord("-")
    for place in range(width):
        higher = rest // 10
        digits = (rest - higher * 10).astype(np.uint8) + ord("0")
        matrix[-1 - place] = digits if place < least_digits else digits * (rest > 0)
        rest = higher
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


def grouped(matrix: Array, counts: Array) -> Ragged:
    """Joins each `counts[i]` consecutive rows into one item."""
    data = np.frombuffer(matrix.tobytes().translate(None, b"\0"), np.uint8)
    widths = np.count_nonzero(matrix, axis=1)
    return Ragged.packed(data, Ragged.packed(widths, counts).sums(widths))


def or_else(items: Ragged, word: bytes) -> Ragged:
    """With `word` in place of empty items."""
    empty = items.lengths == 0
    if not empty.any():
        return items
    data = np.concatenate([items.data, np.frombuffer(word, np.uint8)])
    starts = np.where(empty, len(items.data), items.starts)
    return Ragged(data, starts, np.where(empty, len(word), items.lengths))


def cigars(packed_runs: Ragged) -> Ragged:
    runs = packed_runs.data
    symbols = np.frombuffer(cigar_runs.SYMBOLS, np.uint8)[runs & 3]
    texts = grouped(np.column_stack([integers(runs >> 2), symbols]), packed_runs.lengths)
    return or_else(texts, cigar_runs.NO_ALIGNMENT.encode())


def tab_separated(fields: Sequence[Field]) -> list[Field]:
    return [*[part for field in fields for part in (b"\t", field)][1:], b"\n"]


def lines(fields: Sequence[Field], count: int) -> Iterator[bytes]:
    pending = [range(count)] if count else []
    while pending:
        rows = pending.pop()
        parts = [
            field if isinstance(field, bytes) else field[rows.start : rows.stop] for field in fields
        ]
        widths = [_width(part) for part in parts]
        if len(rows) > 1 and len(rows) * sum(widths) > _CHUNK_BYTES:
            pending += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
            continue
        matrix = np.empty((len(rows), sum(widths)), np.uint8)
        column = 0
        for part, width in zip(parts, widths, strict=True):
            matrix[:, column : column + width] = _padded(part, width)
            column += width
        yield matrix.tobytes().translate(None, b"\0")


def _width(field: Field) -> int:
    if isinstance(field, Ragged):
        return int(field.lengths.max())
    return len(field) if isinstance(field, bytes) else field.shape[1]


def _padded(field: Field, width: int) -> Array:
    if not isinstance(field, Ragged):
        return np.frombuffer(field, np.uint8) if isinstance(field, bytes) else field
    if len(field) == 1:
        return field.item(0)
    # An item near the data's end is read from further back, which only moves its padding.
    starts = np.minimum(field.starts, len(field.data) - width)
    windows = np.lib.stride_tricks.sliding_window_view(field.data, width)[starts]
    places = np.arange(width, dtype=np.uint32) - (field.starts - starts).astype(np.uint32)[:, None]
    padded: Array = windows * (places < field.lengths.astype(np.uint32)[:, None])
    return padded
