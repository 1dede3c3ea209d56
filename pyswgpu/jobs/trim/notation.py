"""cutadapt's notation for adapters: ^A, A$, XA, AX, A...B, A{10} and A;option=value."""

import re
from collections.abc import Callable
from fractions import Fraction

from pyswgpu.inputs.oligos import marks
from pyswgpu.jobs.trim.adapters import BASES_OF, Part, Placement, Tolerance

_LINK = "..."
_MOST_REPEATS = 10_000
_OPTIONS = {
    **dict.fromkeys(["e", "error_rate", "max_error_rate", "max_errors"], "e"),
    **dict.fromkeys(["o", "min_overlap"], "o"),
    **dict.fromkeys(["required", "optional"], "required"),
    "indels": "indels",  # which are always allowed
}
_VALUES = {"e": r"=(\d{1,9}\.?\d{0,20}|\.\d{1,20})", "o": r"=0*[1-9]\d{0,8}"}


def parts(
    text: str, end: int | None, tolerance: Tolerance, cleaned: Callable[[str], str]
) -> tuple[Part, ...]:
    """`end` is the header's, and `cleaned` gives the letters as any input has them. Raises
    ValueError for what is not understood."""
    text = re.sub(r"(?<=\.)\s+(?=\.)", "", text).replace("\N{HORIZONTAL ELLIPSIS}", _LINK)
    if re.findall(r"\.{2,}", text) not in ([], [_LINK]):
        raise ValueError("a linked adapter is two sequences with three dots between them")
    front, link, back = text.partition(_LINK)
    front, back = _unmarked(front), _unmarked(back)
    if front and back:
        return tuple(
            _part(half, five_prime, tolerance, cleaned, linked=True, required=end == 5)
            for half, five_prime in ((front, True), (back, False))
        )
    sequence = (front or back).partition(";")[0].upper()
    if link:
        written_end = 5 if front else 3
    else:
        written_end = 5 if sequence[:1] in ("^", "X") else 3 if sequence[-1:] in ("$", "X") else 0
    if end and written_end and end != written_end:
        raise ValueError(
            f"the header says end={end}, but this is written as a {written_end}' adapter"
        )
    five_prime = 5 in (end, written_end)
    return (_part(front or back, five_prime, tolerance, cleaned, linked=False, required=True),)


def _unmarked(text: str) -> str:
    """One part without blanks and a supplier's marks, which its anchor may stand outside of."""
    sequence, semicolon, options = text.partition(";")
    sequence = sequence.strip()
    start, end = "^" * sequence.startswith("^"), "$" * sequence.endswith("$")
    bases = marks.bases(sequence.removeprefix(start).removesuffix(end), is_nucleotides=True)
    return "".join((start + bases.replace(".", "N") + end + semicolon + options).split())


def _part(
    text: str,
    five_prime: bool,
    tolerance: Tolerance,
    cleaned: Callable[[str], str],
    linked: bool,
    required: bool,
) -> Part:
    sequence, *fields = text.split(";")
    sequence, placement = _placed(_repeated(sequence), five_prime)
    letters = _nucleotides(cleaned(re.sub("[Ii]", "N", sequence)))  # inosine pairs with any base
    options = _options(fields)
    if "o" in options and placement is Placement.ANCHORED:
        raise ValueError("an anchored adapter must be whole, so it takes no minimum overlap")
    if "required" in options and not linked:
        raise ValueError("only the parts of a linked adapter can be required or optional")
    rate = Fraction(options.get("e", tolerance.error_rate))
    if rate >= 1:  # a count of errors
        rate /= len(letters) - letters.count("N")
    if rate >= 1:
        raise ValueError("the errors allowed must be fewer than the adapter's letters")
    tolerance = Tolerance(rate, int(options.get("o", tolerance.min_overlap)))
    required = required or placement is not Placement.ANYWHERE
    if "required" in options:
        required = options["required"] == "required"
    return Part(letters.encode(), five_prime, placement, tolerance, required)


def _repeated(sequence: str) -> str:
    def spelled_out(repeat: re.Match[str]) -> str:
        return repeat[1] * int(repeat[2]) if int(repeat[2]) <= _MOST_REPEATS else repeat[0]

    sequence = re.sub(r"([A-Za-z])\{([0-9]{1,9})\}", spelled_out, sequence)
    if re.search("[{}]", sequence):
        raise ValueError(f"a repeat is a letter and a count up to {_MOST_REPEATS:,}, as in A{{10}}")
    return sequence


def _placed(sequence: str, five_prime: bool) -> tuple[str, Placement]:
    """The sequence without the mark at its outer end, and what that mark means."""
    if five_prime:
        unanchored, bare = sequence.removeprefix("^"), sequence.lstrip("Xx")
    else:
        unanchored, bare = sequence.removesuffix("$"), sequence.rstrip("Xx")
    placement = Placement.ANYWHERE if bare == sequence else Placement.AT_END
    if unanchored != sequence:
        bare, placement = unanchored, Placement.ANCHORED
    if re.search(r"[$^]|^[Xx]|[Xx]$", bare):
        raise ValueError(
            "a 5' adapter may begin with ^ or X, and a 3' adapter may end with $ or X; "
            "for both ends, link two adapters, as in ^A...B$"
        )
    return bare, placement


def _nucleotides(letters: str) -> str:
    letters = letters.replace("U", "T")
    if odd := re.search(f"[^{''.join(BASES_OF)}]", letters):
        raise ValueError(f"letter {odd.end()} is '{odd[0]}', which is no nucleotide code")
    if not letters.strip("N"):
        raise ValueError("the adapter is empty, or all N")
    return letters


def _options(fields: list[str]) -> dict[str, str]:
    """By their short names. One that takes no value has its own spelling for a value."""
    options: dict[str, str] = {}
    for field in filter(None, fields):
        key, equals, value = field.partition("=")
        name = _OPTIONS.get(key)
        if name is None or not re.fullmatch(_VALUES.get(name, ""), equals + value, re.ASCII):
            raise ValueError(
                f"the option {field[:40]!a} is not offered; there are e=ERRORS, o=LETTERS "
                "(1 or more), required and optional"
            )
        if name in options:
            raise ValueError(f"the option '{key}' repeats or contradicts an earlier one")
        options[name] = value or key
    return options
