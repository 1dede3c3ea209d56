"""Substitution matrices: Biopython's by name, and files in NCBI's format."""

import json
import math
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.alphabets import NUCLEOTIDE_CODES


@dataclass(frozen=True)
class Matrix:
    """`scores[query letter, target letter]`, for every two of `letters`."""

    name: str
    letters: str
    scores: dict[tuple[str, str], float]

    @property
    def alphabet(self) -> str:
        bases_only = set(self.letters) <= set(NUCLEOTIDE_CODES.decode() + "*-")
        return "dna" if bases_only else "protein"


def is_file(matrix: str | os.PathLike[str]) -> bool:
    return not (isinstance(matrix, str) and matrix.upper() in _biopython_matrices())


def load(matrix: str | os.PathLike[str]) -> Matrix:
    """A matrix by its name in any letter case, else from the file at that path."""
    named = _biopython_matrices()
    if not is_file(matrix):
        return _read(named[str(matrix).upper()], str(matrix).upper())
    if not os.path.exists(matrix):
        raise OptionError(f"matrix '{matrix}' is neither a file nor one of {', '.join(named)}")
    return _read(Path(matrix), os.fspath(matrix))


def _biopython_matrices() -> dict[str, Path]:
    # Found without importing Bio.Align, which takes longer than a small search.
    spec = find_spec("Bio")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "Align" / "substitution_matrices" / "data"
    of_codons_or_nothing = ("SCHNEIDER", "README")
    return {
        path.name.upper(): path
        for path in sorted(folder.iterdir())
        if not path.name.startswith(of_codons_or_nothing)
    }


def _read(path: Path, name: str) -> Matrix:
    # Biopython's reader gives short or missing rows a score of 0 without a word.
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from error
    text = raw.decode(json.detect_encoding(raw), "replace")
    letters: list[str] = []
    scores: dict[tuple[str, str], float] = {}
    for number, line in enumerate(text.upper().splitlines(), 1):
        words = line.partition("#")[0].replace("\N{MINUS SIGN}", "-").split()
        if not words:
            continue
        try:
            if letters:
                scores.update(_row(words, letters, scores))
            elif any(len(word) != 1 for word in words) or len(set(words)) < len(words):
                raise ValueError("expected the column letters, each once, with spaces between")
            else:
                letters = words
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    if not letters:
        raise InputError(f"{name}: holds no matrix")
    if missing := [letter for letter in letters if (letter, letter) not in scores]:
        raise InputError(f"{name}: no row for {', '.join(missing)}")
    return Matrix(name, "".join(letters), scores)


def _row(
    words: list[str], letters: list[str], earlier: dict[tuple[str, str], float]
) -> dict[tuple[str, str], float]:
    letter, *values = words
    if letter not in letters:
        raise ValueError(f"the row starts with {letter[:20]!r}, which is not a column's letter")
    if (letter, letter) in earlier:
        raise ValueError(f"a second row for {letter}")
    if len(values) != len(letters):
        raise ValueError(f"{len(values)} scores for {len(letters)} columns")
    row = {}
    for other, value in zip(letters, values, strict=True):
        try:
            row[letter, other] = float(value)
        except ValueError:
            row[letter, other] = math.nan
        if not math.isfinite(row[letter, other]):
            raise ValueError(f"{value[:20]!r} is not a number")
    return row
