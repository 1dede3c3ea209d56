"""What the characters in a sequence that are not letters stand for."""

import logging
import re
from collections.abc import Sequence

from pyswgpu.errors import InputError
from pyswgpu.model import alphabets
from pyswgpu.model.sequences import place

log = logging.getLogger(__name__)

# The alphabet, and with it the meaning of '.' and '?', is guessed from so many letters. It is an
# estimate, not tuned, and results depend on it.
_JUDGED_LETTERS = 1 << 16


class Cleaner:
    """Cleans the letters of one source. The first block that needs cleaning settles what holds for
    all of them."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._judged = self._warned = self._mostly_gapped = self._one_width = False
        self._alphabet: str | None = None

    def cleaned(self, first: int, records: Sequence[tuple[str, ...]]) -> list[str]:
        """The letters without white space, alignment gaps and position numbers."""
        if not self._judged:
            self._judge([record[1] for record in records])
        return [self._letters(first + row, record) for row, record in enumerate(records)]

    def _judge(self, sequences: list[str]) -> None:
        self._judged = True
        sample = "".join(letters[:_JUDGED_LETTERS] for letters in sequences)[:_JUDGED_LETTERS]
        self._alphabet = alphabets.guess(re.sub("[^A-Za-z]+", "", sample).upper().encode())
        self._mostly_gapped = 2 * sum(map(_has_dashes, sequences)) > len(sequences)
        # No alignment has a column of gaps alone, whereas every protein may end in a stop.
        self._one_width = (
            len(sequences) > 1
            and len(set(map(len, sequences))) == 1
            and not all(letters.endswith(".") for letters in sequences)
        )

    def _letters(self, number: int, record: tuple[str, ...]) -> str:
        letters = record[1].replace("?", "N" if self._alphabet == "dna" else "X")
        if len(record) == 3:  # each letter has its quality, so none may go
            letters = letters.replace(".", "*" if self._alphabet == "protein" else "N")
        else:
            if self._alphabet != "dna" and "." in letters and self._has_stops(number, record):
                letters = letters.replace(".", "*")
            letters = re.sub(r"[\s.~-]+", "", letters)
            if _numbers_are_positions(letters):
                letters = re.sub(r"[0-9]+", "", letters)
        if odd := re.search(r"[^A-Za-z*]", letters):
            cause = f"{odd[0]!a} after letter {odd.start()} is not a sequence letter"
            if ">" in letters:
                cause = "a '>' inside the sequence; a header must begin its own line"
            elif odd[0].isdigit():
                cause += "; has a header lost its '>'?"
            raise InputError(f"{place(self._source, number, record[0])}: {cause}")
        return letters

    def _has_stops(self, number: int, record: tuple[str, ...]) -> bool:
        """Whether a protein's dots are stops, as gffread writes them, and not gaps."""
        letters = record[1]
        if self._mostly_gapped or _has_dashes(letters):
            return False
        in_runs = sum(map(len, re.findall(r"\.{3,}", letters)))
        like_gaps = self._one_width or 2 * in_runs > letters.count(".")
        stops = self._alphabet == "protein" and not like_gaps
        if not self._warned and not (stops and letters.index(".") == len(letters) - 1):
            self._warned = True
            log.warning(
                "%s: %s",
                place(self._source, number, record[0]),
                "dots in proteins are read as stops; write gaps as '-'"
                if stops
                else "dots are left out as gaps; write a protein's stops as '*'",
            )
        return stops


def _has_dashes(letters: str) -> bool:
    return "-" in letters or "~" in letters


def _numbers_are_positions(letters: str) -> bool:
    """Says whether the numbers count the letters, as in text copied from GenBank (before each line)
    or EMBL (after it)."""
    offsets, digits = set(), 0
    for number in re.finditer(r"[0-9]{1,12}", letters):
        offsets.add(int(number[0]) - (number.start() - digits))
        digits += len(number[0])
    return offsets == {0} or (len(offsets) == 1 and letters[0].isdigit())
