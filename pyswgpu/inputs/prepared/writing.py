"""Writes a prepared file from front to back, in memory that grows only with an index."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import astuple

import numpy as np

from pyswgpu.base.arrays import Array, cut_by_cost, starts_of
from pyswgpu.base.background import Pool
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output
from pyswgpu.base.spool import Spool
from pyswgpu.inputs.prepared import layout
from pyswgpu.inputs.records.packing import READABLE
from pyswgpu.model.mapping.indexing import Builder
from pyswgpu.model.mapping.packing import Packer
from pyswgpu.model.sequences import TERMINATOR, Sequences

# These sizes are estimates, not tuned, and no stored byte depends on them.
_SCANNED_AT_ONCE = 1 << 18  # letters, which stay in the processor's cache
_BYTES_BETWEEN_SYNCS = 1 << 25  # written before the disk is told to catch up


def write(output: Output, blocks: Iterable[Sequences], indexed: bool = False) -> None:
    """Writes the blocks as a prepared file, or on a failure discards the output. The last block's
    `sample` stands for them all. If it is `indexed`, they must be DNA."""
    try:
        output.start()
        with ExitStack() as stack:
            spools = {
                name: stack.enter_context(closing(Spool(np.uint8, LIMITS.unspilled_section_bytes)))
                for name in layout.OF_SEQUENCES
                if name != "letters"
            }
            writer = _Writer(spools, Packer() if indexed else None)
            chunks = stack.enter_context(closing(_synced(output, writer.file(blocks))))
            output.write(chunks)
        output.finish()
    except BaseException:
        output.discard()
        raise


def _synced(output: Output, chunks: Iterator[bytes]) -> Generator[bytes, None, None]:
    """Passes the chunks on, and has the disk work meanwhile, so that little is left to wait for at
    the end."""
    with Pool(1, waiting=True) as pool:
        syncing, synced = pool.submit(lambda: None), 0
        for chunk in chunks:
            yield chunk
            if output.path and syncing.done() and output.size - synced >= _BYTES_BETWEEN_SYNCS:
                syncing.result()
                syncing, synced = pool.submit(output.sync), output.size
        syncing.result()


class _Writer:
    """The letters go straight out, while the other sections wait in their spools."""

    def __init__(self, spools: dict[str, Spool], packer: Packer | None) -> None:
        self._spools, self._packer = spools, packer
        self._checksums: list[int] = []
        self._records = self._letter_bytes = 0
        self._sample = b""
        self._present = np.zeros(256, bool)

    def file(self, blocks: Iterable[Sequences]) -> Iterator[bytes]:
        head = layout.HEAD.pack(
            layout.MARK, layout.INDEXED_VERSION if self._packer else layout.VERSION
        )
        yield head
        yield from self._section("letters", self._letters(blocks))
        has_qualities = self._spools["qualities"].length == self._letter_bytes
        counts = layout.Counts(
            self._records,
            self._letter_bytes,
            self._letter_bytes if has_qualities else 0,
            self._spools["titles"].length,
            len(self._sample),
        )
        sizes, step = counts.sections(), LIMITS.unspilled_section_bytes
        for name, spool in self._spools.items():
            starts = range(0, sizes[name], step)
            yield from self._section(name, (spool.read(at, at + step) for at in starts))
        index_counts = (yield from self._index(self._packer)) if self._packer else b""
        repertoire = np.packbits(self._present, bitorder="little").tobytes()
        summary = np.array(self._checksums, layout.CHECKSUM).tobytes() + self._sample
        summary += index_counts + layout.COUNTS.pack(*astuple(counts), repertoire)
        yield summary + layout.END.pack(layout.content_key(head, summary), layout.MARK)

    def _index(self, packer: Packer) -> Generator[bytes, None, bytes]:
        """Yields the index's sections, and returns their counts. The entries are written as they
        are sorted, and never all held at once."""
        builder = Builder(genome := packer.finish())
        whole = [genome.planes], [builder.spellings], [genome.odd_letters]
        parts = *whole, builder.entries(), [builder.table]
        for name, arrays in zip(layout.INDEX_SECTIONS, parts, strict=True):
            yield from self._section(name, (array.view(np.uint8) for array in arrays))
        table, lists = builder.table, (len(builder.spellings), len(genome.odd_letters))
        return layout.INDEX_COUNTS.pack(*lists, int(table[-1]), table.itemsize, len(table))

    def _section(self, name: str, chunks: Iterable[Array]) -> Iterator[bytes]:
        block, filled = np.empty(layout.BLOCK_BYTES[name], np.uint8), 0
        for chunk in chunks:
            while count := min(len(chunk), len(block) - filled):
                block[filled : filled + count] = chunk[:count]
                chunk, filled = chunk[count:], (filled + count) % len(block)
                if not filled:
                    yield self._summed(block)
        if filled:
            block[filled:] = 0
            yield self._summed(block[: layout.padded(filled)])

    def _summed(self, block: Array) -> bytes:
        self._checksums.append(layout.checksum(block))
        return block.tobytes()

    def _letters(self, blocks: Iterable[Sequences]) -> Iterator[Array]:
        for block in blocks:
            self._sample = block.sample
            for start in range(0, len(block), LIMITS.prepared_block_records):
                some = block[start : start + LIMITS.prepared_block_records]
                for rows in cut_by_cost((some.lengths, 4 * LIMITS.prepared_block_letters)):
                    yield self._add(some[rows])

    def _add(self, block: Sequences) -> Array:
        """Spools all but the letters, which it returns."""
        extent = slice(block.letters.extent.start, block.letters.extent.stop + len(TERMINATOR))
        letters = block.letters.data[extent]
        if block.qualities is not None:
            self._spools["qualities"].append(block.qualities[extent])
        starts = block.letters.starts + (self._letter_bytes - extent.start)
        for name, column in (("starts", starts), ("lengths", block.lengths)):
            self._spools[name].append(column.astype(layout.NUMBER).view(np.uint8))
        self._add_titles(block)
        self._note_repertoire(letters, block.repertoire)
        if self._packer:
            self._packer.add(letters)
        self._records += len(block)
        self._letter_bytes += len(letters)
        return letters

    def _add_titles(self, block: Sequences) -> None:
        """Spools the titles, and where each lies."""
        titles, names = block.titles, np.empty(len(block), layout.NAME)
        names["start"] = starts_of(titles.lengths) + self._spools["titles"].length
        names["id"], names["description"] = block.ids.lengths, block.descriptions.lengths
        self._spools["names"].append(names.view(np.uint8))
        self._spools["titles"].append(titles.flat())

    def _note_repertoire(self, letters: Array, possible: bytes) -> None:
        """Notes exactly which letters occur, so that no scoring has to look at them again."""
        for start in range(0, len(letters), _SCANNED_AT_ONCE):
            if unseen := [
                each for each in READABLE if each in possible and not self._present[each]
            ]:
                text = letters[start : start + _SCANNED_AT_ONCE].tobytes()
                self._present[unseen] = [letter in text for letter in unseen]
