"""How an output is compressed, by its name. Blocks of a fixed size are compressed one by one, so
the bytes depend only on the text, and a run can resume after any block."""

import bz2
import lzma
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from pyswgpu.base import bgzf
from pyswgpu.base.background import Pool
from pyswgpu.base.limits import LIMITS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Compression", "split_name", "zstd"]


@dataclass(frozen=True)
class Compression:
    block_bytes: int
    block: Callable[[bytes], bytes]
    end_marker: bytes = b""

    def whole_blocks(self, text: bytes) -> tuple[bytes, bytes]:
        """Returns the full blocks compressed, and the text that is left over."""
        size = self.block_bytes
        full = len(text) - len(text) % size
        with Pool(LIMITS.compressing_threads) as pool:
            blocks = [pool.submit(self.block, text[at : at + size]) for at in range(0, full, size)]
            return b"".join(block.result() for block in blocks), text[full:]

    def batches(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yields the same text, joined so that `whole_blocks` has work for all its threads."""
        held, size = [], 0
        for chunk in chunks:
            held.append(chunk)
            if (size := size + len(chunk)) >= LIMITS.compressing_threads * self.block_bytes:
                yield b"".join(held)
                held, size = [], 0
        yield b"".join(held)

    def ending(self, left_over: bytes) -> bytes:
        """Returns the file's last bytes. There always are some, since no decompressor takes an
        empty file."""
        if self.end_marker and not left_over:
            return self.end_marker
        return self.block(left_over) + self.end_marker


# The sizes of blocks and the levels decide an output's bytes and where a run resumes. Those with no
# reason beside them are estimates, not tuned.
_GZIP = Compression(bgzf.BLOCK, bgzf.block, bgzf.END)
# Without the checksum, most damage would pass unseen.
_ZSTD = Compression(
    1 << 20, partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
)
_BY_EXTENSION = {
    "gz": _GZIP,
    "bgz": _GZIP,
    "bz2": Compression(890_000, bz2.compress),  # fits one of bzip2's own blocks
    "xz": Compression(1 << 20, partial(lzma.compress, preset=1)),  # its dictionary is as large
    "zst": _ZSTD,
    "zstd": _ZSTD,
}


def split_name(name: str) -> tuple[str, Compression | None]:
    """The name without a compression's extension, and that compression."""
    stem, dot, extension = name.rpartition(".")
    compression = _BY_EXTENSION.get(extension.lower()) if dot else None
    return stem if compression else name, compression
