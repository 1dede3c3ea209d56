"""FASTQ records, wrapped or not."""

from collections.abc import Iterator
from typing import TextIO

from pyswgpu.inputs.lines import Letters, checked_header, lines
from pyswgpu.inputs.packing import Record

_BETWEEN_RECORDS = ("", "--")  # grep -A3 writes the second


def records(text: TextIO) -> Iterator[Record]:
    rest, gathered = lines(text), Letters()
    for line in rest:
        line = checked_header(line.removeprefix("\0").rstrip())
        if line[:1] != "@":
            if line in _BETWEEN_RECORDS or line.startswith("#"):
                continue
            raise ValueError(
                f"expected a header with '@', not {line[:20]!a}; "
                "has the record before it more qualities than letters?"
            )
        title = line[1:]
        letters = _letters(rest, title, gathered)
        yield title, letters, _qualities(rest, len(letters), gathered)


def _letters(rest: Iterator[str], title: str, letters: Letters) -> str:
    """Reads up to and with the '+' line."""
    last = ""  # is kept apart, since as a rule it is the only line
    for line in rest:
        line = line.rstrip()
        if line[:1] == "+":
            if line != "+" and line[1:] != title:
                raise ValueError("the '+' line names another record than the '@' line")
            if not letters.count:
                return last
            letters.add(last)
            return letters.take()
        if " " in line or "\t" in line:
            raise ValueError("white space in the sequence, or a missing '+' line")
        if last:
            letters.add(last)
        last = line
    raise ValueError("the file ends before the record's qualities; it is truncated")


def _qualities(rest: Iterator[str], count: int, qualities: Letters) -> str:
    """Only their number tells where they end, since a line of them may begin with '@'."""
    line = next(rest, "") if count else "\n"
    if len(line) == count + 1 and line[-1] == "\n" and not line[-2:-1].isspace():  # as a rule
        return line[:-1]
    qualities.add(line.rstrip())
    while qualities.count < count or (qualities.count == count and not line.endswith("\n")):
        if not (line := next(rest, "")):
            break
        qualities.add(line.rstrip())
    if count and not qualities.count:
        raise ValueError("the file ends inside the record; it is truncated")
    if qualities.count != count:
        raise ValueError(f"{count} letters but {qualities.count} qualities")
    return qualities.take()
