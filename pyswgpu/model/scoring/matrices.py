"""Substitution matrices: Biopython's by name, files in NCBI's format, and Python's tables."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from pyswgpu.base import options, streams
from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.alphabets import NUCLEOTIDE_CODES


class PairScores(Protocol):
    """A dict from pairs of letters to scores, or Biopython's `substitution_matrices.Array`."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


MatrixSource = str | os.PathLike[str] | PairScores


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


def load(matrix: MatrixSource) -> Matrix:
    """A string is a matrix's name in any letter case, else the path of a file."""
    if not isinstance(matrix, str | os.PathLike):
        return _from_pairs(matrix)
    named = _biopython_matrices()
    if not is_file(matrix):
        return _read(named[str(matrix).upper()], str(matrix).upper())
    if not os.path.exists(matrix):
        raise OptionError(f"matrix '{matrix}' is neither a file nor one of {', '.join(named)}")
    return _read(Path(matrix), os.fspath(matrix))


def _from_pairs(table: PairScores) -> Matrix:
    if not hasattr(table, "items"):
        raise OptionError(
            "matrix must be a name, a path, a Biopython Array or a dict of letter pairs, "
            f"not {type(table).__name__}"
        )
    scores: dict[tuple[str, str], float] = {}
    for key, value in table.items():
        pair = tuple(key) if isinstance(key, str | tuple) else ()
        if len(pair) != 2 or not all(isinstance(a, str) and len(a) == 1 for a in pair):
            raise OptionError(f"a matrix's keys must be pairs of single letters, not {key!r}")
        score = float(options.number(f"the matrix's score for {key!r}", value))
        if scores.setdefault((pair[0].upper(), pair[1].upper()), score) != score:
            raise OptionError(f"the matrix has two scores for {key!r}, since case is ignored")
    if not scores:
        raise OptionError("the matrix is empty")
    scores = {(b, a): score for (a, b), score in scores.items()} | scores  # a triangle is enough
    letters = "".join(dict.fromkeys(a for a, _ in scores))
    if missing := [(a, b) for a in letters for b in letters if (a, b) not in scores]:
        raise OptionError(f"the matrix has no score for {missing[0]!r}")
    return Matrix(f"<{type(table).__name__}>", letters, scores)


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
    text = streams.small_text(path, name)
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
