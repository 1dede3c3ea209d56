"""Tells the oligos in a list or a table from the names and notes beside them."""

import re
from itertools import pairwise

from pyswgpu.inputs.oligos import marks

Row = list[str]

# These lengths are estimates, not tuned, and results depend on them.
_SHORTEST = 4  # a cell with fewer letters is an oligo only if it is plain bases
LONGER_THAN_A_GENES_NAME = 8  # so many letters that could be bases are not taken for a name
_RUN_OF_BASES = re.compile(r"(?i)([rdm+*]?[ACGTU]){4}")
_NO_OLIGO = re.compile(r"(?i)[\W\d]+|tb[acd]|#?n/?a")
_NO_NUCLEOTIDE_CODE = re.compile(r"(?i)[EFJLOPQZ]")
_TRIM_OPTIONS = re.compile(r"(;\s*(\w+\s*=[^;,\t]*|required|optional|(no)?indels|anywhere)\s*)")
OLIGO_HEADING = re.compile(
    r"(?i)seq|oligo|primer|adapt[eo]r|probe|guide|barcode|index|pattern|peptide|motif|forward|reverse"
    r"|(?-i:^[a-z]+[RD]NA)"
)


def cell_of(row: Row, number: int) -> str:
    return row[number] if number < len(row) else ""


def is_oligo(cell: str) -> bool:
    cell = _TRIM_OPTIONS.sub("", cell)
    if re.fullmatch("[ACGT]{2,}|[acgt]{2,}", cell):
        return True
    bare = re.sub(r"\([^()]*\)|\[[^][]*\]|\{\d+\}", "NNNN", cell)
    if re.search(r"[,;]", bare) or len(re.findall("[A-Za-z.]", bare)) < _SHORTEST:
        return False
    is_name = len(cell) < 2 * LONGER_THAN_A_GENES_NAME and re.search(
        r"_|[A-Za-z]\d|\d[A-Za-z]", cell
    )
    return not (is_name or re.fullmatch(r"[a-z]{1,5}[RD]NAs?", cell)) and marks.resembles(cell)


def is_long_oligo(cell: str) -> bool:
    """Says whether a cell is an oligo too long for a gene's name, or for one of the tens in which
    bases are grouped."""
    return len(cell) > 11 and bool(_RUN_OF_BASES.search(cell)) and is_oligo(cell)


def is_placeholder(cell: str) -> bool:
    """Whether a cell in a column of oligos only says that it has none, as ? and "pending" do."""
    is_words = re.fullmatch("[A-Za-z][a-z ]+", cell) and _NO_NUCLEOTIDE_CODE.search(cell)
    return bool(_NO_OLIGO.fullmatch(cell) or (is_words and not is_oligo(cell)))


def is_peptide(cell: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Z.*]{3,}", cell)) and not OLIGO_HEADING.match(cell)


def is_listed_peptide(cell: str) -> bool:
    """Says whether a cell of a plain list is a peptide. With no names beside it, it may also be
    short or in small letters."""
    in_one_case = re.fullmatch(r"[A-Z][A-Z.*-]*|[a-z][a-z.*-]*", cell)
    return bool(in_one_case) and not OLIGO_HEADING.match(cell)


def in_words(line: str, has_name: bool) -> Row:
    """The cells of a line that has only blanks between them. If it `has_name`, its first word is
    that even if it could be bases, like the genes ACTB and tat."""
    if (
        " " not in line
        or re.search("[,;]", _TRIM_OPTIONS.sub("", line))
        or marks.begins_with_label(line)
    ):
        return [line]
    words = line.split()
    notes = [
        at + 1 for at, (a, b) in enumerate(pairwise(words)) if is_long_oligo(a) and _is_note(b)
    ]
    stop = notes[-1] if notes else len(words)
    starts = (at for at, word in enumerate(words[:stop]) if _begins_oligo(word))
    start = next((at for at in starts if at or not has_name or is_long_oligo(words[0])), 0)
    name, rest = " ".join(words[:start]).rstrip(":= "), words[start:stop]
    if sum(is_long_oligo(word) for word in rest) < 2:  # one, perhaps in groups
        rest = [" ".join(rest)]
    if start and not (
        is_oligo(rest[0]) and (start == 1 or len(rest[0]) >= LONGER_THAN_A_GENES_NAME)
    ):
        return [line]
    return [name] * bool(start) + rest + words[stop:]


def _is_note(word: str) -> bool:
    return not (marks.is_mark(word) or is_oligo(word))


def _begins_oligo(word: str) -> bool:
    is_end = re.match(r"[53][^\w\s-]", word)
    return bool(is_end or re.fullmatch("(?i)[ACGTUN]{3}", word)) or is_oligo(word)
