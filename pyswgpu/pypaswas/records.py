"""Reads the two files, and lays their records out as pyPaSWAS searches and sorts them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np

from pyswgpu.base import streams
from pyswgpu.base.arrays import Array, Ragged
from pyswgpu.errors import InputError
from pyswgpu.formats import aligned, joining
from pyswgpu.inputs.reading import read_all
from pyswgpu.model.sequences import TERMINATOR, Sequences, place, terminated, terminated_words
from pyswgpu.pypaswas.schemes import Scheme
from pyswgpu.pypaswas.settings import Settings

log = logging.getLogger(__name__)

_READ_BY_CONTENT = ("fasta", "fastq", "fastq-sanger", "genbank", "gb", "embl", "swiss")
_READ_AS_BYTES = (
    *("abi", "abi-trim", "gck", "nib", "seqxml", "sff", "sff-trim", "snapgene", "twobit"),
    *("uniprot-xml", "xdna"),
)


@dataclass(frozen=True)
class Records:
    """`queries` are sorted by id. `searched` holds the `targets`, and after them any copies of
    their other strand, with _RC on their ids. A rank is an id's place in the order of all ids."""

    queries: Sequences
    targets: Sequences
    searched: Sequences
    query_ranks: Array
    searched_ranks: Array

    def original(self, searched: Array) -> Array:
        return searched % max(len(self.targets), 1)

    def is_reverse(self, searched: Array) -> Array:
        return searched >= len(self.targets)


def read(settings: Settings, scheme: Scheme) -> Records:
    queries = _read(settings.queries, settings.filetype1, "queries", scheme)
    queries = queries.between(settings.start_query, settings.end_query or None)
    queries = _wanted(queries, settings, scheme)
    targets = _read(settings.targets, settings.filetype2, "targets", scheme)
    targets = targets.between(settings.start_target, settings.end_target or None)
    targets = _wanted(targets, settings, scheme)
    searched = _with_other_strand(targets, scheme.other_strand) if scheme.other_strand else targets
    ids = np.array(_listed(queries.ids) + _listed(searched.ids), object)
    query_ranks, searched_ranks = np.split(np.unique(ids, return_inverse=True)[1], [len(queries)])
    order = np.argsort(query_ranks, kind="stable")
    queries = replace(_picked(queries, order), source=f"{queries.source} sorted by id")
    return Records(queries, targets, searched, query_ranks[order], searched_ranks)


def _picked(sequences: Sequences, rows: Array) -> Sequences:
    """With their qualities."""
    qualities = sequences.qualities
    if qualities is not None:
        qualities = terminated(replace(sequences.letters[rows], data=qualities)).data
    return replace(sequences.picked(rows), qualities=qualities)


def _read(path: str, file_type: str, role: str, scheme: Scheme) -> Sequences:
    if scheme.scoring.name == "IRYS":  # whose letters beyond Z the usual reader refuses
        return _verbatim(path, list(_parsed(path, file_type)))
    if file_type in _READ_BY_CONTENT:
        return read_all(path, role)
    return replace(read_all(_parsed(path, file_type), f"file {path}"), source=path)


def _parsed(path: str, file_type: str) -> Iterator[Any]:
    from Bio import SeqIO

    done = 0
    try:
        with streams.opened(path) as stream:
            as_bytes = file_type in _READ_AS_BYTES  # some of those parsers seek
            file = BytesIO(stream.binary().read()) if as_bytes else stream.text()
            for record in SeqIO.parse(file, file_type):
                record.description = ""
                record.seq = record.seq.upper()
                bytes(record.seq)  # raises if the entry only gives a length
                yield record
                done += 1
        stream.report(path)
    except streams.READ_ERRORS as error:
        raise InputError(f"{path}: {streams.describe(error)}") from error
    except Exception as error:  # its parsers also fail by assertion and by index
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}, record {done + 1}: not read as {file_type}: {cause}") from error
    if not done:
        raise InputError(f"{path}: holds no {file_type} record")


def _verbatim(path: str, records: list[Any]) -> Sequences:
    for number, record in enumerate(records):
        if not record.id or not bytes(record.seq).isascii():
            cause = "a letter is not ASCII" if record.id else "the header has no name"
            raise InputError(f"{place(path, number, record.id)}: {cause}")
    ids = terminated_words([record.id.encode(errors="surrogateescape") for record in records])
    letters = terminated_words([bytes(record.seq) for record in records])
    return replace(Sequences.nameless(path, letters), ids=ids)


def _listed(items: Ragged, suffix: bytes = b"") -> list[bytes]:
    return b"".join(joining.lines([items, suffix + TERMINATOR], len(items))).split(TERMINATOR)[:-1]


def _wanted(sequences: Sequences, settings: Settings, scheme: Scheme) -> Sequences:
    scheme.scoring.check_letters(sequences)
    if not sequences:
        log.warning("%s: no record is in the given range", sequences.source)
    limit = settings.limit_length
    empty, too_long = sequences.lengths == 0, sequences.lengths > (limit or np.inf)
    for dropped, cause in ((empty, "empty"), (too_long, f"longer than limit_length, {limit}")):
        if dropped.any():
            first = sequences.place(int(dropped.argmax()))
            log.warning("%s: %s; %d such record(s) are dropped", first, cause, dropped.sum())
    dropped = empty | too_long
    return _picked(sequences, np.flatnonzero(~dropped)) if dropped.any() else sequences


def _with_other_strand(targets: Sequences, table: bytes) -> Sequences:
    # A record turned round with the terminator before it has that terminator at its end.
    forward = terminated(targets.letters)
    shifted = replace(forward, data=np.roll(forward.data, 1), lengths=forward.lengths + 1)
    mirrored = aligned.on_strand(shifted, np.ones(len(targets), bool), table).compacted()
    ids = Ragged.concatenate([targets.ids, terminated_words(_listed(targets.ids, b"_RC"))])
    return replace(
        targets,
        ids=ids,
        descriptions=Ragged.blank(len(ids)),
        letters=Ragged.concatenate([forward, mirrored.part(0, forward.lengths)]),
        qualities=None,
    )
