"""Compresses as bgzip does: gzip members of a fixed size, so the bytes depend only on the text."""

from io import BytesIO

BLOCK = 0xFF00  # the bytes of text in a member, as in bgzip; the output's bytes depend on it
END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def block(text: bytes) -> bytes:
    from Bio.bgzf import BgzfWriter

    packed = BytesIO()
    writer = BgzfWriter(fileobj=packed, compresslevel=4)
    writer.write(text)
    writer.flush()
    return packed.getvalue()
