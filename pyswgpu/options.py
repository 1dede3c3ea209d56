"""Checks the user's options, and turns the scoring ones into a `Scoring`."""

import math
import numbers
import os
import re
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction

import numpy as np

from pyswgpu import alphabets, matrices
from pyswgpu.errors import OptionError
from pyswgpu.matrices import Matrix
from pyswgpu.scoring import MODES, UNSCORED, Scoring
from pyswgpu.sequences import COMPLEMENT, TERMINATOR, Sequences

FRAMEWORKS = ("auto", "cuda", "opencl")
DEVICE_TYPES = ("gpu", "cpu")
ALPHABETS = ("auto", "dna", "protein")
STRANDS = ("both", "forward", "reverse")

_DEFAULT_GAPS = {"protein": (11, 1), "dna": (5, 2)}
_PROTEIN_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"
_LARGEST_SCORE = 2**31 - 1

RecordRange = tuple[int | None, int | None]


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in allowed:
        raise OptionError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value.lower()


def count(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def number(name: str, value: object) -> Fraction:
    """The value as it is written, so 0.1 is exactly a tenth."""
    real = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
    if not real or not math.isfinite(value):  # type: ignore[arg-type]
        raise OptionError(f"{name} must be a finite number, not {value!r}")
    return Fraction(str(value))


def record_range(name: str, value: RecordRange | None) -> tuple[int, int | None]:
    if value is None:
        return 0, None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise OptionError(f"{name} must be (start, stop), not {value!r}")
    start = count(f"the start of {name}", value[0] or 0)
    return start, None if value[1] is None else count(f"the end of {name}", value[1], start)


def top(value: int | None, paired: bool) -> int:
    if paired and value is not None:
        raise OptionError("paired alignment gives a row for each pair, so top does not apply")
    return 0 if paired else count("top", 10 if value is None else value)


def device_choice(
    framework: str, device: int | None, device_type: str | None
) -> tuple[str, int | None, str | None]:
    return (
        choice("framework", framework, FRAMEWORKS),
        None if device is None else count("device", device),
        None if device_type is None else choice("device-type", device_type, DEVICE_TYPES),
    )


def memory_cap(value: object) -> float | int:
    """A share of the free memory as a float, or bytes as an int."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])I?)?(B?)", str(value).strip().upper())
    if match and (size := float(match[1])) > 0:
        if match[2]:
            return int(size * 1024 ** ("KMGT".index(match[2]) + 1))
        if size <= 1 and not match[3]:
            return size
        if size.is_integer():
            return int(size)
    raise OptionError(
        "max-memory must be a share of the free memory, above 0 and at most 1, or a size such as "
        f"512M or 4G, not {value!r}"
    )


class ScoringOptions:
    """Scoring as the user gave it. What depends on the alphabet waits for the sequences."""

    def __init__(
        self,
        *,
        mode: str,
        alphabet: str,
        matrix: str | os.PathLike[str] | None,
        match: float | None,
        mismatch: float | None,
        gap_open: float | None,
        gap_extend: float | None,
        strand: str,
    ) -> None:
        self.mode = MODES[choice("mode", mode, MODES)]
        self._strand = choice("strand", strand, STRANDS)
        self._gaps = [
            None if cost is None else abs(number(name, cost))
            for name, cost in (("gap-open", gap_open), ("gap-extend", gap_extend))
        ]
        self._match = number("match", 2 if match is None else match)
        self._mismatch = -abs(number("mismatch", -3 if mismatch is None else mismatch))
        if self._match < 0:
            raise OptionError(f"match must be 0 or more, not {match}")
        self._implied = None if match is None and mismatch is None else "dna"
        if matrix is not None and self._implied:
            raise OptionError("give either a matrix or match and mismatch, not both")
        self._matrix = None if matrix is None else matrices.load(matrix)
        if self._matrix:
            self._implied = self._matrix.alphabet

        alphabet = choice("alphabet", alphabet, ALPHABETS)
        self._named = None if alphabet == "auto" else alphabet
        if self._named and self._implied not in (None, self._named):
            scores = f"matrix {self._matrix.name} is" if self._matrix else "match and mismatch are"
            raise OptionError(f"{scores} for {self._implied}, but the alphabet is {self._named}")
        self._scorings: dict[str, Scoring] = {}
        # Whatever can be refused now is, before a device is opened or a file read.
        if known := self._named or self._implied:
            self.strands(self._scoring(known))

    def for_sequences(self, *sides: Sequences) -> Scoring:
        return self._scoring(self._named or alphabets.choose(list(sides), self._implied))

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        """For each strand to try, whether it is the reverse one."""
        if scoring.alphabet == "dna":
            return {"both": (False, True), "forward": (False,), "reverse": (True,)}[self._strand]
        if self._strand == "reverse":
            raise OptionError("proteins have no reverse strand")
        return (False,)

    def _scoring(self, alphabet: str) -> Scoring:
        if alphabet not in self._scorings:
            self._scorings[alphabet] = self._build(alphabet)
        return self._scorings[alphabet]

    def _build(self, alphabet: str) -> Scoring:
        matrix = self._matrix or (
            matrices.load("BLOSUM62") if alphabet == "protein" else self._match_mismatch()
        )
        scored_as = _protein_letters(matrix) if alphabet == "protein" else _dna_letters(matrix)
        # Proteins keep a code for each letter, so that U and X are not taken for identical.
        own_code = {a: a if alphabet == "protein" else b for a, b in scored_as.items()}
        coded = list(dict.fromkeys(own_code.values()))
        codes = bytearray([UNSCORED]) * 256
        codes[ord(TERMINATOR)] = 0
        for letter, representative in own_code.items():
            codes[ord(letter)] = coded.index(representative) + 1

        as_scored = [scored_as.get(letter, letter) for letter in coded]
        scores = [number("a score", matrix.scores[a, b]) for a in as_scored for b in as_scored]
        gaps = [
            Fraction(default) if given is None else given
            for given, default in zip(self._gaps, _DEFAULT_GAPS[alphabet], strict=True)
        ]
        scale = _scale(scores + gaps)
        table = np.zeros((len(coded) + 1,) * 2, np.int32)
        table[1:, 1:] = np.reshape([int(score * scale) for score in scores], (len(coded), -1))
        ambiguous = alphabet == "dna" and not self._matrix
        return Scoring(
            name=matrix.name,
            alphabet=alphabet,
            mode=self.mode,
            codes=bytes(codes),
            definite=codes[ord("N")] if ambiguous else len(table),
            matrix=table,
            open=int(gaps[0] * scale),
            extend=int(gaps[1] * scale),
            scale=scale,
        )

    def _match_mismatch(self) -> Matrix:
        match, mismatch = float(self._match), float(self._mismatch)
        scores = {
            (a, b): -1 if "N" in (a, b) else match if a == b else mismatch
            for a in "ACGTN"
            for b in "ACGTN"
        }
        return Matrix(f"{match:g}/{mismatch:g}", "ACGTN", scores)


def _protein_letters(matrix: Matrix) -> dict[str, str]:
    """Each letter that has a score, and the letter of the matrix that gives it."""
    scored_as = {letter: letter if letter in matrix.letters else "X" for letter in _PROTEIN_LETTERS}
    return {a: b for a, b in scored_as.items() if b in matrix.letters}


def _dna_letters(matrix: Matrix) -> dict[str, str]:
    thymine = "T" if "T" in matrix.letters else "U"
    scored_as = {}
    for letter in alphabets.NUCLEOTIDE_CODES.decode():
        own = thymine if letter in "TU" else letter
        scored_as[letter] = own if own in matrix.letters else "N"
    return {
        a: b
        for a, b in scored_as.items()
        if b in matrix.letters and scored_as[chr(COMPLEMENT[ord(a)])] in matrix.letters
    }


def _scale(scores: list[Fraction]) -> int:
    """The least power of ten that makes every score whole."""
    for scale in (1, 10, 100, 1000):
        inexact = [score for score in scores if scale % score.denominator]
        if not inexact:
            largest = max(map(abs, scores))
            if largest * scale > _LARGEST_SCORE:
                raise OptionError(f"a score or gap cost of {float(largest):g} does not fit 32 bits")
            return scale
    raise OptionError(f"scores may have up to three decimals, but one is {float(inexact[0])}")
