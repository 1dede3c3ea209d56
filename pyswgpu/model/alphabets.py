"""Tells nucleotides from proteins by their letters."""

from collections.abc import Callable

from pyswgpu.errors import InputError
from pyswgpu.model.sequences import Sequences

NUCLEOTIDE_CODES = b"ACGTUNRYKMSWBDHVX"  # IUPAC's, and the X of masked sequence
INOSINE = b"I"  # in primers; it scores as N
_BASES = b"ACGTUN"
# From this length on, a protein spelled in bases alone is too unlikely to align without asking. It
# decides which alphabet is chosen, and is an estimate, not tuned.
_SURELY_DNA = 100


def guess(sample: bytes) -> str | None:
    """Returns 'dna' or 'protein' for these letters, or None where they could be either."""
    letters = sample.replace(b"X", b"")
    if _is_mostly_n(letters):  # a scaffold's gap or a run of asparagine, so the rest decides
        letters = letters.replace(b"N", b"")
    if letters and _share_of_bases(letters) >= 0.9:
        return "dna"
    others = letters.translate(None, NUCLEOTIDE_CODES)
    may_be_primer = others and not others.strip(INOSINE) and _share_of_bases(letters) >= 0.4
    return "protein" if others and not may_be_primer else None


def is_surely_dna(sample: bytes) -> bool:
    """Whether the letters are too many and too varied to be proteins spelled in bases alone."""
    has_all_bases = all(base in sample.replace(b"U", b"T") for base in b"ACGT")
    return guess(sample) == "dna" and len(sample) >= _SURELY_DNA and has_all_bases


def choose(sides: list[Sequences], implied: str | None, warn: Callable[[str], None]) -> str:
    """The alphabet for aligning these. `implied` is that of the scoring options, if any."""
    by_guess = {guess(side.sample): side for side in sides}
    if "dna" in by_guess and "protein" in by_guess:
        dna = by_guess["dna"]
        if implied != "protein" or len(dna.sample) >= _SURELY_DNA:
            raise InputError(
                f"{dna.source} holds DNA but {by_guess['protein'].source} holds protein: "
                "`pyswgpu homologs` can translate it; if both are of one kind, set the alphabet"
            )
    for alphabet in (implied, "dna" in by_guess and "dna", "protein" in by_guess and "protein"):
        if alphabet:
            return alphabet
    letters = b"".join(side.sample for side in sides)
    alphabet = likelier(letters)
    if _is_mostly_n(letters):
        warn(f"the sequences are mostly N, and are taken for {alphabet}; if not, set the alphabet")
    return alphabet


def likelier(letters: bytes) -> str:
    """Returns the likelier alphabet for letters that `guess` leaves open."""
    if INOSINE in letters:
        is_primer = len(letters) >= 30 and _share_of_bases(letters.replace(INOSINE, b"")) >= 0.9
        return "dna" if is_primer else "protein"
    # An oligo such as NNKNNK uses few of the ambiguity codes, and a protein many.
    if _is_mostly_n(letters) and len(set(letters.translate(None, _BASES))) >= 4:
        letters = letters.replace(b"N", b"")
    return "dna" if not letters or _share_of_bases(letters) >= 0.6 else "protein"


def _is_mostly_n(letters: bytes) -> bool:
    """Tells whether over half of the letters are N, and enough others are no bases to raise a
    doubt."""
    return 2 * letters.count(b"N") > len(letters) and _share_of_bases(letters) < 0.99


def _share_of_bases(letters: bytes) -> float:
    return 1 - len(letters.translate(None, _BASES)) / len(letters)
