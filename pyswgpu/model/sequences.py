"""Named sequences as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate

TERMINATOR = b"\n"
MAX_LENGTH = 2**31 - 1  # the most letters in a sequence, since kernels hold positions in 32 bits
# The longest header allowed. It is generous, since NCBI's nr joins the titles of identical proteins
# into very long ones.
MAX_HEADER = 2**23
COMPLEMENT = bytes.maketrans(b"ACGTURYKMBVDH", b"TGCAAYRMKVBHD")


@dataclass(frozen=True, eq=False)
class Sequences:
    """Consecutive records of one source, from its record `first` on.

    `letters` are upper-case ASCII. They lie in order, each record followed by TERMINATOR, which is
    the form that the sweep kernel streams. `qualities`, if any, run parallel to `letters.data`.
    `sample` holds the source's first letters, so the alphabet never depends on a record range.
    `letters_after` estimates the letters still to come, and is infinite if a pipe hides that.
    No letter is outside the `repertoire`. `profiles`, if any, are as in profiles.py.
    With a `mates_source`, the even records come from `source`, and the odd ones from that file.
    `read_groups` are the `@RG` lines of a BAM, CRAM or SAM file, and None for any other source. If
    they are not None, each description is the record's tags, as SAM fields with tabs between.
    """

    source: str
    first: int
    ids: Ragged
    descriptions: Ragged
    letters: Ragged
    qualities: Array | None
    sample: bytes
    letters_after: float = 0
    repertoire: bytes = bytes(range(256))
    profiles: Ragged | None = None
    mates_source: str | None = None
    read_groups: tuple[str, ...] | None = None

    @classmethod
    def nameless(cls, source: str, letters: Ragged) -> "Sequences":
        blank = Ragged.blank(len(letters))
        return cls(source, 0, blank, blank, letters, None, b"")

    @classmethod
    def concatenate(cls, parts: Sequence["Sequences"]) -> "Sequences":
        """Joins consecutive parts of one source."""
        if len(parts) == 1:
            return parts[0]
        ends = [part.letters.part(0, part.lengths + 1) for part in parts]
        qualities = [
            _end_to_end(replace(letters, data=part.qualities))
            for part, letters in zip(parts, ends, strict=True)
            if part.qualities is not None
        ]
        letters = Ragged.concatenate(
            [Ragged.packed(_end_to_end(each), each.lengths) for each in ends]
        )
        profiles = [part.profiles.compacted() for part in parts if part.profiles is not None]
        return replace(
            parts[0],
            profiles=Ragged.concatenate(profiles) if profiles else None,
            ids=Ragged.concatenate([part.ids for part in parts]),
            descriptions=Ragged.concatenate([part.descriptions for part in parts]),
            letters=letters.part(0, letters.lengths - 1),
            qualities=np.concatenate(qualities) if len(qualities) == len(parts) else None,
            letters_after=parts[-1].letters_after,
            repertoire=bytes(sorted({letter for part in parts for letter in part.repertoire})),
        )

    def __len__(self) -> int:
        return len(self.letters)

    def __getitem__(self, records: slice) -> "Sequences":
        start, stop, _ = records.indices(len(self))
        if stop - start == len(self):
            return self
        left_out = (
            self.letters.starts[-1] + self.lengths[-1] - self.letters.starts[stop]
            if stop < len(self)
            else 0
        )
        return replace(
            self,
            first=self.first + start,
            letters_after=self.letters_after + int(left_out),
            ids=self.ids[records],
            descriptions=self.descriptions[records],
            letters=self.letters[records],
            profiles=self.profiles and self.profiles[records],
        )

    @property
    def lengths(self) -> Array:
        return self.letters.lengths

    @property
    def stop(self) -> int:
        return self.first + len(self)

    @property
    def titles(self) -> Ragged:
        """The whole headers. A description follows its id in the same array, after the header's own
        blank."""
        rest = self.descriptions.lengths
        return self.ids.part(0, self.ids.lengths + (rest > 0) + rest)

    def compacted(self) -> "Sequences":
        """The same records, without the titles of the others that lay in their block."""
        titles = self.titles.compacted()
        descriptions = titles.part(titles.lengths - self.descriptions.lengths, titles.lengths)
        return replace(self, ids=titles.part(0, self.ids.lengths), descriptions=descriptions)

    def between(self, start: int, stop: int | None) -> "Sequences":
        """The records here whose numbers in the source are in this range."""
        return self[
            max(start - self.first, 0) : None if stop is None else max(stop - self.first, 0)
        ]

    def picked(self, rows: Array) -> "Sequences":
        """A copy of these records' names and letters, numbered from 0."""
        ids, descriptions = self.ids[rows].compacted(), self.descriptions[rows].compacted()
        letters = terminated(self.letters[rows])
        return Sequences(self.source, 0, ids, descriptions, letters, None, b"", 0, self.repertoire)

    def place(self, row: int) -> str:
        """Names a record in a message, counting from 1."""
        source, record = self.source, self.first + row
        if self.mates_source:
            source, record = self.mates_source if record % 2 else source, record // 2
        return place(source, record, self.ids.text(row))

    def name(self, row: int) -> str:
        """Returns a record's id as a message may show it."""
        return printable(self.ids.text(row))


def _end_to_end(in_order: Ragged) -> Array:
    """Returns items that lie in order as one array, which is a copy only if they have room
    between."""
    extent = in_order.extent
    return (
        in_order.data[extent] if extent.stop - extent.start == in_order.total else in_order.flat()
    )


def place(source: str, record: int, title: str) -> str:
    name = printable("".join(title.split()[:1]))
    return f"{source}, record {record + 1}" + (f" ({name})" if name else "")


def printable(name: str) -> str:
    """Returns the name cut short and escaped to fit a one-line message, whatever a file held."""
    return name[:80] if name.isprintable() else ascii(name[:80])


def reverse_complement(letters: Array) -> Array:
    return translate(letters[::-1], COMPLEMENT)


def terminated_words(words: list[bytes]) -> Ragged:
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    data = np.frombuffer(TERMINATOR.join([*words, b""]), np.uint8)
    return Ragged.packed(data, lengths + 1).part(0, lengths)


def terminated(letters: Ragged) -> Ragged:
    """A copy of any choice of records, in order and terminated again."""
    with_terminators = letters.part(0, letters.lengths + 1)
    packed = Ragged.packed(with_terminators.flat(), with_terminators.lengths)
    return packed.part(0, np.asarray(letters.lengths))
