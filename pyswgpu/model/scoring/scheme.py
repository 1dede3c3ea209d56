"""A scoring scheme in the kernels' terms: letter codes, integer scores, and what they bound."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pyswgpu.base.arrays import Array, Ragged, translate
from pyswgpu.errors import InputError
from pyswgpu.model.scoring import positions
from pyswgpu.model.sequences import COMPLEMENT, TERMINATOR, Sequences
from pyswgpu.model.translation import Translation

UNSCORED = 255  # the code of a letter that the scheme has no score for
# These two only limit the size of temporary arrays. No result depends on them, and they are not
# tuned.
_CHUNK = 1 << 24  # letters of a long query whose best scores are summed at once
_CHECKED_AT_ONCE = 1 << 20  # letters that are checked at once for having a score
_USUAL = b"ACGT"


ENDS = ("query-start", "query-end", "target-start", "target-end")


@dataclass(frozen=True)
class Mode:
    """Which `ENDS` may stay unaligned at no cost. A local alignment may end anywhere."""

    name: str
    free: tuple[bool, ...]

    @property
    def local(self) -> bool:
        return self.name == "local"

    @property
    def free_query_ends(self) -> bool:
        """Tells whether at least one end of the query may stay unaligned at no cost."""
        return any(self.free[:2])

    @property
    def free_target_ends(self) -> bool:
        return any(self.free[2:])

    @property
    def free_target_start(self) -> bool:
        return self.free[2]


MODES = {
    name: Mode(name, (query, query, target, target))
    for name, query, target in (
        ("local", True, True),
        ("global", False, False),
        ("semiglobal", False, True),
        ("overlap", True, True),
    )
}


def with_free_ends(ends: Collection[str]) -> Mode:
    free = tuple(end in ends for end in ENDS)
    named = (mode for mode in MODES.values() if mode.free == free and not mode.local)
    return next(named, Mode("free-ends", free))


@dataclass(frozen=True)
class Ties:
    """Which of several best alignments is reported. Walking back, the earlier of `moves` is
    preferred; M aligns two letters. `last_end` is for local alignment with gaps that cost."""

    moves: str = "MDI"
    last_end: bool = False


@dataclass(frozen=True, eq=False)
class Scoring:
    """All scores are the user's times `scale`. A gap of k letters costs open + k * extend, or
    long_open + k * long_extend if there is such a second pair and that is less. The second pair is
    always dearer to open and cheaper to extend.

    `codes` takes ASCII to rows and columns of `matrix`, which is [query letter][target letter].
    Code 0 is the terminator's. Equal codes below `definite` are identical letters, and for the
    others see ambiguity.py. If it `counts_edits`, any two letters that cost nothing are identical.

    With a `row_range`, which is for the local mode on one strand, queries hold the rows of
    positions.py in place of letters. No score of theirs lies outside that range, save a first
    row's `row_boost`.
    """

    name: str
    alphabet: str
    mode: Mode
    codes: bytes
    definite: int
    matrix: Array
    open: int
    extend: int
    scale: int
    ties: Ties = Ties()
    counts_edits: bool = False
    row_range: tuple[int, int] | None = None
    row_boost: int = 0
    translation: Translation | None = None
    long_open: int | None = None
    long_extend: int | None = None

    @cached_property
    def _value(self) -> tuple[object, ...]:
        values = (getattr(self, field.name) for field in fields(self) if field.name != "matrix")
        return *values, self.matrix.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scoring) and self._value == other._value

    def __hash__(self) -> int:
        return hash(self._value)

    @property
    def letters(self) -> int:
        return len(self.matrix)

    @property
    def decimals(self) -> int:
        return len(str(self.scale)) - 1

    @cached_property
    def best_pair(self) -> int:
        return max(self.row_range[1] if self.row_range else int(self.matrix[1:, 1:].max()), 0)

    @cached_property
    def worst_pair(self) -> int:
        return min(self.row_range[0] if self.row_range else int(self.matrix.min()), 0)

    @property
    def has_long_gaps(self) -> bool:
        return self.long_open is not None

    @property
    def long_costs(self) -> tuple[int, int]:
        """Returns what the longest gaps cost to open and to extend, by whichever pair they use."""
        if self.long_open is None or self.long_extend is None:
            return self.open, self.extend
        return self.long_open, self.long_extend

    @property
    def least_extend(self) -> int:
        """Returns the least that any letter of a gap costs."""
        return self.long_costs[1]

    @property
    def largest(self) -> int:
        """The most that one column can gain or lose."""
        return max(self.best_pair, -self.worst_pair, self.open + self.extend, sum(self.long_costs))

    @property
    def positional(self) -> bool:
        return self.row_range is not None

    @cached_property
    def margin(self) -> int:
        """Returns how far below the lowest true score a kernel's cells may go. Kernels hold a
        cell's score with a gap's cost taken off already, and run on into padding rows."""
        return 3 * self.long_costs[0] + 12 * self.extend + max(self.best_pair, -self.worst_pair)

    @cached_property
    def symmetric(self) -> bool:
        """Whether a pair scores the same with query and target swapped, on either strand."""
        letters = np.frombuffer(self._scored.replace(TERMINATOR, b""), np.uint8)
        codes = self.encode(letters)
        other = self.encode_reverse_complement(letters)[::-1] if self.alphabet == "dna" else codes
        if self.positional or len(set(self.mode.free)) > 1 or (other == UNSCORED).any():
            return False
        scores = self.matrix[np.ix_(codes, codes)]
        return bool(
            (scores == scores.T).all() and (scores == self.matrix[np.ix_(other, other)]).all()
        )

    @property
    def steps(self) -> tuple[int, int]:
        """How many letters of the query, and of the target, one aligned letter stands for."""
        if not self.translation:
            return 1, 1
        return (3, 1) if self.translation.of_queries else (1, 3)

    def in_points(self, scores: Array) -> Array:
        """Converts scores from the kernels' whole numbers to the user's units."""
        return scores / self.scale if self.scale > 1 else scores

    def encode(self, letters: Array) -> Array:
        return translate(letters, self.codes)

    def encode_reverse_complement(self, letters: Array) -> Array:
        return translate(letters[::-1], COMPLEMENT.translate(self.codes))

    @cached_property
    def tables(self) -> Array:
        """Returns the code of each byte, and then that of its complement, for kernels/encode.h."""
        return np.frombuffer(self.codes + COMPLEMENT.translate(self.codes), np.uint8)

    @cached_property
    def _scored(self) -> bytes:
        return bytes(letter for letter in range(256) if self.codes[letter] != UNSCORED)

    def check_letters(self, sequences: Sequences) -> Sequences:
        """Returns the same records, marked so that they are checked only once. Refuses a letter
        that has no score."""
        scored = self._scored
        if not sequences.repertoire.translate(None, scored):
            return sequences
        usual = [letter for letter in _USUAL if letter in scored]
        extent = sequences.letters.extent
        for start in range(extent.start, extent.stop, _CHECKED_AT_ONCE):
            chunk = sequences.letters.data[start : min(start + _CHECKED_AT_ONCE, extent.stop)]
            unusual = chunk != ord(TERMINATOR)
            for letter in usual:  # far faster than a table, and other threads can run
                unusual &= chunk != letter
            if unscored := chunk[unusual].tobytes().translate(None, scored)[:1]:
                at = start + chunk.tobytes().index(unscored)
                row = int(np.searchsorted(sequences.letters.starts, at, "right")) - 1
                raise InputError(
                    f"{sequences.place(row)}: letter {at - sequences.letters.starts[row] + 1} is "
                    f"'{unscored.decode()}', which has no score in {self.name} for {self.alphabet}"
                )
        return replace(sequences, repertoire=scored)

    def check_range(self, queries: Sequences, targets: Sequences, paired: bool) -> None:
        """Refuses a pair whose score could leave 32 bits."""
        letters, longest = queries.letters, targets.letters.longest
        dearest = max(self.best_pair, self.extend) + self.open
        if (
            not letters
            or not targets
            or (letters.longest + longest + 2) * 2 * dearest + self.margin < 2**31
        ):
            return
        if letters.longest * self.best_pair < 2**31:  # then the longest query is the worst case
            worst = int(letters.lengths.argmax())
            if self.fits(32, letters[worst : worst + 1], longest).all():
                return
        fits = self.fits(32, letters, targets.lengths if paired else longest)
        if not fits.all():
            row = int(fits.argmin())
            partner = targets.place(row if paired else int(targets.lengths.argmax()))
            raise InputError(
                f"{queries.place(row)} against {partner}: the score could leave 32 bits; "
                "use smaller scores and gap costs"
            )

    def fits(self, bits: int, queries: Ragged, target_lengths: Array | int) -> Array:
        """For each query: is it certain that no cell, nor any step towards one, leaves `bits`?"""
        limit = 2 ** (bits - 1) - 1
        shorter = np.minimum(queries.lengths, target_lengths)
        opening, extending = self.long_costs
        if self.mode.local:
            gaps, gap_letters = 0, np.zeros_like(shorter)
        elif self.mode.name == "overlap" and bits == 32:
            # The pair kernels may move a border inwards, where it is no longer free.
            gaps, gap_letters = 2, queries.lengths + shorter * self.best_pair / max(extending, 1)
        elif self.mode.name == "overlap":
            gaps, gap_letters = 1, shorter
        elif self.mode.name == "semiglobal":
            gaps, gap_letters = 1, queries.lengths
        else:
            gaps, gap_letters = 2, queries.lengths + target_lengths
        # As floats, since these products can pass 64 bits.
        low_enough = gaps * opening + gap_letters * float(extending) + self.margin <= limit
        highest = shorter * float(self.best_pair) + self.row_boost
        if self.positional:
            highest = np.minimum(highest, positions.highest_scores(queries))
        else:
            for row in np.flatnonzero(low_enough & (highest > limit)):  # only long queries
                highest[row] = self._highest_score(queries.item(int(row)))
        fits: Array = low_enough & (highest <= limit)
        return fits

    def _highest_score(self, query: Array) -> int:
        best = self.matrix[:, 1:].max(axis=1).clip(0).astype(np.int64)
        strands = [self.encode] + [self.encode_reverse_complement] * (self.alphabet == "dna")
        parts = [query[start : start + _CHUNK] for start in range(0, len(query), _CHUNK)]
        return max(sum(int(best[encode(part)].sum()) for part in parts) for encode in strands)

    def longest_span(self, pairs: Array, score: Array | int, highest: Array | None = None) -> Array:
        """The most letters of either sequence that an alignment can cover, if it aligns at most
        `pairs` pairs of letters, which earn at most `highest`, and scores at least `score`."""
        if self.least_extend == 0:
            return np.full_like(pairs, 2**62)
        highest = pairs * self.best_pair if highest is None else highest
        costs = {(self.open, self.extend), self.long_costs}
        gaps = [(highest - score - opening).clip(0) // extending for opening, extending in costs]
        span: Array = pairs + np.max(gaps, axis=0)
        return span

    def reach(self, queries: Ragged) -> Array | None:
        """The most target letters that a query's best alignment can cover. None if a target
        cannot be cut into windows: in the modes where its ends matter, with free extension, or
        if a tie goes to an end that the first best window may not hold."""
        if self.least_extend == 0 or self.ties.last_end:
            return None
        if self.mode.local:
            highest = positions.highest_scores(queries) if self.positional else None
            return self.longest_span(queries.lengths, 1, highest)
        if self.mode.name == "semiglobal":
            return self.longest_span(queries.lengths, -self.gap_cost(queries.lengths))
        return None

    def gap_cost(self, lengths: Array) -> Array:
        """Returns what a gap of each length costs."""
        lengths = np.asarray(lengths, np.int64)
        long_open, long_extend = self.long_costs
        costs = np.minimum(self.open + lengths * self.extend, long_open + lengths * long_extend)
        return np.where(lengths > 0, costs, 0)
