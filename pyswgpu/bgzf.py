"""Compresses as bgzip does: gzip members of a fixed size, so the bytes depend only on the text."""

import struct
import zlib

_BLOCK = 0xFF00
_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END = _HEADER + bytes.fromhex("1b0003000000000000000000")


def block(text: bytes) -> bytes:
    packed = zlib.compress(text, 4, wbits=-15)
    return (
        _HEADER
        + struct.pack("<H", len(packed) + 25)
        + packed
        + struct.pack("<II", zlib.crc32(text), len(text))
    )


def whole_blocks(text: bytes) -> tuple[bytes, bytes]:
    """The compressed full blocks, and the text that is left over."""
    full = len(text) - len(text) % _BLOCK
    return b"".join(block(text[at : at + _BLOCK]) for at in range(0, full, _BLOCK)), text[full:]
