"""Tells a file's format from its first lines, and refuses a file that we cannot read."""

import re
from dataclasses import dataclass
from itertools import islice

from pyswgpu.base.streams import Stream
from pyswgpu.errors import InputError
from pyswgpu.inputs.parsers import unreadable
from pyswgpu.inputs.parsers.flat_files import FIRST_LINE
from pyswgpu.model.alphabets import NUCLEOTIDE_CODES

# A file with more lines of text above its first record is refused. It is an estimate, not tuned.
MOST_TITLE_LINES = 20
# The line with which an alignment begins.
ALIGNMENTS = {
    "Stockholm": r"# STOCKHOLM 1",
    "Clustal": r"(?>CLUSTALW?\b|(?![>#;@]).*multiple sequence alignment"
    r"|(?:MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b.*alignment).*+(?=\n\s*\S)",
    "PHYLIP": r"[ \t]*\d+[ \t]+\d+(?:[ \t]+[A-Za-z]{1,3})*[ \t]*(?=\n\s*\S)",
    "MSF": r"!![AN]A_MULTIPLE_ALIGNMENT.*(?:\s+PileUp)?|PileUp\b.*",
    "NEXUS": r"#(?i:NEXUS)\b",
}
_ONLY_PROFILES = {
    "PSSM": r"(# Query: .*\s+)?Last position-specific scoring matrix",
    "HMM": r"HMMER3/",
}
_PROFILES = {
    **_ONLY_PROFILES,
    **ALIGNMENTS,
    "MSF": ALIGNMENTS["MSF"] + r"|([^>@\n].*\n+){0,20}?[^>@\n]*\bMSF: +\d+\s+Type: ",
}
_HH_SUITE = r"(#.*\s+)*+>(ss|sa|aa)_(dssp|pred|conf)\s"
_ASSEMBLIES = {
    "GFF3": r"##gff-version\s"
    r"|(#.*\s+)*+[^>@#\t\n]+\t[^\t\n]+\t[^\t\n]+\t\d+\t\d+\t\S+\t[-+.?]\t[012.]\t",
    "GFA": r"(#.*\s+)*+(H(\t\w\w:\w:|\n[SL]\t)|S\t\S+\t(\d+\t)?[A-Za-z*]+(\t\w\w:\w:|\n|$)"
    r"|L\t\S+\t[+-]\t\S+\t[+-]\t)",
}
_SIGNATURES = {b"ABIF\0": "ABI", b"\x43\x27\x41\x1a": "2bit", b"\x1a\x41\x27\x43": "2bit"}
_FIRST_LINES = [
    (r">", "fasta"),
    (r"@", "fastq"),
    (FIRST_LINE, "flat"),
]
_BINARY = r"[\0-\x08\x0e-\x1f]"


@dataclass(frozen=True)
class Sniffed:
    """A file's format, and where its records begin. The first record is on the line after
    `lines_before`, `title_lines` of which hold text."""

    format: str
    lines_before: int = 0
    title_lines: int = 0


def sniff(source: str, stream: Stream) -> Sniffed | None:
    """Returns a file's format, or None if it has nothing but blank lines and comments."""
    if kind := _named_format(stream):
        if kind in _ONLY_PROFILES:
            raise _refusal(
                source, f"this is a {kind} file, which only homologs takes as its queries"
            )
        return Sniffed(kind)
    if stream.head.startswith(">"):  # the usual case need not wait for more patterns to compile
        return Sniffed("fasta")
    if what := unreadable.by_content(source, stream):
        raise _refusal(source, what)
    try:
        return _first_record(source, stream)
    except InputError:
        if what := unreadable.by_name(source):
            raise _refusal(source, what) from None
        raise


def sam_format(stream: Stream) -> str | None:
    """Returns "BAM", "CRAM" or "SAM" for a file that htslib is to read."""
    beginnings = unreadable.SAM_FORMATS.items()
    return next((kind for kind, each in beginnings if re.match(each, stream.head_bytes)), None)


def is_bare_text(source: str, stream: Stream) -> bool:
    """Whether it is text of no known format, in which no record begins."""
    if _named_format(stream) or unreadable.by_content(source, stream):
        return False
    return not re.search(rf"(?m){_BINARY}|^[ \t]*[>@]|^(LOCUS\s|ID   ).*\d", _start(stream.head))


def profile_format(head: str) -> str | None:
    """Returns the format of an alignment or a model, if its first lines show one."""
    start = _start(head)
    if re.match(_HH_SUITE, start):
        return "A3M"
    first_lines = islice(filter(str.strip, start.split("\n")), MOST_TITLE_LINES + 1)
    if any(line.startswith((">", "@")) for line in first_lines):  # text above a header is a title
        return None
    return next((kind for kind, pattern in _PROFILES.items() if re.match(pattern, start)), None)


def _start(head: str) -> str:
    return (
        head.lstrip("\ufeff")
        .lstrip()
        .replace("\r\n", "\n")
        .replace("\r", "\n")
        .replace("\xa0", " ")
    )


def _named_format(stream: Stream) -> str | None:
    """The format, if it is one that shows at the very beginning of the file."""
    for signature, kind in _SIGNATURES.items():
        if stream.begins_with(signature):
            return kind
    start = _start(stream.head)
    if (profile := profile_format(start)) or start.startswith((">", "@")):
        return profile
    return next((kind for kind, pattern in _ASSEMBLIES.items() if re.match(pattern, start)), None)


def _first_record(source: str, stream: Stream) -> Sniffed | None:
    title_lines = 0
    for number, line in enumerate(re.split(r"\r\n?|\n", stream.head)):
        line = line.lstrip("\ufeff")
        for pattern, file_format in _FIRST_LINES:
            if re.match(pattern, line):
                return Sniffed(file_format, number, title_lines)
        if re.search(_BINARY, line):
            raise _refusal(source, "this is binary data")
        if not line.strip() or line.startswith((";", "#")):
            continue
        if line.lstrip().startswith((">", "@")):
            raise InputError(f"{source}, line {number + 1}: a header must begin its line")
        if looks_like_sequence(line):
            raise InputError(f"{source}, line {number + 1}: a sequence with no '>' header above it")
        title_lines += 1
        if title_lines > MOST_TITLE_LINES:
            break
    if stream.head_is_all and not title_lines:
        return None
    raise _refusal(source, "no record begins in its first lines")


def _refusal(source: str, cause: str) -> InputError:
    return InputError(f"{source}: cannot be read as sequences: {cause}")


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
