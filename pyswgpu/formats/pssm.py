"""The profile with which each query searched last, as PSI-BLAST's ASCII PSSM."""

from collections.abc import Iterable

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.errors import OptionError
from pyswgpu.formats import extensions, tsv
from pyswgpu.formats.base import QueryWriter, of_each_query
from pyswgpu.model import profiles
from pyswgpu.model.results import Results
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics import ungapped
from pyswgpu.model.statistics.background import AMINO_ACIDS, FREQUENCIES

_TITLE = (
    "Last position-specific scoring matrix computed, percentages that it implies, and information"
)


def check_name(path: str) -> None:
    extensions.require(path, (Pssm.name,), "profiles are saved as .pssm")


class Pssm(QueryWriter):
    name = extension = "pssm"

    def check(self, scoring: Scoring) -> None:
        if scoring.alphabet == "dna" or scoring.steps[0] > 1:
            raise OptionError("save-profiles is for protein queries")

    def rows(self, results: Results) -> Iterable[bytes]:
        return map(self._of_query, of_each_query(results))

    def _of_query(self, one: Results) -> bytes:
        queries, per_point = one.queries, profiles.nats_of_matrix(one.scoring)
        (scores,) = profiles.for_searching(queries, one.scoring)
        shares = FREQUENCIES * np.exp(per_point * (scores - scores.max(axis=1, keepdims=True)))
        shares /= shares.sum(axis=1, keepdims=True)
        bits = (shares * np.log2(shares.clip(1e-300) / FREQUENCIES)).sum(axis=1)
        layout = "%5d %s  " + " %3d" * 20 + " " + " %3d" * 20 + "  %.2f 0.00"
        numbers = np.hstack([scores, (100 * shares).astype(int)]).tolist()
        rows = zip(queries.letters.text(0), numbers, bits.clip(0).tolist(), strict=True)
        title = f"{queries.ids.text(0)}\t{tsv.description(queries.descriptions).text(0)}"
        lines = [
            *(
                f"# Query: {title.rstrip()}",
                _TITLE,
                " " * 9 + "".join(f"{a:>4}" for a in AMINO_ACIDS * 2),
            ),
            *(
                layout % (at, letter, *own, information)
                for at, (letter, own, information) in enumerate(rows, 1)
            ),
            *("", "K".rjust(23) + "Lambda".rjust(15), *_closing_lines(one, scores), ""),
        ]
        return "\n".join(lines).encode(errors="surrogateescape")


def _closing_lines(one: Results, scores: Array) -> list[str]:
    """Many readers drop a fixed number of last lines, so all four must be there."""
    assert one.statistics
    known, letters = one.statistics.parameters, one.queries.letters.item(0)
    gapped = known.k, known.lambda_ * one.scoring.scale
    residues = letters[profiles.residues(letters) != profiles.ABSENT]
    parameters = {
        "Standard Ungapped": ungapped.of_profile(profiles.of_letters(residues, one.scoring)),
        "Standard Gapped": gapped,
        "PSI Ungapped": ungapped.of_profile(scores),
        "PSI Gapped": gapped,
    }
    return [f"{name:<21}{k:.4f}     {lambda_:.4f}" for name, (k, lambda_) in parameters.items()]
