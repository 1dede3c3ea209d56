"""FASTA records, and those of PIR, which look like them."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from pyswgpu.inputs.parsers import biopython
from pyswgpu.inputs.parsers.sniffing import looks_like_sequence
from pyswgpu.inputs.records.lines import checked_header, checked_length
from pyswgpu.inputs.records.packing import Record

PIR_CODES = ("P1;", "F1;", "D1;", "DL;", "DC;", "RL;", "RC;", "N1;", "N3;", "XX;")
_HEADER_OR_COMMENT = re.compile(r"\n([>;#])(.*)")
# MMseqs2 ends each entry so. A longer run that begins inside a line is damage.
_NUL_BETWEEN_RECORDS = re.compile(r"(?:(?<=\n)\0+|\0)(?=[>#])")
_PIR_ANNOTATION = re.compile(r"(?m)^[A-Z];.*")
# A shorter line under a header like PIR's is more likely a description than wrapped letters. It is
# an estimate, not tuned, and results depend on it.
_SHORTEST_FULL_LINE = 40


def records(text: Iterator[str], blank: str = "") -> Iterator[Record]:
    """Yields the records of text that begins with a header. A space among the letters becomes
    `blank`."""
    for title, body in biopython.fasta(_filtered(text, blank)):
        may_be_pir = title.startswith(PIR_CODES)
        body = (unquote(body, errors="surrogateescape") if may_be_pir else body).removesuffix("\0")
        yield (may_be_pir and _pir_record(title, body)) or (title, body)


def _filtered(text: Iterator[str], blank: str) -> Iterator[str]:
    """Yields the headers and letters for the parser, within the limits and without comments. The
    letters come in long lines, since the parser keeps each line as an object."""
    count, may_be_pir, header_commented_out = 0, False, False
    for mark, content in _parts(text):
        if mark == ">":
            yield mark + content
            checked_header(content)  # only now has the parser given up the record before
            count, may_be_pir, header_commented_out = 0, content.startswith(PIR_CODES), False
        elif mark:
            is_header = checked_header(content).lstrip("#; ").startswith(">")
            header_commented_out |= is_header and count > 0  # else it is this one's earlier name
        elif header_commented_out and content.strip():
            raise ValueError("the next header is commented out, but its sequence is not")
        elif letters := content if may_be_pir else content.replace("\n", "").replace(" ", blank):
            count = checked_length(count + len(letters))
            if may_be_pir:  # the parser would drop the blanks and line ends that tell
                letters = quote(letters, errors="surrogateescape")
            yield f" {letters}" if letters[0] == ">" else letters  # that one began no line


def _parts(text: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Yields each header and comment with its first character as a mark, and the text between them
    with no mark."""
    line_end = "\n"
    for chunk in filter(None, text):
        chunk = line_end + chunk
        line_end = "\n" * chunk.endswith("\n")
        chunk = chunk.removesuffix("\n")
        if "\0" in chunk:
            chunk = _NUL_BETWEEN_RECORDS.sub("\n", chunk)
        before, *parts = _HEADER_OR_COMMENT.split(chunk)
        yield "", before
        for mark, line, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            yield mark, line
            yield "", after


def _pir_record(header: str, body: str) -> Record | None:
    """Returns the record read as PIR, or None if the line under the header is sequence, as in FASTA
    with an id like F1;size=9."""
    description, _, rest = body.removeprefix("\n").partition("\n")
    letters = "".join(_PIR_ANNOTATION.sub("", rest).split())
    description = description.strip()
    if letters.endswith("*"):
        is_pir = len(description) < _SHORTEST_FULL_LINE or not looks_like_sequence(description)
    else:
        is_short = letters and 0 < len(description) < _SHORTEST_FULL_LINE
        is_pir = bool(is_short or " " in description) and not looks_like_sequence(description)
    if not is_pir:
        return None
    return f"{header.partition(';')[2]} {description}", letters.removesuffix("*")
