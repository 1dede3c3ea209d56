"""Tells nucleotides from proteins by their letters."""

from pyswgpu.errors import InputError
from pyswgpu.model.sequences import Sequences

NUCLEOTIDE_CODES = b"ACGTUNRYKMSWBDHVX"  # IUPAC's, and the X of masked sequence
_BASES = b"ACGTUN"
# From this length on, a protein spelled in bases alone is too unlikely to align without asking.
_SURELY_DNA = 100


def guess(sample: bytes) -> str | None:
    """'dna' or 'protein', or None where the letters could be either."""
    letters = sample.replace(b"X", b"")
    if letters and _share_of_bases(letters) >= 0.9:
        return "dna"
    return "protein" if letters.translate(None, NUCLEOTIDE_CODES) else None


def choose(sides: list[Sequences], implied: str | None) -> str:
    """The alphabet for aligning these. `implied` is that of the scoring options, if any."""
    by_guess = {guess(side.sample): side for side in sides}
    if "dna" in by_guess and "protein" in by_guess:
        dna = by_guess["dna"]
        if implied != "protein" or len(dna.sample) >= _SURELY_DNA:
            raise InputError(
                f"{dna.source} holds DNA but {by_guess['protein'].source} holds protein: "
                "translate the DNA first, or set the alphabet if both are of one kind"
            )
    for alphabet in (implied, "dna" in by_guess and "dna", "protein" in by_guess and "protein"):
        if alphabet:
            return alphabet
    letters = b"".join(side.sample for side in sides)
    return "dna" if not letters or _share_of_bases(letters) >= 0.6 else "protein"


def _share_of_bases(letters: bytes) -> float:
    return 1 - len(letters.translate(None, _BASES)) / len(letters)
