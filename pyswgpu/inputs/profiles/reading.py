"""Profiles from files: alignments, PSI-BLAST's PSSMs and HMMER's models."""

import io
import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, TextIO

import numpy as np

from pyswgpu.base import compression, streams
from pyswgpu.errors import InputError
from pyswgpu.inputs.parsers import a3m, alignment_files, sniffing, unreadable
from pyswgpu.inputs.parsers.alignment_files import CUT, LAST_LINE, entries
from pyswgpu.inputs.parsers.parsing import default_id
from pyswgpu.inputs.profiles.alignments import Columns, columns_of
from pyswgpu.model import profiles
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.statistics.background import AMINO_ACIDS

# This keeps the score finite for a letter that a model never emits. It is an estimate, not tuned,
# and only such scores depend on it.
_SMALLEST_ODDS = 1e-9


def read(path: str) -> Iterator[Columns]:
    try:
        with streams.opened(path) as stream:
            yield from in_stream(path, stream)
    except FileNotFoundError as error:
        raise InputError(unreadable.missing(path)) from error
    except streams.READ_ERRORS as error:
        raise InputError(f"{path}: {streams.describe(error)}") from error


def is_named_a3m(source: str) -> bool:
    return compression.split_name(source)[0].lower().endswith(".a3m")


def in_stream(source: str, stream: streams.Stream) -> Iterator[Columns]:
    """Yields the profiles in a stream. What no first line gives away is taken for alignments in
    FASTA, A3M or PIR."""
    if not (kind := sniffing.profile_format(stream.head)):
        found = sniffing.sniff(source, stream)
        if not found or found.format != "fasta":
            raise InputError(f"{source}: holds no alignment in FASTA or A3M")
        kind = "A3M"
    number = 1
    try:
        for columns in _profiles(source, stream.text(), kind):
            yield columns
            number += 1
    except ValueError as error:
        if isinstance(error, UnicodeError):
            raise
        cause = " ".join(str(error).split())[:200]
        noun = kind if kind in ("PSSM", "HMM") else "alignment"
        raise InputError(f"{source}, {noun} {number}: {cause}") from error
    stream.report(source)


def _profiles(source: str, text: TextIO, kind: str) -> Iterator[Columns]:
    match kind:
        case "HMM":
            yield from map(_hmm, entries(text, LAST_LINE))
        case "Stockholm":
            yield from map(_stockholm, entries(text, LAST_LINE))
        case "PSSM":
            for number, entry in enumerate(entries(text, "PSI Gapped"), 1):
                yield _pssm(entry, default_id(source) + f"_{number}" * (number > 1))
        case "A3M":
            for rows in a3m.alignments(source, "".join(entries(text)), is_named_a3m(source)):
                yield columns_of(rows, None)
        case _:
            for rows in alignment_files.alignments(text, kind):
                yield columns_of(rows, None)


def _stockholm(text: str) -> Columns:
    rows, marks = alignment_files.stockholm(text)
    named = re.search(r"(?m)^#=GF[ \t]+ID[ \t]+(\S+)", text)
    return columns_of(rows, named[1] if named else None, marks)


def _pssm(text: str, name: str) -> Columns:
    named = re.match(r"# Query: (.+)", text)
    head = re.search(r"(?m)^[ \t]+((?:[A-Z][ \t]+){19}[A-Z])\b.*\n", text)
    if not head or sorted(order := head[1].split()) != sorted(AMINO_ACIDS):
        raise ValueError("no line names the columns as the 20 amino acids")
    letters, rows = [], []
    for position, line in enumerate(re.split(r"(?m)^\s*\n", text[head.end() :])[0].splitlines(), 1):
        row = re.match(rf"\s*{position} ([A-Z*-])((?:(?: +-?|-)\d+){{20}})(?!\S)", line)
        if not row:
            raise ValueError(f"expected position {position}, its letter and 20 whole scores")
        letters.append(row[1].replace("-", "X"))
        rows.append(re.findall(r"-?\d+", row[2]))
    scores = np.array(rows, float).reshape(-1, len(order))[:, [order.index(a) for a in AMINO_ACIDS]]
    return Columns.checked(named[1] if named else name, "".join(letters), scores)


def _hmm(text: str) -> Columns:
    """Makes a profile of an HMM's match states."""
    if find_spec("pyhmmer") is None:
        raise ValueError("HMMER's models need pyhmmer; install pyswgpu with its [hmm] extra")
    from pyhmmer import plan7

    try:
        with plan7.HMMFile(io.BytesIO(text.encode(errors="replace"))) as file:
            model: Any = file.read()
    except EOFError as error:
        raise ValueError(CUT) from error
    if model is None or not model.alphabet.is_amino():
        raise ValueError("it is a model of nucleotides, and profiles are for proteins")
    usual = np.asarray(plan7.Background(model.alphabet).residue_frequencies, float)
    odds = (np.asarray(model.match_emissions, float)[1:] / usual).clip(_SMALLEST_ODDS)
    odds = odds[:, [model.alphabet.symbols.index(letter) for letter in AMINO_ACIDS]]
    per_point = profiles.nats_of_matrix(ScoringOptions().scoring("protein"))
    title = "\t".join(os.fsdecode(words or "") for words in (model.name, model.description))
    return Columns.checked(title, model.consensus, np.rint(np.log(odds) / per_point))
