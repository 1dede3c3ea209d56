"""The queries of a search for homologues, any of which may be a profile."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pyswgpu.base.arrays import Array
from pyswgpu.base.streams import Stream
from pyswgpu.inputs import objects
from pyswgpu.inputs.parsers import sniffing
from pyswgpu.inputs.profiles import reading
from pyswgpu.inputs.profiles.profile import Profile, columns_in
from pyswgpu.inputs.records.packing import Record, pack
from pyswgpu.model import profiles
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.statistics.background import AMINO_ACIDS

# A block of queries ends at so many positions. It is an estimate, not tuned. Results can depend on
# it, as on packing.BLOCK_LETTERS.
_BLOCK_POSITIONS = 1 << 18


@dataclass(frozen=True)
class ProfileQueries:
    """Reads queries that may be profiles. With `msa`, the records are the rows of an alignment."""

    msa: bool

    def in_file(self, source: str, stream: Stream) -> Iterator[Sequences] | None:
        # An earlier step may have left no queries, and so an empty A3M.
        is_a3m = reading.is_named_a3m(source) and stream.head.strip()
        if not (self.msa or is_a3m or sniffing.profile_format(stream.head)):
            return None
        found = reading.in_stream(source, stream)
        return _blocks(source, (((each.title, each.letters), each.scores) for each in found))

    def in_objects(self, source: str, items: Iterable[object]) -> Iterator[Sequences]:
        items = [Profile.from_alignment(items)] if self.msa else items
        named = objects.entries(source, items)
        return _blocks(source, (_entry(source, *each) for each in enumerate(named)))


def _entry(source: str, index: int, item: object) -> tuple[Record, Array | None]:
    where = f"{source}, record {index + 1}"
    name, own = item if isinstance(item, tuple | list) and len(item) == 2 else (None, item)
    if not isinstance(own, Profile):
        return objects.record(where, item, str(index)), None
    columns = columns_in(own)
    title = objects.record(where, (own.id if name is None else name, ""), "")[0]
    return (title + columns.title[len(own.id) :], columns.letters), columns.scores


def _blocks(source: str, entries: Iterator[tuple[Record, Array | None]]) -> Iterator[Sequences]:
    held: list[tuple[Record, Array | None]] = []
    first = positions = 0
    for entry in entries:
        if positions >= _BLOCK_POSITIONS:
            yield replace(_packed(source, first, held), letters_after=math.inf)
            held, first, positions = [], first + len(held), 0
        held.append(entry)
        positions += len(entry[0][1]) + 1
    yield _packed(source, first, held)


def _packed(source: str, first: int, entries: list[tuple[Record, Array | None]]) -> Sequences:
    block = pack(source, first, [record for record, _ in entries], spaces_in_ids=True)
    block = replace(block, profiles=profiles.as_items([scores for _, scores in entries]))
    assert block.profiles is not None
    return replace(block, sample=AMINO_ACIDS.encode()) if block.profiles.total else block
