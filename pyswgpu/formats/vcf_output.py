"""A VCF file, which is written as drafts of its lines and sorted when those are complete.

A draft is a line up to the end of INFO, after a head of fixed width. That holds a MAPQ, and a key
which sorts as the line must and is equal for equal variants.
"""

import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from pyswgpu.base import copying
from pyswgpu.base.arrays import Array, Ragged, Table, begins_group, cut_by_cost
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import Output
from pyswgpu.base.spool import Spool
from pyswgpu.formats import joining, text

_NUMBER_BYTES, _ALLELE_BYTES = 24, 16  # of a key, which has three numbers and then ALT
_KEY_BYTES = _NUMBER_BYTES + _ALLELE_BYTES
_ZERO = ord("0")  # a head keeps clear of the bytes for a line's end, a comment and padding
_BLOCKS_IN_A_SERIES = 128  # a merge holds a block of each; no result depends on it; not tuned


def draft_heads(target: Array, position: Array, old: Ragged, new: Ragged, quality: Array) -> Ragged:
    """Returns the heads for variants with this REF and ALT. A long ALT is there as its digest."""
    # A substitution comes before an indel at its position, or bcftools would not apply it.
    sizes = 2 * old.lengths + (new.lengths > 1)
    numbers = np.column_stack([target, position, sizes]).astype(">u4").tobytes().hex().encode()
    heads = np.full((len(new), _KEY_BYTES + 1), _ZERO, np.uint8)
    heads[:, :_NUMBER_BYTES] = np.frombuffer(numbers, np.uint8).reshape(-1, _NUMBER_BYTES)
    heads[:, _KEY_BYTES] = _ZERO + quality
    made = Ragged.packed(heads.reshape(-1), np.full(len(new), _KEY_BYTES + 1))
    new.part(0, new.lengths.clip(max=_ALLELE_BYTES)).copy_into(
        made.data, made.starts + _NUMBER_BYTES
    )
    for row in np.flatnonzero(new.lengths > _ALLELE_BYTES).tolist():
        digest = hashlib.sha256(new.item(row).tobytes()).hexdigest()[:_ALLELE_BYTES]
        heads[row, _NUMBER_BYTES:_KEY_BYTES] = np.frombuffer(digest.encode(), np.uint8)
    return made


class VcfOutput(Output):
    """Takes a header and then drafts. A partial file holds them as they came, so that a run can
    resume. Those for a pipe wait in a temporary file."""

    def __init__(self, path: str | None, inputs: Iterable[str]) -> None:
        super().__init__(path, inputs)
        self._final_compression, self.compression = self.compression, None
        self._waiting = tempfile.SpooledTemporaryFile(LIMITS.sorted_vcf_bytes)  # noqa: SIM115

    def __exit__(self, *failure: object) -> None:
        self._waiting.close()
        super().__exit__(*failure)

    def write(self, chunks: Iterable[bytes]) -> None:
        if self.path:
            super().write(chunks)
            return
        for chunk in chunks:
            with self._errors():
                self._waiting.write(chunk)

    def finish(self) -> None:
        if not self.path:
            self._waiting.seek(0)
            self.compression = self._final_compression
            super().write(_finished(self._waiting))
        super().finish()

    def _put_in_place(self, partial: str, path: str) -> None:
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
            whole = os.path.join(folder, "whole")
            with open(partial, "rb") as drafts, Output(whole, []) as output:
                output.name, output.compression = self.name, self._final_compression
                output.write(_finished(drafts))
                output.finish()
            shutil.copymode(partial, whole)
            os.replace(whole, path)
        if os.name == "nt":  # which removes no open file
            self._close()
        os.remove(partial)


@dataclass(frozen=True)
class _Drafts(Table):
    """Each stands for `count` equal variants. Of those, the one of the lowest `rank` is shown."""

    key: Array
    rank: Array
    count: Array
    line: Ragged

    @classmethod
    def parsed(cls, lines: bytes, offset: int) -> "_Drafts":
        """Ranks them by falling MAPQ, and then by their place in the file."""
        data = np.frombuffer(lines, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        keys = copying.gathered(data, starts, _KEY_BYTES).view(f"S{_KEY_BYTES}")
        ranks = offset + starts - (data[starts + _KEY_BYTES].astype(np.int64) << 48)
        starts += _KEY_BYTES + 1
        return cls(keys, ranks, np.ones(len(keys), np.int64), Ragged(data, starts, ends - starts))

    def merged(self) -> "_Drafts":
        """Returns them in order, with one for each variant."""
        ordered = self[np.argsort(self.key, kind="stable")]
        firsts = np.flatnonzero(begins := begins_group(ordered.key))
        shown = ordered.rank == np.minimum.reduceat(ordered.rank, firsts)[np.cumsum(begins) - 1]
        return replace(ordered[shown], count=np.add.reduceat(ordered.count, firsts))

    def compacted(self) -> "_Drafts":
        return replace(self, line=self.line.compacted())


def _finished(file: IO[bytes]) -> Iterator[bytes]:
    """Yields the text of VCF for a header and its drafts."""
    header = []
    while (line := file.readline()).startswith(b"#"):
        header.append(line)
    yield b"".join(header)
    file.seek(-len(line), os.SEEK_CUR)
    for drafts in _in_order(file):
        ending = b";HITS=", text.integers(drafts.count), b"\tGT\t1\n"
        yield from joining.lines([drafts.line, ending], len(drafts))


def _in_order(file: IO[bytes]) -> Iterator[_Drafts]:
    """Sorts the rest of the file in series, stores those in blocks, and merges the blocks in the
    order of their first keys."""
    size, blocks = LIMITS.sorted_vcf_bytes, list[tuple[bytes, int, int]]()
    with closing(Spool(np.uint8, size)) as spool:
        while lines := file.read(size) + file.readline():
            series = _Drafts.parsed(lines, file.tell() - len(lines)).merged()
            if len(lines) < size and not blocks:
                yield series
                return
            for rows in cut_by_cost((series.line.lengths, size // _BLOCKS_IN_A_SERIES)):
                start = spool.length
                spool.append(np.frombuffer(pickle.dumps(series[rows].compacted()), np.uint8))
                blocks.append((series.key[rows.start], start, spool.length))
        blocks.sort()
        held: list[_Drafts] = []
        for rows in cut_by_cost((np.array([stop - start for _, start, stop in blocks]), size)):
            held += [pickle.loads(spool.read(start, stop).data) for _, start, stop in blocks[rows]]
            drafts = _Drafts.concatenate(held).merged()
            certain = len(drafts)
            if rows.stop < len(blocks):
                certain = int(np.searchsorted(drafts.key, blocks[rows.stop][0]))
            yield drafts[:certain]
            held = [drafts[certain:].compacted()]
