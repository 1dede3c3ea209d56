"""Turns the user's scoring options and presets into a `Scoring`."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pyswgpu.base.options import choice, number
from pyswgpu.errors import OptionError
from pyswgpu.model import alphabets
from pyswgpu.model.scoring import matrices
from pyswgpu.model.scoring.matrices import Matrix, MatrixSource
from pyswgpu.model.scoring.scheme import ENDS, MODES, UNSCORED, Mode, Scoring, with_free_ends
from pyswgpu.model.sequences import COMPLEMENT, TERMINATOR, Sequences

log = logging.getLogger(__name__)

ALPHABETS = ("auto", "dna", "protein")
STRANDS = ("both", "forward", "reverse")
_PROTEIN_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"
_LARGEST_SCORE = 2**31 - 1  # kernels hold scores in at most 32 bits


class _Default(str):
    """Marks an option's default. It equals the same value from the user, but can be told from
    it."""


DEFAULT_MODE = _Default("local")


@dataclass(frozen=True)
class _Scheme:
    """A matrix's name, or match and mismatch; and the gap costs in our convention. `long_gaps` are
    the costs of opening and of extending in a second pair."""

    scores: str | tuple[int, int]
    gap_open: float
    gap_extend: float
    long_gaps: tuple[float, float] | None = None


_DEFAULTS = {"protein": _Scheme("BLOSUM62", 11, 1), "dna": _Scheme((2, -3), 5, 2)}
PRESETS = {
    "blastp": {"protein": _Scheme("BLASTP", 11, 1)},  # NCBI's BLOSUM62, with its own B, Z and X
    "blastn": {"dna": _Scheme((2, -3), 5, 2)},
    "ssearch": {"protein": _Scheme("BLOSUM50", 10, 2), "dna": _Scheme((5, -4), 12, 4)},
    "water": {"protein": _Scheme("BLOSUM62", 9.5, 0.5), "dna": _Scheme("NUC.4.4", 9.5, 0.5)},
    "bwa": {"dna": _Scheme((1, -4), 6, 1)},
}
# BLAST's BLOSUM80 is in half-bits, with 10 and 1; Biopython's is in third-bits.
_BLAST_GAPS = {
    **{"BLOSUM45": (14, 2), "BLOSUM50": (13, 2), "BLOSUM62": (11, 1), "BLOSUM80": (15, 2)},
    **{"BLOSUM90": (10, 1), "PAM30": (9, 1), "PAM70": (10, 1), "PAM250": (14, 2)},
}


def has_default_gaps(scoring: Scoring) -> bool:
    """Whether its gap costs are ours or a preset's, which need not suit other scores."""
    schemes = (each.get(scoring.alphabet) for each in (_DEFAULTS, *PRESETS.values()))
    costs = scoring.open / scoring.scale, scoring.extend / scoring.scale
    return costs in [(scheme.gap_open, scheme.gap_extend) for scheme in schemes if scheme]


