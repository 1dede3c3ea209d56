"""Streams of blocks: a range of one, and two in step."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from pyswgpu.base.background import bounded, in_order
from pyswgpu.errors import InputError
from pyswgpu.model.sequences import Sequences

Blocks = Generator[Sequences, None, None]
Range = tuple[int, int | None]
Sides = tuple[Sequences, Sequences]
# Blocks of pairs are joined until they hold so many pairs, or so many letters. They are estimates,
# not tuned, and no result depends on them.
_ENOUGH_PAIRS = 1 << 12
_MOST_JOINED_LETTERS = 1 << 28
_JOINING_THREADS = 2
_T = TypeVar("_T")


def chained(first: Sequences, rest: Blocks | None = None) -> Blocks:
    yield first
    yield from rest or ()


def within(blocks: Blocks, records: Range) -> Blocks:
    """Yields the blocks' records in this range, or one empty block if there are none."""
    start, stop = records
    any_found = False
    with closing(blocks):
        for block in blocks:
            if wanted := block.between(start, stop):
                any_found = True
                yield replace(wanted, letters_after=_letters_until(block, stop))
            if stop is not None and block.stop >= stop:
                break
    if not any_found:
        yield wanted


def _letters_until(block: Sequences, stop: int | None) -> float:
    """An estimate of the letters between the block's end and the record `stop`."""
    if stop is None:
        return block.letters_after
    return min(block.letters_after, max(stop - block.stop, 0) * float(block.lengths.mean()))


def enough_pairs(blocks: Iterator[Sides]) -> Iterator[Sides]:
    """Joins blocks of long records, of which each alone would leave a GPU mostly idle."""

    def are_enough(held: list[Sides]) -> bool:
        letters = sum(len(side.letters.data) for each in held for side in each)
        return (
            sum(len(queries) for queries, _ in held) >= _ENOUGH_PAIRS
            or letters >= _MOST_JOINED_LETTERS
        )

    for held in _grouped(blocks, are_enough):
        queries, targets = map(Sequences.concatenate, zip(*held, strict=True))
        yield queries, targets


def enough_letters(blocks: Blocks, letters: float) -> Blocks:
    """Joins blocks until they hold about so many letters, on threads of its own."""

    def are_enough(held: list[Sequences]) -> bool:
        return sum(block.letters.total for block in held) + held[-1].letters.total > letters

    def groups() -> Generator[list[Sequences], None, None]:
        with closing(blocks):
            yield from _grouped(blocks, are_enough)

    return in_order(
        Sequences.concatenate, groups(), bounded(_JOINING_THREADS), lambda: _JOINING_THREADS
    )


def _grouped(items: Iterator[_T], are_enough: Callable[[list[_T]], bool]) -> Iterator[list[_T]]:
    held: list[_T] = []
    failure = None
    try:
        for item in items:
            held.append(item)
            if are_enough(held):
                yield held
                held = []
    except InputError as error:  # what was read before it still counts
        failure = error
    if held:
        yield held
    if failure:
        raise failure


def in_step(query_blocks: Blocks, target_blocks: Blocks) -> Iterator[Sides]:
    """Yields blocks of queries and targets with equal counts. Looking a block ahead refuses most
    unequal files before any work."""
    sides = [query_blocks, target_blocks]
    current = [next(side) for side in sides]
    following = [next(side, None) for side in sides]
    done = 0
    while True:
        counts = [len(block) for block in current]
        if any(
            following[a] is None
            and (counts[a] < counts[b] or (counts[a] == counts[b] and following[b]))
            for a, b in ((0, 1), (1, 0))
        ):
            totals = [
                done + sum(len(block or ()) for block in chain([now, ahead], side))
                for now, ahead, side in zip(current, following, sides, strict=True)
            ]
            raise InputError(
                f"paired alignment needs equal counts, but {current[0].source} has {totals[0]} "
                f"records and {current[1].source} has {totals[1]}"
            )
        count = min(counts)
        yield current[0][:count], current[1][:count]
        done += count
        if following == [None, None]:
            return
        for at, side in enumerate(sides):
            current[at] = current[at][count:]
            if not current[at] and (ahead := following[at]):
                current[at], following[at] = ahead, next(side, None)
