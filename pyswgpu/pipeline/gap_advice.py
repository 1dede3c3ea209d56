"""Names gap costs that have E-values, for a scoring that has none."""

import logging
from dataclasses import replace
from weakref import WeakSet

from pyswgpu.model.scoring.choices import has_default_gaps
from pyswgpu.model.scoring.scheme import Scoring
from pyswgpu.model.scoring.source import ScoringSource
from pyswgpu.model.statistics import published
from pyswgpu.pipeline import simulation
from pyswgpu.pipeline.workers.base import Workers

log = logging.getLogger(__name__)

# The costs of opening and extending a gap that are tried in turn. Only a message depends on them.
_PUBLISHED_COSTS = ((15, 2), (10, 6), (12, 8), (5, 5), (11, 1), (10, 1), (5, 2))
_SIMULATED_COSTS = ((15, 2), (30, 4), (100, 15), (400, 30))

_advised: WeakSet[ScoringSource] = WeakSet()


def warn_once(workers: Workers, source: ScoringSource, scoring: Scoring) -> None:
    """Warns that the default gap costs give this scoring no E-values, and names some that do.
    Whoever chose other gap costs is taken to mean them, and gets no warning."""
    if source in _advised or not has_default_gaps(scoring):
        return
    _advised.add(source)
    found = remedy(workers, scoring)
    by_matrix = scoring.definite == scoring.letters
    if found or by_matrix:
        log.warning(
            "%s has no E-values with gap costs of %g and %g; %s",
            scoring.name,
            scoring.open / scoring.scale,
            scoring.extend / scoring.scale,
            found or "nor has it with far higher ones",
        )


def remedy(workers: Workers, scoring: Scoring) -> str | None:
    """Returns the words that name gap costs with E-values, or None if none is found."""

    def with_costs(gap_open: int, gap_extend: int) -> Scoring:
        return replace(scoring, open=gap_open * scoring.scale, extend=gap_extend * scoring.scale)

    known = (costs for costs in _PUBLISHED_COSTS if published.lookup(with_costs(*costs)))
    tried = (
        costs for costs in _SIMULATED_COSTS if simulation.estimate(workers, with_costs(*costs))
    )
    if found := next(known, None) or next(tried, None):
        return "gap-open {} and gap-extend {} have them".format(*found)
    return None
