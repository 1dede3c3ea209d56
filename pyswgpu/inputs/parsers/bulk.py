"""Splits plainly written FASTA and FASTQ with NumPy, on several threads.

It only takes text about which there is no doubt. From the first chunk with anything else in it,
the format's parser takes over, so every tolerance and every error message is decided there.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.base.background import Pool
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.streams import READ_ERRORS
from pyswgpu.inputs.parsers.fasta import PIR_CODES
from pyswgpu.inputs.records import packing
from pyswgpu.inputs.records.packing import READABLE, sample_of, split_titles
from pyswgpu.inputs.records.repertoire import mostly_bases
from pyswgpu.model.sequences import MAX_HEADER, Sequences

# These decide where blocks begin, on which results can depend: see packing.BLOCK_LETTERS. Unless
# said, they are estimates, not tuned.
CHUNK_BYTES = 1 << 24  # the text that one thread splits at a time
# Large chunks are so many times that size, which glibc can still reuse. They took a fifth off the
# `pairs` benchmark on an H200, but gained `map` nothing and cost it 600 MB.
_LARGE = 1.75
# Joining its chunks copies it, so a longer record goes to the parser, which holds it only once.
LONGEST_RECORD = 1 << 29
_PIR_CODES = np.array(PIR_CODES, bytes)
_NEWLINE = ord("\n")
# So many bytes stay in the processor's cache, and fewer would have to win the GIL back more often.
# It is an estimate, not tuned, and no result depends on it.
_SCANNED_AT_ONCE = 1 << 22


class Splitter:
    """Yields blocks that are not yet named or numbered. The last record of a large file gets a
    block of its own, and so does the whole of a small file."""

    def __init__(
        self, read_into: Callable[[memoryview], int], file_format: str, large_chunks: bool = False
    ) -> None:
        self._read_into, self._format = read_into, file_format
        self._chunk_bytes = int(CHUNK_BYTES * _LARGE) if large_chunks else CHUNK_BYTES
        self._pending: deque[tuple[list[Array], Future[Sequences | None]]] = deque()
        self._held: list[Array] = []
        self._uncut = np.empty(0, np.uint8)
        self._bytes_read = self._bytes_used = 0
        self._has_read_all = False
        self.is_done = False  # nothing is left for the parser

    def __iter__(self) -> Iterator[Sequences]:
        more, failure = True, None
        with Pool(LIMITS.splitting_threads) as pool:
            while True:
                try:
                    while more and len(self._pending) < LIMITS.splitting_threads:
                        more = self._read_on(pool)
                except READ_ERRORS as error:  # what was read before it still counts
                    more, failure = False, error
                if not self._pending or (block := self._pending[0][1].result()) is None:
                    break
                self._bytes_used += sum(map(len, self._pending.popleft()[0]))
                yield block
        if failure:
            raise failure
        if self._has_read_all and not self._pending and (block := self._last_block()):
            self._held, self._uncut = [], np.empty(0, np.uint8)
            self._bytes_used, self.is_done = self._bytes_read, True
            yield block

    def _last_block(self) -> Sequences | None:
        """Returns the one block that the parser would make of the end of the file, or None if that
        is in doubt. This spares most runs the import of Biopython."""
        parts = [*self._held, self._uncut]
        if not 0 < sum(map(len, parts)) <= CHUNK_BYTES:
            return None
        text = np.concatenate(parts)
        block = _FORMATS[self._format][0](text) if text[-1] == _NEWLINE else None
        if block is None or len(block) > packing.BLOCK_RECORDS:
            return None
        return block if block.lengths[:-1].sum() < packing.BLOCK_LETTERS else None

    def share_used(self) -> float:
        return self._bytes_used / self._bytes_read

    def take_unused(self) -> list[memoryview]:
        unused = [*(part for parts, _ in self._pending for part in parts), *self._held, self._uncut]
        self._pending, self._held, self._uncut = deque(), [], np.empty(0, np.uint8)
        return [part.data for part in unused]

    def _read_on(self, pool: Pool) -> bool:
        split, last_start = _FORMATS[self._format]
        kept = len(self._uncut)
        data = np.empty(kept + self._chunk_bytes, np.uint8)
        data[:kept] = self._uncut
        count = self._read_into(data[kept:].data)
        self._bytes_read += count
        more, data = kept + count == len(data), data[: kept + count]
        self._has_read_all = not more
        cut = last_start(data) if self._bytes_read > CHUNK_BYTES // 16 else 0
        if cut:
            parts, self._held, self._uncut = [*self._held, data[:cut]], [], data[cut:]
            self._pending.append((parts, pool.submit(_split_joined, split, parts)))
            return more
        # A chromosome may fill many chunks, but text with other line ends is not for us. The last
        # byte stays, since it may be the newline before the next title.
        self._held, self._uncut = [*self._held, data[:-1]], data[-1:]
        may_grow = self._format == "fasta" and sum(map(len, self._held)) < LONGEST_RECORD
        return more and may_grow and _NEWLINE in self._held[0]


def _split_joined(
    split: Callable[[Array], Sequences | None], parts: list[Array]
) -> Sequences | None:
    return split(np.concatenate(parts) if len(parts) > 1 else parts[0])


def _newlines(data: Array) -> Array:
    starts = range(0, max(len(data), 1), _SCANNED_AT_ONCE)
    return np.concatenate(
        [np.flatnonzero(data[at : at + _SCANNED_AT_ONCE] == _NEWLINE) + at for at in starts]
    )


def _line_starts_from_the_end(data: Array) -> Iterator[Array]:
    """Yields where the lines start in ever longer tails of the data. The first line is left out,
    and so is the empty one at the end."""
    size, start = 1 << 12, len(data)
    while start:
        start, size = max(len(data) - size, 0), 16 * size
        yield _newlines(data[start:-1]) + start + 1


def _last_fasta_start(data: Array) -> int:
    size, stop = 1 << 12, len(data)
    while stop:
        start = max(stop - size, 0)
        text = data[start : stop + 1].tobytes()
        if b">" in text and (at := text.rfind(b"\n>")) >= 0:  # one byte is found far faster
            return start + at + 1
        size, stop = min(16 * size, _SCANNED_AT_ONCE), start
    return 0


def _last_fastq_start(data: Array) -> int:
    """Returns where the last record starts, taking each for four lines, which `_fastq` then checks.
    A quality line may begin with '@' too, but then the line after next does not begin with '+'."""
    for starts in _line_starts_from_the_end(data):
        titled = (data[starts[:-2]] == ord("@")) & (data[starts[2:]] == ord("+"))
        if len(titles := starts[:-2][titled]):
            return int(titles[-1])
    return 0


def _lines(data: Array) -> Ragged:
    """Splits the data into lines, each with its newline."""
    ends = _newlines(data) + 1
    if (returns := data[ends - 2] == ord("\r")).any():
        data, ends = np.delete(data, ends[returns] - 2), ends - np.cumsum(returns)
    return Ragged.packed(data, np.diff(ends, prepend=0))


def _fasta(chunk: Array) -> Sequences | None:
    lines = _lines(chunk)
    is_title = lines.data[lines.starts] == ord(">")
    titles = np.flatnonzero(is_title)
    if not is_title[0]:
        return None
    # Of a record's newlines only its last stays, as its terminator.
    letters = (lines.lengths - 1) * ~is_title
    first = lines.lengths - 1 - letters
    kept = lines.part(first, first + letters + np.append(is_title[1:], True))
    return _block(lines[titles].flat(), kept.flat(), np.add.reduceat(letters, titles), None)


def _fastq(chunk: Array) -> Sequences | None:
    lines = _lines(chunk)
    titles, letters, captions, qualities = (lines[at::4] for at in range(4))
    if len(lines) % 4 or not (
        (lines.data[titles.starts] == ord("@")).all()
        and (lines.data[captions.starts] == ord("+")).all()
        and (letters.lengths == qualities.lengths).all()
    ):
        return None
    captioned = np.flatnonzero(captions.lengths > 2)
    first, again = (each.part(1, each.lengths)[captioned] for each in (titles, captions))
    if (first.lengths != again.lengths).any() or (first.flat() != again.flat()).any():
        return None
    flat = qualities.flat()
    if not _only_between(flat, "!", "~", len(titles)):
        return None
    return _block(titles.flat(), letters.flat(), letters.lengths - 1, flat)


def _only_between(text: Array, lowest: str, highest: str, exceptions: int) -> bool:
    starts = range(0, len(text), _SCANNED_AT_ONCE)
    below = sum(np.count_nonzero(text[at : at + _SCANNED_AT_ONCE] < ord(lowest)) for at in starts)
    return bool(below == exceptions and text.max() <= ord(highest))


def _block(
    titles: Array, letters: Array, counts: Array, qualities: Array | None
) -> Sequences | None:
    """Packs a chunk's records, or returns None if any is not plain. `titles` still begin with '>'
    or '@'."""
    repertoire = mostly_bases(letters, len(counts))
    if not repertoire and not _only_between(letters, "A", "Z", len(counts)):
        upper = letters & 0xDF
        others = np.flatnonzero(upper - ord("A") > ord("Z") - ord("A"))
        upper[others] = letters[others]
        if np.count_nonzero(letters[others] != ord("*")) != len(counts):
            return None
        letters, repertoire = upper, mostly_bases(upper, len(counts))
    ids, descriptions = split_titles(titles, spaces_in_ids=False)
    ids = ids.part(1, ids.lengths)
    ends = descriptions.starts + descriptions.lengths
    tabs = int(np.count_nonzero(titles == ord("\t")))
    plain = _only_between(titles, " ", "~", len(counts) + tabs)
    if not plain or not ids.lengths.all() or (titles[ends - 1] <= ord(" ")).any():
        return None
    if (ends - ids.starts).max() >= MAX_HEADER or _has_pir_code(ids):
        return None
    sequences = Ragged.packed(letters, counts + 1).part(0, counts)
    sample = sample_of(letters)
    return Sequences(
        "", 0, ids, descriptions, sequences, qualities, sample, 0, repertoire or READABLE
    )


def _has_pir_code(ids: Ragged) -> bool:
    starts = ids.starts[ids.lengths > 2]
    starts = starts[ids.data[starts + 2] == ord(";")]
    return bool(np.isin(ids.data[starts[:, None] + np.arange(3)].view("S3"), _PIR_CODES).any())


_FORMATS = {"fasta": (_fasta, _last_fasta_start), "fastq": (_fastq, _last_fastq_start)}
FORMATS = tuple(_FORMATS)
