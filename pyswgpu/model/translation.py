"""The ways to read DNA: its strands, and the frames of each."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, Table, translate
from pyswgpu.base.background import THREADS, Pool
from pyswgpu.errors import OptionError
from pyswgpu.model.sequences import TERMINATOR, reverse_complement

# A letter's number has a bit for each base that it may stand for.
_BY_NUMBER = TERMINATOR + b"ACMGRSVTWYHKDBN"
_NUMBERS = bytes(_BY_NUMBER.find(letter) % 16 for letter in bytes(range(256)).replace(b"U", b"T"))
_COVERING = {frozenset("DN"): "B", frozenset("EQ"): "Z", frozenset("IL"): "J"}
_CODONS_AT_ONCE = 1 << 18  # a thread's share of the work; no result depends on it; not tuned


@dataclass(frozen=True)
class Translation:
    """Says which side is translated, the queries or else the targets, and by which of NCBI's
    genetic codes."""

    of_queries: bool
    code: int


@dataclass(frozen=True)
class Readings(Table):
    """Holds strands or frames of records. Each is some `frame` of a `record`, negative on the
    reverse strand. `letters` lie in order, each reading before a terminator."""

    letters: Ragged
    record: Array
    frame: Array

    def on_records(
        self, lengths: Array, start: Array, end: Array, step: int
    ) -> tuple[Array, Array]:
        """Converts an interval of each reading to coordinates on its record. `lengths` are the
        records', and a letter of a reading stands for `step` of its record's."""
        offset, length = np.abs(self.frame).astype(np.int64) - 1, lengths[self.record]
        start, end = offset + step * start.astype(np.int64), offset + step * end.astype(np.int64)
        forward = self.frame > 0
        return np.where(forward, start, length - end), np.where(forward, end, length - start)


def checked_code(code: int) -> int:
    from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

    if code not in tables:
        known = ", ".join(map(str, sorted(tables)))
        raise OptionError(f"genetic-code must be one of NCBI's tables {known}, not {code}")
    return code


def as_given(letters: Ragged) -> Readings:
    return Readings(letters, np.arange(len(letters)), np.ones(len(letters), np.int8))


def on_strands(letters: Ragged, strands: tuple[bool, ...]) -> Readings:
    parts = []
    for reverse in strands:
        data, starts = _own_interval(letters)
        records = np.arange(len(letters))
        if reverse:
            data = np.append(reverse_complement(data[:-1]), data[-1:])
            starts, records = len(data) - 1 - starts - letters.lengths, records[::-1]
        strand = Ragged(data, starts[records], letters.lengths[records])
        parts.append(Readings(strand, records, np.full(len(records), 1 - 2 * reverse, np.int8)))
    return Readings.concatenate(parts)


def in_frames(letters: Ragged, strands: tuple[bool, ...], code: int) -> Readings:
    """Translates the records, and returns each frame on these strands that holds a codon.

    All records are translated as one text, from each of its first three letters on. A codon with a
    terminator gives a terminator.
    """
    data, starts = _own_interval(letters)
    room = len(data) // 3 + 1
    residues = np.empty((len(strands), 3, room), np.uint8)
    with Pool(THREADS) as pool:
        firsts = range(0, room, _CODONS_AT_ONCE)
        for each in [pool.submit(_fill, residues, data, at, strands, code) for at in firsts]:
            each.result()

    parts = []
    for (number, reverse), phase in product(enumerate(strands), range(3)):
        first = -((phase - starts) // 3)
        stop = (starts + letters.lengths - phase) // 3
        records = np.flatnonzero(stop > first)[:: -1 if reverse else 1]
        first, stop, start = first[records], stop[records], starts[records]
        if reverse:
            frame = 3 * stop + phase - start - letters.lengths[records] - 1
            first, stop = room - 1 - stop, room - 1 - first
        else:
            frame = 3 * first + phase - start + 1
        parts.append((first + (3 * number + phase) * room, stop - first, records, frame))
    first, lengths, records, frame = map(np.concatenate, zip(*parts, strict=True))
    return Readings(Ragged(residues.ravel(), first, lengths), records, frame.astype(np.int8))


def translated(bases: Array, code: int) -> Array:
    """Translates bases that are whole codons, one after the other."""
    return np.asarray(_tables(code)[0].take(_codons(translate(bases, _NUMBERS))))


def _own_interval(letters: Ragged) -> tuple[Array, Array]:
    extent = letters.extent
    return letters.data[extent.start : extent.stop + 1], letters.starts - extent.start


def _fill(residues: Array, data: Array, first: int, strands: tuple[bool, ...], code: int) -> None:
    """Translates one share of the codons, from `first` on, into each frame's row of `residues`. The
    last residue of each row is a terminator, on either strand."""
    room = residues.shape[-1]
    count = min(_CODONS_AT_ONCE, room - 1 - first)
    numbers, own = np.zeros(3 * count + 2, np.uint8), data[3 * first :][: 3 * count + 2]
    numbers[: len(own)] = translate(own, _NUMBERS)
    residues[..., -1] = ord(TERMINATOR)
    for phase in range(3):
        codons = _codons(numbers[phase:][: 3 * count])
        for rows, reverse in zip(residues, strands, strict=True):
            row = rows[phase, :-1][:: -1 if reverse else 1]
            row[first : first + count] = _tables(code)[int(reverse)].take(codons)


def _codons(numbers: Array) -> Array:
    first_two = numbers[0::3] << 4 | numbers[1::3]
    return np.asarray(first_two.astype(np.uint16) << 4 | numbers[2::3])


@cache
def _tables(code: int) -> Array:
    """By a codon's three numbers: the letter that covers all its readings, and that for its reverse
    complement."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    meaning = unambiguous_dna_by_id[code].forward_table
    bases = [[base for bit, base in enumerate("ACGT") if number >> bit & 1] for number in range(16)]
    letters = []
    for choices in product(bases, repeat=3):
        found = frozenset(meaning.get("".join(codon), "*") for codon in product(*choices))
        several = _COVERING.get(found, "X") if found else TERMINATOR.decode()
        letters.append(ord(min(found) if len(found) == 1 else several))
    forward = np.array(letters, np.uint8).reshape(16, 16, 16)
    paired = translate(reverse_complement(np.frombuffer(_BY_NUMBER, np.uint8))[::-1], _NUMBERS)
    return np.array([forward.ravel(), forward[np.ix_(paired, paired, paired)].T.ravel()])
