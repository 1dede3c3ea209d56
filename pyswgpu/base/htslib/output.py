"""A BAM file, which is written as SAM text and converted when that is complete."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from pyswgpu.base import bgzf, streams
from pyswgpu.base.compression import Compression
from pyswgpu.base.htslib import process
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.output import PARTIAL_SUFFIX, Output, is_stream, refuse_if_input
from pyswgpu.errors import InputError

log = logging.getLogger(__name__)

_FOLDER_SUFFIX = ".converting"
_CONVERTED = "whole.bam"
_INDEX_SUFFIXES = ".bai", ".csi"
_LONGEST_FOR_BAI = 2**29 - 1
# The file's bytes depend on the level, and its records do not. On a million reads of 150 bases,
# samtools' default of 6 took half as long again, for a file 5% smaller.
_LEVEL = 4
# Each thread has buffers beside the memory for sorting. It is an estimate, not tuned, and no result
# depends on it.
_MOST_THREADS = 16


class BamOutput(Output):
    """Takes SAM text with its header. The partial file holds that text in BGZF blocks, and outlives
    a conversion that fails. With `sort`, the file is sorted by coordinate and gets an index."""

    def __init__(self, path: str, inputs: Iterable[str], sort: bool, threads: int) -> None:
        inputs = list(inputs)
        process.require_pysam(path)
        if is_stream(path):
            raise InputError(
                f"{path}: BAM needs a regular file; for a pipe, send SAM through `samtools view -b`"
            )
        self._sort, self._threads = sort, min(max(threads, 1), _MOST_THREADS)
        self._named, self._real = os.path.abspath(path), os.path.realpath(path)
        self._folder = self._real + _FOLDER_SUFFIX
        for index in self._indexes():
            refuse_if_input(index, inputs)
        for name in inputs:
            if os.path.realpath(name).startswith(self._folder + os.sep):
                raise InputError(f"{name}: is an input, and would be removed with its folder")
        super().__init__(path, inputs)
        self.compression = Compression(bgzf.BLOCK, bgzf.quick_block, bgzf.END)

    def _put_in_place(self, partial: str, path: str) -> None:
        index_suffix = _index_suffix(partial) if self._sort else None
        with suppress(FileNotFoundError):  # a run that was killed leaves it
            shutil.rmtree(self._folder)
        os.mkdir(self._folder, 0o700)
        try:
            self._convert(partial, index_suffix)
            converted = os.path.join(self._folder, _CONVERTED)
            _settle(converted, partial)
            for index in self._indexes():
                with suppress(FileNotFoundError):
                    os.remove(index)
            os.replace(converted, path)
            if index_suffix:
                _settle(converted + index_suffix, partial)
                shutil.move(converted + index_suffix, self._named + index_suffix)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
        os.remove(partial)

    def _convert(self, partial: str, index_suffix: str | None) -> None:
        if index_suffix:
            memory = LIMITS.sorted_bam_bytes // self._threads
            name = f"{_CONVERTED}##idx##{_CONVERTED}{index_suffix}"
            command = ["sort", "-m", str(memory), "-T", "part", "--write-index", "-o", name]
        else:
            command = ["view", "-o", _CONVERTED]
        command += ["--no-PG", "-O", f"bam,level={_LEVEL}", "-@", str(self._threads), "-"]
        with (
            open(partial, "rb") as text,
            process.started(
                ["samtools", self._folder, *command], text, subprocess.DEVNULL
            ) as child,
        ):
            ending = child.wait()
        if ending.status:
            raise InputError(
                f"{self.name}: cannot write: {ending.cause}; "
                f"the results are kept in {self.name}{PARTIAL_SUFFIX}, as gzipped SAM"
            )
        for warning in ending.said("W")[:1]:
            log.warning("%s: %s", self.name, warning)

    def _indexes(self) -> list[str]:
        """Returns every path at which a reader looks for this file's index."""
        names = self._named, self._real
        stems = [*names, *(os.path.splitext(name)[0] for name in names)]
        return [stem + suffix for stem in stems for suffix in _INDEX_SUFFIXES]


def _index_suffix(partial: str) -> str:
    with streams.opened(partial) as stream:
        header = takewhile(lambda line: line.startswith("@"), stream.text())
        found = (re.match(r"@SQ.*?\tLN:(\d+)", line) for line in header)
        return _INDEX_SUFFIXES[any(each and int(each[1]) > _LONGEST_FOR_BAI for each in found)]


def _settle(path: str, partial: str) -> None:
    """Brings a file to the disk, with the partial file's permissions. It is dated now, since
    readers warn of an index that is older than its BAM file."""
    os.utime(path)
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    with suppress(OSError):  # the file system has no modes
        shutil.copymode(partial, path)