class ScoringOptions:
    """Scoring as the user gave it. What depends on the alphabet waits for the sequences."""

    has_statistics = True

    def __init__(
        self,
        *,
        mode: str = DEFAULT_MODE,
        free_ends: str | Iterable[str] | None = None,
        alphabet: str = "auto",
        matrix: MatrixSource | None = None,
        match: float | None = None,
        mismatch: float | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        long_gap_open: float | None = None,
        long_gap_extend: float | None = None,
        strand: str = "both",
        preset: str | None = None,
    ) -> None:
        self._defaults = _DEFAULTS if preset is None else PRESETS[choice("preset", preset, PRESETS)]
        self.mode = _mode(mode, free_ends)
        self._strand = choice("strand", strand, STRANDS)
        self._gaps = [_cost("gap-open", gap_open), _cost("gap-extend", gap_extend)]
        self._long_gaps = [
            _cost("long-gap-open", long_gap_open),
            _cost("long-gap-extend", long_gap_extend),
        ]
        self.has_long_gaps = self._long_gaps != [None, None]
        self._match = None if match is None else number("match", match)
        self._mismatch = None if mismatch is None else -abs(number("mismatch", mismatch))
        if self._match is not None and self._match < 0:
            raise OptionError(f"match must be 0 or more, not {match}")
        self.implied = None if match is None and mismatch is None else "dna"
        if matrix is not None and self.implied:
            raise OptionError("give either a matrix or match and mismatch, not both")
        self._matrix = None if matrix is None else matrices.load(matrix)
        self.files = list(filter(matrices.is_file, [self._matrix.name])) if self._matrix else []
        if self._matrix:
            self.implied = self._matrix.alphabet

        alphabet = choice("alphabet", alphabet, ALPHABETS)
        self.named = None if alphabet == "auto" else alphabet
        if self.named and self.implied not in (None, self.named):
            scores = f"matrix {self._matrix.name} is" if self._matrix else "match and mismatch are"
            raise OptionError(f"{scores} for {self.implied}, but the alphabet is {self.named}")
        if len(self._defaults) == 1:
            (only,) = self._defaults
            if {self.named, self.implied} - {None, only}:
                raise OptionError(
                    f"the preset {preset} is for {only}, which the other options are not"
                )
            self.implied = only
        self._scorings: dict[tuple[str, bool], Scoring] = {}
        self._warnings: set[str] = set()
        # Whatever can be refused now is, before a device is opened or a file read.
        if known := self.named or self.implied:
            self.strands(self.scoring(known))

    def for_sequences(self, *sides: Sequences) -> Scoring:
        return self.scoring(self.alphabet_of(*sides))

    def alphabet_of(self, *sides: Sequences) -> str:
        return self.named or alphabets.choose(list(sides), self.implied, self._warn_once)

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        if scoring.alphabet == "dna":
            return {"both": (False, True), "forward": (False,), "reverse": (True,)}[self._strand]
        if self._strand == "reverse":
            raise OptionError("proteins have no reverse strand")
        return (False,)

    def refuse_long_gaps(self, work: str) -> None:
        """Refuses a second pair of gap costs for `work` that needs the sweep, which has one."""
        if self.has_long_gaps:
            raise OptionError(
                f"{work} cannot use long-gap-open and long-gap-extend; leave them out, or align "
                "given pairs with --paired (in Python, align or align_pairs)"
            )

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning("%s", message)

    def scoring(self, alphabet: str, blast_gaps: bool = False) -> Scoring:
        """Returns the scoring for this alphabet. With `blast_gaps`, a matrix brings the gap costs
        that BLAST gives it."""
        if (key := (alphabet, blast_gaps)) not in self._scorings:
            scheme = self._defaults[alphabet]
            if blast_gaps and self._matrix and self._matrix.name in _BLAST_GAPS:
                scheme = _Scheme(self._matrix.name, *_BLAST_GAPS[self._matrix.name])
            self._scorings[key] = self._build(alphabet, scheme)
        return self._scorings[key]

    def for_mapping(self, match: int, mismatch: int, *gaps: int) -> Scoring:
        """Returns the local scoring for mapping reads. The arguments are its defaults, with one or
        two pairs of gap costs."""
        usual = _Scheme(
            (match, mismatch), gaps[0], gaps[1], (gaps[2], gaps[3]) if gaps[2:] else None
        )
        scheme = usual if self._defaults is _DEFAULTS else self._defaults.get("dna")
        if self._matrix or self.named == "protein" or not scheme or isinstance(scheme.scores, str):
            raise OptionError("mapping scores DNA by match and mismatch, and takes no matrix")
        return replace(self._build("dna", scheme), mode=MODES["local"])

    def _build(self, alphabet: str, scheme: _Scheme) -> Scoring:
        by_matrix = self._matrix or (
            isinstance(scheme.scores, str) and self._match is self._mismatch is None
        )
        matrix = (
            self._matrix or matrices.load(str(scheme.scores))
            if by_matrix
            else self._match_mismatch(scheme)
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
        gaps = _or_defaults(self._gaps, (scheme.gap_open, scheme.gap_extend))
        long_gaps = self._second_pair(gaps, scheme)
        scale = _scale(scores + gaps + long_gaps)
        if long_gaps:
            _check_openings(gaps[0], long_gaps[0], scale)
        table = np.zeros((len(coded) + 1,) * 2, np.int32)
        table[1:, 1:] = np.reshape([int(score * scale) for score in scores], (len(coded), -1))
        return Scoring(
            name=matrix.name,
            alphabet=alphabet,
            mode=self.mode,
            codes=bytes(codes),
            definite=len(table) if by_matrix else codes[ord("N")],
            matrix=table,
            open=int(gaps[0] * scale),
            extend=int(gaps[1] * scale),
            scale=scale,
            long_open=int(long_gaps[0] * scale) if long_gaps else None,
            long_extend=int(long_gaps[1] * scale) if long_gaps else None,
        )

    def _second_pair(self, gaps: list[Fraction], scheme: _Scheme) -> list[Fraction]:
        """Returns the costs of long gaps, or nothing. The scheme's own are dropped if the user's
        first pair leaves them no use."""
        if scheme.long_gaps is None and None in self._long_gaps:
            if self.has_long_gaps:
                raise OptionError("give both long-gap-open and long-gap-extend, as in 24 and 1")
            return []
        long_gaps = _or_defaults(self._long_gaps, scheme.long_gaps or (0, 0))
        if long_gaps[0] > gaps[0] and long_gaps[1] < gaps[1]:
            return long_gaps
        if self.has_long_gaps:
            raise OptionError(
                f"long-gap-open must be above gap-open ({float(gaps[0]):g}) and long-gap-extend "
                f"below gap-extend ({float(gaps[1]):g}), or one pair would never count"
            )
        return []

    def _match_mismatch(self, scheme: _Scheme) -> Matrix:
        usual = (5, -4) if isinstance(scheme.scores, str) else scheme.scores  # as in NUC.4.4
        match, mismatch = (
            float(default if given is None else given)
            for given, default in zip((self._match, self._mismatch), usual, strict=True)
        )
        scores = {
            (a, b): -1 if "N" in (a, b) else match if a == b else mismatch
            for a in "ACGTN"
            for b in "ACGTN"
        }
        return Matrix(f"{match:g}/{mismatch:g}", "ACGTN", scores)


def _cost(name: str, given: float | None) -> Fraction | None:
    return None if given is None else abs(number(name, given))


def _or_defaults(costs: list[Fraction | None], defaults: tuple[float, float]) -> list[Fraction]:
    pairs = zip(costs, defaults, strict=True)
    return [Fraction(default) if given is None else given for given, default in pairs]


def _check_openings(gap_open: Fraction, long_gap_open: Fraction, scale: int) -> None:
    """Refuses opening costs that cannot share a word, as the pair kernels' borders need."""
    if sum(int(cost * scale).bit_length() for cost in (gap_open, long_gap_open)) > 32:
        raise OptionError(
            f"gap-open {float(gap_open):g} and long-gap-open {float(long_gap_open):g} do not fit "
            "32 bits together; use smaller costs, or scores with fewer decimals"
        )


def _mode(name: str, free_ends: str | Iterable[str] | None) -> Mode:
    mode = MODES[choice("mode", name, MODES)]
    if free_ends is None:
        return mode
    if name is not DEFAULT_MODE and mode.name != "global":
        raise OptionError(f"free-ends is for the global mode; {mode.name} has free ends of its own")
    ends = free_ends.replace(",", " ").split() if isinstance(free_ends, str) else free_ends
    return with_free_ends({choice("each of free-ends", end, (*ENDS, "none")) for end in ends})


def _protein_letters(matrix: Matrix) -> dict[str, str]:
    """Each letter that has a score, and the letter of the matrix that gives it."""
    scored_as = {letter: letter if letter in matrix.letters else "X" for letter in _PROTEIN_LETTERS}
    return {a: b for a, b in scored_as.items() if b in matrix.letters}


def _dna_letters(matrix: Matrix) -> dict[str, str]:
    thymine = "T" if "T" in matrix.letters else "U"
    scored_as = {}
    for letter in (alphabets.NUCLEOTIDE_CODES + alphabets.INOSINE).decode():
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
