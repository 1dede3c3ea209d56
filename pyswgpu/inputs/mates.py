"""Reads a sequencer's reads, and brings the two of each pair together as records 2i and 2i + 1."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, starts_of
from pyswgpu.base.background import THREADS, bounded, in_order, prefetched
from pyswgpu.errors import InputError, OptionError
from pyswgpu.inputs.blocks import Blocks, Sides
from pyswgpu.inputs.reading import READS, Source, read_blocks
from pyswgpu.model.sequences import TERMINATOR, Sequences

log = logging.getLogger(__name__)

_BLOCKS_AHEAD = 2  # so many are read before they are asked for; it is an estimate, not tuned
_BEFORE_THE_NUMBER = b"/._"  # as in read/1, SRR1.5.1 and read_1
# A file counts as interleaved if so many of its first records are pairs. Results depend on it only
# for a file that stops being pairs later, which is refused. It is an estimate, not tuned.
_GLANCE = 1000
_LETTERS_FOR_A_READ = 1024  # the first reads are held only while they have no more on average
_FEW_READS = 4  # among so few, read_1 and read_2 are more likely the start of a series


class Reads:
    """Reads a sequencer's output, which begins at once. The reads are pairs if there is a file of
    `mates`, if they are said to be `interleaved`, or if they look so."""

    def __init__(self, reads: Source, mates: Source | None, interleaved: bool) -> None:
        if mates is not None and interleaved:
            raise OptionError("give either mates or interleaved, not both")
        self._is_one_file, self.are_said_to_be_pairs = (
            mates is None,
            mates is not None or interleaved,
        )
        self._blocks = _begun(reads)
        if mates is not None:
            self._blocks = prefetched(of_two_files(self._blocks, _begun(mates)))
        self._held: list[Sequences] = []

    @cached_property
    def are_pairs(self) -> bool:
        """Tells whether records 2i and 2i + 1 are mates. That may wait for the first records."""
        are_pairs = self.are_said_to_be_pairs
        if not are_pairs and (are_pairs := look_interleaved(first := self.first(_GLANCE))):
            log.info("%s holds interleaved mates, which are taken in pairs", first.source)
        if are_pairs and self._is_one_file:
            self._blocks, self._held = prefetched(of_one_file(_after(self._held, self._blocks))), []
        return are_pairs

    def take_singly(self) -> None:
        """Settles that they are no pairs, whatever their names look like."""
        self.are_pairs = False

    def leading(self, count: int) -> Sequences:
        """Returns the `first` records, once those that are pairs have been checked."""
        self.are_pairs  # noqa: B018
        return self.first(count)

    def blocks(self) -> Blocks:
        """Yields all the records, in blocks that divide no pair."""
        self.are_pairs  # noqa: B018
        yield from _after(self._held, self._blocks)

    def first(self, count: int) -> Sequences:
        """Returns the first so many records, or fewer if they are long. `blocks` has them too."""
        held, most = self._held, count * _LETTERS_FOR_A_READ
        while not held or (
            held[-1].stop < count and sum(each.letters.total for each in held) <= most
        ):
            if (block := next(self._blocks, None)) is None:
                break
            held.append(block)
        totals = np.cumsum(np.concatenate([block.between(0, count).lengths for block in held]))
        count = min(count, int(np.searchsorted(totals, most, "right")) + 1)
        wanted = [block.between(0, count) for block in held if block.first < max(count, 1)]
        return Sequences.concatenate([block.compacted() for block in wanted])


def _after(held: list[Sequences], rest: Blocks) -> Blocks:
    """Yields the held blocks, letting go of each, and then the rest."""
    with closing(rest):
        while held:
            yield held.pop(0)
        yield from rest


def _begun(source: Source) -> Blocks:
    return prefetched(read_blocks(source, READS), _BLOCKS_AHEAD)


def of_two_files(firsts: Blocks, seconds: Blocks) -> Blocks:
    """Yields the records of both files in turns. Refuses files whose names or counts differ."""
    threads = bounded(THREADS)
    return in_order(_interleaved, _in_step(firsts, seconds), threads, ahead=lambda: threads)


def of_one_file(blocks: Blocks) -> Blocks:
    """Yields an interleaved file in blocks of whole pairs. Refuses a record that lacks its mate."""
    odd: list[Sequences] = []
    with closing(blocks):
        for block in blocks:
            if odd:
                block = Sequences.concatenate([odd[0].compacted(), block])
            even = len(block) // 2 * 2
            pairs, odd = block[:even], [block[even:]] * (even < len(block))
            if not (alike := are_mates(pairs.ids[::2], pairs.ids[1::2])).all():
                row = 2 * int(alike.argmin())
                raise InputError(
                    f"{pairs.place(row)}: its mate should follow it, but the next record is "
                    f"{pairs.name(row + 1)}; an interleaved file must hold only whole pairs"
                )
            if even or not odd:
                yield pairs
    if odd:
        raise InputError(f"{odd[0].place(0)}: the file ends before this read's mate")


def look_interleaved(leading: Sequences) -> bool:
    """Tells whether a file's first records are pairs: two of one name, and then two of another."""
    ids = leading.ids[: len(leading) // 2 * 2]
    firsts, seconds = ids[::2], ids[1::2]
    if not len(ids) or not are_mates(firsts, seconds).all():
        return False
    if len(firsts) == 1:  # read_1 and read_2 may simply be the first reads of a series
        is_series = ids.text(0).endswith((".1", "_1")) and ids.text(0) != ids.text(1)
        return len(leading) == 2 and not is_series
    return not are_equal(ids[:-1], ids[1:]).all()


def refuse_if_partly_paired(leading: Sequences) -> None:
    """Refuses single reads of which most of the first have a mate beside them. Mapped alone, those
    would lose their mates in silence."""
    ids = leading.ids[:_GLANCE]
    follows = np.append(are_mates(ids[:-1], ids[1:]), False) if len(ids) else np.zeros(0, bool)
    has_one_neighbour = follows ^ np.roll(follows, 1)
    if len(ids) > _FEW_READS and 2 * np.count_nonzero(has_one_neighbour) > len(ids):
        raise InputError(
            f"{leading.place(int(has_one_neighbour.argmin()))}: has no mate beside it, unlike most "
            "of these reads; map the whole pairs and the single reads from separate files"
        )


def are_mates(firsts: Ragged, seconds: Ragged) -> Array:
    """Tells for each pair of ids whether they are equal, apart from a closing /1 and /2. A dot or
    an underscore may stand for the slash."""
    return are_equal(*without_numbers(firsts, seconds))


def without_numbers(firsts: Ragged, seconds: Ragged) -> tuple[Ragged, Ragged]:
    """Returns the ids without their closing /1 and /2, where a pair has both."""
    numbered = ends_in(firsts, "1") & ends_in(seconds, "2")
    marks = [ids.data.take(ids.starts + ids.lengths - 2, mode="clip") for ids in (firsts, seconds)]
    numbered &= marks[0] == marks[1]
    first, second = (ids.part(0, ids.lengths - 2 * numbered) for ids in (firsts, seconds))
    return first, second


def ends_in(ids: Ragged, digit: str, marks: bytes = _BEFORE_THE_NUMBER) -> Array:
    """Tells for each id whether it is a name, then one of the `marks`, and then the digit."""
    ends = ids.starts + ids.lengths
    marked = np.isin(ids.data.take(ends - 2, mode="clip"), list(marks))
    return np.asarray((ids.lengths > 2) & marked & (ids.data[ends - 1] == ord(digit)))


def are_equal(firsts: Ragged, seconds: Ragged) -> Array:
    """Tells for each pair of names, of which none is empty, whether they are the same."""
    # Most names that differ do so in their last letter, and then need not be copied.
    lasts = [ids.data[ids.starts + ids.lengths - 1] for ids in (firsts, seconds)]
    equal: Array = (firsts.lengths == seconds.lengths) & (lasts[0] == lasts[1])
    rows = np.flatnonzero(equal)
    differences = firsts[rows].flat() != seconds[rows].flat()
    if differences.any():
        equal[rows] = ~np.logical_or.reduceat(differences, starts_of(firsts.lengths[rows]))
    return equal


def _in_step(firsts: Blocks, seconds: Blocks) -> Generator[Sides, None, None]:
    """Yields parts of the two files that have equal counts, at least once."""
    with closing(firsts), closing(seconds):
        first, second = next(firsts), next(seconds)
        while True:
            count = min(len(first), len(second))
            if count or not (first or second):
                yield first[:count], second[:count]
            first = next(filter(None, chain([first[count:]], firsts)), first[count:])
            second = next(filter(None, chain([second[count:]], seconds)), second[count:])
            if not (first and second):
                break
    if first or second:
        longer, shorter = (first, second) if first else (second, first)
        raise InputError(
            f"{longer.place(0)}: has no mate, since {shorter.source} ends after "
            f"{longer.first:,} records"
        )


def _interleaved(sides: Sides) -> Sequences:
    first, second = sides
    if not (alike := are_mates(first.ids, second.ids)).all():
        row = int(alike.argmin())
        raise InputError(
            f"{second.place(row)}: is not the mate of {first.name(row)}, which has that place in "
            f"{first.source}; the two files must list the same pairs in the same order"
        )
    if len(first) and (first.qualities is None) != (second.qualities is None):
        bare, other = sides if first.qualities is None else sides[::-1]
        raise InputError(f"{bare.place(0)}: has no qualities, unlike its mate in {other.source}")
    terminated = [side.letters.part(0, side.lengths + len(TERMINATOR)) for side in sides]
    letters, titles = _in_turns(terminated), _in_turns([side.titles for side in sides])
    qualities = None
    if first.qualities is not None and second.qualities is not None:
        own = zip(terminated, (first.qualities, second.qualities), strict=True)
        qualities = _in_turns([replace(places, data=data) for places, data in own]).data
    id_lengths, description_lengths = (
        np.column_stack([part.lengths for part in parts]).ravel()
        for parts in ((first.ids, second.ids), (first.descriptions, second.descriptions))
    )
    return replace(
        first,
        first=2 * first.first,
        ids=titles.part(0, id_lengths),
        descriptions=titles.part(titles.lengths - description_lengths, titles.lengths),
        letters=letters.part(0, letters.lengths - len(TERMINATOR)),
        qualities=qualities,
        letters_after=first.letters_after + second.letters_after,
        repertoire=bytes(sorted({*first.repertoire, *second.repertoire})),
        mates_source=second.source,
        read_groups=_read_groups(first, second),
    )


def _read_groups(first: Sequences, second: Sequences) -> tuple[str, ...] | None:
    """Returns those of both files. If only one is BAM, its tags count as mere comments."""
    if first.read_groups is None or second.read_groups is None:
        return None
    return tuple(dict.fromkeys(first.read_groups + second.read_groups))


def _in_turns(sides: list[Ragged]) -> Ragged:
    """Returns a copy with an item of the one side, then one of the other, and so on."""
    lengths = np.column_stack([side.lengths for side in sides]).ravel()
    starts, data = starts_of(lengths), np.empty(lengths.sum(), np.uint8)
    for turn, side in enumerate(sides):
        side.copy_into(data, starts[turn::2])
    return Ragged(data, starts, lengths)
