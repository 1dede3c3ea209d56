"""Feeds our text to Biopython's parsers, and puts their failures in our words.

Any one parser brings in all of Bio.SeqIO, which takes about 60 ms. So each is imported only at its
first record, on the thread that reads, while a command's device starts.
"""

import io
import re
import struct
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from pyswgpu.inputs.records.packing import Record, quality_text

_IMPORTING = threading.Lock()  # its modules import each other, and two readers would deadlock
_HIDDEN_GAP = "="  # the MSF parser refuses a column of gaps alone, and does not count dashes
_BARE_NAME = re.compile(r"(?m)^[ \t]*(?=\S*[\d_|/])([\w|/.+*-]+)(?=\s)")
_FASTQ_CAUSES = {
    "End of file without": "the file ends before the record's qualities; it is truncated",
    "Unexpected end of file": "the file ends inside the record; it is truncated",
    "Sequence and quality captions": "the '+' line names another record than the '@' line",
    "Whitespace is not allowed": "white space in the sequence, or a missing '+' line",
}


def phylip(text: str) -> list[Record]:
    """Returns the rows of a PHYLIP alignment. Nothing in a file says whether its names are ten
    bytes wide or end at a blank, or whether its rows are interleaved. Only the right reading gives
    the sizes in its first line."""
    with _IMPORTING:
        from Bio.AlignIO import PhylipIO

    class RelaxedSequential(PhylipIO.RelaxedPhylipIterator, PhylipIO.SequentialPhylipIterator):
        pass

    first, *lines = filter(str.strip, text.replace("\t", " ").split("\n"))
    count, width = map(int, first.split()[:2])
    by_bytes = _recoded("\n".join([f"{count} {width}", *lines, ""]), "utf-8", "ascii")
    readings: dict[tuple[str, ...], list[Record]] = {}
    readers: list[Any] = [PhylipIO.RelaxedPhylipIterator, PhylipIO.PhylipIterator]
    readers += [RelaxedSequential, PhylipIO.SequentialPhylipIterator]
    for reader in readers if 0 < count <= len(lines) else ():
        with suppress(ValueError):
            rows = _rows(next(reader(io.StringIO(by_bytes))))
            if all(len(row) == width and re.fullmatch(r"[A-Za-z*?~-]+", row) for _, row in rows):
                named: list[Record] = [(_recoded(a, "ascii", "utf-8"), b) for a, b in rows]
                readings.setdefault(tuple(row for _, row in rows), named)
    if len(readings) > 1:
        raise ValueError("its PHYLIP rows could be interleaved or not; save it as FASTA")
    if not readings:
        raise ValueError(
            f"its first line promises {count} PHYLIP rows of {width} letters and '-', "
            "but those do not follow"
        )
    return readings.popitem()[1]


def msf(text: str) -> list[Record]:
    with _IMPORTING:
        from Bio import Align
    with _failures("MSF"):
        alignment = Align.read(io.StringIO(_standard_msf(text)), "msf")
    rows = (row.replace(_HIDDEN_GAP, "-") for row in alignment)
    return [(record.id, row) for record, row in zip(alignment.sequences, rows, strict=True)]


def _standard_msf(text: str) -> str:
    """Rewrites MSF so that Biopython reads it. Biopython needs a first line that it knows, and
    takes a ruler's 1 for the row of that name. Kalign puts a description after each name, and
    states too few columns."""
    head, _, body = "\n".join(map(str.strip, text.split("\n"))).partition("\n//\n")
    titles = {title.split()[0]: title for title in re.findall(r"Name: +(\S.*?) +Len:", head)}
    rows, widths = [], Counter[str]()
    for line in body.split("\n"):
        if re.search(r"[^\d\s]", line):
            name = line.split()[0]
            letters = "".join(line.removeprefix(titles.get(name, name)).split())
            letters = letters if line.startswith(titles.get(name, name)) else letters[len(name) :]
            rows.append(f"{name} {re.sub('[.~-]', _HIDDEN_GAP, letters)}\n")
            widths[name] += len(letters)
    least, most = min(widths.values(), default=0), max(widths.values(), default=0)
    head = re.sub(r"Len: *(\d+)", lambda stated: f"Len: {max(int(stated[1]), least)}", head)
    head = re.sub(r"MSF: *\d+", f"MSF: {most}", head)
    return f"PileUp\n{head}\n//\n\n{''.join(rows)}"


