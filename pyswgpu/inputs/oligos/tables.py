"""Oligos or peptides in a plain list, or in a table as a spreadsheet saves it."""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from pyswgpu.base.streams import Stream
from pyswgpu.errors import InputError
from pyswgpu.inputs.oligos import marks, table_columns
from pyswgpu.inputs.oligos.cells import (
    Row,
    cell_of,
    in_words,
    is_listed_peptide,
    is_long_oligo,
    is_oligo,
    is_peptide,
    is_placeholder,
)
from pyswgpu.inputs.oligos.table_columns import Column
from pyswgpu.inputs.parsers import parsing
from pyswgpu.inputs.parsers.sniffing import MOST_TITLE_LINES
from pyswgpu.inputs.records.lines import lines
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

_DELIMITERS = "\t,;"
# A table's delimiter and columns are told from so many first lines. It is an estimate, not tuned,
# and results depend on it.
_JUDGED_LINES = 100
_USUAL_WRAPS = 60, 70, 80  # the widths at which programs wrap FASTA; only a warning uses them
_COMMENT = re.compile(r"\s*#(?!\d)|;\s[^;]*$")  # but #1 is a name


def records(source: str, stream: Stream, only_primers: bool) -> Iterator[Record] | None:
    """Returns a table's records, or None if its first lines hold no oligo. A title is an id, a tab,
    and the row's other cells."""
    head = re.split(r"\r\n?|\n", stream.head.lstrip("\ufeff"))[: None if stream.head_is_all else -1]
    head = list(islice(filter(_has_content, head), _JUDGED_LINES))
    delimiter, is_pattern = _best_reading(source, head)
    rows = [row for _, row in _rows(source, head, delimiter)]
    has_names = any(row[1:] and not is_oligo(row[0]) and is_oligo(row[1]) for row in rows)
    rows = [row for _, row in _rows(source, head, delimiter, has_names)]
    letter = "(?i)[ACGTUN.]" if is_pattern is is_oligo else "."
    if not (numbers := table_columns.numbers_of(rows, is_pattern, letter)):
        return None
    first = next(
        at for at, row in enumerate(rows) if any(is_pattern(cell_of(row, n)) for n in numbers)
    )
    if first > MOST_TITLE_LINES + 1:
        return None
    titles, heading, first = table_columns.title_and_heading(rows[:first], numbers)
    if titles:
        parsing.warn_of_title(source, titles)
    kept = table_columns.of_primers(source, numbers, heading) if only_primers else numbers
    unwanted = set(numbers) - set(kept)
    table_columns.check_heading(source, heading, kept)
    _warn_if_wrapped(source, rows[first:])
    _warn_if_names_are_bases(source, rows[first:])
    rest = islice(_rows(source, lines(stream.text()), delimiter, has_names, True), first, None)
    body = ((line, _without(row, unwanted)) for line, row in rest if row != heading)
    sample = [_without(row, unwanted) for row in rows[first:]]
    columns = table_columns.named(kept, heading, sample)
    return _records(source, body, columns, of_oligos=is_pattern is is_oligo)


def _best_reading(source: str, head: list[str]) -> tuple[str, Callable[[str], bool]]:
    """The delimiter and the kind of pattern with which most lines hold one."""

    def merit(reading: tuple[str, Callable[[str], bool]]) -> int:
        delimiter, is_pattern = reading
        count = sum(any(map(is_pattern, row)) for _, row in _rows(source, head, delimiter))
        # Names and titles in capitals pass for peptides, so that reading must find far more.
        return 2 * count if is_pattern is is_oligo else count

    is_list = not any(re.search(r"[\s,;]", line.strip()) for line in head)
    kinds = is_oligo, is_listed_peptide if is_list else is_peptide
    return max(((delimiter, kind) for kind in kinds for delimiter in _DELIMITERS), key=merit)


def _without(row: Row, numbers: set[int]) -> Row:
    return ["" if number in numbers else cell for number, cell in enumerate(row)]


def _records(
    source: str, rows: Iterator[tuple[int, Row]], columns: list[Column], of_oligos: bool
) -> Iterator[Record]:
    used = {number for each in columns for number in (each.number, each.named_by)} - {None}
    for index, (line, row) in enumerate(rows):
        filled = {number for number, cell in enumerate(row) if cell}
        others = [row[number] for number in sorted(filled - used)]
        if not (filled & used or any(map(is_oligo, others))):
            continue  # as for a plate's empty well
        if stray := next(filter(is_long_oligo, others), None):
            if not all(is_oligo(cell_of(row, column.number)) for column in columns[:2]):
                raise InputError(f"{source}, line {line}: the oligo is not in the usual column")
            log.warning(
                "%s, line %d: %s is left out, as its column is not one of oligos",
                source,
                line,
                printable(stray),
            )
        for place, column in enumerate(columns):
            name = "" if column.named_by is None else cell_of(row, column.named_by)
            letters = cell_of(row, column.number)
            if letters and not (of_oligos and is_placeholder(letters)):
                yield f"{name or index}{column.suffix}\t{' '.join(others)}", letters
            elif place < 2:  # a pair of primers need not have a probe
                raise InputError(
                    f"{source}, line {line}: the table has no oligo in column {column.number + 1}; "
                    "fill it in, or begin the line with '#'"
                )


def _has_content(line: str) -> bool:
    return bool(line.strip(_DELIMITERS + ' "\n\xa0')) and not _COMMENT.match(line)


def _rows(
    source: str, text: Iterable[str], delimiter: str, has_names: bool = False, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Yields the rows that hold anything, each with the number of its line."""
    kept = (line.rstrip("\n") + "\n" if _has_content(line) else "\n" for line in text)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if any(row := [" ".join(cell.split()) for cell in cells]):
                yield reader.line_num, in_words(row[0], has_names) if len(row) == 1 else row
    except csv.Error as error:
        raise InputError(
            f"{source}, line {reader.line_num}: the table is damaged: {error}"
        ) from error


def _warn_if_names_are_bases(source: str, rows: list[Row]) -> None:
    """Warns if what may be a name is taken for bases. A short word before a long oligo may be a
    tail or a gene's name, unless it is a PAM."""
    name, _, rest = rows[0][0].partition(" ")
    may_be_name = re.fullmatch(r"(?!TTT[VN]$)[A-Za-z]{3,8}", name)
    is_bases = not marks.begins_with_label(rows[0][0])
    if may_be_name and is_bases and is_long_oligo(rest.partition(" ")[0]):
        log.warning("%s: %s is taken for bases; put a tab after a name", source, name)


def _warn_if_wrapped(source: str, rows: list[Row]) -> None:
    *full, last = (len(row[0]) if len(row) == 1 else 0 for row in rows)
    if len(set(full)) == 1 and full[0] in _USUAL_WRAPS and last < full[0]:
        log.warning("%s: each line is taken by itself; one sequence needs a '>' header", source)
