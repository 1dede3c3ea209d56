"""Oligos or peptides in a plain list, or in a table as a spreadsheet saves it."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from pyswgpu.base.streams import Stream
from pyswgpu.errors import InputError
from pyswgpu.inputs import oligos, parsing
from pyswgpu.inputs.lines import lines
from pyswgpu.inputs.packing import Record
from pyswgpu.inputs.sniffing import MOST_TITLE_LINES
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

Row = list[str]
IsOligo = Callable[[str], bool]

_DELIMITERS = "\t,;"
_JUDGED_LINES = 100
_SHORTEST = 4
_LONGER_THAN_A_GENES_NAME = 8
_USUAL_WRAPS = 60, 70, 80
_COMMENT = re.compile(r"\s*#(?!\d)|;\s[^;]*$")  # but #1 is a name
_RUN_OF_BASES = re.compile(r"(?i)([rdm+*]?[ACGTU]){4}")
_TRIM_OPTIONS = re.compile(r"(;\s*(\w+\s*=[^;,\t]*|required|optional|(no)?indels|anywhere)\s*)")
_OLIGO_HEADING = re.compile(
    r"(?i)seq|oligo|primer|adapt[eo]r|probe|guide|barcode|index|pattern|peptide|motif|forward|reverse"
)
_NAME_HEADINGS = r"(?i)name", r"(?i)(?<![a-z])id\b|label"
_FORWARD = re.compile(r"(?i)(?<![a-z])(forward|fwd?|for|f|fp|left|sense)(?![a-z])|^forward")
_REVERSE = re.compile(r"(?i)(?<![a-z])(reverse|rev|rv|r|rp|right|antisense)(?![a-z])|^reverse")


@dataclass(frozen=True)
class _Column:
    """Of oligos. Each is named by its row's cell in the column `named_by`, plus the `suffix`."""

    number: int
    named_by: int | None
    suffix: str


def records(source: str, stream: Stream) -> Iterator[Record] | None:
    """None if its first lines hold no oligo. A title is an id, a tab, and the row's other cells."""
    head = re.split(r"\r\n?|\n", stream.head.lstrip("\ufeff"))[: None if stream.head_is_all else -1]
    head = list(islice(filter(_has_content, head), _JUDGED_LINES))
    is_list = all(len(re.split(r"[\s,;]", line.strip())) == 1 for line in head)
    readings = [
        (delimiter, is_oligo, [row for _, row in _rows(source, head, delimiter, False)])
        for is_oligo in (_is_oligo, _is_listed_peptide if is_list else _is_peptide)
        for delimiter in _DELIMITERS
    ]
    # Names and titles in capitals pass for peptides, so that reading must find far more.
    delimiter, is_oligo, rows = max(
        readings,
        key=lambda each: (
            sum(any(map(each[1], row)) for row in each[2]) * (1 + (each[1] is _is_oligo))
        ),
    )
    if not (numbers := _oligo_columns(rows, is_oligo)):
        return None
    first = next(at for at, row in enumerate(rows) if any(is_oligo(_cell(row, n)) for n in numbers))
    has_heading = first and all(_cell(rows[first - 1], number) for number in numbers)
    heading = rows[first - 1] if has_heading else []
    if first > MOST_TITLE_LINES + 1:
        return None
    if titles := first - bool(heading):
        parsing.warn_of_title(source, titles)
    _check_heading(source, heading, numbers)
    _warn_if_wrapped(source, rows[first:])
    rest = islice(_rows(source, lines(stream.text()), delimiter, True), first, None)
    body = ((line, row) for line, row in rest if row != heading)
    return _records(source, body, _named(numbers, heading, rows[first:]))


