"""GenBank, EMBL and UniProt entries: their ids, descriptions and letters.

Biopython's parsers stop at flaws in annotations, which an alignment does not need. So no other
line is interpreted here, and the ids and descriptions are those that Biopython gives.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TextIO

from pyswgpu.inputs.records.lines import checked_header, checked_length, lines
from pyswgpu.inputs.records.packing import Record
from pyswgpu.model.sequences import printable

log = logging.getLogger(__name__)

FIRST_LINE = r"LOCUS\s|ID   "
_GENBANK_FIELDS = {"ACCESSION": "AC", "VERSION": "SV", "DEFINITION": "DE", "ORIGIN": "SQ"}
_EMBL_FIELDS = {code: code for code in _GENBANK_FIELDS.values()}
_LOCUS = re.compile(r"LOCUS\s+(.*?\s|)(\S*\d) ?(?:bp|aa|rc)\b", re.IGNORECASE)
_STATED_LENGTH = re.compile(r"\b(\d{1,12}) (?:BP|AA)\b", re.IGNORECASE)
_AFTER_THE_LETTERS = ("CONTIG", "BASE COUNT", "XX\n")
_LAYOUT = b"0123456789 \t\n"


def records(text: TextIO) -> Iterator[Record]:
    rest = lines(text)
    for line in rest:
        line = line.removeprefix("\0")
        if not line.strip() or line.startswith(("#", ";")):
            continue
        if not re.match(FIRST_LINE, line):
            raise ValueError("expected a line that starts with LOCUS or ID")
        is_genbank = checked_header(line).startswith("LOCUS")
        fields, letters = _entry(rest, is_genbank)
        name = (_genbank_id if is_genbank else _embl_id)(line, fields, len(letters))
        description = fields["DE"].strip().removesuffix("." * is_genbank)
        yield f"{name} {description}" if name else "", letters


def _entry(rest: Iterator[str], is_genbank: bool) -> tuple[dict[str, str], str]:
    """Reads one entry, and returns the fields that matter, under EMBL's codes, and the letters."""
    codes, first_word = (_GENBANK_FIELDS, "LOCUS ") if is_genbank else (_EMBL_FIELDS, "ID   ")
    fields: dict[str, str] = defaultdict(str)
    letters, code = bytearray(), None  # a list of lines would take twice the memory
    for line in rest:
        if line.startswith("//") and (code == "SQ" or line.strip() == "//"):
            return fields, letters.decode(errors="surrogateescape")
        if line.startswith(first_word):
            raise ValueError("the entry has no closing '//' line")
        if code == "SQ" and not line.startswith(_AFTER_THE_LETTERS):
            letters += line.encode(errors="surrogateescape").translate(None, _LAYOUT)
            checked_length(len(letters))
        elif line.strip():
            if not (is_genbank and line.startswith(("   ", "\t"))):  # else the field goes on
                word = line.split(maxsplit=1)[0]
                code, line = codes.get(word) if line.startswith(word) else None, line[len(word) :]
            if code:
                fields[code] = checked_header(f"{fields[code]} {line.strip()}")
    raise ValueError("the entry has no closing '//' line; the file is truncated")


def _genbank_id(first_line: str, fields: dict[str, str], count: int) -> str:
    name, stated = _first_word(first_line.removeprefix("LOCUS")), None
    if locus := _LOCUS.match(first_line[:1000]):
        before, last = locus.groups()
        if last.isdecimal():
            name, stated = _first_word(before), int(last)
        elif last.endswith(str(count)):  # a long name runs into the length
            name, stated = _first_word(before + last.removesuffix(str(count))), count
        else:
            stated = int(re.split(r"\D", last)[-1])
    name = _versioned(_first_word(fields["AC"]), _first_word(fields["SV"])) or name
    _check_length(name, count, stated)
    return name


def _embl_id(first_line: str, fields: dict[str, str], count: int) -> str:
    name, accession = _first_word(first_line.removeprefix("ID")), _first_word(fields["AC"])
    version = _first_word(fields["SV"])
    if first_line.count(";") == 6:  # EMBL's layout since 2006, which begins with the accession
        accession = name or accession
    if number := re.search(r"; SV (\d+);", first_line):
        version = version or f"{accession or name}.{number[1]}"
    name = _versioned(accession, version) or name
    lengths = [int(length) for length in _STATED_LENGTH.findall(first_line + fields["SQ"])]
    stated = count if count and count in lengths else max(lengths, default=None)
    if count and stated not in (None, count) and first_line.rstrip().endswith(" AA."):
        # Protein entries are edited by hand, to make variants.
        log.warning("the entry %s states %d letters, but holds %d", printable(name), stated, count)
    else:
        _check_length(name, count, stated)
    return name


def _first_word(text: str) -> str:
    """Returns a field's first word, or nothing for the '.' that editors write in an empty field."""
    word = "".join(text.replace(";", " ").split()[:1])
    return "" if word == "." else word


def _versioned(accession: str, version: str) -> str:
    stem, _, number = version.partition(".")
    if not number.isdecimal():
        return version or accession
    accession = accession or stem
    return accession if "." in accession or not accession else f"{accession}.{number}"


def _check_length(name: str, count: int, stated: int | None) -> None:
    if not count and stated != 0:
        raise ValueError(f"the entry {printable(name)} holds no sequence")
    if stated not in (None, count):
        raise ValueError(
            f"the entry {printable(name)} states a length of {stated}, but holds {count} letters"
        )
