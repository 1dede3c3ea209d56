"""Compresses as bgzip does: gzip members of a fixed size, so the bytes depend only on the text."""

import struct
from io import BytesIO

from isal import isal_zlib

BLOCK = 0xFF00  # the bytes of text in a member, as in bgzip; the output's bytes depend on it
END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_HEAD = END[:16]  # all of a member's header but the size


def block(text: bytes) -> bytes:
    from Bio.bgzf import BgzfWriter

    packed = BytesIO()
    writer = BgzfWriter(fileobj=packed, compresslevel=4)
    writer.write(text)
    writer.flush()
    return packed.getvalue()


def quick_block(text: bytes) -> bytes:
    """Returns a member far sooner than `block`, but its bytes may differ between processors."""
    deflated = isal_zlib.compress(text, 1, -isal_zlib.MAX_WBITS)
    rest = deflated + struct.pack("<II", isal_zlib.crc32(text), len(text))
    return _HEAD + struct.pack("<H", len(_HEAD) + 2 + len(rest) - 1) + rest
