"""The scoring of a search for homologues, in which one side may be DNA and the other protein."""

from dataclasses import dataclass, replace

from pyswgpu.errors import InputError, OptionError
from pyswgpu.model import alphabets
from pyswgpu.model.scoring import positions
from pyswgpu.model.scoring.choices import ScoringOptions
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.sequences import Sequences
from pyswgpu.model.translation import Translation


@dataclass(frozen=True)
class HomologRule:
    """With `every_copy`, a pair with DNA on either side gives all its hits."""

    corrected: bool
    every_copy: bool
    db_size: int | None
    rounds: int
    inclusion_evalue: float


class HomologScoring:
    has_statistics = True

    def __init__(self, options: ScoringOptions, genetic_code: int) -> None:
        if not options.mode.local:
            raise OptionError(f"homologs are local alignments, not {options.mode.name} ones")
        self._options, self._code, self.mode = options, genetic_code, options.mode

    def for_sequences(self, *sides: Sequences) -> Scoring:
        """The queries and the targets, or the targets alone."""
        options, translation = self._options, None
        kinds = [alphabets.guess(side.sample) for side in sides]
        if options.implied == "protein":
            kinds = [kind or "protein" for kind in kinds]
        if options.named or set(kinds) != {"dna", "protein"}:
            alphabet = options.alphabet_of(*sides)
        elif options.implied == "dna":
            dna, protein = (sides[kinds.index(kind)].source for kind in ("dna", "protein"))
            raise InputError(
                f"{protein} holds protein, so {dna} is translated; scores for DNA do not apply"
            )
        else:
            alphabet, translation = "protein", Translation(kinds[0] == "dna", self._code)
        if alphabet == "protein" and not options.named and kinds == ["dna", "dna"]:
            raise InputError(
                f"{sides[0].source} and {sides[1].source} both hold DNA, but the matrix is for "
                "proteins; only one side is translated"
            )
        scoring = options.scoring(alphabet, blast_gaps=True)
        largest = max(scoring.best_pair, -scoring.worst_pair, scoring.open + scoring.extend)
        if largest > positions.LARGEST_SCORE:
            most = positions.LARGEST_SCORE / scoring.scale
            raise OptionError(f"for homologs, scores and gap costs may be at most {most:g}")
        return replace(scoring, translation=translation)

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        """Of whichever side is DNA."""
        return self._options.strands(
            replace(scoring, alphabet="dna") if scoring.translation else scoring
        )
