"""Estimates Karlin-Altschul parameters by aligning seeded random sequences on the device."""

import json
import logging
import math
from dataclasses import astuple

import numpy as np

from pyswgpu.base import cache
from pyswgpu.engine import flow
from pyswgpu.engine.batches import Order
from pyswgpu.engine.selection import Selection
from pyswgpu.engine.task import Setup, Task
from pyswgpu.errors import KernelFault
from pyswgpu.model.scoring.scheme import UNSCORED, Scoring
from pyswgpu.model.sequences import Sequences, terminated_words
from pyswgpu.model.statistics.karlin_altschul import Parameters
from pyswgpu.model.statistics.published import AMINO_ACIDS
from pyswgpu.pipeline.workers.base import Batch, Workers

log = logging.getLogger(__name__)

_LENGTH = 1500
_COUNT = 96  # on each side
_SEED = 1990
# Chance alignments that cover more of the sequences than this grow with them: the linear regime.
_LONGEST_SHARE = 0.2
# In 100,000 residues: Robinson and Robinson (1991), as in BLAST.
_AMINO_ACID_COUNTS = (
    *(7805, 5129, 4487, 5364, 1925, 4264, 6295, 7377, 2199, 5142),
    *(9019, 5744, 2243, 3856, 5203, 7120, 5841, 1330, 3216, 6441),
)

_estimated: dict[Scoring, Parameters | None] = {}


def estimate(workers: Workers, scoring: Scoring) -> Parameters | None:
    """None if local statistics do not apply. The same on every device, as the scores are."""

    def simulate() -> bytes:
        log.debug("estimating E-value parameters for this scoring, once")
        found = _simulate(workers, scoring)
        return json.dumps(found and astuple(found)).encode()

    if scoring not in _estimated:
        scores = scoring.codes, scoring.matrix.tolist(), scoring.open, scoring.extend
        key = repr((_LENGTH, _COUNT, _SEED, *scores))
        values = json.loads(cache.cached("statistics", key, simulate))
        _estimated[scoring] = Parameters(*values) if values else None
    return _estimated[scoring]


def _simulate(workers: Workers, scoring: Scoring) -> Parameters | None:
    common = dict(zip(AMINO_ACIDS, _AMINO_ACID_COUNTS, strict=True))
    weights = common if scoring.alphabet == "protein" else dict.fromkeys("ACGT", 1)
    weights = {a: weight for a, weight in weights.items() if scoring.codes[ord(a)] != UNSCORED}
    if not weights:
        return None
    sequences = _random_sequences(weights)
    if not scoring.fits(32, sequences.letters, _LENGTH).all():
        return None
    order = Order(_fit, Setup(scoring, (False,)))
    try:
        return workers.call(Batch(order, sequences[:_COUNT], sequences[_COUNT:])).found
    except KernelFault as fault:
        fault.query_range = fault.target_range = None  # they are not the user's records
        raise


def _fit(task: Task) -> Parameters | None:
    hits = flow.paired(Selection(), task)
    length = float(hits.traced.query_span.mean())
    if not 0 < length <= _LONGEST_SHARE * _LENGTH:
        return None

    # The moments of a Gumbel distribution whose values were rounded down to whole steps.
    scores = flow.score_table(task)
    step = float(np.gcd.reduce(scores, axis=None))
    variance = float(scores.var()) - step**2 / 12
    if variance <= 0:
        return None
    alpha = length / float(hits.score.mean())
    lambda_ = math.pi / math.sqrt(6 * variance)
    mode = float(scores.mean()) + step / 2 - np.euler_gamma / lambda_
    lambda_ -= 2 * alpha / _LENGTH  # finite sequences overstate it (Altschul et al. 2001)
    if lambda_ <= 0:
        return None
    k = math.exp(lambda_ * mode) / (_LENGTH - length) ** 2
    # Rounded, so that no machine's last digits show in a result.
    lambda_, k, alpha = (float(f"{value:.4g}") for value in (lambda_, k, alpha))
    return Parameters(lambda_, k, alpha, 0)


def _random_sequences(weights: dict[str, int]) -> Sequences:
    bounds = np.cumsum(list(weights.values()), dtype=np.uint64)
    # The raw stream, which unlike NumPy's distributions is the same in every version.
    draws = np.random.PCG64(_SEED).random_raw((2 * _COUNT, _LENGTH)) % bounds[-1]
    letters = np.frombuffer("".join(weights).encode(), np.uint8)[
        np.searchsorted(bounds, draws, "right")
    ]
    return Sequences.nameless("random sequences", terminated_words(list(map(bytes, letters))))