def _records(
    source: str, rows: Iterator[tuple[int, Row]], columns: list[_Column]
) -> Iterator[Record]:
    used = {number for each in columns for number in (each.number, each.named_by)}
    for index, (line, row) in enumerate(rows):
        name, _, rest = row[0].partition(" ")
        if len(row) == columns[0].number == 1 and _is_oligo(rest):  # after a name such as ACTB
            row = [name, rest]
        others = [cell for number, cell in enumerate(row) if cell and number not in used]
        if stray := next(filter(_is_long_oligo, others), None):
            if not all(_is_oligo(_cell(row, column.number)) for column in columns[:2]):
                raise InputError(f"{source}, line {line}: the oligo is not in the usual column")
            log.warning(
                "%s, line %d: %s is left out, as its column is not one of oligos",
                source,
                line,
                printable(stray),
            )
        for place, column in enumerate(columns):
            name = "" if column.named_by is None else _cell(row, column.named_by)
            if letters := _cell(row, column.number):
                yield f"{name or index}{column.suffix}\t{' '.join(others)}", letters
            elif place < 2:  # a pair of primers need not have a probe
                raise InputError(
                    f"{source}, line {line}: the table has no oligo in column {column.number + 1}; "
                    "fill it in, or begin the line with '#'"
                )


def _has_content(line: str) -> bool:
    return bool(line.strip(_DELIMITERS + ' "\n\xa0')) and not _COMMENT.match(line)


def _rows(
    source: str, text: Iterable[str], delimiter: str, strict: bool
) -> Iterator[tuple[int, Row]]:
    """Those that hold anything, each with the number of its line."""
    kept = (line.rstrip("\n") + "\n" if _has_content(line) else "\n" for line in text)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if any(row := [" ".join(cell.split()) for cell in cells]):
                yield reader.line_num, _words(row[0]) if len(row) == 1 else row
    except csv.Error as error:
        raise InputError(
            f"{source}, line {reader.line_num}: the table is damaged: {error}"
        ) from error


def _words(line: str) -> Row:
    """The cells of a line that has only blanks between a name and its oligos."""
    if (
        " " not in line
        or re.search("[,;]", _TRIM_OPTIONS.sub("", line))
        or oligos.begins_with_label(line)
    ):
        return [line]
    words = line.split()
    start = next((at for at, word in enumerate(words) if _begins_oligo(word)), 0)
    name, rest = " ".join(words[:start]).rstrip(":= "), words[start:]
    if sum(_is_long_oligo(word) for word in rest) < 2:  # one, perhaps in groups
        rest = [" ".join(rest)]
    if start and not (
        _is_oligo(rest[0]) and (start == 1 or len(rest[0]) >= _LONGER_THAN_A_GENES_NAME)
    ):
        return [line]
    return [name, *rest] if start else rest


def _begins_oligo(word: str) -> bool:
    is_end = re.match(r"[53][^\w\s-]", word)
    return bool(is_end or re.fullmatch("(?i)[ACGTUN]{3}", word)) or _is_oligo(word)


def _is_oligo(cell: str) -> bool:
    cell = _TRIM_OPTIONS.sub("", cell)
    if re.fullmatch("[ACGT]{2,}|[acgt]{2,}", cell):
        return True
    bare = re.sub(r"\([^()]*\)|\[[^][]*\]|\{\d+\}", "NNNN", cell)
    if re.search(r"[,;]", bare) or len(re.findall("[A-Za-z.]", bare)) < _SHORTEST:
        return False
    is_name = len(cell) < 2 * _LONGER_THAN_A_GENES_NAME and re.search(
        r"_|[A-Za-z]\d|\d[A-Za-z]", cell
    )
    return not is_name and oligos.resembles(cell)


def _is_long_oligo(cell: str) -> bool:
    """Too long for a gene's name, or for one of the tens in which bases are grouped."""
    return len(cell) > 11 and bool(_RUN_OF_BASES.search(cell)) and _is_oligo(cell)


def _is_peptide(cell: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Z.*]{3,}", cell)) and not _OLIGO_HEADING.match(cell)


