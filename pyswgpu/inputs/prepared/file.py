"""Opens a prepared file, and gives its records once what they use of it has been checked."""

import mmap
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base import streams
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool
from pyswgpu.errors import InputError
from pyswgpu.inputs.blocks import Range
from pyswgpu.inputs.prepared import layout
from pyswgpu.inputs.prepared.layout import CHECKSUM, COUNTS, END, HEAD, INDEX_COUNTS, NUMBER
from pyswgpu.inputs.prepared.sections import Section, damaged
from pyswgpu.inputs.prepared.titles import Titles
from pyswgpu.model.mapping import index
from pyswgpu.model.mapping.index import GenomeIndex
from pyswgpu.model.sequences import Sequences


class PreparedFile:
    """An open prepared database. `path` is where others may find the same bytes, if anywhere."""

    def __init__(self, source: str, content: Array, path: str | None) -> None:
        self.source, self.path = source, path
        counts, self._index_counts, repertoire, self.key = _ends(source, content)
        self._sizes, ending = counts.sections(), COUNTS.size + END.size
        if self._index_counts:
            self._sizes |= self._index_counts.sections(counts.letter_bytes)
            ending += INDEX_COUNTS.size
        sizes = {name: layout.padded(size) for name, size in self._sizes.items()}
        blocks = {name: -(-size // layout.BLOCK_BYTES[name]) for name, size in sizes.items()}
        table = HEAD.size + sum(sizes.values())
        sample = table + sum(blocks.values()) * CHECKSUM.itemsize
        if len(content) != (size := sample + counts.sample_bytes + ending):
            cause = f"its summary is for a file of {size:,} bytes, so one of them is damaged"
            raise damaged(f"{source}, byte {len(content):,}", cause)
        head, summary = content[: HEAD.size].tobytes(), content[table : -END.size].tobytes()
        if layout.content_key(head, summary) != self.key:
            place = f"{source}, bytes {table:,} to {size - 1:,}"
            raise damaged(place, "the summary there is damaged (wrong checksum)")

        self.sections: dict[str, Section] = {}
        offset, checksums = HEAD.size, content[table:sample].view(CHECKSUM)
        for name, size in sizes.items():
            own, checksums = np.split(checksums, [blocks[name]])
            self.sections[name] = Section(source, name, offset, content[offset:][:size], own)
            offset += size
        self._counts, self._repertoire = counts, repertoire
        self._sample = content[sample:][: counts.sample_bytes].tobytes()
        self.letters = self.sections["letters"].data[: counts.letter_bytes]

    def whole(self, used: Range) -> Sequences:
        """Returns all the records, of which only those that are `used` have their letters
        checked."""
        every = range(self._counts.records)
        self._checked_letters(every[slice(*used)])
        qualities = self.sections["qualities"].data[: self._counts.quality_bytes]
        return self._sequences(every, Ragged(self.letters, *self._places(every)), qualities)

    def part(self, records: range) -> Sequences:
        """Returns these records, with no more of the file's letters than their own."""
        letters, qualities = self._checked_letters(records)
        starts, lengths = self._places(records)
        after = len(self.letters) - len(letters) - int(starts[:1].sum()) if records else 0
        own = self._sequences(records, Ragged(letters, starts - starts[:1], lengths), qualities)
        return replace(own, letters_after=after)

    def blocks(self, used: Range) -> Iterator[Sequences]:
        """Yields the records that are `used` in blocks, of which there is at least one."""
        left = range(self._counts.records)[slice(*used)]
        while True:
            starts, _ = self._places(left[: LIMITS.prepared_block_records])
            count = int(np.count_nonzero(starts - starts[:1] < LIMITS.prepared_block_letters))
            yield self.part(left[:count])
            if not (left := left[count:]):
                return

    def indexes(self, records: range) -> bool:
        """Tells whether the file has an index, and these are all its records."""
        return self._index_counts is not None and len(records) == self._counts.records

    def index(self) -> GenomeIndex:
        """Returns the stored index, once it is checked."""
        assert self._index_counts
        entry = index.WIDE if self._index_counts.entry_bytes == 8 else index.NARROW
        kinds = index.PLANES, index.SPELLING, index.ODD_LETTER, entry, entry
        arrays = (
            self.sections[name].checked(0, self._sizes[name]).view(kind)
            for name, kind in zip(layout.INDEX_SECTIONS, kinds, strict=True)
        )
        return GenomeIndex(self._counts.letter_bytes, *arrays)

    def _places(self, records: range) -> tuple[Array, Array]:
        starts, lengths = (
            self.sections[name].column(NUMBER, records.start, records.stop)
            for name in ("starts", "lengths")
        )
        return starts, lengths

    def _checked_letters(self, records: range) -> tuple[Array, Array]:
        """Returns these records' letters and qualities, once checked. The qualities are empty in a
        file that has none."""
        starts, lengths = self._places(records)
        extent = (int(starts[0]), int(starts[-1] + lengths[-1]) + 1) if records else (0, 0)
        return self.sections["letters"].checked(*extent), self.sections["qualities"].checked(
            *(extent if self._counts.quality_bytes else (0, 0))
        )

    def _sequences(self, records: range, letters: Ragged, qualities: Array) -> Sequences:
        return Sequences(
            self.source,
            records.start,
            Titles(self, records, "id"),
            Titles(self, records, "description"),
            letters,
            qualities if self._counts.quality_bytes else None,
            self._sample,
            repertoire=self._repertoire,
        )


def _ends(
    source: str, content: Array
) -> tuple[layout.Counts, layout.IndexCounts | None, bytes, bytes]:
    """The counts, repertoire and content key that the file states, none of them checked yet."""
    version = layout.VERSION
    if len(content) >= HEAD.size:
        mark, version = HEAD.unpack_from(content.data)
        if mark != layout.MARK or not version:
            raise damaged(f"{source}, bytes 0 to {HEAD.size - 1}", "the head there is damaged")
        if version > layout.INDEXED_VERSION:
            raise InputError(
                f"{source}, byte {len(mark)}: a prepared database of version {version} needs a "
                f"later pyswgpu; this one reads up to version {layout.INDEXED_VERSION}"
            )
    is_indexed = version == layout.INDEXED_VERSION
    ending = INDEX_COUNTS.size * is_indexed + COUNTS.size + END.size
    too_short = len(content) < HEAD.size + ending
    if too_short or content[-len(layout.MARK) :].tobytes() != layout.MARK:
        cause = "the file ends without its end mark, so it is truncated or damaged"
        raise damaged(f"{source}, byte {len(content):,}", cause)
    *counts, bits = COUNTS.unpack_from(content.data, len(content) - END.size - COUNTS.size)
    present = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")
    key, _ = END.unpack_from(content.data, len(content) - END.size)
    more = INDEX_COUNTS.unpack_from(content.data, len(content) - ending)
    index_counts = layout.IndexCounts(*more) if is_indexed else None
    return layout.Counts(*counts), index_counts, bytes(np.flatnonzero(present).tolist()), key


def in_stream(source: str, stream: streams.Stream) -> PreparedFile | None:
    """Opens the prepared file in a stream, or returns None for any other content. What cannot be
    mapped is first copied to a temporary file."""
    if not stream.begins_with(layout.SIGNATURE):
        return None
    if file := stream.mappable:
        return _mapped(source, file.fileno(), file.name)
    size = LIMITS.prepared_copy_bytes
    copy, buffer = Spool(np.uint8, size), np.empty(size, np.uint8)
    while count := stream.read_into(buffer.data):
        copy.append(buffer[:count])
    return PreparedFile(source, copy.finish(), None)


def at_path(path: str, key: bytes | None = None) -> PreparedFile | None:
    """Opens the prepared file at a path. Returns None unless one lies there that is readable, not
    compressed, and has the `key` if that is given."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        if file.read(len(layout.SIGNATURE)) != layout.SIGNATURE:
            return None
        file.seek(max(os.fstat(file.fileno()).st_size - END.size, 0))
        if key and file.read() != END.pack(key, layout.MARK):
            return None
        return _mapped(path, file.fileno(), path)


def _mapped(source: str, descriptor: int, path: str) -> PreparedFile:
    content = np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ), np.uint8)
    return PreparedFile(source, content, os.path.realpath(path))


def indexed_file(sequences: Sequences) -> PreparedFile | None:
    """Returns the prepared file whose index is that of just these records, if there is one."""
    ids = sequences.ids
    if isinstance(ids, Titles) and isinstance(ids.file, PreparedFile):
        return ids.file if ids.file.indexes(ids.records) else None
    return None


def origin(sequences: Sequences) -> tuple[PreparedFile, range] | None:
    """Returns the prepared file and the records there, if these sequences are a range of its
    `whole`."""
    ids = sequences.ids
    if not (isinstance(ids, Titles) and isinstance(ids.file, PreparedFile)):
        return None
    return (ids.file, ids.records) if sequences.letters.data is ids.file.letters else None
