"""Where each byte of a prepared file lies. docs/databases.md gives this as a stored format."""

import struct
from dataclasses import dataclass

import numpy as np
import xxhash

from pyswgpu.base.arrays import Array
from pyswgpu.model.mapping import index

SIGNATURE = b"\x89PSWDB"
MARK = SIGNATURE + b"\r\n"  # which a copy in text mode would change
VERSION, INDEXED_VERSION = 1, 2  # only a file with a genome's index needs the second
HEAD = struct.Struct("<8sQ")
COUNTS = struct.Struct("<5Q32s")  # as in `Counts`, and the repertoire
INDEX_COUNTS = struct.Struct("<5Q")  # as in `IndexCounts`
END = struct.Struct("<16s8s")  # the content key and the mark
NUMBER, CHECKSUM = np.dtype("<i8"), np.dtype("<u8")
NAME = np.dtype([("start", "<i8"), ("id", "<u4"), ("description", "<u4")])

# The bytes under one checksum, which the stored format fixes. What is read whole has large blocks,
# since each must win the GIL back.
_LARGE, _SMALL = 1 << 22, 1 << 16
BLOCK_BYTES = {
    "letters": _LARGE,
    "qualities": _LARGE,
    "starts": _LARGE,
    "lengths": _LARGE,
    "titles": _SMALL,
    "names": _SMALL,
}
INDEX_SECTIONS = "planes", "spellings", "odd letters", "entries", "table rows"
OF_SEQUENCES = tuple(BLOCK_BYTES)
BLOCK_BYTES |= dict.fromkeys(INDEX_SECTIONS, _LARGE)


@dataclass(frozen=True)
class Counts:
    records: int
    letter_bytes: int
    quality_bytes: int
    title_bytes: int
    sample_bytes: int

    def sections(self) -> dict[str, int]:
        """Returns the sections' sizes without padding, in the file's order."""
        columns = [self.records * each.itemsize for each in (NUMBER, NUMBER, NAME)]
        sizes = self.letter_bytes, self.quality_bytes, *columns[:2], self.title_bytes, columns[2]
        return dict(zip(OF_SEQUENCES, sizes, strict=True))


@dataclass(frozen=True)
class IndexCounts:
    spellings: int
    odd_letters: int
    entries: int
    entry_bytes: int
    table_rows: int

    def sections(self, letter_bytes: int) -> dict[str, int]:
        """Returns the sizes of the index's sections, which follow those of the sequences."""
        sizes = (
            index.plane_words(letter_bytes) * index.PLANES.itemsize,
            self.spellings * index.SPELLING.itemsize,
            self.odd_letters * index.ODD_LETTER.itemsize,
            self.entries * self.entry_bytes,
            self.table_rows * self.entry_bytes,
        )
        return dict(zip(INDEX_SECTIONS, sizes, strict=True))


def padded(size: int) -> int:
    return size + -size % NUMBER.itemsize


def checksum(block: Array) -> int:
    hasher = xxhash.xxh3_64()
    hasher.update(block.data)  # unlike the one call, this lets other threads run in every release
    return hasher.intdigest()


def content_key(head: bytes, summary: bytes) -> bytes:
    """Returns a hash that stands for the whole file, since the summary has every block's
    checksum."""
    return xxhash.xxh3_128_digest(head + summary)
