"""The formats that we know but do not read, and how to convert each."""

import os
import re
import shlex
from typing import NamedTuple

from pyswgpu.base.streams import Stream


class _Format(NamedTuple):
    """A file has the format if it starts with the pattern `beginning`, which in bytes is matched
    before any decoding. A database is several files, named as it is plus one of the `suffixes`.
    In `advice`, {} stands for the name."""

    beginning: str | bytes | None
    advice: str
    suffixes: tuple[str, ...] = ()


# These are read, but only as plain sequences.
SAM_FORMATS = {
    "BAM": rb"BAM\x01",
    "CRAM": rb"CRAM[\x01-\x04]",
    "SAM": rb"@((HD|SQ|RG|PG)\t[A-Z]{2}:|CO\t)",
}
_TO_DATABASE = "| pyswgpu prepare - -o NAME.pswdb"
_BLAST_PARTS = "al", "in", "hr", "sq", "db", "ot", "tf", "to", "os", "og", "js"
_FORMATS = [
    *(
        _Format(
            beginning,
            f"a {kind} file, which cannot give patterns, adapters or profiles; "
            "convert it with `samtools fasta {}`",
        )
        for kind, beginning in SAM_FORMATS.items()
    ),
    _Format(
        rb"PK\x03\x04", "a zip archive or an Office document; unpack it or save it as plain text"
    ),
    _Format(rb"\xd0\xcf\x11\xe0", "an Office document; save it as plain text"),
    _Format(rb"(?s).{257}ustar[ \0]", "a tar archive; unpack it"),
    _Format(
        rb"\x89PSWDB", "a prepared database, which keeps no gaps or marks; give the original file"
    ),
    _Format(r"%PDF-", "a PDF document"),
    _Format(r"\{\\rtf", "an RTF document; save it as plain text"),
    _Format(r"\s*<[!?a-zA-Z]", "an HTML or XML page, perhaps from a failed download"),
    _Format(r"version \S*git-lfs", "a Git LFS pointer; run `git lfs pull`"),
    _Format(
        None,
        f"a BLAST database; convert it with `blastdbcmd -db {{}} -entry all {_TO_DATABASE}`",
        tuple(f".{kind}{part}" for kind in "pn" for part in _BLAST_PARTS),
    ),
    _Format(
        rb"\x6d\x18\xee\x15\xa4\xf8\x4a\x02",
        f"a DIAMOND database; convert it with `diamond getseq -d {{}} {_TO_DATABASE}`",
        (".dmnd",),
    ),
    _Format(
        None,
        "an MMseqs2 database; convert it with `mmseqs convert2fasta {} NAME.fa`",
        (".dbtype",),
    ),
    _Format(r"\s*HMMER2\.", "a HMMER2 model; convert it with `hmmconvert {} > NAME.hmm`"),
    _Format(
        rb"\xb5\xed\xed\xe8",
        "a binary HMMER2 model; convert it with `hmm2convert -a {} TEXT.hmm && "
        "hmmconvert TEXT.hmm > NAME.hmm`",
    ),
    _Format(
        rb"[\xb6-\xba]\xed\xed\xe8",
        "a pressed or binary HMMER3 model; convert it with `hmmconvert {} > NAME.hmm`",
        (".h3m", ".h3i", ".h3f", ".h3p"),
    ),
    _Format(
        r"\s*HHsearch \d",
        "an HH-suite model; give the A3M file that it was made from, or take the few rows that "
        "it keeps with `awk '/^#/{{exit}} /^>/{{k=!/^>Consensus/}} k' {} > NAME.a3m`",
    ),
    _Format(
        r"\s*PssmWithParameters ::=",
        "a PSI-BLAST checkpoint; convert it with `psiblast -in_pssm {} -subject PROTEIN.fa "
        "-out_ascii_pssm NAME.pssm`, where any protein will do",
    ),
    _Format(
        r"\s*(Query profile of sequence \d+\s+)?Pos\tCns\t",
        "a PSSM of MMseqs2; give its alignment, from `mmseqs result2msa --msa-format-mode 5`",
    ),
]


def by_content(source: str, stream: Stream) -> str | None:
    """What the file is and what to do, if its beginning gives it away."""
    for beginning, advice, _ in _FORMATS:
        if isinstance(beginning, bytes):
            found = bool(re.match(beginning, stream.head_bytes))
        else:
            found = bool(beginning and re.match(beginning, stream.head))
        if found:
            return "this is " + advice.format(shlex.quote(source))
    return None


def by_name(path: str) -> str | None:
    """Says what a path that could not be read is and what to do, if it names a database or one of
    its files."""
    stem, suffix = os.path.splitext(path)
    for _, advice, suffixes in _FORMATS:
        if any(os.path.exists(path + each) for each in suffixes):
            return "this is " + advice.format(shlex.quote(path))
        if suffix in suffixes and os.path.exists(path):
            return "this is part of " + advice.format(shlex.quote(stem))
    return None


def missing(path: str) -> str:
    """The message for a path at which there is no file."""
    return f"{path}: {by_name(path) or 'No such file or directory'}"
