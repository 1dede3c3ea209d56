"""Estimates Karlin-Altschul parameters by aligning seeded random sequences on the device."""

import json
import logging
import math
from dataclasses import astuple
from functools import partial

import numpy as np

from pyswgpu import cache
from pyswgpu.engine import pairs, scan
from pyswgpu.engine.device import Device
from pyswgpu.engine.task import Task
from pyswgpu.errors import KernelFault
from pyswgpu.inputs.packing import pack
from pyswgpu.scoring import UNSCORED, Scoring
from pyswgpu.sequences import Sequences
from pyswgpu.statistics.karlin_altschul import Parameters
from pyswgpu.statistics.published import AMINO_ACIDS
from pyswgpu.workers.base import Workers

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


def estimate(workers: Workers, scoring: Scoring) -> Parameters | None:
    """None if local statistics do not apply. The same on every device, as the scores are."""

    def simulate() -> bytes:
        log.debug("estimating E-value parameters for this scoring, once")
        try:
            found = workers.call_any(partial(_simulate_anyhow, scoring))
        except KernelFault as fault:
            fault.query_range = fault.target_range = None  # they are not the user's records
            raise
        return json.dumps(found and astuple(found)).encode()

    key = (
        _LENGTH,
        _COUNT,
        _SEED,
        scoring.codes,
        scoring.matrix.tolist(),
        scoring.open,
        scoring.extend,
    )
    values = json.loads(cache.cached("statistics", repr(key), simulate))
    return Parameters(*values) if values else None


def _simulate_anyhow(scoring: Scoring, device: Device) -> Parameters | None:
    return device.replanning(partial(_simulate, device, scoring))


def _simulate(device: Device, scoring: Scoring) -> Parameters | None:
    common = dict(zip(AMINO_ACIDS, _AMINO_ACID_COUNTS, strict=True))
    weights = common if scoring.alphabet == "protein" else dict.fromkeys("ACGT", 1)
    weights = {a: weight for a, weight in weights.items() if scoring.codes[ord(a)] != UNSCORED}
    if not weights:
        return None
    sequences = _random_sequences(weights)
    if not scoring.fits(32, sequences.letters, _LENGTH).all():
        return None
    task = Task(device, scoring, (False,), sequences[:_COUNT], sequences[_COUNT:])

    rows = np.arange(_COUNT)
    located = pairs.locate_best_strand(task, rows, rows)
    paths = pairs.trace(task, located)
    length = float((paths.query_end - paths.query_start).mean())
    if not 0 < length <= _LONGEST_SHARE * _LENGTH:
        return None

    # The moments of a Gumbel distribution whose values were rounded down to whole steps.
    scores = scan.all_scores(task)
    step = float(np.gcd.reduce(scores, axis=None))
    variance = float(scores.var()) - step**2 / 12
    if variance <= 0:
        return None
    alpha = length / float(located.score.mean())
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
    return pack(
        "random sequences", 0, [("random", row.tobytes().decode()) for row in letters], False
    )
