"""Profiles from files: alignments, PSI-BLAST's PSSMs and HMMER's models."""

import io
import os
import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import dropwhile
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pyswgpu.base import compression, streams
from pyswgpu.errors import InputError
from pyswgpu.inputs import biopython, sniffing
from pyswgpu.inputs.alignments import Columns, columns_of
from pyswgpu.model import profiles
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.sequences import printable
from pyswgpu.model.statistics.background import AMINO_ACIDS

_CUT = "the file ends inside it; it is truncated"
_MOST_CHARACTERS = 1 << 31  # of one profile's text
_SMALLEST_ODDS = 1e-9


def read(path: str) -> Iterator[Columns]:
    try:
        with streams.opened(path) as stream:
            yield from in_stream(path, stream)
    except streams.READ_ERRORS as error:
        raise InputError(f"{path}: {streams.describe(error)}") from error


def in_stream(source: str, stream: streams.Stream) -> Iterator[Columns]:
    """What no first line gives away is taken for one alignment in FASTA or A3M."""
    kind = sniffing.profile_format(stream.head) or "FASTA"
    if (
        kind == "FASTA"
        and getattr(sniffing.sniff(source, stream.head, stream.head_is_all), "format", "")
        != "fasta"
    ):
        raise InputError(f"{source}: holds no alignment in FASTA or A3M")
    last_line, parse = _FORMATS[kind]
    stem, number = Path(compression.split_name(source)[0]).stem, 1
    try:
        for text in _entries(stream.text(), last_line):
            yield parse(text, "_".join(stem.split()) + f"_{number}" * (number > 1))
            number += 1
    except ValueError as error:
        if isinstance(error, UnicodeError):
            raise
        cause = " ".join(str(error).split())[:200]
        noun = kind if kind in ("PSSM", "HMM") else "alignment"
        raise InputError(f"{source}, {noun} {number}: {cause}") from error
    stream.report(source)


def _entries(text: TextIO, last_line: str | None) -> Iterator[str]:
    lines: list[str] = []
    size = 0
    while line := text.readline(_MOST_CHARACTERS + 1).replace("\xa0", " "):  # as from a web page
        lines.append(line.lstrip("\ufeff"))
        if (size := size + len(line)) > _MOST_CHARACTERS:
            raise ValueError(f"it is longer than the limit of {_MOST_CHARACTERS:,} characters")
        if last_line and re.match(last_line, line):
            yield "".join(lines).strip() + "\n"
            lines, size = [], 0
    if rest := "".join(lines).strip():
        if last_line:
            raise ValueError(_CUT)
        yield rest + "\n"


def _fasta(text: str, _: str) -> Columns:
    lines = (
        line for line in io.StringIO(text.replace("\0", "")) if not line.startswith(("#", ";"))
    )
    return columns_of(list(biopython.fasta(dropwhile(lambda line: line[0] != ">", lines))), None)


def _stockholm(text: str, _: str) -> Columns:
    _check_widths(re.sub(r"(?m)^(#|//).*", "", text))
    # Biopython has no use for the other annotations, and fails on some.
    bare = re.sub(r"(?m)^#(?!=GC[ \t]+RF\s| STOCKHOLM).*", "", text).replace("\t", " ")
    alignment = biopython.alignment(bare, "stockholm")
    named = re.search(r"(?m)^#=GF[ \t]+ID[ \t]+(\S+)", text)
    marks = alignment.column_annotations.get("reference_annotation")
    return columns_of(_records(alignment), named[1] if named else None, marks)


def _clustal(text: str, _: str) -> Columns:
    _check_widths(text.partition("\n")[2])
    return columns_of(_records(biopython.alignment(text, "clustal")), None)


def _check_widths(blocks: str) -> None:
    """Biopython would not say which row is wrong."""
    widths: dict[str, int] = {}
    for name, row in re.findall(r"(?m)^(\S+)[ \t]*(\S*)", blocks):
        widths[name] = widths.get(name, 0) + len(row)
    for name, width in widths.items():
        if width != (first := next(iter(widths.values()))):
            raise ValueError(
                f"row {printable(name)} has {width} columns, but the first has {first}"
            )


def _records(alignment: Any) -> list[tuple[str, ...]]:
    return [(record.id, bytes(record.seq).decode(errors="replace")) for record in alignment]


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


def _hmm(text: str, _: str) -> Columns:
    """Only its match states count."""
    if find_spec("pyhmmer") is None:
        raise ValueError("HMMER's models need pyhmmer; install pyswgpu with its [hmm] extra")
    from pyhmmer import plan7

    try:
        with plan7.HMMFile(io.BytesIO(text.encode(errors="replace"))) as file:
            model: Any = file.read()
    except EOFError as error:
        raise ValueError(_CUT) from error
    if model is None or not model.alphabet.is_amino():
        raise ValueError("it is a model of nucleotides, and profiles are for proteins")
    usual = np.asarray(plan7.Background(model.alphabet).residue_frequencies, float)
    odds = (np.asarray(model.match_emissions, float)[1:] / usual).clip(_SMALLEST_ODDS)
    odds = odds[:, [model.alphabet.symbols.index(letter) for letter in AMINO_ACIDS]]
    per_point = profiles.nats_of_matrix(ScoringOptions().scoring("protein"))
    title = "\t".join(os.fsdecode(words or "") for words in (model.name, model.description))
    return Columns.checked(title, model.consensus, np.rint(np.log(odds) / per_point))


_FORMATS: dict[str, tuple[str | None, Callable[[str, str], Columns]]] = {
    "FASTA": (None, _fasta),
    "Stockholm": (r"//\s*$", _stockholm),
    "Clustal": (None, _clustal),
    "PSSM": (r"PSI Gapped", _pssm),
    "HMM": (r"//\s*$", _hmm),
}
