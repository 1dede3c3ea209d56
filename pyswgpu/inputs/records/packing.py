"""Checks parsed records and packs them into flat arrays."""

import math
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError
from pyswgpu.inputs.records.cleaning import Cleaner
from pyswgpu.inputs.records.lines import TOO_LONG
from pyswgpu.model.sequences import MAX_LENGTH, TERMINATOR, Sequences, place

# Title and letters, and from FASTQ the qualities.
Record = tuple[str, ...]

READABLE = f"{string.ascii_uppercase}*".encode()
# A block ends at so many letters or records; both are estimates, not tuned. They are not among the
# `Limits`, because results can depend on them: the sample comes from a source's first block, and
# the first block that needs cleaning settles whether dots are stops.
BLOCK_LETTERS = 1 << 23
BLOCK_RECORDS = 1 << 16
# The alphabet is guessed from so many first letters. A prepared database stores them, so its format
# fixes the number.
SAMPLE_LETTERS = 1 << 16
_NOT_A_LETTER = 0
_UPPER_CASE = bytes(
    ord(chr(byte).upper()) if chr(byte) in string.ascii_letters + "*\n" else _NOT_A_LETTER
    for byte in range(256)
)
_QUALITY_BYTES = bytes(range(ord("!"), ord("~") + 1))
_UNICODE_BLANK_AFTER_ID = re.compile(r"^(\S+)[^\S\0-\x7f]")  # a web page's no-break space, say


def in_blocks(
    source: str, first: int, records: Iterable[Record], spaces_in_ids: bool
) -> Iterator[Sequences]:
    """Packs the records into blocks, of which there is at least one. All but the last have unknown
    `letters_after`."""
    batch: list[Record] = []
    letters, cleaner = 0, Cleaner(source)
    for record in records:
        if letters >= BLOCK_LETTERS or len(batch) >= BLOCK_RECORDS:
            block = pack(source, first, batch, spaces_in_ids, cleaner)
            yield replace(block, letters_after=math.inf)
            first, batch, letters = first + len(batch), [], 0
        batch.append(record)
        letters += len(record[1])
    yield pack(source, first, batch, spaces_in_ids, cleaner)


def pack(
    source: str,
    first: int,
    records: list[Record],
    spaces_in_ids: bool,
    cleaner: Cleaner | None = None,
) -> Sequences:
    """Packs the records into one block, or raises InputError for the first bad one. An id ends at
    the title's first blank, or with `spaces_in_ids` at its first tab."""
    sequences = [record[1] for record in records]
    text = _joined(sequences).translate(_UPPER_CASE)
    if _NOT_A_LETTER in text or text.count(TERMINATOR) != len(records):
        sequences = (cleaner or Cleaner(source)).cleaned(first, records)
        text = _joined(sequences).translate(_UPPER_CASE)
    lengths = np.fromiter(map(len, sequences), np.int64, len(records))
    letters = Ragged.packed(np.frombuffer(text, np.uint8), lengths + 1).part(0, lengths)

    titles = _titles(source, first, records, spaces_in_ids)
    ids, descriptions = split_titles(titles, spaces_in_ids)
    for flagged, cause in (
        (ids.lengths == 0, "the header has no name"),
        (lengths > MAX_LENGTH, TOO_LONG),
    ):
        if flagged.any():
            row = int(flagged.argmax())
            raise InputError(f"{place(source, first + row, records[row][0])}: {cause}")
    qualities = _qualities(source, first, records)
    return Sequences(source, first, ids, descriptions, letters, qualities, sample_of(letters.data))


def plain_record(source: str, name: str, text: str) -> Sequences | None:
    """Returns what `pack` would, far sooner, or None unless the text is only letters."""
    if not (text.isascii() and text.isalpha() and len(text) <= SAMPLE_LETTERS):
        return None
    letters = text.upper().encode()
    zero, name_length, length = np.array([[0], [len(name)], [len(text)]])
    ids = Ragged(np.frombuffer(name.encode(), np.uint8), zero, name_length)
    terminated = Ragged(np.frombuffer(letters + TERMINATOR, np.uint8), zero, length)
    blank, repertoire = Ragged(ids.data, zero, zero), letters.translate(None, b"ACGT") + b"ACGT"
    return Sequences(source, 0, ids, blank, terminated, None, letters, 0, repertoire)


def _joined(texts: list[str]) -> bytes:
    text = "\n".join([*texts, ""])
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # a lone surrogate in a caller's string
        return text.encode(errors="backslashreplace")


def quality_text(phred: Iterable[int]) -> str:
    """Spells Phred scores as FASTQ does."""
    return "".join(chr(min(score, 93) + 33) for score in phred)


def sample_of(letters: Array) -> bytes:
    return letters[:SAMPLE_LETTERS].tobytes().replace(TERMINATOR, b"")


def _titles(source: str, first: int, records: list[Record], spaces_in_ids: bool) -> Array:
    titles = [record[0].strip() for record in records]
    text = _joined(titles)
    if not spaces_in_ids and not text.isascii():
        text = _joined([_UNICODE_BLANK_AFTER_ID.sub(r"\1 ", title) for title in titles])
    if (zero := text.find(0)) >= 0:
        row = text.count(TERMINATOR, 0, zero)
        raise InputError(f"{place(source, first + row, '')}: binary data in the header")
    return np.frombuffer(text, np.uint8)


def split_titles(titles: Array, spaces_in_ids: bool) -> tuple[Ragged, Ragged]:
    """Ids and descriptions, from terminated titles."""
    blanks = np.flatnonzero(titles <= ord(" ") - spaces_in_ids)
    ends = blanks[titles[blanks] == ord(TERMINATOR)]
    starts = np.concatenate([[0], ends + 1])[:-1]
    id_ends = blanks[np.searchsorted(blanks, starts)]
    rest = np.minimum(id_ends + 1, ends)
    return Ragged(titles, starts, id_ends - starts), Ragged(titles, rest, ends - rest)


def _qualities(source: str, first: int, records: list[Record]) -> Array | None:
    if not records or min(map(len, records)) < 3:
        return None
    text = _joined([record[2] for record in records])
    if illegal := text.translate(None, _QUALITY_BYTES + TERMINATOR)[:1]:
        row = text.count(TERMINATOR, 0, text.index(illegal))
        raise InputError(
            f"{place(source, first + row, records[row][0])}: byte {illegal[0]} among the "
            "qualities, which must run from '!' to '~'"
        )
    return np.frombuffer(text, np.uint8)
