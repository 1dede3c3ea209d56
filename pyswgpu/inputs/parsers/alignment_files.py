"""The rows of the alignments in a file, with their gaps. Whatever is wrong raises ValueError."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TextIO

from pyswgpu.inputs.parsers import a3m, biopython
from pyswgpu.inputs.parsers.sniffing import ALIGNMENTS
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model.sequences import printable

LAST_LINE = r"//\s*$"  # of an entry in Stockholm or HMMER's format
CUT = "the file ends inside it; it is truncated"
# An entry with more text is refused, which bounds the memory. It is an estimate, not tuned.
_MOST_CHARACTERS = 1 << 31
# A row of so many columns may go on in another block. It is an estimate, not tuned, and results
# depend on it.
_FULL_LINE = 50
_GROUP = 10  # letters between blanks, as aligners group them
_BETWEEN_BLOCKS = re.compile(r"[\s*:.]*")  # Clustal's marks of conservation, or nothing


def entries(text: TextIO, last_line: str | None = None) -> Iterator[str]:
    """Yields the text up to each `last_line`, or else all of it."""
    lines: list[str] = []
    size = 0
    while line := text.readline(_MOST_CHARACTERS + 1).replace("\xa0", " "):  # as from a web page
        lines.append(line.lstrip("\ufeff"))
        if (size := size + len(line)) > _MOST_CHARACTERS:
            raise ValueError(f"it is longer than the limit of {_MOST_CHARACTERS:,} characters")
        if last_line and re.match(last_line, line):
            yield "".join(lines).strip() + "\n"
            lines, size = [], 0
    if rest := "".join(lines).strip():
        if last_line:
            raise ValueError(CUT)
        yield rest + "\n"


def alignments(text: TextIO, kind: str) -> Iterator[list[Record]]:
    """Each alignment in a file of one of the `ALIGNMENTS`. Several may have been joined."""
    for whole in entries(text, LAST_LINE if kind == "Stockholm" else None):
        starts = [found.start() for found in re.finditer(f"(?m)^(?:{ALIGNMENTS[kind]})", whole)]
        for start, stop in zip([0, *starts[1:]], [*starts[1:], None], strict=True):
            yield _READERS[kind](whole[start:stop])


def sequences(text: TextIO, kind: str) -> Iterator[Record]:
    """All the rows without their gaps, for a command that takes sequences."""
    found = map(a3m.rows, entries(text)) if kind == "A3M" else alignments(text, kind)
    for rows in found:
        for title, row in rows:
            yield title, re.sub(r"[.~-]+", "", row)


def stockholm(text: str) -> tuple[list[Record], str | None]:
    """The rows of one entry, and its marks of the reference columns."""
    marks = "".join(re.findall(r"(?m)^#=GC[ \t]+RF[ \t]+(\S+)", text))
    rows = _interleaved(re.sub(r"(?m)^(#|//).*\n", "", text))
    if marks and len(marks) != len(rows[0][1]):
        raise ValueError(f"RF marks {len(marks)} columns, but the rows have {len(rows[0][1])}")
    return rows, marks or None


def _clustal(text: str) -> list[Record]:
    return _interleaved(text.partition("\n")[2])


def _interleaved(text: str) -> list[Record]:
    """Joins each row's pieces from all the blocks. Aligners cut names short, so rows of one name
    are told apart by their order in a block. Biopython's readers refuse those, and most files whose
    last column is not conserved."""
    blocks: list[list[tuple[str, str]]] = [[]]
    for line in text.split("\n"):
        if _BETWEEN_BLOCKS.fullmatch(line):
            blocks += [[]] if blocks[-1] else []
        else:
            blocks[-1].append(_piece(line))
    if not blocks[0]:
        raise ValueError("it has no rows")
    pieces: dict[tuple[str, int], list[str]] = {}
    for block in blocks if any(blocks[1:]) else _unseparated(blocks[0]):
        seen: Counter[str] = Counter()
        for title, letters in block:
            seen[title] += 1
            pieces.setdefault((title, seen[title]), []).append(letters)
    rows: list[Record] = [(title, "".join(each)) for (title, _), each in pieces.items()]
    for title, letters in rows:
        if len(letters) != len(rows[0][1]):
            raise ValueError(
                f"row {printable(title)} has {len(letters)} columns, "
                f"but the first has {len(rows[0][1])}"
            )
    return rows


def _piece(line: str) -> tuple[str, str]:
    """Returns the title and the letters of a line. A line has a name and any description, then
    letters, which may come in groups of ten, and perhaps their count."""
    words = line.split()
    if len(words) < 2:
        raise ValueError(f"the line {printable(words[0])!r} is not a name and its letters")
    if len(words) > 2 and words[-1].isdigit():
        words.pop()
    in_groups = all(len(word) == _GROUP for word in words[1:-1])
    in_groups &= line.find(" ".join(words[1:])) > 0  # a description is followed by several blanks
    start = 1 if in_groups else -1
    return " ".join(words[:start]), "".join(words[start:])


def _unseparated(lines: list[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """The blocks in what looks like one, if the blank lines between them were lost."""
    titles = [title for title, _ in lines]
    count = len(set(titles))
    wraps = len(lines[0][1]) >= _FULL_LINE or len(lines[0][1]) > len(lines[-1][1])
    if count > 1 and wraps and titles == titles[:count] * (len(lines) // count):
        return [lines[at : at + count] for at in range(0, len(lines), count)]
    return [lines]


_READERS: dict[str, Callable[[str], list[Record]]] = {
    "Stockholm": lambda text: stockholm(text)[0],
    "Clustal": _clustal,
    "PHYLIP": biopython.phylip,
    "MSF": biopython.msf,
    "NEXUS": biopython.nexus,
}
