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
    """Holds the options of a search for homologues.

    If the search `chooses_hits`, a pair with DNA on either side gives all its hits, a profile every
    domain, and two proteins their best alignment.
    """

    chooses_hits: bool
    db_size: int | None
    rounds: int
    inclusion_evalue: float
    reciprocal: bool = False


class HomologScoring:
    """Chooses the scoring of a search for homologues, and which side is translated.

    `named` has the alphabet that the user gave for the queries and for the targets, if any. The
    options' own alphabet is that in which they are compared.
    """

    has_statistics = True

    def __init__(
        self, options: ScoringOptions, genetic_code: int | None, named: list[str | None]
    ) -> None:
        if not options.mode.local:
            raise OptionError(f"homologs are local alignments, not {options.mode.name} ones")
        compared = options.named or options.implied
        if "protein" in named if compared == "dna" else compared and named == ["dna", "dna"]:
            raise OptionError(
                f"the scoring options are for {compared}, but the sides' alphabets are not; "
                "DNA is translated only against protein"
            )
        self._options, self._code, self._named = options, genetic_code, named
        self.mode = options.mode

    def swapped(self) -> "HomologScoring":
        """Returns the same for a search of the targets against the queries."""
        return HomologScoring(self._options, self._code, self._named[::-1])

    def for_sequences(self, *sides: Sequences) -> Scoring:
        """Returns the scoring for these `sides`: the queries and the targets, or the targets
        alone."""
        options, translation, kinds = self._options, None, self._alphabets(sides)
        compared = options.named or options.implied
        if set(kinds) == {"dna", "protein"}:
            if compared == "dna":
                dna, protein = (sides[kinds.index(kind)].source for kind in ("dna", "protein"))
                raise InputError(
                    f"{protein} holds protein, so {dna} is translated; scores for DNA do not apply"
                )
            alphabet, translation = "protein", Translation(kinds[0] == "dna", self._code or 1)
        elif compared == "protein" and kinds == ["dna", "dna"]:
            raise InputError(
                f"{sides[0].source} and {sides[1].source} both hold DNA, but the options are for "
                "proteins, and only one side is translated; if one is protein, say so with "
                "--query-alphabet or --target-alphabet"
            )
        else:
            alphabet = compared or kinds[0] or kinds[-1] or options.alphabet_of(*sides)
        scoring = options.scoring(alphabet, blast_gaps=True)
        if scoring.largest > positions.LARGEST_SCORE:
            most = positions.LARGEST_SCORE / scoring.scale
            raise OptionError(f"for homologs, scores and gap costs may be at most {most:g}")
        return replace(scoring, translation=translation)

    def _alphabets(self, sides: tuple[Sequences, ...]) -> list[str | None]:
        """What each side holds; None if it could be either, and is to follow the other."""
        options, named = self._options, self._named[-len(sides) :]
        kinds = [name or self._guess(side.sample) for name, side in zip(named, sides, strict=True)]
        open_sides = [at for at, name in enumerate(named) if not name]
        if self._code and len(sides) == 2 and "dna" not in (options.named, options.implied):
            for at in open_sides:  # a genetic code is given only if one side is to be translated
                could_be_peptides = not alphabets.is_surely_dna(sides[at].sample)
                if kinds[1 - at] == "dna" and could_be_peptides:
                    kinds[at] = "protein"
                elif kinds[1 - at] == "protein":
                    kinds[at] = kinds[at] or "dna"
        if "protein" in (options.named, options.implied):
            return [kind or "protein" for kind in kinds]
        if "dna" in kinds and options.implied != "dna":
            return [
                kind or alphabets.likelier(side.sample)
                for kind, side in zip(kinds, sides, strict=True)
            ]
        return kinds

    def _guess(self, sample: bytes) -> str | None:
        """Where proteins are asked for, only what is surely DNA is translated."""
        if self._options.named == "protein":
            return "dna" if alphabets.is_surely_dna(sample) else "protein"
        return self._options.named or alphabets.guess(sample)

    def strands(self, scoring: Scoring) -> tuple[bool, ...]:
        """Returns, for each strand to try of whichever side is DNA, whether it is the reverse
        one."""
        return self._options.strands(
            replace(scoring, alphabet="dna") if scoring.translation else scoring
        )
