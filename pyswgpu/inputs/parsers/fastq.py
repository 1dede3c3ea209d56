"""FASTQ records, wrapped or not."""

from collections.abc import Iterator
from typing import TextIO

from pyswgpu.inputs.parsers import biopython
from pyswgpu.inputs.records.lines import checked_header, checked_length, lines
from pyswgpu.inputs.records.packing import Record

_BETWEEN_RECORDS = ("", "--")  # grep -A3 writes the second


def records(text: TextIO) -> Iterator[Record]:
    """Yields the records of text that begins with a header."""
    return biopython.fastq(_filtered(lines(text)))


def _filtered(rest: Iterator[str]) -> Iterator[str]:
    """Yields the lines without what lies between records. Only counting the letters tells that from
    qualities."""
    for line in rest:
        line = line.removeprefix("\0").rstrip()
        if line[:1] != "@":
            if line in _BETWEEN_RECORDS or checked_header(line).startswith("#"):
                continue
            raise ValueError(
                f"{line[:20]!a} follows it, not a header with '@'; "
                "has it more qualities than letters?"
            )
        yield line
        checked_header(line)  # only now has the parser given up the record before
        count = 0
        for line in rest:
            yield line
            if line[0] == "+":
                if not count:
                    yield "\n"  # its line of no qualities
                break
            count = checked_length(count + len(line.rstrip()))
        while count > 0 and (line := next(rest, "")):
            yield line
            count -= len(line.rstrip())
        if count:  # the parser says what is wrong
            return
