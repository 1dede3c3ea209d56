"""Alignments in FASTA, A3M or PIR, which have no line that must end one and begin the next."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import pairwise

from pyswgpu.inputs.parsers import fasta
from pyswgpu.inputs.records.lines import chunks
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

_ANNOTATION = re.compile(r"(ss|sa|aa)_[a-z]+(?!\S)")  # HH-suite's rows, such as ss_pred
_NAME_LINE = re.compile(r"(?m)^#[^\s>#].*\n(?=\s*>)")  # HH-suite and ColabFold begin with one
_END = re.compile(r"(?m)(?<!\0)\0++(?=\s*(?:[>#]|\Z))|^//[ \t]*$")  # MMseqs2 writes a NUL
_SPAN = re.compile(r" (\d{1,12})-(\d{1,12})(?!\S)")  # in the header of a hit that we wrote
_NOT_MATCHES = str.maketrans("", "", ".abcdefghijklmnopqrstuvwxyz")
# These tell where another alignment begins in joined files. They are estimates, not tuned, and
# results depend on them.
_CHANCE_IDENTITY = 0.14  # up to which rows count as unrelated; such proteins have about 0.06
_FAMILY_IDENTITY = 0.25  # from which two rows count as relatives
_FEWEST_JUDGED_COLUMNS = 30  # in fewer, identity says too little
_JUDGED_ROWS = 5  # below a row, which are compared with the query


def rows(text: str) -> list[Record]:
    """Returns all the rows but HH-suite's annotations."""
    first = re.search(r"(?m)^\0*>", text)
    found = list(fasta.records(chunks(io.StringIO(text[first.end() - 1 :])))) if first else []
    found = [(title, "".join(letters.split())) for title, letters in found]
    return [row for row in found if not _ANNOTATION.match(row[0])] or found


def alignments(source: str, text: str, named_a3m: bool) -> Iterator[list[Record]]:
    """Yields the rows of each alignment. Only in a file that is `named_a3m` may whole sequences of
    several lengths be as many alignments. Elsewhere they are more likely to have been left
    unaligned."""
    for ended in _END.split(text):
        for found in _named(ended.lstrip()):
            starts = _queries_we_wrote(found) or _queries_of_joined_files(source, found, named_a3m)
            for start, stop in pairwise([*starts, len(found)]):
                if found[start][1] or len(starts) == 1:  # an empty query has no hits
                    yield found[start:stop]


def _named(text: str) -> list[list[Record]]:
    """Returns the rows under each line that names an alignment. Other lines with '#' are
    comments."""
    groups: list[list[Record]] = []
    for found in filter(None, map(rows, _NAME_LINE.split(text) if text[:1] == "#" else [text])):
        if groups and not (_is_whole(groups[-1][0]) and _is_whole(found[0])):
            groups[-1] += found
        else:
            groups.append(found)
    return groups


def _is_whole(row: Record) -> bool:
    """Whether it has neither gaps nor insertions, and so could be the query of an A3M."""
    return not re.search(r"[^A-Z*]", row[1])


def _queries_we_wrote(found: list[Record]) -> list[int]:
    """Returns the numbers of the queries' rows if this is our output, in which each other row says
    what it spans."""
    starts: list[int] = []
    width = -1
    for number, row in enumerate(found):
        spans = (abs(int(first) - int(last)) + 1 for first, last in _SPAN.findall(row[0]))
        count = len(row[1]) - row[1].count("-")
        is_hit = any(span in (count, 3 * count) for span in spans)  # its target may be DNA
        if not _is_whole(row):
            if not is_hit or not starts:
                return []
        elif not is_hit or count != width:
            starts.append(number)
            width = count
    return starts if 1 < len(starts) < len(found) else []


def _queries_of_joined_files(source: str, found: list[Record], named_a3m: bool) -> list[int]:
    """Returns the numbers of the rows that begin an alignment: the first, and each whole one that
    belongs with the rows below it and not those above."""
    starts, whole = [0], list(map(_is_whole, found))
    only_whole = all(whole)
    for number in range(1, len(found) if whole[0] else 0):
        if not whole[number]:
            continue
        query, row = found[starts[-1]][1], found[number][1]
        below = [
            each[1].translate(_NOT_MATCHES)
            for each in found[number + 1 : number + 1 + _JUDGED_ROWS]
        ]
        if len(row) != len(query):
            if named_a3m if only_whole else below and len(below[0]) == len(row):
                starts.append(number)
        elif _begins_another_family(query, row, below, named_a3m and only_whole):
            starts.append(number)
            log.warning(
                "%s: %s is unrelated to the rows above it, and is taken to begin another alignment",
                source,
                printable(found[number][0].split()[0] if found[number][0] else "a row"),
            )
    return starts


def _begins_another_family(query: str, row: str, below: list[str], may_be_alone: bool) -> bool:
    if len(row) < _FEWEST_JUDGED_COLUMNS or _identity(query, [row]) > _CHANCE_IDENTITY:
        return False
    has_relative = _identity(row, below[:1]) >= _FAMILY_IDENTITY
    return (has_relative or may_be_alone) and _identity(query, below) <= _CHANCE_IDENTITY


def _identity(query: str, others: list[str]) -> float:
    """Returns the share of the others' letters that equal the query's."""
    same = sum(sum(map(str.__eq__, query, other)) for other in others)
    return same / max(sum(len(other) - other.count("-") for other in others), 1)
