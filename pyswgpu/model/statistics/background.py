"""Gives the background frequencies of letters in unrelated sequences, and random sequences of
them."""

import numpy as np

from pyswgpu.base.arrays import Array
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.sequences import Sequences, terminated_words

SEED = 1990  # arbitrary, but results that rest on random sequences depend on it
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
# In 100,000 residues: Robinson and Robinson (1991), as in BLAST.
COUNTS = (
    *(7805, 5129, 4487, 5364, 1925, 4264, 6295, 7377, 2199, 5142),
    *(9019, 5744, 2243, 3856, 5203, 7120, 5841, 1330, 3216, 6441),
)
FREQUENCIES = np.array(COUNTS) / sum(COUNTS)


def weights(scoring: Scoring) -> dict[str, int]:
    """Returns the background weight of each standard letter that the scoring has scores for."""
    common = dict(zip(AMINO_ACIDS, COUNTS, strict=True))
    usual = common if scoring.alphabet == "protein" else dict.fromkeys("ACGT", 1)
    return {a: weight for a, weight in usual.items() if scoring.codes[ord(a)] != UNSCORED}


def codes_and_weights(scoring: Scoring) -> tuple[Array, Array]:
    usual = weights(scoring)
    return np.array([scoring.codes[ord(a)] for a in usual]), np.array(list(usual.values()))


def random_sequences(scoring: Scoring, count: int, length: int) -> Sequences:
    usual = weights(scoring)
    bounds = np.cumsum(list(usual.values()), dtype=np.uint64)
    # The raw stream, which unlike NumPy's distributions is the same in every version.
    draws = np.random.PCG64(SEED).random_raw((count, length)) % bounds[-1]
    letters = np.frombuffer("".join(usual).encode(), np.uint8)
    chosen = letters[np.searchsorted(bounds, draws, "right")]
    return Sequences.nameless("random sequences", terminated_words(list(map(bytes, chosen))))
