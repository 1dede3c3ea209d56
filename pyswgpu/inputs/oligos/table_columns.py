"""Which columns of a table hold oligos, what those are named, and which are pairs of primers."""

import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pyswgpu.errors import InputError
from pyswgpu.inputs.oligos.cells import LONGER_THAN_A_GENES_NAME, OLIGO_HEADING, Row, cell_of
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

_NAME_HEADINGS = r"(?i)name", r"(?i)(?<![a-z])id\b|label"
# The title of an order form may have cells such as "Project name", which this leaves out.
_SURE_NAME_HEADING = re.compile(r"(?i)((oligo|primer|sequence)[ _])?(name|id)|gene")
_PROBE = re.compile(r"(?i)probe")
_FORWARD = re.compile(r"(?i)(?<![a-z])(forward|fwd?|for|f|fp|left|sense)(?![a-z])|^forward")
_REVERSE = re.compile(r"(?i)(?<![a-z])(reverse|rev|rv|r|rp|right|antisense)(?![a-z])|^reverse")


@dataclass(frozen=True)
class Column:
    """A column of oligos. Each is named by its row's cell in the column `named_by`, plus the
    `suffix`."""

    number: int
    named_by: int | None
    suffix: str


def numbers_of(rows: list[Row], is_oligo: Callable[[str], bool], letter: str) -> list[int]:
    """Returns the numbers of the columns that hold the patterns. A name such as ACTB or FLAG may
    pass for an oligo or a peptide, but the pattern `letter` matches less often in it. A column that
    is mostly empty, as one of probes may be, counts only under a heading."""
    body = [row for row in rows if any(map(is_oligo, row))]
    above = rows[: rows.index(body[0])] if body else []
    shares, sizes = {}, {}
    for number in range(max(map(len, body), default=0)):
        cells = [cell for row in body if (cell := cell_of(row, number)).strip("-?")]
        is_usual = 2 * len(cells) >= len(body) or any(cell_of(row, number) for row in above)
        if is_usual and (found := list(filter(is_oligo, cells))):
            shares[number] = len(found) / len(cells)
            sizes[number] = len(re.findall(letter, "".join(found))) / len(found)
    numbers = [at for at, share in shares.items() if share > 0.5 or share == max(shares.values())]
    titles = above[-1] if above else []
    numbers = [at for at in numbers if cell_of(titles, at).lower() != "name"] or numbers
    least = min(max((sizes[at] for at in numbers), default=0), LONGER_THAN_A_GENES_NAME)
    return [at for at in numbers if sizes[at] >= least]


def title_and_heading(above: list[Row], numbers: list[int]) -> tuple[int, Row, int]:
    """Divides the rows above the first oligo. Returns how many are a title, the heading (empty if
    there is none), and where the records begin. A named row below a heading is a record even if it
    has no oligo, so that it is refused and not lost."""
    full = [at for at, row in enumerate(above) if all(cell_of(row, n) for n in numbers)]
    signs = {at: _signs_of_a_heading(above[at], numbers) for at in full}
    if any(signs.values()):
        at = max(reversed(full), key=signs.__getitem__)
        first_column = next(number for number, cell in enumerate(above[at]) if cell)
        named_rows = (row for row in range(at + 1, len(above)) if cell_of(above[row], first_column))
        return at, above[at], next(named_rows, len(above))
    if len(above) - 1 in full:
        return len(above) - 1, above[-1], len(above)
    return len(above), [], len(above)


def _signs_of_a_heading(row: Row, numbers: list[int]) -> int:
    """Counts one for a word such as Sequence above the oligos, and one for a word such as Name. A
    single cell counts for nothing, since a title may hold the same words."""
    if sum(map(bool, row)) < 2:
        return 0
    heads_oligos = any(_heads_oligos(row[number]) for number in numbers)
    return heads_oligos + any(map(_SURE_NAME_HEADING.fullmatch, row))


def _heads_oligos(cell: str) -> bool:
    return bool(OLIGO_HEADING.search(cell)) or _suffix(cell) in ("F", "R")


def of_primers(source: str, numbers: list[int], heading: Row) -> list[int]:
    """Returns the columns without those of probes and the like, which would shift the pairs."""
    numbers = [at for at in numbers if not _PROBE.search(cell_of(heading, at))] or numbers
    directions = {at: _suffix(cell_of(heading, at)) for at in numbers}
    primers = [at for at in numbers if directions[at] in ("F", "R")]
    order = "".join(directions[at] for at in primers)
    if re.fullmatch("(FR)+|RF", order):
        return primers
    if len(numbers) > 2:
        raise InputError(
            f"{source}: a row has {len(numbers)} oligos, and products need two; "
            "head the columns of each pair Forward and Reverse"
        )
    return numbers


def named(numbers: list[int], heading: Row, rows: list[Row]) -> list[Column]:
    """The columns of oligos with their names, and a forward primer before its reverse."""
    filled = Counter(at for row in rows for at, cell in enumerate(row) if cell)
    others = sorted(at for at in filled if at not in numbers)
    texts = [at for at in others if any(re.search(r"[^\W\d]", cell_of(row, at)) for row in rows)]
    headed = [
        at for words in _NAME_HEADINGS for at in others if re.search(words, cell_of(heading, at))
    ]
    before = [at for at in texts + others if at < numbers[0]]
    named_by = next(iter(headed + before + texts), None)
    titles = [cell_of(heading, number) for number in numbers]
    if len(numbers) == 1:
        return [Column(numbers[0], named_by, "")]
    if all(number - 1 in (headed or texts) for number in numbers):
        columns = [Column(number, number - 1, "") for number in numbers]
    else:
        suffixes = [_suffix(title) for title in titles]
        if not all(suffixes) or len(set(suffixes)) < len(numbers):
            suffixes = (
                ["F", "R"] if len(numbers) == 2 else [str(at + 1) for at in range(len(numbers))]
            )
        columns = [Column(a, named_by, f"_{b}") for a, b in zip(numbers, suffixes, strict=True)]
    ranks = [{"F": 0, "R": 1}.get(_suffix(title), 2) for title in titles]
    if ranks.count(0) == ranks.count(1) == 1:
        return [columns[at] for at in sorted(range(len(ranks)), key=ranks.__getitem__)]
    return columns


def _suffix(title: str) -> str:
    if _REVERSE.search(title):
        return "R"
    return "F" if _FORWARD.search(title) else "_".join(re.findall(r"\w+", title))


def check_heading(source: str, heading: Row, numbers: list[int]) -> None:
    """Warns of a heading that does not name oligos. A mistyped first oligo would otherwise pass for
    a heading, and be lost."""
    for title in (cell_of(heading, number) for number in numbers):
        if title and not _heads_oligos(title):
            log.warning("%s: %r is taken for a heading, not an oligo", source, printable(title))