def nexus(text: str) -> list[Record]:
    with _IMPORTING:
        from Bio import AlignIO
        from Bio.Nexus import Nexus, Trees
    # EMBOSS leaves a name such as P12345_1-90 without the quotes that its dash calls for.
    text = re.sub(r"(?is)\bmatrix\s[^;]*", lambda rows: _BARE_NAME.sub(r"'\1'", rows[0]), text)
    with _failures("NEXUS", Nexus.NexusError, Trees.TreeError):
        return _rows(AlignIO.read(io.StringIO(text), "nexus"))


def gfa(segments: Iterator[str], version: int) -> Iterator[Record]:
    with _IMPORTING:
        from Bio import SeqIO
    for record in SeqIO.parse(_Handle(segments), f"gfa{version}"):
        yield record.id, str(record.seq)


def binary(file: IO[bytes], file_format: str) -> Iterator[Record]:
    """Yields the records of a trace or a 2bit file. A record that the file does not name has an
    empty title."""
    with _IMPORTING:
        from Bio import SeqIO
    with _failures(file_format):
        for record in SeqIO.parse(file, file_format):
            phred = record.letter_annotations.get("phred_quality")
            qualities = [quality_text(phred)] if phred else []
            yield record.id.replace("<unknown id>", ""), str(record.seq), *qualities
            if file_format == "abi":  # which holds one, and would be read past its end for more
                return


def fasta(lines: Iterator[str]) -> Iterator[Record]:
    with _IMPORTING:
        from Bio.SeqIO.FastaIO import SimpleFastaParser
    yield from SimpleFastaParser(lines)


def fastq(lines: Iterator[str]) -> Iterator[Record]:
    with _IMPORTING:
        from Bio.SeqIO.QualityIO import FastqGeneralIterator
    handle: Any = _Handle(lines)
    try:
        yield from FastqGeneralIterator(handle)
    except ValueError as error:
        message = str(error)
        if message.startswith("Lengths of sequence and quality"):
            letters, _, qualities = message.rpartition("(")[2].strip(").").split()
            raise ValueError(f"{letters} letters but {qualities} qualities") from error
        for beginning, cause in _FASTQ_CAUSES.items():
            if message.startswith(beginning):
                raise ValueError(cause) from error
        raise


def _rows(alignment: Iterable[Any]) -> list[Record]:
    return [(record.id, str(record.seq)) for record in alignment]


def _recoded(text: str, encoding: str, decoding: str) -> str:
    return text.encode(encoding, "surrogateescape").decode(decoding, "surrogateescape")


@contextmanager
def _failures(file_format: str, *own_errors: type[Exception]) -> Iterator[None]:
    """Turns a parser's failure into a ValueError. A damaged file stops a parser with whatever error
    it happens to cause."""
    explained: tuple[type[Exception], ...] = ValueError, RuntimeError, *own_errors
    try:
        yield
    except explained as error:
        cause = " ".join(str(error).split())[:150]
        raise ValueError(f"it is not sound {file_format}: {cause}") from error
    except (
        AssertionError,
        AttributeError,
        LookupError,
        TypeError,
        StopIteration,
        struct.error,
    ) as error:
        raise ValueError(f"it is not sound {file_format}: it is damaged or truncated") from error


class _Handle:
    """As much of a text file as the parsers use."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def __next__(self) -> str:
        return next(self._lines)

    def readline(self) -> str:
        return next(self._lines, "")

    def read(self, _size: int) -> str:
        """Reads nothing: parsers call it only to tell text from bytes."""
        return ""
