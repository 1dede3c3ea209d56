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
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.statistics import background
from pyswgpu.model.statistics.karlin_altschul import Parameters
from pyswgpu.pipeline.workers.base import Batch, Workers

log = logging.getLogger(__name__)

# Estimated E-values depend on these three. tests/model/test_peers.py holds the estimates to BLAST's
# published parameters.
_LENGTH = 1500  # of each random sequence
_COUNT = 96  # sequences on each side
# Chance alignments that cover more of the sequences than this grow with them: the linear regime.
_LONGEST_SHARE = 0.2

_estimated: dict[Scoring, Parameters | None] = {}


def estimate(workers: Workers, scoring: Scoring) -> Parameters | None:
    """Returns the scoring's parameters, or None if local statistics do not apply to it. They are
    the same on every device, as the scores are, and are cached on disk."""

    def simulate() -> bytes:
        log.debug("estimating E-value parameters for this scoring, once")
        found = _simulate(workers, scoring)
        return json.dumps(found and astuple(found)).encode()

    if scoring not in _estimated:
        scores = scoring.codes, scoring.matrix.tolist(), scoring.open, scoring.extend
        key = repr((_LENGTH, _COUNT, background.SEED, *scores))
        values = json.loads(cache.cached("statistics", key, simulate))
        _estimated[scoring] = Parameters(*values) if values else None
    return _estimated[scoring]


def _simulate(workers: Workers, scoring: Scoring) -> Parameters | None:
    if not background.weights(scoring):
        return None
    sequences = background.random_sequences(scoring, 2 * _COUNT, _LENGTH)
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
