"""Any source of sequences, block by block or as a whole."""

import logging
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, TypeGuard, cast

import numpy as np

from pyswgpu.base.arrays import Ragged
from pyswgpu.base.background import prefetched
from pyswgpu.base.limits import LIMITS
from pyswgpu.base.spool import Spool
from pyswgpu.errors import InputError
from pyswgpu.inputs import files, objects
from pyswgpu.inputs.blocks import Blocks, Range
from pyswgpu.inputs.database import Database, input_of, sequences_of
from pyswgpu.inputs.parsers import unreadable
from pyswgpu.inputs.prepared.titles import Titles
from pyswgpu.inputs.records.census import Census
from pyswgpu.inputs.records.packing import (
    READABLE,
    SAMPLE_LETTERS,
    in_blocks,
    pack,
    plain_record,
    sample_of,
)
from pyswgpu.inputs.records.repertoire import mostly_bases
from pyswgpu.model import alphabets
from pyswgpu.model.sequences import Sequences, printable

if TYPE_CHECKING:
    from pyswgpu.inputs.profiles.queries import ProfileQueries

log = logging.getLogger(__name__)

ALL_RECORDS: Range = 0, None
NO_SEQUENCES = Sequences.nameless("no sequences", Ragged.blank(0))
# A block with no more letters than this is not searched for its repertoire. It is an estimate, not
# tuned, and no result depends on it.
_FEW_LETTERS = 1 << 12
PATTERNS = "patterns"  # the role whose letters may have a supplier's marks
PRIMERS = "primers"  # patterns in pairs, for which a table's probes are left out
READS = "reads"  # a sequencer's, whose ids may repeat, as those of mates do
_MAY_BE_EMPTY = ("queries", READS, PATTERNS, PRIMERS)  # an earlier step's filter may leave none
_SEQUENCE = r"(5\W+)?([A-Z][A-Z*\s-]{2,}|(?i:[ACGTUN\s-]{4,})|[A-Za-z*\s-]{40,})(\W*3\W)?"


Source = str | os.PathLike[str] | Database | Iterable[object]


def read_one(item: object, role: str) -> Sequences:
    """Reads a single sequence. Here a string is the sequence itself, and a file is a Path or is
    open."""
    if isinstance(item, str) and (plain := plain_record(f"the {role}", role, item)):
        return plain
    if isinstance(item, str) or not (isinstance(item, os.PathLike) or is_open_file(item)):
        return pack(
            f"the {role}", 0, [objects.record(f"the {role}", item, role)], spaces_in_ids=True
        )
    sequences = read_all(item, role)
    if len(sequences) != 1:
        raise InputError(f"{sequences.source}: expected one record, found {len(sequences)}")
    return sequences


def read_blocks(
    source: Source,
    role: str,
    profiles: "ProfileQueries | None" = None,
    used: Range = ALL_RECORDS,
    large_chunks: bool = False,
) -> Blocks:
    """Yields a source in blocks, of which there is at least one. `role` names a source that is not
    a file. Records that are not `used` may be left out."""
    manner = files.Manner(lambda file: file.blocks(used), large_chunks=large_chunks)
    return _read(source, role, manner, profiles)


def read_joined(paths: list[str]) -> Blocks:
    """Yields the targets of several files in turn. `sample` and `letters_after` are for them
    all."""
    sizes = [os.path.getsize(path) if os.path.isfile(path) else math.inf for path in paths]
    sample, kinds, letters = b"", {}, 0
    manner = files.Manner(lambda file: file.blocks(ALL_RECORDS))
    with closing(
        Census(files.source_name(paths[0]) if len(paths) == 1 else "the targets")
    ) as census:
        for done, path in enumerate(paths, 1):
            name, blocks = _blocks(path, "targets", manner, None)
            share_to_come = sum(sizes[done:]) / max(sum(sizes[:done]), 1)
            for block in blocks:
                if not block.first:
                    more = block.letters.data[: max(SAMPLE_LETTERS - letters, 0)]
                    sample += sample_of(more) if letters else block.sample
                    kinds[alphabets.guess(block.sample)] = name
                census.add(block)
                letters += len(block.letters.data)
                after = block.letters_after
                after += (letters + after) * share_to_come if done < len(paths) else 0
                yield replace(block, sample=sample, letters_after=after)
        census.report()
    if "dna" in kinds and "protein" in kinds:
        log.warning("%s holds DNA but %s holds protein", kinds["dna"], kinds["protein"])


