"""Where a run gets its scoring from. choices.py has the source for the user's options."""

from typing import Protocol

from pyswgpu.model.scoring.scheme import Mode, Scoring
from pyswgpu.model.sequences import Sequences


class ScoringSource(Protocol):
    mode: Mode
    has_statistics: bool  # for local alignments

    def for_sequences(self, *sides: Sequences) -> Scoring: ...

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        """For each strand to try, whether it is the reverse one."""


class FixedScoring:
    """Supplies a front end's own scoring, on the forward strand alone, whatever the letters are."""

    has_statistics = False

    def __init__(self, scoring: Scoring) -> None:
        self._scoring, self.mode = scoring, scoring.mode

    def for_sequences(self, *sides: Sequences) -> Scoring:
        return self._scoring

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        return (False,)
