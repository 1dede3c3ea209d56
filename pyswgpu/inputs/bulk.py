"""Splits large, plainly written FASTA and FASTQ with NumPy, on several threads.

It only takes text about which there is no doubt. From the first chunk with anything else in it,
Biopython's parser takes over, so every tolerance and every error message is decided there.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from pyswgpu.arrays import Array, Ragged
from pyswgpu.inputs.packing import sample_of, split_titles
from pyswgpu.sequences import MAX_LENGTH, Sequences

CHUNK_BYTES = 1 << 23
_NEWLINE = ord("\n")
_THREADS = min(os.cpu_count() or 1, 6)


class Splitter:
    """Yields blocks that are not yet named or numbered. What it leaves `unused` always holds the
    end of the file, and so the whole of a small one."""

    def __init__(self, read: Callable[[int], bytes], file_format: str) -> None:
        self._read, self._format = read, file_format
        self._pending: deque[tuple[bytes, Future[Sequences | None]]] = deque()
        self._uncut: list[bytes] = []
        self._bytes_read = self._bytes_used = 0

    def __iter__(self) -> Iterator[Sequences]:
        more = True
        with ThreadPoolExecutor(_THREADS) as pool:
            while True:
                while more and len(self._pending) < _THREADS:
                    more = self._read_on(pool)
                if not self._pending or (block := self._pending[0][1].result()) is None:
                    return
                self._bytes_used += len(self._pending.popleft()[0])
                yield block

    def share_used(self) -> float:
        return self._bytes_used / self._bytes_read

    def unused(self) -> bytes:
        return b"".join([*(chunk for chunk, _ in self._pending), *self._uncut])

    def _read_on(self, pool: ThreadPoolExecutor) -> bool:
        split, last_start = _FORMATS[self._format]
        data = self._read(CHUNK_BYTES)
        self._bytes_read += len(data)
        more = len(data) == CHUNK_BYTES
        if cut := more and last_start(data, self._uncut):
            chunk, self._uncut = b"".join([*self._uncut, memoryview(data)[:cut]]), [data[cut:]]
            self._pending.append((chunk, pool.submit(split, chunk)))
            return True
        self._uncut.append(data)
        # A chromosome may fill many chunks, but text with other line ends is not for us.
        return more and self._format == "fasta" and b"\n" in self._uncut[0]


def _last_fasta_start(data: bytes, before: list[bytes]) -> int:
    return data.rfind(b"\n>") + 1


def _last_fastq_start(data: bytes, before: list[bytes]) -> int:
    """Taking each record for four lines, which `_fastq` then checks."""
    lines = sum(
        np.count_nonzero(np.frombuffer(part, np.uint8) == _NEWLINE) for part in [*before, data]
    )
    cut = len(data)
    for _ in range(lines % 4 + 1):
        cut = data.rfind(b"\n", 0, max(cut, 0))
    return cut + 1


def _lines(chunk: bytes) -> tuple[Array, Array, Array]:
    """The bytes, and each line's start and length with its newline."""
    data = np.frombuffer(chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE) + 1
    lengths = np.diff(ends, prepend=0)
    return data, ends - lengths, lengths


def _fasta(chunk: bytes) -> Sequences | None:
    data, starts, lengths = _lines(chunk)
    is_title = data[starts] == ord(">")
    titles = np.flatnonzero(is_title)
    if not is_title[0]:
        return None
    keep = np.repeat(is_title, lengths)
    title_bytes = data[keep]
    np.logical_not(keep, out=keep)
    # Of a record's newlines only its last stays, as its terminator.
    keep[starts + lengths - 1] = np.append(is_title[1:], True)
    counts = np.add.reduceat((lengths - 1) * ~is_title, titles)
    return _block(title_bytes, data[keep], counts, None)


def _fastq(chunk: bytes) -> Sequences | None:
    data, starts, lengths = _lines(chunk)
    if len(starts) % 4 or not (
        (data[starts[::4]] == ord("@")).all()
        and (data[starts[2::4]] == ord("+")).all()
        and (lengths[1::4] == lengths[3::4]).all()
    ):
        return None
    captioned = np.flatnonzero(lengths[2::4] > 2) * 4
    titles, captions = (
        Ragged(data, starts + 1, lengths - 1)[at] for at in (captioned, captioned + 2)
    )
    if (titles.lengths != captions.lengths).any() or (titles.flat() != captions.flat()).any():
        return None
    kinds = np.repeat(np.arange(len(starts), dtype=np.uint8) % 4, lengths)
    qualities = data[kinds == 3]
    if np.count_nonzero(qualities - ord("!") > ord("~") - ord("!")) != len(starts) // 4:
        return None
    return _block(data[kinds == 0], data[kinds == 1], lengths[1::4] - 1, qualities)


def _block(
    titles: Array, letters: Array, counts: Array, qualities: Array | None
) -> Sequences | None:
    """`titles` still have their marks."""
    upper = letters & 0xDF
    others = np.flatnonzero(upper - ord("A") > ord("Z") - ord("A"))
    upper[others] = letters[others]
    if np.count_nonzero(letters[others] != ord("*")) != len(counts) or counts.max() > MAX_LENGTH:
        return None
    ids, descriptions = split_titles(titles, spaces_in_ids=False)
    ids = ids.part(1, ids.lengths)
    ends = descriptions.starts + descriptions.lengths
    unusual = np.count_nonzero((titles - ord(" ") > ord("~") - ord(" ")) & (titles != ord("\t")))
    if unusual != len(counts) or not ids.lengths.all() or (titles[ends - 1] <= ord(" ")).any():
        return None
    sequences = Ragged.packed(upper, counts + 1).part(0, counts)
    return Sequences("", 0, ids, descriptions, sequences, qualities, sample_of(upper))


_FORMATS = {"fasta": (_fasta, _last_fasta_start), "fastq": (_fastq, _last_fastq_start)}
FORMATS = tuple(_FORMATS)
