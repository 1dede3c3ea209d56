"""Keeps readers from taking a user's ids and descriptions for a format's markup."""

from collections.abc import Iterable

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.formats import joining, text

COMMENT = (b"#",)
_LOWER_CASE = 0x20
_QUOTE, _HASH, _TAB, _NEWLINE = b'"#\t\n'


def percent_escaped(packed: Ragged, bad: Array) -> Ragged:
    """With %XX for each byte that is `bad`."""
    spellings = [bytes([byte]) for byte in range(256)] + [b"%%%02X" % byte for byte in range(256)]
    return joining.grouped(text.choose(packed.data + 256 * bad, spellings), packed.lengths)


def anywhere(items: Ragged, reserved: bytes) -> Ragged:
    """With %XX for each of the `reserved` bytes."""
    packed = items.compacted()
    bad = translate(packed.data, bytes(byte in reserved for byte in range(256))).view(bool)
    return percent_escaped(packed, bad) if bad.any() else packed


def at_line_start(items: Ragged, markup: Iterable[bytes] = COMMENT) -> Ragged:
    """With %XX for the first byte of each item that begins with any of the `markup`."""
    hiding = begins_with(items, markup)
    if not hiding.any():
        return items
    packed = items.compacted()
    bad = np.zeros(len(packed.data), bool)
    bad[packed.starts[hiding]] = True
    return percent_escaped(packed, bad)


def begins_with(items: Ragged, words: Iterable[bytes]) -> Array:
    """For each item, whether it begins with one of these lower-case words, in any case."""
    begins = np.zeros(len(items), bool)
    for word in words:
        rows = np.flatnonzero(items.lengths >= len(word))
        for at, byte in enumerate(word):
            rows = rows[items.data[items.starts[rows] + at] | _LOWER_CASE == byte]
        begins[rows] = True
    return begins


def quoted(lines: bytes) -> bytes:
    """Whole tab-separated lines, with CSV's quoting of each field that holds a quotation mark or
    begins its line with #. Searching the finished text for two bytes costs next to nothing."""
    has_comment = _HASH in lines and (lines[0] == _HASH or b"\n#" in lines)
    if _QUOTE not in lines and not has_comment:
        return lines
    data = np.frombuffer(lines.replace(b'"', b'""'), np.uint8)
    ends = np.flatnonzero((data == _TAB) | (data == _NEWLINE))
    starts = np.append(0, ends[:-1] + 1)
    marked = (data[starts] == _HASH) & np.append(True, data[ends[:-1]] == _NEWLINE)
    marked[np.searchsorted(ends, np.flatnonzero(data == _QUOTE))] = True
    return np.insert(data, np.append(starts[marked], ends[marked]), _QUOTE).tobytes()
