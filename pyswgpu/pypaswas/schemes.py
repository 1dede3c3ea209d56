"""pyPaSWAS's matrices, gap rule and tie rule, as a `Scoring`."""

import logging
import math
import string
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from pyswgpu.errors import InputError, OptionError
from pyswgpu.model.scoring import matrices
from pyswgpu.model.scoring.scheme import MODES, UNSCORED, Scoring, Ties
from pyswgpu.model.sequences import COMPLEMENT, TERMINATOR
from pyswgpu.pypaswas.settings import Settings

log = logging.getLogger(__name__)

_LETTERS = string.ascii_uppercase + "*"
_IRYS_LETTERS = string.ascii_uppercase + "[\\]^_`{|}~"  # A to ~, once in upper case
_TWO_BASE_CODES = {"K": "GT", "M": "AC", "R": "AG", "Y": "CT", "S": "CG", "W": "AT"}
# Biopython's name for the table, the letters that pyPaSWAS lacks, and what it scores them.
_BLOSUMS = {"BLOSUM62": ("BLASTP", "OU", -4), "BLOSUM80": ("BLOSUM80", "JOU", -8)}
_OTHER_STRAND = {"DNA-RNA": COMPLEMENT, "IRYS": bytes(range(256))}

Score = Callable[[str, str], Fraction]


@dataclass(frozen=True)
class Scheme:
    """`scoring` counts in whole units, `units` of which make one of the user's points. `top` is
    the score of A against A. If targets are also searched backwards, their letters then go through
    the table `other_strand`."""

    scoring: Scoring
    units: int
    top: Fraction
    other_strand: bytes | None


def build(settings: Settings) -> Scheme:
    name = settings.matrix_name or ("CUSTOM" if settings.custom_matrix else "DNA-RNA")
    if settings.custom_matrix and name != "CUSTOM":
        log.warning("%s is not used, since the matrix is %s", settings.custom_matrix, name)
    if settings.mismatch_score > 0:
        log.warning("the mismatch score is positive, so mismatches are rewarded")
    read_as, score = _table(name, settings)
    letters = list(dict.fromkeys(read_as.values()))
    codes = bytearray([UNSCORED]) * 256
    codes[ord(TERMINATOR)] = 0
    for letter, other in read_as.items():
        codes[ord(letter)] = letters.index(other) + 1

    gaps = -settings.gap_score, -settings.gap_extension
    values = [*(gaps if gaps[1] else gaps[::-1]), *(score(a, b) for a in letters for b in letters)]
    units = math.lcm(*(value.denominator for value in values))
    if max(map(abs, values)) * units >= 2**31:
        raise OptionError("the scores do not fit 32 bits; use smaller ones, or fewer decimals")
    gap_open, gap_extend, *scores = (int(value * units) for value in values)
    matrix = np.zeros((len(letters) + 1,) * 2, np.int32)
    matrix[1:, 1:] = np.reshape(scores, (len(letters), -1))
    scoring = Scoring(
        name=name,
        alphabet="pypaswas",
        mode=MODES["local"],
        codes=bytes(codes),
        definite=len(matrix),
        matrix=matrix,
        open=gap_open,
        extend=gap_extend,
        scale=1,
        # pyPaSWAS puts linear gaps rightmost, affine ones leftmost. A free gap is no later end.
        ties=Ties("MID" if settings.gap_extension else "IDM", last_end=gap_extend > 0),
    )
    return Scheme(scoring, units, score(letters[0], letters[0]), _OTHER_STRAND.get(name))


def _table(name: str, settings: Settings) -> tuple[dict[str, str], Score]:
    """For each letter that has a score, the letter that it is identical to; and the scores."""
    match, mismatch = settings.match_score, settings.mismatch_score
    if name == "DNA-RNA":
        return _u_as_t(string.ascii_uppercase), partial(_nucleotide_score, settings)
    if name == "BASIC":
        return _themselves(_LETTERS), lambda a, b: match if a == b else mismatch
    if name == "IRYS":
        return (
            _themselves(_IRYS_LETTERS),
            lambda a, b: match if a == b else mismatch * abs(ord(a) - ord(b)),
        )
    if name == "CUSTOM":
        return _custom(settings.custom_matrix)
    table, lacking, lowest = _BLOSUMS[name]
    scores = matrices.load(table).scores
    return (
        _themselves(_LETTERS),
        lambda a, b: Fraction(lowest if a in lacking or b in lacking else scores[a, b]),
    )


def _themselves(letters: str) -> dict[str, str]:
    return {letter: letter for letter in letters}


def _u_as_t(letters: str) -> dict[str, str]:
    return _themselves(letters) | {"U": "T"}


def _nucleotide_score(settings: Settings, a: str, b: str) -> Fraction:
    if a == b or a in _TWO_BASE_CODES.get(b, "") or b in _TWO_BASE_CODES.get(a, ""):
        return settings.match_score
    if "N" in (a, b):
        return settings.any_score
    return settings.mismatch_score if a in "ACGT" or b in "ACGT" else settings.other_score


def _custom(path: str | None) -> tuple[dict[str, str], Score]:
    if path is None:
        raise OptionError("the matrix CUSTOM needs a file; name it with --customMatrix")
    if not Path(path).exists():
        raise InputError(f"{path}: no such matrix file")
    matrix = matrices.load(Path(path))
    letters = "".join(letter for letter in _LETTERS if letter in matrix.letters)
    if not letters:
        raise InputError(f"{path}: the matrix has none of the letters A to Z")
    if matrix.alphabet == "protein" and "X" in letters:
        read_as = _themselves(_LETTERS)
    elif matrix.alphabet == "dna" and "T" in letters and "U" not in letters:
        read_as = _u_as_t(letters)
    else:
        read_as = _themselves(letters)
    return read_as, lambda a, b: Fraction(
        str(matrix.scores[a if a in letters else "X", b if b in letters else "X"])
    )