def _is_listed_peptide(cell: str) -> bool:
    """With no names beside it, it may also be short or in small letters."""
    in_one_case = re.fullmatch(r"[A-Z][A-Z.*-]*|[a-z][a-z.*-]*", cell)
    return bool(in_one_case) and not _OLIGO_HEADING.match(cell)


def _cell(row: Row, number: int) -> str:
    return row[number] if number < len(row) else ""


def _oligo_columns(rows: list[Row], is_oligo: IsOligo) -> list[int]:
    """A gene's name, such as ACTB, may be spelled in codes, but has fewer bases than an oligo. A
    column that is mostly empty, as one of probes may be, counts only under a heading."""
    body = [row for row in rows if any(map(is_oligo, row))]
    above = rows[: rows.index(body[0])] if body else []
    shares, mean_bases = {}, {}
    for number in range(max(map(len, body), default=0)):
        cells = [cell for row in body if (cell := _cell(row, number))]
        is_usual = 2 * len(cells) >= len(body) or any(_cell(row, number) for row in above)
        if is_usual and (found := list(filter(is_oligo, cells))):
            shares[number] = len(found) / len(cells)
            mean_bases[number] = len(re.findall("(?i)[ACGTUN.]", "".join(found))) / len(found)
    numbers = [at for at, share in shares.items() if share > 0.5 or share == max(shares.values())]
    least = min(max((mean_bases[at] for at in numbers), default=0), _LONGER_THAN_A_GENES_NAME)
    return [at for at in numbers if mean_bases[at] >= least]


def _named(numbers: list[int], heading: Row, rows: list[Row]) -> list[_Column]:
    """The columns of oligos with their names, and a forward primer before its reverse."""
    filled = Counter(at for row in rows for at, cell in enumerate(row) if cell)
    others = sorted(at for at in filled if at not in numbers)
    texts = [at for at in others if any(re.search(r"[^\W\d]", _cell(row, at)) for row in rows)]
    headed = [
        at for words in _NAME_HEADINGS for at in others if re.search(words, _cell(heading, at))
    ]
    before = [at for at in texts + others if at < numbers[0]]
    named_by = next(iter(headed + before + texts), None)
    titles = [_cell(heading, number) for number in numbers]
    if len(numbers) == 1:
        return [_Column(numbers[0], named_by, "")]
    if all(number - 1 in (headed or texts) for number in numbers):
        columns = [_Column(number, number - 1, "") for number in numbers]
    else:
        suffixes = [_suffix(title) for title in titles]
        if not all(suffixes) or len(set(suffixes)) < len(numbers):
            suffixes = (
                ["F", "R"] if len(numbers) == 2 else [str(at + 1) for at in range(len(numbers))]
            )
        columns = [_Column(a, named_by, f"_{b}") for a, b in zip(numbers, suffixes, strict=True)]
    ranks = [{"F": 0, "R": 1}.get(_suffix(title), 2) for title in titles]
    if ranks.count(0) == ranks.count(1) == 1:
        return [columns[at] for at in sorted(range(len(ranks)), key=ranks.__getitem__)]
    return columns


def _suffix(title: str) -> str:
    if _REVERSE.search(title):
        return "R"
    return "F" if _FORWARD.search(title) else "_".join(re.findall(r"\w+", title))


def _check_heading(source: str, heading: Row, numbers: list[int]) -> None:
    """A mistyped first oligo would otherwise pass for a heading, and be lost."""
    for title in (_cell(heading, number) for number in numbers):
        if title and not (_OLIGO_HEADING.search(title) or _suffix(title) in "FR"):
            log.warning("%s: %r is taken for a heading, not an oligo", source, printable(title))


def _warn_if_wrapped(source: str, rows: list[Row]) -> None:
    *full, last = (len(row[0]) if len(row) == 1 else 0 for row in rows)
    if len(set(full)) == 1 and full[0] in _USUAL_WRAPS and last < full[0]:
        log.warning("%s: each line is taken by itself; one sequence needs a '>' header", source)