def _read(
    source: Source, role: str, manner: files.Manner, profiles: "ProfileQueries | None"
) -> Blocks:
    if isinstance(source, Database):
        if profiles and profiles.msa:
            raise InputError(f"the {role} are a Database, which has lost the alignment's gaps")
        yield sequences_of(source)
        return
    name, blocks = _blocks(source, role, manner, profiles)
    sample = None
    with closing(Census(name, counts_repeats=role != READS)) as census:
        for block in blocks:
            sample = block.sample if sample is None else sample
            if not isinstance(block.ids, Titles):  # which were counted when they were prepared
                census.add(block)
            yield replace(block, sample=sample, repertoire=_repertoire(block))
        census.report()


def _repertoire(block: Sequences) -> bytes:
    if len(block.repertoire) <= len(READABLE):
        return block.repertoire
    letters = block.letters.data
    return (len(letters) > _FEW_LETTERS and mostly_bases(letters, len(block))) or READABLE


def read_all(source: Source, role: str, used: Range = ALL_RECORDS) -> Sequences:
    """Reads a whole source. The letters of records that are not `used` may be unchecked."""
    blocks = _read(source, role, files.Manner(lambda file: [file.whole(used)]), None)
    first = next(blocks)
    second = next(blocks, None)
    if second is None:
        return first
    titles, letters, qualities = (Spool(np.uint8, LIMITS.unspilled_source_bytes) for _ in range(3))
    places = [Spool(np.int64, LIMITS.unspilled_source_bytes) for _ in range(6)]
    repertoire: set[int] = set()
    for block in chain([first, second], prefetched(blocks)):  # inflating need not wait for this
        repertoire.update(block.repertoire)
        share_to_come = block.letters_after / (letters.length + len(block.letters.data))
        growth = 1.25 * (1 + share_to_come) if math.isfinite(share_to_come) else 2
        parts = ((block.ids, titles), (block.descriptions, titles), (block.letters, letters))
        for (part, data), starts, lengths in zip(parts, places[::2], places[1::2], strict=True):
            starts.append(part.starts + data.length, growth)
            lengths.append(part.lengths, growth)
        titles.append(block.ids.data, growth)
        letters.append(block.letters.data, growth)
        if block.qualities is not None:
            qualities.append(block.qualities, growth)
    text, columns = titles.finish(), [spool.finish() for spool in places]
    all_qualities = qualities.finish()
    return replace(
        first,
        letters_after=0,
        repertoire=bytes(sorted(repertoire)),
        ids=Ragged(text, *columns[0:2]),
        descriptions=Ragged(text, *columns[2:4]),
        letters=Ragged(letters.finish(), *columns[4:6]),
        qualities=all_qualities if qualities.length == letters.length else None,
    )


def path_of(source: object) -> str | None:
    """Returns the path of the file that a source may come from."""
    if isinstance(source, Database):
        return input_of(source)
    path = getattr(source, "name", None) if is_open_file(source) else source
    return os.fspath(path) if isinstance(path, str | os.PathLike) else None


def is_open_file(source: object) -> TypeGuard[IO[Any]]:
    return callable(getattr(source, "read", None))


def _blocks(
    source: Source, role: str, manner: files.Manner, profiles: "ProfileQueries | None"
) -> tuple[str, Iterator[Sequences]]:
    special: files.Special | None = profiles.in_file if profiles else None
    if role in (PATTERNS, PRIMERS):
        from pyswgpu.inputs.oligos import patterns

        special = partial(patterns.in_file, role == PRIMERS)
    manner = replace(manner, may_be_empty=role in _MAY_BE_EMPTY, special=special)
    name = f"the {role}"
    if isinstance(source, str):
        refuse_if_sequence(name, source)
    if isinstance(source, str | os.PathLike):
        name = files.source_name(os.fspath(source))
        return name, files.read_file(name, os.fspath(source), manner)
    if is_open_file(source):
        name = path_of(source) or name
        return name, files.read_file(name, source, manner)
    if profiles and profiles.msa and hasattr(source, "coordinates"):  # Biopython's, not Iterable
        return name, profiles.in_objects(name, cast(Iterable[object], source))
    items = objects.collection(name, source)
    if profiles:
        return name, profiles.in_objects(name, items)
    records = objects.records(name, items)
    if role in (PATTERNS, PRIMERS):
        return name, patterns.in_records(name, records)
    return name, in_blocks(name, 0, records, spaces_in_ids=True)


def refuse_if_sequence(name: str, text: str) -> None:
    """Raises InputError for a string that names no file and looks like sequences. A string is a
    path, and this mistake deserves a message of its own."""
    if os.path.exists(text) or unreadable.by_name(text):
        return
    if text.lstrip().startswith((">", "@")) and "\n" in text:
        raise InputError(f"{name}: a string is a path; give a file's text as io.StringIO(text)")
    if re.fullmatch(_SEQUENCE, text):
        shown = printable(text[:30]) + "..." * (len(text) > 30)
        raise InputError(
            f"{name}: {shown} names no file, and looks like a sequence; "
            "put it in a file, or in Python in a list"
        )
