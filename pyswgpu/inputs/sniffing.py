"""Tells a file's format from its first lines, and says what a file is that we cannot read."""

import re
from dataclasses import dataclass

from pyswgpu.errors import InputError
from pyswgpu.inputs.flat_files import FIRST_LINE
from pyswgpu.model.alphabets import NUCLEOTIDE_CODES

_READABLE = "FASTA, FASTQ, GenBank or EMBL"
_MOST_TITLE_LINES = 20
_UNREADABLE = [
    (r"BAM\x01|CRAM[\x01-\x04]", "a BAM or CRAM file; convert it with `samtools fastq`"),
    (r"@(HD|SQ|RG|PG)\t[A-Z]{2}:", "a SAM file; convert it with `samtools fastq`"),
    (r"PK\x03\x04", "a zip archive or an Office document; unpack it or save it as plain text"),
    (r"(?s).{250,260}ustar[ \0]", "a tar archive; unpack it"),
    ("\ufffdPSWDB", "a prepared database, which keeps no gaps or marks; give the original file"),
    (r"%PDF-", "a PDF document"),
    (r"\{\\rtf", "an RTF document; save it as plain text"),
    (r"\s*<[!?a-zA-Z]", "an HTML or XML page, perhaps from a failed download"),
    (r"version \S*git-lfs", "a Git LFS pointer; run `git lfs pull`"),
]
_PROFILES = {
    "Stockholm": r"# STOCKHOLM 1",
    "Clustal": r"CLUSTAL\b|(MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b.*alignment",
    "PSSM": r"(# Query: .*\s+)?Last position-specific scoring matrix",
    "HMM": r"HMMER3/",
}
_FIRST_LINES = [
    (r">", "fasta"),
    (r"@", "fastq"),
    (FIRST_LINE, "flat"),
]


@dataclass(frozen=True)
class Sniffed:
    """The first record is on the line after `lines_before`, `title_lines` of which hold text."""

    format: str
    lines_before: int
    title_lines: int


def sniff(source: str, head: str, head_is_all: bool) -> Sniffed | None:
    """None for a file with nothing but blank lines and comments."""
    for pattern, what in _UNREADABLE:
        if re.match(pattern, head):
            raise InputError(f"{source}: not {_READABLE}: this is {what}")
    if kind := profile_format(head):
        raise InputError(
            f"{source}: not {_READABLE}: this is a {kind} file, which only homologs takes as "
            "its queries"
        )
    title_lines = 0
    for number, line in enumerate(re.split(r"\r\n?|\n", head)):
        line = line.lstrip("\ufeff")
        for pattern, file_format in _FIRST_LINES:
            if re.match(pattern, line):
                return Sniffed(file_format, number, title_lines)
        if re.search(r"[\0-\x08\x0e-\x1f]", line):
            raise InputError(f"{source}: not {_READABLE}: this is binary data")
        if not line.strip() or line.startswith((";", "#")):
            continue
        if line.lstrip().startswith((">", "@")):
            raise InputError(f"{source}, line {number + 1}: a header must begin its line")
        if looks_like_sequence(line):
            raise InputError(f"{source}, line {number + 1}: a sequence with no '>' header above it")
        title_lines += 1
        if title_lines > _MOST_TITLE_LINES:
            break
    if head_is_all and not title_lines:
        return None
    raise InputError(f"{source}: not {_READABLE}: no record begins in its first lines")


def profile_format(head: str) -> str | None:
    start = head.lstrip("\ufeff").lstrip().replace("\r", "\n").replace("\xa0", " ")
    return next((kind for kind, pattern in _PROFILES.items() if re.match(pattern, start)), None)


def looks_like_sequence(line: str) -> bool:
    letters = re.sub(r"[\d\s*.-]", "", line)
    if not (letters.isascii() and letters.isalpha()):
        return False
    if not letters.upper().encode().translate(None, NUCLEOTIDE_CODES):
        return True
    words = [word for word in line.split() if not word.isdigit()]
    in_blocks = all(len(word) >= 10 for word in words[:-1])
    one_case = letters.isupper() or (letters.islower() and len(letters) >= 10)
    return in_blocks and one_case and not re.search(r"\d", "".join(words))
