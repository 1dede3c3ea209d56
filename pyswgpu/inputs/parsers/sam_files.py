"""The reads of a BAM, CRAM or SAM file, as the FASTQ text that `samtools fastq` makes of them."""

import json
import logging
import re
import shlex
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from subprocess import PIPE
from typing import IO, Any

import numpy as np

from pyswgpu.base import streams
from pyswgpu.base.htslib import process
from pyswgpu.errors import InputError

log = logging.getLogger(__name__)

# The bytes handed to htslib at once. It is an estimate, not tuned, and no result depends on it.
_FED_AT_ONCE = 1 << 18
_PAIRED, _FIRST_MATE, _SECOND_MATE = 0x1, 0x40, 0x80
_LINES_OF_A_RECORD = 4


class SamFile:
    """Making one reads the header and the first records, and refuses a file that is not for us.
    Without `has_qualities`, the qualities in the text are of samtools' invention."""

    def __init__(self, source: str, stream: streams.Stream, kind: str) -> None:
        process.require_pysam(source)
        self._source, self._stream, self._kind = source, stream, kind
        self._failure: Exception | None = None  # of reading the file, which htslib sees as its end
        self._unread, self._held = self._chunks(), list[bytes]()
        self._lines = 0
        glance = self._glance()
        header, first = glance["header"], glance["first"]
        if glance["names_reference"]:
            raise self._needs_reference()
        if _mates_lie_apart(header, [(name, flag) for name, flag, _ in first]):
            raise InputError(
                f"{source}: its mates do not follow each other, as in a file sorted by coordinate; "
                f"bring them together with `samtools collate -o COLLATED.bam {self._argument()}`"
            )
        self.read_groups = tuple(line for line in header if line.startswith("@RG\t"))
        bare = [is_bare for _, _, is_bare in first]
        self.has_qualities = not any(bare)
        if any(bare) and not all(bare):
            log.warning("%s: some records have no qualities, so all are read without", source)

    @contextmanager
    def as_fastq(self) -> Iterator[streams.Stream]:
        """Gives the text, which raises InputError instead of ending if any record is missing."""
        with (
            tempfile.TemporaryDirectory(prefix="pyswgpu-") as folder,
            process.started(["samtools", folder, "fastq", "-T", "*", "-"], PIPE, PIPE) as child,
        ):
            text: Any = child.process.stdout
            fed = child.process.stdin, chain(self._held, self._unread)
            # A daemon that is never joined, since it may be waiting on a pipe that stays silent.
            threading.Thread(target=_feed, args=fed, name="pyswgpu feeder", daemon=True).start()

            def read_into(buffer: memoryview) -> int:
                count: int = text.raw.readinto(buffer)
                self._lines += int(np.count_nonzero(np.asarray(buffer[:count]) == ord("\n")))
                if not count:
                    self._check_whole(child.wait())
                return count

            with text:
                yield _Converted(read_into, self._stream)

    def _chunks(self) -> Iterator[bytes]:
        buffer, last = memoryview(bytearray(_FED_AT_ONCE)), b""
        try:
            while count := self._stream.read_into(buffer):
                yield (last := bytes(buffer[:count]))
            # htslib takes a file that was cut between two blocks, or among a line's tags, as whole.
            if self._stream.lacks_end_block or (self._kind == "SAM" and not last.endswith(b"\n")):
                raise EOFError
        except Exception as error:
            self._failure = error

    def _glance(self) -> Any:
        """Returns what child.py finds. The bytes that it took are held, to be read again."""

        def held() -> Iterator[bytes]:
            for chunk in self._unread:
                self._held.append(chunk)
                yield chunk

        with tempfile.TemporaryFile() as found, process.started(["glance"], PIPE, found) as child:
            assert child.process.stdin
            _feed(child.process.stdin, held())
            if (ending := child.wait()).status:
                raise self._error(ending)
            found.seek(0)
            return json.load(found)

    def _check_whole(self, ending: process.Ending) -> None:
        if ending.status or self._failure or _lacks_end(ending):
            raise self._error(ending)
        if dropped := _records_read(ending) - self._lines // _LINES_OF_A_RECORD:
            raise InputError(
                f"{self._source}: {dropped:,} record(s) repeat the name of the record before them "
                "without being flagged as its mate, and would be lost; give each its own name"
            )

    def _error(self, ending: process.Ending) -> Exception:
        done = _records_read(ending)
        where = f"{self._source}, " + (f"after record {done}" if done else "at its beginning")
        if isinstance(self._failure, EOFError) or (not self._failure and _lacks_end(ending)):
            return InputError(f"{where}: the {self._kind} data ends early; the file is truncated")
        if isinstance(self._failure, streams.READ_ERRORS):
            return InputError(f"{where}: {streams.describe(self._failure)}")
        if self._failure:
            return self._failure
        if ending.status < 0:
            return InputError(f"{self._source}: {ending.cause}")
        if "Failed to populate reference" in ending.messages:
            return self._needs_reference()
        return InputError(
            f"{where}: the {self._kind} data is damaged or truncated ({ending.cause})"
        )

    def _needs_reference(self) -> InputError:
        return InputError(
            f"{self._source}: this CRAM file was written against a reference; convert it with "
            f"`samtools collate --reference REFERENCE.fa -o READS.bam {self._argument()}`"
        )

    def _argument(self) -> str:
        return "-" if self._source == "standard input" else shlex.quote(self._source)


class _Converted(streams.Stream):
    """Text that has come as far as the file from which it is made."""

    def __init__(self, read_into: Callable[[memoryview], int], original: streams.Stream) -> None:
        super().__init__(read_into, None)
        self._original = original

    def share_read(self) -> float:
        return self._original.share_read()


def _feed(pipe: IO[bytes], chunks: Iterable[bytes]) -> None:
    with suppress(BrokenPipeError), pipe:  # the child has seen enough, or its ending says why not
        pipe.writelines(chunks)


def _records_read(ending: process.Ending) -> int:
    found = re.search(r"\] processed (\d+) reads", ending.messages)
    return int(found[1]) if found else 0


def _lacks_end(ending: process.Ending) -> bool:
    return "EOF marker is absent" in ending.messages


def _mates_lie_apart(header: list[str], first: list[tuple[str, int]]) -> bool:
    """Tells by the header, or else by whether most of the first mates lack a neighbour of their
    name. A file may well hold only one read of each pair."""
    mates = [(name, flag & (_FIRST_MATE | _SECOND_MATE)) for name, flag in first if flag & _PAIRED]
    if mates and re.match(r"@HD.*\tSO:coordinate", header[0]):
        return True
    together = 2 * sum(one == other for (one, _), (other, _) in pairwise(mates))
    return len({side for _, side in mates}) > 1 and together < len(mates) / 2
